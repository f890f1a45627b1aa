"""The timed parts of a job, laid end to end with the rests in which the arms take hold and let go."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from coop.model.motion.handling import TRANSFER
from coop.model.team import Team
from coop.planning.failure import NoPlan
from coop.planning.job.request import Request
from coop.planning.job.whole_path import WholePath
from coop.planning.plan import Part
from coop.planning.timing.timing import Binding, Timing, time_path
from coop.reference.planned_motion import PlannedMotion
from coop.scenario.reference import PlanSpec

PAUSE = TRANSFER + 0.1  # s at rest, while the load passes between the arms and a table
CLOSING = 0.05  # s at rest, at least, before the arms take hold
SETTLING = 1.0  # s for which the run goes on after the last thing has happened
GENTLE = 1.0  # m/s²: of a tool or the object, on its way into a contact or out of one

CARRYING = ("lift", "carry", "set down")
EMPTY_HANDED = ("approach", "reach", "retreat")

Timings = dict[str, list[Timing]]  # of each part, from stop to stop


class Timeline(NamedTuple):
    motion: PlannedMotion
    parts: list[Part]
    binding: list[Binding]
    changes: dict[str, Any]  # of the scenario: its duration, and the times of its grasps


def time_parts(path: WholePath, spec: PlanSpec) -> Timings:
    timings = {}
    for name, segments in path.parts.items():
        dynamics = path.dynamics.empty_handed() if name in EMPTY_HANDED else path.dynamics
        try:
            timings[name] = [time_path(dynamics, [segment], spec.margin, spec.jerk_limit) for segment in segments]
        except NoPlan as why:
            raise NoPlan(f"in the {name}, {why}" if len(path.parts) > 1 else str(why)) from None
        for k, segment in enumerate(segments):
            if segment in path.near_contact:
                timings[name][k] = _gently(dynamics.team, timings[name][k])
    return timings


def _gently(team: Team, timing: Timing) -> Timing:
    """Of a straight move: no quicker than GENTLE allows the tool that goes furthest."""
    first, last = timing.trajectory.joints[0, [0, -1]]
    furthest = 0.0
    for grasp in team.grasps:
        robot = team.robots[grasp.robot]
        ends = [robot.tool_pose(q[team.slices[grasp.robot]], grasp.arm).translation for q in (first, last)]
        furthest = max(furthest, math.dist(*ends))
    least = 2 * math.sqrt(furthest / GENTLE)
    if timing.trajectory.duration >= least:
        return timing
    slowed = timing.trajectory.slowed(least / timing.trajectory.duration)
    return Timing(slowed, [Binding(0.0, least, "near_contact", "the plan")], assumed=False)


def lay_out(timings: Timings, request: Request, slowing: Mapping[str, float]) -> Timeline:
    """Each part takes as many times as long as `slowing` says, if it is named there."""
    track = _Track(next(iter(timings.values()))[0].trajectory)

    def add(*names: str) -> None:
        for name in filter(timings.__contains__, names):
            for timing in timings[name]:
                track.add(timing.slowed(slowing.get(name, 1.0)))
            if name == "reach":
                track.rest_until(_next_tenth(track.end + CLOSING))
            track.close(name)

    add("approach", "reach")
    take = track.end
    if request.taking:
        track.rest_until(take + PAUSE)
        track.close("grasp")
    add(*CARRYING)
    if request.leaving:
        track.rest_until(_next_tenth(track.end + PAUSE))
        track.close("release")
    release = track.end
    add("retreat")

    held = (take, release) if request.taking or request.leaving else None
    changes = request.time_changes(take, release) | {"duration": _next_tenth(track.end + SETTLING)}
    return Timeline(track.motion(held), track.parts, track.binding, changes)


def _next_tenth(time: float) -> float:
    return math.ceil(10 * time) / 10


class _Track:
    """A motion that grows at its end. It begins at the start of `first`, and each addition begins where it is."""

    def __init__(self, first: PlannedMotion) -> None:
        self._first = first
        self._times = [first.t[:1]]
        self._knots = [_knots(first)[:, :1]]
        self.parts: list[Part] = []
        self.binding: list[Binding] = []

    @property
    def end(self) -> float:
        return float(self._times[-1][-1])

    def add(self, timing: Timing) -> None:
        start = self.end
        knots = _knots(timing.trajectory)
        if self._first.pose is not None and knots[0, 0, -4:] @ self._knots[-1][0, -1, -4:] < 0:
            knots[..., -4:] *= -1  # the same rotations
        self.binding += [entry._replace(start=start + entry.start, end=start + entry.end) for entry in timing.binding]
        self._times.append(start + timing.trajectory.t[1:])
        self._knots.append(knots[:, 1:])

    def rest_until(self, time: float) -> None:
        self._times.append(np.array([time]))
        self._knots.append(self._knots[-1][:, -1:])

    def close(self, name: str) -> None:
        """What has been added since the last part is the part of this name."""
        self.parts.append(Part(name, self.parts[-1].end if self.parts else 0.0, self.end))

    def motion(self, held: tuple[float, float] | None) -> PlannedMotion:
        names = self._first.joint_names
        joints, pose = np.split(np.concatenate(self._knots, axis=1), [len(names)], axis=2)
        return PlannedMotion(names, np.concatenate(self._times), joints, pose if pose.size else None, held)


def _knots(motion: PlannedMotion) -> np.ndarray:
    """3 × times × channels: the joints, and then any pose."""
    return np.concatenate([motion.joints] if motion.pose is None else [motion.joints, motion.pose], axis=2)
