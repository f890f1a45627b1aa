"""Coordinates for a team that keeps every grasp, so that the search needs no constraint.

    x, y, z       the object's centre of mass
    yaw, tilts    its turn from the start: about z, after a tilt about two level axes of its own
    each base     how far it has swung round its grasps, stepped back from them, and turned on the spot
    each arm      how far it has gone along each of its self-motions

All but the first three are zero at the start. The arms' joints follow by inverse kinematics.
"""

import cmath
import functools
import math
from typing import Self

import numpy as np
import pinocchio as pin

from coop.model.layout import consecutive
from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import POSE_SIZE, TILTS, YAW, Coordinates, Freedom, PlanView, Z, rolled
from coop.planning.paths.grasp_solver import GraspSolver
from coop.planning.paths.path import Configuration

# How far a search goes, either way
HEIGHT_RANGE = 0.6  # m
YAW_RANGE = 1.25 * math.pi
TILT_RANGE = 1.7  # rad
BASE_RANGE = (1.7, 0.5, 1.7)  # rad, m and rad
LEAN_RANGE = 1.0  # rad
NUDGE = 0.05  # m or rad: a coordinate that cannot move so far is left out

FREE_TURN = 1.5  # rad either way: a differential base that cannot turn so far under its arms has to lead
SHORTEST_STANCE = 0.1  # m
NO_STEP = 1e-12  # m


def _about_z(angle: float) -> np.ndarray:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, -s, 0.0], [s, c, 0.0], [0.0, 0.0, 1.0]])


