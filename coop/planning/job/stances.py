"""The choice of each robot's stance: the branch of its inverse kinematics, and the place of its base, as it holds the
object at the start. A robot that stands in the way of the job goes on to its next best stance."""

import cmath
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import pinocchio as pin

from coop.geometry.shapes import placement
from coop.model.assembly.assemble import UNMOVED, grasp_problem, writes_joints
from coop.model.assembly.inverse_kinematics import InverseKinematics
from coop.model.assembly.start_search import FLAW_COST, StartSearch
from coop.model.assembly.surroundings import StartSurroundings
from coop.model.motion.reaching import outward
from coop.model.team import Team
from coop.model.world.shapes import object_shape
from coop.planning.budget import WorkBudget
from coop.planning.failure import Blocked
from coop.planning.job.request import Request, object_origin
from coop.planning.paths.grasp_solver import GraspSolver

GUESSES = 200
PARKED_GUESSES = 20  # with the base where it is parked,
WITHIN_REACH = 3.0  # m: if that is so near to the stance that was assembled
DISTINCT = 0.6  # m or rad, in some coordinate
MOST_STANCES = 24  # for each robot
ELBOW_DOWN_COST = 0.4  # for each metre by which the arm's joints are lower, on average
SWING_COST = 0.1  # for each square radian by which a base stands aside from behind its grasp,
FACING_COST = 0.03  # and by which it is turned from there
UPRIGHT_FACE = 0.5  # the least level part of such a face's normal
GUESS_WORK = 3
TEAM_WORK = 100  # of setting up a team with one stance for each robot
STRICT_SHARE = 0.3  # of the budget, for finding stances with which the job is simple

T = TypeVar("T")


class _Ray(NamedTuple):
    """In the plane, as complex numbers."""

    origin: complex
    direction: complex


class _StanceSearch(StartSearch):
    """It also prefers an arm that is bent upwards, which passes over a table and its own base; and a base that stands
    squarely `behind` its grasp, so that the team is narrow and the base can swing either way."""

    def __init__(self, problem: InverseKinematics, surroundings: StartSurroundings, behind: _Ray | None) -> None:
        super().__init__(problem, surroundings)
        self._behind = behind

    def cost(self, q: np.ndarray, to_beat: float) -> float:
        turns_alone = q * ~self.robot.sliding  # or a lifting torso would be sent to its top
        heights = self.surroundings.collision_model.joint_poses(turns_alone)[self.robot.base_frame[0] + 1 :, 2, 3]
        sag = -ELBOW_DOWN_COST * float(heights.mean()) if len(heights) else 0.0
        own = sag + self._askew(q)
        return own + super().cost(q, to_beat - own)

    def _askew(self, q: np.ndarray) -> float:
        if self._behind is None:
            return 0.0
        grip, out = self._behind
        swing = cmath.phase((complex(*q[:2]) - grip) / out)
        turn = cmath.phase(-cmath.exp(1j * q[2]) / out)
        return SWING_COST * swing**2 + FACING_COST * turn**2


