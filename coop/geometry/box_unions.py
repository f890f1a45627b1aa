"""A solid that is the union of very many boxes along its axes, as the walls of an occupancy map are."""

import functools
import math
from collections.abc import Callable

import numpy as np

from coop.geometry.floor_plans import FloorPlan
from coop.geometry.meshes import box_corners
from coop.geometry.shapes import Shape
from coop.geometry.solids import CollisionSolid, Primitive

SMALLEST_GROUP = 128  # boxes that are bounded at once
TIE = 1e-7  # m: a box that cannot be nearer by more is passed over
FIRST_REACH = 0.25  # m: a search for the nearest boxes looks so far, and then twice as far each time
_AXES = np.vstack([-np.eye(3), np.eye(3)])

Measure = Callable[[Primitive, np.ndarray, float], float]


def rectangles(cells: np.ndarray) -> np.ndarray:
    """N × 2 × 2: the least and the most (column, row) of rectangles that cover the true cells, without overlap.

    Each row is cut into runs, and equal runs in consecutive rows are joined.
    """
    changes = np.diff(cells, axis=1, prepend=False, append=False)
    rows, columns = (indices.astype(np.int32) for indices in np.nonzero(changes))
    runs = np.column_stack([columns[::2], columns[1::2], rows[::2]])
    runs = runs[np.lexsort(runs.T[::-1])]
    is_first = np.ones(len(runs), bool)
    is_first[1:] = (np.diff(runs, axis=0) != (0, 0, 1)).any(axis=1)
    firsts = runs[is_first]
    lasts = runs[np.roll(is_first, -1)]
    return np.stack([firsts[:, [0, 2]], lasts[:, [1, 2]] + (0, 1)], axis=1)


def _group_size(count: int) -> int:
    return max(SMALLEST_GROUP, math.isqrt(count))


def in_groups(boxes: np.ndarray) -> np.ndarray:
    """The same boxes or rectangles, in their `group_order`."""
    return boxes[group_order(boxes)]


