"""The closed loop, linearised at one instant with time frozen.

Frozen poles depend on the coordinates. These are the error and its rate in the free directions, any modes of bending,
the self-motions and their rates, and the states of the sensors and the law. Only perturbations that keep every grasp
and wheel constraint are taken, so the modes of constraint stabilisation never appear.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from coop.analysis.balance import mode_scales
from coop.simulation.loop import Loop
from coop.team.parts import State

NUDGE = 1e-5
RANK_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class LinearLoop:
    """ż = A z + B u with u = K z. The first `torques` entries of u are τ; the rest are the law's state rates."""

    A: np.ndarray
    B: np.ndarray
    K: np.ndarray
    torques: int
    kinds: list[str]  # of each entry of z: object (joint, with no object), bending, self-motion, sensor or controller

    @property
    def closed(self) -> np.ndarray:
        return self.A + self.B @ self.K

    def split(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A, B and K with the law's own state closed, so that u is τ alone."""
        n = self.torques
        return self.A + self.B[:, n:] @ self.K[n:], self.B[:, :n], self.K[:n]


def _jacobian(function: Callable[[np.ndarray], np.ndarray], directions: np.ndarray, nudge: float = NUDGE) -> np.ndarray:
    return np.column_stack([(function(nudge * d) - function(-nudge * d)) / (2 * nudge) for d in directions.T])


def _range_and_null(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    U, values, Vt = np.linalg.svd(matrix)
    rank = np.count_nonzero(values > RANK_TOLERANCE)
    return U[:, :rank], Vt[rank:].T


class _Neighbourhood:
    """The loop near one state. A perturbation is (q, v, position, rotation vector, twist, other states)."""

    def __init__(self, loop: Loop, t: float, x: np.ndarray) -> None:
        self.loop, self.t, self.state = loop, t, loop.unpack(x)
        self.n, self.rigid = len(self.state.q), loop.record.first_mode
        self.others = x[self.rigid :]
        scales = mode_scales(loop)  # equal nudges to stiff modes would drown all else
        self.scale = np.r_[scales, np.sqrt(scales), np.ones(len(self.others) - 2 * len(scales))]
        self.size = len(x) - loop.plant.has_load
        loop.evaluate(t, x)
        self.torque = loop.belief.command.copy()

    def _at(self, delta: np.ndarray) -> np.ndarray:
        s, n, others = self.state, self.n, self.others + self.scale * delta[self.size - len(self.others) :]
        body = delta[2 * n : 2 * n + 12] if self.loop.plant.has_load else np.zeros(12)
        pose = s.position + body[:3], pin.exp3(body[3:6]) @ s.rotation
        moved = State(s.q + delta[:n], s.v + delta[n : 2 * n], *pose, s.twist + body[6:])
        return np.r_[self.loop.pack(moved)[: self.rigid], others]

    def constraints(self, delta: np.ndarray) -> np.ndarray:
        x, plant = self._at(delta), self.loop.plant
        self.loop.evaluate(self.t, x)
        gaps = [part for grasp in plant.grasps if not grasp.compliant for part in (grasp.gap, grasp.gap_rate)]
        return np.concatenate([x[self.n : 2 * self.n] - plant.v, *gaps])

    def respond(self, delta: np.ndarray, torque: np.ndarray | float = 0.0) -> np.ndarray:
        """w = (e, ė, q, v, other states); ẇ with the torque and the law's state held; and what the law says."""
        x, loop, belief = self._at(delta), self.loop, self.loop.belief
        loop.evaluate(self.t, x)
        e, e_dot, law = belief.error.copy(), belief.error_rate.copy(), np.r_[belief.command, belief.state_rate]
        coasting = loop.observation.acceleration_for(0 * e)
        loop.drives.demand[:], belief.state_rate[:], loop.record.controlling = self.torque + torque, 0.0, False
        rate = loop.evaluate(self.t, x)
        loop.record.controlling = True
        e_ddot = coasting - (np.asarray(loop.plant.load.acceleration) if loop.plant.has_load else loop.plant.a)
        if loop.plant.has_load:
            e_ddot[3:] = np.linalg.solve(pin.Jexp3(e[3:]), e_ddot[3:])
        joints, others = slice(2 * self.n), slice(self.rigid, None)
        own, own_rate = x[others] / self.scale, rate[others] / self.scale
        return np.r_[e, e_dot, x[joints], own, e_dot, e_ddot, rate[joints], own_rate, law]


def linearise(loop: Loop, t: float, x: np.ndarray) -> LinearLoop:
    near = _Neighbourhood(loop, t, x)
    n, m, states = near.n, len(loop.belief.error), len(loop.belief.state)
    tangent = _range_and_null(_jacobian(near.constraints, np.eye(near.size)))[1]
    width = 2 * m + 2 * n + len(near.others)
    W, W_rate, law = np.split(_jacobian(near.respond, tangent), [width, 2 * width])
    by_torque = _jacobian(lambda torque: near.respond(np.zeros(near.size), torque), np.eye(n), 1e-2)[width : 2 * width]
    first, modes = 2 * m + 2 * n, len(loop.plant.modes)
    error = "object" if loop.plant.has_load else "joint"
    groups = [  # each takes the directions that the ones before it leave free
        (error, slice(0, m)),
        ("bending", slice(first, first + modes)),
        ("self-motion", slice(2 * m, 2 * m + n)),
        (error, slice(m, 2 * m)),
        ("bending", slice(first + modes, first + 2 * modes)),
        ("self-motion", slice(2 * m + n, 2 * m + 2 * n)),
        ("sensor", slice(first + 2 * modes, width - states)),
        ("controller", slice(width - states, width)),
    ]
    kinds: list[str] = []
    rows, left = [], np.eye(tangent.shape[1])
    for kind, span in groups:
        basis, null = _range_and_null(W[span] @ left)
        rows.append(basis.T @ np.eye(width)[span])
        kinds, left = kinds + [kind] * basis.shape[1], left @ null
    P = np.vstack(rows)
    back = np.linalg.inv(P @ W)
    return LinearLoop(P @ W_rate @ back, np.hstack([P @ by_torque, P[:, width - states :]]), law @ back, n, kinds)
