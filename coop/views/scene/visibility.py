"""How much of each robot and of the load a camera sees, estimated from points that are strewn over their surfaces."""

import numpy as np

from coop.views.scene.actors import Actor
from coop.views.scene.animation import Animation
from coop.views.scene.camera import SLOPE, Camera
from coop.views.scene.meshes import Visual

POINTS = 6000  # on the subjects together, and as many on the obstacles
CELLS = 40  # along the longer side of the team's picture


class Visibility:
    """A coarse depth buffer for some frames of an animation."""

    def __init__(self, scene: Animation, frames: np.ndarray) -> None:
        self._random = np.random.default_rng(0)
        self._subjects = len(scene.subjects)
        count = POINTS // self._subjects
        clouds = [self._on_actors(actors, count, frames) for actors in scene.subjects]
        self._team_points = sum(cloud.shape[1] for cloud in clouds)

        solid = _triangles([part for part in scene.obstacles if part.is_opaque])
        scenery = self._on_triangles(solid, POINTS / max(_areas(solid).sum(), 1))
        clouds.append(np.broadcast_to(scenery, (len(frames), *scenery.shape)))
        self._points = np.concatenate(clouds, axis=1)
        self._owners = np.repeat(np.arange(len(clouds)), [cloud.shape[1] for cloud in clouds])

    def areas(self, cameras: list[Camera]) -> tuple[np.ndarray, np.ndarray]:
        """Frames × subjects: the area in the picture that is seen; and the area that would be, with nothing in front.

        There is a camera for each frame. Areas are in m², at the distance of its target.
        """
        seen, whole = zip(*map(self._areas_in_frame, self._points, cameras))
        return np.array(seen), np.array(whole)

    def _areas_in_frame(self, points: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        *place, nearness = camera.project(points, 1, 1).T
        in_picture = np.array(place)
        team = in_picture[:, : self._team_points]
        cell_size = max(np.ptp(team, axis=1).max(), 1e-9) / (CELLS - 1)
        cells = np.floor((in_picture - team.min(axis=1, keepdims=True)) / cell_size)
        inside = ((cells >= 0) & (cells < CELLS)).all(axis=0)
        column, row = cells[:, inside].astype(int)

        # A layer for each subject, and one for the obstacles.
        nearest = np.zeros((self._subjects + 1, CELLS**2))
        np.maximum.at(nearest.ravel(), (self._owners[inside] * CELLS + row) * CELLS + column, nearness[inside])
        covers = nearest[:-1] > 0
        is_seen = covers & (nearest[:-1] == nearest.max(axis=0))
        cell_area = (cell_size * 2 * SLOPE * camera.distance) ** 2
        return is_seen.sum(axis=1) * cell_area, covers.sum(axis=1) * cell_area

    def _on_actors(self, actors: list[Actor], count: int, frames: np.ndarray) -> np.ndarray:
        """Frames × about `count` × 3."""
        bodies = [actor for actor in actors if not actor.is_annotation]
        surfaces = [_triangles(actor.parts) for actor in bodies]
        density = count / sum(_areas(triangles).sum() for triangles in surfaces)
        clouds = [self._on_triangles(triangles, density) for triangles in surfaces]
        return np.concatenate([actor.placed(cloud, frames) for actor, cloud in zip(bodies, clouds)], axis=1)

    def _on_triangles(self, triangles: np.ndarray, density: float) -> np.ndarray:
        """Random points, `density` to the square metre."""
        chosen = np.repeat(triangles, self._random.poisson(density * _areas(triangles)), axis=0)
        weights = self._random.dirichlet(np.ones(3), len(chosen))
        return np.einsum("ij,ijk->ik", weights, chosen)


def _triangles(parts: list[Visual]) -> np.ndarray:
    return np.concatenate([np.zeros((0, 3, 3)), *(part.vertices[part.mesh.faces] for part in parts)])


def _areas(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
