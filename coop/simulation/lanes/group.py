"""A group of runs in the kernel's time loop, with the traced code that there is for them."""

import os

import numpy as np

from coop.errors import InputError
from coop.kernel.integrate.group import NO_STATION, Group, advance, go_through, read_lane
from coop.kernel.integrate.lanes import Station
from coop.kernel.integrate.passages import Passage
from coop.kernel.integrate.run import Run
from coop.kernel.jit import cache
from coop.kernel.jit.routine import invoke
from coop.simulation.lanes.shelves import Build

MOST_LANES = 8
IDLE = Run(unread=NO_STATION)  # stands in an empty lane
_ALIGNMENT = 8  # words: a line of the processor's cache


def lane_width() -> int:
    """As many doubles as the processor's vectors hold, and at least four, unless COOP_LANES gives another number."""
    given = os.environ.get("COOP_LANES", "").strip()
    if given and given not in map(str, range(1, MOST_LANES + 1)):
        raise InputError(f"COOP_LANES = {given!r}: must be a whole number from 1 to {MOST_LANES}")
    return int(given or (8 if cache.has_feature("avx512f") else 4))


def _aligned(size: int) -> np.ndarray:
    spare = np.zeros(size + _ALIGNMENT, np.int64)
    first = -spare.ctypes.data // 8 % _ALIGNMENT
    return spare[first : first + size]


class Lanes:
    """The run in the first lane that is not idle says whose Blocks are used."""

    def __init__(self, width: int, waits_for_all: bool = False) -> None:
        self.width = width
        self.build: Build | None = None
        self._roots = np.full(width, IDLE.address)
        self._stations = [self._new_station() for _ in Passage]
        self.record = Group(
            runs=[IDLE] * width,
            stations=self._stations,
            waits_for_all=waits_for_all,
            go_through=go_through,
            read_lane=read_lane,
        )

    def _new_station(self) -> Station:
        failures, rest, unsuited = np.zeros((3, self.width), np.int64)
        return Station(roots=self._roots, failures=failures, rest=rest, unsuited=unsuited, blocks=[])

    def seat(self, lane: int, run: Run, build: Build | None) -> None:
        """To be called whenever Python has had the run in hand. IDLE empties the lane."""
        runs = self.record.runs
        if runs[lane] is not run:
            self.record.runs = runs = [*runs[:lane], run, *runs[lane + 1 :]]
            self._roots[lane] = run.address
        self.record.newcomers |= 1 << lane
        if run is not IDLE and all(other is IDLE for other in runs[:lane]):
            self.build = build

    def advance(self) -> None:
        """Until a run has stopped, or with `waits_for_all` every one."""
        self.take_blocks()
        invoke(advance, self.record)
        self.report_misfits()

    def take_blocks(self) -> None:
        shelves = self.build.shelves(self.width) if self.build else ()
        for passage, station in enumerate(self._stations):
            blocks = shelves[passage].blocks if shelves else []
            if blocks == station.blocks:
                continue
            slots = max((len(block.words) for block in blocks), default=0)
            station.blocks = blocks
            station.seated = 0
            station.unsuited[:] = 0
            station.image = _aligned(2 * slots * self.width)
            pieces = max((len(block.survey) for block in blocks), default=0) + 1
            station.pieces = _aligned(pieces * self.width).reshape(pieces, self.width)

    def report_misfits(self) -> bool:
        """So that what is missing is traced, once that pays. Returns whether there were any."""
        restocked = False
        were_any = False
        for passage, station in zip(Passage, self._stations):
            misfits = station.misfits
            if not misfits:
                continue
            station.misfits = 0
            were_any = self.build is not None
            runs = [
                run for lane, run in enumerate(self.record.runs) if run is not IDLE and not station.seated >> lane & 1
            ]
            if self.build and runs and not restocked:
                self.build.shelves(self.width)[passage].misfits += misfits
                in_use = station.blocks[station.chosen] if station.seated else None
                restocked = self.build.restock(passage, runs[0], self.width, in_use)
        return were_any
