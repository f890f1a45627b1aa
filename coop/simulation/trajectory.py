"""The kernel's reference, and the start velocities that go with it."""

import dataclasses

import numpy as np

from coop.kernel.compiler import invoke
from coop.kernel.reference import Curve, Motion, Trajectory, follow_joints, follow_path
from coop.robot.description import placement
from coop.simulation import export
from coop.team.parts import State
from coop.team.paths import Path, joint_path, object_path
from coop.team.team import Team


def _curve(path: Path) -> Curve:
    _, channels, powers = path.coefficients.shape
    value, rate, acceleration = np.zeros((3, channels))
    value[:] = path.coefficients[0, :, -1]
    table = np.ascontiguousarray(path.coefficients.reshape(-1, powers))
    moving = np.flatnonzero(path.coefficients[:, :, :-1].any(axis=(0, 2)))
    return Curve(
        breaks=path.breaks, coefficients=table, moving=moving, value=value, rate=rate, acceleration=acceleration
    )


def build_trajectory(team: Team) -> Trajectory:
    """Under a `joints` reference, the first robot's tool says where the object should be."""
    spec, start, joints = team.scenario.reference, team.start, _curve(joint_path(team))
    trajectory = Trajectory(
        joints=joints,
        has_load=team.body is not None,
        shift=spec.offset,
        turn=placement(rpy=spec.offset_rpy)[:3, :3].T,
        nominal=Motion(position=start.position, rotation=start.rotation.T),
        desired=Motion(),
    )
    if team.body is not None and spec.type != "joints":
        trajectory.follow, trajectory.path = follow_path, _curve(object_path(team))
    else:
        trajectory.follow = follow_joints
    if team.body is not None and spec.type == "joints":
        grasp = team.grasps[0]
        trajectory.guide = export.mechanism(
            team.robots[0], team.slices[0], joints.value, joints.rate, joints.acceleration
        )
        trajectory.object_offset = -grasp.rotation.T @ grasp.position  # type: ignore[assignment]
        trajectory.object_orientation = grasp.rotation  # type: ignore[assignment]
    return seek(trajectory, 0.0)


def seek(trajectory: Trajectory, t: float) -> Trajectory:
    trajectory.t = t
    invoke(trajectory.follow, trajectory)
    return trajectory


def moving_start(team: Team, trajectory: Trajectory) -> tuple[State, bool]:
    """The start state with the reference's velocity, or the nearest that grasps and wheels allow; and whether exact."""
    v, twist = trajectory.joints.rate.copy(), np.zeros(6)
    by_joints = team.scenario.reference.type == "joints"
    if team.body is not None:
        twist = np.array((trajectory.nominal if by_joints else trajectory.desired).twist)
    if not (v.any() or twist.any()):
        return team.start, True
    for robot, span, grasp in zip(team.robots, team.slices, [] if by_joints else team.grasps):
        if robot.mobile:
            x, y = team.start.q[span][:2] - team.start.position[:2]
            v[span][:3] = twist[0] - twist[5] * y, twist[1] + twist[5] * x, twist[5] * (grasp.rows == 6)
    coupling, n = team.coupling(), len(v)
    rows = [np.hstack([np.eye(n) - coupling.allowed, np.zeros((n, 6))])]
    if team.body is not None:
        rows.append(np.hstack([coupling.jacobian, -coupling.grasp_matrix])[coupling.held])
    constraints, wanted = np.vstack(rows), np.r_[v, twist]
    velocity = wanted
    if np.abs(constraints @ wanted).max() > 1e-12:
        give = np.r_[np.ones(n), np.full(6, 1e-5)]  # the joints adapt, and the object only where it must
        for _ in range(2):
            velocity = velocity - give * np.linalg.lstsq(constraints * give, constraints @ velocity, rcond=1e-10)[0]
    exact = np.abs(velocity - wanted)[0 if by_joints else n :].max() < 1e-6
    return dataclasses.replace(team.start, v=velocity[:n], twist=velocity[n:]), bool(exact)
