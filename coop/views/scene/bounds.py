"""Points that enclose what a camera must have in frame."""

import numpy as np

from coop.views.scene.actors import Actor
from coop.views.scene.meshes import corners

FLOWN_APART = 5  # times the team's size at the start
ANNOTATION_REACH = 0.5  # of the team's size: how far from it a ghost or an arrow is kept in frame


def team_bounds(actors: list[Actor], diverged: bool) -> np.ndarray:
    """K × P × 3: the corners of each actor's box. Those of a diverged run stay as they were before it flew apart."""
    bodies = boxes([actor for actor in actors if not actor.is_annotation])
    annotations = boxes([actor for actor in actors if actor.is_annotation])
    low = bodies.min(axis=1, keepdims=True)
    high = bodies.max(axis=1, keepdims=True)
    reach = ANNOTATION_REACH * (high - low).max(axis=2, keepdims=True)
    bounds = np.concatenate([bodies, annotations.clip(low - reach, high + reach)], axis=1)
    if diverged:
        size = np.ptp(bounds, axis=1).max(axis=1)
        centre = bounds.mean(axis=1)
        leap = np.linalg.norm(np.diff(centre, axis=0, prepend=centre[:1]), axis=1)
        flown_apart = np.flatnonzero(np.maximum(size, leap) > FLOWN_APART * size[0])
        if len(flown_apart):
            first = flown_apart[0]
            bounds[first:] = bounds[first - 1]
    return bounds


def boxes(actors: list[Actor]) -> np.ndarray:
    """K × 8N × 3: the corners of N actors' boxes."""
    return np.concatenate([actor.placed(corners(actor.parts)).astype(np.float32) for actor in actors], axis=1)


def until_far_from(path: np.ndarray, bounds: np.ndarray, reach: float) -> np.ndarray:
    """A path's start, and its later points until one is more than `reach` outside the bounds."""
    low = bounds.min(axis=(0, 1)) - reach
    high = bounds.max(axis=(0, 1)) + reach
    is_near = ((path > low) & (path < high)).all(axis=1)
    is_near[0] = True
    return path[np.logical_and.accumulate(is_near)]


def with_surroundings(points: np.ndarray, obstacles: list[np.ndarray], path: np.ndarray, reach: float) -> np.ndarray:
    """The points; and what lies within `reach` of them of a path, and of each obstacle's corners up to their height."""
    points = points.reshape(-1, 3)
    low = points.min(axis=0)
    high = points.max(axis=0)
    near = [path[((path > low - reach) & (path < high + reach)).all(axis=1)]]

    low[:2] -= reach
    high[:2] += reach
    for box in obstacles:
        if (box.max(axis=0) > low).all() and (box.min(axis=0) < high).all():
            near.append(box.clip(low, high))
    return np.vstack([points, *near])
