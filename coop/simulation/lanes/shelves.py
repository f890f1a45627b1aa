"""When the kernel is traced, and where the traced code is kept.

Traced code gives the same bits as the general kernel, so none of this changes a result.
"""

import functools
import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field

from coop.control.binding.bound_method import SWITCHED_OFF
from coop.kernel.integrate.lanes import Block
from coop.kernel.integrate.passages import SOURCES, Passage
from coop.kernel.integrate.run import Run
from coop.kernel.jit import cache
from coop.simulation.closed_loop import ClosedLoop
from coop.tracing.blocks import load_block, trace_block
from coop.tracing.graph import Untraceable
from coop.tracing.survey import numbers_not_shared

# In calls of a passage. Tracing and compiling it takes about as long as the first number of them do
BREAK_EVEN = 150_000
IF_REPEATED = 12_000  # so many are enough once there have been several runs, since more are then likely to follow
WORTH_LOADING = 500  # from the cache

SEVERAL = 3
MOST_BLOCKS = 6  # of one passage and build, which differ in their flags or zeros
MOST_COORDINATES = 80  # beyond this, the code no longer fits the processor's cache


@dataclass(eq=False)
class Shelf:
    """The Blocks of one passage, for some number of lanes. Those that build in the fewest numbers come first."""

    name: str
    blocks: list[Block] = field(default_factory=list)
    misfits: int = 0  # calls that none has served, since the last was added
    traces: int = 0  # that have been tried in this process. Each doubles the misfits that the next one waits for
    is_loaded: bool = False

    def load(self) -> None:
        self.is_loaded = True
        stored = (cache.read(f"{self.name}-{number}") for number in range(MOST_BLOCKS))
        self._stock([load_block(packed) for packed in stored if packed])

    def _stock(self, blocks: list[Block]) -> None:
        self.blocks = sorted(blocks[:MOST_BLOCKS], key=lambda block: -block.first_input)

    def trace(self, passage: Passage, run: Run, width: int, in_use: Block | None) -> None:
        """If the run's neighbours have a Block `in_use`, the new one is made to serve them too."""
        self.traces += 1
        self.misfits = 0
        keeps = passage is Passage.LEAP
        outputs = passage is not Passage.OBSERVE
        unshared = numbers_not_shared(in_use, run) if in_use else set()
        try:
            packed = trace_block(SOURCES[passage], run, width, keeps, outputs, unshared)
        except Untraceable:
            return
        cache.write(f"{self.name}-{(len(self.blocks) + self.traces - 1) % MOST_BLOCKS}", packed)
        self._stock([load_block(packed), *self.blocks])


class Build:
    """Runs that are likely to fit the same Blocks. Whether one does is for its survey to say."""

    def __init__(self, key: Hashable) -> None:
        self.runs = 0  # that have ended, or are stepped from outside
        self._name = hashlib.sha256(repr((key, cache.digest_of("tracing"))).encode()).hexdigest()[:16]
        self._shelves: dict[int, list[Shelf]] = {}

    def shelves(self, width: int) -> list[Shelf]:
        """By Passage."""
        if width not in self._shelves:
            self._shelves[width] = [Shelf(f"{passage.name.lower()}-{width}-{self._name}") for passage in Passage]
        return self._shelves[width]

    def restock(self, passage: Passage, run: Run, width: int, in_use: Block | None) -> bool:
        """Add a Block for a run to a shelf, from the cache or by tracing, if that pays. Returns whether it has."""
        shelves = self.shelves(width)
        shelf = shelves[passage]
        before = shelf.blocks
        if not shelf.is_loaded and shelf.misfits >= WORTH_LOADING:
            shelf.load()
        enough = IF_REPEATED if self.runs >= SEVERAL else BREAK_EVEN
        if shelf.blocks == before and shelf.misfits >= enough << shelf.traces:
            shelf.trace(passage, run, width, in_use)
        if shelf.blocks == before:
            return False
        for later in shelves[passage:]:  # which may have been wanted only for lack of this one
            later.misfits = 0
        return True


_build = functools.lru_cache(maxsize=32)(Build)


def _why_general(loop: ClosedLoop) -> str | None:
    if not loop.parameters.solver.trace:
        return SWITCHED_OFF
    if loop.record.touching:
        return "contact has events"
    if loop.observation.reference.preview.used:
        return "the law reads the reference at other times"
    if len(loop.plant.q) + len(loop.plant.modes) > MOST_COORDINATES:
        return f"the team has more than {MOST_COORDINATES} coordinates"
    return None


def why_singly(loop: ClosedLoop) -> str | None:
    """What keeps a run's steps out of lanes, as far as can be told in advance."""
    if reason := _why_general(loop):
        return reason
    if reason := loop.law.why_in_python:
        return f"the law runs as Python: {reason}"
    if reason := loop.effects.why_in_python:
        return f"an effect runs as Python: {reason}"
    return None


def build_of(loop: ClosedLoop) -> Build | None:
    """For a run that begins. None if it is left to the general kernel."""
    if _why_general(loop):
        return None
    record = loop.record
    model = loop.model
    flags = (record.continuous, record.own_robots, record.line.delay > 0, len(record.residual))
    programs = [method.record.program.name for method in (loop.law.methods[0], *loop.effects.methods)]
    return _build((*programs, *model.team.joint_names, *loop.layout.sizes.values(), model.reference.type, *flags))
