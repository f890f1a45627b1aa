"""The part of a robot's kernel record that is the same for every kind of robot."""

from typing import Any

import numpy as np

from coop.kernel.system import Mechanism
from coop.robot.robot import Robot


def new_mechanism(robot: Robot, q: np.ndarray, v: np.ndarray, a: np.ndarray, **fields: Any) -> Mechanism:
    """With room for its outputs. q is its joints, and then any modes."""
    n = len(q)
    outputs = {"mass_matrix": (n, n), "bias": (n,), "jacobian": (n, 6), "momentum": (n, 6)}
    arrays = {name: np.zeros(shape) for name, shape in outputs.items()}
    return Mechanism(mobile=robot.mobile, wheeled=robot.wheeled, joints=robot.size, q=q, v=v, a=a, **arrays, **fields)
