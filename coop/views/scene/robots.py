"""A robot's links, beams, wheels, tools and pads as actors."""

import numpy as np
from scipy.spatial.transform import Rotation

from coop.model.contact.records import pad_shape
from coop.model.contact.touch import read_touch
from coop.model.team import Team
from coop.result import Result
from coop.robot.beams.flexure import Flexure
from coop.robot.robot import RobotModel
from coop.views.common.motion import FrameMotion, hold_last_finite
from coop.views.scene import appearance
from coop.views.scene.actors import FARTHEST, Z_AXIS, Actor, motion_of
from coop.views.scene.appearance import DARK, ORIGIN, MeshReader, arm_diameter
from coop.views.scene.meshes import Colour, Visual, primitive, translation
from coop.views.scene.posing import BodyPoses

BEAM_PIECES = 10


def coordinates(result: Result, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The joints and the modes."""
    no_modes = result.q[:, :0]
    q = hold_last_finite(result.q)[samples]
    modes = hold_last_finite(result.arrays.get("modes", no_modes))[samples]
    return q.clip(-FARTHEST, FARTHEST), modes.clip(-FARTHEST, FARTHEST)


def robot_actors(
    name: str, flexure: Flexure, q: np.ndarray, modes: np.ndarray, colour: Colour, reader: MeshReader
) -> tuple[list[Actor], list[Actor]]:
    """Its links, beams and wheels; and its tools."""
    robot = flexure.robot
    parts = appearance.arm_parts(flexure, colour, reader, q @ robot.gearing.T + robot.shift)
    base_joint, X_JB = robot.base_frame
    base = (base_joint, 0)
    parts.setdefault(base, []).extend(part.moved(X_JB) for part in appearance.base_parts(robot, colour))
    poses = BodyPoses(flexure, q, modes, [joint for joint, _ in parts])

    bodies = []
    for (joint, stage), visuals in parts.items():
        if visuals:
            link = f"link_{joint}_{stage}" if stage else f"link_{joint}"
            bodies.append(Actor(f"{name}/{link}", visuals, motion_of(poses.segment((joint, stage)))))
    for beam, span in enumerate(flexure.spans):
        piece = appearance.beam_piece(robot, span.beam.length / BEAM_PIECES, colour)
        middles = poses.beam(beam, (np.arange(BEAM_PIECES) + 0.5) / BEAM_PIECES)
        bodies += [Actor(f"{name}/beam_{beam}/{k}", piece, motion_of(middles[:, k])) for k in range(BEAM_PIECES)]
    if robot.wheeled or appearance.own_wheels(robot):
        bodies += _wheels(name, robot, q, motion_of(poses.segment(base)), reader)

    tools = []
    tip = primitive("sphere", 0.6 * arm_diameter(robot), ORIGIN, DARK)
    for k, arm in enumerate(robot.arms):
        tool = f"tool_{k}" if k else "tool"
        tools.append(Actor(f"{name}/{tool}", [tip], motion_of(poses.link(arm.tool))))
    return bodies, tools


def _wheels(name: str, robot: RobotModel, q: np.ndarray, base: FrameMotion, reader: MeshReader) -> list[Actor]:
    """Each turns as far as its hub has moved along its own direction."""
    steps = np.diff(q[:, :3], axis=0, prepend=q[:1, :3])  # of x, y and yaw
    turns = steps[:, 2]
    mean_yaw = q[:, 2] - turns / 2
    moves = Rotation.from_rotvec(np.outer(-mean_yaw, Z_AXIS)).apply(steps * [1, 1, 0])  # in the base's frame
    actors = []
    for label, (hub, axis, parts) in _wheel_parts(robot, reader).items():
        hub_moves = moves + np.outer(turns, (-hub[1], hub[0], 0))
        rolled = np.cumsum(hub_moves @ np.cross(axis, Z_AXIS))
        spin = Rotation.from_rotvec(np.outer(rolled / robot.wheel_radius, axis))
        motion = FrameMotion(base.position + base.rotation.apply(hub), base.rotation * spin)
        if not parts:
            parts = appearance.turning_wheel(robot.wheel_radius)
        actors.append(Actor(f"{name}/{label}", parts, motion))
    return actors


def _wheel_parts(robot: RobotModel, reader: MeshReader) -> dict[str, tuple[np.ndarray, np.ndarray, list[Visual]]]:
    """The hub, the axis and any parts of each wheel, in the base's axes: the file's own, or else two plain ones."""
    wheels = {}
    for k, wheel in enumerate(appearance.own_wheels(robot)):
        hub = robot.base.in_base(wheel.hub)
        axis = robot.base.X_BR[:3, :3] @ wheel.axis
        parts = [part for link in wheel.links for part in appearance.link_parts(robot, link, DARK, reader)]
        wheels[f"wheel_{k}"] = (hub, axis, [part.moved(translation(-hub)) for part in parts])
    if not wheels:
        for side, y in (("left", robot.track / 2), ("right", -robot.track / 2)):
            wheels[f"{side}_wheel"] = (np.array([0, y, robot.wheel_radius]), np.array([0.0, 1.0, 0.0]), [])
    return wheels


def pads(team: Team, tools: list[FrameMotion], reader: MeshReader) -> list[Actor]:
    touch = read_touch(team)
    return [Actor(f"pads/{i}", reader.parts(pad_shape(team, touch, i), DARK), tools[i]) for i in touch.sliding]
