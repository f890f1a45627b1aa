"""The barrier function by which `qp` keeps a clearance from obstacles.

It follows "High-order Barrier Functions: Robustness, Safety and Performance-Critical Control", arXiv:2104.00101, of
which only the abstract and opening were read.
"""

from dataclasses import dataclass

import numpy as np

from coop.control.laws.qp_limits import Bounds
from coop.control.observation import Observation
from coop.errors import InputError

FASTEST_APPROACH = 4.0  # m/s: an obstacle is left out while it is too far away to matter at this speed
IMMOVABLE = 1e-6  # of a distance's gradient, as for a fixed base


@dataclass(frozen=True)
class ClearanceBarrier:
    """ḧ + 2p ḣ + p² h ≥ 0 for h = d − clearance, at each corner of the object and of every link.

    This is a barrier function of second order with linear gains; see arXiv:2104.00101 for those of high order.
    From h ≥ 0 and ḣ + p h ≥ 0 it keeps both, so a part nears an obstacle at a speed of at most p h.
    """

    clearance: float
    rate: float  # p

    def bounds(self, s: Observation) -> Bounds:
        """On (q̈, ν̇)."""
        p = self.rate
        near = s.clearance(links=True, within=self.clearance + 2 * FASTEST_APPROACH / p).corners()
        least = -near.bias - 2 * p * near.rate - p * p * (near.distance - self.clearance)
        movable = np.linalg.norm(near.gradient, axis=1) > IMMOVABLE
        return Bounds(near.gradient[movable], least[movable], np.full(movable.sum(), np.inf))


def refuse_contact(s: Observation, what: str) -> None:
    if s.team.has_contact and s.team.obstacles:
        raise InputError(f"{what} keeps the object off every obstacle, so it cannot go with plant.contact")
