"""An endless floor with a grid on it, which fades into the sky at the horizon."""

import numpy as np

from coop.views.scene.camera import SLOPE, Camera

FLOOR = (0.915, 0.925, 0.94)
GRID = (0.8, 0.82, 0.85)
SKY = (0.985, 0.99, 1.0)
SHADOW = (0.1, 0.12, 0.18, 0.2)
GRID_SPACING = 0.5  # m
GRID_LINE = 1 / 48  # of the spacing
HAZE = (0.8, 4.0)  # where it begins, and where it hides the floor, in camera distances


def floor_picture(camera: Camera, width: int, height: int) -> np.ndarray:
    """Height × width × 3, from 0 to 1: the empty scene."""
    right, up, back = camera.viewpoint.axes
    pixel = 2 * SLOPE / height
    across = (np.arange(width) + 0.5 - width / 2) * pixel
    down = (np.arange(height) + 0.5 - height / 2) * pixel

    # The camera is not rolled, so the rays of one row all meet the floor at one depth.
    rays = -back - down[:, None] * up
    depth = max(camera.eye[2], 0) / np.maximum(-rays[:, 2:], 1e-6)
    on_line = np.zeros((height, width))
    for axis in range(2):
        squares = (camera.eye[axis] + depth * (rays[:, axis, None] + across * right[axis])) / GRID_SPACING
        on_line = np.maximum(on_line, _line_coverage(squares))

    haze = ((depth / camera.distance - HAZE[0]) / (HAZE[1] - HAZE[0])).clip(0, 1)
    haze = (haze**2 * (3 - 2 * haze))[..., None]  # WebGL's smoothstep
    floor = FLOOR + on_line[..., None] * np.subtract(GRID, FLOOR)
    return floor + haze * (SKY - floor)


def _line_coverage(x: np.ndarray) -> np.ndarray:
    """The share of each pixel that is covered by lines at the whole values of x."""

    def covered_up_to(end: np.ndarray) -> np.ndarray:
        lines = np.floor(end + GRID_LINE / 2)
        return lines * GRID_LINE + np.minimum(end + GRID_LINE / 2 - lines, GRID_LINE)

    footprint = np.hypot(*np.gradient(x)) + 1e-9
    return (covered_up_to(x + footprint / 2) - covered_up_to(x - footprint / 2)) / footprint
