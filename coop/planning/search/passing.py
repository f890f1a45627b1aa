"""Passing through a state without a stop, where two routes meet.

A rounded corner misses its state. So a short straight stretch is laid through the state, and the corners at the two
ends of that are rounded.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import Z
from coop.planning.paths.driving import DrivenCurve, line
from coop.planning.search.rounding import is_smooth
from coop.planning.search.space import SearchSpace, States

STRETCHES = (0.3, 0.15, 0.07, 0.03)  # of the edge on each side: the lengths that are tried in turn
SHORTEST = 0.03  # m, on each side
REVERSAL = 0.2  # the two edges' directions add up to less if the team turns back, for which it has to stop
SAME_POSE = 1e-6  # m or rad


def way_through(space: SearchSpace, before: np.ndarray, x: np.ndarray, after: np.ndarray) -> States | None:
    """Three states in a line, to stand for x between its neighbours. The object's pose at the second is as at x.

    None if the team has to stop there.
    """
    behind = space.distance(before, x)
    ahead = space.distance(x, after)
    if min(behind, ahead) < 2 * SHORTEST:
        return None
    slopes = list(_slopes(space, x, (x - before) / behind, (after - x) / ahead))
    for share, slope in itertools.product(STRETCHES, slopes):
        stretch = [x - max(share * behind, SHORTEST) * slope, x, x + max(share * ahead, SHORTEST) * slope]
        try:
            stretch = _headed_along(space, stretch, space.edge(before, x).headings(behind))
            if not _is_same_pose(space, stretch[1], x):
                continue
        except Blocked:
            continue
        states = [before, *stretch, after]
        if all(space.connects(a, b) for a, b in itertools.pairwise(states)) and is_smooth(space, states, [2]):
            return stretch
    return None


def _slopes(space: SearchSpace, x: np.ndarray, arriving: np.ndarray, leaving: np.ndarray) -> Iterator[np.ndarray]:
    """Midway between those of the two edges; and then along the team's own axes, as a door needs."""
    coordinates = space.coordinates
    midway = arriving + leaving
    if space.distance(midway, 0 * midway) < REVERSAL:
        return
    step = complex(*midway[:2])
    axes = coordinates.axes(x) if coordinates.roams else []
    if coordinates.leader is None:
        yield midway / space.distance(midway, 0 * midway)
    else:  # all that moves turns with its heading, so it can pass in no other direction
        axes = [side * np.exp(1j * coordinates.headings(x)[0]) for side in (1, -1)]
    if not axes:
        return
    axis = max(axes, key=lambda axis: (step / axis).real)
    for rise in (midway[Z], 0.0):
        slope = np.zeros(len(x))
        slope[: Z + 1] = (abs(step) * axis.real, abs(step) * axis.imag, rise)
        if slope.any():
            yield slope / space.distance(slope, 0 * slope)


def _headed_along(space: SearchSpace, stretch: States, arriving: np.ndarray) -> States:
    """With the differential bases heading along it, forwards or in reverse as they arrive."""
    coordinates = space.coordinates
    first, x, last = stretch
    length = space.distance(first, last)
    drive = DrivenCurve(coordinates, line(first, last, length), length, arriving)
    places = (0.0, space.distance(first, x), length)
    return [coordinates.turned(state, drive.headings(u)) for state, u in zip(stretch, places)]


def _is_same_pose(space: SearchSpace, a: np.ndarray, b: np.ndarray) -> bool:
    one = space.coordinates.configuration(a)
    other = space.coordinates.configuration(b)
    return bool(np.abs(one._replace(q=other.q).flat() - other.flat()).max() < SAME_POSE)
