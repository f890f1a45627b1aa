"""Triangle meshes: primitives, and the files that robot descriptions name."""

import functools
from dataclasses import dataclass, field
from typing import Any

import fast_simplification
import numpy as np
import trimesh

from coop.errors import InputError
from coop.formats.resources import stamp
from coop.geometry.mesh_files import read_pieces
from coop.geometry.shapes import z_along

Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1

FEWEST_FACES = 200  # that a piece of a mesh is simplified to


@dataclass(frozen=True, eq=False)
class VisualMesh:
    vertices: np.ndarray
    faces: np.ndarray


@dataclass(frozen=True, eq=False)
class Visual:
    """A mesh of one colour. `placement` is 4 × 4, and may scale as well as move."""

    mesh: VisualMesh
    colour: Colour
    placement: np.ndarray = field(default_factory=lambda: np.eye(4))

    def moved(self, X: np.ndarray) -> "Visual":
        return Visual(self.mesh, self.colour, X @ self.placement)

    @property
    def vertices(self) -> np.ndarray:
        return self.mesh.vertices @ self.placement[:3, :3].T + self.placement[:3, 3]

    @property
    def is_opaque(self) -> bool:
        return self.colour[3] == 1


def scaling(size: Any, centre: Any = (0, 0, 0)) -> np.ndarray:
    """4 × 4: scale by one factor or three, and then move to `centre`."""
    X = np.diag([*np.broadcast_to(np.array(size, float), 3), 1.0])
    X[:3, 3] = centre
    return X


def translation(offset: Any) -> np.ndarray:
    return scaling(1, offset)


@functools.cache
def unit_mesh(kind: str) -> VisualMesh:
    """A primitive that fills the unit cube about the origin. A cylinder or a cone lies along z."""
    makers = {
        "box": trimesh.creation.box,
        "cylinder": lambda: trimesh.creation.cylinder(0.5, 1, sections=40),
        "sphere": lambda: trimesh.creation.icosphere(2, 0.5),
        "cone": lambda: trimesh.creation.cone(0.5, 1, sections=20).apply_translation((0, 0, -0.5)),
    }
    shape = makers[kind]()
    return VisualMesh(np.array(shape.vertices), np.array(shape.faces))


def primitive(kind: str, size: Any, centre: Any, colour: Colour) -> Visual:
    return Visual(unit_mesh(kind), colour, scaling(size, centre))


def rod(start: Any, end: Any, diameter: float, colour: Colour) -> Visual:
    along = np.subtract(end, start, dtype=float)
    length = float(np.linalg.norm(along))
    X = translation(start + along / 2)
    if length > 1e-9:
        X[:3, :3] = z_along(along / length)
    return Visual(unit_mesh("cylinder"), colour, X @ scaling((diameter, diameter, max(length, 1e-6))))


def corners(parts: list[Visual]) -> np.ndarray:
    """8 × 3: the corners of some parts' bounding box."""
    points = np.concatenate([part.vertices for part in parts])
    low = points.min(axis=0)
    high = points.max(axis=0)
    return (low + high) / 2 + unit_mesh("box").vertices * (high - low)


def read_mesh(path: str, most_faces: int) -> list[tuple[VisualMesh, Colour | None]]:
    """A file's triangles by colour, in metres, simplified to about `most_faces`."""
    try:
        return _read_mesh(path, most_faces, repr(stamp(path)))
    except Exception as error:  # a damaged texture may raise anything
        raise InputError(f"the mesh {path} cannot be drawn: {error}") from None


@functools.lru_cache(maxsize=128)
def _read_mesh(path: str, most_faces: int, _stamp: str) -> list[tuple[VisualMesh, Colour | None]]:
    """`_stamp` only keeps the cache from answering for a file that has changed."""
    groups: dict[Colour | None, list[np.ndarray]] = {}
    for piece in read_pieces(path, materials=True):
        groups.setdefault(_colour(piece.visual), []).append(piece.triangles)
    total = sum(len(triangles) for group in groups.values() for triangles in group)
    return [(_simplified(np.concatenate(group), most_faces / total), colour) for colour, group in groups.items()]


def _simplified(triangles: np.ndarray, share: float) -> VisualMesh:
    """With equal vertices merged, and about this share of the triangles left."""
    mesh = trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))
    vertices = np.array(mesh.vertices)
    faces = np.array(mesh.faces)
    target = max(FEWEST_FACES, int(share * len(triangles)))
    if target < len(faces):
        vertices, faces = fast_simplification.simplify(vertices, faces, target_count=target)
    return VisualMesh(vertices, faces)


def _colour(visual: Any) -> Colour | None:
    """A material's colour, or a texture's mean. None if the file gives none."""
    if not visual.defined:
        return None
    material = getattr(visual, "material", None)
    texture = getattr(material, "baseColorTexture", None)
    if texture is None:
        texture = getattr(material, "image", None)
    if texture is None:
        rgb = visual.main_color if material is None else material.main_color
    elif texture.size == (2, 2):  # what trimesh makes up for a mesh with no material
        return None
    else:
        rgb = texture.convert("RGB").resize((1, 1)).getpixel((0, 0))
    return (*(float(value) / 255 for value in rgb[:3]), 1.0)
