"""The team's inverse dynamics along a path. With a fixed load sharing, every load is linear in s̈ and ṡ².

q̇ = q′ ṡ,     q̈ = q′ s̈ + q″ ṡ²,     τ = M̄ q̈ + C̄ q̇ + Ḡ + Jᵀ F
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from coop.control.laws.cones import FrictionCone
from coop.kernel.constants import WEIGHT
from coop.model.model import Model
from coop.model.parameters.drives import with_motors
from coop.planning.paths.path import JOINTS, POSE, QUATERNION, Configuration, Segment
from coop.planning.timing.sharing import LoadSharing
from coop.robot.robot import RobotModel


class Squeeze(NamedTuple):
    """An automatic squeeze: its planes, and the loads of each newton of it."""

    planes: np.ndarray  # planes × 3 × N, less the first, which the Loads include
    torque: np.ndarray
    wrench: np.ndarray
    support: np.ndarray


@dataclass(frozen=True, eq=False)
class Loads:
    """At N points. An array of 3 × N × … holds the coefficients of s̈, of ṡ², and of 1."""

    q: np.ndarray  # N × n
    slope: np.ndarray  # q′, N × n
    rotation: np.ndarray  # the object's, N × 3 × 3
    acceleration: np.ndarray  # q̈, 3 × N × n
    torque: np.ndarray  # 3 × N × n, without friction
    viscous: np.ndarray  # N × n: friction's torque is viscous · ṡ + coulomb
    coulomb: np.ndarray
    wrench: np.ndarray  # 3 × N × arms × 6: what each arm applies to the object, in world axes
    borne: np.ndarray  # 3 × N × arms × 3: the force in that, without the squeeze
    support: np.ndarray  # 3 × N × robots × 6: what the floor applies to each mobile base, in the base's frame
    cones: list[FrictionCone]  # of the pads
    squeeze: Squeeze | None

    def under_each_squeeze(self) -> Iterator["Loads"]:
        """An automatic squeeze is at each instant one of these."""
        yield self
        unit = self.squeeze
        if unit is None:
            return
        for plane in np.unique(unit.planes.round(6), axis=0):
            if not plane.any():
                continue
            yield replace(
                self,
                torque=self.torque + np.einsum("kn,nj->knj", plane, unit.torque),
                wrench=self.wrench + np.einsum("kn,naj->knaj", plane, unit.wrench),
                support=self.support + np.einsum("kn,nrj->knrj", plane, unit.support),
            )


class InverseDynamics:
    """Of the true team with its links and grasps taken as rigid, sharing its load as the scenario says."""

    def __init__(self, model: Model) -> None:
        team = model.team
        plant = model.parameters.plant
        self.team = team
        self.is_loaded = team.body is not None
        self._sharing = LoadSharing(model)
        self._robots = with_motors(team.robots, team.slices, plant.drives, rigid=True)
        self._viscous = plant.viscous_friction + np.concatenate([robot.damping for robot in team.robots])
        self._coulomb = plant.coulomb_friction + team.unsimulated_friction
        self._stiffness, self._preload = np.hstack([robot.springs for robot in team.robots])

    def empty_handed(self) -> "InverseDynamics":
        """Of the same robots while they bear nothing."""
        dynamics = copy.copy(self)
        dynamics.is_loaded = False
        return dynamics

    def along(self, segment: Segment, s: np.ndarray) -> Loads:
        return self._loads(*(segment(s, order) for order in range(3)))

    def at_rest(self, configurations: list[Configuration]) -> Loads:
        y = np.array([[*c.q, *c.position, *pin.Quaternion(c.rotation).coeffs()] for c in configurations])
        return self._loads(y, np.zeros_like(y), np.zeros_like(y))

    def _loads(self, y: np.ndarray, slope: np.ndarray, bend: np.ndarray) -> Loads:
        """From y, y′ and y″. After the three coefficients, a fourth is carried along for a newton of squeeze."""
        team = self.team
        count = len(y)
        q = y[:, JOINTS]
        dq = slope[:, JOINTS]
        ddq = bend[:, JOINTS]
        rotation = np.array([pin.Quaternion(row / np.linalg.norm(row)).matrix() for row in y[:, QUATERNION]])

        wrench = np.zeros((4, count, len(team.grasp_names), 6))
        borne = np.zeros((3, count, len(team.grasp_names), 3))
        planes = []
        if self.is_loaded:
            needed = self._object_wrench(rotation, y[:, POSE], slope[:, POSE], bend[:, POSE])
            for k in range(count):
                self._sharing.turn(rotation[k])
                wrench[:3, k] = [self._sharing.share(coefficient) for coefficient in needed[:, k]]
                wrench[3, k] = self._sharing.share(np.zeros(6), squeeze=1.0)
                borne[:, k] = wrench[:3, k, :, :3]
                planes.append(self._sharing.planes(needed[:, k], wrench[3, k]))
                wrench[:3, k] += np.multiply.outer(planes[k][0], wrench[3, k])

        torque = np.zeros((4, *q.shape))
        support = np.zeros((4, count, len(team.robots), 6))
        for i, (robot, span, arms) in enumerate(zip(self._robots, team.slices, team.grasp_slices)):
            for k in range(count):
                loads = _robot_loads(robot, q[k, span], dq[k, span], ddq[k, span], wrench[:, k, arms])
                torque[:, k, span], support[:, k, i] = loads
        torque[2] += self._stiffness * q - self._preload

        squeeze = None
        if self.is_loaded and self._sharing.automatic:
            tangents = np.stack(planes, axis=-1)
            squeeze = Squeeze(tangents - tangents[0], torque[3], wrench[3], support[3])
        return Loads(
            q=q,
            slope=dq,
            rotation=rotation,
            acceleration=np.array([dq, ddq, np.zeros_like(q)]),
            torque=torque[:3],
            viscous=self._viscous * dq,
            coulomb=self._coulomb * np.sign(dq.round(9)),
            wrench=wrench[:3],
            borne=borne,
            support=support[:3],
            cones=self._sharing.cones if self.is_loaded else [],
            squeeze=squeeze,
        )

    def _object_wrench(self, R: np.ndarray, pose: np.ndarray, slope: np.ndarray, bend: np.ndarray) -> np.ndarray:
        """3 × N × 6: M_t ν̇ + C_t ν + G_t."""
        body = self.team.bodies[0]
        omega = _angular(pose[:, 3:], slope[:, 3:])
        alpha = _angular(pose[:, 3:], bend[:, 3:])
        I_omega, I_alpha = np.einsum("nij,jk,nlk,mnl->mni", R, body.inertia, R, [omega, alpha], optimize=True)
        first = np.hstack([body.mass * slope[:, :3], I_omega])
        second = np.hstack([body.mass * bend[:, :3], I_alpha + np.cross(omega, I_omega)])
        return np.array([first, second, np.tile(body.mass * WEIGHT, (len(R), 1))])


def _angular(quaternion: np.ndarray, derivative: np.ndarray) -> np.ndarray:
    """The vector part of 2 p′ p*. It is ω for a unit quaternion's first derivative, and ω′ for its second."""
    v = quaternion[:, :3]
    w = quaternion[:, 3:]
    return 2 * (w * derivative[:, :3] - derivative[:, 3:] * v + np.cross(v, derivative[:, :3]))


