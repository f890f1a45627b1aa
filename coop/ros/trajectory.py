"""A joint trajectory, checked and interpolated as ros2_control's joint_trajectory_controller does it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly

from coop.errors import InputError
from coop.kernel.constants import INSTANT
from coop.reference.quintics import DEGREE, through

LARGEST = 1e9  # of any number in a command
AT_REST = float(np.finfo(np.float32).eps)  # m/s or rad/s: that controller's own bound on the last velocity
FIELDS = ("positions", "velocities", "accelerations")


class Waypoint(NamedTuple):
    time: float  # s from the trajectory's start
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class JointMotion:
    """A spline that ends at `rest`, where the joints then stay."""

    rest: np.ndarray
    spline: PPoly | None = None

    def at(self, t: float) -> np.ndarray:
        """3 × joints: positions, velocities and accelerations."""
        if self.spline is None or t >= self.spline.x[-1] - INSTANT:
            return np.outer([1.0, 0.0, 0.0], self.rest)
        return np.array([self.spline(t, order) for order in range(3)])


def checked_numbers(values: Sequence[float], names: Sequence[str], what: str) -> np.ndarray:
    """Raises InputError unless there is one sound number for each name."""
    if len(values) != len(names):
        raise InputError(f"{what} has {len(values)} numbers, and needs {len(names)} ({', '.join(names)})")
    array = np.array(values, float)
    sound = np.abs(array) <= LARGEST
    if not sound.all():
        k = int(np.argmin(sound))
        raise InputError(f"{what} has {array[k]:g} for {names[k]}, and needs finite numbers below {LARGEST:g}")
    return array


def read_waypoints(
    joints: Sequence[str], names: Sequence[str], points: Sequence[Waypoint]
) -> tuple[np.ndarray, np.ndarray]:
    """The K times, and the positions, velocities and accelerations: 3 × K × `joints`, with NaN for what is not given.

    Raises:
        InputError: The controller would reject the message, as it does from Jazzy on; or a number is not finite.
    """
    if not points:
        raise InputError("it has no points, and does not stop the arm; to do that, send a point near where it is")
    _check_names(joints, names)
    times = np.array([point.time for point in points])
    if (np.diff(times) <= 0).any():
        raise InputError("time_from_start must increase from each point to the next")

    states = np.full((len(FIELDS), len(points), len(names)), np.nan)
    for order, field in enumerate(FIELDS):
        given = {k: getattr(point, field) for k, point in enumerate(points) if order == 0 or len(getattr(point, field))}
        if given:
            states[order, list(given)] = _checked_rows(given, names, field)

    last_speed = np.abs(points[-1].velocities).max(initial=0)
    if last_speed > AT_REST:
        raise InputError(f"it ends at a velocity of {last_speed:.3g}, and must end at exactly 0")
    return times, states[:, :, [list(names).index(joint) for joint in joints]]


def _checked_rows(rows: dict[int, Sequence[float]], names: Sequence[str], field: str) -> np.ndarray:
    """All at once, since the clock runs while a long trajectory is read; and one by one only to name a fault."""
    if all(len(values) == len(names) for values in rows.values()):
        array = np.array(list(rows.values()), float)
        if (np.abs(array) <= LARGEST).all():
            return array
    return np.array([checked_numbers(values, names, f"points[{k}].{field}") for k, values in rows.items()])


def _check_names(joints: Sequence[str], names: Sequence[str]) -> None:
    if sorted(names) == sorted(joints):
        return
    unknown = [name for name in names if name not in joints]
    problem = f"there is no joint {unknown[0]!r} here" if unknown else "joint_names omits or repeats a joint"
    raise InputError(f"{problem}; it needs each of {', '.join(joints)}")


def joint_motion(times: np.ndarray, states: np.ndarray, now: float, present: np.ndarray) -> JointMotion:
    """Through the states of `read_waypoints`, at absolute times.

    If the first is still to come, the motion sets out for it at once from `present` (3 × joints).
    """
    if times[0] > now + INSTANT:
        times = np.r_[now, times]
        states = np.concatenate([present[:, None], states], axis=1)
    rest = states[0, -1]
    if len(times) == 1:
        return JointMotion(rest)
    return JointMotion(rest, interpolation(times, states))


def interpolation(times: np.ndarray, states: np.ndarray) -> PPoly:
    """A piece is linear; or cubic if both its ends have velocities; or quintic if they have accelerations too."""
    is_given = ~np.isnan(states[:, :, 0])
    _, is_cubic, has_accelerations = is_given[:, :-1] & is_given[:, 1:]
    is_quintic = is_cubic & has_accelerations
    known = np.nan_to_num(states)
    q, v, _ = known

    coefficients = np.zeros((DEGREE + 1, *q[:-1].shape))  # highest power first
    coefficients[-1] = q[:-1]
    coefficients[-2] = np.diff(q, axis=0) / np.diff(times)[:, None]
    coefficients[-4:, is_cubic] = CubicHermiteSpline(times, q, v).c[:, is_cubic]
    coefficients[:, is_quintic] = np.moveaxis(through(times, known), -1, 0)[:, is_quintic]
    return PPoly(coefficients, times)
