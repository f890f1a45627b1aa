"""The carry to a `[goal]`: off the support, through each `goal.via`, and onto the goal."""

import cmath
import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from coop.errors import InputError
from coop.geometry.shapes import placement
from coop.geometry.solids import TOUCH
from coop.planning.failure import Blocked, NoPlan
from coop.planning.job.arrivals import Afterwards, Arrivals
from coop.planning.job.goal import goal_pose, object_pose
from coop.planning.job.request import Request
from coop.planning.paths.coordinates import YAW, with_posture_of
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import Configuration, PathPiece
from coop.planning.search.narrowing import narrow_posture
from coop.planning.search.route import Route, find_route, without_stops
from coop.planning.search.space import SearchSpace
from coop.planning.search.validity import ValidityChecker
from coop.planning.search.ways_out import TOUCHING, WayOut
from coop.scenario.reference import ViaSpec

SMOOTHING = 4000  # work, for each stretch
MOST_ARRIVALS = 3  # postures at one pose
EITHER_WAY = 0.45 * math.pi  # a goal that is turned further may be reached the other way round too
AT_GOAL = 1e-4  # m or rad
SHORT_MOVE = 0.15  # m: an object that is picked up or put down goes no further without a lift, and then gently
BEYOND_REACH = 1.0  # m
SAME_STATE = 1e-9  # m
YAWS = math.pi / 12 * np.array([0, *(side * k for k in range(1, 13) for side in (1, -1))])  # that are tried at a via


class CarryPlanner:
    """For a team's stances; it raises Blocked if they do not serve. `afterwards` is tried at the goal."""

    def __init__(
        self,
        checker: ValidityChecker,
        request: Request,
        strict: bool,
        afterwards: Afterwards | None,
        random: np.random.Generator,
    ) -> None:
        team = checker.team
        assert team.scenario.goal is not None
        self._vias = team.scenario.goal.via or []
        self._goal = goal_pose(team)
        self._afterwards = afterwards
        self._random = random
        self._request = request
        self._goes_gently = request.picks_up or request.puts_down or bool(self._vias)
        self.near_contact: set[Callable[[float], Configuration]] = set()  # the curves of such pieces of its parts
        start = Configuration.start_of(team)
        if not self._vias and np.abs(self._goal.flat() - start.flat()).max() < AT_GOAL:
            raise InputError("there is nothing to plan: the object starts at its goal")
        poses = {"the start": start, "the goal": self._goal}
        poses |= {
            _via_name(k): self._via_pose(k, via, team.start.rotation, checker) for k, via in enumerate(self._vias)
        }
        for place, pose in poses.items():
            if checker.is_outside(pose):
                raise InputError(f"plan.bounds: the object is outside them at {place}")

        self._formation = Formation(team)
        self._space = SearchSpace(self._formation, checker)
        travels = max(math.dist(pose.position, start.position) for pose in poses.values()) > BEYOND_REACH
        self._arrivals = Arrivals(self._space, self._formation, strict, travels, random)
        self._origin = self._arrivals.way_out(self._formation.start)
        self._at_vias = {}
        for k, via in enumerate(self._vias):
            if via.rpy is not None:
                self._at_vias[k] = _begun(self._arrivals.at(poses[_via_name(k)], _via_name(k)))
        self._at_goal = _begun(self._arrivals.at(self._goal, "the goal", afterwards))
        self.notes = _tight_ends(checker, {"the start": start})

    @staticmethod
    def _via_pose(k: int, via: ViaSpec, otherwise: np.ndarray, checker: ValidityChecker) -> Configuration:
        R = otherwise if via.rpy is None else placement(rpy=via.rpy)[:3, :3]
        return object_pose(checker.team, _via_name(k), via.position, R)

    def parts(self) -> dict[str, list[PathPiece]]:
        """The lift, the carry and the setting down. Raises NoPlan."""
        routes = []
        origin = self._origin
        for k, via in enumerate(self._vias):
            ways = self._at_vias.get(k) or self._any_way_through(k, via, origin.end)
            routes.append(self._route(origin, ways, _via_name(k), None))
            origin = routes[-1].destination
            if not origin.legs:  # it may have come straight in, though there is little room
                with contextlib.suppress(Blocked):
                    origin = self._arrivals.way_out(origin.state)
        routes.append(self._route(origin, self._at_goal, "the goal", self._afterwards))
        last = routes[-1].destination
        self.notes += _tight_ends(self._space.checker, {"the goal": self._formation.configuration(last.state)})
        if self._vias:
            passable = [not self._is_in_contact(route.destination.state) for route in routes]
            with self._space.checker.budget.not_counted():
                routes = without_stops(self._space, routes, passable)
        self._formation.relaxed()

        parts: dict[str, list[PathPiece]] = {"lift": [], "carry": [], "set down": []}
        for route in routes:
            is_first = route is routes[0]
            is_last = route is routes[-1]
            travel = route.travel + route.arriving()
            entering = route.destination.pieces_in()
            leaving = route.leaving
            if route.is_straight and self._goes_gently and is_last and self._request.puts_down:
                entering, travel = travel, []
            elif route.is_straight and self._goes_gently:
                leaving, travel = travel, []
            self.near_contact.update(piece.at for piece in leaving + entering)
            parts["lift" if is_first else "carry"] += leaving
            parts["carry"] += travel
            parts["set down" if is_last else "carry"] += entering
        return parts

    def _is_in_contact(self, x: np.ndarray) -> bool:
        checker = self._space.checker
        gaps = checker.gaps(self._formation.configuration(x), among=checker.with_object)
        return bool(gaps.min(initial=math.inf) < TOUCHING)

    def _route(self, origin: WayOut, ways: Iterable[WayOut], place: str, afterwards: Afterwards | None) -> Route:
        destinations = (wound for way in ways for wound in _windings(way, origin.state[YAW]))
        furthest_straight = SHORT_MOVE if self._goes_gently else math.inf
        try:
            route = find_route(self._space, origin, destinations, self._random, SMOOTHING, furthest_straight)
        except NoPlan as why:
            raise NoPlan(f"on the way to {place}, {why}" if self._vias else str(why)) from None
        with contextlib.suppress(Blocked):
            return self._without_last_turn(route, afterwards)
        return route

    def _without_last_turn(self, route: Route, afterwards: Afterwards | None) -> Route:
        """Differential bases keep the headings with which they arrive, if all that follows can be done so too."""
        formation = self._formation
        if formation.leader is not None or not route.arriving():
            return route
        way = route.destination._replace(
            state=formation.turned(route.destination.state, formation.headings(route.arrived))
        )
        if self._space.distance(way.end, route.arrived) > SAME_STATE:
            return route
        at_end = formation.configuration(way.state)
        checker = self._space.checker
        confined = checker.confined(formation.configuration(route.destination.state), checker.demands.clearance)
        for piece in way.pieces():
            confined.motion(piece)
        if afterwards:
            afterwards(at_end)
        return route._replace(destination=way)

    def _any_way_through(self, k: int, via: ViaSpec, before: np.ndarray) -> Iterable[WayOut]:
        """Of a via with no rpy: the team as it comes, or in a narrow posture, turned as little as leaves room."""
        space = self._space
        formation = self._formation

        def pose_of(x: np.ndarray) -> Configuration:
            return self._via_pose(k, via, formation.rotation(x), space.checker)

        def postures() -> Iterator[np.ndarray]:
            yield before
            if (narrow := narrow_posture(space, before, self._random)) is not None:
                yield with_posture_of(narrow, before)

        for posture in postures():
            yaws = self._onward_turn(k, posture) + YAWS
            turned = [posture + yaw * (np.arange(len(posture)) == YAW) for yaw in yaws]
            states = (formation.placed(x, pose_of(x).position) for x in turned)
            free = [x for x in states if space.is_free(x) and self._is_strong(x)]
            if free:
                return [WayOut(formation, x) for x in free[: 2 * MOST_ARRIVALS]]
        return _begun(self._arrivals.at(pose_of(before), _via_name(k)))

    def _onward_turn(self, k: int, before: np.ndarray) -> float:
        """What heads a base that leads the way that it goes past via k, forwards or in reverse. Else zero."""
        formation = self._formation
        if formation.leader is None:
            return 0.0
        following = self._vias[k + 1].position if k + 1 < len(self._vias) else self._goal.position
        places = [complex(*place[:2]) for place in (formation.position(before), self._vias[k].position, following)]
        midway = sum(cmath.exp(1j * cmath.phase(b - a)) for a, b in itertools.pairwise(places))
        return math.remainder(cmath.phase(midway) - formation.headings(before)[0], math.pi)

    def _is_strong(self, x: np.ndarray) -> bool:
        try:
            self._space.checker.strength([self._formation.configuration(x)])
        except Blocked:
            return False
        return True


