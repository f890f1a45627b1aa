"""Many Simulators advanced side by side, so that those of one build share the lanes of traced code.

Work that needs runs, such as a point of a sweep with the perturbed runs of its verdict, is a coroutine that awaits one
Job after another. No event loop or thread is involved: `do_alone` and `advance_together` take the Jobs' steps.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Coroutine, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from coop.kernel.constants import INSTANT
from coop.kernel.integrate.run import Phase
from coop.kernel.integrate.status import Status
from coop.simulation.data import Data
from coop.simulation.lanes.group import IDLE, Lanes
from coop.simulation.lanes.shelves import Build, why_singly
from coop.simulation.simulator import Simulator
from coop.simulation.threads import one_thread

T = TypeVar("T")
Work = Coroutine["Job", Any, T]


@dataclass(eq=False)
class Job:
    """A Simulator that is to go on until a time, or its end, or until a chunk has ended beyond some count of steps.

    At each time in `pauses` that it reaches, a copy of it is added to `marks`. Awaiting it raises what has ended it.
    """

    simulator: Simulator
    until: float = math.inf
    last_step: float = math.inf
    pauses: Sequence[float] = ()
    marks: list[Data] = field(default_factory=list)
    error: Exception | None = None  # that has ended it

    def __await__(self) -> Generator[Self, None, None]:
        yield self
        if self.error:
            raise self.error

    @property
    def has_arrived(self) -> bool:
        return self.until < self.simulator.run.duration and self.simulator.t >= self.until - INSTANT

    def _next_pause(self) -> float:
        simulator = self.simulator
        if self.marks and self.marks[0].beginning is not simulator.beginning:  # it has begun again, in Python
            self.marks = []
        for pause in self.pauses[len(self.marks) :]:
            if simulator.t < pause - INSTANT:
                return pause
            self.marks.append(simulator.data(samples=False))
        return math.inf

    def begin_chunk(self) -> bool:
        """Returns whether there is one to take."""
        simulator = self.simulator
        if self.error or simulator.status != Status.PAUSED or self.has_arrived or simulator.run.steps >= self.last_step:
            return False
        try:
            simulator.begin_chunk(min(self.until, self._next_pause()))
        except Exception as error:
            self.error = error
        return self.error is None

    def end_chunk(self) -> None:
        try:
            self.simulator.end_chunk()
        except Exception as error:
            self.error = error

    def do_alone(self, progress: Callable[[float], None] | None = None) -> None:
        """`progress` is called now and then with the fraction of the run that is done.

        A branch has one thread. In the run itself, a law in Python has as many as its user allows.
        """
        with contextlib.nullcontext() if self.simulator.run.watching else one_thread():
            while self.begin_chunk():
                self.simulator.take_steps()
                self.end_chunk()
                if progress:
                    progress(self.simulator.t / self.simulator.run.duration)


def _next_job(work: Work[Any]) -> Job:
    """Raises StopIteration, with the work's result, when it needs no more."""
    with one_thread():
        return work.send(None)


def do_alone(work: Work[T]) -> T:
    with contextlib.closing(work):
        try:
            while True:
                _next_job(work).do_alone()
        except StopIteration as done:
            return done.value


@functools.lru_cache(maxsize=8)
def _spare_lanes(width: int) -> list[Lanes]:
    return []


class _Group:
    """The Jobs of one build that are ready for the kernel's time loop."""

    def __init__(self, width: int) -> None:
        spare = _spare_lanes(width)
        self.lanes = spare.pop() if spare else Lanes(width)
        self.queue: list[Job] = []
        self._seated: dict[int, Job] = {}  # by lane

    def __len__(self) -> int:
        return len(self.queue) + len(self._seated)

    def advance(self) -> list[Job]:
        """Until some runs have stopped. Those leave the group."""
        for lane in range(self.lanes.width):
            if self.queue and lane not in self._seated:
                job = self._seated[lane] = self.queue.pop(0)
                self.lanes.seat(lane, job.simulator.run, job.simulator.build)
        self.lanes.advance()
        stopped = [lane for lane, job in self._seated.items() if job.simulator.run.phase == Phase.STOPPED]
        for lane in stopped:
            self.lanes.seat(lane, IDLE, None)
        return [self._seated.pop(lane) for lane in stopped]

    def close(self) -> None:
        for lane in self._seated:
            self.lanes.seat(lane, IDLE, None)
        _spare_lanes(self.lanes.width).append(self.lanes)


class _Schedule:
    """The works that are under way."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._groups: dict[Build | None, _Group] = {}
        self.works: dict[Job, Work[Any]] = {}  # by the Job that each awaits

    @property
    def has_room(self) -> bool:
        return len(self.works) < 2 * self._width and all(len(group) < self._width for group in self._groups.values())

    def go_on(self, work: Work[T], job: Job | None = None) -> list[T]:
        """Take a work up to the next chunk of steps that it needs. If it needs none, the list has its result."""
        try:
            while job is None or not self._begins_chunk(job):
                job = _next_job(work)
        except StopIteration as done:
            return [done.value]
        build = job.simulator.build
        if build not in self._groups:
            self._groups[build] = _Group(self._width)
        self._groups[build].queue.append(job)
        self.works[job] = work
        return []

    @staticmethod
    def _begins_chunk(job: Job) -> bool:
        if why_singly(job.simulator.loop):  # a law in Python may share what it remembers with the others
            job.do_alone()
        return job.begin_chunk()

    def advance(self) -> list[Job]:
        """The fullest group, until some of its Jobs are at the end of a chunk."""
        build = max(self._groups, key=lambda build: len(self._groups[build]))
        stopped = self._groups[build].advance()
        if not len(self._groups[build]):
            self._groups.pop(build).close()
        return stopped

    def close(self) -> None:
        for group in self._groups.values():
            group.close()
        for work in self.works.values():
            work.close()


def advance_together(works: Iterable[Work[T]], width: int) -> Generator[T, None, None]:
    """The result of each, once it has ended. At most 2 · `width` are under way; the next is taken only when wanted."""
    waiting = iter(works)
    with contextlib.closing(_Schedule(width)) as schedule:
        while True:
            if schedule.has_room and (work := next(waiting, None)):
                yield from schedule.go_on(work)
            elif schedule.works:
                for job in schedule.advance():
                    job.end_chunk()  # this may set a law up again, in Python, which must then run before any other is
                    yield from schedule.go_on(schedule.works.pop(job), job)
            else:
                return
