"""The signed distance between solids, which is negative where they overlap."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from coop.geometry.box_unions import BoxUnion
from coop.geometry.queries import (
    Separation,
    hull_separation,
    nearest_point,
    surface_distance,
    surface_separation,
    surfaces_meet,
)
from coop.geometry.shapes import transformed
from coop.geometry.solids import FLOOR, TOUCH, CollisionSolid, MeshSolid

APART = 1e-6  # m: stands for a distance that is only known not to be negative
_SHIFTS = TOUCH * 1.5 ** np.arange(1, 30)  # m: the depths that are tried for a mesh
_WAYS = np.array([way for way in itertools.product((0, 1, -1), repeat=3) if any(way)], float)
_WAYS /= np.linalg.norm(_WAYS, axis=1, keepdims=True)


def separation(
    one: CollisionSolid,
    X: np.ndarray,
    other: CollisionSolid,
    Y: np.ndarray,
    above: float = math.inf,
    below: float = -math.inf,
) -> Separation:
    """Of two solids. Meshes that collide are given the depth of their hulls, which `depth` betters.

    Args:
        one: The first solid, which is neither the floor nor a BoxUnion.
        X: Its 4 × 4 pose.
        other: The second solid.
        Y: Its pose.
        above: Meshes are slow, so any distance over this (m) may be given as another that is so too.
        below: Likewise for a distance under this.

    Returns:
        The distance in metres, and the direction in which their hulls are most apart.
    """
    if other is FLOOR:
        lowest = X[2, 3] - one.support(-X[2, :3])
        return Separation(float(lowest), np.array([0.0, 0.0, -1.0]))
    if isinstance(other, BoxUnion):
        distance, k = nearest_box(one, X, other, Y, above, below)
        normal = Y[:3, 2] if k is None else hull_separation(one, X, *other.part(k, Y)).normal
        return Separation(distance, normal)
    hulls = hull_separation(one, X, other, Y)
    if not (one.is_mesh or other.is_mesh) or hulls.distance > above:
        return hulls
    if not surfaces_meet(one, X, other, Y):
        if _encloses(one, X, other, Y) or _encloses(other, Y, one, X):
            return hulls
        return Separation(_distance_apart(one, X, other, Y, hulls.distance, above, below), hulls.normal)
    if hulls.distance < -TOUCH and below <= 0 and _can_part(one, X, other, Y, 0.99 * TOUCH):
        return Separation(0.0, hulls.normal)
    return hulls


def _distance_apart(
    one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, least: float, above: float, below: float
) -> float:
    """Of two solids that do not meet, and whose hulls are `least` apart. The quick lower bounds are tried first."""
    if above <= below:  # it is only asked whether they are nearer than that
        if above < APART:
            return APART
        if not surfaces_meet(one, X, other, Y, above + APART):
            return above + APART
    elif one.is_mesh and other.is_mesh and above < math.inf:
        placed = (one, X, other, Y) if one.radius < other.radius else (other, Y, one, X)
        from_smaller_hull, _, _ = surface_separation(*placed)
        if from_smaller_hull > max(above, 0.0):
            return from_smaller_hull
    return surface_distance(one, X, other, Y, least)


def nearest_box(
    one: CollisionSolid,
    X: np.ndarray,
    union: BoxUnion,
    Y: np.ndarray,
    above: float = math.inf,
    below: float = -math.inf,
) -> tuple[float, int | None]:
    """The distance, as `separation` gives it, and the number of the box. That may be None if it is over `above`."""

    def measure(box: CollisionSolid, Z: np.ndarray, enough: float) -> float:
        return separation(one, X, box, Z, max(enough, min(above, 0.0)), below).distance

    return union.nearest(one, X, Y, measure, above, below)


def nearest_middle(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> np.ndarray:
    """The point in the world halfway between two solids, where they are nearest. The first counts as its hull."""
    if isinstance(other, BoxUnion):
        _, k = nearest_box(one, X, other, Y)
        assert k is not None
        other, Y = other.part(k, Y)
    if isinstance(other, MeshSolid):
        distance, normal, point = surface_separation(one, X, other, Y)
    else:
        distance, normal = hull_separation(one, X, other, Y)
        point = nearest_point(one, X, other, Y, normal)
    return point + normal * distance / 2


def depth(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> float:
    """Of a collision, in metres. For a mesh it is an estimate: the least shift that parts them, of those tried."""
    if isinstance(other, BoxUnion):
        _, k = nearest_box(one, X, other, Y)
        assert k is not None
        return depth(one, X, *other.part(k, Y))
    most = -separation(one, X, other, Y).distance
    if other is FLOOR or not (one.is_mesh or other.is_mesh) or is_buried(one, X, other, Y):
        return most
    for shift in _SHIFTS[most > _SHIFTS].tolist():
        if _can_part(one, X, other, Y, shift):
            return shift
    return most


def is_buried(inner: CollisionSolid, X: np.ndarray, outer: CollisionSolid, Y: np.ndarray) -> bool:
    """Whether one solid lies wholly inside a closed mesh."""
    return _encloses(outer, Y, inner, X) and not surfaces_meet(inner, X, outer, Y)


def _encloses(outer: CollisionSolid, X: np.ndarray, inner: CollisionSolid, Y: np.ndarray) -> bool:
    """Whether a mesh encloses one point of another solid. Unless their surfaces meet, it then encloses all."""
    if not isinstance(outer, MeshSolid):
        return False
    point = transformed(Y, inner.inner_point(Y[2, :3]))
    return outer.contains((point - X[:3, 3]) @ X[:3, :3])


def _meet(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> bool:
    return surfaces_meet(one, X, other, Y) or _encloses(one, X, other, Y) or _encloses(other, Y, one, X)


def _can_part(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, shift: float) -> bool:
    """Whether a shift along an axis or a diagonal of the larger solid parts the two."""
    larger = X if one.radius > other.radius else Y
    moved = X.copy()
    for way in _WAYS @ larger[:3, :3].T:
        moved[:3, 3] = X[:3, 3] + shift * way
        if not _meet(one, moved, other, Y):
            return True
    return False


class Pairs:
    """Pairs of solids, by their places `first` and `second` in a list. A query takes the S × 4 × 4 poses of that list.

    Attributes:
        centres: S × 4, homogeneous, of each solid's bounding sphere and box.
        radii: Of those spheres.
        small: For each pair, the place of its smaller solid. `large` has the other's, and `halves` that one's box.
    """

    def __init__(self, solids: list[CollisionSolid], first: np.ndarray, second: np.ndarray) -> None:
        self.solids = solids
        self.first = first
        self.second = second
        self.centres = np.reshape([[*solid.centre, 1.0] for solid in solids], (-1, 4))
        self.radii = np.array([solid.radius for solid in solids])
        first_is_larger = self.radii[first] > self.radii[second]
        self.small = np.where(first_is_larger, second, first)
        self.large = np.where(first_is_larger, first, second)
        self.halves = np.reshape([solid.half for solid in solids], (-1, 3))[self.large]

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, pair: int) -> tuple[CollisionSolid, CollisionSolid]:
        return self.solids[self.first[pair]], self.solids[self.second[pair]]

    def bounds(self, poses: np.ndarray) -> np.ndarray:
        """No pair is nearer than the smaller one's sphere is to the larger one's box, or else minus infinity."""
        centres = np.einsum("sij,sj->si", poses[:, :3], self.centres)
        apart = centres.take(self.small, axis=0) - centres.take(self.large, axis=0)
        in_box_axes = np.einsum("pi,pij->pj", apart, poses[self.large, :3, :3])
        outside = np.maximum(np.abs(in_box_axes) - self.halves, 0)
        gap = np.sqrt(np.einsum("pi,pi->p", outside, outside))
        return np.where(gap > 0, gap - self.radii.take(self.small), -math.inf)

    def distance(self, pair: int, poses: np.ndarray, above: float = math.inf, below: float = -math.inf) -> float:
        """Of one pair. `above` and `below` are as for `separation`."""
        i = self.first[pair]
        j = self.second[pair]
        return separation(self.solids[i], poses[i], self.solids[j], poses[j], above, below).distance

    def closer_than(self, poses: np.ndarray, margin: float | np.ndarray) -> Iterator[tuple[int, float]]:
        """Each pair that is nearer than its margin, with its distance."""
        margins = np.broadcast_to(margin, len(self))
        for pair in np.flatnonzero(self.bounds(poses) < margins).tolist():
            least = margins[pair]
            distance = self.distance(pair, poses, least, least)
            if distance < least:
                yield pair, distance
