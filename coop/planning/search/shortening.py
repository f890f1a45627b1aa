"""The search's zigzag is made shorter and straighter, by random changes that lower a stand-in for its time."""

import cmath
import itertools
import math
from typing import NamedTuple

import numpy as np

from coop.planning.paths.coordinates import PLANAR, TILTS
from coop.planning.paths.driving import line, velocities
from coop.planning.search.space import NO_LENGTH, SearchSpace, States
from coop.planning.search.validity import PAD

MOST_TRIES = 1500  # changes that it may think of
ROOMY = 3 * PAD  # kept by a change that only gains a little
SHORTEST_LEG = 1e-3  # m
LONGEST_NUDGE = 0.6  # m. Nudges are drawn down to a tenth of that

# Costs, in metres
CORNER_COST = 0.3
TURN_COST = 0.7  # for each radian by which the team or a wheeled base turns at a corner
ROLLING_TURN = 0.3  # of that, for a base that turns on the way
LEAST_GAIN = 0.03


class _Leg(NamedTuple):
    cost: float
    direction: np.ndarray
    setting_out: list[complex]  # the velocities of the differential bases
    arriving: list[complex]


class _Change(NamedTuple):
    """What to put between two states, and the pad to keep there."""

    first: int
    last: int
    between: States
    pad: float = PAD


class _PathCost:
    """A stand-in for a path's time: its length, and more for its corners."""

    def __init__(self, space: SearchSpace, start: np.ndarray) -> None:
        self._space = space
        self._legs: dict[bytes, _Leg] = {}
        self._facing = np.exp(1j * space.coordinates.headings(start))

    def _leg(self, a: np.ndarray, b: np.ndarray) -> _Leg:
        key = a.tobytes() + b.tobytes()
        if key not in self._legs:
            space = self._space
            length = max(space.distance(a, b), NO_LENGTH)
            setting_out = velocities(space.coordinates, line(a, b, length), 0.0)
            arriving = velocities(space.coordinates, line(a, b, length), length)
            cost = length + ROLLING_TURN * TURN_COST * _turn(setting_out, arriving)
            self._legs[key] = _Leg(cost, (b - a) * space.scale / length, setting_out, arriving)
        return self._legs[key]

    def __call__(self, states: States) -> float:
        legs = [self._leg(a, b) for a, b in itertools.pairwise(states)]
        # Squares double the angles, so that to set out in reverse is no turn
        turns = 0.5 * _turn((self._facing**2).tolist(), [velocity**2 for velocity in legs[0].setting_out])
        for before, after in itertools.pairwise(legs):
            turns += math.acos(min(max(before.direction @ after.direction, -1), 1))
            turns += _turn(before.arriving, after.setting_out)
        return sum(leg.cost for leg in legs) + CORNER_COST * len(legs) + TURN_COST * turns


def _turn(before: list[complex], after: list[complex]) -> float:
    """The sum of the angles, over the bases that move."""
    return sum(abs(cmath.phase(b * a.conjugate())) for a, b in zip(before, after) if abs(a * b) > 1e-10)


def _furthest_connected(space: SearchSpace, states: States, at: int) -> int:
    for k in range(len(states) - 1, at + 1, -1):
        if space.connects(states[at], states[k]):
            return k
    return at + 1


def _without_detours(space: SearchSpace, states: States) -> States:
    kept = [states[0]]
    at = 0
    while at < len(states) - 1:
        at = _furthest_connected(space, states, at)
        if space.distance(kept[-1], states[at]) > 1e-6:
            kept.append(states[at])
    return kept


def _random_change(space: SearchSpace, states: States, random: np.random.Generator) -> _Change:
    """At a corner x, which lies between a and b."""
    k = int(random.integers(1, len(states) - 1))
    kind = random.random()
    a, x, b = states[k - 1 : k + 2]
    share = space.distance(a, x) / (space.distance(a, x) + space.distance(x, b))
    straight = a + share * (b - a)

    if kind < 0.1:  # leave it out
        return _Change(k - 1, k + 1, [])
    if kind < 0.3 and k + 2 < len(states):  # merge it with the next
        merged = x + random.random() * (b - x)
        overshoot = random.random()
        if random.random() < 0.7:
            merged += overshoot * (x - a)
        return _Change(k - 1, k + 2, [merged])
    if kind < 0.4:  # straighten its tilts and its posture
        return _Change(k - 1, k + 1, [np.r_[x[: TILTS[0]], straight[TILTS[0] :]]])
    if kind < 0.6:  # straighten about half of its coordinates, in part
        chosen = random.random(len(x)) < 0.5
        pull = chosen * min(1.5 * random.random(), 1.0)
        return _Change(k - 1, k + 1, [x + pull * (straight - x)], ROOMY)
    if kind < 0.7:  # slide it along one of its legs
        slide = random.random()
        neighbour = (a, b)[random.integers(2)]
        return _Change(k - 1, k + 1, [x + slide * (neighbour - x)])
    # Nudge it, in the plane and in the coordinates that the path uses
    used = np.ptp(states, axis=0) > 1e-9
    used[PLANAR] = not space.coordinates.stands
    size = LONGEST_NUDGE * 0.1 ** random.random()
    return _Change(k - 1, k + 1, [x + size * random.normal(size=len(x)) * used / space.scale], ROOMY)


def _is_free(space: SearchSpace, states: States, pad: float) -> bool:
    legs = itertools.pairwise(states)
    return all(space.distance(a, b) > SHORTEST_LEG and space.connects(a, b, pad) for a, b in legs)


def shorten(space: SearchSpace, states: States, random: np.random.Generator, most_work: float) -> States:
    budget = space.checker.budget
    states = _without_detours(space, states)
    if len(states) <= 2:
        return states
    began = budget.work
    cost = _PathCost(space, states[0])
    least = cost(states)
    blocked = set()
    for _ in range(MOST_TRIES):
        if len(states) <= 2:
            break
        first, last, between, pad = _random_change(space, states, random)
        changed = states[: first + 1] + between + states[last:]
        part = [states[first], *between, states[last]]
        key = np.array(part).tobytes()
        if key in blocked or cost(changed) > least - LEAST_GAIN:
            continue
        if _is_free(space, part, pad):
            states = changed
            least = cost(changed)
        else:
            blocked.add(key)
        share = (budget.work - began) / most_work
        budget.report(share)
        if share > 1:
            break
    return states
