"""The cables from which a load hangs."""

import math

import numpy as np

from coop.model.team import Team
from coop.views.common.motion import FrameMotion
from coop.views.scene.actors import Z_AXIS, Actor, pointing
from coop.views.scene.appearance import DARK, ORIGIN
from coop.views.scene.meshes import rod

CABLE_PIECES = 6
CABLE_DIAMETER = 0.012  # m
SHORTEST_PIECE = 1e-4  # m


def cables(team: Team, t: np.ndarray, cargo: FrameMotion, tools: list[FrameMotion]) -> list[Actor]:
    """Each is a chain of rods, on a parabola of about its own length if it is slack. Once released, it hangs down."""
    piece = [rod(ORIGIN, Z_AXIS, CABLE_DIAMETER, DARK)]
    places = np.linspace(0, 1, CABLE_PIECES + 1)[:, None, None]
    actors = []
    for i, grasp in enumerate(team.grasps):
        if not grasp.is_cable:
            continue
        top = tools[i].position
        bottom = cargo.position + cargo.rotation.apply(grasp.position)
        released = t >= (math.inf if grasp.spec.release_time is None else grasp.spec.release_time)
        bottom[released] = top[released] - grasp.length * np.array(Z_AXIS)
        chord = np.linalg.norm(bottom - top, axis=1, keepdims=True)
        sag = math.sqrt(3) / 4 * np.sqrt(np.maximum(grasp.length**2 - chord**2, 0))
        points = top + places * (bottom - top) - 4 * places * (1 - places) * sag * Z_AXIS
        for k, (start, step) in enumerate(zip(points, np.diff(points, axis=0))):
            scale = np.ones_like(step)
            scale[:, 2] = np.maximum(np.linalg.norm(step, axis=1), SHORTEST_PIECE)
            actors.append(Actor(f"cables/{i}/{k}", piece, pointing(start, step), scale))
    return actors
