"""Tracing a routine of the kernel into a Block, which does the same for several runs at once."""

import collections
import io
import itertools
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from coop.kernel.integrate.lanes import ANSWERED, FAILED, UNSUITED, Block, Station
from coop.kernel.jit.lowering import Role
from coop.kernel.jit.record import Record
from coop.kernel.jit.routine import Routine
from coop.kernel.math.scalars import splat
from coop.tracing.graph import Graph, Symbol, Untraceable
from coop.tracing.machine import OPTIMISATION, WORD, Writer
from coop.tracing.shadows import ShadowMemory
from coop.tracing.survey import WORD_BYTES, Word

_KEPT_SETS = ("reads_at", "writes_at")


class _Slots(NamedTuple):
    """The words of an image, in their order."""

    fixed: list[Word]
    inputs: list[Word]
    results: list[Word]  # that are always handed back
    outputs: list[Word]  # that are on request
    kept: list[Word]


def _sort_results(memory: ShadowMemory, keeps: bool, outputs: bool) -> _Slots:
    read_first = {node.data.address: node for node in memory.graph.nodes if node.name == "load"}
    slots = _Slots([], [], [], [], [])
    for address, word in sorted(memory.written.items()):
        if memory.contents[address] is read_first.get(address):
            continue
        if word.role is Role.KEPT and keeps:
            slots.kept.append(word)
        elif word.role in (Role.STATE, Role.KEPT) or address in read_first:
            slots.results.append(word)
        elif word.role is Role.OUTPUT and outputs:
            slots.outputs.append(word)
    return slots


def _add_inputs(slots: _Slots, nodes: list[Symbol]) -> None:
    kept = {word.address for word in slots.kept}
    loads = (node.data for node in nodes if node.name == "load" and node.data.address not in kept)
    for word in sorted(loads, key=lambda word: word.address):
        (slots.fixed if word.role is Role.FIXED else slots.inputs).append(word)


def _machine_code(memory: ShadowMemory, nodes: list[Symbol], slots: _Slots, lanes: int) -> bytes:
    def read(node: Symbol) -> Any:
        if node.data.is_integer:
            return builder.sitofp(writer.load(*sources[node.data.address], writer.words), writer.real)
        return writer.load(*sources[node.data.address], writer.real)

    def field(name: str) -> Any:
        return writer.load(writer.record, WORD_BYTES * Station.numba_type.slots[name].start)

    def places(words: list[Word], base: Any, first: int) -> dict[int, tuple[Any, int]]:
        return {word.address: (base, slot_bytes * slot) for slot, word in enumerate(words, first)}

    writer = Writer(lanes, read)
    builder = writer.builder
    slot_bytes = WORD_BYTES * lanes
    image = field("image")
    kept_before, kept_after = (builder.add(image, builder.mul(field(name), WORD(slot_bytes))) for name in _KEPT_SETS)
    _, first_result, _, first_kept = _bounds(slots)
    sources = places(slots.fixed + slots.inputs, image, 1) | places(slots.kept, kept_before, first_kept)
    targets = places(slots.results + slots.outputs, image, first_result) | places(slots.kept, kept_after, first_kept)
    targets_of_node = collections.defaultdict(list)
    for address, target in targets.items():
        value = memory.contents[address]
        if isinstance(value, Symbol) and value.operands:
            targets_of_node[value.index].append(target)
        elif memory.written[address].is_integer:
            writer.store(*target, splat(writer.words, value))
        else:
            writer.store(*target, writer.value(value))
    guards = {guard.index for guard in memory.graph.guards}
    holds_now = writer.value(True)
    suits = writer.value(True)
    for node in nodes:
        if node.operands:
            value = writer.value(node)
            for target in targets_of_node[node.index]:
                writer.store(*target, value)
            if node.index in guards and node.varies:
                holds_now = builder.and_(holds_now, value)
            elif node.index in guards:
                suits = builder.and_(suits, value)
    answer = builder.select(holds_now, splat(writer.words, ANSWERED), splat(writer.words, FAILED))
    writer.store(image, 0, builder.select(suits, answer, splat(writer.words, UNSUITED)))
    builder.ret(WORD(1))
    return writer.object_file(OPTIMISATION)


def _bounds(slots: _Slots) -> list[int]:
    """The first slot of each kind, after the Fixed."""
    return list(itertools.accumulate(map(len, slots), initial=1))[1:-1]


def trace_block(
    function: Callable[[Any], int], record: Record, lanes: int, keeps: bool, outputs: bool, unshared: Container[int]
) -> bytes:
    """What `load_block` takes. Unless it `keeps` them, Kept numbers are handed back at every call.

    Without `outputs`, Output numbers never are. Fixed numbers at the `unshared` addresses are inputs, even if zero.

    Raises:
        Untraceable: If the function branches on what varies, calls Python, is too long, or does not return 1.
    """
    graph = Graph()
    memory = ShadowMemory(record, graph, unshared)
    try:
        answer = function(memory.root)
    except ZeroDivisionError:
        raise Untraceable("it divides by zero") from None
    if answer != 1 or any(guard is False for guard in graph.guards):
        raise Untraceable("it fails")
    graph.guards = [guard for guard in graph.guards if guard is not True]
    slots = _sort_results(memory, keeps, outputs)
    results = [memory.contents[word.address] for word in slots.results + slots.outputs + slots.kept]
    nodes = graph.needed([*graph.guards, *results])
    _add_inputs(slots, nodes)
    words = [(word.piece.number, word.offset) for word in itertools.chain(*slots)]
    packed = io.BytesIO()
    np.savez(
        packed,
        code=np.frombuffer(_machine_code(memory, nodes, slots, lanes), np.uint8),
        survey=np.array(memory.survey.rows, np.int64),
        words=np.array([(0, 0), *words], np.int64),
        bounds=_bounds(slots),
    )
    return packed.getvalue()


class _LoadedCode(Routine):
    def __init__(self, object_file: bytes) -> None:
        self.address = self.load(object_file)


def load_block(packed: bytes) -> Block:
    with np.load(io.BytesIO(packed)) as parts:
        block = Block(code=_LoadedCode(parts["code"].tobytes()), survey=parts["survey"], words=parts["words"])
        block.first_input, block.first_result, block.first_output, block.first_kept = parts["bounds"].tolist()
    return block
