"""A servo that a law closes itself, on the coordinates of a mixed team that take torques."""

import numpy as np

from coop.control.observation import Observation

BANDWIDTH = 20.0  # rad/s: half that of a robot's own servo, since this one has the law's rate and delay


def servo_feedback(s: Observation, q: np.ndarray, v: np.ndarray, bandwidth: float) -> np.ndarray:
    """The q̈ to add to that of the joint motion (q, v), so that an error has a double pole at −`bandwidth`."""
    feedback = s.servos.by_torque * bandwidth * (bandwidth * (q - s.q) + 2.0 * (v - s.v))
    if any(robot.wheeled for robot in s.team.robots):
        feedback = s.model.allowed @ feedback
    return feedback


def servo_torque(
    s: Observation, q: np.ndarray, v: np.ndarray, a: np.ndarray, grasp_wrench: np.ndarray, bandwidth: float
) -> np.ndarray:
    """Computed torque along the joint motion (q, v, a)."""
    return s.inverse_dynamics(a + servo_feedback(s, q, v, bandwidth), grasp_wrench)
