"""From arrays into the fields of ROS's messages."""

from typing import Any

import numpy as np
import pinocchio as pin


def set_vector(field: Any, values: np.ndarray) -> None:
    field.x, field.y, field.z = values.tolist()


def set_rotation(field: Any, R: np.ndarray) -> None:
    field.x, field.y, field.z, field.w = pin.Quaternion(np.array(R)).coeffs().tolist()


def set_pose(field: Any, X: np.ndarray) -> None:
    set_vector(field.position, X[:3, 3])
    set_rotation(field.orientation, X[:3, :3])
