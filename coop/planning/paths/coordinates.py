"""Coordinates in which a search needs no constraint: those of a team that carries, or of one robot by itself.

A state begins with x, y, z, a yaw and two tilts. What follows is the posture.
"""

import cmath
from typing import NamedTuple

import numpy as np

from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.planning.paths.path import Configuration

# Places in a state
Z = 2
YAW = 3
TILTS = (4, 5)
POSE_SIZE = 6
PLANAR = [0, 1, YAW]


class PlanView(NamedTuple):
    """What moves, from above. Places in the plane are complex numbers, and the keys are the robots' numbers."""

    centre: complex  # the object's, or the lone robot's
    places: dict[int, complex]
    headings: dict[int, float]


class Freedom(NamedTuple):
    """Coordinates that a stage of the search sets free, beside x, y and yaw."""

    coordinates: list[int]
    share: float = 1.0  # of the work


class Coordinates:
    """
    Attributes:
        subject: What moves, in words.
        start: The state of the team's start.
        mobile: The robots whose bases move. `wheeled` are the differential ones among them.
        leader: A differential base whose own x and y are the state's, and with which all that moves turns; or None.
        roams: Whether no fixed base ties it to one place.
        stands: Whether x, y and yaw cannot change at all.
    """

    team: Team
    subject: str
    start: np.ndarray
    mobile: list[int]
    wheeled: list[int]
    leader: int | None = None
    roams: bool
    stands: bool = False

    def plan_view(self, x: np.ndarray) -> PlanView:
        raise NotImplementedError

    def configuration(self, x: np.ndarray, headings: np.ndarray | None = None) -> Configuration:
        """With `headings`, the differential bases are turned to those. Raises Blocked if the joints cannot."""
        raise NotImplementedError

    def turned(self, x: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """x, with the differential bases turned on the spot to these headings."""
        raise NotImplementedError

    def shifted(self, x: np.ndarray, shift: np.ndarray, driving: bool) -> np.ndarray:
        """x after a straight move. The bases stand, or if `driving` go along as far as they can without turning."""
        raise NotImplementedError

    def freedoms(self) -> list[Freedom]:
        """The likeliest to help come first, and the last has them all."""
        raise NotImplementedError

    def limits(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that a search tries of each coordinate but x and y, between these states."""
        raise NotImplementedError

    def axes(self, x: np.ndarray) -> list[complex]:
        """The level directions in which it is natural to set out."""
        headings = [cmath.exp(1j * heading) for heading in self.plan_view(x).headings.values()]
        return [heading * turn for turn in (-1, 1, 1j, -1j) for heading in headings]

    def headings(self, x: np.ndarray) -> np.ndarray:
        """Of the differential bases, where they need not roll."""
        headings = self.plan_view(x).headings
        return np.array([headings[i] for i in self.wheeled])

    def position(self, x: np.ndarray) -> np.ndarray:
        centre = self.plan_view(x).centre
        return np.array([centre.real, centre.imag, x[Z]])

    def placed(self, x: np.ndarray, position: np.ndarray) -> np.ndarray:
        """x, moved so that its centre is at a position."""
        shift = complex(*position[:2]) - self.plan_view(x).centre
        return np.r_[x[0] + shift.real, x[1] + shift.imag, position[2], x[YAW:]]

    def can_move(self, coordinate: int, by: float, x: np.ndarray | None = None) -> bool:
        x = np.array(self.start if x is None else x)
        x[coordinate] += by
        try:
            self.configuration(x)
        except Blocked:
            return False
        return True


def with_posture_of(other: np.ndarray, x: np.ndarray) -> np.ndarray:
    """x's place and yaw, with another state's height, tilts and posture."""
    changed = other.copy()
    changed[PLANAR] = x[PLANAR]
    return changed


def rolled(step: complex, heading: float) -> complex:
    """The part of a step in the plane that wheels with this heading can make."""
    ahead = cmath.exp(1j * heading)
    return ahead * (step / ahead).real
