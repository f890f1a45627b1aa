"""The tree of frames: the world, each base's odometry, its links, and the object."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coop.geometry.shapes import placement
from coop.model.contact.touch import object_pose
from coop.ros.description import joint_transform, simulated_joints
from coop.ros.names import OBJECT, WORLD
from coop.ros.plant import DrivenPlant


class Transform(NamedTuple):
    parent: str
    child: str
    X: np.ndarray  # 4 × 4: the child's pose in the parent


def planar_pose(q: np.ndarray) -> np.ndarray:
    """4 × 4, from a base's x, y and yaw."""
    return placement((q[0], q[1], 0.0), (0.0, 0.0, q[2]))


class FrameTree:
    def __init__(self, plant: DrivenPlant) -> None:
        self._plant = plant
        self._joints = [simulated_joints(names) for names in plant.robots]

    def fixed(self) -> Iterator[Transform]:
        for names, joints in zip(self._plant.robots, self._joints):
            if not names.model.mobile:
                yield Transform(WORLD, names.frame(names.base_link), names.model.base_frame[1])
            for joint in joints:
                if joint.kind == "fixed":
                    yield Transform(names.frame(joint.parent), names.frame(joint.child), joint.placement)

    def moving(self) -> Iterator[Transform]:
        """As measured now. The odometry's frame moves so that each base is where it truly is, as under a localiser."""
        plant = self._plant
        s = plant.observe()
        for names, joints in zip(plant.robots, self._joints):
            q = s.q[names.span]
            if names.model.mobile:
                X_OB = planar_pose(q)
                X_WB = planar_pose(plant.true_q[names.span])
                yield Transform(WORLD, names.odometry_frame, X_WB @ np.linalg.inv(X_OB))
                yield Transform(names.odometry_frame, names.frame(names.base_link), X_OB)
            for joint in joints:
                if joint.kind != "fixed":
                    X = joint_transform(names.model, joint, q)
                    yield Transform(names.frame(joint.parent), names.frame(joint.child), X)
        if plant.team.body is not None:
            yield Transform(WORLD, OBJECT, object_pose(s.position, s.rotation, plant.team.body.centre))
