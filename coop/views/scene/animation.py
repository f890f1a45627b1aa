"""A run as a scene of moving triangles and lines, which both the page and the pictures draw."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba

from coop.errors import InputError
from coop.result import Result
from coop.views.common.colours import robot_colours
from coop.views.common.motion import FrameMotion, desired_motion, hold_last_finite, object_motion, team_of
from coop.views.scene import appearance
from coop.views.scene.actors import FARTHEST, Actor, sampled
from coop.views.scene.appearance import MeshReader
from coop.views.scene.arrows import force_arrows
from coop.views.scene.bounds import team_bounds, until_far_from
from coop.views.scene.cables import CABLE_PIECES, cables
from coop.views.scene.ghosts import object_ghost, tool_ghosts
from coop.views.scene.meshes import Colour, Visual
from coop.views.scene.obstacles import fixed_obstacles, moving_obstacles
from coop.views.scene.paths import PATH, beads, dashed_paths, predicted_path, tool_positions
from coop.views.scene.person import partners
from coop.views.scene.robots import BEAM_PIECES, coordinates, pads, robot_actors
from coop.views.scene.strokes import Stroke


@dataclass(frozen=True, eq=False)
class Animation:
    t: np.ndarray  # of its K frames, each a saved sample
    actors: list[Actor]  # all that moves
    subjects: list[list[Actor]]  # what the camera must show: each robot, then the object and each person
    moving_obstacles: list[Actor]
    obstacles: list[Visual]  # that are fixed
    obstacle_outlines: list[Stroke]
    paths: list[Stroke]
    bounds: np.ndarray  # K × P × 3: points that enclose the team in each frame
    newtons_per_metre: float | None  # of the arrows
    warnings: list[str]


def frames_within(result: Result, poses: int) -> np.ndarray:
    """Evenly spread samples, the first and last among them, that need about this many poses in all."""
    team = team_of(result)
    actors = 2  # the object and its ghost
    actors += sum(robot.size + 2 * len(robot.arms) for robot in team.robots)  # links, tools and arrows
    actors += (BEAM_PIECES + 1) * len(team.beam_names)
    actors += sum(obstacle.motion is not None for obstacle in team.obstacles)
    actors += predicted_path(result).shape[1]
    actors += CABLE_PIECES * sum(grasp.is_cable for grasp in team.grasps)
    count = len(result.t)
    step = max(1, math.ceil(count * actors / poses))
    return np.unique(np.append(np.arange(0, count, step), count - 1))


def build_scene(result: Result, samples: np.ndarray) -> Animation:
    """The animation that has a frame for each of these samples."""
    if not len(result.t):
        raise InputError("this run has no samples to show")
    team = team_of(result)
    reader = MeshReader.for_team(team)
    t = result.t[samples]
    q, modes = coordinates(result, samples)

    subjects: list[list[Actor]] = []
    tools: list[FrameMotion] = []
    tool_colours: list[Colour] = []
    for i, colour in enumerate(map(to_rgba, robot_colours(len(team.robots)))):
        own_q = q[:, team.slices[i]]
        own_modes = modes[:, team.mode_slices[i]]
        bodies, own_tools = robot_actors(f"robots/{i}", team.flexures[i], own_q, own_modes, colour, reader)
        subjects.append(bodies + own_tools)
        for tool in own_tools:
            tools.append(tool.motion)
            tool_colours.append(colour)
    others = pads(team, tools, reader)

    newtons_per_metre = None
    if team.body is None:
        others += tool_ghosts(team, q + hold_last_finite(result.error)[samples])
        paths = tool_positions(result, team)
        path_colours = tool_colours
    else:
        motion = object_motion(result)
        cargo = sampled(motion, samples)
        parts = appearance.object_parts(team, reader)
        arrows, newtons_per_metre = force_arrows(result, samples, tools, tool_colours)
        subjects.append([Actor("object", parts + appearance.handles(team, parts), cargo)])
        subjects += partners(result, samples, motion, newtons_per_metre)
        others.append(object_ghost(parts, sampled(desired_motion(result), samples)))
        others += cables(team, t, cargo, tools) + arrows
        paths = [motion.position.clip(-FARTHEST, FARTHEST)]
        path_colours = [PATH]

    actors = [actor for subject in subjects for actor in subject] + others
    diverged = result.summary.status == "diverged"
    bounds = team_bounds(actors, diverged)
    team_size = float(np.linalg.norm(np.ptp(bounds[0], axis=0)))
    if diverged:  # a flight of kilometres would take all the dashes
        paths = [until_far_from(path, bounds, team_size) for path in paths]
    load = np.concatenate(paths)
    obstacles, obstacle_outlines = fixed_obstacles(team, reader, load)
    moving = moving_obstacles(team, reader, t, load)
    return Animation(
        t=t,
        actors=actors + moving + beads(predicted_path(result)[samples]),
        subjects=subjects,
        moving_obstacles=moving,
        obstacles=obstacles,
        obstacle_outlines=obstacle_outlines,
        paths=dashed_paths(paths, path_colours, team_size),
        bounds=bounds,
        newtons_per_metre=newtons_per_metre,
        warnings=list(reader.faults.values()),
    )
