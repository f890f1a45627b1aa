"""The solids of a CollisionScene: of its room, of its robots' links, and of their grippers.

A gripper may overlap the object. It is the part of the tool's link within 0.25 m of the grasp point, measured along the
link. If another link overlaps the object there at the start, its part within that distance is gripper too, and a note
names it. The rest of each such link is checked, so a forearm through a panel does collide.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin

from coop.geometry.collision_model import CollisionModel
from coop.geometry.distances import separation
from coop.geometry.shapes import Shape, placement
from coop.geometry.solids import FLOOR, TOUCH, X_WF, CollisionSolid, Primitive, solid_of
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.model.world.obstacle_motion import ObstacleMotion
from coop.model.world.shapes import object_shape
from coop.robot.beams.flexure import Flexure, Span
from coop.robot.collision_parts import LINE, collision_model_of

GRIP = 0.25  # m: what a link has within this of its grasp point may count as gripper
SLICES = 8  # of a link that bends
POINT = Primitive(Shape("box", (LINE,) * 3, np.eye(4)))


@dataclass(frozen=True, eq=False)
class SceneSolid:
    """A solid, and what carries it."""

    name: str  # `robot/link`, `object`, `floor`, or an obstacle's
    kind: str  # robot, object, obstacle or floor
    solid: CollisionSolid
    placement: np.ndarray  # in the frame of its joint, of the object's centre of mass, or of the world
    owner: int  # the number of its robot. The object, the floor and each obstacle have the next numbers
    joint: int = 0
    part: int = 0  # of its robot's CollisionModel
    stage: int = 0  # of its robot's Flexure
    section: tuple[int, float] | None = None  # for a slice of a beam: its span, and a fraction of the length
    shaped: bool = True  # or else a centre line or a point, which is checked only against obstacles
    meets_object: bool = True
    meets_others: bool = True
    motion: ObstacleMotion | None = None  # of an obstacle, from its placement
    is_low: bool = False  # of an obstacle: the bases drive over it


def object_solid(team: Team) -> SceneSolid | None:
    """A mere point if its shape is not known. None if there is no object."""
    if team.scenario.object is None:
        return None
    owner = len(team.robots)
    shape = object_shape(team.scenario.object)
    if shape and (solid := solid_of(shape)):
        X_CO = placement(-team.bodies[0].centre)
        return SceneSolid("object", "object", solid, X_CO @ shape.placement, owner)
    return SceneSolid("object", "object", POINT, np.eye(4), owner, shaped=False)


def room_solids(team: Team) -> list[SceneSolid]:
    """The floor and the obstacles."""
    floor_owner = len(team.robots) + 1
    pieces = [SceneSolid("floor", "floor", FLOOR, X_WF, floor_owner)]
    for owner, obstacle in enumerate(team.obstacles, floor_owner + 1):
        X = obstacle.shape.placement
        for solid, is_low in zip(obstacle.layers, (False, True)):
            if solid is not None:
                pieces.append(
                    SceneSolid(obstacle.name, "obstacle", solid, X, owner, motion=obstacle.motion, is_low=is_low)
                )
    return pieces


def drives(team: Team, piece: SceneSolid) -> bool:
    """Whether it is part of a mobile base, and so passes over what is low."""
    if piece.kind != "robot":
        return False
    robot = team.robots[piece.owner]
    return robot.mobile and piece.joint == robot.base_frame[0]


def link_solids(model: CollisionModel, flexure: Flexure, owner: int) -> list[SceneSolid]:
    """Of one robot. A link that bends is cut into slices."""
    beams = {span.link: (number, span) for number, span in enumerate(flexure.spans)}
    pieces: list[SceneSolid] = []
    for k, part in enumerate(model.parts):
        piece = SceneSolid(
            name=f"{flexure.robot.name}/{part.link}",
            kind="robot",
            solid=part.solid,
            placement=part.placement,
            owner=owner,
            joint=part.joint,
            part=k,
            stage=flexure.stage.get(part.link, 0),
            shaped=not part.is_line,
        )
        if part.link in beams:
            pieces += _slices(piece, *beams[part.link])
        else:
            pieces.append(piece)
    return pieces


def excuse_gripper(
    team: Team, grasp: ArmGrasp, pieces: list[SceneSolid], cargo: SceneSolid
) -> tuple[list[SceneSolid], list[str]]:
    """Of the hand, and of a link that overlaps the object as it is held, only what is beyond GRIP meets the object.

    Returns the robot's `pieces`, changed so, and the names of those whose overlap with the object is thereby excused.
    """
    robot = team.robots[grasp.robot]
    q = team.start.q[team.slices[grasp.robot]]
    joint_poses = collision_model_of(robot).joint_poses(q)
    hand = robot.frames[robot.arms[grasp.arm].tool][0]
    X_WG = robot.tool_pose(q, grasp.arm)
    X_WC = X_WG * pin.SE3(grasp.rotation, grasp.position).inverse()
    cargo_pose = X_WC.homogeneous @ cargo.placement

    changed = list(pieces)
    overlapping = []
    still_colliding = set()
    for k, piece in enumerate(pieces):
        if not (piece.shaped and piece.meets_object):
            continue
        X = joint_poses[piece.joint] @ piece.placement
        tip = (X_WG.translation - X[:3, 3]) @ X[:3, :3]
        if math.hypot(*(piece.solid.centre - tip)) > GRIP + piece.solid.radius:
            continue
        gap = separation(piece.solid, X, cargo.solid, cargo_pose, TOUCH).distance
        if piece.joint != hand and (gap > TOUCH or piece.joint == robot.base_frame[0]):
            continue
        changed[k] = replace(piece, meets_object=False)
        rest = _beyond_grip(piece.solid, tip)
        if rest:
            changed.append(replace(piece, solid=rest, meets_others=False))
        if rest and separation(rest, X, cargo.solid, cargo_pose, 0).distance < -TOUCH:
            still_colliding.add(piece.name)
        elif gap < -TOUCH:
            overlapping.append(piece.name)
    return changed, [name for name in overlapping if name not in still_colliding]


@functools.lru_cache(maxsize=1024)
def _beyond(solid: CollisionSolid, normal: tuple[float, ...], offset: float) -> CollisionSolid | None:
    return solid.beyond(np.array(normal), offset)


def _beyond_grip(solid: CollisionSolid, tip: np.ndarray) -> CollisionSolid | None:
    """What is further than GRIP from `tip`, along the line to the solid's centre. It is rounded for the cache."""
    away = solid.centre - tip
    normal = away / math.hypot(*away) if away.any() else np.eye(3)[np.argmax(solid.half)]
    return _beyond(solid, tuple(normal.round(6)), round(normal @ tip + GRIP, 6))


def _slices(piece: SceneSolid, number: int, span: Span) -> Iterator[SceneSolid]:
    """Across a beam. Each moves with the cross-section at its middle."""
    X = np.linalg.inv(span.root) @ piece.placement
    along = X[0, :3].round(12)
    edges = np.linspace(0, span.beam.length, SLICES + 1) - X[0, 3]
    edges[0] = -math.inf
    edges[-1] = math.inf
    for k in range(SLICES):
        after = _beyond(piece.solid, tuple(along), edges[k])
        if after is None:
            continue
        between = _beyond(after, tuple(-along), -edges[k + 1])
        if between is not None:
            yield replace(piece, solid=between, section=(number, (k + 0.5) / SLICES))
