"""Whether a pose or a motion keeps its clearance, and is within the robots' strength at rest."""

import collections
import copy
import itertools
import math
from typing import NamedTuple, Self

import numpy as np

from coop.geometry.box_unions import BoxUnion
from coop.geometry.distances import separation
from coop.geometry.solids import TOUCH, MeshSolid
from coop.model.contact.collision_scene import CollisionScene
from coop.planning.budget import WorkBudget
from coop.planning.failure import Blocked
from coop.planning.paths.path import Configuration, PathPiece
from coop.planning.timing.limits import LimitName, all_rows, overload
from coop.planning.timing.loads import InverseDynamics

PAD = 0.01  # m: what the search keeps beyond the clearance, so that corners can be rounded
TIGHT_PAD = 0.003  # m, in its place where there is little room
OWN_CLEARANCE = 0.02  # m, at most, of a link from its own robot, the floor, and the object that it holds
WRIST_CLEARANCE = 0.002  # m, at most, of two links of an arm that have only one between them
SHOULDER_JOINTS = 2
EASING = 0.1  # m of clearance that must be gained for each metre from a start or a goal that has too little,
GRACE = 0.05  # m, but for the first so many, in which it may slide off a ledge
ROUNDING = 1e-4  # m by which a gap that is to be kept may shrink
LOOK = 0.2  # m beyond the clearance, within which distances are exact
MESH_LOOK = 0.02  # m, in its place for a mesh: further off, the distance of its hull will do
JOINT_STEP = 0.12  # rad or m between two samples of a motion
SAME_LOAD = 0.02  # rad or m: postures that agree so well are taken to need the same strength
FINEST = 1e-3  # of the first samples' spacing: a joint that steps further over so little has jumped

# The work of checks
POSE_WORK = 0.8
DISTANCE_WORK = 0.04
MESH_WORK = 0.25  # in its place, if a mesh takes part
STRENGTH_WORK = 3
STRENGTH_WORK_PER_POSE = 1


class Demands(NamedTuple):
    clearance: float  # m
    margin: float  # the share of each limit that is left unused
    bounds: list[float] | None = None  # of the object's place


class NearPair(NamedTuple):
    """Two solids that are nearer than the search would have them."""

    gap: float
    away: np.ndarray  # the direction in which the one that moves parts from the other
    has_object: bool


class _Relief(NamedTuple):
    """Pairs may be as near as `gaps`. If there are `poses`, they must gain clearance as they move from those."""

    gaps: np.ndarray
    poses: np.ndarray | None = None


class _CheckedPose(NamedTuple):
    u: float
    configuration: Configuration
    poses: np.ndarray
    slack: np.ndarray  # of each pair that is swept


