"""A concave obstacle as convex pieces, which are all that contact takes.

Each closed, convex part is one piece. Of any other part, each flat face is a plate 0.02 mm thick, and a concave face is
a plate for each triangle.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from coop.errors import InputError
from coop.geometry.meshes import triangles_of
from coop.geometry.polyhedra import is_convex
from coop.geometry.shapes import Boxes, MadeMesh, Shape, placement, transformed, z_along
from coop.geometry.solids import TOUCH
from coop.geometry.surfaces import Interior, area_vectors

MOST_PIECES = 1000  # of one obstacle: each is looked at in every evaluation of the dynamics
MOST_TRIANGLES = 100_000  # of a mesh that is cut up
PLATE = 2e-5  # m: the thickness of a piece that stands for a face
SLIVER = 1e-8  # m²: a smaller triangle is left out
FILLED = 1e-6  # a flat face is convex if it lacks no more than this share of its hull's area
CLOSED = 1e-2  # and a shell is closed if its area is so near to its hull's


def convex_pieces(shape: Shape, occupant: np.ndarray, is_room: bool = False) -> list[Shape] | None:
    """Of a shape that is placed in the world. None if it would take more than MOST_PIECES.

    Each closed, convex shell of a mesh is one piece, unless it is round the occupant. Of the other shells each flat
    face is a thin plate, or a plate for each triangle if it is concave. What lies in or under the floor is the floor's.

    Args:
        shape: Of any kind.
        occupant: A point of what is to touch it, in the world.
        is_room: Whether only its surface counts.
    """
    if isinstance(shape, Boxes):
        return _boxes(shape) if len(shape.boxes) <= MOST_PIECES else None
    if shape.kind != "mesh" or (not is_room and is_convex_solid(shape)):
        return [shape]
    pieces = _cut_up(shape, transformed(np.linalg.inv(shape.placement), occupant))
    if pieces is None and not is_room and _lies_on_its_hull(shape):  # a fine, round mesh with a hole in it
        return [shape]
    return pieces


def _cut_up(shape: Shape, occupant: np.ndarray) -> list[Shape] | None:
    if len(triangles_of(shape)) > MOST_TRIANGLES:
        return None
    pieces: list[Shape] = []
    for shell in _shells(shape):
        is_whole = is_convex_solid(shell) and occupant not in Interior(shell.triangles)
        own = [shell] if is_whole else _plates(shell)
        pieces += [piece for piece in own if _is_raised(piece)]
        if len(pieces) > MOST_PIECES:
            return None
    return pieces


@functools.lru_cache(maxsize=8)
def _boxes(shape: Boxes) -> list[Shape]:
    return [Shape("box", tuple(high - low), shape.placement @ placement((low + high) / 2)) for low, high in shape.boxes]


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
