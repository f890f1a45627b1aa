"""Ghosts: faint shapes with drawn outlines, where the object or each tool should be."""

import numpy as np

from coop.model.team import Team
from coop.views.common.motion import FrameMotion
from coop.views.scene.actors import FARTHEST, Actor, motion_of
from coop.views.scene.appearance import ORIGIN, STRIPE, arm_diameter
from coop.views.scene.meshes import Visual, corners, primitive, scaling, translation
from coop.views.scene.posing import BodyPoses
from coop.views.scene.strokes import Stroke, sharp_edges

GHOST = (0.0, 0.66, 0.7, 1.0)  # of the outline
GHOST_FILL = (0.1, 0.8, 0.82, 0.2)
OUTLINE_WIDTH = 0.003  # of the picture's shorter side
GROWTH = 0.02  # of the object's longest side
CIRCLE_SEGMENTS = 32


def object_ghost(parts: list[Visual], desired: FrameMotion) -> Actor:
    """It is a little larger than the object, so that it shows even where the two agree."""
    box = corners(parts)
    size = np.maximum(np.ptp(box, axis=0), 1e-3)
    centre = box.mean(axis=0)
    enlargement = scaling(1 + GROWTH * size.max() / size, centre) @ translation(-centre)
    shell = [Visual(part.mesh, GHOST_FILL, enlargement @ part.placement) for part in parts if part.colour != STRIPE]
    outline = [Stroke(sharp_edges(part), GHOST, OUTLINE_WIDTH) for part in shell]
    return Actor("ghost", shell, desired, strokes=outline, is_annotation=True)


def tool_ghosts(team: Team, q_desired: np.ndarray) -> list[Actor]:
    """A ball at each tool's desired position."""
    q_desired = q_desired.clip(-FARTHEST, FARTHEST)
    ghosts = []
    for i, robot in enumerate(team.robots):
        diameter = 1.5 * arm_diameter(robot)
        ball = primitive("sphere", diameter, ORIGIN, GHOST_FILL)
        outline = Stroke(diameter / 2 * _great_circles(), GHOST, OUTLINE_WIDTH)
        poses = BodyPoses(team.flexures[i], q_desired[:, team.slices[i]], None)
        for k, arm in enumerate(robot.arms, start=team.grasp_slices[i].start):
            motion = motion_of(poses.link(arm.tool))
            ghosts.append(Actor(f"ghosts/{k}", [ball], motion, strokes=[outline], is_annotation=True))
    return ghosts


def _great_circles() -> np.ndarray:
    """The segments of a unit circle about each axis."""
    angles = np.linspace(0, 2 * np.pi, CIRCLE_SEGMENTS + 1)
    points = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
    circle = np.stack([points[:-1], points[1:]], axis=1)
    return np.concatenate([np.roll(circle, shift, axis=-1) for shift in range(3)])
