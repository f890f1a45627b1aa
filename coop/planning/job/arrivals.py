"""Postures in which the team holds the object at a pose, each with its way in.

The start's posture is tried first. Whichever robot is then in the way draws another of its own, from ever further
off, while the others keep theirs.
"""

import collections
import math
from collections.abc import Callable, Iterator

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import POSE_SIZE, with_posture_of
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import Configuration
from coop.planning.search.narrowing import changes_posture
from coop.planning.search.search import check_can_drive_off
from coop.planning.search.space import SearchSpace
from coop.planning.search.validity import PAD, ValidityChecker
from coop.planning.search.ways_out import WayOut, any_way_out, way_out

TRIES = 80  # for each robot, at each clearance
NARROW_TRIES = 15  # over so many, they spread from the start's posture to the whole range
COSTLY_TRY = 6  # so many count for a posture that is refused only for its motions
CHANCE_TO_CHANGE = 0.7  # of each coordinate, in one try
CLEARANCES = (0.5, 0.1)  # shares of the full clearance, which links are allowed in turn if they find none with all

Afterwards = Callable[[Configuration], object]  # raises Blocked if the job cannot go on from there


class Arrivals:
    """If `strict`, a posture needs a straight way out, and the joints must reach it from the start with no jump.

    If the team also `travels`, and does not just move its arms, its wheels must be able to drive off from there.
    """

    def __init__(
        self, space: SearchSpace, formation: Formation, strict: bool, travels: bool, random: np.random.Generator
    ) -> None:
        self._space = space
        self._formation = formation
        self._strict = strict
        self._travels = travels
        self._random = random

    def state(self, pose: Configuration) -> np.ndarray:
        """With the start's posture."""
        formation = self._formation
        angles = formation.angles(pose.rotation)
        angles[1:] *= np.abs(angles[1:]) > 1e-12  # or a rounding error would make a tilt a coordinate of the search
        return formation.placed(np.r_[pose.position, angles, formation.start[POSE_SIZE:]], pose.position)

    def at(self, pose: Configuration, place: str, afterwards: Afterwards | None = None) -> Iterator[WayOut]:
        """The likeliest first. Raises Blocked if there is none."""
        checker = self._space.checker
        checker.gaps(pose, place, among=checker.with_object)
        refusals: list[Blocked] = []
        for clearance in (checker.demands.clearance + PAD, *(checker.demands.clearance * np.array(CLEARANCES))):
            confined = checker.confined(pose, clearance, checker.with_object)
            found = False
            for way in self._drawn(confined, pose, afterwards, refusals):
                found = True
                yield way
            if found:
                return
            if not any(" meets " in str(why) for why in refusals):
                break
        counts = collections.Counter(map(str, refusals))
        causes = "; ".join(f"{why} ({count / len(refusals):.0%} of the tries)" for why, count in counts.most_common(3))
        raise Blocked(f"no posture was found that holds the object at {place}: {causes}", refusals[-1].robots)

    def _drawn(
        self, checker: ValidityChecker, pose: Configuration, afterwards: Afterwards | None, refusals: list[Blocked]
    ) -> Iterator[WayOut]:
        """Until a robot has used up its tries. What stood in the way is added to `refusals`."""
        formation = self._formation
        everyone = [i for i in range(len(formation.team.robots)) if len(formation.posture_of(i))]
        tries = collections.Counter[int]()
        x = self.state(pose)
        while max(tries.values(), default=0) < TRIES:
            cost = 1
            try:
                configuration = formation.configuration(x)
                checker.pose(configuration, PAD)
                checker.strength([configuration])
                cost = COSTLY_TRY
                yield self.way_in(x, afterwards)
                changing = everyone
            except Blocked as why:
                refusals.append(why)
                changing = sorted(set(why.robots) & set(everyone), key=tries.__getitem__)[:1]
            if not changing:
                return
            for i in changing:
                tries[i] += cost
                x = formation.placed(self._redrawn(x, i, tries[i]), pose.position)

    def _redrawn(self, x: np.ndarray, robot: int, tries: int) -> np.ndarray:
        formation = self._formation
        random = self._random
        own = formation.posture_of(robot)
        spread = min(tries / NARROW_TRIES, 1.0) * math.sqrt(random.random())
        x = x.copy()
        x[own] = spread * formation.posture_range[own - POSE_SIZE] * random.uniform(-1, 1, len(own))
        x[own] *= random.random(len(own)) < CHANCE_TO_CHANGE
        return x

    def way_in(self, x: np.ndarray, afterwards: Afterwards | None = None) -> WayOut:
        """To a state that is itself allowed. Raises Blocked."""
        formation = self._formation
        if self._strict:
            target = with_posture_of(x, formation.start) if formation.roams else x
            changes_posture(self._space, formation.start, target)
        if afterwards:
            afterwards(formation.configuration(x))
        return self.way_out(x)

    def way_out(self, x: np.ndarray) -> WayOut:
        if not self._strict:
            return any_way_out(self._space, x, self._travels)
        way = way_out(self._space, x, self._travels)
        if self._travels and self._formation.wheeled and self._formation.roams:
            check_can_drive_off(self._space, way.end)
        return way
