"""The path of the whole job, part by part, and with no timing as yet."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from coop.model.assembly.assemble import writes_joints
from coop.model.contact.collision_scene import CollisionScene
from coop.model.model import Model
from coop.model.motion.handling import RESTING
from coop.model.team import Team
from coop.planning.budget import WorkBudget
from coop.planning.failure import Blocked, NoPlan
from coop.planning.job.approach import ApproachPlanner
from coop.planning.job.backing_off import backing_off, with_open_hands
from coop.planning.job.carry import CarryPlanner
from coop.planning.job.goal import goal_pose
from coop.planning.job.request import Request
from coop.planning.job.stances import with_stances
from coop.planning.paths.path import Configuration, PathPiece, Segment, trace
from coop.planning.paths.written import written_path
from coop.planning.search.validity import Demands, ValidityChecker
from coop.planning.timing.limits import all_rows, overload
from coop.planning.timing.loads import InverseDynamics
from coop.scenario.reference import PlanSpec

RESERVE = 0.03  # of each limit, beyond the margin, that the search leaves at rest, so that the team can move
RESERVE_SHARE = 0.25  # of what is spare at the start, if that is less
LONGEST_DROP = 0.02  # m
CRAMPED = 0.02  # m: stances that leave two robots nearer are avoided


@dataclass(frozen=True, eq=False)
class WholePath:
    dynamics: InverseDynamics  # of the team in its chosen stances
    parts: dict[str, list[Segment]]  # in order, and none of them empty
    near_contact: set[Segment]  # the straight moves into a contact or out of one
    changes: dict[str, Any]  # of the scenario, so that it starts as the path does
    notes: list[str]
    warnings: list[str]


class _PreparedJob:
    """For one stance of each robot: all that is quick to check. It raises Blocked if those stances do not serve."""

    def __init__(
        self, model: Model, request: Request, spec: PlanSpec, budget: WorkBudget, team: Team, strict: bool
    ) -> None:
        self.team = team
        self._request = request
        self.near_contact: set[Segment] = set()
        self._random = np.random.default_rng(spec.seed)
        model = dataclasses.replace(model, team=team)
        self.dynamics = InverseDynamics(model)
        start = Configuration.start_of(team)
        checker = ValidityChecker(self.dynamics, CollisionScene(team), Demands(spec.clearance, spec.margin), budget)
        demands = Demands(spec.clearance, spec.margin + _reserve(checker, start, request), spec.bounds)
        loaded = ValidityChecker(self.dynamics, checker.scene, demands, budget).between([start], "the start")
        if request.picks_up:
            _check_resting(loaded, start, RESTING, "the start", "time")
        if strict:
            _check_not_cramped(loaded, start, model.team is team)
        self._letting_go = with_open_hands(loaded, request.leaving) if request.leaving else None

        self._carry = None
        if team.scenario.goal:
            if request.puts_down:
                _check_resting(loaded, goal_pose(team), LONGEST_DROP, "the goal", "release_time")
            self._carry = CarryPlanner(
                loaded, request, strict, self._retreat if request.leaving else None, self._random
            )
        else:
            self._written = written_path(model)
            self._retreat(_end_of(self._written))
        self.approach = None
        if request.taking:
            self.approach = ApproachPlanner(with_open_hands(loaded, request.taking), request, strict)

    def _retreat(self, held: Configuration) -> list[PathPiece]:
        if self._letting_go is None:
            return []
        distances = {k: self._request.specs[k].retreat for k in self._request.leaving}
        return backing_off(self._letting_go, held, distances, "retreat")

    def parts(self) -> dict[str, list[Segment]]:
        """This searches. It raises NoPlan."""
        parts = {}
        if self.approach:
            parts = {name: trace(pieces) for name, pieces in self.approach.parts(self._random).items()}
        if self._carry:
            carrying = {name: self._traced(pieces, self._carry) for name, pieces in self._carry.parts().items()}
        else:
            carrying = {"carry": self._written}
        parts |= carrying
        end = _end_of([segment for segments in carrying.values() for segment in segments])
        parts["retreat"] = trace(self._retreat(end))
        self.near_contact.update(parts.get("reach", ()), parts["retreat"])
        return {name: segments for name, segments in parts.items() if segments}

    def _traced(self, pieces: list[PathPiece], carry: CarryPlanner) -> list[Segment]:
        segments = []
        for piece in pieces:
            own = trace([piece])
            segments += own
            if piece.at in carry.near_contact:
                self.near_contact.update(own)
        return segments

    @property
    def notes(self) -> list[str]:
        return [note for planner in (self.approach, self._carry) if planner for note in planner.notes]


def _end_of(segments: list[Segment]) -> Configuration:
    if not segments:
        raise NoPlan("there is nothing to plan: the object is at each of its poses already")
    return segments[-1].configuration(segments[-1].length)


def _reserve(checker: ValidityChecker, start: Configuration, request: Request) -> float:
    """The share of each limit that the search leaves for moving. Raises Blocked if there is none to leave."""
    margin = checker.demands.margin
    limits = all_rows(checker.team, checker.dynamics.at_rest([start]), margin)
    if found := overload(limits):
        team = checker.team
        late = {team.grasps[k].robot for k in request.taking}
        bound = checker.robots_bound_by(found.rows.name)
        free = [i for i in bound if i in late or not writes_joints(team.robots[i])]
        advice = "; plan.postures looks for a stronger posture" if bound and not free else ""
        raise Blocked(f"at the start, {found.describe()}{advice}", free)
    spare = 1 - margin - max((rows.at_rest[0] for rows in limits), default=0.0)
    return min(RESERVE, RESERVE_SHARE * max(spare, 0.0))


def _check_resting(checker: ValidityChecker, pose: Configuration, most: float, place: str, key: str) -> None:
    nearest = checker.scene.nearest(*pose, among=checker.with_object)
    if nearest and nearest.distance > most:
        raise NoPlan(
            f"at {place} the object is {nearest.distance:.3g} m from {nearest.names[1]}, and would fall with no arm "
            f"holding it; let it rest on something, or remove grasp.{key}"
        )


def _check_not_cramped(checker: ValidityChecker, start: Configuration, is_as_assembled: bool) -> None:
    gaps = checker.gaps(start, among=checker.scene.kinds == "robot")
    if not is_as_assembled and gaps.min(initial=math.inf) < min(CRAMPED, checker.demands.clearance):
        pair = int(gaps.argmin())
        raise Blocked(
            "at the start, {} is close to {}".format(*checker.scene.names(pair)), checker.scene.robots_in(pair)
        )


def whole_path(model: Model, request: Request, spec: PlanSpec, budget: WorkBudget) -> WholePath:
    """`model` is of the request's carry alone. Raises NoPlan."""
    if not (model.team.scenario.goal or request.taking or request.leaving):
        return WholePath(InverseDynamics(model), {"carry": written_path(model)}, set(), {}, [], [])
    budget.begin("Choosing how to stand")
    job = with_stances(model.team, request, budget, functools.partial(_PreparedJob, model, request, spec, budget))
    parts = job.parts()
    team = job.team
    late = job.approach.robots if job.approach else []
    moved = [i for i, span in enumerate(team.slices) if (team.start.q[span] != model.team.start.q[span]).any()]
    notes = list(job.notes)
    if chosen := [team.robots[i].name for i in moved if i not in late and np.isfinite(request.parked(team, i)).any()]:
        notes.append(
            f"so as to reach both ends, the plan chose another start than the written one for {', '.join(chosen)}"
        )
    start = job.approach.parked.q if job.approach else team.start.q
    changes = request.start_changes(team, start, range(len(team.robots)) if late or moved else ())
    return WholePath(
        job.dynamics, parts, job.near_contact, changes, notes, job.approach.warnings if job.approach else []
    )
