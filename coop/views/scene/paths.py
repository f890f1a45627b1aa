"""The paths that the object or the tools took, and the one that a law predicts."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from coop.model.team import Team
from coop.result import Result
from coop.views.common.motion import FrameMotion
from coop.views.scene.actors import FARTHEST, Actor
from coop.views.scene.appearance import ORIGIN
from coop.views.scene.meshes import Colour, primitive
from coop.views.scene.posing import BodyPoses
from coop.views.scene.robots import coordinates
from coop.views.scene.strokes import Stroke, dashes

PATH = (0.47, 0.27, 0.8, 1.0)
PATH_WIDTH = 0.005  # of the picture's shorter side
DASH_LENGTH = 0.011  # of the team's size
MOST_DASHES = 4000  # for all the paths together
PREDICTION = (0.1, 0.6, 0.25, 1.0)
MOST_BEADS = 32  # of a predicted path
BEAD_SIZE = 0.05  # m


def dashed_paths(positions: list[np.ndarray], colours: list[Colour], team_size: float) -> list[Stroke]:
    """Dashed, so that none can be taken for a rod or a cable."""
    most = MOST_DASHES // len(positions)
    return [
        Stroke(dashes(points, DASH_LENGTH * team_size, most), colour, PATH_WIDTH)
        for points, colour in zip(positions, colours)
    ]


def tool_positions(result: Result, team: Team) -> list[np.ndarray]:
    """Over more samples than a picture has frames."""
    samples = np.unique(np.linspace(0, len(result.t) - 1, MOST_DASHES // len(team.robots)).astype(int))
    q, modes = coordinates(result, samples)
    positions = []
    for i, robot in enumerate(team.robots):
        poses = BodyPoses(team.flexures[i], q[:, team.slices[i]], modes[:, team.mode_slices[i]])
        positions += [poses.link(arm.tool)[:, :3, 3] for arm in robot.arms]
    return positions


def predicted_path(result: Result) -> np.ndarray:
    """Samples × P × 3, from a law's signal `predicted_path`. P is zero if the law saves no such points."""
    path = result.arrays.get("signal_predicted_path")
    if path is None or path.shape[2:] != (3,):
        return np.zeros((len(result.t), 0, 3))
    stride = max(math.ceil(path.shape[1] / MOST_BEADS), 1)
    return np.nan_to_num(path[:, ::stride]).clip(-FARTHEST, FARTHEST)


def beads(path: np.ndarray) -> list[Actor]:
    """A ball at each point of a path that is K × P × 3."""
    ball = primitive("sphere", BEAD_SIZE, ORIGIN, PREDICTION)
    upright = Rotation.identity(len(path))
    motions = [FrameMotion(points, upright) for points in path.swapaxes(0, 1)]
    return [Actor(f"prediction/{k}", [ball], motion, is_annotation=True) for k, motion in enumerate(motions)]
