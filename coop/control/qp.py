"""A whole-body quadratic program that keeps within torque, joint and speed limits."""

import daqp
import numpy as np

from coop.control.backstepping import Backstepping
from coop.control.inertia import inverse_mass, require_object
from coop.control.observation import Observation

HARD, SOFT = 0, 8  # DAQP's kinds of constraint


class WholeBodyQP(Backstepping):
    """The torque within limits whose effect is nearest to backstepping's.

        minimise    |Δν̇|² + posture_weight |Δq̈|² + wrench_weight |ΔF|²     over Δτ
        subject to  |τ| ≤ limit,   q̈ ≤ p² (upper − q) − 2p q̇,   q̈ ≤ p (speed limit − q̇),   and likewise below

    Δν̇, Δq̈ and ΔF follow from Δτ by the constrained dynamics of the controller's model, and p is `limit_rate`. So a
    robot at its limit first hands load to the others, then gives up posture, and tracking last. Torque limits always
    hold. Joint and speed limits hold for an exact model, and give way when the torque cannot keep them. It does not
    look ahead. DAQP solves it, and it runs in Python.
    """

    compiled = False

    posture_weight: float = 1e-3
    wrench_weight: float = 1e-9
    limit_rate: float = 20.0
    limit_margin: float = 1e-3

    def setup(self, s: Observation) -> None:
        require_object(s, "qp")
        super().setup(s)
        team, self.wheeled = s.team, any(robot.wheeled for robot in s.team.robots)
        self.limit, self.speed = team.torque_limit, team.speed_limit - self.limit_margin
        self.lower, self.upper = team.lower + self.limit_margin, team.upper - self.limit_margin
        self.rows = np.array([[grasp.rows] for grasp in team.grasps])

    def torque(self, s: Observation) -> np.ndarray:
        q, v, p = s.q, s.v, self.limit_rate
        a, qdd = s.resolve(s.acceleration_for(-self.stiffness @ s.error - self.damping @ s.error_rate))
        tau = s.inverse_dynamics(qdd, s.share(s.object_wrench(a)))
        most = np.minimum(p * p * (self.upper - q) - 2 * p * v, p * (self.speed - v))
        least = np.minimum(np.maximum(p * p * (self.lower - q) - 2 * p * v, -p * (self.speed + v)), most)
        upper, lower = np.concatenate([self.limit - tau, most - qdd]), np.concatenate([-self.limit - tau, least - qdd])
        if upper.min() >= 0 >= lower.max():
            return tau
        to_object, to_joints, to_wrench = self._responses(s)
        H = to_object.T @ to_object + self.posture_weight * to_joints.T @ to_joints
        H += self.wrench_weight * to_wrench.T @ to_wrench
        scale = 1 / np.sqrt(np.diag(H) + 1e-14)
        H, units = H * np.outer(scale, scale) + 1e-10 * np.eye(len(q)), np.concatenate([scale, np.ones(len(q))])
        bounds = [np.clip(bound / units, -1e30, 1e30) for bound in (upper, lower)]
        for kind in (HARD, SOFT):
            kinds = np.repeat(np.array([HARD, kind], np.intc), len(q))
            change, _, outcome, _ = daqp.solve(H, np.zeros(len(q)), to_joints * scale, *bounds, kinds, primal_tol=1e-10)
            if outcome > 0:
                tau = tau + scale * change
                break
        return np.clip(tau, -self.limit, self.limit)

    def _responses(self, s: Observation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """∂ν̇/∂τ, ∂q̈/∂τ and ∂F/∂τ."""
        model, held = s.model, ((np.arange(6) < self.rows) & s.holding[:, None]).ravel()
        W = inverse_mass(model.mass_matrix, model.allowed) if self.wheeled else np.linalg.inv(model.mass_matrix)
        J, A = model.jacobian[held], model.grasp_matrix[held]
        yielding = np.linalg.solve(model.object_mass_matrix + 1e-6 * np.eye(6), A.T)
        to_wrench = np.linalg.solve(J @ W @ J.T + A @ yielding + 1e-10 * np.eye(len(J)), J @ W)
        return yielding @ to_wrench, W - W @ J.T @ to_wrench, to_wrench
