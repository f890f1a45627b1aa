"""A concave obstacle as convex pieces, which are all that contact takes.

Each closed, convex part is one piece. Of any other part, each flat face is a plate 0.02 mm thick, and a concave face is
a plate for each triangle.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from coop.errors import InputError
from coop.geometry.box_unions import BoxUnion, group_order
from coop.geometry.meshes import triangles_of
from coop.geometry.polyhedra import is_convex
from coop.geometry.shapes import Boxes, MadeMesh, Shape, placement, transformed, z_along
from coop.geometry.solids import TOUCH, CollisionSolid
from coop.geometry.surfaces import Interior, area_vectors

MOST_PIECES = 1000  # of one obstacle that take part in contact: each is looked at in every evaluation
MOST_TRIANGLES = 100_000  # of a mesh that is cut up
PLATE = 2e-5  # m: the thickness of a piece that stands for a face
SLIVER = 1e-8  # m²: a smaller triangle is left out
FILLED = 1e-6  # a flat face is convex if it lacks no more than this share of its hull's area
CLOSED = 1e-2  # and a shell is closed if its area is so near to its hull's


class ConvexPieces:
    """Those of one shape. A map may have millions, so each is made only when it is asked for."""

    def __init__(self, whole: Shape, listed: list[Shape] | None = None) -> None:
        self._whole = whole
        self._listed = listed

    def __len__(self) -> int:
        return len(self._bounds if self._listed is None else self._listed)

    def __getitem__(self, k: int) -> Shape:
        return _box(self._whole, k) if self._listed is None else self._listed[k]

    @functools.cached_property
    def _bounds(self) -> np.ndarray:
        """N × 2 × 3: the least and the most corner of a box round each, in the whole's frame."""
        if isinstance(self._whole, Boxes):
            return self._whole.boxes
        corners = (triangles_of(piece).reshape(-1, 3) for piece in self._listed or ())
        return np.array([(points.min(axis=0), points.max(axis=0)) for points in corners])

    def nearest(self, solid: CollisionSolid, poses: list[np.ndarray], count: int) -> list[Shape]:
        """So many, in their own order: those that come nearest to a solid at any of its poses in the world."""
        order = np.arange(len(self)) if isinstance(self._whole, Boxes) else group_order(self._bounds)
        found = BoxUnion(self._bounds[order]).nearest_boxes(solid, poses, self._whole.placement, count)
        return [self[k] for k in np.sort(order[found]).tolist()]


def convex_pieces(shape: Shape, occupant: np.ndarray, is_room: bool = False) -> ConvexPieces | None:
    """Of a shape that is placed in the world. None if it would have to be cut up, and has over MOST_TRIANGLES.

    Each closed, convex shell of a mesh is one piece, unless it is round the occupant. Of the other shells each flat
    face is a thin plate, or a plate for each triangle if it is concave. What lies in or under the floor is the floor's.

    Args:
        shape: Of any kind.
        occupant: A point of what is to touch it, in the world.
        is_room: Whether only its surface counts.
    """
    if isinstance(shape, Boxes):
        return ConvexPieces(shape)
    if shape.kind != "mesh" or (not is_room and is_convex_solid(shape)):
        return ConvexPieces(shape, [shape])
    pieces = _cut_up(shape, tuple(transformed(np.linalg.inv(shape.placement), occupant)))
    is_fine = pieces is None or len(pieces) > MOST_PIECES
    if is_fine and not is_room and _lies_on_its_hull(shape):  # a round mesh with a hole in it
        return ConvexPieces(shape, [shape])
    return None if pieces is None else ConvexPieces(shape, pieces)


@functools.lru_cache(maxsize=64)
def _cut_up(shape: Shape, occupant: tuple[float, ...]) -> list[Shape] | None:
    if len(triangles_of(shape)) > MOST_TRIANGLES:
        return None
    pieces: list[Shape] = []
    for shell in _shells(shape):
        is_whole = is_convex_solid(shell) and np.array(occupant) not in Interior(shell.triangles)
        own = [shell] if is_whole else _plates(shell)
        pieces += [piece for piece in own if _is_raised(piece)]
    return pieces


@functools.lru_cache(maxsize=8 * MOST_PIECES)
def _box(shape: Boxes, k: int) -> Shape:
    low, high = shape.boxes[k]
    return Shape("box", tuple(high - low), shape.placement @ placement((low + high) / 2))


def _is_raised(piece: MadeMesh) -> bool:
    return bool(transformed(piece.placement, piece.triangles)[..., 2].max() > TOUCH)


def _lies_on_its_hull(shape: Shape) -> bool:
    try:
        return is_convex(shape)
    except InputError:  # it is flat
        return False


@functools.lru_cache(maxsize=4096)
def is_convex_solid(shape: Shape) -> bool:
    """Whether it is all of its hull's surface. A floor and a wall lie on their hull too, but cover only part of it."""
    from scipy.spatial import ConvexHull

    if not _lies_on_its_hull(shape):
        return False
    triangles = triangles_of(shape)
    area = np.linalg.norm(area_vectors(triangles), axis=1).sum()
    return bool(abs(area / ConvexHull(triangles.reshape(-1, 3), qhull_options="QJ").area - 1) < CLOSED)


def _joined(triangles: np.ndarray) -> Any:
    """As a trimesh whose equal vertices are merged."""
    import trimesh

    return trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))


@functools.lru_cache(maxsize=64)
def _shells(shape: Shape) -> list[MadeMesh]:
    """Its connected parts."""
    from trimesh.graph import connected_components

    triangles = triangles_of(shape)
    triangles = triangles[np.linalg.norm(area_vectors(triangles), axis=1) > SLIVER]
    groups = connected_components(_joined(triangles).face_adjacency, nodes=np.arange(len(triangles)), engine="scipy")
    return [MadeMesh.of(triangles[group], shape.placement) for group in groups]


@functools.lru_cache(maxsize=4096)
def _plates(shell: MadeMesh) -> list[MadeMesh]:
    """Each is centred on its face, whose triangles may point either way. Only its hull counts, so it has no rim."""
    plates = []
    for face in _convex_faces(shell.triangles):
        offset = PLATE / 2 * _normal(face)
        plates.append(MadeMesh.of(np.concatenate([face + offset, face - offset]), shell.placement))
    return plates


def _normal(face: np.ndarray) -> np.ndarray:
    """Of its largest triangle."""
    areas = area_vectors(face)
    sizes = np.linalg.norm(areas, axis=1)
    return areas[sizes.argmax()] / sizes.max()


def _convex_faces(triangles: np.ndarray) -> Iterator[np.ndarray]:
    """Each is some triangles that lie in one plane, and fill their hull."""
    from scipy.spatial import ConvexHull

    is_single = np.ones(len(triangles), bool)
    for facet in _joined(triangles).facets:
        face = triangles[facet]
        corners = face.reshape(-1, 3) @ z_along(_normal(face))
        area = np.linalg.norm(area_vectors(face), axis=1).sum()
        if np.ptp(corners[:, 2]) < PLATE and abs(area / ConvexHull(corners[:, :2]).volume - 1) < FILLED:
            is_single[facet] = False
            yield face
    yield from triangles[is_single, None]
