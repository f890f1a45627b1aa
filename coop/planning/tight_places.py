"""Where the run of a plan comes nearest to the obstacles: of all, and on the way.

The start and the goal put some things close together, such as the object and its table. So a place is *on the way*
only if the two things are further apart both before and after it, with no start, pick-up, set-down or end in between.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coop.analysis.feasibility.collisions import HORIZON
from coop.analysis.feasibility.scene_motion import SceneMotion
from coop.geometry.distances import nearest_middle
from coop.geometry.swept_volumes import relative_travel
from coop.model.contact.collision_scene import CollisionScene
from coop.model.team import Team
from coop.reference.planned_motion import PlannedMotion
from coop.result import Result
from coop.summary import Check

STEP = 0.1  # s between the instants that are measured, as far as their number allows
INSTANT_COUNTS = (150, 1500)  # the least and the most
DIP = 0.002  # m by which two things must be further apart before and after a place on the way
SAME = 5e-4  # m: clearances that differ by less are equal, as they are to the run's checks
STILL = 1e-6  # m or rad, of the object's planned pose
ZOOMS = 3  # into the instants round a least distance
ZOOM_INSTANTS = 9


class TightPlace(NamedTuple):
    """Two things at their nearest."""

    distance: float  # m
    time: float  # s
    names: tuple[str, str]  # `object` or `robot/link`, and the obstacle
    position: tuple[float, ...]  # x, y and z of the middle of the gap, in m

    def __str__(self) -> str:
        return f"{self.distance:.3f} m between {self.names[0]} and {self.names[1]}, at t = {self.time:.2f} s"


@dataclass(frozen=True, eq=False)
class PlanClearances:
    """`on_the_way` may be the same place as `least`. It is None if nothing is passed within `horizon`."""

    least: TightPlace
    on_the_way: TightPlace | None
    t: np.ndarray
    distances: np.ndarray  # (robots + 1) × times: of each robot, and then of the object, from the nearest obstacle
    horizon: float  # m: a greater distance is given as this


class _Nearest(NamedTuple):
    distance: float
    time: float
    pair: int  # of the scene


def clearances_of(result: Result, planned: PlannedMotion) -> PlanClearances | None:
    """Of the run of a planned motion. None if no obstacle comes near.

    Unlike the run's checks, it measures the object even if `plant.contact` lets that touch the obstacles.
    """
    if not result.scenario.obstacles:
        return None
    scene = CollisionScene(Team(result.as_run))
    motion = SceneMotion(scene, result.arrays)
    checked = _least_checked(scene, result.summary.checks)
    horizon = HORIZON + (checked.distance if checked else 0.0)
    stops = np.unique([0.0, *_carry_times(planned), result.t[-1]]).clip(max=result.t[-1])
    count = int(np.clip(result.t[-1] / STEP, *INSTANT_COUNTS))
    t = np.union1d(np.linspace(0, result.t[-1], count), stops)
    if checked:
        t = np.union1d(t, [checked.time])
    poses = motion.poses(t)
    encounters = [_Encounter(motion, pairs, t, poses, horizon) for pairs in _pairs_by_things(scene)]
    encounters = [encounter for encounter in encounters if encounter.distances.min() < horizon]
    if not encounters:
        return None

    way = _tightest_on_the_way(encounters, stops, checked)
    least = checked or way
    for other in (way, *(encounter.at(encounter.distances.argmin()) for encounter in encounters)):
        if other and (least is None or other.distance < least.distance - SAME):
            least = other
    assert least is not None

    distances = np.full((len(scene.team.robots) + 1, len(t)), horizon)
    for encounter in encounters:
        distances[encounter.mover] = np.minimum(distances[encounter.mover], encounter.distances)
    return PlanClearances(_place(motion, least), _place(motion, way) if way else None, t, distances, horizon)


def _least_checked(scene: CollisionScene, checks: list[Check]) -> _Nearest | None:
    """The least clearance from an obstacle that the run's checks found."""
    pairs = {" and ".join(scene.names(pair)): pair for pair in np.flatnonzero(scene.kinds == "obstacle").tolist()}
    found = [
        _Nearest(check.clearance, check.time, pairs[check.subject])
        for check in checks
        if check.clearance is not None and check.subject in pairs
    ]
    return min(found, default=None)


def _carry_times(planned: PlannedMotion) -> list[float]:
    """When the object leaves its start, and when it has reached its goal."""
    if planned.pose is None:
        return [planned.duration]
    pose = planned.pose[0]
    has_left = np.abs(pose - pose[0]).max(axis=1) > STILL
    has_further_to_go = np.abs(pose - pose[-1]).max(axis=1) > STILL
    return [planned.t[has_left.argmax()], planned.t[-1 - has_further_to_go[::-1].argmax()]]


