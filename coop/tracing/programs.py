"""A method of a user's as a LawProgram: straight-line arithmetic, between calls of the kernel's routines.

A LawProgram has machine code of its own, for the general kernel. In a Block it is replayed, so both give the same bits.
"""

import functools
import hashlib
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from coop.kernel.control.call import Answer
from coop.kernel.integrate.lanes import EQUAL, POINTER
from coop.kernel.jit.cache import digest_of
from coop.kernel.jit.lowering import Role, Slot
from coop.kernel.jit.record import Record
from coop.kernel.jit.routine import Routine
from coop.tracing.arrays import Tensor, cells
from coop.tracing.branches import Explorer
from coop.tracing.graph import OPERATIONS, Symbol, Untraceable
from coop.tracing.machine import OPTIMISATION, WORD, Writer
from coop.tracing.shadows import Array, Shadow, ShadowMemory
from coop.tracing.survey import WORD_BYTES, Piece, Word

# LLVM's time on a basic block grows with the square of its stores, and its optimiser would join short blocks
MOST_STORES = 500  # a program with more is cut into blocks, and not optimised
BLOCK_NODES = 64


class Recorder(ShadowMemory):
    """Memory whose loads, stores and calls are nodes of the graph, which keep their order."""

    graph: Explorer

    def __init__(self, root: Record, graph: Explorer) -> None:
        super().__init__(root, graph)
        self.effects: list[Symbol] = []
        self._buffers: dict[int, tuple[list[Word], Tensor]] = {}

    def first_value(self, word: Word) -> Any:
        if word.is_integer:
            return self.survey.expect(word.piece, word.offset)
        return self.graph.leaf("load", word, word.peek(), varies=word.role is not Role.FIXED)

    def store(self, word: Word, value: Any) -> None:
        value = self.graph.number(value)
        if word.is_integer or value is not self.contents.get(word.address):
            self.effects.append(self.graph.symbol(self.graph, "store", (value,), True, word))
            self.contents[word.address] = value

    def words(self, array: Array) -> list[Word]:
        is_integer = array.slot.type.dtype == types.int64
        offsets = array.offsets[..., None] + WORD_BYTES * np.arange(array.item_words)
        return [Word(array.piece, offset, array.slot.role, is_integer) for offset in offsets.ravel().tolist()]

    def array(self, array: Array) -> np.ndarray:
        """As Python sees it. Only a buffer can be written to directly."""
        if array.piece.address in self._buffers and len(array):
            return self._buffers[array.piece.address][1]
        values = [self.load(word) for word in self.words(array)]
        shape = array.shape if array.item_words == 1 else (*array.shape, array.item_words)
        if array.slot.type.dtype == types.int64:
            return np.array(values, np.int64).reshape(shape)
        return cells(values).reshape(shape).view(Tensor)

    def add_buffer(self, array: Array) -> None:
        """An array that the law writes as it goes, and that no routine changes."""
        buffer = self.array(array)
        if len(array):
            self._buffers[array.piece.address] = (self.words(array), buffer)  # type: ignore[assignment]
            self.graph.state.append(buffer)

    def flush(self) -> None:
        for words, buffer in self._buffers.values():
            for word, value in zip(words, buffer.flat):
                self.store(word, value)

    def call(self, pointer: Word, record: Piece) -> None:
        self.effects.append(self.graph.symbol(self.graph, "call", (), True, (pointer, record)))
        self.contents = {address: x for address, x in self.contents.items() if self._outlasts_calls(address, x)}

    def _outlasts_calls(self, address: int, value: Any) -> bool:
        is_buffered = any(0 <= address - start < WORD_BYTES * len(words) for start, (words, _) in self._buffers.items())
        return is_buffered or isinstance(value, int)


def _label(node: Symbol, numbers: dict[int, int]) -> tuple[Any, ...]:
    operands = [numbers[x.index] if isinstance(x, Symbol) else repr(x) for x in node.operands]
    parts = node.data if node.name == "call" else [node.data] if node.data else []
    places = [(part.piece.number, part.offset) if isinstance(part, Word) else part.number for part in parts]
    return (node.name, operands, places)


