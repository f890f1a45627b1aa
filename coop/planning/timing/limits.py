"""The limits of a timing. Each is a class that turns the loads along a path into rows of

    a s̈ + b ṡ² + d ṡ ≤ room

To add a limit, write such a class and list it in `LIMITS`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coop.control.laws.cones import FrictionCone
from coop.kernel.constants import GRAVITY
from coop.model.team import Team
from coop.planning.timing.loads import Loads
from coop.robot.robot import RobotModel

SIDES = 32  # of the polygon that stands for a bound on a vector's length. It gives away at most 0.5 %
ASSUMED_SLIDING = 1.0  # m/s and m/s²
ASSUMED_TURNING = 2.0  # rad/s and rad/s²
HARDEST = 10.0  # times the weight over the friction: what an automatic squeeze is taken to have in reserve
CONE_STEP = 1e-3  # of a finite difference in a cone's share


class LimitName(NamedTuple):
    kind: str
    subject: str

    def __str__(self) -> str:
        return f"the {self.kind.replace('_', ' ')} limit of {self.subject}"


@dataclass(frozen=True, eq=False)
class LimitRows:
    """One limit of one subject at N points. `a`, `b`, `d` and `room` are N × m."""

    name: LimitName
    a: np.ndarray
    b: np.ndarray
    d: np.ndarray
    room: np.ndarray  # what rest and the margin leave
    at_rest: np.ndarray  # N: the share of the limit that is used at rest


class Overload(NamedTuple):
    """A limit that is not kept even at rest, and the point at which it is worst."""

    rows: LimitRows
    point: int

    def describe(self) -> str:
        name = self.rows.name
        share = self.rows.at_rest[self.point]
        if share < math.inf:
            text = f"even at rest it takes {share:.0%} of {name}"
        else:
            text = f"even at rest nothing presses on {name.subject}'s pad"
        if share < 1:
            text += ", which leaves less than plan.margin"
        if name.kind == "friction":
            text += '; raise controller.squeeze, or set it to "auto"'
        return text


class TimingLimit:
    feels_squeeze = False

    def __init__(self, team: Team, margin: float) -> None:
        self.team = team
        self.allowed = 1.0 - margin

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        raise NotImplementedError

    def _bases(self) -> Iterator[tuple[RobotModel, int]]:
        """Each mobile robot, and the place of its x among the team's coordinates."""
        return ((robot, span.start) for robot, span in zip(self.team.robots, self.team.slices) if robot.mobile)

    def _speed(self, name: LimitName, rate: np.ndarray, limit: float) -> Iterator[LimitRows]:
        """|rate · ṡ| ≤ limit"""
        if limit < math.inf:
            zero = np.zeros((len(rate), 1))
            yield LimitRows(name, zero, zero, np.abs(rate)[:, None], zero + self.allowed * limit, zero[:, 0])

    def _range(
        self, name: LimitName, load: np.ndarray, bounds: Sequence[float], friction: Sequence[np.ndarray] | None = None
    ) -> Iterator[LimitRows]:
        """For a load of 3 × N. `friction` is the viscous and the Coulomb part, and counts only where it adds."""
        sides = [(sign, bound) for sign, bound in zip((-1, 1), bounds) if math.isfinite(bound)]
        if not sides:
            return
        signs, ends = np.array(sides).T
        half = np.ptp(ends) / 2 if len(sides) == 2 else abs(ends[0])
        viscous, coulomb = np.zeros_like(load[:2]) if friction is None else friction
        a, b, c = load[..., None] * signs
        d = np.maximum(viscous[:, None] * signs, 0)
        spare = signs * ends - c - np.maximum(coulomb[:, None] * signs, 0)
        room = spare - (1 - self.allowed) * half
        at_rest = 1 - spare.min(axis=1) / max(half, 1e-12)
        yield LimitRows(name, a, b, d, room, at_rest)

    def _length(
        self, name: LimitName, load: np.ndarray, limit: float, friction: np.ndarray | None = None
    ) -> Iterator[LimitRows]:
        """For a vector of 3 × N × 2 or 3. It moves in the plane of its first two coefficients, where the bound is a
        circle; the polygon inside that has its corners along the first, so a straight motion gives nothing away.

        `friction` is 2 × N × 2, the viscous and the Coulomb part, and counts only where it adds to the load.
        """
        if limit == math.inf:
            return
        if friction is None:
            friction = np.zeros_like(load[:2])
        plane, _ = np.linalg.qr(np.stack([load[0], load[1]], axis=-1))
        angles = (np.arange(SIDES) + 0.5) * math.tau / SIDES
        normals = np.array([np.cos(angles), np.sin(angles)])
        flat = np.einsum("knd,nde->kne", load, plane)
        a, b, c = flat @ normals
        d, coulomb = np.maximum(np.einsum("knd,nde->kne", friction, plane) @ normals, 0)

        # The load at rest may stand out of the plane, which makes the circle smaller
        whole = np.linalg.norm(load[2], axis=1)
        within = np.linalg.norm(flat[2], axis=1)
        radius = np.sqrt(np.maximum((self.allowed * limit) ** 2 - whole**2 + within**2, 0))[:, None]
        room = np.maximum(radius * math.cos(math.pi / SIDES) - c, 0.5 * (radius - within[:, None]))
        at_rest = (whole + coulomb.max(axis=1)) / limit
        yield LimitRows(name, a, b, d, room - coulomb, at_rest)


