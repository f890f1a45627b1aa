"""References as piecewise polynomials."""

import itertools
import math
import pathlib
from dataclasses import dataclass

import numpy as np

from coop.errors import InputError, choices, located
from coop.scenario.schema import ReferenceSpec
from coop.team.pose_table import PoseTable, read_pose_table
from coop.team.team import Team

FOREVER = 1e300
DEFAULT_SMOOTHING = 0.05  # s


@dataclass(frozen=True, eq=False)
class Path:
    breaks: np.ndarray
    coefficients: np.ndarray  # piece × channel × power, highest first, in the time since the piece began


def joint_path(team: Team) -> Path:
    """Each coordinate's start, plus its polynomial. One named `robot/joint` wins over one named `joint`."""
    polynomials = team.scenario.reference.polynomials or {}
    short = [name.partition("/")[2] for name in team.joint_names]
    for name in polynomials:
        if name not in short and name not in team.joint_names:
            valid = choices(name, dict.fromkeys(short + team.joint_names))
            raise InputError(f"reference.polynomials.{name}: no such joint; {valid}")
    coefficients = np.zeros((1, len(short), max(map(len, polynomials.values()), default=1)))
    for row, long_name, name, start in zip(coefficients[0], team.joint_names, short, team.start.q):
        rising = polynomials.get(long_name, polynomials.get(name, [0.0]))
        row[-len(rising) :] = rising[::-1]
        row[-1] += start
    until = team.scenario.reference.until
    if until is None or coefficients.shape[2] < 3:
        return Path(np.array([0.0, FOREVER]), coefficients)
    coasting = np.zeros_like(coefficients)
    coasting[0, :, -2:] = [(np.polyval(np.polyder(row), until), np.polyval(row, until)) for row in coefficients[0]]
    return Path(np.array([0.0, until, FOREVER]), np.concatenate([coefficients, coasting]))


def waypoint_path(spec: ReferenceSpec) -> Path:
    """The minimum-jerk spline through the waypoints, from rest to rest.

    Where two waypoints in a row agree in a coordinate, that coordinate stays still between them.
    """
    if not spec.times or not spec.positions:
        return Path(np.array([0.0, FOREVER]), np.zeros((1, 6, 1)))
    times, values = np.array(spec.times), np.hstack([spec.positions, spec.rpy or np.zeros((len(spec.times), 3))])
    if times[0] > 0:
        times, values = np.r_[0.0, times], np.vstack([np.zeros(6), values])
    if len(times) == 1:
        return Path(np.array([0.0, FOREVER]), values.reshape(1, 6, 1))
    coefficients = np.zeros((len(times) - 1, 6, 6))
    coefficients[:, :, -1] = values[:-1]
    for channel, column in enumerate(values.T):
        for moving, group in itertools.groupby(range(len(times) - 1), lambda k, c=column: c[k] != c[k + 1]):  # type: ignore[misc]
            pieces = list(group)
            if moving:
                knots = slice(pieces[0], pieces[-1] + 2)
                coefficients[pieces, channel] = _rest_to_rest(times[knots], column[knots])
    return Path(times, coefficients)


def _rest_to_rest(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    if len(times) == 2:  # the usual case, which needs no SciPy
        rise = (values[1] - values[0]) * np.array([6, -15, 10]) / (times[1] - times[0]) ** np.array([5, 4, 3])
        return np.r_[rise, 0, 0, values[0]][None]
    from scipy.interpolate import make_interp_spline

    at_rest = [(1, 0.0), (2, 0.0)]
    spline = make_interp_spline(times, values, k=5, bc_type=(at_rest, at_rest))
    return np.stack([spline(times[:-1], order) / math.factorial(order) for order in range(5, -1, -1)], axis=-1)


def _table_path(team: Team, table: PoseTable) -> Path:
    """Poses of the object's frame in the world; or, if relative, displacements and turns as waypoints are."""
    from scipy.spatial.transform import Rotation

    from coop.team.smoothing import come_to_rest, smooth, without_flips

    spec, start, body = team.scenario.reference, Rotation.from_matrix(team.start.rotation), team.scenario.object
    relative = np.abs(table.positions[0]).max() < 0.01 if spec.relative is None else spec.relative
    shifts, turns = table.positions, Rotation.identity(len(table.times))
    if table.quaternions is not None:
        turns = Rotation.from_quat(table.quaternions) * (Rotation.identity() if relative else start.inv())
    if not relative and body is not None:
        shifts = shifts + (turns * start).apply(body.com) - team.start.position
    quaternions = without_flips(turns.as_quat())
    smoothing = DEFAULT_SMOOTHING if spec.smoothing is None else spec.smoothing
    return Path(*come_to_rest(*smooth(table.times, np.hstack([shifts, quaternions]), smoothing)))


def pose_table(team: Team) -> PoseTable | None:
    file = team.scenario.reference.file
    with located("reference.file"):
        return team.scenario._resources.get(file, lambda: read_pose_table(pathlib.Path(file))) if file else None


def object_path(team: Team) -> Path:
    """The displacement and the turn from the start."""
    table = pose_table(team)
    return waypoint_path(team.scenario.reference) if table is None else _table_path(team, table)
