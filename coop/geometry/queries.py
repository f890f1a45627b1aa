"""Every call of coal, and the checks of its answers. No other module imports it.

Its GJK and EPA can fail where faces touch exactly or axes coincide. They then give ±1.8e308, or a direction that does
not part the solids. So an answer is held against the solids' own bounds and support functions, and one that fails is
asked again at poses that are shifted a little.
"""

import math
import weakref
from typing import Any, NamedTuple

import coal
import numpy as np

from coop.geometry.hulls import with_few_neighbours
from coop.geometry.solids import CollisionSolid, MeshSolid, Polytope, Primitive

MOST_NEIGHBOURS = 255  # coal counts those of a hull's vertex in one byte
NUDGE = 1e-5  # m: ten times the tolerance of its GJK
AGREEMENT = 1e-4  # m, and ...
RELATIVE_AGREEMENT = 0.01  # ... this share of a depth: how near the gap along its normal an answer must be

_NUDGES = NUDGE * np.kron([[0.80, 0.48, 0.36], [-0.36, 0.80, -0.48], [-0.48, 0.36, 0.80]], [[1], [-1]])
_DISTANCE = coal.DistanceRequest()
_hulls: weakref.WeakKeyDictionary[CollisionSolid, Any] = weakref.WeakKeyDictionary()
_surfaces: weakref.WeakKeyDictionary[CollisionSolid, Any] = weakref.WeakKeyDictionary()


class Separation(NamedTuple):
    distance: float  # m, negative for an overlap
    normal: np.ndarray  # in the world, from the first solid to the second: the way in which their hulls are most apart


