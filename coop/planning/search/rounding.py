"""The corners of a path are rounded where there is room, so that the team need not stop at them."""

import bisect
import itertools
from collections.abc import Collection, Iterator

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.driving import Curve, DrivenCurve, spin
from coop.planning.paths.path import Configuration, PathPiece
from coop.planning.search.space import SearchSpace, States
from coop.planning.search.validity import PAD

ROUNDING_PAD = 0.3 * PAD
SAME_HEADING = 1e-6  # rad
SMALLEST_RADIUS = 0.02  # m, along each of a corner's edges
SHRINKING = 0.7  # of a radius that is blocked
MOST_OF_EDGE = 0.9  # that a rounding takes,
SHARED_EDGE = 0.5  # and of an edge that leads to another corner


def _blend(corner: np.ndarray, slope: np.ndarray, change: np.ndarray, radius: float) -> Curve:
    """From one slope to another, for u from 0 to 2 radius. Its curvature rises from zero and falls as (1 − t²)²."""

    def curve(u: float) -> np.ndarray:
        t = u / radius - 1
        return corner + radius * (t * slope + change * (5 + 16 * t + 15 * t**2 - 5 * t**4 + t**6) / 32)

    return curve


def _rounding(space: SearchSpace, before: DrivenCurve, after: DrivenCurve, radius: float) -> DrivenCurve | None:
    """The widest that is free."""
    corner = after.curve(0.0)
    behind = before.curve(before.length - 1)
    slope = corner - behind
    change = after.curve(1.0) + behind - 2 * corner
    while radius > SMALLEST_RADIUS:
        headings = [before.headings(before.length - radius), after.headings(radius)]
        try:
            drive = DrivenCurve(space.coordinates, _blend(corner, slope, change, radius), 2 * radius, headings[0])
            if not np.allclose([drive.headings(0.0), drive.headings(2 * radius)], headings, rtol=0, atol=SAME_HEADING):
                return None  # a base reverses here, or sets off
            samples = np.linspace(0, 2 * radius, 5 + int(5 * radius))
            space.checker.motion(PathPiece(drive.at, samples), ROUNDING_PAD)
            return drive
        except Blocked:
            radius *= SHRINKING
    return None


def _joined(pieces: list[PathPiece]) -> PathPiece:
    starts = np.cumsum([0.0, *(np.ptp(piece.first_samples) for piece in pieces)]).tolist()

    def at(u: float) -> Configuration:
        k = min(bisect.bisect_right(starts, u), len(pieces)) - 1
        return pieces[k].at(u - starts[k] + pieces[k].first_samples[0])

    samples = [np.linspace(a, b, 4 + int(10 * (b - a)), endpoint=False) for a, b in itertools.pairwise(starts)]
    return PathPiece(at, np.concatenate([*samples, starts[-1:]]))


def _bends(space: SearchSpace, edges: list[DrivenCurve], through: Collection[int]) -> Iterator[DrivenCurve | None]:
    """At each corner between the edges: its rounding, which may have no length, or None for a stop."""
    used = 0.0  # of the edge, by the rounding before it
    for corner, (edge, following) in enumerate(itertools.pairwise(edges), 1):
        bend = None
        if corner not in through:
            is_shared = corner + 1 < len(edges) and corner + 1 not in through
            behind = MOST_OF_EDGE * (edge.length - used)
            ahead = following.length * (SHARED_EDGE if is_shared else MOST_OF_EDGE)
            bend = _rounding(space, edge, following, min(behind, ahead))
        elif np.allclose(edge.headings(edge.length), following.headings(0.0), rtol=0, atol=SAME_HEADING):
            bend = DrivenCurve(space.coordinates, following.curve, 0.0)
        used = bend.length / 2 if bend else 0.0
        yield bend


def is_smooth(space: SearchSpace, states: States, through: Collection[int]) -> bool:
    """Whether `rounded` would leave no stop between the ends."""
    return all(_bends(space, [space.edge(a, b) for a, b in itertools.pairwise(states)], through))


def rounded(space: SearchSpace, states: States, through: Collection[int] = ()) -> tuple[list[PathPiece], np.ndarray]:
    """The team stops at a corner that cannot be rounded, and there its differential bases turn on the spot.

    `through` has the numbers of the states that lie in a line with their neighbours, and must be met exactly.
    Returns the pieces, and the state in which they end: the last, but with those bases heading as they arrive.
    """
    coordinates = space.coordinates
    if len(states) == 1:
        return [], states[0]
    edges = [space.edge(a, b) for a, b in itertools.pairwise(states)]
    last = edges[-1]
    pieces = spin(coordinates, states[0], coordinates.headings(states[0]), edges[0].headings(0.0))
    run: list[PathPiece] = []  # since the last stop
    used = 0.0  # of the edge, by the rounding before it
    for corner, (edge, following), bend in zip(states[1:], itertools.pairwise(edges), _bends(space, edges, through)):
        if bend is None:
            pieces.append(_joined([*run, edge.piece(used)]))
            pieces += spin(coordinates, corner, edge.headings(edge.length), following.headings(0.0))
            run = []
            used = 0.0
            continue
        radius = bend.length / 2
        run.append(edge.piece(used, edge.length - radius))
        if radius:
            run.append(bend.piece())
        used = radius
    pieces.append(_joined([*run, last.piece(used)]))
    return pieces, coordinates.turned(states[-1], last.headings(last.length))