class JointSpeed(TimingLimit):
    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for i, joint in enumerate(self.team.joint_names):
            yield from self._speed(LimitName("speed", joint), loads.slope[:, i], self.team.speed_limit[i])


class JointAcceleration(TimingLimit):
    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for i, (joint, limit) in enumerate(zip(self.team.joint_names, self.team.acceleration_limit)):
            yield from self._range(LimitName("acceleration", joint), loads.acceleration[..., i], _both(limit))


class JointTorque(TimingLimit):
    feels_squeeze = True

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        torque = _driven(self.team, loads)
        for i, joint in enumerate(self.team.joint_names):
            friction = loads.viscous[:, i], loads.coulomb[:, i]
            ends = self.team.torque_range[:, i].tolist()
            yield from self._range(LimitName("torque", joint), torque[..., i], ends, friction)


class Payload(TimingLimit):
    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for k, grasp in enumerate(self.team.grasps):
            payload = self.team.robots[grasp.robot].payload or math.inf
            yield from self._length(LimitName("payload", grasp.name), loads.borne[:, :, k], payload * GRAVITY)


class GraspLoad(TimingLimit):
    feels_squeeze = True

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for k, grasp in enumerate(self.team.grasps):
            force = loads.wrench[:, :, k, :3]
            yield from self._length(LimitName("grasp_force", grasp.name), force, grasp.spec.force_limit or math.inf)
            moment = loads.wrench[:, :, k, 3:]
            yield from self._length(LimitName("grasp_torque", grasp.name), moment, grasp.spec.torque_limit or math.inf)


class BaseMotion(TimingLimit):
    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for robot, at in self._bases():
            name = robot.name
            limits = robot.base.limits
            speed = np.linalg.norm(loads.slope[:, at : at + 2], axis=1)
            turning = loads.slope[:, at + 2]
            change = loads.acceleration[..., at : at + 3]
            yield from self._speed(LimitName("base_speed", name), speed, limits.speed)
            yield from self._speed(LimitName("base_yaw_speed", name), turning, limits.yaw_speed)
            yield from self._length(LimitName("base_acceleration", name), change[..., :2], limits.acceleration)
            yield from self._range(
                LimitName("base_yaw_acceleration", name), change[..., 2], _both(limits.yaw_acceleration)
            )


class BaseEffort(TimingLimit):
    feels_squeeze = True

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        torque = _driven(self.team, loads)
        friction = np.array([loads.viscous, loads.coulomb])
        for robot, at in self._bases():
            limits = robot.base.limits
            plane = np.s_[..., at : at + 2]
            yaw = np.s_[..., at + 2]
            yield from self._length(LimitName("base_force", robot.name), torque[plane], limits.force, friction[plane])
            name = LimitName("base_yaw_torque", robot.name)
            yield from self._range(name, torque[yaw], _both(limits.yaw_torque), list(friction[yaw]))


class Wheels(TimingLimit):
    feels_squeeze = True

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for robot, at in self._bases():
            limits = robot.base.limits
            radius = robot.wheel_radius
            ahead = _ahead(loads.q[:, at + 2])
            efforts = np.array([*loads.torque, loads.viscous, loads.coulomb])
            speed = (loads.slope[:, at : at + 2] * ahead).sum(axis=-1)
            drive = (efforts[..., at : at + 2] * ahead).sum(axis=-1)
            spin = (np.abs(speed) + 0.5 * robot.track * np.abs(loads.slope[:, at + 2])) / radius
            yield from self._speed(LimitName("wheel_speed", robot.name), spin, limits.wheel_speed)
            for side in (-1, 1):
                torque = (0.5 * drive + side * efforts[..., at + 2] / robot.track) * radius
                name = LimitName("wheel_torque", robot.name)
                yield from self._range(name, torque[:3], _both(limits.wheel_torque), list(torque[3:]))


