"""The motion that a bag holds: a run's joints at even times, ending at exact rest, and the bases' twists."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly

from coop.errors import InputError
from coop.kernel.constants import INSTANT
from coop.model.motion.reaching import has_planned_retreat
from coop.model.team import Team
from coop.reference.paths import Spline
from coop.reference.planned_motion import PlannedMotion, hermite
from coop.result import Result
from coop.ros.trajectory import interpolation

STEP = 0.01  # s
AT_REST = 1e-3  # m/s or rad/s: a slower end is only set to zero
BRAKED_PART = 0.5  # s: of a motion that ends moving. It takes twice as long in the bag
ROUNDING = 1e-6  # of a count of steps
MOST_POINTS = 1000  # of a trajectory that is kept whole: 170 kB for six joints
THINNING_ERRORS = (1e-6, 1e-4, 1e-2)  # of a thinned trajectory's positions, velocities and accelerations, in rad and s


@dataclass(frozen=True, eq=False)
class BagMotion:
    t: np.ndarray  # K times, STEP apart
    states: np.ndarray  # q, q̇ and, of a plan, q̈: (2 or 3) × K × n
    run_times: np.ndarray  # the K times of the run at which it has those joints
    warnings: list[str]

    def bag_time(self, run_time: float) -> float:
        """They differ only where the bag slows the motion down."""
        if run_time >= self.run_times[-1]:
            return max(run_time, float(self.t[np.argmax(self.run_times)]))
        return float(np.interp(run_time, self.run_times, self.t))


def planned_joints(team: Team) -> Spline | None:
    """Those of the team's plan, if it gives them for the whole run. If not, a bag holds the simulated motion."""
    if team.motion is None or not _keeps_timetable(team, team.motion):
        return None
    return hermite(team.motion.t, team.motion.joints)


def _keeps_timetable(team: Team, plan: PlannedMotion) -> bool:
    """Whether the arms take hold where the plan's approach ends, and let go where its retreat begins."""
    approach_end, retreat_start = plan.held or (0.0, plan.t[-1])
    late = [grasp for grasp in team.grasps if grasp.spec.time]
    leaving = [grasp for grasp in team.grasps if grasp.spec.release_time is not None]
    if any(abs((grasp.spec.time or 0.0) - approach_end) > INSTANT for grasp in late):
        return False
    if retreat_start < plan.t[-1] and not leaving:
        return False
    return all(has_planned_retreat(team, grasp) for grasp in leaving)


def bag_motion(result: Result, team: Team) -> BagMotion:
    """Raises InputError if the run has no motion that is finite."""
    if len(result.t) < 2 or not (np.isfinite(result.q).all() and np.isfinite(result.v).all()):
        raise InputError("the run blew up, so it has no motion to write")
    planned = planned_joints(team)
    if planned:
        spline = PPoly(np.moveaxis(planned.coefficients, -1, 0), planned.breaks)
    else:
        spline = CubicHermiteSpline(result.t, result.q, result.v)
    end = spline.x[-1]

    warnings = []
    braked = 0.0
    if np.abs(spline(0.0, 1)).max() > AT_REST:
        warnings.append("the motion does not start at rest")
    if np.abs(spline(end, 1)).max() > AT_REST:
        braked = min(BRAKED_PART, end / 2)
        warnings.append(f"the motion does not end at rest, so the bag slows its last {braked:.3g} s down to a stop")

    t = STEP * np.arange(math.ceil(max(end + braked, result.t[-1]) / STEP - ROUNDING) + 1)
    s, rate, acceleration = _slowed(t, end, braked)[..., None]
    q, slope, curvature = (spline(s[:, 0], order) for order in range(3))
    states = np.array([q, slope * rate, curvature * rate**2 + slope * acceleration])
    states[1:, -1] = 0.0
    return BagMotion(t, states if planned else states[:2], s[:, 0], warnings)


def _slowed(t: np.ndarray, end: float, braked: float) -> np.ndarray:
    """3 × K: the motion's own time s, with ṡ and s̈. Over its last `braked` seconds ṡ falls from 1 to 0 along a cubic.

    So the robots stop on the path that was checked, and every grasp stays closed.
    """
    if not braked:
        return np.array([t.clip(max=end), t < end, np.zeros(len(t))])
    onset = end - braked
    span = 2 * braked
    u = ((t - onset) / span).clip(0, 1)
    s = t.clip(max=onset) + span * (u - u**3 + u**4 / 2)
    return np.array([s, 1 - 3 * u**2 + 2 * u**3, 6 * u * (u - 1) / span])


def needed_points(t: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The numbers of those points of a long trajectory from which a controller interpolates the rest.

    DDS drops parts of a message that overflows its buffers, and sends them again seconds later. That arm would start
    as much later than the others.
    """
    if len(t) <= MOST_POINTS:
        return np.arange(len(t))
    given = np.full((3, *states.shape[1:]), np.nan)
    given[: len(states)] = states
    kept = np.array([0, len(t) - 1])
    while True:
        spline = interpolation(t[kept], given[:, kept])
        errors = [np.abs(spline(t, order) - values) / THINNING_ERRORS[order] for order, values in enumerate(states)]
        missed = np.setdiff1d(np.flatnonzero(np.max(errors, axis=(0, 2)) > 1), kept)
        if not len(missed):
            return kept
        ends = np.unique(np.searchsorted(kept, missed))
        kept = np.union1d(kept, (kept[ends - 1] + kept[ends]) // 2)


def base_twists(poses: np.ndarray, wheeled: bool) -> np.ndarray:
    """K × 3, ahead, to the left and about z, from K poses (x, y, yaw). The last is zero.

    A base holds each twist until the next. So each is the one that, held for a STEP, leads to the next pose.
    """
    turn = np.diff(poses[:, 2])
    chord = np.diff(poses[:, 0] + 1j * poses[:, 1]) * np.exp(-1j * (poses[:-1, 2] + turn / 2))
    arc = chord / np.sinc(turn / math.tau)
    left = np.zeros(len(arc)) if wheeled else arc.imag
    return np.vstack([np.column_stack([arc.real, left, turn]) / STEP, np.zeros(3)])
