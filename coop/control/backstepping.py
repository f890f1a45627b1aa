"""The backstepping law of Min and Zhang (2023), equation 38."""

import numpy as np

from coop.control.interface import Controller, Gain
from coop.control.observation import Observation


class Backstepping(Controller):
    """Backstepping on the object's pose, with a posture term for the self-motions.

        δ = ė + K_p e,     ë = −(K_p ė + K_d δ + e),     V = ½ eᵀe + ½ δᵀδ,     V̇ = −eᵀK_p e − δᵀK_d δ

    It assumes an exact model and measured object pose. It has no integral action, so a wrong payload or a steady
    push leaves a steady error, and it knows nothing of limits. With no object it acts on the joint errors.
    """

    compiled = True
    reads_wrench = False
    signals = ("lyapunov",)

    kp: Gain = 10.0
    kd: Gain = 10.0

    def torque(self, s: Observation) -> np.ndarray:
        e, e_dot = s.error, s.error_rate
        delta = e_dot + self.kp @ e
        self.lyapunov = 0.5 * (e @ e + delta @ delta)
        return s.computed_torque(s.acceleration_for(-(self.kp @ e_dot + self.kd @ delta + e)))
