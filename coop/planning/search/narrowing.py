"""A narrow posture, in which a team passes doors: its bases in line with the load, say, or a robot's arm folded."""

import contextlib
import math

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import YAW, with_posture_of
from coop.planning.paths.driving import line
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import PathPiece
from coop.planning.search.passages import QUARTER_TURN, narrowest_way
from coop.planning.search.space import DEGREES, SearchSpace, extents

TRIES = 500
DETOUR_TRIES = 60  # for a posture between two others
OUTLINE_WORK = 1.0
LARGEST_CHANGE = 0.5  # of a coordinate's range. Changes are drawn down to a twentieth of that
MOST_CHANGED = 3  # coordinates at once
CHANCE_OF_LEAP = 0.4  # that a change draws a new place for one base, and turns that along the length
WORTHWHILE = 0.05  # m of width
FEWEST_SAMPLES = 9

# Costs, in metres of width
STICKING_OUT = 0.5  # for each metre by which a solid reaches aside, on average
CHANGE_COST = 0.03  # for each metre of distance from the given posture


def changes_posture(space: SearchSpace, a: np.ndarray, b: np.ndarray) -> None:
    """Raises Blocked unless the joints can go straight from one state to another, were there no obstacle."""
    curve = line(a, b, 1.0)
    piece = PathPiece(lambda u: space.coordinates.configuration(curve(u)), np.linspace(0, 1, FEWEST_SAMPLES))
    space.checker.in_the_open().motion(piece)


def posture_between(space: SearchSpace, a: np.ndarray, b: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    """One by way of which a's posture changes to b's, as a tucked arm must be lifted before it unfolds.

    None if it can change straight, or if none is found.
    """
    b = with_posture_of(b, a)
    with contextlib.suppress(Blocked):
        changes_posture(space, a, b)
        return None
    free = space.coordinates.freedoms()[-1].coordinates
    low, high = space.coordinates.limits(np.array([a, b]))
    for attempt in range(DETOUR_TRIES):
        x = a + random.random() * (b - a)
        size = LARGEST_CHANGE * (attempt + 1) / DETOUR_TRIES
        x[free] = (x + size * (high - low) * random.uniform(-1, 1, len(x))).clip(low, high)[free]
        with contextlib.suppress(Blocked):
            space.checker.in_the_open().pose(space.coordinates.configuration(x))
            changes_posture(space, a, x)
            changes_posture(space, x, b)
            return x
    return None


def narrow_posture(space: SearchSpace, x: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    """One that x can change to, with its differential bases heading along its length; None if that gains little."""
    across, width = narrowest_way(space, x)
    found = []
    for angle in _ways_across(space, x, across + x[YAW]):
        for narrow_width, posture in reversed(_Narrowing(space, x, angle).improvements(random)):
            if narrow_width > width - WORTHWHILE:
                break
            try:
                changes_posture(space, x, posture)
            except Blocked:
                continue
            found.append((narrow_width, posture))
            break
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _ways_across(space: SearchSpace, x: np.ndarray, narrowest: float) -> list[float]:
    """Across a long object, and across the team if that is another way. A lone robot's is across its base."""
    checker = space.checker
    numbers = [k for k, piece in enumerate(checker.scene.pieces) if piece.kind == "object" and checker.moving[k]]
    if not numbers:
        return [x[YAW] + QUARTER_TURN]
    poses = checker.scene.poses(*space.coordinates.configuration(x))[numbers]
    angles = DEGREES + np.angle(space.coordinates.axes(x)[-1])
    reach = extents([checker.scene.pieces[k] for k in numbers], poses, angles)[0]
    of_object = float(angles[(reach[:180] + reach[180:]).round(6).argmin()])
    if abs(math.remainder(of_object - narrowest, math.pi)) < QUARTER_TURN / 3:
        return [of_object]
    return [of_object, narrowest]


class _Narrowing:
    """A random descent on the width in one level direction."""

    def __init__(self, space: SearchSpace, start: np.ndarray, across: float) -> None:
        self._space = space
        self._start = start
        self._across = across
        self._checker = space.checker.in_the_open()
        self._free = space.coordinates.freedoms()[-1].coordinates
        self._low, self._high = space.coordinates.limits(start[None])

    def _askew(self, headings: np.ndarray) -> np.ndarray:
        """The least turns that head bases along the length, forwards or in reverse."""
        return (self._across - headings) % math.pi - QUARTER_TURN

    def _in_line(self, x: np.ndarray) -> np.ndarray:
        """With the differential bases so turned."""
        coordinates = self._space.coordinates
        if coordinates.leader is not None:
            return x
        headings = coordinates.headings(x)
        return coordinates.turned(x, headings + self._askew(headings))

    def _with_base_elsewhere(self, formation: Formation, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        robot = int(random.choice(formation.mobile))
        span = formation.base_spans[robot]
        x = x.copy()
        x[span] = random.uniform(self._low[span], self._high[span]) * [1, random.random(), 0]
        x[span.stop - 1] += self._askew(np.array(formation.plan_view(x).headings[robot]))
        return x

    def _measure(self, x: np.ndarray) -> tuple[float, float]:
        """Its cost and its width."""
        space = self._space
        space.checker.budget.spend(OUTLINE_WORK)
        across = self._across
        if space.coordinates.leader is not None:  # it can only drive along its heading
            across = space.coordinates.headings(x)[0] + QUARTER_TURN
        reach = space.reach(x, np.array([across, across + math.pi]))
        width = float(reach.max(axis=0).sum())
        sticking_out = float(reach.max(axis=1).mean())
        return width + STICKING_OUT * sticking_out + CHANGE_COST * space.distance(self._start, x), width

    def _changed(self, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
        coordinates = self._space.coordinates
        can_leap = bool(coordinates.mobile) and coordinates.leader is None
        if isinstance(coordinates, Formation) and can_leap and random.random() < CHANCE_OF_LEAP:
            return self._with_base_elsewhere(coordinates, x, random)
        count = min(int(random.integers(1, MOST_CHANGED + 1)), len(self._free))
        first = int(random.integers(len(self._free)))
        chosen = np.take(self._free, range(first, first + count), mode="wrap")  # neighbours belong to one robot
        size = LARGEST_CHANGE * 0.05 ** random.random()
        changed = x.copy()
        changed[chosen] += size * (self._high - self._low)[chosen] * random.normal(size=count)
        changed[chosen] = changed[chosen].clip(self._low[chosen], self._high[chosen])
        return self._in_line(changed)

    def improvements(self, random: np.random.Generator) -> list[tuple[float, np.ndarray]]:
        """Ever better states, each after its width."""
        best = self._start
        least = math.inf
        found = []
        for attempt in range(TRIES if self._free else 0):
            x = self._changed(best, random) if attempt else self._in_line(best)
            try:
                cost, width = self._measure(x)
                if cost >= least:
                    continue
                configuration = self._space.coordinates.configuration(x)
                self._checker.pose(configuration)
                self._checker.strength([configuration])
            except Blocked:
                continue
            best = x
            least = cost
            found.append((width, x))
        return found
