"""The robots' own servo: from what each driver wants to what each actuator takes."""

from collections.abc import Sequence

import numpy as np

from coop.control.laws.joint_servo import servo_feedback
from coop.control.laws.kinematic import Kinematic
from coop.control.observation import Observation
from coop.errors import InputError
from coop.model.model import Model
from coop.model.parameters.drives import SERVO_FREQUENCY
from coop.robot.held import held_rows
from coop.ros.drivers import Driver

MOST_PHASE_LAG = 0.25  # rad at the bandwidth, of the loop's latency: it leaves a phase margin of about 45°
FREE_TURN = 1e-6  # of the grasp matrix's largest singular value: below it, no grasp holds that direction


def check_servo_can_hold(model: Model) -> None:
    """Sampled computed torque is unstable on a robot that bends, where a motor's own continuous servo is not.

    Raises:
        InputError: Such a robot takes torques.
    """
    team = model.team
    drives = model.parameters.plant.drives
    for i, spec in enumerate(team.scenario.robots):
        is_elastic = drives is not None and drives.stiffness[team.slices[i]].any()
        if (is_elastic or team.flexures[i].size) and spec.arm_mode == "torque":
            raise InputError(
                f"{model.name}: coop ros cannot hold {spec.name} still by torques, since it has "
                f"{'elastic joints' if is_elastic else 'flexible links'}; "
                f'set robots[{i}].actuators.mode to "position" or "velocity"'
            )


def servo_bandwidth(model: Model, period: float) -> float:
    """In rad/s: that of a default servo, unless sampling, delay and lag allow less."""
    drives = model.parameters.plant.drives
    latency = period / 2 + model.parameters.control.delay + (drives.lag.max() if drives else 0.0)
    return min(SERVO_FREQUENCY, MOST_PHASE_LAG / latency)


def servo_commands(s: Observation, drivers: Sequence[Driver], period: float, bandwidth: float) -> np.ndarray:
    """As the law `kinematic` has them, for the next period. A driver's direct commands take their place."""
    desired = np.zeros((3, len(s.q)))
    direct = np.zeros(len(s.q))
    is_direct = np.zeros(len(s.q), bool)
    for driver in drivers:
        desired[:, driver.coordinates] = driver.desired(s.t)
        if driver.direct is not None:
            direct[driver.coordinates] = driver.direct
            is_direct[driver.coordinates] = True
    q_d, v_d, a_d = desired

    servos = s.servos
    correction = servos.by_velocity * Kinematic.position_gain * (q_d - s.q)
    commands = servos.set_points(q_d + v_d * period / 2, v_d + a_d * period / 2 + correction)  # they are held
    by_torque = servos.by_torque
    if (by_torque & ~is_direct).any():
        feedback = servo_feedback(s, q_d, v_d, bandwidth)
        torque = s.inverse_dynamics(a_d + feedback, _carrying_wrench(s, a_d, feedback))
        torque += _reaction(s, by_torque & is_direct, direct - torque)
        commands = np.where(by_torque, torque, commands)
    return np.where(is_direct, direct, commands)


def _carrying_wrench(s: Observation, a_d: np.ndarray, feedback: np.ndarray) -> np.ndarray:
    """l × 6: each arm's share of the wrench under which the object keeps up with the tools.

    The feedback has to move the object too, or a light wrist would let a large one swing. But it does not through a
    spring or a pad, which may yield: a gain that suits the object would be unstable on the wrist alone.
    """
    if not s.has_object or not s.holding.any():
        return np.zeros_like(s.wrench)
    model = s.model
    J = model.jacobian
    A = model.grasp_matrix.reshape(-1, 6, 6)
    tools = (J @ a_d + model.jacobian_bias - model.grasp_bias).reshape(-1, 6)
    is_firm = np.array([not (grasp.spec.is_elastic or grasp.spec.type == "friction") for grasp in s.team.grasps])
    tools[is_firm] += (J @ feedback).reshape(-1, 6)[is_firm]

    holding = np.flatnonzero(s.holding).tolist()
    R_WO = s.rotation
    rows = {i: held_rows(s.team.grasps[i].spec, R_WO @ s.team.grasps[i].rotation) for i in holding}
    shift = np.zeros(6)
    shift[:3] = tools[holding, :3].mean(axis=0)
    held = np.vstack([rows[i] @ A[i] for i in holding])
    rest = np.concatenate([rows[i] @ (tools[i] - shift) for i in holding])
    acceleration = shift + np.linalg.lstsq(held, rest, rcond=FREE_TURN)[0]
    return s.share(s.object_wrench(acceleration))


def _reaction(s: Observation, free: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """M̄ q̈ for the acceleration that an `excess` of torque gives the `free` coordinates, while the others keep still."""
    if not free.any():
        return np.zeros(len(free))
    columns = s.model.mass_matrix[:, free]
    return columns @ np.linalg.solve(columns[free], excess[free])
