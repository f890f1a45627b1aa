"""The stages of a search. The first follows a guide through the site, in a few postures; later ones set more free."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coop.planning.paths.coordinates import PLANAR, POSE_SIZE, TILTS, with_posture_of
from coop.planning.search.gaps import Gaps, find_gaps
from coop.planning.search.guide import SiteFromAbove, SiteGuide
from coop.planning.search.narrowing import narrow_posture, posture_between
from coop.planning.search.passages import Passages, narrowest_way
from coop.planning.search.sample_boxes import CoordinateBox, GuidedBox, SampleBox
from coop.planning.search.space import SearchSpace, States, extents

GUIDED_SHARE = 8.0  # of the work, for the stage that follows a guide
GUIDE_WORK = 500
SAME_POSTURE = 1e-6  # m
OTHER_TILT = 0.5  # rad: if the goal is tilted by more, it has a narrow posture of its own
ROOMY = 0.5  # m beyond the team's diameter: a wider gap is no passage

# The box that is searched
BORDER = 0.5  # m
DETOUR = 0.3  # of the distance to the goal
RANGE_STEPS = 12  # in which the range of a coordinate is probed
WIDER = 1.5  # than what was probed, in a wide stage, since one coordinate may make room for another


class Layer(NamedTuple):
    """A state that gives a sample all the coordinates which are not drawn."""

    posture: np.ndarray
    passages: Passages


class Stage(NamedTuple):
    """A state is drawn from the box, and from one of the layers."""

    box: SampleBox
    layers: list[Layer]
    share: float  # of the work


def stages(space: SearchSpace, start: np.ndarray, goals: States, random: np.random.Generator) -> Iterator[Stage]:
    """Each is worked out only when it is asked for."""
    coordinates = space.coordinates
    ends = np.array([start, *goals])
    gaps = Gaps(np.zeros(0), np.zeros(0))
    if coordinates.mobile:
        gaps = find_gaps(space.checker.scene, 2 * space.radius + ROOMY)
    postures = [start]
    if space.distance(start, with_posture_of(goals[0], start)) > SAME_POSTURE:
        if (between := posture_between(space, start, goals[0], random)) is not None:
            postures.append(between)
        postures.append(goals[0])

    if coordinates.roams:
        narrow = [narrow_posture(space, x, random) for x in _of_distinct_tilts(postures)]
        postures[1:1] = [x for x in narrow if x is not None]
        guide = _guide(space, ends, min(narrowest_way(space, x)[1] for x in postures))
        yield Stage(GuidedBox(space, guide, ends), _layers(space, guide.crossed(gaps), postures), GUIDED_SHARE)

    layers = _layers(space, gaps, postures)
    *some, every = coordinates.freedoms()
    if not coordinates.stands:
        yield Stage(_box(space, ends, [], wide=False), layers, 1.0)
    for free, share in {tuple(freedom.coordinates): freedom.share for freedom in some if freedom.coordinates}.items():
        yield Stage(_box(space, ends, list(free), wide=False), layers, share)
    if coordinates.roams and not space.checker.demands.bounds:
        yield Stage(_box(space, ends, [], wide=True), layers, 1.0)
    yield Stage(_box(space, ends, every.coordinates, wide=True), layers, every.share)


def _of_distinct_tilts(postures: States) -> States:
    tilts = [x[list(TILTS)] for x in postures]
    return [postures[0], postures[-1]] if math.dist(tilts[0], tilts[-1]) > OTHER_TILT else postures[:1]


def _layers(space: SearchSpace, gaps: Gaps, postures: States) -> list[Layer]:
    return [Layer(posture, Passages(space, gaps, posture)) for posture in postures]


def _guide(space: SearchSpace, ends: np.ndarray, width: float) -> SiteGuide:
    checker = space.checker
    checker.budget.spend(GUIDE_WORK)
    first, last = (space.coordinates.plan_view(x).centre for x in ends[:2])
    area = _area(space, ends, wide=True)
    return SiteGuide(SiteFromAbove(checker.scene), area, (first, last), width + 2 * checker.demands.clearance)


def _area(space: SearchSpace, ends: np.ndarray, wide: bool) -> np.ndarray:
    """The least x and y, and the most: round the ends, or if `wide` over the whole site."""
    checker = space.checker
    if checker.demands.bounds:
        return np.reshape(checker.demands.bounds, (2, 2))
    points = np.array([space.coordinates.position(x)[:2] for x in ends])
    border = max(space.radius, DETOUR * math.hypot(*np.ptp(points, axis=0))) + BORDER
    obstacles = [piece for piece in checker.scene.pieces if piece.kind == "obstacle"]
    area = np.array([points.min(axis=0) - border, points.max(axis=0) + border])
    if wide and space.coordinates.roams and obstacles:
        poses = np.array([piece.placement for piece in obstacles])
        reach = extents(obstacles, poses, np.arange(4) * math.pi / 2).max(axis=0)
        reach += space.radius + checker.demands.clearance + BORDER
        area = np.array([np.minimum(area[0], -reach[2:]), np.maximum(area[1], reach[:2])])
    return area


def _range(space: SearchSpace, x: np.ndarray, k: int, way: float) -> float:
    """A little more than the arms let coordinate k go from x, by itself; at most to the end of `way`."""
    for share in np.arange(1, RANGE_STEPS + 1) / RANGE_STEPS:
        if not space.coordinates.can_move(k, share * way, x):
            return share * way
    return way


def _box(space: SearchSpace, ends: np.ndarray, free: list[int], wide: bool) -> CoordinateBox:
    """Of x, y and yaw, and of the `free` coordinates."""
    coordinates = space.coordinates
    low, high = coordinates.limits(ends)
    area = _area(space, ends, wide)
    low[:2] = np.minimum(area[0], ends[:, :2].min(axis=0))
    high[:2] = np.maximum(area[1], ends[:, :2].max(axis=0))
    is_drawn = np.isin(np.arange(len(low)), free)
    is_drawn[PLANAR] = not coordinates.stands
    high[~is_drawn] = low[~is_drawn]

    wider = WIDER if wide else 1.0
    for k in np.flatnonzero(is_drawn[:POSE_SIZE]).tolist():
        if coordinates.roams and k in PLANAR:
            continue
        least = min(x[k] + wider * _range(space, x, k, low[k] - x[k]) for x in ends)
        most = max(x[k] + wider * _range(space, x, k, high[k] - x[k]) for x in ends)
        low[k] = max(low[k], least)
        high[k] = min(high[k], most)
    return CoordinateBox(space, low, high)