def hull_separation(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> Separation:
    """The signed distance between the convex hulls of two solids, at the 4 × 4 poses X and Y. It is always finite."""
    answer = _ask_hulls(one, X, other, Y)
    if answer is not None and answer.distance > NUDGE:
        return answer
    if answer is not None and _agree(answer.distance, gap_along(answer.normal, one, X, other, Y)):
        return answer
    return _ask_again(one, X, other, Y, answer)


def gap_along(normal: np.ndarray, one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> float:
    """How far apart two hulls are along a unit vector. Their signed distance is the largest of all such gaps."""
    reach = one.support(normal @ X[:3, :3]) + other.support(-normal @ Y[:3, :3])
    return float(normal @ (Y[:3, 3] - X[:3, 3]) - reach)


def middle_of_gap(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> np.ndarray | None:
    """The point in the world halfway between the nearest points of two hulls. None unless they are apart."""
    result = coal.DistanceResult()
    distance = coal.distance(_hull(one), _transform(X), _hull(other), _transform(Y), _DISTANCE, result)
    first = result.getNearestPoint1()
    second = result.getNearestPoint2()
    if distance > NUDGE and _agree(distance, math.dist(first, second)):
        return (first + second) / 2
    return None


def nearest_point(
    one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """The point in the world of the first hull that is nearest to the second, or deepest in it along their `normal`."""
    result = coal.DistanceResult()
    coal.distance(_hull(one), _transform(X), _hull(other), _transform(Y), _DISTANCE, result)
    point = result.getNearestPoint1()
    in_own_axes = normal @ X[:3, :3]
    if abs(normal @ (point - X[:3, 3]) - one.support(in_own_axes)) <= AGREEMENT:
        return point
    return X[:3, :3] @ one.points[np.argmax(one.points @ in_own_axes)] + X[:3, 3]


def surface_separation(
    one: CollisionSolid, X: np.ndarray, mesh: CollisionSolid, Y: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Between a hull and the triangles of a mesh: the distance, the normal towards the mesh, and the hull's point.

    Where they meet, it is the depth of one triangle. If no answer is possible, it is that of the two hulls.
    """
    shifted = Y.copy()
    for nudge in (np.zeros(3), *_NUDGES):
        shifted[:3, 3] = Y[:3, 3] + nudge
        result = coal.DistanceResult()
        distance = coal.distance(_surface(mesh), _transform(shifted), _hull(one), _transform(X), _DISTANCE, result)
        length = math.hypot(*result.normal.tolist())
        if abs(distance) <= _span(one, X, mesh, Y) and abs(length - 1) < 0.1:
            return distance, -result.normal / length, result.getNearestPoint2()
    distance, normal = hull_separation(one, X, mesh, Y)
    return distance, normal, nearest_point(one, X, mesh, Y, normal)


def surfaces_meet(
    one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, margin: float = 0.0
) -> bool:
    """Whether two solids meet, or come within a margin in metres, with a mesh taken as its triangles alone."""
    request = coal.CollisionRequest()
    request.security_margin = margin
    result = coal.CollisionResult()
    return bool(coal.collide(_surface(one), _transform(X), _surface(other), _transform(Y), request, result))


def surface_distance(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, least: float) -> float:
    """Between two solids whose surfaces do not meet. It is at least `least`, the distance of their hulls."""
    least = max(least, 0.0)
    result = coal.DistanceResult()
    distance = coal.distance(_surface(one), _transform(X), _surface(other), _transform(Y), _DISTANCE, result)
    if least <= distance <= _span(one, X, other, Y):
        return distance
    return least


def _ask_hulls(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> Separation | None:
    """None if the answer is impossible."""
    result = coal.DistanceResult()
    distance = coal.distance(_hull(one), _transform(X), _hull(other), _transform(Y), _DISTANCE, result)
    length = math.hypot(*result.normal.tolist())  # not quite 1 at poses that were interpolated
    is_possible = -(one.radius + other.radius) - AGREEMENT <= distance <= _span(one, X, other, Y)
    if is_possible and abs(length - 1) < 0.1:
        return Separation(distance, result.normal / length)
    return None


def _ask_again(
    one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray, first: Separation | None
) -> Separation:
    """The first answer at a shifted pose that its normal bears out at the true one.

    Failing that, the middle one of the possible answers, but no less than the widest gap that is known.
    """
    answers = [] if first is None else [first]
    shifted = Y.copy()
    for nudge in _NUDGES:
        shifted[:3, 3] = Y[:3, 3] + nudge
        answer = _ask_hulls(one, X, other, shifted)
        if answer is None:
            continue
        gap = gap_along(answer.normal, one, X, other, Y)
        if _agree(answer.distance, gap):
            return Separation(gap, answer.normal)
        answers.append(answer)
    axes = _separating_axes(X, Y)
    normals = [*axes, *-axes, *(answer.normal for answer in answers)]
    gaps = [gap_along(normal, one, X, other, Y) for normal in normals]
    distance = max(gaps)
    if answers:
        distance = max(distance, float(np.median([answer.distance for answer in answers])))
    return Separation(distance, normals[int(np.argmax(gaps))])


def _separating_axes(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The axes of two frames, and the normals to one of each. Two boxes that overlap part soonest along one of them."""
    first = X[:3, :3].T
    second = Y[:3, :3].T
    axes = np.vstack([first, second, np.cross(first[:, None], second).reshape(-1, 3)])
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return (axes / lengths.clip(1e-9))[lengths[:, 0] > 1e-6]


def _agree(distance: float, other: float) -> bool:
    return abs(distance - other) <= AGREEMENT + RELATIVE_AGREEMENT * abs(distance)


def _span(one: CollisionSolid, X: np.ndarray, other: CollisionSolid, Y: np.ndarray) -> float:
    """No two of their points are further apart."""
    between = math.dist(X[:3, 3].tolist(), Y[:3, 3].tolist())
    return between + one.reach + other.reach


def _transform(X: np.ndarray) -> Any:
    return coal.Transform3s(X[:3, :3], X[:3, 3])


def _hull(solid: CollisionSolid) -> Any:
    geometry = _hulls.get(solid)
    if geometry is None:
        if isinstance(solid, Polytope):
            geometry = _new_convex(solid)
        else:
            assert isinstance(solid, Primitive)
            geometry = _new_primitive(solid)
        geometry.computeLocalAABB()
        _hulls[solid] = geometry
    return geometry


def _surface(solid: CollisionSolid) -> Any:
    if not isinstance(solid, MeshSolid):
        return _hull(solid)
    geometry = _surfaces.get(solid)
    if geometry is None:
        geometry = _surfaces[solid] = _new_mesh(solid.triangles)
    return geometry


def _new_primitive(solid: Primitive) -> Any:
    x, y, z = solid.semi_axes.tolist()
    if solid.kind == "box":
        return coal.Box(2 * x, 2 * y, 2 * z)
    if solid.kind == "cylinder":
        return coal.Cylinder(x, 2 * z)
    if solid.kind == "capsule":
        return coal.Capsule(x, 2 * z)
    return coal.Ellipsoid(x, y, z)


def _new_convex(solid: Polytope) -> Any:
    hull = with_few_neighbours(solid.hull, MOST_NEIGHBOURS)
    vertices = coal.StdVec_Vec3s()
    vertices.extend(hull.vertices)
    faces = coal.StdVec_Triangle()
    faces.extend(coal.Triangle(*face) for face in hull.faces.tolist())
    return coal.Convex(vertices, faces)


def _new_mesh(triangles: np.ndarray) -> Any:
    vertices = triangles.reshape(-1, 3)
    geometry = coal.BVHModelOBBRSS()
    geometry.beginModel(len(triangles), len(vertices))
    geometry.addVertices(vertices)
    geometry.addTriangles(np.arange(len(vertices), dtype=np.int64).reshape(-1, 3))
    geometry.endModel()
    geometry.computeLocalAABB()
    return geometry
