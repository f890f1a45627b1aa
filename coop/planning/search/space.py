"""What the search and the smoothing share: coordinates, a distance in them, and the motion between two states."""

import collections
import copy
import math
from typing import Self

import numpy as np

from coop.model.contact.scene_solids import SceneSolid
from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import YAW, Coordinates
from coop.planning.paths.driving import DrivenCurve, line, spin
from coop.planning.search.validity import ValidityChecker

POSTURE_SCALE = 0.6  # m for each radian of a tilt or a posture
YAW_SCALE = 0.6  # of the team's radius, for each radian of yaw
LEAST_YAW_SCALE = 0.3  # m
NO_LENGTH = 1e-9  # m: what an edge between two equal states is given
BLOCKED_WORK = 0.5
DEGREES = np.arange(360) * math.tau / 360

States = list[np.ndarray]


def extents(pieces: list[SceneSolid], poses: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Pieces × angles: how far each solid reaches from the origin in each of these level directions."""
    ways = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
    return np.array([piece.solid.support(ways @ X[:3, :3]) + ways @ X[:3, 3] for piece, X in zip(pieces, poses)])


class SearchSpace:
    """
    Attributes:
        movers: The solids that move.
        radius: How far they reach from their centre, seen from above, at the start.
        obstructions: Counts what has been in the way.
    """

    def __init__(self, coordinates: Coordinates, checker: ValidityChecker) -> None:
        self.coordinates = coordinates
        self.checker = checker
        self.movers = [piece for piece, moves in zip(checker.scene.pieces, checker.moving) if moves]
        self.radius = float(self.reach(coordinates.start, DEGREES).max(initial=0.0))
        self.scale = np.r_[np.ones(3), np.full(len(coordinates.start) - 3, POSTURE_SCALE)]
        self.scale[YAW] = max(YAW_SCALE * self.radius, LEAST_YAW_SCALE)
        self.obstructions: collections.Counter[str] = collections.Counter()

    def checked_by(self, checker: ValidityChecker) -> Self:
        space = copy.copy(self)
        space.checker = checker
        space.obstructions = collections.Counter()
        return space

    def eased(self, ends: States) -> Self:
        """Near each of these states it asks no more clearance than there is."""
        return self.checked_by(self.checker.eased([self.coordinates.configuration(x) for x in ends]))

    def reach(self, x: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Movers × angles: how far each reaches from the centre in each of these level directions."""
        poses = self.checker.scene.poses(*self.coordinates.configuration(x))[self.checker.moving]
        poses[:, :3, 3] -= self.coordinates.position(x)
        return extents(self.movers, poses, angles)

    def distance(self, a: np.ndarray, b: np.ndarray) -> float:
        return math.hypot(*((a - b) * self.scale))

    def edge(self, a: np.ndarray, b: np.ndarray) -> DrivenCurve:
        length = max(self.distance(a, b), NO_LENGTH)
        return DrivenCurve(self.coordinates, line(a, b, length), length)

    def is_free(self, x: np.ndarray) -> bool:
        try:
            self.checker.pose(self.coordinates.configuration(x))
        except Blocked as why:
            self._count(why)
            return False
        return True

    def check_edge(self, a: np.ndarray, b: np.ndarray, pad: float | None = None) -> None:
        """Raises Blocked. Differential bases turn on the spot from a's headings to their tracks, and then to b's."""
        coordinates = self.coordinates
        edge = self.edge(a, b)
        self.checker.motion(edge.piece(), pad)
        for x, u in ((a, 0.0), (b, edge.length)):
            for piece in spin(coordinates, x, coordinates.headings(x), edge.headings(u)):
                self.checker.motion(piece, pad)

    def connects(self, a: np.ndarray, b: np.ndarray, pad: float | None = None) -> bool:
        try:
            self.check_edge(a, b, pad)
        except Blocked as why:
            self._count(why)
            return False
        return True

    def _count(self, why: Blocked) -> None:
        self.checker.budget.spend(BLOCKED_WORK)
        self.obstructions[str(why)] += 1

    def commonest_obstructions(self) -> str:
        total = self.obstructions.total()
        commonest = self.obstructions.most_common(3)
        return "; ".join(f"{why} ({count / total:.0%} of the tries)" for why, count in commonest)
