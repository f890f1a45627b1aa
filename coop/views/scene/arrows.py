"""Forces as arrows."""

import numpy as np

from coop.result import Result
from coop.views.common.motion import FrameMotion, hold_last_finite, team_of
from coop.views.scene.actors import Actor, pointing
from coop.views.scene.appearance import ORIGIN, arm_diameter
from coop.views.scene.meshes import Colour, primitive, rod

TYPICAL_FORCE_QUANTILE = 0.75
LONGEST_ARROW = 2  # times that of the typical force


def force_arrows(
    result: Result, samples: np.ndarray, tools: list[FrameMotion], colours: list[Colour]
) -> tuple[list[Actor], float]:
    """An arrow for each grasp's force; and their scale, a round number of newtons per metre."""
    length = arrow_length(result)
    forces = hold_last_finite(result.wrench[..., :3])
    largest = np.linalg.norm(forces, axis=2).max(axis=1)
    typical = max(float(np.quantile(largest, TYPICAL_FORCE_QUANTILE)), 1e-3)
    newtons_per_metre = float(f"{typical / length:.1g}")
    arrows = []
    for i, (tool, colour) in enumerate(zip(tools, colours)):
        arrows.append(arrow(f"forces/{i}", tool.position, forces[samples, i] / newtons_per_metre, length, colour))
    return arrows, newtons_per_metre


def arrow_length(result: Result) -> float:
    return 4 * float(np.median([arm_diameter(robot) for robot in team_of(result).robots]))


def arrow(name: str, start: np.ndarray, vector: np.ndarray, length: float, colour: Colour) -> Actor:
    """An arrow of `length`, stretched in each frame to be `vector`. A short one is also thinner."""
    motion = pointing(start, vector)
    stretch = (np.linalg.norm(vector, axis=1) / length).clip(1e-4, LONGEST_ARROW)
    width = np.minimum(3 * stretch, 1)
    shaft = rod(ORIGIN, (0, 0, 0.75 * length), 0.05 * length, colour)
    head = primitive("cone", np.array([0.15, 0.15, 0.25]) * length, (0, 0, 0.875 * length), colour)
    return Actor(name, [shaft, head], motion, np.column_stack([width, width, stretch]), is_annotation=True)
