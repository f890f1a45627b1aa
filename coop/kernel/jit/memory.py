"""Copying and restoring all the numbers that some records hold or point to."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from coop.kernel.jit.record import CONTENTS, Ints, Record, address_of
from coop.kernel.jit.routine import Routine, invoke


def constant(array: np.ndarray) -> np.ndarray:
    """Mark an array that nothing writes to, so that it is never copied."""
    array.flags.writeable = False
    return array


@intrinsic
def peek(_: Any, address: Any) -> Any:
    """The word at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()))

    return numba.int64(numba.int64), generate


@intrinsic
def poke(_: Any, address: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()))

    return numba.void(numba.int64, numba.int64), generate


class _Blocks(Record):
    addresses: Ints
    sizes: Ints  # in words
    words: Ints  # all of them, end to end
    saving: bool


@Routine
def _copy(blocks: _Blocks) -> int:
    word = np.int64(blocks.words.ctypes.data)
    for address, size in zip(blocks.addresses, blocks.sizes):
        source = address if blocks.saving else word
        target = word if blocks.saving else address
        for k in range(size):
            poke(target + 8 * k, peek(source + 8 * k))
        word += 8 * size
    return 1


@dataclass(frozen=True, eq=False)
class Saved:
    sizes: np.ndarray
    words: np.ndarray


class _Contents(NamedTuple):
    """The blocks of one record, by their `id`, and the records that it points to."""

    blocks: list[np.ndarray]
    addresses: dict[int, int]
    sizes: dict[int, int]
    records: list[Record]


def _note_contents(record: Record) -> _Contents:
    fields = vars(record)
    own = id(record.memory)
    contents = _Contents([record.memory], {own: record.address}, {own: record.number_words}, [])
    for name in record.pointer_fields:
        item = fields.get(name, [])
        if isinstance(item, Record):
            contents.records.append(item)
        elif isinstance(item, list):
            contents.records.extend(item)
        elif item.size and item.flags.writeable:
            contents.blocks.append(item)
            contents.addresses[id(item)] = address_of(item)
            contents.sizes[id(item)] = item.size
    fields[CONTENTS] = contents
    return contents


class Memory:
    """The blocks of numbers under some records, in an order that depends only on how those are built.

    Pointers are no part of it, so what one set of records saves, another of the same build can load.
    """

    def __init__(self, roots: Iterable[Record], without: Container[type] = ()) -> None:
        self._held = []  # so that no block is freed
        waiting = list(roots)
        seen = set()
        addresses: dict[int, int] = {}
        sizes: dict[int, int] = {}
        for record in waiting:
            if id(record) in seen or type(record) in without:
                continue
            seen.add(id(record))
            contents = vars(record).get(CONTENTS) or _note_contents(record)
            self._held.append(contents.blocks)
            addresses |= contents.addresses
            sizes |= contents.sizes
            waiting += contents.records
        self._sizes = np.fromiter(sizes.values(), np.int64)
        self._size = sum(sizes.values())
        self._blocks = _Blocks(addresses=np.fromiter(addresses.values(), np.int64), sizes=self._sizes)

    def save(self) -> Saved:
        self._blocks.words = np.empty(self._size, np.int64)
        self._blocks.saving = True
        invoke(_copy, self._blocks)
        return Saved(self._sizes, self._blocks.words)

    def load(self, saved: Saved) -> None:
        if saved.sizes is not self._sizes and not np.array_equal(saved.sizes, self._sizes):
            raise ValueError("these numbers are of records of another build")
        self._blocks.words = saved.words
        self._blocks.saving = False
        invoke(_copy, self._blocks)
