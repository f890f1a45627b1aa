"""Twins: repeats of a run from a disturbed state. Whatever drives the error cancels in their difference from it."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from coop.analysis.feasibility.limit_warnings import has_saturated
from coop.analysis.linear.linearise import mechanical_directions, state_scales
from coop.kernel.constants import INSTANT
from coop.simulation.branching import Branch, moved, rescaled, run_branch
from coop.simulation.data import Data, Trajectory
from coop.simulation.simulator import Simulator
from coop.simulation.stepping.choice import tighten

SMALL = 1e-6  # m or rad: a smooth law is linear over this, and even gains of 10⁶ ask for only 1 m/s² more
TOLERANCE = 1e-10  # of the solver under a small twin, whose disturbance it must resolve
NOISE = 1e-4  # of a small twin's disturbance: less than this may be the solver's error
LINEAR = 100.0  # times: so far a small twin may grow before it is rescaled
AMPLIFIED = 1000.0  # a disturbance of the positions that grows so many times makes a run unstable
NEUTRAL = 1e-4  # 1/s: the slowest rate that a twin can tell from none
SHRUNK = 0.05  # of the error: so much a neutral self-motion or estimate may keep up
LONG = 10.0  # s: how long a loop is watched that is slow, or may change with time
FORCE_UNIT = 10.0  # m/s² per m: sensors are disturbed by the force that this takes on the object
INSTANTS = 64  # at which a leg is compared, at least
LONGEST_INTERVAL = 0.05  # s between them, which is the solver's longest step
STRIDE = 0.02  # rad of an arm's travel between two looks for a singularity, which is wider than that
RUNAWAY = 10.0  # times the scenario's limit on the error, beyond which nothing is expected to come back
STUCK = 20  # times the steps that the run would need, and SPARE_STEPS more: the solver is then only crawling
SPARE_STEPS = 1000
LOPSIDED = 0.01  # of a twin's motion, by which its mirror image's may differ in a loop that is the same on both sides
POSITIONS = ("error", "q", "modes")


@dataclass(frozen=True, eq=False)
class Leg:
    """A stretch of a run and of its twin."""

    base: Branch
    twin: Branch
    t: np.ndarray
    parts: dict[str, np.ndarray]  # twin less run, a row for each instant: the error, its rate, and the blocks of x
    whole: bool  # false if either ended early, or the run met a limit that does not count

    def size(self, *names: str) -> np.ndarray:
        return np.linalg.norm(np.hstack([self.parts[name] for name in names]), axis=1)

    def distance(self) -> np.ndarray:
        """The size of all the positions."""
        return self.size(*POSITIONS)

    def whole_size(self, units: dict[str, float]) -> np.ndarray:
        """The largest of these parts, each in its own unit."""
        return np.max([self.size(name) / unit for name, unit in units.items()], axis=0)

    def peaks(self, units: dict[str, float]) -> np.ndarray:
        """Of the whole size, in each quarter."""
        quarters = np.array_split(self.whole_size(units), min(4, max(len(self.t), 1)))
        return np.array([quarter.max(initial=NOISE**2) for quarter in quarters])

    def units(self) -> dict[str, float]:
        """The size that each part has at first, if it has one."""
        sizes = {name: float(self.size(name)[: len(self.t) // 4 + 1].max()) for name in self.parts}
        return {name: size for name, size in sizes.items() if size}


@functools.lru_cache(maxsize=16)
def _mixture(count: int) -> np.ndarray:
    """About one unit of everything, always the same, and along no axis."""
    random = np.random.default_rng(0)
    return random.uniform(0.5, 1.5, count) * random.choice((-1, 1), count)


class Twins:
    """Makes twins of the run that a Simulator has just made. Each call leaves the Simulator at some other state."""

    def __init__(self, simulator: Simulator, end: Data) -> None:
        self.simulator = simulator
        self.loop = simulator.loop
        self.end = end
        self.run = simulator.trace()
        self.interval = simulator.run.trace.clock.period
        team = simulator.model.team
        self.team = team
        self.period = simulator.period or 0.0  # of the law's ticks
        self.shortest_leg = max(4 * self.period + 2 * simulator.parameters.control.delay, 1e-5)  # for the law to answer
        self.steps = 0  # taken by all twins so far
        self.stopped_looking = False  # at a singularity or a limit, or where the scenario cannot go on
        self._saturated = has_saturated(simulator.monitor)
        self._far = RUNAWAY * max(simulator.run.max_distance, np.abs(self.run.error[-1:]).max(initial=0))
        self._pace = simulator.run.steps / max(end.t, 1e-9)
        self._scales = state_scales(self.loop)
        self.units = np.ones(len(end.x))  # of a disturbance of each state
        for body in simulator.parameters.plant.bodies:
            self.units[self.loop.layout["sensors"]] = FORCE_UNIT * body.mass
        self.may_rest_away = self.loop.has_friction or any(robot.wheeled for robot in team.robots)  # by design
        self._arm_joints = np.concatenate([np.r_[span][robot.arm] for robot, span in zip(team.robots, team.slices)])
        self._directions: tuple[Data, np.ndarray] | None = None  # the last that were asked for
        self._ended_regular = bool(team.bodies) and self.loop.is_regular(end.x)
        self._ended_in_range = self._in_range(end.x[None])[0]

    def directions(self, data: Data) -> np.ndarray:
        self.simulator.restore(data)
        self.loop.apply_events(data.t, data.x)
        if self._directions is None or self._directions[0] is not data:
            self._directions = data, mechanical_directions(self.loop, data.t, data.x)
        return self._directions[1]

    def disturbance(self, data: Data, only_positions: bool = False) -> np.ndarray:
        """A change of x that moves all that is free, and keeps every grasp. Its positions have a size of about 1.

        With `only_positions` it leaves alone all else but the sensors, since no position may excite an internal force.
        """
        layout = self.loop.layout
        change = self.units * _mixture(layout.size)
        if only_positions:
            sensors = change[layout["sensors"]].copy()
            change[layout.velocities] = 0.0
            change[layout.internal] = 0.0
            change[layout["sensors"]] = sensors
        directions = self.directions(data)
        unscaled = directions / self._scales[:, None]
        weights = np.linalg.solve(unscaled.T @ unscaled, unscaled.T @ change)
        mechanical = directions @ weights
        mechanical[layout.internal] = change[layout.internal]
        return mechanical / math.sqrt(max(int(np.count_nonzero(weights)), 1))

    def continued(self, data: Data) -> Data:
        """To go on past the end with no motor limit, if the run never met one."""
        if self._saturated or not self.simulator.parameters.plant.saturation:
            return data
        self.simulator.restore(data)
        self.loop.actuators.saturating = False
        return self.simulator.data(samples=False)

    def precise(self, data: Data) -> Data:
        self.simulator.restore(data)
        tighten(self.simulator.run, self.loop, self.simulator.progress, TOLERANCE)
        return self.simulator.data(samples=False)

    async def _run(self, start: Data, count: int, interval: float) -> Branch:
        most_steps = int(STUCK * (self._pace * count * interval + SPARE_STEPS))
        branch = await run_branch(self.simulator, start, interval, max(count, 1), most_steps)
        self.steps += branch.steps
        return branch

    async def branches(self, starts: list[Data], span: float, interval: float) -> list[Branch]:
        return [await self._run(start, round(span / interval), interval) for start in starts]

    def spacing(self, span: float, longest: float = LONGEST_INTERVAL) -> float:
        """Of the instants at which a leg is compared. They are control instants, if there are any."""
        interval = min(span / INSTANTS, longest)
        return self.period * math.ceil(interval / self.period - INSTANT) if self.period else interval

    async def pair(self, base: Data, twin: Data, span: float, longest_interval: float = LONGEST_INTERVAL) -> Leg:
        return self.leg(*await self.branches([base, twin], span, self.spacing(span, longest_interval)))

    async def beside(self, base: Branch, twin: Data) -> Leg:
        """For a `base` that is known already."""
        return self.leg(base, await self._run(twin, len(base.trajectory.t), base.interval))

    def has_run_away(self, leg: Leg) -> bool:
        return bool(np.abs(leg.twin.trajectory.error).max(initial=0) > self._far)

    def leg(self, base: Branch, twin: Branch) -> Leg:
        run = base.trajectory
        count = min(self.counting(run), len(twin.trajectory.t))
        run = run[:count]
        other = twin.trajectory[:count]
        apart = (other.states - run.states) / self._scales
        apart[:, self.loop.layout.drifts] = 0.0
        parts = {"error": other.error - run.error, "error_rate": other.error_rate - run.error_rate}
        for name, block in self.loop.layout.blocks.items():
            if name not in ("position", "quaternion", "twist"):  # for which the error stands
                parts[name] = apart[:, block.slice]
        whole = base.end is not None and twin.end is not None and count == len(base.trajectory.t)
        self.stopped_looking |= base.end is None or count < len(base.trajectory.t)
        return Leg(base, twin, run.t, parts, whole)

    def counting(self, run: Trajectory) -> int:
        """How many instants come before a singularity or a joint's limit that is first met after the end."""
        later = run.t > self.end.t
        outside = (self._ended_in_range & ~self._in_range(run.states)).any(axis=1)
        count = int(np.flatnonzero(later & outside).min(initial=len(run.t)))
        if self._ended_regular and later.any():
            joints = np.vstack([self.end.x, run.states[:count]])[:, self._arm_joints]
            travel = np.cumsum(np.abs(np.diff(joints, axis=0)).max(axis=1, initial=0))
            for k in np.flatnonzero(np.diff(travel // STRIDE, prepend=0)):
                if later[k] and not self.loop.is_regular(run.states[k]):
                    return int(k)
        return count

    def _in_range(self, states: np.ndarray) -> np.ndarray:
        q = states[:, self.loop.layout["q"]]
        return (self.team.lower <= q) & (q <= self.team.upper)

    async def is_linear(self, leg: Leg, units: dict[str, float]) -> bool:
        """Whether a twin a tenth as far away does a tenth as much, within a factor of 2, while this one is small."""
        sizes = leg.whole_size(units)
        count = int(np.flatnonzero(sizes > LINEAR * sizes[0]).min(initial=len(sizes) - 1)) + 1
        nearer = rescaled(self.simulator, leg.base.start, leg.twin.start, 1 / 10)
        (twin,) = await self.branches([nearer], count * leg.base.interval, leg.base.interval)
        tenth = self.leg(leg.base, twin).whole_size(units)
        return bool(1 / 2 < 10 * tenth.max(initial=0) / sizes[:count].max() < 2)

    async def is_symmetric(self, start: Data, span: float) -> bool:
        """Whether a small twin on the other side of the run does the opposite, as it need not at a kink of the law."""
        starts = [start, self.disturbed(start, SMALL), self.disturbed(start, -SMALL)]
        base, *branches = await self.branches(starts, span, self.spacing(span))
        ahead, behind = (self.leg(base, branch).parts["error_rate"] for branch in branches)
        if ahead.shape != behind.shape:
            return False
        sizes = np.abs(ahead).max(axis=0, initial=0)
        misses = np.abs(ahead + behind).max(axis=0, initial=0)
        return bool((misses <= LOPSIDED * sizes + NOISE * sizes.max()).all())

    def disturbed(self, data: Data, size: float) -> Data:
        return moved(data, size * self.disturbance(data))
