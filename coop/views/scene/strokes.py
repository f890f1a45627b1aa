"""Lines that are drawn as with a pen: unlit, with no shadow, and equally wide at any distance."""

import math
from dataclasses import dataclass

import numpy as np
import trimesh
from scipy.spatial import KDTree

from coop.views.scene.meshes import Colour, Visual

DASH_SHARE = 0.55  # of a dash and the gap after it
PROBES = 8  # points on each dash and its gap, by which a later pass along the same line is found
SHARP_ANGLE = math.radians(35)  # between the normals of two faces
MOST_EDGES = 2000  # of one part


@dataclass(frozen=True, eq=False)
class Stroke:
    """Straight segments of one colour."""

    segments: np.ndarray  # N × 2 × 3
    colour: Colour
    width: float  # as a share of the picture's shorter side


def dashes(points: np.ndarray, length: float, most: int) -> np.ndarray:
    """Segments along a line through the points. They are longer than `length` if there would be over `most`.

    A line that runs along itself is dashed only once, or else the dashes of one lap would fill the gaps of another.
    """
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    arc_length = np.concatenate([[0], np.cumsum(steps)])
    period = max(length / DASH_SHARE, arc_length[-1] / most)

    def along(stations: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(stations, arc_length, column) for column in points.T], axis=-1)

    starts = np.arange(0, arc_length[-1], period)
    stations = np.column_stack([starts, starts + DASH_SHARE * period])
    spacing = period / PROBES
    probes = np.arange(0, arc_length[-1], spacing)
    neighbours = KDTree(along(probes)).query_ball_point(along(stations.mean(axis=1)), spacing)
    first_visits = np.array([probes[min(near)] for near in neighbours])
    return along(stations[first_visits > starts - period / 2])


def sharp_edges(part: Visual) -> np.ndarray:
    """Segments along a part's creases, such as the twelve edges of a box; the longest, if there are too many."""
    mesh = trimesh.Trimesh(part.vertices, part.mesh.faces, process=False)
    is_sharp = mesh.face_adjacency_angles > SHARP_ANGLE
    segments = part.vertices[mesh.face_adjacency_edges[is_sharp]]
    lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
    return segments[np.argsort(-lengths, kind="stable")[:MOST_EDGES]]
