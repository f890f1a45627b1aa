"""The quickest timing of a path, segment by segment, and the limit that binds at each instant."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from coop.planning.failure import NoPlan, place_text
from coop.planning.paths.path import JOINTS, POSE, POSITION, Segment
from coop.planning.timing.averaging import averaged_timing
from coop.planning.timing.jerk import jerk_limited_timing
from coop.planning.timing.limits import Assumed, LimitName, LimitRows, all_rows, overload
from coop.planning.timing.loads import InverseDynamics, Loads
from coop.planning.timing.segment_limits import SegmentLimits, TimeLaw
from coop.reference.planned_motion import PlannedMotion
from coop.reference.quintics import through

INTERVALS = 200  # at least, in a segment
BINDING = 0.95  # a limit binds if it leaves no more than this much to gain in speed
ABSURD = 30.0  # m/s² or rad/s²: if a path allows more, its limits were not meant for it
UNBOUNDED_SHARE = 0.1  # of a path, on which that may happen before limits are assumed
OWN_SLACK = 1e-3  # a drive's own limit is believed up to ABSURD over this
JERK_SAMPLES = np.linspace(0, 1, 9)  # of the way between two knots
JERK = LimitName("jerk", "the plan")


class Binding(NamedTuple):
    """The limit that sets the pace between two times."""

    start: float
    end: float
    kind: str
    subject: str


class Timing(NamedTuple):
    trajectory: PlannedMotion
    binding: list[Binding]
    assumed: bool  # whether some of the limits are `Assumed`

    def slowed(self, factor: float) -> "Timing":
        binding = [entry._replace(start=entry.start * factor, end=entry.end * factor) for entry in self.binding]
        return Timing(self.trajectory.slowed(factor), binding, self.assumed)


class TimedSegment(NamedTuple):
    t: np.ndarray
    knots: np.ndarray  # y, ẏ and ÿ
    names: list[LimitName]  # of what binds at each time

    @property
    def duration(self) -> float:
        return self.t[-1]


def time_path(dynamics: InverseDynamics, segments: list[Segment], margin: float, jerk_limit: float | None) -> Timing:
    team = dynamics.team
    limited = POSITION if team.body else JOINTS
    parts = []
    assumed = False
    for segment in segments:
        s = segment.grid(INTERVALS)
        loads = dynamics.along(segment, s)
        limits = all_rows(team, loads, margin)
        if found := overload(limits):
            place = place_text(segment(s[found.point])[POSITION])
            where = f"with the object at {place}" if team.body else "on the path"
            raise NoPlan(f"{where}, {found.describe()}")
        if _is_unbounded(limits, loads):
            limits += Assumed(team, margin).rows(loads)
            assumed = True
        parts.append(time_segment(segment, SegmentLimits(s, limits), jerk_limit, limited))

    t, knots, names = _in_turn(parts)
    trajectory = PlannedMotion(team.joint_names, t, knots[..., JOINTS], knots[..., POSE] if team.body else None)
    return Timing(trajectory, _stretches(t, names[1:]), assumed)


def _in_turn(parts: list[TimedSegment]) -> TimedSegment:
    """Each part's first knot is the last of the one before."""
    starts = np.cumsum([0.0, *(part.duration for part in parts)])
    t = np.concatenate([[0.0], *(start + part.t[1:] for start, part in zip(starts, parts))])
    knots = np.concatenate([parts[0].knots[:, :1], *(part.knots[:, 1:] for part in parts)], axis=1)
    names = parts[0].names[:1] + [name for part in parts for name in part.names[1:]]
    return TimedSegment(t, knots, names)


def peak_jerk(t: np.ndarray, acceleration: np.ndarray) -> float:
    return float((np.linalg.norm(np.diff(acceleration, axis=0), axis=1) / np.diff(t)).max())


def _is_unbounded(limits: list[LimitRows], loads: Loads) -> bool:
    """Whether, on a tenth of the path, no limit of a drive's own bounds the acceleration, nor any other in earnest."""
    allowed = np.full(len(loads.q), math.inf)
    for rows in limits:
        is_of_the_load = rows.name.kind in ("payload", "grasp_force", "grasp_torque", "tipping", "friction")
        slack = 1.0 if is_of_the_load else OWN_SLACK
        allowed = np.minimum(allowed, slack / (np.abs(rows.a / rows.room).max(axis=1) + 1e-300))
    return bool(np.mean(allowed * np.abs(loads.slope).max(axis=1) > ABSURD) > UNBOUNDED_SHARE)


def time_segment(segment: Segment, limits: SegmentLimits, jerk_limit: float | None, limited: slice) -> TimedSegment:
    """From rest to rest. `jerk_limit` is of the part `limited` of the segment's y."""
    law = averaged_timing(limits)
    if jerk_limit is not None:
        law = _within_jerk(segment, limits, law, jerk_limit, limited)
    haste, rows = limits.haste(law.motion)
    names = [limits.names[row] if factor > BINDING else JERK for row, factor in zip(rows, haste)]
    return TimedSegment(law.t, _knots(segment, law), names)


def _within_jerk(segment: Segment, limits: SegmentLimits, law: TimeLaw, jerk_limit: float, limited: slice) -> TimeLaw:
    """`law` itself if it keeps the jerk limit. If it misses only just, slowing it may still be the quickest way."""

    def slowing(found: TimeLaw) -> float:
        excess = _greatest_jerk(found.t, _knots(segment, found)[..., limited]) / jerk_limit
        return max(excess, 1.0) ** (1 / 3)

    if slowing(law) == 1:
        return law
    optimised = jerk_limited_timing(limits, lambda s, order: segment(s, order)[:, limited], jerk_limit, law)
    tries = [found.slowed(slowing(found)) for found in (law, optimised)]
    return min(tries, key=lambda found: found.duration)


def _knots(segment: Segment, law: TimeLaw) -> np.ndarray:
    """3 × times × channels: y, ẏ and ÿ."""
    s, speed, change = law.motion
    y, slope, bend = (segment(s, order) for order in range(3))
    return np.array([y, slope * speed[:, None], slope * change[:, None] + bend * speed[:, None] ** 2])


def _greatest_jerk(t: np.ndarray, knots: np.ndarray) -> float:
    """Of the quintics between the knots, which is the motion that a law is given."""
    fifth, fourth, third = np.moveaxis(through(t, knots)[..., :3], -1, 0)
    since = JERK_SAMPLES[:, None, None] * np.diff(t)[:, None]
    jerk = 60 * fifth * since**2 + 24 * fourth * since + 6 * third
    return float(np.linalg.norm(jerk, axis=-1).max())


def _stretches(t: np.ndarray, names: list[LimitName]) -> list[Binding]:
    """`names` has an entry for each interval."""
    found = []
    start = 0
    for name, group in itertools.groupby(names):
        end = start + len(list(group))
        found.append(Binding(float(t[start]), float(t[end]), *name))
        start = end
    return found
