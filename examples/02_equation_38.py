"""Equation 38 of Min and Zhang (2023), as printed, from the coupling layer's matrices.

Unlike the built-in law it has no posture term and no damping, so it needs a pose away from singularities, and it takes
the rotation error to be small.
"""

import numpy as np

import coop


class Equation38(coop.Controller):
    kp: coop.Gain = 10.0
    kd: coop.Gain = 10.0

    def torque(self, s: coop.Observation) -> np.ndarray:
        e, e_dot = s.error, s.reference.twist - s.twist
        delta = e_dot + self.kp @ e
        a = s.reference.acceleration + self.kp @ e_dot + self.kd @ delta + e
        M, C, G = s.model.reduced_mass_matrix, s.model.reduced_coriolis_matrix, s.model.reduced_gravity
        return M @ a + C @ s.twist + G


if __name__ == "__main__":
    scenario = coop.load_scenario("panel_three", {"duration": 1.0})
    literal = coop.simulate(scenario, controller=Equation38)
    built_in = coop.simulate(scenario)
    print(literal.summary.sentence())
    print("largest difference from the built-in law's error:", np.abs(literal.error - built_in.error).max(), "m")
