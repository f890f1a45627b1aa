"""References as piecewise polynomials."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coop.errors import InputError, choices
from coop.formats.logs.poses import PoseTable
from coop.reference import overshoot
from coop.reference.quintics import coefficients_of, through

FOREVER = 1e300
DEFAULT_SMOOTHING = 0.05  # s
NEAR_ORIGIN = 0.01  # m: a table that starts this near to it is taken to be relative, unless it is said not to be


@dataclass(frozen=True, eq=False)
class Spline:
    """A polynomial for each channel, on each piece between two breaks."""

    breaks: np.ndarray
    coefficients: np.ndarray  # piece × channel × power, highest first, in the time since the piece began


@dataclass(frozen=True, eq=False)
class ReferenceMotion:
    """The nominal motion of the joints, and the object's displacement and turn from its start.

    With no `path`, the object is wherever those joints put it. A plan's `path` is the object's pose in the world.
    """

    type: str
    joints: Spline
    path: Spline | None
    corners: list[float]  # the times at which its smoothness changes
    formulas: dict[int, str] = field(default_factory=dict)  # added to these channels of `path`, or else of `joints`
    servo_joints: Spline | None = None  # a plan's approach and retreat, which the robots' own servos follow


def by_coordinate(names: list[str], given: Mapping[str, Any], key: str) -> dict[int, Any]:
    """What a table says of each coordinate. A name `robot/joint` wins over a name `joint`."""
    short = [name.partition("/")[2] for name in names]
    for name in given:
        if name not in short and name not in names:
            raise InputError(f"{key}.{name}: no such joint; {choices(name, dict.fromkeys(short + names))}")
    found = {i: given.get(name, given.get(short[i])) for i, name in enumerate(names)}
    return {i: value for i, value in found.items() if value is not None}


def joint_path(
    names: list[str], starts: np.ndarray, polynomials: Mapping[str, list[float]], until: float | None
) -> Spline:
    """Each coordinate's start, plus its polynomial."""
    given = by_coordinate(names, polynomials, "reference.polynomials")
    coefficients = np.zeros((1, len(names), max(map(len, polynomials.values()), default=1)))
    for i, (row, start) in enumerate(zip(coefficients[0], starts)):
        rising = given.get(i, [0.0])
        row[-len(rising) :] = rising[::-1]
        row[-1] += start
    if until is None or coefficients.shape[2] < 3:
        return Spline(np.array([0.0, FOREVER]), coefficients)
    coasting = np.zeros_like(coefficients)
    coasting[0, :, -2:] = [(np.polyval(np.polyder(row), until), np.polyval(row, until)) for row in coefficients[0]]
    return Spline(np.array([0.0, until, FOREVER]), np.concatenate([coefficients, coasting]))


def waypoint_path(
    instants: Sequence[float] | None, positions: Sequence[list[float]] | None, rpy: Sequence[list[float]] | None
) -> Spline:
    """The minimum-jerk spline through the waypoints, from rest to rest, changed where it would overshoot them.

    Where two waypoints in a row agree in a coordinate, that coordinate stays still between them.
    """
    if not instants or not positions:
        return Spline(np.array([0.0, FOREVER]), np.zeros((1, 6, 1)))
    times = np.array(instants)
    angles = rpy if rpy else np.zeros((len(times), 3))
    values = np.hstack([positions, angles])
    if times[0] > 0:
        times = np.r_[0.0, times]
        values = np.vstack([np.zeros(6), values])
    if len(times) == 1:
        return Spline(np.array([0.0, FOREVER]), values.reshape(1, 6, 1))
    coefficients = np.zeros((len(times) - 1, 6, 6))
    coefficients[:, :, -1] = values[:-1]
    for channel, column in enumerate(values.T):
        moves = (column[1:] != column[:-1]).tolist()
        for moving, group in itertools.groupby(range(len(moves)), moves.__getitem__):
            pieces = list(group)
            if moving:
                knots = slice(pieces[0], pieces[-1] + 2)
                coefficients[pieces, channel] = _rest_to_rest(times[knots], column[knots])
    band = overshoot.bands(times, times, values, 0.0)
    return Spline(times, overshoot.confine(times, coefficients, band, overshoot.allowance(values), values))


def _rest_to_rest(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    if len(times) == 2:  # the usual case, which needs no SciPy
        states = np.zeros((3, 2, 1))
        states[0, :, 0] = values
        return through(times, states)[:, 0]
    from scipy.interpolate import make_interp_spline

    at_rest = [(1, 0.0), (2, 0.0)]
    return coefficients_of(make_interp_spline(times, values, k=5, bc_type=(at_rest, at_rest)), times)


def table_path(
    table: PoseTable, start_pose: np.ndarray, com: np.ndarray, relative: bool | None, smoothing: float | None
) -> Spline:
    """Poses of the object's frame in the world; or, if relative, displacements and turns as waypoints are.

    `start_pose` is that of the centre of mass, 4 × 4, which lies at `com` in the object's frame.
    """
    from scipy.spatial.transform import Rotation

    from coop.reference.poses import pose_spline

    if smoothing is None:
        smoothing = DEFAULT_SMOOTHING
    if relative is None:
        relative = np.abs(table.positions[0]).max() < NEAR_ORIGIN
    if relative:
        start_pose = np.eye(4)
        com = np.zeros(3)
    start = Rotation.from_matrix(start_pose[:3, :3].copy())
    origin = start_pose[:3, 3]
    return Spline(*pose_spline(table.from_time_zero(), start, origin, com, smoothing))
