"""The approach: each robot that takes hold later comes from where it is parked, and moves straight onto its grasps.

The robots are planned one at a time. They then move together, unless they would meet.
"""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from coop.geometry.solids import TOUCH
from coop.planning.failure import Blocked, NoPlan
from coop.planning.job.backing_off import backing_off, movable_joints
from coop.planning.job.request import Request
from coop.planning.paths.lone_robot import LoneRobot
from coop.planning.paths.path import Configuration, PathPiece
from coop.planning.search.route import find_route
from coop.planning.search.space import SearchSpace
from coop.planning.search.validity import TIGHT_PAD, ValidityChecker
from coop.planning.search.ways_out import any_way_out, way_out

SMOOTHING = 1500  # work, for each robot
THERE = 1e-3  # m or rad: a robot that is parked so near a pose is taken to be at it
STEPS_ASIDE = np.outer([1.2, 2.0, 3.0], np.exp(1j * np.arange(8) * np.pi / 4)).ravel()  # m, as x + iy
STEPS_BACK = np.arange(0, 2.0, 0.1)  # m: where a base is tried that the scenario does not place

Move = tuple[int, np.ndarray]  # a robot's number, and the joints to which it goes


class ApproachPlanner:
    """It is prepared for a team's stances, and raises Blocked if they do not serve. `checker` has open hands.

    Attributes:
        parked: The team's start.
        robots: The numbers of those that take hold later.
    """

    def __init__(self, checker: ValidityChecker, request: Request, strict: bool) -> None:
        team = checker.team
        self._everyone = checker
        self._team = team
        self._request = request
        self.robots = list(dict.fromkeys(team.grasps[k].robot for k in request.taking))
        self.notes: list[str] = []
        self.warnings: list[str] = []
        held = Configuration.start_of(team)
        distances = {k: request.specs[k].approach for k in request.taking}
        (self._off,) = backing_off(checker, held, distances, "approach")
        self._standing_off = self._off.at_share(1.0)
        self._scene = checker.scene
        self._free = {i: movable_joints(team, i, request.taking) for i in self.robots}
        self.parked = self._standing_off
        for i in self.robots:
            self.parked = self._with(self.parked, i, self._parked_joints(i))
        for i in self.robots if strict else ():
            if self._has_to_travel(i):
                space = self._space(i, self._standing_off, self._own(self._standing_off, i))
                way_out(space, space.coordinates.start)

    def _with(self, configuration: Configuration, number: int, joints: np.ndarray) -> Configuration:
        q = configuration.q.copy()
        q[self._team.slices[number]] = joints
        return configuration._replace(q=q)

    def _own(self, configuration: Configuration, number: int) -> np.ndarray:
        return configuration.q[self._team.slices[number]]

    def _has_to_travel(self, number: int) -> bool:
        return bool((self._own(self.parked, number) != self._own(self._standing_off, number)).any())

    def _checker(self, robots: list[int]) -> ValidityChecker:
        """For motions of these robots."""
        team = self._team
        q = self._standing_off.q.copy()
        for i in robots:
            q[team.slices[i]] += self._free[i] * team.robots[i].general_poses(1)[0]
        change = self._scene.poses(*self._standing_off._replace(q=q)) - self._scene.poses(*self._standing_off)
        moving = np.abs(change).max(axis=(1, 2)) > 1e-9
        own = self._everyone
        return ValidityChecker(own.dynamics, self._scene, own.demands, own.budget, moving)

    def _parked_joints(self, number: int) -> np.ndarray:
        """As written. What is not written is as it stands off its grasp, with the base further back if need be."""
        robot = self._team.robots[number]
        standing_off = self._own(self._standing_off, number)
        written = np.where(self._free[number], self._request.parked(self._team, number), np.nan)
        joints = np.where(np.isnan(written), standing_off, written)
        holding = self._team.start.q[self._team.slices[number]]
        is_on_grasp = np.isfinite(written).any() and np.nanmax(np.abs(written - holding)) < THERE
        if is_on_grasp:
            self.notes.append(f"{robot.name} is written as it holds the object, so it starts just off its grasp")
        if is_on_grasp or np.abs(joints - standing_off).max() < THERE:
            return standing_off

        checker = self._checker([number])
        if robot.mobile and self._free[number][0] and np.isnan(written[0]):
            return self._stepped_back(checker, number, joints)
        with_object = self._scene.kinds == "object"
        candidates = [joints]
        if np.isnan(written[robot.arm]).all():  # the arm may fold as its file has it
            candidates.append(np.where(np.isnan(written) & self._free[number], robot.start, joints))
        for q in candidates:
            if self._least_gap(checker, number, q, self._scene.kinds != "robot") > -TOUCH:
                return q
        if self._least_gap(checker, number, joints, with_object) < -TOUCH:
            self.warnings.append(f"{robot.name}: as written it would start in the object, so it starts off its grasp")
            return standing_off
        return joints

    def _least_gap(self, checker: ValidityChecker, number: int, joints: np.ndarray, among: np.ndarray) -> float:
        return float(checker.gaps(self._with(self.parked, number, joints), among=among).min(initial=np.inf))

    def _stepped_back(self, checker: ValidityChecker, number: int, joints: np.ndarray) -> np.ndarray:
        """With the base as little further from the object as leaves it room; or else, standing off its grasp."""
        away = joints[:2] - self._team.start.position[:2]
        heading = np.array([np.cos(joints[2]), np.sin(joints[2])])
        back = heading if heading @ away > 0 else -heading
        for step in STEPS_BACK:
            q = np.r_[joints[:2] + step * back, joints[2:]]
            if self._least_gap(checker, number, q, checker.swept) >= checker.demands.clearance:
                return q
        return self._own(self._standing_off, number)

    def _space(self, number: int, around: Configuration, destination: np.ndarray) -> SearchSpace:
        """Of one robot, which sets out from its joints in `around`."""
        coordinates = LoneRobot(self._team, number, around, self._free[number], destination)
        checker = self._checker([number]).between([around], "the start")
        checker = checker.between([self._with(around, number, destination)], "its place by the grasp")
        return SearchSpace(coordinates, checker)

    def parts(self, random: np.random.Generator) -> dict[str, list[PathPiece]]:
        """The way to where the tools stand off their grasps, and the straight reach from there. Raises NoPlan."""
        moves = [(i, self._own(self._standing_off, i)) for i in self.robots if self._has_to_travel(i)]
        refusals = []
        for order in self._orders(moves):
            try:
                routes = self._in_turn(order, random)
            except Blocked as why:  # one is parked where another is to stand
                refusals.append(why)
                continue
            robots = [number for number, _ in order]
            is_once_each = len(set(robots)) == len(robots)
            pieces = self._joined(dict(zip(robots, routes))) if is_once_each else list(itertools.chain(*routes))
            return {"approach": pieces, "reach": [self._off.backwards()]}
        raise refusals[0]

    def _orders(self, moves: list[Move]) -> Iterator[list[Move]]:
        """As written, and the other way round; and then with one robot that first makes way for the others."""
        yield moves
        yield moves[::-1]
        for k, (number, _) in enumerate(moves):
            if (aside := self._out_of_the_way(number)) is not None:
                yield [(number, aside), *moves[:k], *moves[k + 1 :], moves[k]]

    def _out_of_the_way(self, number: int) -> np.ndarray | None:
        """A parked robot's joints, with its base where no other is parked or is to stand."""
        if not (self._team.robots[number].mobile and self._free[number][0]):
            return None
        checker = self._checker([number])
        for step in STEPS_ASIDE:
            joints = self._own(self.parked, number).copy()
            joints[:2] += (step.real, step.imag)
            with contextlib.suppress(Blocked):
                for others in (self.parked, self._standing_off):
                    checker.only(checker.swept).pose(self._with(others, number, joints))
                return joints
        return None

    def _in_turn(self, moves: list[Move], random: np.random.Generator) -> list[list[PathPiece]]:
        """The pieces of each move. Raises Blocked, before any search, if a robot would end in another."""
        around = self.parked
        spaces = []
        for number, destination in moves:
            spaces.append(self._space(number, around, destination))
            around = self._with(around, number, destination)
        routes = []
        for space, (_, joints) in zip(spaces, moves):
            coordinates = space.coordinates
            assert isinstance(coordinates, LoneRobot)
            origin = any_way_out(space, coordinates.start)
            way_in = any_way_out(space, coordinates.state(joints))
            try:
                routes.append(find_route(space, origin, [way_in], random, SMOOTHING).pieces())
            except NoPlan as why:
                raise NoPlan(f"in the approach of {coordinates.subject}, {why}") from None
        return routes

    def _joined(self, routes: dict[int, list[PathPiece]]) -> list[PathPiece]:
        """In step from stop to stop, so that all arrive at once; or if they would meet, in turn."""
        in_turn = list(itertools.chain(*routes.values()))
        if len(routes) < 2:
            return in_turn
        checker = self._checker(list(routes))
        checker = checker.only(self._scene.kinds == "robot").eased([self.parked, self._standing_off])
        count = max(map(len, routes.values()))
        together = [self._in_step(routes, left) for left in range(count, 0, -1)]
        try:
            for piece in together:
                checker.motion(piece, TIGHT_PAD)
        except Blocked:
            return in_turn
        return together

    def _in_step(self, routes: dict[int, list[PathPiece]], left: int) -> PathPiece:
        """Of each robot, the piece that is so many from its last. One that has fewer is still parked."""
        pieces = {i: route[-left] for i, route in routes.items() if len(route) >= left}

        def at(share: float) -> Configuration:
            configuration = self.parked
            for i, piece in pieces.items():
                configuration = self._with(configuration, i, self._own(piece.at_share(share), i))
            return configuration

        return PathPiece(at, np.linspace(0, 1, max(len(piece.first_samples) for piece in pieces.values())))