class _Stances:
    """Those of one robot, the best first. They are found only when they are asked for."""

    def __init__(self, team: Team, number: int, request: Request, budget: WorkBudget) -> None:
        self._team = team
        self._number = number
        self._robot = team.robots[number]
        self._assembled = team.start.q[team.slices[number]]
        self._grasps = [grasp for grasp in team.grasps_of(number) if grasp.rows]
        self._parked = request.parked(team, number)
        self._drives_up = request.drives_up(number)
        self._is_late = any(request.specs[team.grasps.index(grasp)].time for grasp in self._grasps)
        self._is_chosen = number in request.with_chosen_posture
        self._budget = budget
        self._found: list[np.ndarray] = []
        self._coming = self._candidates()

    def get(self, k: int) -> np.ndarray | None:
        while len(self._found) <= min(k, MOST_STANCES - 1):
            q = next(self._coming, None)
            if q is None:
                break
            q = self._facing_as_parked(q)
            if all(np.abs(q - other).max() > DISTINCT for other in self._found):
                self._found.append(q)
        return self._found[k] if k < len(self._found) else None

    def _facing_as_parked(self, q: np.ndarray) -> np.ndarray:
        """With the yaw of a base that drives up within half a turn of its parked one."""
        q = q.copy()
        if self._drives_up and np.isfinite(self._parked[2]):
            q[2] -= math.tau * round((q[2] - self._parked[2]) / math.tau)
        return q

    def _has_choice(self) -> bool:
        """Not if its grasps are wherever its tools are, nor if the scenario writes the very start in which it holds."""
        if self._team.motion or self._team.scenario.reference.type == "joints":
            return False
        if not self._grasps or any(grasp.spec.position is None for grasp in self._grasps):
            return False
        return self._is_late or not np.abs(self._parked - self._assembled).max() < UNMOVED

    def _candidates(self) -> Iterator[np.ndarray]:
        """Joints that the scenario writes say how it is to hold, unless they are those of a robot parked elsewhere."""
        if not self._has_choice():
            yield self._assembled
            return
        is_parked_elsewhere = self._drives_up and np.isfinite(self._parked[0])
        if self._is_chosen or (writes_joints(self._robot) and not is_parked_elsewhere):
            yield self._assembled
        search = self._search()
        if is_parked_elsewhere and math.dist(self._parked[:2], self._assembled[:2]) < WITHIN_REACH:
            yield from itertools.islice(self._ranked(search, PARKED_GUESSES, self._parked[:3]), 1)
        keeps_base = self._robot.mobile and self._robot.base_is_placed and not self._drives_up
        if keeps_base:
            yield from self._ranked(search, GUESSES, self._assembled[:3])
        else:
            self._budget.spend(GUESSES * GUESS_WORK)
            best = search.best(self._assembled)
            assert best is not None
            if self._is_nimble(best):
                yield best
            yield from sorted([best, *self._ranked(search, GUESSES)], key=lambda q: not self._is_nimble(q))
        yield self._assembled

    def _is_nimble(self, q: np.ndarray) -> bool:
        """Whether the base can set off any way while the object stands still, as wheels in a team have to."""
        team = self._team
        if not self._robot.wheeled or len(team.robots) == 1:
            return True
        joints = team.start.q.copy()
        joints[team.slices[self._number]] = q
        solver = GraspSolver(team.holding_with(joints), self._number)
        lean = np.zeros(solver.self_motions.shape[1])
        try:
            for turn in (-math.pi / 2, math.pi / 2):
                solver.joints(team.start.position, team.start.rotation, np.add(q[:3], [0, 0, turn]), turn, lean, None)
        except Blocked:
            return False
        return True

    def _search(self) -> StartSearch:
        team = self._team
        cargo = team.scenario.object
        assert cargo is not None
        X_WO = placement(object_origin(team), cargo.rpy)
        shape = object_shape(cargo)
        surroundings = StartSurroundings(self._robot, (shape, X_WO) if shape else None, [], team.obstacles)
        return _StanceSearch(grasp_problem(self._robot, pin.SE3(X_WO)), surroundings, self._behind_grasp())

    def _behind_grasp(self) -> _Ray | None:
        """Out of the face that it holds, or if that is level, away from the object's centre. None for a lone robot."""
        team = self._team
        if not self._robot.mobile or len(team.robots) == 1:
            return None
        R = team.start.rotation
        lever = complex(*(R[:2] @ np.mean([grasp.position for grasp in self._grasps], axis=0)))
        normal = complex(*(R[:2] @ np.mean([outward(team, grasp) for grasp in self._grasps], axis=0)))
        out = normal if abs(normal) > UPRIGHT_FACE else lever
        return _Ray(complex(*team.start.position[:2]) + lever, out) if out else None

    def _ranked(self, search: StartSearch, count: int, base: np.ndarray | None = None) -> list[np.ndarray]:
        """The solutions without a flaw, from so many guesses. With a `base`, that is held."""
        random = np.random.default_rng(0)
        self._budget.spend(count * GUESS_WORK)
        found = []
        for k in range(count):
            guess = search.guess(k, base is not None, random)
            if base is not None:
                guess[:3] = base
            q = search.solve(guess, base is not None)
            if q is not None and (cost := search.cost(q, FLAW_COST / 2)) < FLAW_COST / 2:
                found.append((cost, q))
        return [q for _, q in sorted(found, key=lambda entry: entry[0])]


def with_stances(team: Team, request: Request, budget: WorkBudget, prepare: Callable[[Team, bool], T]) -> T:
    """What `prepare` gives for the first stances at which it does not raise Blocked.

    It is given the team, and whether to be strict: to raise also for what only makes the search harder.
    """
    stances = [_Stances(team, i, request, budget) for i in range(len(team.robots))]
    enough = budget.work + STRICT_SHARE * budget.whole
    try:
        return _first_that_serve(team, stances, lambda: budget.work > enough, lambda each: prepare(each, True), budget)
    except Blocked:
        return _first_that_serve(team, stances, budget.is_up, lambda each: prepare(each, False), budget)


def _first_that_serve(
    team: Team, stances: list[_Stances], is_over: Callable[[], bool], prepare: Callable[[Team], T], budget: WorkBudget
) -> T:
    """If there are none, it raises what stood in the way of the best."""
    picks = [0] * len(stances)
    refusals = []
    while True:
        q = np.concatenate([own.get(k) for own, k in zip(stances, picks)])  # type: ignore[misc]
        budget.spend(TEAM_WORK)
        try:
            return prepare(team if np.array_equal(q, team.start.q) else team.holding_with(q))
        except Blocked as why:
            refusals.append(why)
        changeable = (i for i in sorted(refusals[-1].robots, key=picks.__getitem__))
        robot = None if is_over() else next((i for i in changeable if stances[i].get(picks[i] + 1) is not None), None)
        if robot is None:
            raise refusals[0]
        picks[robot] += 1
