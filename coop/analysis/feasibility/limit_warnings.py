"""Limits that a run passed, from the extremes that the kernel keeps over every step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coop.analysis.feasibility.limit_checks import BASE_UNITS, LOWER, UPPER, joint_units, moving_joint_names
from coop.kernel.constants import GRAVITY
from coop.kernel.integrate.monitor import Monitor, Watch
from coop.model.team import Team
from coop.wording import figure

MOST_PER_KIND = 6
LEAST_SINGULAR_VALUE = 1e-7  # one that is zero comes out as the root of a rounding error


class _Violation(NamedTuple):
    entry: int  # of the Watch
    limit: float
    peak: float
    when: str


def _violations(watch: Watch, sign: int = UPPER) -> list[_Violation]:
    """In the order of time."""
    entries = sorted(np.flatnonzero(~np.isnan(watch.passed)).tolist(), key=lambda i: watch.passed[i])
    return [
        _Violation(i, sign * watch.limit[i], sign * watch.peak[i], f"at t = {watch.passed[i]:.3f} s") for i in entries
    ]


def _sentences(
    watch: Watch, subjects: Sequence[str], kind: str, units: Sequence[str], sign: int = UPPER, saturates: bool = False
) -> list[str]:
    sentences = []
    for i, limit, peak, when in _violations(watch, sign):
        its_limit = f"its {kind} of {round(limit, 8) + 0:.4g}"  # adding 0 turns −0 into 0
        if saturates:
            asked = f"the controller asks for {'up' if sign == UPPER else 'down'} to {peak:.4g}"
            sentences.append(f"{subjects[i]} saturates at {its_limit} {when}; {asked}")
        else:
            sentences.append(f"{subjects[i]} passes {its_limit} {units[i]} {when}, and reaches {peak:.4g}")
    return sentences


def _of_joints(team: Team, monitor: Monitor, saturation: bool) -> list[list[str]]:
    names = moving_joint_names(team)
    position_units = joint_units(team, "rad", "m")
    torque_units = joint_units(team, "N·m", "N")
    uneven_names = [names[i] for i in monitor.uneven]
    uneven_units = [torque_units[i] for i in monitor.uneven]
    return [
        _sentences(monitor.upper, names, "upper joint limit", position_units),
        _sentences(monitor.lower, names, "lower joint limit", position_units, LOWER),
        _sentences(monitor.speed, names, "speed limit", joint_units(team, "rad/s", "m/s")),
        _sentences(monitor.demand, names, "torque limit", torque_units, UPPER, saturation),
        _sentences(monitor.upper_torque, uneven_names, "upper torque limit", uneven_units, UPPER, saturation),
        _sentences(monitor.lower_torque, uneven_names, "lower torque limit", uneven_units, LOWER, saturation),
    ]


def _of_bases(team: Team, monitor: Monitor, saturation: bool) -> list[list[str]]:
    if not any(robot.base.limits for robot in team.robots):
        return []
    bases = [f"the base of {robot.name}" for robot in team.robots]
    found = []
    for name, unit in BASE_UNITS.items():
        watch = getattr(monitor, f"base_{name}")
        kind = f"{name.replace('_', ' ')} limit"
        saturates = saturation and unit in ("N", "N·m")
        found.append(_sentences(watch, bases, kind, [unit] * len(bases), UPPER, saturates))
    return found


def _of_grasps(team: Team, monitor: Monitor) -> list[list[str]]:
    names = team.grasp_names
    newtons = ["N"] * len(names)
    at_grasps = [f"the object, at the grasp of {name}," for name in names]
    return [
        _sentences(monitor.gripper_force, names, "grasp force limit", newtons),
        _sentences(monitor.gripper_torque, names, "grasp torque limit", ["N·m"] * len(names)),
        _sentences(monitor.object_force, at_grasps, "internal force limit", newtons)[:1],
    ]


def limit_violations(team: Team, monitor: Monitor, saturation: bool) -> list[list[str]]:
    """For each kind of limit, a sentence for each joint or robot that passed it."""
    payloads = [
        f"{team.grasp_names[i]} passes its payload limit of {limit / GRAVITY:.4g} kg {when}: "
        f"its grasp bears up to {peak:.4g} N"
        for i, limit, peak, when in _violations(monitor.payload)
    ]
    tipping = [
        f"{team.robots[i].name} would tip over {when}: its tip-over margin falls to {least:.3g} m"
        for i, _, least, when in _violations(monitor.tipping, LOWER)
    ]
    bending = [
        f"{team.beam_names[i]} leaves the small-deflection range {when}: it bends by up to {peak:.3g} m, and the "
        f"limit is {limit:.3g} m, a tenth of its length"
        for i, limit, peak, when in _violations(monitor.bending)
    ]
    of_robots = [*_of_joints(team, monitor, saturation), *_of_bases(team, monitor, saturation)]
    return [*of_robots, payloads, *_of_grasps(team, monitor), tipping, bending]


def has_saturated(monitor: Monitor) -> bool:
    """Whether any motor has been asked for more than it can give."""
    of_joints = [monitor.demand, monitor.upper_torque, monitor.lower_torque]
    of_bases = [monitor.base_force, monitor.base_yaw_torque, monitor.base_wheel_torque]
    return any(np.isfinite(watch.passed).any() for watch in of_joints + of_bases)


def limit_warnings(team: Team, monitor: Monitor, saturation: bool) -> list[str]:
    """The first few violations of each kind, and singularities."""
    singular = [
        f"{team.robots[i].name} is near a singularity {when}: "
        f"its smallest singular value falls to {figure(least, LEAST_SINGULAR_VALUE, digits=2)} (below {limit:g})"
        for i, limit, least, when in _violations(monitor.singularity, LOWER)
    ]
    warnings = []
    for kind in (*limit_violations(team, monitor, saturation), singular):
        warnings += kind[:MOST_PER_KIND]
        if len(kind) > MOST_PER_KIND:
            warnings[-1] += f" (and {len(kind) - MOST_PER_KIND} more like this)"
    return warnings
