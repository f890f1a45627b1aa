"""From one end to another. The simple motions come first: straight there, and then out, straight across, and in."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from coop.planning.paths.driving import spin
from coop.planning.paths.path import PathPiece
from coop.planning.search.passing import way_through
from coop.planning.search.rounding import rounded
from coop.planning.search.search import search
from coop.planning.search.shortening import shorten
from coop.planning.search.space import SearchSpace, States
from coop.planning.search.ways_out import WayOut


class Route(NamedTuple):
    leaving: list[PathPiece]
    corners: States  # of its travel, with both ends
    travel: list[PathPiece]
    arrived: np.ndarray  # the state after those, in which the differential bases are still to turn
    destination: WayOut  # by which it goes in
    is_straight: bool = False  # though an end has too little room

    def arriving(self) -> list[PathPiece]:
        """The turns on the spot, which `travel` leaves out."""
        coordinates = self.destination.coordinates
        end = self.destination.end
        return spin(coordinates, end, coordinates.headings(self.arrived), coordinates.headings(end))

    def pieces(self) -> list[PathPiece]:
        return self.leaving + self.travel + self.arriving() + self.destination.pieces_in()


def find_route(
    space: SearchSpace,
    origin: WayOut,
    destinations: Iterable[WayOut],
    random: np.random.Generator,
    smoothing: float,
    furthest_straight: float = math.inf,
) -> Route:
    """A destination is asked for only if none before it is reached straight.

    `smoothing` is an amount of work. Ends that are further apart than `furthest_straight` use their ways out and in.
    """
    budget = space.checker.budget
    ways = []
    for way in destinations:
        if (origin.legs or way.legs) and space.distance(origin.state, way.state) <= furthest_straight:
            direct = space.eased([origin.state, way.state])
            if direct.connects(origin.state, way.state):
                return _along(direct, [], [origin.state, way.state], way._replace(legs=()))._replace(is_straight=True)
        across = space.eased([origin.end, way.end])
        if across.connects(origin.end, way.end):
            return _along(across, origin.pieces(), [origin.end, way.end], way)
        ways.append(way)

    goals = [way.end for way in ways]
    space = space.eased([origin.end, *goals])
    budget.begin("Searching")
    states = search(space, origin.end, goals, random)
    destination = min(ways, key=lambda way: space.distance(way.end, states[-1]))
    budget.begin("Smoothing")
    with budget.not_counted():
        states = shorten(space, states, random, smoothing)
        return _along(space, origin.pieces(), states, destination)


def _along(
    space: SearchSpace, leaving: list[PathPiece], corners: States, destination: WayOut, through: Collection[int] = ()
) -> Route:
    return Route(leaving, corners, *rounded(space, corners, through), destination)


def without_stops(space: SearchSpace, routes: list[Route], passable: list[bool]) -> list[Route]:
    """Each route begins where the last one ends. They are joined at each end that is `passable`, if there is a way."""
    ends = [x for route in routes for x in (route.corners[0], route.destination.state, route.corners[-1])]
    space = space.eased(ends)
    joined = routes[:1]
    passed: list[list[int]] = [[]]  # of each of those, the corners that are such ends
    for route, may_pass in zip(routes[1:], passable):
        last = joined[-1]
        stretch = None
        if may_pass and all(len(each.corners) > 1 and not each.is_straight for each in (last, route)):
            stretch = way_through(space, last.corners[-2], last.destination.state, route.corners[1])
        if stretch is None:
            joined.append(route)
            passed.append([])
            continue
        passed[-1].append(len(last.corners))
        corners = [*last.corners[:-1], *stretch, *route.corners[1:]]
        joined[-1] = last._replace(corners=corners, destination=route.destination)
    return [
        _along(space, route.leaving, route.corners, route.destination, through) if through else route
        for route, through in zip(joined, passed)
    ]
