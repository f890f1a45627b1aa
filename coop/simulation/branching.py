"""Branches of a run: the same reference, pushes, noise and control instants, from other states or past its end."""

import contextlib
import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from coop.errors import ControllerError, InputError
from coop.kernel.constants import INSTANT
from coop.kernel.dynamics.delay import DelayLine
from coop.kernel.integrate.status import Status
from coop.kernel.jit.record import assign
from coop.simulation.data import Data, Trajectory
from coop.simulation.records.run import new_trace
from coop.simulation.simulator import Simulator
from coop.simulation.together import Job


@dataclass(frozen=True, eq=False)
class Branch:
    start: Data
    trajectory: Trajectory
    end: Data | None  # one interval after the last instant; None if it could not get there
    interval: float
    steps: int


async def run_branch(simulator: Simulator, start: Data, interval: float, count: int, most_steps: int) -> Branch:
    """Run for `count` instants, an `interval` apart, with no limit on the error. The Simulator is left there.

    A branch ends early where it blows up, its law fails, a formula is not finite, or it has taken `most_steps`.
    """
    simulator.restore(start)
    run = simulator.run
    own_trace = run.trace
    first_step = run.steps
    run.trace = new_trace(simulator.loop, count)
    assign(run.trace.clock, offset=start.t, period=interval, rings=count)
    assign(run, duration=math.inf, max_distance=math.inf, max_angle=math.inf, watching=False, saving=False)
    run.output.rings = 0
    run.opening.rings = 0
    simulator.progress.status = Status.PAUSED
    job = Job(simulator, start.t + count * interval, first_step + most_steps)
    end = None
    try:
        with contextlib.suppress(ControllerError, InputError):
            _look_ahead(simulator, job.until)
            await job
        trajectory = Trajectory.of(run.trace)
    finally:
        run.trace = own_trace
    if job.has_arrived and not job.error:
        end = simulator.data(samples=False)
    return Branch(start, trajectory, end, interval, run.steps - first_step)


def _look_ahead(simulator: Simulator, until: float) -> None:
    """Horizons are doublings of the duration, so that the jumps of a formula are searched for only a few times."""
    loop = simulator.loop
    duration = simulator.parameters.duration
    loop.look_ahead(duration * 2 ** max(math.ceil(math.log2(until / duration) - INSTANT), 0))
    simulator.progress.events = [t for t in loop.event_times() if t > simulator.t + INSTANT]
    loop.apply_events(simulator.t, simulator.x)
    simulator.run.stale = True


def moved(data: Data, change: np.ndarray) -> Data:
    """With x changed."""
    return dataclasses.replace(data, x=data.x + change)


def rescaled(simulator: Simulator, base: Data, other: Data, factor: float) -> Data:
    """`other`, with its difference from `base` multiplied: in x, in the commands and messages, and in the law."""
    loop = simulator.loop
    line = loop.record.line
    simulator.restore(base)
    origins = [array.copy() for array in loop.carried()]
    sent = {t: command.copy() for t, command in _on_their_way(line, base.t)}
    simulator.restore(other)
    if all(t in sent for t, _ in _on_their_way(line, base.t)):
        for t, command in _on_their_way(line, base.t):
            command[:] = sent[t] + factor * (command - sent[t])
    else:  # commands of different instants cannot be subtracted, so that much of the difference is dropped
        simulator.restore(base)
    for array, origin in zip(loop.carried(), origins):
        array[...] = origin + factor * (array - origin)
    simulator.x[:] = base.x + factor * (other.x - base.x)
    memories = [ours.towards(theirs, factor) for ours, theirs in zip(base.memories, other.memories)]
    return dataclasses.replace(simulator.data(samples=False), memories=memories)


def _on_their_way(line: DelayLine, t: float) -> list[tuple[int, np.ndarray]]:
    """The delayed commands that may yet be used, each with the number of the instant at which it was given."""
    if not line.delay:
        return []
    rows = np.flatnonzero(line.times[: line.written] > t - 3 * line.delay)
    return [(round(line.times[row] / INSTANT), line.commands[row]) for row in rows]