class ValidityChecker:
    """Each check raises Blocked, and spends from the `budget`. A method that returns a checker makes a new one.

    A motion is cut up until no solid can have used up its distance from what stands still between two samples.
    `moving` says which of the scene's pieces move; by default, the whole team does, with its object.
    """

    def __init__(
        self,
        dynamics: InverseDynamics,
        scene: CollisionScene,
        demands: Demands,
        budget: WorkBudget,
        moving: np.ndarray | None = None,
    ) -> None:
        self.dynamics = dynamics
        self.team = dynamics.team
        self.scene = scene
        self.demands = demands
        self.budget = budget
        self.pad = PAD
        self.reliefs: list[_Relief] = []
        self._arms = np.concatenate([np.arange(robot.size) >= robot.arm.start for robot in self.team.robots])
        self._strong: set[bytes] = set()  # postures, to within SAME_LOAD

        kinds = np.array([piece.kind for piece in scene.pieces])
        first = scene.pairs.first
        second = scene.pairs.second
        self.moving = np.isin(kinds, ("robot", "object")) if moving is None else moving
        self.with_object = kinds[first] == "object"
        is_own = (scene.kinds == "self") | ((scene.kinds == "floor") & ~self.with_object)
        self.swept = scene.kinds == "obstacle"
        if moving is None:
            is_own |= scene.kinds == "object"
        else:
            self.swept |= np.isin(scene.kinds, ("object", "robot"))
        self._is_own = is_own
        self.margins = np.where(is_own, min(demands.clearance, OWN_CLEARANCE), demands.clearance)
        self.margins[_are_neighbours(scene)] = min(demands.clearance, WRIST_CLEARANCE)
        self.margins[~(self.moving[first] | self.moving[second])] = -math.inf
        self.swept &= self.checked
        is_mesh = np.array([isinstance(piece.solid, MeshSolid) for piece in scene.pieces])
        is_map = np.array([isinstance(piece.solid, BoxUnion) for piece in scene.pieces])
        has_mesh = is_mesh[first] | is_mesh[second]
        self._work = np.where(has_mesh, MESH_WORK, DISTANCE_WORK).tolist()
        self._look = np.where(has_mesh & ~is_map[second], MESH_LOOK, LOOK)

    @property
    def checked(self) -> np.ndarray:
        """Of each pair."""
        return self.margins > -math.inf

    def gaps(self, configuration: Configuration, place: str = "", among: np.ndarray | bool = True) -> np.ndarray:
        """Of each pair; infinite unless it is checked and `among` those. A collision at a named `place` raises."""
        self.budget.spend(2 * POSE_WORK)
        gaps = self.scene.clearances(*configuration, self.demands.clearance + 2 * PAD + 2 * OWN_CLEARANCE)
        gaps[~(self.checked & among)] = math.inf
        if place and gaps.min(initial=0) < -TOUCH:
            pair = int(gaps.argmin())
            first, second = self.scene.names(pair)
            raise Blocked(f"at {place}, {first} is {-gaps[pair]:.3g} m deep in {second}", self.scene.robots_in(pair))
        return gaps

    def between(self, ends: list[Configuration], place: str) -> Self:
        """For motions from or to these poses: the team's own parts need be no further apart than they are there."""
        gaps = np.min([self.gaps(end, place) for end in ends], axis=0)
        is_stuck = _are_at_fixed_bases(self.scene) & (gaps < self.margins + PAD)
        checker = copy.copy(self)
        checker.swept = self.swept & ~is_stuck
        within_team = ~(checker.swept | self.with_object)
        most = np.minimum(np.where(self._is_own | is_stuck, 0.5 * gaps, gaps), gaps - 1e-5)
        checker.margins = np.where(within_team, np.minimum(self.margins, most), self.margins)
        return checker

    def eased(self, ends: list[Configuration]) -> Self:
        """Near each of these poses it asks no more clearance than there is."""
        checker = copy.copy(self)
        checker.reliefs = []
        for end in ends:
            gaps = self.gaps(end) - ROUNDING
            is_near = gaps < self.margins + PAD * self.swept - ROUNDING
            if is_near.any():
                checker.reliefs.append(_Relief(np.where(is_near, gaps, math.inf), self.scene.poses(*end)))
        return checker

    def confined(self, end: Configuration, most: float, among: np.ndarray | bool = True) -> Self:
        """It asks no more clearance than `most`, nor of the pairs `among` those more than they have at this pose."""
        checker = copy.copy(self)
        checker.pad = TIGHT_PAD
        checker.reliefs = [_Relief(np.minimum(self.gaps(end, among=among) - ROUNDING, most))]
        return checker

    def only(self, pairs: np.ndarray) -> Self:
        """It looks at no other pairs, and at no bounds."""
        checker = copy.copy(self)
        checker.margins = np.where(pairs, self.margins, -math.inf)
        checker.swept = self.swept & pairs
        checker.demands = self.demands._replace(bounds=None)
        return checker

    def in_the_open(self) -> Self:
        """As if there were no obstacles, and the object could sink into the floor."""
        return self.only((self.scene.kinds != "obstacle") & ~self.with_object)

    def near_pairs(self, configuration: Configuration) -> list[NearPair]:
        pairs = self.scene.pairs
        poses = self.scene.poses(*configuration)
        gaps = self.gaps(configuration, among=self.swept | self.with_object)
        found = []
        for pair in np.flatnonzero(gaps < self.margins + PAD).tolist():
            i = pairs.first[pair]
            j = pairs.second[pair]
            normal = separation(pairs.solids[i], poses[i], pairs.solids[j], poses[j]).normal
            found.append(NearPair(gaps[pair], -normal if self.moving[i] else normal, self.with_object[pair]))
        return found

    def is_outside(self, configuration: Configuration) -> bool:
        """Of the bounds."""
        if not self.demands.bounds:
            return False
        x, y = configuration.position[:2].tolist()
        least_x, least_y, most_x, most_y = self.demands.bounds
        return max(least_x - x, least_y - y, x - most_x, y - most_y) > 1e-9

    def pose(self, configuration: Configuration, pad: float | None = None, u: float = 0.0) -> _CheckedPose:
        self.budget.spend(POSE_WORK)
        if self.is_outside(configuration):
            raise Blocked("the object would leave plan.bounds")
        pad = self.pad if pad is None else pad
        pairs = self.scene.pairs
        poses = self.scene.poses(*configuration)
        margins = self.margins + pad * self.swept
        for relief in self.reliefs:
            gain = 0.0
            if relief.poses is not None:
                gain = EASING * np.maximum(self._travel(relief.poses, poses) - GRACE, 0.0)
            margins = np.minimum(margins, relief.gaps + gain)
        gaps = pairs.bounds(poses)
        exact = margins + self._look * self.swept
        near = np.flatnonzero(gaps < margins + LOOK * self.swept)
        for pair in near[gaps[near].argsort()].tolist():
            self.budget.spend(self._work[pair])
            gaps[pair] = pairs.distance(pair, poses, exact[pair], margins[pair])
            if gaps[pair] < margins[pair]:
                raise Blocked("{} meets {}".format(*self.scene.names(pair)), self.scene.robots_in(pair))
        return _CheckedPose(u, configuration, poses, gaps[self.swept] - margins[self.swept] + pad)

    def strength(self, configurations: list[Configuration]) -> None:
        self.budget.spend(STRENGTH_WORK + STRENGTH_WORK_PER_POSE * len(configurations))
        limits = all_rows(self.team, self.dynamics.at_rest(configurations), self.demands.margin)
        if found := overload(limits):
            raise Blocked(f"it would pass {found.rows.name}", self.robots_bound_by(found.rows.name))

    def robots_bound_by(self, limit: LimitName) -> list[int]:
        """None for a limit of the load, which no posture changes."""
        if limit.kind in ("payload", "grasp_force", "grasp_torque", "friction"):
            return []
        return self._robots_named(limit.subject)

    def _robots_named(self, subject: str) -> list[int]:
        return [i for i, robot in enumerate(self.team.robots) if robot.name == subject.partition("/")[0]]

    def motion(self, piece: PathPiece, pad: float | None = None) -> None:
        order = sorted(range(len(piece.first_samples)), key=_power_of_two_in, reverse=True)  # far apart first
        samples = [self.pose(piece.at(u), pad, u) for u in piece.first_samples[order].tolist()]
        samples.sort(key=lambda sample: sample.u)
        waiting = collections.deque(itertools.pairwise(samples))
        finest = FINEST * (samples[1].u - samples[0].u)
        while waiting:
            a, b = waiting.popleft()
            steps = np.abs(a.configuration.q - b.configuration.q) * self._arms
            if steps.max() <= JOINT_STEP and self._is_swept(a, b):
                continue
            if b.u - a.u < finest:
                joint = self.team.joint_names[steps.argmax()]
                raise Blocked(f"{joint} would have to jump", self._robots_named(joint))
            u = 0.5 * (a.u + b.u)
            middle = self.pose(piece.at(u), pad, u)
            samples.append(middle)
            waiting.extend([(a, middle), (middle, b)])
        samples.sort(key=lambda sample: sample.u)
        self._strength_along([sample.configuration for sample in samples])

    def _travel(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """For each pair, the most by which its solids can have closed between two sets of poses."""
        pairs = self.scene.pairs
        change = (before - after)[:, :3]
        shift = np.linalg.norm(np.einsum("sij,sj->si", change, pairs.centres), axis=1)
        turn = np.sqrt(0.5 * np.einsum("sij,sij->s", change[..., :3], change[..., :3]))
        travel = (shift + turn * pairs.radii) * (1 + turn.max())
        return travel[pairs.first] + travel[pairs.second]

    def _is_swept(self, a: _CheckedPose, b: _CheckedPose) -> bool:
        """Whether no solid travels further between the two than the distances that they have to spare."""
        return bool((self._travel(a.poses, b.poses)[self.swept] <= a.slack + b.slack).all())

    def _strength_along(self, configurations: list[Configuration]) -> None:
        """Loads at rest change only with the arms' joints."""
        kept = configurations[:1]
        for configuration in configurations[1:]:
            change = np.abs(configuration.q - kept[-1].q)[self._arms].max(initial=0)
            if change > JOINT_STEP or configuration is configurations[-1]:
                kept.append(configuration)
        by_posture = {np.round(each.q[self._arms] / SAME_LOAD).astype(int).tobytes(): each for each in kept}
        unknown = [each for posture, each in by_posture.items() if posture not in self._strong]
        if unknown:
            self.strength(unknown)
            self._strong.update(by_posture)


def _are_at_fixed_bases(scene: CollisionScene) -> np.ndarray:
    """Of each pair: whether it is of an obstacle and a fixed robot's shoulder, which cannot get away from it."""
    robots = scene.team.robots
    is_shoulder = [
        piece.kind == "robot" and not robots[piece.owner].mobile and piece.joint <= SHOULDER_JOINTS
        for piece in scene.pieces
    ]
    return np.take(is_shoulder, scene.pairs.first) & (scene.kinds == "obstacle")


def _are_neighbours(scene: CollisionScene) -> np.ndarray:
    """Of each pair: whether just one link of a robot's arm lies between its two."""
    found = np.zeros(len(scene.pairs), bool)
    for pair in np.flatnonzero(scene.kinds == "self").tolist():
        pieces = (scene.pieces[scene.pairs.first[pair]], scene.pieces[scene.pairs.second[pair]])
        robot = scene.team.robots[pieces[0].owner]
        inner, outer = sorted(piece.joint for piece in pieces)
        parents = robot.model.parents
        found[pair] = parents[parents[outer]] == inner and inner > robot.base_frame[0]
    return found


def _power_of_two_in(k: int) -> int:
    """The largest that divides k, and 0 for 0."""
    return k & -k
