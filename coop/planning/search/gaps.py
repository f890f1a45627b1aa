"""The doors and the other level gaps of a site, between its obstacles and within a map or a mesh."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from coop.geometry.box_unions import BoxUnion
from coop.geometry.floor_plans import FloorPlan, section_boxes
from coop.geometry.queries import hull_separation, middle_of_gap
from coop.geometry.shapes import transformed
from coop.geometry.solids import MeshSolid
from coop.model.contact.collision_scene import CollisionScene
from coop.model.contact.scene_solids import SceneSolid

MOST_PAIRS = 3000  # of obstacles, the nearest, whose gaps are measured
NARROWEST = 0.2  # m
LEVEL = 0.1  # the most that the direction across a gap may rise
SECTIONS = (0.2, 0.9)  # m: the heights at which a mesh is cut, about those of a base and of a load


class Gaps(NamedTuple):
    """Places and directions in the plane are complex numbers."""

    centres: np.ndarray
    normals: np.ndarray  # across each


def find_gaps(scene: CollisionScene, widest: float) -> Gaps:
    obstacles = [piece for piece in scene.pieces if piece.kind == "obstacle" and not piece.is_low]
    found = []
    for piece in obstacles:
        found += [((one + other) / 2, (other - one) / abs(other - one)) for one, other in _own_gaps(piece, widest)]
    with_hulls = [piece for piece in obstacles if not isinstance(piece.solid, BoxUnion)]
    for first, second in sorted(itertools.combinations(with_hulls, 2), key=_apart)[:MOST_PAIRS]:
        placed = (first.solid, first.placement, second.solid, second.placement)
        distance, normal = hull_separation(*placed)
        if not (NARROWEST < distance < widest and abs(normal[2]) < LEVEL):
            continue
        middle = middle_of_gap(*placed)
        if middle is not None:
            across = complex(*normal[:2])
            found.append((complex(*middle[:2]), across / abs(across)))
    return Gaps(*np.array(found, complex).reshape(-1, 2).T)


def _apart(pair: tuple[SceneSolid, SceneSolid]) -> float:
    return math.dist(*(piece.placement[:2, 3] for piece in pair)) - sum(piece.solid.radius for piece in pair)


def _own_gaps(piece: SceneSolid, widest: float) -> np.ndarray:
    """G × 2: the points on the two sides of each."""
    X = piece.placement
    if isinstance(piece.solid, BoxUnion):
        return complex(*X[:2, 3]) + complex(*X[:2, 0]) * piece.solid.floor_plan.gaps(NARROWEST, widest)
    if isinstance(piece.solid, MeshSolid):
        triangles = transformed(X, piece.solid.triangles)
        boxes = np.concatenate([section_boxes(triangles, height) for height in SECTIONS])
        if len(boxes):
            return FloorPlan(boxes).gaps(NARROWEST, widest)
    return np.zeros((0, 2), complex)
