"""The optimal control problem of `mpc`: a detour of the whole team from its reference, found by sequential QPs.

Distances are linearised, with penalties and a trust region. The search starts from the last plan, and also tries each
side of what is in the way.

Sources, of which only the abstracts and openings were read:

- Schulman, Duan, Ho, Lee, Awwal, Bradlow, Pan, Patil, Goldberg and Abbeel, "Motion Planning with Sequential Convex
  Optimization and Convex Collision Checking": sequential convex programs with a hinge penalty on collisions.
- "Motion Planning for Multi-Mobile-Manipulator Payload Transport Systems": an MPC that moves the formation, above the
  robots' own control.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import daqp
import numpy as np

SIDES = 16  # of the polygon that stands for a limit's circle. It lies inside, and gives up 2 % at most
_ANGLES = np.arange(SIDES) * math.tau / SIDES
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / math.cos(math.pi / SIDES)

AFTERWARDS = 5.0  # s for which the last offset is taken to last, as a terminal cost
OBSTACLE_PENALTY = 1e3  # for each metre of clearance that a step lacks: far above what tracking gains by it
LIMIT_PENALTY = 1e5  # likewise for a base's limits, which give way last
TRUST = 1.0  # m, along x and y, by which one QP may move a step
MOST_ITERATIONS = 5
CONVERGED = 0.02  # m, by which the last QP has moved any step
UNBOUNDED = 1e30


@dataclass(frozen=True, eq=False)
class Detour:
    """The team's offset δ in x and y from its reference, from the time `start`. δ̈ is constant in each of N steps."""

    start: float
    step: float
    offsets: np.ndarray  # (N + 1) × 2
    rates: np.ndarray

    def at(self, t: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """δ, δ̇ and δ̈. After the last step it coasts."""
        last = len(self.offsets) - 1
        k = min(math.floor((t - self.start) / self.step + 1e-6), last)
        since = t - self.start - k * self.step
        acceleration = (self.rates[min(k + 1, last)] - self.rates[k]) / self.step
        rate = self.rates[k] + since * acceleration
        return self.offsets[k] + since * (self.rates[k] + rate) / 2, rate, acceleration


class Planes(NamedTuple):
    """The distances that are small at some offsets, with their gradients in the offset."""

    steps: np.ndarray  # from 1 to N
    distance: np.ndarray
    normal: np.ndarray  # rows × 2


NO_PLANES = Planes(np.zeros(0, int), np.zeros(0), np.zeros((0, 2)))


class RatedDetour(NamedTuple):
    detour: Detour
    cost: float
    planes: Planes

    @property
    def collides(self) -> bool:
        return bool(self.planes.distance.min(initial=math.inf) < 0)


class _CondensedProblem(NamedTuple):
    """For the variables (δ̈ of each step; each step's excess over the limits; the clearance that each step lacks)."""

    to_offsets: np.ndarray  # N × N: from δ̈ to δ at the ends of the steps
    to_rates: np.ndarray
    weights: np.ndarray  # N, of |δ|²
    hessian: np.ndarray
    unconstrained: np.ndarray  # N × N: from the cost's gradient in δ̈ to the best δ̈
    limit_rows: np.ndarray
    trust_rows: np.ndarray


@functools.lru_cache(maxsize=8)
def _matrices(count: int, step: float, return_rate: float) -> _CondensedProblem:
    since = np.subtract.outer(np.arange(count), np.arange(count))
    to_rates = np.where(since >= 0, step, 0.0)
    to_offsets = to_rates * (since + 0.5) * step
    weights = np.full(count, step)
    weights[-1] += AFTERWARDS
    identity = np.eye(count)
    tracking = to_offsets.T @ np.diag(weights) @ to_offsets
    tracking += step * (2 * to_rates.T @ to_rates / return_rate**2 + identity / return_rate**4)
    hessian = np.diag(np.repeat([0.0, 0.0, LIMIT_PENALTY, OBSTACLE_PENALTY], count))
    hessian[: 2 * count, : 2 * count] = np.kron(tracking, np.eye(2))

    excess = np.kron(identity, -np.ones((SIDES, 1)))
    unused = np.zeros_like(excess)
    limit_rows = np.block([[np.kron(response, DIRECTIONS), excess, unused] for response in (to_rates, identity)])
    trust_rows = np.hstack([np.kron(to_offsets, np.eye(2)), np.zeros((2 * count, 2 * count))])
    return _CondensedProblem(
        to_offsets, to_rates, weights, 2 * hessian, -np.linalg.inv(2 * tracking), limit_rows, trust_rows
    )


@dataclass(frozen=True, eq=False)
class DetourProblem:
    """minimise ∫ |δ|² + 2 |δ̇|² / ω² + |δ̈|² / ω⁴, within the bases' limits and with a clearance at each step.

    With nothing in the way, δ returns with a double pole near −ω. The distance between two convex solids is convex in
    a shift of one, so its tangent is a lower bound: what one QP finds clear of the near obstacles is clear of them.
    The hinge penalty on collisions, in the place of a hard constraint, follows Schulman et al., "Motion Planning with
    Sequential Convex Optimization and Convex Collision Checking".
    """

    start: float
    step: float
    offset: np.ndarray  # δ at the start
    rate: np.ndarray
    return_rate: float  # ω
    spare_speed: np.ndarray  # N × SIDES: the most that δ̇ may be along each of the DIRECTIONS, at each step's end
    spare_acceleration: np.ndarray  # likewise for δ̈, in each step
    clearance: float
    planes_at: Callable[[np.ndarray, float], Planes]  # from (N + 1) × 2 offsets, and the largest distance of interest

    @property
    def _matrices(self) -> _CondensedProblem:
        return _matrices(len(self.spare_speed), self.step, self.return_rate)

    @functools.cached_property
    def _coasting(self) -> np.ndarray:
        """N × 2: δ at each step's end, if δ̈ is zero."""
        return self.offset + np.outer(self.step * np.arange(1, len(self.spare_speed) + 1), self.rate)

    def ignoring_obstacles(self) -> RatedDetour | None:
        """Like the next, None if the QP fails."""
        detour = self._solve(np.zeros(2), NO_PLANES, None)
        if detour is None:
            return None
        return self._candidate(detour, self.planes_at(detour.offsets, self.clearance))

    def from_guess(self, offsets: np.ndarray, target: np.ndarray | None = None) -> RatedDetour | None:
        """A local optimum near some offsets, or with a `target` the detour that heads for that offset."""
        reach = self.clearance + math.sqrt(2) * TRUST
        planes = self.planes_at(offsets, reach)
        for _ in range(MOST_ITERATIONS):
            detour = self._solve(np.zeros(2) if target is None else target, planes, offsets)
            if detour is None:
                return None
            change = np.abs(detour.offsets - offsets).max()
            offsets = detour.offsets
            planes = self.planes_at(offsets, self.clearance if change < CONVERGED else reach)
            if change < CONVERGED:
                break
        assert detour is not None
        return self._candidate(detour, planes)

    def _candidate(self, detour: Detour, planes: Planes) -> RatedDetour:
        accelerations = np.diff(detour.rates, axis=0) / self.step
        cost = self._matrices.weights @ np.square(detour.offsets[1:]).sum(axis=1)
        cost += self.step * 2 * np.square(detour.rates[1:]).sum() / self.return_rate**2
        cost += self.step * np.square(accelerations).sum() / self.return_rate**4
        lacking = np.zeros(len(detour.offsets))
        np.maximum.at(lacking, planes.steps, self.clearance - planes.distance)
        return RatedDetour(detour, float(cost + OBSTACLE_PENALTY * lacking.sum()), planes)

    def _solve(self, target: np.ndarray, planes: Planes, guess: np.ndarray | None) -> Detour | None:
        """One QP. The `planes` are those at the offsets `guess`."""
        matrices = self._matrices
        count = len(self.spare_speed)
        coasting = self._coasting
        pull = matrices.to_offsets.T @ (matrices.weights[:, None] * (coasting - target))
        pull += np.outer(matrices.to_rates.sum(axis=0), self.rate) * 2 * self.step / self.return_rate**2
        if guess is None:
            accelerations = matrices.unconstrained @ (2 * pull)
            detour = self._detour(accelerations)
            is_slow_enough = (detour.rates[1:] @ DIRECTIONS.T <= self.spare_speed).all()
            if is_slow_enough and (accelerations @ DIRECTIONS.T <= self.spare_acceleration).all():
                return detour
        gradient = np.concatenate([2 * pull.ravel(), np.repeat([LIMIT_PENALTY, OBSTACLE_PENALTY], count)])

        rows = [-np.eye(4 * count)[2 * count :], matrices.limit_rows]
        most = [np.zeros(2 * count), self.spare_speed - DIRECTIONS @ self.rate, self.spare_acceleration]
        if guess is not None:
            shift = guess[1:] - coasting
            k = planes.steps - 1
            along = matrices.to_offsets[k, :, None] * planes.normal[:, None]
            rows.append(-np.hstack([along.reshape(-1, 2 * count), np.zeros((len(k), count)), np.eye(count)[k]]))
            most.append(planes.distance - self.clearance - np.vecdot(planes.normal, shift[k]))
            rows += [matrices.trust_rows, -matrices.trust_rows]
            most += [TRUST + shift, TRUST - shift]
        upper = np.concatenate(most, axis=None)
        lower = np.full(len(upper), -UNBOUNDED)
        x, _, outcome, _ = daqp.solve(matrices.hessian, gradient, np.vstack(rows), upper, lower)
        if outcome <= 0 or not np.isfinite(x).all():
            return None
        return self._detour(x[: 2 * count].reshape(count, 2))

    def _detour(self, accelerations: np.ndarray) -> Detour:
        matrices = self._matrices
        offsets = np.vstack([self.offset, self._coasting + matrices.to_offsets @ accelerations])
        rates = np.vstack([self.rate, self.rate + matrices.to_rates @ accelerations])
        return Detour(self.start, self.step, offsets, rates)