def _robot_loads(
    robot: RobotModel, q: np.ndarray, dq: np.ndarray, ddq: np.ndarray, wrenches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The four coefficients of its torque, and of the floor's wrench on its base."""
    data = robot.data
    G = robot.gearing
    base = robot.base_frame[0]
    configuration = robot.configuration(q)
    still = np.zeros(robot.model.nv)
    torque = np.zeros((4, robot.size))
    support = np.zeros((4, 6))
    for k, (v, a) in enumerate([(still, G @ dq), (G @ dq, G @ ddq), (still, still)]):
        torque[k] = pin.rnea(robot.model, data, configuration, v, a) @ G
        support[k] = data.f[base].vector
    torque[:2] += np.array([dq, ddq]) @ robot.armature - torque[2]  # gravity belongs to the third alone
    support[:2] -= support[2]
    torque[2] -= robot.compensation.torque(q)
    if not wrenches.any():
        return torque, support
    for arm, frame in enumerate(robot.tool_frames):
        torque += wrenches[:, arm] @ robot.jacobian(q, arm)
        X_WB = data.oMi[base]
        X_BG = X_WB.actInv(pin.SE3(np.eye(3), data.oMf[frame].translation))
        support += wrenches[:, arm] @ X_BG.dualAction.T
    return torque, support
