"""The obstacles round a motion, as seen from above."""

import numpy as np
from scipy.spatial import ConvexHull
from trimesh.intersections import slice_faces_plane

from coop.geometry.box_unions import BoxUnion
from coop.geometry.meshes import box_corners
from coop.geometry.shapes import transformed
from coop.geometry.solids import MeshSolid
from coop.model.contact.scene_solids import SceneSolid
from coop.views.charts.chart import Polygons
from coop.views.common.colours import GREY
from coop.views.common.maps import MOST_BOXES, nearest_boxes

OVERHEAD = 0.3  # m: what is all above this is drawn pale, since a base may pass under it
BOTTOM_CORNERS = [0, 4, 6, 2]  # of a box, in turn
MOST_TRIANGLES = MOST_BOXES // 2  # in each layer of a mesh, which bounds the size of a page
OVERHEAD_FILL = "#d9dde2"


def obstacle_marks(obstacles: list[SceneSolid], region: np.ndarray) -> list[Polygons]:
    """What they have within a region, 2 × 3: its least and its greatest corner. So a ceiling hides nothing."""
    standing: list[np.ndarray] = []
    overhead: list[np.ndarray] = []
    for piece in obstacles:
        X = piece.placement
        if isinstance(piece.solid, BoxUnion):
            standing += _of_map(piece.solid, X, region)
        elif isinstance(piece.solid, MeshSolid):
            triangles = transformed(X, piece.solid.triangles)
            standing += _of_mesh(triangles, region, region[0, 2], OVERHEAD)
            overhead += _of_mesh(triangles, region, OVERHEAD, region[1, 2])
        else:
            corners = transformed(X, piece.solid.points)
            if _meets(corners, region):
                layer = overhead if corners[:, 2].min() > OVERHEAD else standing
                layer.append(footprint(piece, X))
    layers = ((overhead, OVERHEAD_FILL), (standing, GREY))
    return [Polygons(outlines, colour, colour) for outlines, colour in layers if outlines]


def footprint(piece: SceneSolid, X: np.ndarray) -> np.ndarray:
    """Corners × 2: the convex hull of a solid, seen from above."""
    points = transformed(X, piece.solid.points)[:, :2]
    return points[ConvexHull(points, qhull_options="QJ").vertices]


def _meets(corners: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Whether the box round each set of corners, … × corners × 3, meets the region."""
    return ((corners.max(axis=-2) >= region[0]) & (corners.min(axis=-2) <= region[1])).all(axis=-1)


def _of_map(union: BoxUnion, X: np.ndarray, region: np.ndarray) -> list[np.ndarray]:
    boxes = union.boxes[_meets(transformed(X, box_corners(union.boxes)), region)]
    boxes, _ = nearest_boxes(boxes, X, region.mean(axis=0))
    return list(transformed(X, box_corners(boxes)[:, BOTTOM_CORNERS])[..., :2])


def _of_mesh(triangles: np.ndarray, region: np.ndarray, bottom: float, top: float) -> list[np.ndarray]:
    """Its triangles are cut at the two heights, so that the wall over a door does not close it."""
    vertices = triangles[_meets(triangles, region)].reshape(-1, 3)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    for height, side in ((bottom, 1.0), (top, -1.0)):
        vertices, faces, _ = slice_faces_plane(vertices, faces, np.array([0, 0, side]), np.array([0, 0, height]))
    outlines = vertices[faces][..., :2].round(4)
    is_clockwise = np.linalg.det(outlines[:, 1:] - outlines[:, :1]) < 0
    outlines[is_clockwise] = outlines[is_clockwise, ::-1]  # or a browser would let two faces cancel
    outlines = np.unique(outlines, axis=0)
    distances = np.linalg.norm(outlines - region.mean(axis=0)[:2], axis=-1).min(axis=1)
    sizes = np.ptp(outlines, axis=1).max(axis=1)
    largest_first = np.argsort(-sizes / (1 + distances))  # as they look from the middle
    return list(outlines[largest_first[:MOST_TRIANGLES]])
