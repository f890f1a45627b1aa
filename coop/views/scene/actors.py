"""The things that move in a scene."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from coop.views.common.motion import FrameMotion
from coop.views.scene.meshes import Visual
from coop.views.scene.strokes import Stroke

FARTHEST = 1e6  # m or rad: a diverged run's coordinates are clipped to this
Z_AXIS = (0, 0, 1)


@dataclass(frozen=True, eq=False)
class Actor:
    """Parts that move as one. Names hold a robot's number, never its name: `robots/0/tool`, `object`."""

    name: str
    parts: list[Visual]
    motion: FrameMotion
    scale: np.ndarray | None = None  # K × 3
    strokes: list[Stroke] = field(default_factory=list)
    is_annotation: bool = False  # an arrow or a ghost is no body, and casts no shadow

    def placed(self, points: np.ndarray, frames: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Frames × P × 3: where P points of its own are in the world."""
        if self.scale is not None:
            points = points * self.scale[frames, None]
        return self.motion.position[frames, None] + points @ self.motion.rotation[frames].as_matrix().mT


def sampled(motion: FrameMotion, samples: np.ndarray) -> FrameMotion:
    """At these samples only."""
    return FrameMotion(motion.position[samples].clip(-FARTHEST, FARTHEST), motion.rotation[samples])


def motion_of(poses: np.ndarray) -> FrameMotion:
    """From K × 4 × 4 poses."""
    return FrameMotion(poses[:, :3, 3].copy(), Rotation.from_matrix(poses[:, :3, :3]))


def pointing(start: np.ndarray, vector: np.ndarray) -> FrameMotion:
    """At `start`, with its z axis along `vector`."""
    x, y, z = vector.T
    polar = np.arctan2(np.hypot(x, y), z)
    azimuth = np.arctan2(y, x)
    return FrameMotion(start, Rotation.from_euler("yz", np.column_stack([polar, azimuth])))
