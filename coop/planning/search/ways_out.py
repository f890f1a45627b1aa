"""The way out of a contact or a tight place: off along the contacts' normals, and then straight on until there is room.

Backwards, it is the way in. On it, less than the full clearance is kept.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import Coordinates
from coop.planning.paths.path import PathPiece
from coop.planning.search.search import distinct_ways, level_ways
from coop.planning.search.space import SearchSpace
from coop.planning.search.validity import PAD, NearPair, ValidityChecker

TOUCHING = 0.005  # m: the object is lifted off what is as near as this
SPARE = 0.005  # m, beyond the clearance and the pad
UP = np.array([0.0, 0.0, 1.0])
LEVEL = 1e-9  # m: a shift with no more of a level part leaves the bases where they are

# What is tried in turn: the height of the lift, and the clearance on the way, as shares of the full clearance
TRIES = (
    *((height, 1) for height in (1, 1.5, 2.2)),
    *((height, 0.5) for height in (1, 1.3, 1.7, 0.5, 2.2, 3.3)),
    *((height, 0.1) for height in (1, 1.3, 0.5, 0.2, 2, 3, 5)),
    *((0, share) for share in (1, 0.5, 0.1)),
)

# The lengths of a straight move that are tried
SHORTEST = 0.04  # m
LONGER = 1.4
BEYOND = 0.5  # m: the longest is so much more than the diameter of what moves
INTO_THE_OPEN = (0.1, 0.25, 0.4, 0.6)  # m: a place is in the open if all these are free, along some level line
SAMPLE_SPACING = 0.2  # m


class StraightMove(NamedTuple):
    shift: np.ndarray
    driving: bool  # whether the bases go along


class WayOut(NamedTuple):
    """From a `state`. It has no legs if there is room there, or if none was found."""

    coordinates: Coordinates
    state: np.ndarray
    legs: tuple[StraightMove, ...] = ()

    @property
    def end(self) -> np.ndarray:
        x = self.state
        for leg in self.legs:
            x = self.coordinates.shifted(x, *leg)
        return x

    def then(self, shift: np.ndarray, driving: bool) -> "WayOut":
        return self._replace(legs=(*self.legs, StraightMove(shift, driving)))

    def pieces(self) -> list[PathPiece]:
        return [self._piece(k) for k in range(len(self.legs))]

    def pieces_in(self) -> list[PathPiece]:
        return [piece.backwards() for piece in reversed(self.pieces())]

    def _piece(self, k: int) -> PathPiece:
        coordinates = self.coordinates
        x = self._replace(legs=self.legs[:k]).end
        shift, driving = self.legs[k]
        samples = np.linspace(0, 1, 3 + int(math.hypot(*shift) / SAMPLE_SPACING))
        return PathPiece(lambda u: coordinates.configuration(coordinates.shifted(x, u * shift, driving)), samples)


def way_out(space: SearchSpace, x: np.ndarray, travels: bool = True) -> WayOut:
    """Raises Blocked if there is too little room at x, and no such way to more.

    For what `travels` on from there, the way leads into the open if it can: not just to room behind a shelf's lip.
    """
    standing = WayOut(space.coordinates, x)
    if space.is_free(x):
        return standing
    for to_the_open in (True, False) if travels and space.coordinates.roams else (False,):
        search = _WaySearch(space, standing, to_the_open)
        for height, share in TRIES:
            clearance = share * space.checker.demands.clearance
            for lifted in search.lifts(height, clearance):
                if found := search.straight_on(lifted, clearance):
                    return found
    first = search.refusals[0] if search.refusals else "it cannot move"
    robots = [robot for why in search.refusals for robot in why.robots]
    raise Blocked(f"there is no straight way out: {first}", robots)


def any_way_out(space: SearchSpace, x: np.ndarray, travels: bool = True) -> WayOut:
    """With no legs, if there is no way."""
    try:
        return way_out(space, x, travels)
    except Blocked:
        return WayOut(space.coordinates, x)


class _WaySearch:
    def __init__(self, space: SearchSpace, standing: WayOut, to_the_open: bool) -> None:
        self._to_the_open = to_the_open
        self._space = space
        self._standing = standing
        self._near = space.checker.near_pairs(space.coordinates.configuration(standing.state))
        self.refusals: list[Blocked] = []

    @contextlib.contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except Blocked as why:
            self.refusals.append(why)

    def _has_room(self, x: np.ndarray) -> bool:
        space = self._space
        if not space.is_free(x):
            return False
        if not self._to_the_open:
            return True
        position = space.coordinates.position(x)
        return any(
            all(space.is_free(space.coordinates.placed(x, position + length * way)) for length in INTO_THE_OPEN)
            for way in level_ways(space, x)
        )

    def _confined(self, way: WayOut, clearance: float) -> ValidityChecker:
        """For a leg that is to follow that way."""
        return self._space.checker.confined(self._space.coordinates.configuration(way.end), clearance)

    def lifts(self, height: float, clearance: float) -> Iterator[WayOut]:
        """Off all that the object touches at once, and off each by itself."""
        touching = [pair for pair in self._near if pair.has_object and pair.gap < TOUCHING]
        if not height:
            yield self._standing
        if not (height and touching):
            return
        checker = self._confined(self._standing, clearance)
        for shift in _lifts(touching, height * (self._space.checker.demands.clearance + PAD + SPARE)):
            for driving in (False, True) if math.hypot(*shift[:2]) > LEVEL else (False,):
                lifted = self._standing.then(shift, driving)
                with self._trying():
                    checker.motion(lifted.pieces()[-1])
                    yield lifted
                    break

    def straight_on(self, way: WayOut, clearance: float) -> WayOut | None:
        """The way itself if it ends with room; or else with the shortest straight move after it that does."""
        space = self._space
        x = way.end
        if way.legs and self._has_room(x):
            return way
        checker = self._confined(way, clearance)
        longest = 2 * space.radius + BEYOND
        best = None
        for direction in self._directions(x):
            for driving in (True, False) if math.hypot(*direction[:2]) > LEVEL else (False,):
                with self._trying():
                    length = self._length_to_room(checker, x, StraightMove(direction, driving), longest)
                    if length is not None:
                        onward = way.then(length * direction, driving)
                        checker.motion(onward.pieces()[-1])
                        best = onward
                        longest = length
                    break
        return best

    def _directions(self, x: np.ndarray) -> list[np.ndarray]:
        """Away from what is near and along its faces, and those that come naturally."""
        along = [np.cross(pair.away, UP) for pair in self._near]
        along = [side * way / math.hypot(*way) for way in along if math.hypot(*way) > 0.1 for side in (1, -1)]
        return distinct_ways([*(pair.away for pair in self._near), *along, *level_ways(self._space, x), UP])

    def _length_to_room(
        self, checker: ValidityChecker, x: np.ndarray, unit: StraightMove, longest: float
    ) -> float | None:
        """None if it is not less than `longest`. Raises Blocked if something is in the way first."""
        coordinates = self._space.coordinates
        length = SHORTEST
        while length < longest:
            moved = coordinates.shifted(x, length * unit.shift, unit.driving)
            if self._has_room(moved):
                return length
            checker.pose(coordinates.configuration(moved))
            length *= LONGER
        return None


def _lifts(touching: list[NearPair], height: float) -> list[np.ndarray]:
    normals = np.array(distinct_ways([pair.away for pair in touching]))
    normals[np.abs(normals) < 1e-6] = 0.0  # or a differential base would be asked to creep sideways
    singly = [height * normal for normal in sorted(normals, key=lambda normal: -normal[2])]
    if len(normals) == 1:
        return singly
    together = np.linalg.lstsq(normals, np.full(len(normals), height), rcond=0.2)[0]
    return [together, *singly] if math.hypot(*together) > height / 2 else singly
