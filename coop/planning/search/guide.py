"""A guide for the search: the roomy way through a site, as seen from above, found by Dijkstra's method on a grid.

It takes what moves as a disc of its least width, and every obstacle as a wall. So it says which doors to take, and
not whether the team can pass them.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from coop.geometry.box_unions import BoxUnion
from coop.geometry.floor_plans import FloorPlan, outline_boxes, section_boxes
from coop.geometry.shapes import transformed
from coop.geometry.solids import MeshSolid
from coop.model.contact.collision_scene import CollisionScene
from coop.planning.search.gaps import SECTIONS, Gaps

FINEST = 0.06  # m: of a cell,
MOST_CELLS = 500  # unless there would be more than these along a side
SPACING = 0.05  # m between the guide's points
SMOOTHING = 0.4  # m
STEPS = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2))  # to a cell's neighbours

# The cost of a metre is 1 + (half the width / the room)², and rises steeply where less than FITS of that half is left
FITS = 0.75
STEEPNESS = 12
DEAREST = 1e6


class SiteFromAbove:
    """How far each place is from the obstacles that are as low as a base or a load."""

    def __init__(self, scene: CollisionScene) -> None:
        self._plans: list[tuple[FloorPlan, np.ndarray]] = []  # each with its pose
        specks = [np.zeros((0, 2, 3))]
        for piece in scene.pieces:
            if piece.kind != "obstacle" or piece.is_low:
                continue
            if isinstance(piece.solid, BoxUnion):
                self._plans.append((piece.solid.floor_plan, piece.placement))
            elif isinstance(piece.solid, MeshSolid):
                triangles = transformed(piece.placement, piece.solid.triangles)
                specks += [section_boxes(triangles, height) for height in SECTIONS]
            elif (points := transformed(piece.placement, piece.solid.points))[:, 2].min() < max(SECTIONS):
                specks.append(outline_boxes(points))
        if len(boxes := np.concatenate(specks)):
            self._plans.append((FloorPlan(boxes), np.eye(4)))

    def room(self, places: np.ndarray) -> np.ndarray:
        """At each of these places, which are complex numbers."""
        room = np.full(places.shape, math.inf)
        for plan, X in self._plans:
            room = np.minimum(room, plan.least_distances((places - complex(*X[:2, 3])) / complex(*X[:2, 0])))
        return room


class SiteGuide:
    """
    Attributes:
        lengths: Along it, to each of its points.
        places: Those points, as complex numbers.
        bearings: Its direction at each, with no jumps of a whole turn.
        room: How far each is from the obstacles.
    """

    def __init__(self, site: SiteFromAbove, area: np.ndarray, ends: tuple[complex, complex], width: float) -> None:
        cell = max(FINEST, float(np.ptp(area, axis=0).max()) / MOST_CELLS)
        x, y = (np.arange(low, high + cell, cell) for low, high in area.T)
        grid = x[:, None] + 1j * y
        crowding = 0.5 * width / np.maximum(site.room(grid), 1e-3)
        cost = np.minimum(1 + crowding**2 + (FITS * crowding) ** STEEPNESS, DEAREST)
        first, last = (int(np.abs(grid - end).argmin()) for end in ends)
        corners = np.r_[ends[0], grid.flat[_cheapest_way(cost, first, last)], ends[1]]

        along = np.r_[0.0, np.cumsum(np.abs(np.diff(corners)))]
        places = np.interp(np.linspace(0, along[-1], 3 + int(along[-1] / SPACING)), along, corners)
        self.places = ndimage.gaussian_filter1d(places, SMOOTHING / SPACING, mode="nearest")
        self.lengths = np.r_[0.0, np.cumsum(np.abs(np.diff(self.places)))]
        self.bearings = np.unwrap(np.angle(np.gradient(self.places)))
        self.room = site.room(self.places)

    def crossed(self, gaps: Gaps) -> Gaps:
        """Those through which it leads."""
        nearest = np.abs(gaps.centres[:, None] - self.places).argmin(axis=1)
        is_near = np.abs(gaps.centres - self.places[nearest]) < self.room[nearest]
        is_across = np.abs((gaps.normals * np.exp(-1j * self.bearings[nearest])).real) < math.sqrt(0.5)
        return Gaps(gaps.centres[is_near & is_across], gaps.normals[is_near & is_across])


def _cheapest_way(cost: np.ndarray, first: int, last: int) -> list[int]:
    """The numbers of the cells on it."""
    sources, targets, weights = (np.concatenate(column) for column in zip(*_edges(cost)))
    graph = sparse.csr_array((weights, (sources, targets)), shape=(cost.size, cost.size))
    _, towards_last = dijkstra(graph, directed=False, indices=last, return_predecessors=True)
    way = [first]
    while way[-1] != last:
        way.append(int(towards_last[way[-1]]))
    return way


def _edges(cost: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each kind of step: the cells that it leads from, those that it leads to, and what it costs."""
    numbers = np.arange(cost.size, dtype=np.int32).reshape(cost.shape)
    columns, rows = cost.shape
    for dx, dy in STEPS:
        before = np.s_[: columns - dx, max(-dy, 0) : rows - max(dy, 0)]
        after = np.s_[dx:, max(dy, 0) : rows - max(-dy, 0)]
        weights = 0.5 * (cost[before] + cost[after]) * math.hypot(dx, dy)
        yield numbers[before].ravel(), numbers[after].ravel(), weights.ravel()