class Tipping(TimingLimit):
    """The centre of pressure p = (−M_y, M_x) / F_z stays in the footprint, shrunk towards its middle by the margin."""

    feels_squeeze = True

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for i, robot in enumerate(self.team.robots):
            corners = robot.base.footprint
            if corners is None:
                continue
            middle = corners.mean(axis=0)
            normals = (np.roll(corners, -1, axis=0) - corners) @ [[0, -1], [1, 0]]
            reach = (normals * (corners - middle)).sum(axis=1)
            wrench = loads.support[:, :, i]
            weight = wrench[..., 2:3]
            outward = (wrench[..., [4, 3]] * [-1, 1] - weight * middle) @ normals.T / reach
            a, b, c = outward - self.allowed * weight
            at_rest = outward[2].max(axis=1) / np.maximum(weight[2, :, 0], 1e-9)
            yield LimitRows(LimitName("tipping", robot.name), a, b, np.zeros_like(a), -c, at_rest)


class PadFriction(TimingLimit):
    """Each pad's wrench stays in its cone. An automatic squeeze sees to that, unless it cannot press on the pad."""

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        for cone in loads.cones:
            wrench = loads.wrench[:, :, cone.grasp].copy()
            if loads.squeeze is not None:
                reserve = HARDEST * GRAVITY * self.team.bodies[0].mass / max(cone.friction, 0.01)
                wrench[2] += reserve * loads.squeeze.wrench[:, cone.grasp]
            C = _cone_rows(cone, self.allowed, loads.rotation, wrench[2])
            wider = _cone_rows(cone, self.allowed + CONE_STEP, loads.rotation, wrench[2])
            a, b, c = np.einsum("nmj,knj->knm", C, wrench)
            gain = (c - np.einsum("nmj,nj->nm", wider, wrench[2])) / CONE_STEP  # of room, for each share of the cone
            shares = np.divide(c, gain, out=np.where(c < 0, -math.inf, math.inf), where=gain > 1e-9)
            name = LimitName("friction", self.team.grasp_names[cone.grasp])
            yield LimitRows(name, a, b, np.zeros_like(a), -c, self.allowed + shares.max(axis=1))


class Assumed(TimingLimit):
    """For a motion that nothing else bounds."""

    def rows(self, loads: Loads) -> Iterator[LimitRows]:
        team = self.team
        sliding = team.sliding
        has_speed = np.isfinite(team.speed_limit)
        for robot, at in self._bases():
            limits = robot.base.limits
            speeds = np.minimum([limits.speed, limits.speed, limits.yaw_speed], limits.wheel_speed)
            has_speed[at : at + 3] |= np.isfinite(speeds)
        for i, joint in enumerate(team.joint_names):
            most = ASSUMED_SLIDING if sliding[i] else ASSUMED_TURNING
            if not has_speed[i]:
                yield from self._speed(LimitName("assumed_speed", joint), loads.slope[:, i], most)
            if team.acceleration_limit[i] == math.inf:
                name = LimitName("assumed_acceleration", joint)
                yield from self._range(name, loads.acceleration[..., i], _both(most))


LIMITS = (
    JointSpeed,
    JointAcceleration,
    JointTorque,
    Payload,
    GraspLoad,
    BaseMotion,
    BaseEffort,
    Wheels,
    Tipping,
    PadFriction,
)


def all_rows(team: Team, loads: Loads, margin: float) -> list[LimitRows]:
    squeezed = list(loads.under_each_squeeze())
    found: list[LimitRows] = []
    for limit in LIMITS:
        cases = squeezed if limit.feels_squeeze else [loads]
        for case in cases:
            found += limit(team, margin).rows(case)
    return found


def overload(limits: Sequence[LimitRows]) -> Overload | None:
    """The limit that is furthest from being kept even at rest; None if all have room."""
    short = [rows for rows in limits if rows.room.min() <= 0]
    if not short:
        return None
    worst = max(short, key=lambda rows: rows.at_rest.max())
    return Overload(worst, int(worst.at_rest.argmax()))


def _cone_rows(cone: FrictionCone, share: float, rotations: np.ndarray, wrenches: np.ndarray) -> np.ndarray:
    """N × m × 6: the faces of that share of a cone, near each of the wrenches."""
    narrowed = replace(cone, share=share)
    return np.array([narrowed.rows(R, near) for R, near in zip(rotations, wrenches)])


def _both(limit: float) -> tuple[float, float]:
    return -limit, limit


def _ahead(yaw: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(yaw), np.sin(yaw)])


def _driven(team: Team, loads: Loads) -> np.ndarray:
    """The torque without its sideways part on wheels, which the floor gives."""
    torque = loads.torque.copy()
    for robot, span in zip(team.robots, team.slices):
        if robot.wheeled:
            ahead = _ahead(loads.q[:, span.start + 2])
            force = torque[..., span.start : span.start + 2]
            force[:] = (force * ahead).sum(axis=-1, keepdims=True) * ahead
    return torque