def group_order(boxes: np.ndarray) -> np.ndarray:
    """One in which each group of a BoxUnion is compact: by strips, and along each."""
    x, y = boxes[:, :, :2].sum(axis=1).T
    size = _group_size(len(boxes))
    strip = size * math.ceil(math.sqrt(len(boxes) / size))
    return np.lexsort((y, np.argsort(np.argsort(x)) // strip))


class BoxUnion(CollisionSolid):
    """`boxes` is N × 2 × 3, the least and the most corner of each. Its support function is that of a box round all."""

    is_mesh = True

    def __init__(self, boxes: np.ndarray) -> None:
        self.boxes = boxes
        self._size = _group_size(len(boxes))
        starts = np.arange(0, len(boxes), self._size)
        low = np.minimum.reduceat(boxes[:, 0], starts)
        high = np.maximum.reduceat(boxes[:, 1], starts)
        self._groups = np.stack([low, high], axis=1)
        self.centre = (low.min(axis=0) + high.max(axis=0)) / 2
        self.half = high.max(axis=0) - self.centre
        self.radius = math.hypot(*self.half)
        self.points = box_corners(np.array([[low.min(axis=0), high.max(axis=0)]]))[0]

    @functools.cached_property
    def floor_plan(self) -> FloorPlan:
        return FloorPlan(self.boxes)

    def support(self, n: np.ndarray) -> np.ndarray:
        return n @ self.centre + np.abs(n) @ self.half

    def part(self, k: int, Y: np.ndarray) -> tuple[Primitive, np.ndarray]:
        """Box k, and its pose when the union has the pose Y."""
        low, high = self.boxes[k]
        Z = Y.copy()
        Z[:3, 3] += Y[:3, :3] @ (low + high) / 2
        return _box(tuple((high - low).round(12).tolist())), Z

    def nearest(
        self, solid: CollisionSolid, X: np.ndarray, Y: np.ndarray, measure: Measure, above: float, below: float
    ) -> tuple[float, int | None]:
        """The box that is nearest to a solid, or that it is deepest in.

        Args:
            solid: Of any kind but a BoxUnion.
            X: Its 4 × 4 pose.
            Y: The union's.
            measure: Gives the solid's signed distance from a box at a pose. Over a given one, it may give a bound.
            above: In m. If every box is further, a lower bound that is over this will do.
            below: In m. Any box that is nearer than this will do.

        Returns:
            The signed distance in m, and the box's number. That is None if the distance is only a bound.
        """
        centre = (X[:3, :3] @ solid.centre + X[:3, 3] - Y[:3, 3]) @ Y[:3, :3]
        rough = self.floor_plan.least_distance(centre) - solid.radius
        if rough > max(above, 0.0):
            return rough, None
        bounds_of = _bounder(solid, X, Y)
        of_groups = bounds_of(self._groups)
        least = math.inf
        nearest = None
        for group in np.argsort(of_groups).tolist():
            if of_groups[group] >= least:
                break
            if of_groups[group] > above:
                return float(of_groups[group]), None
            start = group * self._size
            bounds = bounds_of(self.boxes[start : start + self._size])
            for k in np.argsort(bounds).tolist():
                if bounds[k] >= least - TIE:
                    break
                if bounds[k] > above:
                    least = float(bounds[k])
                    nearest = None
                    break
                distance = measure(*self.part(start + k, Y), min(least, above))
                if distance < below:
                    return distance, start + k
                if distance < least:
                    least = distance
                    nearest = start + k
        return least, nearest

    def nearest_boxes(self, solid: CollisionSolid, poses: list[np.ndarray], Y: np.ndarray, count: int) -> np.ndarray:
        """The numbers of so many boxes: those with the least bounds on their distance from a solid at any pose."""
        bounders = [_bounder(solid, X, Y) for X in poses]
        waiting = np.array([bounds_of(self._groups) for bounds_of in bounders])  # infinite once a group is looked into
        least = np.full(len(self.boxes), math.inf)
        reach = FIRST_REACH
        while np.isfinite(waiting).any() and np.count_nonzero(least <= waiting.min()) < count:
            for pose, group in np.argwhere(waiting <= reach).tolist():
                members = slice(group * self._size, (group + 1) * self._size)
                least[members] = np.minimum(least[members], bounders[pose](self.boxes[members]))
                waiting[pose, group] = math.inf
            reach *= 2
        return np.argsort(least, kind="stable")[:count]


@functools.lru_cache(maxsize=4096)
def _box(size: tuple[float, ...]) -> Primitive:
    return Primitive(Shape("box", size, np.eye(4)))


def _bounder(solid: CollisionSolid, X: np.ndarray, Y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Gives lower bounds on a solid's signed distance from boxes, by their gaps along the boxes' axes and its own."""
    R = Y[:3, :3].T @ X[:3, :3]
    origin = (X[:3, 3] - Y[:3, 3]) @ Y[:3, :3]
    behind, ahead = solid.support(_AXES @ R).reshape(2, 3)
    axes = np.hstack([np.eye(3), R])
    spread = np.abs(axes)
    middle = np.concatenate([origin + (ahead - behind) / 2, origin @ R + solid.centre])
    half = np.concatenate([(ahead + behind) / 2, solid.half])

    def bounds(boxes: np.ndarray) -> np.ndarray:
        centres = (boxes[:, 0] + boxes[:, 1]) / 2
        gaps = np.abs(centres @ axes - middle) - (boxes[:, 1] - centres) @ spread - half
        outside = np.maximum(gaps, 0).reshape(-1, 2, 3)
        apart = np.sqrt(np.einsum("nfi,nfi->nf", outside, outside).max(axis=1))
        return np.where(apart > 0, apart, gaps.max(axis=1))

    return bounds
