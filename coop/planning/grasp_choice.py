"""Where to hold the object: among grasp points and start postures, those that leave the largest margin.

The margin is what the most used limit has left with the team at rest: at the start, and at the goal or along the
written path. Joint ranges count as limits. Between equal margins, the smaller mean share wins.
"""

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coop.errors import InputError, choices
from coop.model.contact.collision_scene import CollisionScene
from coop.model.model import Model, build
from coop.model.parts import grasp_keys
from coop.planning.budget import WorkBudget
from coop.planning.failure import Blocked, NoPlan
from coop.planning.job.goal import goal_pose
from coop.planning.job.request import object_origin, start_keys
from coop.planning.paths.coordinates import POSE_SIZE
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import Configuration
from coop.planning.paths.written import as_written, gives_joints
from coop.planning.search.validity import Demands, ValidityChecker
from coop.planning.timing.limits import all_rows
from coop.planning.timing.loads import InverseDynamics
from coop.scenario.reference import PlanSpec
from coop.scenario.scenario import Scenario

EVERY_COMBINATION = 64  # with more than these, one arm's grasp is changed at a time
BUILD_WORK = 300  # of building a team with one set of grasps
POSES = 7  # along a written path

# The search for a posture
FIRST_STEP = 0.5  # of each coordinate's range
STEP_SHRINKS_TO = 0.2  # of the first, by the last attempt
CHANCE_TO_CHANGE = 0.6  # of each coordinate, in one attempt

Picks = tuple[int, ...]  # the number of a candidate grasp, for each arm that has some


@dataclass(frozen=True)
class GraspChoice:
    """`changes` are keys of the scenario. The margins are shares of a limit, and None where it could not be held."""

    changes: dict[str, Any]
    margin: float
    margin_as_written: float | None


class _Score(NamedTuple):
    unreached: int  # poses that the start's posture does not reach
    worst: float
    mean: float

    @property
    def margin(self) -> float:
        return round(1 - self.worst, 4)


_REFUSED = _Score(POSES + 1, math.inf, math.inf)


class _PostureScorer:
    """Scores the postures of one set of grasps."""

    def __init__(self, model: Model, spec: PlanSpec) -> None:
        self.team = model.team
        self.formation = Formation(model.team, led=False)
        self.start_posture = self.formation.start[POSE_SIZE:]
        self._dynamics = InverseDynamics(model)
        self._start = Configuration.start_of(model.team)
        demands = Demands(spec.clearance, 0.0)
        checker = ValidityChecker(self._dynamics, CollisionScene(model.team), demands, WorkBudget(spec.time_limit))
        self._checker = checker.between([self._start], "the start").eased([self._start])
        if model.team.scenario.goal:
            self._poses = [goal_pose(model.team)]
        else:
            path = as_written(model)
            times = np.linspace(0, path.first_samples[-1], POSES)
            self._poses = [path.at(t) for t in times[1:]]

    def at_start(self, posture: np.ndarray) -> Configuration:
        return self._holding(self._start, posture)

    def _holding(self, pose: Configuration, posture: np.ndarray) -> Configuration:
        x = np.r_[pose.position, self.formation.angles(pose.rotation), posture]
        return self.formation.configuration(x)

    def score(self, posture: np.ndarray) -> _Score:
        """Raises Blocked if the posture is not allowed at the start."""
        reached = [self.at_start(posture)]
        self._checker.pose(reached[0])
        for pose in self._poses:
            with contextlib.suppress(Blocked):
                reached.append(self._holding(pose, posture))
        unreached = 1 + len(self._poses) - len(reached)
        limits = all_rows(self.team, self._dynamics.at_rest(reached), 0.0)
        shares = [rows.at_rest.max() for rows in limits] + self._range_shares(reached)
        if not shares:
            return _Score(unreached, 0.0, 0.0)
        return _Score(unreached, round(float(max(shares)), 4), float(np.mean(shares)))

    def _range_shares(self, configurations: list[Configuration]) -> list[float]:
        """For each joint that has a range, the furthest that it is from the middle: 1 at either end."""
        ranges = self.team.upper - self.team.lower
        limited = np.isfinite(ranges) & (ranges > 0)
        q = np.array([configuration.q for configuration in configurations])
        along = (q - self.team.lower)[:, limited] / ranges[limited]
        return np.abs(2 * along - 1).max(axis=0).tolist()