class Formation(Coordinates):
    """A differential base is the `leader` if it is the team's only one, and cannot turn under its arms."""

    subject = "the object"

    def __init__(self, team: Team, *, yielding: bool = False, led: bool = True) -> None:
        start = team.start
        self.team = team
        self.holders = [GraspSolver(team, i, yielding) for i in range(len(team.robots))]
        self.mobile = [i for i, robot in enumerate(team.robots) if robot.mobile]
        self.wheeled = [i for i in self.mobile if team.robots[i].wheeled]
        self.roams = len(self.mobile) == len(team.robots)

        base_sizes = [3 if robot.mobile else 0 for robot in team.robots]
        lean_sizes = [holder.self_motions.shape[1] for holder in self.holders]
        _, *spans = consecutive([POSE_SIZE, *base_sizes, *lean_sizes])
        self.base_spans = spans[: len(team.robots)]
        self.lean_spans = spans[len(team.robots) :]
        self.posture_range = np.r_[np.tile(BASE_RANGE, len(self.mobile)), np.full(sum(lean_sizes), LEAN_RANGE)]

        self._tilt_axes = _level_axes(start.rotation)
        self._tilted = functools.lru_cache(maxsize=8)(self._tilt)
        self._grips = np.array([start.rotation @ _middle(holder) for holder in self.holders])
        self._stances = {}  # from the middle of a robot's grasps to its base
        for i in self.mobile:
            grip = start.position + self._grips[i]
            self._stances[i] = complex(*(self.holders[i].start[:2] - grip[:2]))

        self.start = np.r_[start.position, np.zeros(3 + len(self.posture_range))]
        if led and self._needs_leader():
            self.leader = self.wheeled[0]
            self.start = self.placed(self.start, start.position)

    def _turn_of(self, robot: int) -> int:
        """The coordinate that turns a mobile base on the spot."""
        return self.base_spans[robot].stop - 1

    def _needs_leader(self) -> bool:
        if len(self.wheeled) != 1 or not self.roams:
            return False
        turn = self._turn_of(self.wheeled[0])
        return not (self.can_move(turn, FREE_TURN) and self.can_move(turn, -FREE_TURN))

    def relaxed(self) -> Self:
        """From now on it refuses only what is impossible, as it must between the samples that were checked."""
        for holder in self.holders:
            holder.wary = False
        return self

    def posture_of(self, robot: int) -> np.ndarray:
        """The coordinates that are one robot's own."""
        return np.r_[self.base_spans[robot], self.lean_spans[robot]].astype(int)

    def freedoms(self) -> list[Freedom]:
        first_lean = self.lean_spans[0].start
        height = self._movable([Z])
        bases = self._movable(list(range(POSE_SIZE, first_lean)))
        leans = list(range(first_lean, len(self.start)))
        coupling = self.team.coupling()
        is_held_fast = np.linalg.matrix_rank(coupling.held_rows @ coupling.grasp_matrix, 1e-6) == 6
        tilts = self._movable(list(TILTS)) if is_held_fast else []
        return [
            Freedom(height, share=0.5),
            *(Freedom([*height, tilt]) for tilt in tilts),
            Freedom(bases),
            Freedom(height + tilts + bases + leans),
        ]

    def _movable(self, coordinates: list[int]) -> list[int]:
        return [k for k in coordinates if self.can_move(k, NUDGE) or self.can_move(k, -NUDGE)]

    def limits(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = np.r_[0, 0, HEIGHT_RANGE, YAW_RANGE, TILT_RANGE, TILT_RANGE, self.posture_range]
        middle = self.start.copy()
        middle[YAW] = ends[0, YAW]
        low = np.minimum(middle - reach, ends.min(axis=0))
        high = np.maximum(middle + reach, ends.max(axis=0))
        low[Z] = ends[:, Z].min() - HEIGHT_RANGE
        high[Z] = ends[:, Z].max() + HEIGHT_RANGE
        return low, high

    def axes(self, x: np.ndarray) -> list[complex]:
        """The object's own come after the bases'."""
        level = complex(*_level_axes(self.rotation(x))[0, :2])
        return super().axes(x) + [level * turn for turn in (1, -1, 1j, -1j)]

    def angles(self, R: np.ndarray) -> np.ndarray:
        """The yaw and the tilts of an orientation of the object."""
        E = R @ self.team.start.rotation.T
        yaw = math.atan2(E[1, 0] - E[0, 1], E[0, 0] + E[1, 1])
        return np.array([yaw, *(self._tilt_axes @ pin.log3(_about_z(-yaw) @ E))])

    def rotation(self, x: np.ndarray) -> np.ndarray:
        """Of the object."""
        R_tilted, _ = self._tilted(x[TILTS[0]], x[TILTS[1]])
        return _about_z(x[YAW]) @ R_tilted

    def _tilt(self, a: float, b: float) -> tuple[np.ndarray, list[complex]]:
        """The object's rotation before its yaw, and where the middle of each robot's grasps is then."""
        T = pin.exp3(a * self._tilt_axes[0] + b * self._tilt_axes[1])
        grips = [complex(*grip[:2]) for grip in (self._grips @ T.T).tolist()]
        return T @ self.team.start.rotation, grips

    def plan_view(self, x: np.ndarray) -> PlanView:
        values = x.tolist()
        yaw = values[YAW]
        _, grips = self._tilted(values[TILTS[0]], values[TILTS[1]])
        offsets = {}  # from the object
        headings = {}
        for i, stance in self._stances.items():
            swing, back, turn = values[self.base_spans[i]]
            offsets[i] = (grips[i] + _away(stance, swing, back)) * cmath.exp(1j * yaw)
            headings[i] = self.holders[i].start[2] + yaw + swing + turn
        centre = complex(values[0], values[1])
        if self.leader is not None:
            centre -= offsets[self.leader]
        return PlanView(centre, {i: centre + offset for i, offset in offsets.items()}, headings)

    def turned(self, x: np.ndarray, headings: np.ndarray) -> np.ndarray:
        turning = [YAW] if self.leader is not None else [self._turn_of(i) for i in self.wheeled]
        x = x.copy()
        x[turning] += headings - self.headings(x)
        return x

    def shifted(self, x: np.ndarray, shift: np.ndarray, driving: bool) -> np.ndarray:
        headings = self.plan_view(x).headings
        step = complex(*shift[:2])
        moved = x.copy()
        for i, stance in self._stances.items():
            own_step = step if driving else 0j
            if i in self.wheeled:
                own_step = rolled(own_step, headings[i])
            if abs(own_step - step) < NO_STEP:
                continue
            swing, back, turn = x[self.base_spans[i]]
            away = _away(stance, swing, back)
            if abs(away) < NO_STEP:
                raise Blocked(f"{self.team.robots[i].name} stands right under its grasp", [i])
            ratio = 1 + (own_step - step) * cmath.exp(-1j * x[YAW]) / away
            length = max(abs(stance), SHORTEST_STANCE)
            swung = cmath.phase(ratio)
            moved[self.base_spans[i]] = (swing + swung, (length + back) * abs(ratio) - length, turn - swung)
        return self.placed(moved, self.position(x) + shift)

    def configuration(self, x: np.ndarray, headings: np.ndarray | None = None) -> Configuration:
        if headings is not None and self.wheeled:
            x = self.turned(x, headings)
        view = self.plan_view(x)
        position = np.array([view.centre.real, view.centre.imag, x[Z]])
        R = self.rotation(x)
        q = []
        for i, holder in enumerate(self.holders):
            base = np.zeros(0)
            turn = 0.0
            lean = x[self.lean_spans[i]]
            hold = None
            if i in view.places:
                base = np.array([view.places[i].real, view.places[i].imag, view.headings[i]])
                swing, back, turn = x[self.base_spans[i]].tolist()
                hold = (x[Z], x[TILTS[0]], x[TILTS[1]], swing, back, lean.tobytes())
            q.append(holder.joints(position, R, base, turn, lean, hold))
        return Configuration(np.concatenate(q), position, R)


def _away(stance: complex, swing: float, back: float) -> complex:
    """From the middle of a robot's grasps to its base, before the object's yaw."""
    return stance * (1 + back / max(abs(stance), SHORTEST_STANCE)) * cmath.exp(1j * swing)


def _level_axes(R: np.ndarray) -> np.ndarray:
    """2 × 3: the most level of a frame's axes, made level, and the level axis square to it."""
    level = R[:, np.abs(R[2]).round(6).argmin()] * [1, 1, 0]
    return np.array([level, np.cross([0, 0, 1], level)]) / np.linalg.norm(level)


def _middle(holder: GraspSolver) -> np.ndarray:
    """Of a robot's grasps, in the object's frame."""
    if not holder.grasps:
        return np.zeros(3)
    return np.mean([grasp.position for grasp in holder.grasps], axis=0)
