"""Boxes as seen from above, on a grid: how far any point is from them, and where the gaps between them are."""

import functools
import math

import numpy as np

MOST_CELLS = 1024  # along a side
FINEST = 0.025  # m
SPECK = 1e-4  # m: half the size of a box that stands for a point
OPPOSED = -0.95  # the most that the cosine may be between the ways from a gap's middle to its two sides
MOST_GAPS = 3000  # the narrowest


def section_boxes(triangles: np.ndarray, height: float) -> np.ndarray:
    """N × 2 × 3: specks along the lines in which a level plane cuts T × 3 × 3 triangles, as a FloorPlan takes them."""
    ends = np.roll(triangles, 1, axis=1)
    is_cut = (triangles[..., 2] < height) != (ends[..., 2] < height)  # two edges of a triangle, or none
    first = triangles[is_cut]
    along = ends[is_cut] - first
    crossings = first + along * ((height - first[:, 2]) / along[:, 2])[:, None]
    return _specks(crossings[0::2], crossings[1::2], np.ptp(triangles, axis=(0, 1)).max())


def outline_boxes(points: np.ndarray) -> np.ndarray:
    """Likewise, along the outline of the convex hull of P × 3 points, as seen from above."""
    from scipy.spatial import ConvexHull

    corners = points[ConvexHull(points[:, :2], qhull_options="QJ").vertices] * [1, 1, 0]
    return _specks(corners, np.roll(corners, 1, axis=0), np.ptp(points, axis=0).max())


def _specks(starts: np.ndarray, ends: np.ndarray, size: float) -> np.ndarray:
    """Along lines, more closely than the cells of a FloorPlan of that size."""
    lines = ends - starts
    step = max(FINEST, size / MOST_CELLS) / 2
    counts = 2 + (np.linalg.norm(lines, axis=1) / step).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    shares = (np.arange(len(line)) - (np.cumsum(counts) - counts)[line]) / (counts[line] - 1)
    points = starts[line] + shares[:, None] * lines[line]
    return np.stack([points - SPECK, points + SPECK], axis=1)


class FloorPlan:
    """Of N × 2 × 3 boxes. A cell is occupied if any box reaches into it."""

    def __init__(self, boxes: np.ndarray) -> None:
        self._low = boxes[:, 0, :2].min(axis=0)
        self._high = boxes[:, 1, :2].max(axis=0)
        self._cell = max(FINEST, float((self._high - self._low).max()) / MOST_CELLS)
        first = np.floor((boxes[:, 0, :2] - self._low) / self._cell + 1e-9).astype(np.int32)
        last = np.ceil((boxes[:, 1, :2] - self._low) / self._cell - 1e-9).astype(np.int32)
        changes = np.zeros(last.max(axis=0) + 1, np.int32)  # whose running sums count the boxes in each cell
        for x, y, sign in ((first, first, 1), (first, last, -1), (last, first, -1), (last, last, 1)):
            np.add.at(changes, (x[:, 0], y[:, 1]), sign)
        self._occupied = changes.cumsum(axis=0).cumsum(axis=1) > 0

    @functools.cached_property
    def _room(self) -> np.ndarray:
        """For each cell, the least distance between a point of it and a point of an occupied one."""
        from scipy import ndimage

        beside = ndimage.binary_dilation(self._occupied, np.ones((3, 3), bool))
        return self._cell * ndimage.distance_transform_edt(~beside)

    def least_distance(self, point: np.ndarray) -> float:
        """No box is nearer to this point."""
        place = point[:2]
        within = np.minimum(np.maximum(place, self._low), self._high)
        x, y = ((within - self._low) / self._cell).tolist()
        return math.hypot(self._room[int(x), int(y)], *(place - within).tolist())

    def least_distances(self, places: np.ndarray) -> np.ndarray:
        """The same for many places at once, each as x + iy."""
        points = np.stack([places.real, places.imag], axis=-1)
        within = points.clip(self._low, self._high)
        x, y = np.moveaxis(((within - self._low) / self._cell).astype(int), -1, 0)
        return np.hypot(self._room[x, y], np.linalg.norm(points - within, axis=-1))

    def gaps(self, narrowest: float, widest: float) -> np.ndarray:
        """G × 2, as x + iy: the points on the two sides of each door or passage whose width is between these."""
        sides = self._facing_sides()
        widths = np.abs(sides[:, 1] - sides[:, 0])
        order = np.argsort(widths, kind="stable")
        sides = sides[order[(narrowest < widths[order]) & (widths[order] < widest)]]
        found: list[np.ndarray] = []
        while len(sides) and len(found) < MOST_GAPS:
            one, other = sides[0]
            found.append(sides[0])
            sides = sides[np.abs(sides.mean(axis=1) - (one + other) / 2) > abs(other - one)]  # of other gaps
        return np.reshape(found, (-1, 2))

    def _facing_sides(self) -> np.ndarray:
        """Wherever the occupied cells that are nearest to two neighbouring cells lie opposite ways: those two."""
        from scipy import ndimage

        x, y = ndimage.distance_transform_edt(~self._occupied, return_distances=False, return_indices=True)
        own_x, own_y = np.indices(x.shape, sparse=True)
        nearest = x + 1j * y
        way = nearest - (own_x + 1j * own_y)
        sides = []
        for one, other in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            product = way[one] * way[other].conj()
            is_middle = product.real < OPPOSED * np.abs(product)
            sides.append(np.column_stack([nearest[one][is_middle], nearest[other][is_middle]]))
        return complex(*self._low) + self._cell * (np.concatenate(sides) + 0.5 + 0.5j)