def _via_name(k: int) -> str:
    return f"goal.via[{k}]"


def _begun(ways: Iterator[WayOut]) -> Iterator[WayOut]:
    """The first few. The very first is found now, so that this raises if there is none."""
    return itertools.chain([next(ways)], itertools.islice(ways, MOST_ARRIVALS - 1))


def _windings(way: WayOut, yaw: float) -> Iterator[WayOut]:
    """With the yaw that is nearest to this one; and if that is far round, with the one the other way round."""
    turn = math.remainder(way.state[YAW] - yaw, math.tau)
    turns = [turn]
    if abs(turn) > EITHER_WAY and way.coordinates.roams:
        turns.append(turn - math.copysign(math.tau, turn))
    for each in turns:
        x = way.state.copy()
        x[YAW] += math.tau * round((yaw + each - x[YAW]) / math.tau)
        yield way._replace(state=x)


def _tight_ends(checker: ValidityChecker, ends: dict[str, Configuration]) -> list[str]:
    """A note for each at which there is less than the clearance, other than where the object rests."""
    notes = []
    for place, end in ends.items():
        gaps = checker.gaps(end, among=checker.swept)
        gaps[checker.with_object & (gaps < 2 * TOUCH)] = math.inf
        if gaps.min(initial=math.inf) < checker.demands.clearance - 1e-6:
            first, second = checker.scene.names(int(gaps.argmin()))
            gap = f"{max(gaps.min(), 0):.3f} m from {second}"
            notes.append(f"at {place}, {first} is {gap}, so near there the plan keeps less than plan.clearance")
    return notes