class LawProgram(Routine):
    """A routine that gives an Answer. Its numbers are in the record that it is called on, so it serves many laws."""

    def __init__(self, recorder: Recorder) -> None:
        graph = recorder.graph
        self._survey = recorder.survey
        self._valid = functools.reduce(operator.and_, graph.guards, True)
        self._fitting = functools.reduce(operator.and_, graph.settled, True)
        self.nodes = graph.needed([*recorder.effects, self._valid, self._fitting])
        for node in self.nodes:
            if node.name == "remembered":
                raise Untraceable(f"it reads what an earlier call left in the attribute {node.data}")
        numbers = {node.index: number for number, node in enumerate(self.nodes)}
        tests = [numbers[x.index] if isinstance(x, Symbol) else x for x in (self._valid, self._fitting)]
        listing = repr((digest_of("tracing"), self._survey.rows, [_label(node, numbers) for node in self.nodes], tests))
        self.name = f"program-{hashlib.sha256(listing.encode()).hexdigest()[:24]}"
        self.source = self._replay

    def object_file(self) -> bytes:
        def read(node: Symbol) -> Any:
            return writer.load(pieces[node.data.piece.number], node.data.offset, writer.real)

        writer = Writer(1, read)
        builder = writer.builder
        pieces = [writer.record]
        for kind, piece, offset, value in self._survey.rows:
            if kind == POINTER:
                pieces.append(writer.load(pieces[piece], offset))
                continue
            if kind == EQUAL:
                differs = builder.icmp_signed("!=", writer.load(pieces[piece], offset), WORD(value))
            else:
                differs = builder.icmp_signed("!=", builder.add(pieces[piece], WORD(offset)), pieces[value])
            with builder.if_then(differs, likely=False):
                builder.ret(WORD(Answer.MISFIT.value))
        is_large = sum(node.name == "store" for node in self.nodes) > MOST_STORES
        for number, node in enumerate(self.nodes):
            if is_large and number % BLOCK_NODES == 0:
                writer.begin_block()
            if node.name == "store":
                word = node.data
                value = WORD(int(node.operands[0])) if word.is_integer else writer.value(node.operands[0])
                writer.store(pieces[word.piece.number], word.offset, value)
            elif node.name == "call":
                pointer, record = node.data
                writer.call(writer.load(pieces[pointer.piece.number], pointer.offset), pieces[record.number])
            elif node.name != "load" or node.varies:  # a parameter is loaded where it is needed
                writer.value(node)
        answer = builder.select(writer.value(self._valid), WORD(Answer.DONE.value), WORD(Answer.UNSURE.value))
        builder.ret(builder.select(writer.value(self._fitting), answer, WORD(Answer.MISFIT.value)))
        return writer.object_file(0 if is_large else OPTIMISATION)

    def _replay(self, root: Shadow) -> int:
        memory = root.memory_
        things = self._find_pieces(root)
        values: dict[int, Any] = {}

        def value(operand: Any) -> Any:
            return values[operand.index] if isinstance(operand, Symbol) else operand

        def own(word: Word) -> Word:
            return word._replace(piece=_piece_of(things[word.piece.number]))

        for node in self.nodes:
            if node.name in OPERATIONS:
                values[node.index] = memory.graph.apply(node.name, *map(value, node.operands))
            elif node.name == "load":
                values[node.index] = memory.load(own(node.data))
            elif node.name == "store":
                memory.store(own(node.data), value(node.operands[0]))
            else:
                pointer, record = node.data
                owner = things[pointer.piece.number]
                things[record.number].run_routine(getattr(owner, _field_at(owner, pointer.offset)[0]))
        memory.graph.require(value(self._valid))
        memory.graph.require(value(self._fitting))
        return Answer.DONE

    def _find_pieces(self, root: Shadow) -> list[Any]:
        """What stands for each in the other trace, which must find all else as this one did."""
        things: list[Any] = [root]
        for kind, piece, offset, expected in self._survey.rows:
            thing = things[piece]
            if kind == POINTER:
                key = self._survey.pieces[len(things)].path[-1]
                things.append(thing[key] if isinstance(key, int) else getattr(thing, key))
            elif kind == EQUAL:
                slot = thing.slot if isinstance(thing, Array) else _field_at(thing, offset)[1]
                role = slot.role if isinstance(thing, Array) or slot.shape == () else Role.FIXED
                if root.memory_.load(Word(_piece_of(thing), offset, role, True)) != expected:
                    raise Untraceable("its law was compiled for other flags")
        return things


def _piece_of(thing: Any) -> Piece:
    return thing.piece if isinstance(thing, Array) else thing.piece_


def _field_at(shadow: Shadow, offset: int) -> tuple[str, Slot]:
    slots: Sequence[tuple[str, Slot]] = list(shadow.record_.numba_type.slots.items())
    return next((name, slot) for name, slot in slots if 0 <= offset // WORD_BYTES - slot.start < slot.words)
