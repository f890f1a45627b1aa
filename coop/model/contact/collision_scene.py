"""All the solids of a team and its room, the pairs of them that must stay apart, and their clearance."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from coop.geometry.collision_model import Exclusion
from coop.geometry.distances import Pairs, separation
from coop.geometry.solids import TOUCH
from coop.model.contact.scene_solids import SceneSolid, drives, excuse_gripper, link_solids, object_solid, room_solids
from coop.model.contact.supports import is_intricate
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.model.world.shapes import object_shape
from coop.robot.collision_parts import collision_model_of
from coop.robot.readers.wording import listed

MOST_NAMED = 24


class Clearance(NamedTuple):
    distance: float  # m, negative for an overlap
    pair: int  # its place among the scene's pairs
    names: tuple[str, str]


class CollisionScene:
    """A state is the team's q and the pose of the object's centre of mass, as in a State. Links are taken as straight.

    Pair p is of `pieces[pairs.first[p]]` and `pieces[pairs.second[p]]`. `kinds[p]` is `self`, `robot`, `object`,
    `obstacle` or `floor`, for what the first, a link or the object, meets. With `object_rests`, the object's pairs with
    the floor and the obstacles are left out, but for those of which only some can stop it. A gripper may meet the
    object, unless its grasp is among `open_handed`. `notes` says which pairs are excused, and `omissions` what has
    no solid.
    """

    def __init__(self, team: Team, object_rests: bool = False, open_handed: Collection[ArmGrasp] = ()) -> None:
        self.team = team
        self._open_handed = open_handed
        self.collision_models = [collision_model_of(robot) for robot in team.robots]
        self.notes: list[str] = []
        self.omissions: list[str] = []
        self.has_unread = any(model.unread for model in self.collision_models)

        cargo = object_solid(team)
        if cargo and not cargo.shaped:
            self._note_shapeless_object()
        for i in range(len(team.robots)):
            self._note_robot(i)
        self.pieces, grippers = self._robot_solids(cargo)
        if cargo:
            self.pieces.append(cargo)
        self.pieces += room_solids(team)
        self._note_mountings()
        self._note_steps()
        if grippers:
            names = listed(grippers, MOST_NAMED)
            self.notes.append(f"counted as gripper, since it overlaps the object near a grasp: {names}")

        self.placements = self._column("placement")
        self.owners = self._column("owner")
        self._frames = self._frame_numbers()
        first, second = np.nonzero(self._checked_pairs(object_rests))
        self.pairs = Pairs([piece.solid for piece in self.pieces], first, second)
        self.kinds = np.where(self.owners[first] == self.owners[second], "self", self._column("kind")[second])

    def names(self, pair: int) -> tuple[str, str]:
        return self.pieces[self.pairs.first[pair]].name, self.pieces[self.pairs.second[pair]].name

    def robots_in(self, pair: int) -> list[int]:
        """The numbers of the robots, if any, to which a pair's solids belong."""
        pieces = (self.pieces[self.pairs.first[pair]], self.pieces[self.pairs.second[pair]])
        return [piece.owner for piece in pieces if piece.kind == "robot"]

    def poses(self, q: np.ndarray, position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """S × 4 × 4, of the pieces. An obstacle that moves is where it starts."""
        X_WC = np.eye(4)
        X_WC[:3, :3] = rotation
        X_WC[:3, 3] = position
        frames = [model.joint_poses(q[span]) for model, span in zip(self.collision_models, self.team.slices)]
        frames.append(X_WC[None])
        return np.concatenate(frames).take(self._frames, axis=0) @ self.placements

    def collision(
        self, q: np.ndarray, position: np.ndarray, rotation: np.ndarray, margin: float | np.ndarray = -TOUCH
    ) -> Clearance | None:
        """Any pair that is nearer than `margin`, which may have an entry for each pair. By default, a collision."""
        for pair, distance in self.pairs.closer_than(self.poses(q, position, rotation), margin):
            return Clearance(distance, pair, self.names(pair))
        return None

    def nearest(
        self, q: np.ndarray, position: np.ndarray, rotation: np.ndarray, among: np.ndarray | bool = True
    ) -> Clearance | None:
        """The pair with the least clearance. `among` is a mask of the pairs. None if there are no pairs."""
        poses = self.poses(q, position, rotation)
        bounds = np.where(among, self.pairs.bounds(poses), math.inf)
        least = math.inf
        nearest = None
        for pair in np.argsort(bounds).tolist():
            if bounds[pair] >= least:
                break
            distance = self.pairs.distance(pair, poses, least)
            if distance < least:
                least = distance
                nearest = pair
        if nearest is None:
            return None
        return Clearance(least, nearest, self.names(nearest))

    def clearances(self, q: np.ndarray, position: np.ndarray, rotation: np.ndarray, most: float) -> np.ndarray:
        """Of every pair, up to `most`."""
        poses = self.poses(q, position, rotation)
        found = np.full(len(self.pairs), float(most))
        for pair in np.flatnonzero(self.pairs.bounds(poses) < most).tolist():
            found[pair] = min(most, self.pairs.distance(pair, poses, most))
        return found

    # Building

    def _robot_solids(self, cargo: SceneSolid | None) -> tuple[list[SceneSolid], list[str]]:
        """Of all the robots; and the names of those that count as gripper."""
        team = self.team
        pieces = []
        grippers = []
        for i, model in enumerate(self.collision_models):
            own = link_solids(model, team.flexures[i], i)
            for grasp in team.grasps_of(i):
                grips = grasp.rows and not grasp.is_cable and grasp not in self._open_handed
                if grips and cargo and cargo.shaped:
                    own, excused = excuse_gripper(team, grasp, own, cargo)
                    grippers += excused
            pieces += own
        return pieces, grippers

    def _column(self, field: str) -> np.ndarray:
        """One field of every piece."""
        return np.array([getattr(piece, field) for piece in self.pieces])

    def _frame_numbers(self) -> np.ndarray:
        """Which frame carries each piece: a robot's joint, of which the very first is the world, or the object."""
        firsts = np.cumsum([0, *(robot.model.njoints for robot in self.team.robots)])
        numbers = np.zeros(len(self.pieces), int)
        for k, piece in enumerate(self.pieces):
            if piece.kind == "robot":
                numbers[k] = firsts[piece.owner] + piece.joint
            elif piece.kind == "object":
                numbers[k] = firsts[-1]
        return numbers

    def _checked_pairs(self, object_rests: bool) -> np.ndarray:
        """S × S booleans, above the diagonal."""
        kind = self._column("kind")
        shaped = self._column("shaped")
        part = self._column("part")
        link = (kind == "robot") & self._column("meets_others")
        shaped_link = link & shaped
        lifted_object = (kind == "object") & (not object_rests)

        checked = np.outer(shaped_link, shaped_link) & (self.owners[:, None] < self.owners)
        raised = lifted_object & (shaped | shaped_link.any())  # mere lines may hang below z = 0
        for i, model in enumerate(self.collision_models):
            own = np.flatnonzero(link & (self.owners == i))
            allowed = [Exclusion(links[0], links[1]) for links in self.team.scenario.robots[i].allowed_overlaps or ()]
            apart = model.apart & ~model.between(allowed)
            checked[np.ix_(own, own)] = apart[np.ix_(part[own], part[own])]
            raised[own] = model.raised[part[own]]

        meets_object = (kind == "robot") & shaped & self._column("meets_object")
        moving_link = link & ((self._column("joint") > 0) | (self._column("stage") > 0))
        checked |= np.outer(meets_object, (kind == "object") & shaped)
        checked |= np.outer(raised, kind == "floor")
        checked |= np.outer(moving_link | lifted_object, kind == "obstacle")
        checked |= np.outer(link, [piece.motion is not None for piece in self.pieces])  # a fixed base too
        if object_rests:
            intricate = [obstacle.name for obstacle in self.team.obstacles if is_intricate(self.team, obstacle)]
            checked |= np.outer(kind == "object", (kind == "obstacle") & np.isin(self._column("name"), intricate))
        return checked & ~np.outer([drives(self.team, piece) for piece in self.pieces], self._column("is_low"))

    # What is not checked

    def _note_shapeless_object(self) -> None:
        assert self.team.scenario.object is not None
        why = "the object has no size"
        if object_shape(self.team.scenario.object) is not None:
            why = "the object's mesh cannot be read"
            self.has_unread = True
        self.omissions.append(f"{why}, so only its centre is checked for collisions, and not with the robots")

    def _note_robot(self, i: int) -> None:
        model = self.collision_models[i]
        name = self.team.robots[i].name
        if model.unread:
            self.omissions.append(f"{name}: {listed(model.unread)} cannot be read, and so cannot collide")
        if lines := [part.link for part in model.parts if part.is_line]:
            only = "only centre lines are checked for collisions, against obstacles alone"
            self.omissions.append(f"{name}: no shape is known for {listed(lines)}, so {only}")
        elif not (model.joints > model.linkage.base_frame[0]).any():
            self.omissions.append(f"{name}: its arm has no shapes, so it is not checked for collisions")
        if excluded := model.names(model.excluded):
            self.notes.append(f"{name}: its file's collision filters leave unchecked {listed(excluded)}")
        if nested := model.names(model.nested):
            self.notes.append(f"{name}: links that overlap at most poses are not checked together: {listed(nested)}")
        if overlaps := self.team.scenario.robots[i].allowed_overlaps:
            allowed = [" with ".join(pair) for pair in overlaps]
            self.notes.append(f"{name}: allowed_overlaps leaves unchecked {listed(allowed)}")

    def _note_mountings(self) -> None:
        """A fixed base may stand on an obstacle, or hang from it."""
        bases = [piece for piece in self.pieces if piece.kind == "robot" and piece.joint == 0 and piece.shaped]
        obstacles = [piece for piece in self.pieces if piece.kind == "obstacle" and piece.motion is None]
        for obstacle in obstacles:
            sunk = [base.name for base in bases if _overlap(base, obstacle)]
            if sunk:
                self.notes.append(f"taken as mounted in the obstacle {obstacle.name}, being fixed: {listed(sunk)}")

    def _note_steps(self) -> None:
        tops = {piece: _top(piece) for piece in self.pieces if piece.is_low}
        steps = [f"{piece.name} ({1e3 * top:.3g} mm)" for piece, top in tops.items() if top > TOUCH]
        if steps and any(robot.mobile for robot in self.team.robots):
            self.notes.append(f"the bases drive over what is within its step_height, and feel no bump: {listed(steps)}")


def _top(piece: SceneSolid) -> float:
    """The height of one that is fixed in the world."""
    return float(piece.placement[2, 3] + piece.solid.support(piece.placement[2, :3]))


def _overlap(one: SceneSolid, other: SceneSolid) -> bool:
    """Of two pieces that are fixed in the world."""
    return separation(one.solid, one.placement, other.solid, other.placement, 0).distance < -TOUCH
