"""What stands for the kernel's records in a trace. Views of one array share their numbers, so all goes by address."""

import math
from collections.abc import Container, Iterator
from typing import Any

import numpy as np
from numba import types

from coop.kernel.jit.lowering import Role, Slot
from coop.kernel.jit.record import Record
from coop.kernel.jit.routine import Routine
from coop.kernel.math.vectors import Vec3
from coop.tracing.graph import Graph, Symbol, Untraceable
from coop.tracing.survey import WORD_BYTES, Piece, Survey, Word

BUILT_IN = (0.0, 1.0, -1.0, math.inf, -math.inf)  # the values of Fixed numbers that become part of the code
_CARE = (Role.FIXED, Role.WORK, Role.OUTPUT, Role.KEPT, Role.STATE)  # of two views of a word, the later one counts


class ShadowMemory:
    """The numbers that a trace has read and written. Those at the `unshared` addresses are never built in."""

    def __init__(self, root: Record, graph: Graph, unshared: Container[int] = ()) -> None:
        self.graph = graph
        self._unshared = unshared
        self.survey = Survey(root)
        self.written: dict[int, Word] = {}  # by address, as are the others
        self.contents: dict[int, Any] = {}
        self._owners: dict[int, Piece] = {}
        self._records: dict[int, Shadow] = {}
        self.root = self.shadow(root, self.survey.pieces[0])

    def shadow(self, record: Record, piece: Piece) -> "Shadow":
        if piece.address in self._records:
            self.survey.overlap(self._records[piece.address].piece_, piece)
        else:
            self._records[piece.address] = self.new_shadow(record, piece)
        return self._records[piece.address]

    def new_shadow(self, record: Record, piece: Piece) -> "Shadow":
        return Shadow(self, record, piece)

    def load(self, word: Word) -> Any:
        address = word.address
        self.survey.overlap(self._owners.setdefault(address, word.piece), word.piece)
        if address not in self.contents:
            self.contents[address] = self.first_value(word)
        return self.contents[address]

    def first_value(self, word: Word) -> Any:
        value = word.peek()
        is_fixed = word.role is Role.FIXED
        if word.is_integer or (is_fixed and value in BUILT_IN and word.address not in self._unshared):
            self.survey.expect(word.piece, word.offset, word.is_integer)
            if not is_fixed:
                self.graph.require(self.graph.leaf("load", word, value, varies=True) == value)
            return value
        return self.graph.leaf("load", word, value, varies=not is_fixed)

    def store(self, word: Word, value: Any) -> None:
        if word.is_integer and isinstance(value, Symbol):
            raise Untraceable("it counts something that varies")
        address = word.address
        self.survey.overlap(self._owners.setdefault(address, word.piece), word.piece)
        self.contents[address] = int(value) if word.is_integer else self.graph.number(value)
        earlier = self.written.get(address)
        if earlier is None or _CARE.index(word.role) > _CARE.index(earlier.role):
            self.written[address] = word

    def read(self, kind: Any, piece: Piece, offset: int, role: Role) -> Any:
        """A value of one of Numba's types: a number, or a Vec3, Mat3 or Spatial."""
        if not isinstance(kind, types.BaseTuple):
            return self.load(Word(piece, offset, role, kind != types.float64))
        step = WORD_BYTES * (1 if kind.instance_class is Vec3 else 3)
        return kind.instance_class(*(self.read(kind.dtype, piece, offset + k * step, role) for k in range(kind.count)))

    def write(self, kind: Any, piece: Piece, offset: int, role: Role, value: Any) -> None:
        if not isinstance(kind, types.BaseTuple):
            self.store(Word(piece, offset, role, kind != types.float64), value)
            return
        step = WORD_BYTES * (1 if kind.instance_class is Vec3 else 3)
        for k, part in enumerate(value):
            self.write(kind.dtype, piece, offset + k * step, role, part)


def _item_words(slot: Slot) -> int:
    return 6 if isinstance(slot.type.dtype, types.BaseTuple) else 1


class Array:
    """Stands for an array of the kernel's, or a view of one."""

    def __init__(self, memory: ShadowMemory, slot: Slot, piece: Piece, offsets: np.ndarray) -> None:
        self.memory = memory
        self.slot = slot
        self.piece = piece
        self.offsets = offsets  # of each entry
        self.shape = offsets.shape
        self.item_words = _item_words(slot)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        offsets = self.offsets[index]
        if offsets.ndim:
            return Array(self.memory, self.slot, self.piece, offsets)
        return self.memory.read(self.slot.type.dtype, self.piece, int(offsets), self.slot.role)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.memory.write(self.slot.type.dtype, self.piece, int(self.offsets[index]), self.slot.role, value)


class Shadow:
    """Stands for a record. Its own attributes end in an underscore, so that they hide none of the record's."""

    memory_: ShadowMemory
    record_: Record
    piece_: Piece

    def __init__(self, memory: ShadowMemory, record: Record, piece: Piece) -> None:
        vars(self).update(memory_=memory, record_=record, piece_=piece)

    def __getattr__(self, name: str) -> Any:
        slot = self.record_.numba_type.slots[name]
        if slot.shape is not None:
            return self.memory_.read(slot.type, self.piece_, WORD_BYTES * slot.start, slot.role)
        vars(self)[name] = pointed_to = self.follow_(name, slot)
        return pointed_to

    def __setattr__(self, name: str, value: Any) -> None:
        slot = self.record_.numba_type.slots[name]
        self.memory_.write(slot.type, self.piece_, WORD_BYTES * slot.start, slot.role, value)

    def follow_(self, name: str, slot: Slot) -> Any:
        """What a pointer leads to: a routine, a record, a list of records, or an Array."""
        memory = self.memory_
        survey = memory.survey
        offset = WORD_BYTES * slot.start
        real = vars(self.record_).get(name)
        if slot.type == types.int64:
            survey.expect(self.piece_, offset + WORD_BYTES)
            return real
        if not isinstance(slot.type, types.Array):
            return memory.shadow(real, survey.follow(self.piece_, offset, name))  # type: ignore[arg-type]
        shape = [survey.expect(self.piece_, offset + WORD_BYTES * (1 + k)) for k in range(slot.type.ndim)]
        piece = survey.follow(self.piece_, offset, name)
        if isinstance(real, list):
            return [memory.shadow(item, survey.follow(piece, WORD_BYTES * k, k)) for k, item in enumerate(real)]
        item_bytes = WORD_BYTES * _item_words(slot)
        return Array(memory, slot, piece, item_bytes * np.arange(math.prod(shape)).reshape(shape))

    def run_routine(self, routine: Routine | None) -> int:
        if routine is None or routine.source is None:
            raise Untraceable("it calls Python")
        return routine.source(self)
