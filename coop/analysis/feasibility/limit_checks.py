"""The share of each limit that a run used, from the extremes that the kernel keeps over every step.

Each kind of check is a function of the team and the monitor, listed in KINDS.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from coop.kernel.integrate.monitor import Monitor, Watch
from coop.model.team import Team
from coop.summary import Check
from coop.wording import enumerated

HUGE = 1e300  # JSON has no infinity
NO_RANGE = 1e-6  # a range or a limit below this is no measure for a share
MOST_LISTED = 8
UPPER = 1
LOWER = -1  # a Watch on a lower limit holds the negatives of the limit and of the value
BASE_UNITS = {
    "speed": "m/s",
    "acceleration": "m/s²",
    "force": "N",
    "wheel_speed": "rad/s",
    "wheel_torque": "N·m",
    "yaw_speed": "rad/s",
    "yaw_acceleration": "rad/s²",
    "yaw_torque": "N·m",
}


def joint_units(team: Team, turning: str, sliding: str) -> list[str]:
    """For each moving joint, one of these two."""
    return [sliding if joint.kind == "prismatic" else turning for _, joint in team.moving_joints]


def moving_joint_names(team: Team) -> list[str]:
    return [name for name, _ in team.moving_joints]


def _finite(value: float) -> float:
    return min(max(value, -HUGE), HUGE) + 0.0  # and never −0


def _check(kind: str, subject: str, watch: Watch, i: int, used: float, unit: str, sign: int = UPPER) -> Check:
    ok = math.isnan(watch.passed[i])
    most = 1.0 if ok else HUGE  # the limits have a slack for rounding
    limit = _finite(sign * round(watch.limit.item(i), 6))
    return Check(
        kind=kind,
        subject=subject,
        time=float(watch.peak_time[i]),
        ok=ok,
        used=min(max(float(used), 0.0), most),
        value=_finite(sign * watch.peak.item(i)),
        limit=float(f"{limit:.8g}"),
        unit=unit,
    )


def _watched(watch: Watch) -> list[int]:
    """The entries that have a limit, and have had a value."""
    return np.flatnonzero(np.isfinite(watch.limit) & (watch.peak > -math.inf)).tolist()


def _sizes(kind: str, watch: Watch, subjects: Sequence[str], units: Sequence[str]) -> Iterator[Check]:
    for i in _watched(watch):
        yield _check(kind, subjects[i], watch, i, watch.peak[i] / watch.limit[i], units[i])


def _ranges(kind: str, upper: Watch, lower: Watch, subjects: Sequence[str], units: Sequence[str]) -> Iterator[Check]:
    """0 in the middle of a range and 1 at its ends. One with a single end is measured from 1 unit before that."""
    for i in sorted({*_watched(upper), *_watched(lower)}):
        half = (upper.limit[i] + lower.limit[i]) / 2
        if not NO_RANGE < half < math.inf:
            half = 1.0
        room_above = upper.limit[i] - upper.peak[i]
        room_below = lower.limit[i] - lower.peak[i]
        if room_above < room_below:
            yield _check(kind, subjects[i], upper, i, 1 - room_above / half, units[i], UPPER)
        else:
            yield _check(kind, subjects[i], lower, i, 1 - room_below / half, units[i], LOWER)


def positions(team: Team, monitor: Monitor) -> Iterator[Check]:
    return _ranges("position", monitor.upper, monitor.lower, moving_joint_names(team), joint_units(team, "rad", "m"))


def speeds(team: Team, monitor: Monitor) -> Iterator[Check]:
    return _sizes("speed", monitor.speed, moving_joint_names(team), joint_units(team, "rad/s", "m/s"))


def accelerations(team: Team, monitor: Monitor) -> Iterator[Check]:
    names = [team.joint_names[i] for i in monitor.bounded]
    units = joint_units(team, "rad/s²", "m/s²")
    return _sizes("acceleration", monitor.acceleration, names, [units[i] for i in monitor.bounded])


def torques(team: Team, monitor: Monitor) -> Iterator[Check]:
    """Under saturation, of what the controller asks for."""
    names = moving_joint_names(team)
    units = joint_units(team, "N·m", "N")
    yield from _sizes("torque", monitor.demand, names, units)
    yield from _uneven_torques(monitor, [names[i] for i in monitor.uneven], [units[i] for i in monitor.uneven])


def _uneven_torques(monitor: Monitor, names: list[str], units: list[str]) -> Iterator[Check]:
    """An uneven range is measured from zero, if that is in it."""
    upper = monitor.upper_torque
    lower = monitor.lower_torque
    for i, in_range in enumerate(_ranges("torque", upper, lower, names, units)):
        candidates = []
        for watch, sign in ((upper, UPPER), (lower, LOWER)):
            if NO_RANGE < watch.limit[i] < math.inf:
                candidates.append(_check("torque", names[i], watch, i, watch.peak[i] / watch.limit[i], units[i], sign))
        if not candidates or (len(candidates) == 1 and not in_range.ok):
            candidates.insert(0, in_range)
        yield min(candidates, key=Check.rank)


def bases(team: Team, monitor: Monitor) -> Iterator[Check]:
    if not any(robot.base.limits for robot in team.robots):
        return
    names = [f"{robot.name}/base" for robot in team.robots]
    for name, unit in BASE_UNITS.items():
        kind = name if name.startswith("wheel") else f"base_{name}"
        yield from _sizes(kind, getattr(monitor, f"base_{name}"), names, [unit] * len(names))


def payloads(team: Team, monitor: Monitor) -> Iterator[Check]:
    return _sizes("payload", monitor.payload, team.grasp_names, ["N"] * len(team.grasp_names))


def grasp_loads(team: Team, monitor: Monitor) -> Iterator[Check]:
    names = team.grasp_names
    yield from _sizes("grasp_force", monitor.gripper_force, names, ["N"] * len(names))
    yield from _sizes("grasp_torque", monitor.gripper_torque, names, ["N·m"] * len(names))


def internal_forces(team: Team, monitor: Monitor) -> Iterator[Check]:
    """One check of the object, at the grasp where the internal force is largest."""
    count = len(team.grasp_names)
    checks = _sizes("internal_force", monitor.object_force, ["object"] * count, ["N"] * count)
    yield from sorted(checks, key=Check.rank)[:1]


def tipping(team: Team, monitor: Monitor) -> Iterator[Check]:
    """0 with the centre of pressure in the middle of the footprint, and 1 with it on an edge."""
    for i in _watched(monitor.tipping):
        edges = monitor.footprints[i].edges
        corners = team.robots[i].base.footprint
        assert corners is not None
        margin_in_the_middle = (edges[:, 2] - edges[:, :2] @ corners.mean(axis=0)).min()
        used = 1 + monitor.tipping.peak[i] / margin_in_the_middle
        yield _check("tipping", team.robots[i].name, monitor.tipping, i, used, "m", LOWER)


def deflections(team: Team, monitor: Monitor) -> Iterator[Check]:
    return _sizes("deflection", monitor.bending, team.beam_names, ["m"] * len(team.beam_names))


KINDS = (torques, speeds, accelerations, positions, payloads, grasp_loads, internal_forces, bases, tipping, deflections)


def limit_checks(team: Team, monitor: Monitor) -> list[Check]:
    return [check for kind in KINDS for check in kind(team, monitor)]


def unknown_limits(team: Team) -> list[str]:
    """Notes on the arms whose strength cannot be checked."""
    whole_robots = []
    single_joints = []
    for robot in team.robots:
        unknown = np.isinf(robot.torque_limit[robot.arm])
        if robot.joints and unknown.all():
            whole_robots.append(robot.name)
        else:
            single_joints += [f"{robot.name}/{name}" for name in itertools.compress(robot.names[robot.arm], unknown)]
    names = whole_robots + single_joints
    if not names:
        return []
    if len(names) > MOST_LISTED:
        names[MOST_LISTED:] = [f"{len(names) - MOST_LISTED} more"]
    return [f"no torque limit is known for {enumerated(names)}, so none is checked: give torque_limits"]
