"""What an error of odometry does to the internal force, when robots replay a motion in open loop."""

import numpy as np
import pinocchio as pin
from scipy.linalg import block_diag, null_space

from coop.control.laws.kinematic import Kinematic
from coop.model.parameters.drives import SERVO_FREQUENCY, read_drives
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.robot.held import held_rows

SCALE_ERROR = 0.01  # of the distance that a base travels
RIGID = 1e11  # N/m or N·m/rad: stands for a grasp, a wheel or a servo that does not yield
MOST_POSES = 20


def drift_force(team: Team, t: np.ndarray, q: np.ndarray) -> float:
    """The largest static force on a grasp, in N, if any one base travels SCALE_ERROR further along q (K × n).

    The servos, the elastic joints and the compliant grasps yield in series. A cable is taken to swing aside, and a pad
    to stick.
    """
    peak = 0.0
    for k in np.unique(np.linspace(0, len(t) - 1, MOST_POSES).round().astype(int)):
        grasps = [grasp for grasp in team.grasps if grasp.holds_at(t[k]) and not grasp.is_cable]
        if len({grasp.robot for grasp in grasps}) < 2:
            continue
        response = _forces_for_shifts(team, grasps, q[k])
        for robot, span in zip(team.robots, team.slices):
            if robot.mobile:
                place = slice(span.start, span.start + 2)
                forces = response[:, :, place] @ (SCALE_ERROR * (q[k, place] - q[0, place]))
                peak = max(peak, float(np.linalg.norm(forces, axis=1).max()))
    return peak


def _forces_for_shifts(team: Team, grasps: list[ArmGrasp], q: np.ndarray) -> np.ndarray:
    """grasps × 3 × n: the force on each for a unit shift δ of each coordinate.

    With the joints' compliance C_q and the grasps' C_g, the wrenches F and the object's displacement x obey
    (J C_q Jᵀ + C_g) F + A x = J δ and Aᵀ F = 0, in the rows that hold.
    """
    H, J, A, C_g = [], [], [], []
    for grasp in grasps:
        robot = team.robots[grasp.robot]
        span = team.slices[grasp.robot]
        tool = robot.tool_pose(q[span], grasp.arm)
        rows = held_rows(grasp.spec, tool.rotation)
        jacobian = np.zeros((6, len(q)))
        jacobian[:, span] = robot.jacobian(q[span], grasp.arm)
        carried = np.eye(6)
        carried[:3, 3:] = -pin.skew(tool.translation)
        stiffness = grasp.stiffness.clip(min=1 / RIGID) if grasp.spec.is_elastic else np.full(6, RIGID)
        R = np.kron(np.eye(2), tool.rotation)
        H.append(rows)
        J.append(rows @ jacobian)
        A.append(rows @ carried)
        C_g.append(rows @ (R / stiffness) @ R.T @ rows.T)

    jacobian = np.vstack(J)
    internal = null_space(np.vstack(A).T)
    compliance = internal.T @ (jacobian @ _joint_compliance(team, q) @ jacobian.T + block_diag(*C_g)) @ internal
    wrenches = block_diag(*H).T @ internal @ np.linalg.solve(compliance, internal.T @ jacobian)
    return wrenches.reshape(len(grasps), 6, -1)[:, :3]


def _joint_compliance(team: Team, q: np.ndarray) -> np.ndarray:
    """n × n. Where a motor takes torques, its servo is that of `coop ros`: computed torque, of stiffness ω² M."""
    drives, _ = read_drives(team)
    stiffness = SERVO_FREQUENCY**2 * block_diag(*(r.mass_matrix(q[span]) for r, span in zip(team.robots, team.slices)))
    springs = np.zeros(len(q))
    if drives is not None:
        by_torque = drives.by_position + drives.by_velocity == 0
        of_velocity_servo = np.where(drives.kp > 0, RIGID, drives.kd * Kinematic.position_gain)  # kp is its integral's
        gains = np.where(drives.by_velocity, of_velocity_servo, drives.kp)
        stiffness = stiffness * np.outer(by_torque, by_torque) + np.diag(gains)
        elastic = drives.stiffness > 0
        springs[elastic] = 1 / drives.stiffness[elastic]
    allowed = block_diag(*(robot.allowed(q[span]) for robot, span in zip(team.robots, team.slices)))
    return np.linalg.inv(stiffness + RIGID * (np.eye(len(q)) - allowed)) + np.diag(springs)
