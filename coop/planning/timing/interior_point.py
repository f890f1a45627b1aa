"""The cubic spline z(σ) > 0 with the least T = ∫ dσ / √z, under limits on ζ = (z, z′, z″) at given points:

    α z + β z′ + γ √z ≤ 1     and     z |G ζ|² ≤ 1

It is a barrier method. Newton's steps minimise T − μ Σ log(slack) while μ falls, so every iterate keeps every limit.
The limits are not convex in their factors √z and z; those terms are left out of the Hessian, which stays positive
definite. It is banded too, so the work grows only in proportion to the number of points.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.sparse.linalg import spsolve

DEGREE = 3
GAPS = (1.0, 0.2, 0.04, 0.008, 0.002)  # μ, as the share of T that it costs if one limit binds at each point
CENTRED = 0.02  # of that cost: when Newton's step promises less, μ falls
MOST_STEPS = 60  # for each μ
MOST_HALVINGS = 40  # of a step
ARMIJO = 0.1  # the share of the promised decrease that a step must achieve
START = 0.5  # the first z, as a share of the greatest constant that keeps the limits


class Inequalities(NamedTuple):
    """α z + β z′ + γ √z ≤ 1, with an entry in each array for each inequality."""

    point: np.ndarray  # the number of the point at which it holds
    of_z: np.ndarray  # α
    of_slope: np.ndarray  # β
    of_root: np.ndarray  # γ ≥ 0


def least_time(knots: np.ndarray, points: np.ndarray, inequalities: Inequalities, jerks: list[np.ndarray]) -> BSpline:
    """z, on these knots. `points` run from the first knot to the last, and each G of `jerks` is points × any × 3."""
    padded = np.pad(knots, DEGREE, "edge")
    barrier = _Barrier(_design_matrix(padded, points), points, inequalities, jerks)
    c = np.full(len(padded) - DEGREE - 1, START * barrier.greatest_constant())
    for gap in GAPS:
        for _ in range(MOST_STEPS):
            cost = gap * barrier.time(c)
            c, promised = barrier.descend(c, cost / len(points))
            if promised < CENTRED * cost:
                break
    return BSpline(padded, c, DEGREE)


def _design_matrix(padded: np.ndarray, points: np.ndarray) -> sparse.csr_array:
    """From the spline's coefficients to z, z′ and z″ at the first point, then at the second, and so on."""
    derivative = sparse.eye_array(len(padded) - DEGREE - 1)  # to the coefficients of a derivative
    blocks = []
    for order in range(3):
        degree = DEGREE - order
        own = padded[order : len(padded) - order]
        blocks.append(BSpline.design_matrix(points, own, degree) @ derivative)
        rates = degree / (own[degree + 1 : -1] - own[1 : -degree - 1])
        shape = len(rates), len(rates) + 1
        derivative = sparse.diags_array([-rates, rates], offsets=[0, 1], shape=shape) @ derivative
    by_point = np.arange(3 * len(points)).reshape(3, -1).T.ravel()
    return sparse.vstack(blocks, format="csr")[by_point]


class _Barrier:
    """T − μ Σ log(slack), of the coefficients c. They count as slacks too, which keeps z positive everywhere."""

    def __init__(
        self, design: sparse.csr_array, points: np.ndarray, inequalities: Inequalities, jerks: list[np.ndarray]
    ) -> None:
        self.design = design
        self.weights = np.convolve(np.diff(points), [0.5, 0.5])  # of the trapezoidal rule
        self.inequalities = inequalities
        self.jerks = jerks

    def greatest_constant(self) -> float:
        _, alpha, _, gamma = self.inequalities
        slowings = [0.5 * (gamma + np.sqrt(gamma**2 + 4 * np.maximum(alpha, 0))).max()]
        slowings += [np.linalg.norm(G[..., 0], axis=1).max() ** (1 / 3) for G in self.jerks]
        return max(slowings) ** -2

    def time(self, c: np.ndarray) -> float:
        return float(self.weights @ self._states(c)[:, 0] ** -0.5)

    def descend(self, c: np.ndarray, mu: float) -> tuple[np.ndarray, float]:
        """After one damped Newton step; and the decrease that the whole step promised, or 0 if there was none."""
        gradient, hessian = self._derivatives(c, mu)
        step = -spsolve(hessian, gradient, permc_spec="NATURAL")
        promised = float(-gradient @ step)
        before = self._value(c, mu)
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            if self._value(c + share * step, mu) < before - ARMIJO * share * abs(promised):
                return c + share * step, promised
        return c, 0.0

    def _states(self, c: np.ndarray) -> np.ndarray:
        """Points × 3: ζ."""
        return (self.design @ c).reshape(-1, 3)

    def _slack(self, states: np.ndarray) -> np.ndarray:
        point, alpha, beta, gamma = self.inequalities
        z, slope, _ = states.T
        return 1 - alpha * z[point] - beta * slope[point] - gamma * np.sqrt(z)[point]

    def _value(self, c: np.ndarray, mu: float) -> float:
        if not c.min() > 0:
            return math.inf
        states = self._states(c)
        of_jerks = [1 - states[:, 0] * (np.einsum("nck,nk->nc", G, states) ** 2).sum(axis=1) for G in self.jerks]
        slacks = np.concatenate([c, self._slack(states), *of_jerks])
        if not slacks.min() > 0:
            return math.inf
        return self.time(c) - mu * np.log(slacks).sum()

    def _derivatives(self, c: np.ndarray, mu: float) -> tuple[np.ndarray, sparse.csc_array]:
        """The gradient and the Hessian. Each is first found by ζ, at each point."""
        states = self._states(c)
        terms = [self._of_inequalities(states), *(_of_jerk(G, states) for G in self.jerks)]
        gradients = mu * np.sum([gradient for gradient, _ in terms], axis=0)
        hessians = mu * np.sum([hessian for _, hessian in terms], axis=0)
        gradients[:, 0] -= 0.5 * self.weights * states[:, 0] ** -1.5
        hessians[:, 0, 0] += 0.75 * self.weights * states[:, 0] ** -2.5

        places = np.arange(len(states) + 1)
        blocks = sparse.bsr_array((hessians, places[:-1], places)).tocsr()
        gradient = self.design.T @ gradients.ravel() - mu / c
        hessian = self.design.T @ (blocks @ self.design) + sparse.diags_array(mu / c**2)
        return gradient, hessian.tocsc()

    def _of_inequalities(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian of −Σ log(slack) at each point."""
        point, alpha, beta, gamma = self.inequalities
        count = len(states)
        pulls = np.array([alpha + 0.5 * gamma / np.sqrt(states[:, 0])[point], beta]) / self._slack(states)
        gradients = np.zeros((count, 3))
        hessians = np.zeros((count, 3, 3))
        for i, pull in enumerate(pulls):
            gradients[:, i] = np.bincount(point, pull, count)
            for j, other in enumerate(pulls):
                hessians[:, i, j] = np.bincount(point, pull * other, count)
        return gradients, hessians


def _of_jerk(G: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian of −log(1 − z |G ζ|²) at each point."""
    z = states[:, 0]
    vector = np.einsum("nck,nk->nc", G, states)
    square = (vector**2).sum(axis=1)
    slack = 1 - z * square
    gradients = 2 * z[:, None] * np.einsum("nc,nck->nk", vector, G)
    gradients[:, 0] += square
    gradients /= slack[:, None]
    curvature = (2 * z / slack)[:, None, None] * (G.mT @ G)
    return gradients, gradients[:, :, None] * gradients[:, None] + curvature