def _best_picks(counts: list[int], score: Callable[[Picks], _Score]) -> Picks:
    """Of every combination if they are few, and otherwise by coordinate descent."""
    if math.prod(counts) <= EVERY_COMBINATION:
        return min(itertools.product(*map(range, counts)), key=score)
    best = tuple(arm % count for arm, count in enumerate(counts))
    while True:
        before = best
        for arm, count in enumerate(counts):
            neighbours = [(*best[:arm], k, *best[arm + 1 :]) for k in range(count)]
            best = min([best, *neighbours], key=score)
        if best == before:
            return best


def _best_grasps(scenario: Scenario, spec: PlanSpec, budget: WorkBudget) -> dict[str, Any]:
    keys = grasp_keys(scenario)
    candidates = spec.grasps or {}
    for name in candidates:
        if name not in keys:
            raise InputError(f"plan.grasps.{name}: no such arm; {choices(name, keys)}")
    scores: dict[Picks, _Score] = {}
    refusals = []

    def changes(picks: Picks) -> dict[str, Any]:
        found = {}
        for name, k in zip(candidates, picks):
            for key, value in candidates[name][k].model_dump(exclude_none=True).items():
                found[f"{keys[name]}.{key}"] = value
        return found

    def score(picks: Picks) -> _Score:
        if picks in scores:
            return scores[picks]
        if budget.is_up():
            raise NoPlan(f"plan.time_limit = {budget.limit:g} s ran out after {len(scores)} sets of plan.grasps")
        budget.spend(BUILD_WORK)
        try:
            scorer = _PostureScorer(build(scenario.replace(changes(picks))), spec)
            scores[picks] = scorer.score(scorer.start_posture)
        except (InputError, Blocked) as why:
            scores[picks] = _REFUSED
            refusals.append(str(why))
        return scores[picks]

    best = _best_picks([len(grasps) for grasps in candidates.values()], score)
    if scores[best] == _REFUSED:
        raise NoPlan(f"none of plan.grasps can be held; for the first, {refusals[0]}")
    return changes(best)


def _best_posture(scorer: _PostureScorer, spec: PlanSpec, budget: WorkBudget) -> tuple[np.ndarray, _Score]:
    """Each robot in turn tries `postures` changes of its best so far, ever smaller."""
    formation = scorer.formation
    random = np.random.default_rng(spec.seed)
    best = scorer.start_posture
    best_score = scorer.score(best)
    for attempt in range(spec.postures):
        done = attempt / spec.postures
        for robot in range(len(scorer.team.robots)):
            budget.report(done)
            own = formation.posture_of(robot) - POSE_SIZE
            step = formation.posture_range[own] * random.normal(size=len(own))
            step *= random.random(len(own)) < CHANCE_TO_CHANGE
            posture = best.copy()
            posture[own] += FIRST_STEP * STEP_SHRINKS_TO**done * step
            try:
                score = scorer.score(posture)
            except Blocked:
                continue
            if score < best_score:
                best = posture
                best_score = score
    return best, best_score


def _margin_as_written(model: Model, spec: PlanSpec) -> float | None:
    try:
        scorer = _PostureScorer(model, spec)
        return scorer.score(scorer.start_posture).margin
    except Blocked:
        return None


def choose_grasps(model: Model, spec: PlanSpec, budget: WorkBudget) -> GraspChoice:
    team = model.team
    scenario = team.scenario
    if team.body is None or (scenario.goal is None and gives_joints(model)):
        raise InputError("plan.grasps and plan.postures need an [object], and a [goal] or a path of that object")
    margin_as_written = _margin_as_written(model, spec)
    changes: dict[str, Any] = {"object.position": object_origin(team)}
    if spec.grasps:
        changes |= _best_grasps(scenario.replace(changes), spec, budget)
    scorer = _PostureScorer(build(scenario.replace(changes)), spec)
    posture, score = _best_posture(scorer, spec, budget)
    if posture.any():
        changes |= start_keys(scorer.team, scorer.at_start(posture).q, range(len(team.robots)))
    return GraspChoice(changes, score.margin, margin_as_written)
