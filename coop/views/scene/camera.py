"""A camera that has given points in frame."""

import functools
import math
from dataclasses import dataclass

import numpy as np

FIELD_OF_VIEW = math.radians(28)  # from bottom to top
SLOPE = math.tan(FIELD_OF_VIEW / 2)  # of the frustum's top side
NEAR_PLANE = 1e-2  # of the camera's distance from its target
FILL = 0.9  # of the picture's width or height

# The sun is over the viewer's left shoulder.
SUN_OFFSET = math.radians(-50)
SUN_ELEVATION = math.radians(62)


@dataclass(frozen=True)
class Viewpoint:
    """The direction from a camera's target to its eye, in rad."""

    azimuth: float
    elevation: float

    @functools.cached_property
    def axes(self) -> np.ndarray:
        """The camera's axes in the world, as rows: right, up, and back from the target to the eye."""
        right = np.array([-math.sin(self.azimuth), math.cos(self.azimuth), 0.0])
        back = _unit_vector(self.azimuth, self.elevation)
        return np.array([right, np.cross(back, right), back])

    @property
    def back(self) -> np.ndarray:
        return self.axes[2]

    @property
    def sun(self) -> np.ndarray:
        """The direction towards it."""
        return _unit_vector(self.azimuth + SUN_OFFSET, SUN_ELEVATION)


def _unit_vector(azimuth: float, elevation: float) -> np.ndarray:
    level = math.cos(elevation)
    return np.array([level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)])


@dataclass(frozen=True, eq=False)
class Camera:
    """It looks at `target` from `distance`."""

    viewpoint: Viewpoint
    target: np.ndarray
    distance: float

    @property
    def eye(self) -> np.ndarray:
        return self.target + self.distance * self.viewpoint.back

    def moved(self, shift: np.ndarray) -> "Camera":
        return Camera(self.viewpoint, self.target + shift, self.distance)

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far each point is ahead of the eye, as a share of `distance`."""
        return (self.eye - points) @ self.viewpoint.back / self.distance

    def project(self, points: np.ndarray, width: int, height: int) -> np.ndarray:
        """Each point's column and row in pixels, and its nearness: `distance` over its depth, or 0 if it is behind."""
        x, y, z = np.moveaxis((points - self.eye) @ self.viewpoint.axes.T, -1, 0)
        nearness = self.distance / np.where(-z > NEAR_PLANE * self.distance, -z, np.inf)
        pixels_per_metre = nearness * height / (2 * SLOPE * self.distance)
        column = width / 2 + x * pixels_per_metre
        row = height / 2 - y * pixels_per_metre
        return np.stack([column, row, nearness], axis=-1)


def framing(points: np.ndarray, viewpoint: Viewpoint, aspect: float) -> Camera:
    """The nearest camera that has every point within FILL of a picture `aspect` times as wide as it is high."""
    *across, z = viewpoint.axes @ points.reshape(-1, 3).T
    centre = []
    eye_positions = []  # along the camera's back axis: what the width needs, and what the height needs
    for x, slope in zip(across, (FILL * SLOPE * aspect, FILL * SLOPE)):
        # Where the frustum's two sides cross z = 0, when they just touch the points.
        high = (x + slope * z).max()
        low = (x - slope * z).min()
        centre.append((high + low) / 2)
        eye_positions.append((high - low) / (2 * slope))
    middle = (z.min() + z.max()) / 2
    return Camera(viewpoint, np.array([*centre, middle]) @ viewpoint.axes, float(max(eye_positions) - middle))