def _pairs_by_things(scene: CollisionScene) -> list[np.ndarray]:
    """The scene's pairs of each robot, and of the object, with each obstacle."""
    groups: dict[tuple[int, int], list[int]] = {}
    for pair in np.flatnonzero(scene.kinds == "obstacle").tolist():
        things = scene.owners[scene.pairs.first[pair]], scene.owners[scene.pairs.second[pair]]
        groups.setdefault(things, []).append(pair)
    return [np.array(pairs) for pairs in groups.values()]


class _Encounter:
    """The distance between a robot or the object and one obstacle at the times `t`, from 0 up to `horizon`."""

    def __init__(
        self, motion: SceneMotion, pairs: np.ndarray, t: np.ndarray, poses: np.ndarray, horizon: float
    ) -> None:
        scene = motion.scene
        self.motion = motion
        self.pairs = pairs
        self.t = t
        self.horizon = horizon
        self.mover = int(scene.owners[scene.pairs.first[pairs[0]]])
        self.distances = np.full(len(t), horizon)
        self.nearest_pairs = np.full(len(t), pairs[0])

        solids = scene.pairs.solids
        places = zip(scene.pairs.first[pairs], scene.pairs.second[pairs])
        self.travel = np.array([relative_travel(solids[i], poses[i], solids[j], poses[j]) for i, j in places])
        reach = np.full(len(pairs), -math.inf)  # the last distance of each pair, plus its travel until then
        for k in range(len(t)):
            bounds = reach - self.travel[:, k]  # they cannot have closed by more than they have moved
            for i in np.argsort(bounds).tolist():
                if bounds[i] >= self.distances[k]:
                    break
                distance = max(scene.pairs.distance(pairs[i], poses[:, k], horizon), 0.0)
                reach[i] = distance + self.travel[i, k]
                if distance < self.distances[k]:
                    self.distances[k] = distance
                    self.nearest_pairs[k] = pairs[i]

    def at(self, k: int | np.integer) -> _Nearest:
        return _Nearest(float(self.distances[k]), float(self.t[k]), int(self.nearest_pairs[k]))

    def is_on_the_way(self, stops: np.ndarray) -> np.ndarray:
        """For each time."""
        found = np.zeros(len(self.t), bool)
        for first, last in itertools.pairwise(np.searchsorted(self.t, stops)):
            own = self.distances[first : last + 1]
            before = np.maximum.accumulate(own)
            after = np.maximum.accumulate(own[::-1])[::-1]
            found[first : last + 1] = own + DIP < np.minimum(before, after)
        return found

    def dips(self, stops: np.ndarray) -> list[tuple[float, int]]:
        """Each local minimum on the way: a lower bound on the distance between its two neighbours, and its number."""
        d = self.distances
        is_minimum = (d[1:-1] < d[:-2]) & (d[1:-1] <= d[2:])
        minima = 1 + np.flatnonzero(is_minimum & self.is_on_the_way(stops)[1:-1])
        steps = np.diff(self.travel).max(axis=0)
        return [(d[k] - max(steps[k - 1], steps[k]) / 2, k) for k in minima.tolist()]

    def refined(self, k: int) -> _Nearest:
        """The nearest between the times on either side of time k."""
        found = self.at(k)
        zoomed = self
        for _ in range(ZOOMS):
            around = zoomed.t[max(k - 1, 0) : k + 2]
            t = np.linspace(around[0], around[-1], ZOOM_INSTANTS)
            zoomed = _Encounter(self.motion, self.pairs, t, self.motion.poses(t), self.horizon)
            k = int(zoomed.distances.argmin())
            found = min(found, zoomed.at(k))
        return found


def _tightest_on_the_way(encounters: list[_Encounter], stops: np.ndarray, checked: _Nearest | None) -> _Nearest | None:
    """`checked` itself, if that is on the way and nothing is tighter."""
    found = None
    for encounter in encounters:
        if checked is None or checked.pair not in encounter.pairs:
            continue
        if encounter.is_on_the_way(stops)[np.searchsorted(encounter.t, checked.time)]:
            found = checked
    dips = [(bound, k, encounter) for encounter in encounters for bound, k in encounter.dips(stops)]
    for bound, k, encounter in sorted(dips, key=lambda dip: dip[0]):
        to_beat = found.distance - SAME if found else math.inf
        if bound >= to_beat:
            break
        nearest = encounter.refined(k)
        if nearest.distance < to_beat:
            found = nearest
    return found


def _place(motion: SceneMotion, nearest: _Nearest) -> TightPlace:
    """A link may have several solids, of which a check does not tell the nearest."""
    scene = motion.scene
    names = scene.names(nearest.pair)
    poses = motion.poses(np.array([nearest.time]))[:, 0]
    alike = [pair for pair in np.flatnonzero(scene.kinds == "obstacle").tolist() if scene.names(pair) == names]
    pair = min(alike, key=lambda pair: scene.pairs.distance(pair, poses))
    one, other = scene.pairs[pair]
    middle = nearest_middle(one, poses[scene.pairs.first[pair]], other, poses[scene.pairs.second[pair]])
    return TightPlace(round(nearest.distance, 6), nearest.time, names, tuple(middle.round(6).tolist()))
