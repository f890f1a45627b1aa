"""Obstacles. One that is tall enough to hide the load is drawn as glass, on a low solid plinth."""

import math

import numpy as np

from coop.geometry.meshes import BOX_FACES, box_corners
from coop.geometry.shapes import Boxes
from coop.model.team import Team
from coop.views.common.maps import nearest_boxes
from coop.views.scene.actors import Actor, motion_of
from coop.views.scene.appearance import MeshReader
from coop.views.scene.meshes import Visual, VisualMesh, corners, scaling
from coop.views.scene.strokes import Stroke, sharp_edges

OBSTACLE = (0.55, 0.6, 0.68, 1.0)
MOVING_OBSTACLE = (0.72, 0.3, 0.45, 1.0)
WALL_HEIGHT = 1.2  # m: an obstacle that rises above this is glass, however high the load is
GLASS_OPACITY = 0.18
MOVING_GLASS_OPACITY = 0.5
OUTLINE_WIDTH = 0.002  # of the picture's shorter side
PLINTH_HEIGHT = 0.1  # of the load's height at the start


def fixed_obstacles(team: Team, reader: MeshReader, load: np.ndarray) -> tuple[list[Visual], list[Stroke]]:
    """Their parts and outlines, in the world. `load` has the positions that the object or the tools pass."""
    parts = []
    outlines = []
    for obstacle in team.obstacles:
        if obstacle.motion is not None:
            continue
        shape = obstacle.shape
        if isinstance(shape, Boxes):
            own_parts = [_walls(obstacle.name, shape, team, reader)]
        else:
            own_parts = reader.parts(shape, OBSTACLE)
        if not own_parts or not _could_hide(corners(own_parts), load):
            parts += own_parts
            continue
        for part in own_parts:
            parts.append(_as_glass(part, GLASS_OPACITY))
            if shape.mesh is None:  # a mesh may be a whole room, whose ceiling would cover the floor
                parts += _plinth(part, load)
            if not isinstance(shape, Boxes):  # whose edges are mostly within its walls
                outlines.append(_outline(part))
    return parts, outlines


def moving_obstacles(team: Team, reader: MeshReader, t: np.ndarray, load: np.ndarray) -> list[Actor]:
    actors = []
    for i, obstacle in enumerate(team.obstacles):
        if obstacle.motion is None:
            continue
        X_WB = obstacle.motion.start
        parts = [part.moved(np.linalg.inv(X_WB)) for part in reader.parts(obstacle.shape, MOVING_OBSTACLE)]
        if not parts:
            continue
        actor = Actor(f"moving/{i}", parts, motion_of(obstacle.motion.displacements(t) @ X_WB))
        if _could_hide(actor.placed(corners(parts)).reshape(-1, 3), load):
            glass = [_as_glass(part, MOVING_GLASS_OPACITY) for part in parts]
            actor = Actor(actor.name, glass, actor.motion, strokes=list(map(_outline, parts)))
        actors.append(actor)
    return actors


def _could_hide(points: np.ndarray, load: np.ndarray) -> bool:
    """Whether the box round these points rises above the load where that comes nearest. A table under it does not."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    distances = np.linalg.norm((load - load.clip(low, high))[:, :2], axis=1)
    load_height = load[distances == distances.min(), 2].min()
    return high[2] > min(load_height, WALL_HEIGHT)


def _as_glass(part: Visual, opacity: float) -> Visual:
    return Visual(part.mesh, (*part.colour[:3], opacity), part.placement)


def _outline(part: Visual) -> Stroke:
    return Stroke(sharp_edges(part), part.colour, OUTLINE_WIDTH)


def _plinth(part: Visual, load: np.ndarray) -> list[Visual]:
    """The lowest slice of an upright prism that stands on the floor, as a wall does. Other parts have none."""
    height = PLINTH_HEIGHT * min(load[0, 2], WALL_HEIGHT)
    levels = np.unique(part.vertices[:, 2].round(6))
    if len(levels) != 2 or not levels[0] < height or height <= 0:
        return []
    squash = height / (levels[1] - levels[0])
    return [part.moved(scaling((1, 1, squash), (0, 0, -squash * levels[0])))]


def _walls(name: str, shape: Boxes, team: Team, reader: MeshReader) -> Visual:
    """Of a map. If it has too many boxes, they are those that are nearest to the first robot's start."""
    start = team.robots[0].tool_pose(team.start.q[team.slices[0]]).translation
    boxes, reach = nearest_boxes(shape.boxes, shape.placement, start)
    if reach < math.inf:
        reader.faults[name] = f"the map {name} is drawn only within {reach:.3g} m of the start"
    faces = BOX_FACES + 8 * np.arange(len(boxes))[:, None, None]
    return Visual(VisualMesh(box_corners(boxes).reshape(-1, 3), faces.reshape(-1, 3)), OBSTACLE, shape.placement)
