"""Where the camera stands to show the load and every robot: for a whole run, or for one instant."""

from dataclasses import dataclass

import numpy as np

from coop.views.scene.animation import Animation
from coop.views.scene.bounds import boxes, with_surroundings
from coop.views.scene.camera import Camera, Viewpoint, framing
from coop.views.scene.meshes import corners
from coop.views.scene.visibility import Visibility

# No azimuth is along an axis, from which boxes would look flat. The lowest elevation that shows enough is taken.
AZIMUTHS = np.radians([quadrant + angle for quadrant in (-90, 0, 90, 180) for angle in (20, 45, 70)])
ELEVATIONS = np.radians([24, 32, 42, 54, 72])
LOWEST_AMONG_WALLS = np.radians(40)  # of the elevations, so that the plan of the site can be read
USUAL_AZIMUTH = np.radians(-60)  # from which x runs to the right
USUAL_PREFERENCE = 0.05  # what an azimuth at right angles to the usual one must gain in merit
PATH_WEIGHT = 0.3  # the share of its merit that a viewpoint loses by looking along the path
ENOUGH_SEEN = 0.7  # of each subject, on average over the run
LOAD_WEIGHT = 2  # the power to which the load's seen share is raised, since it matters most
LEAST_SEEN = 0.4  # of each subject, at any time
JUDGED_FRAMES = 7
JUDGED_ASPECT = 1.6

FOLLOW_BEYOND = 0.8  # the camera follows a team of which every part travels this many times its size
SURROUNDINGS = 0.6  # m: so much of the obstacles and paths round the team is kept in frame


@dataclass(frozen=True, eq=False)
class Shot:
    """What to keep in frame, and the K × 3 shifts by which the camera moves with it."""

    points: np.ndarray
    shifts: np.ndarray

    def cameras(self, viewpoint: Viewpoint, aspect: float) -> list[Camera]:
        """One for each frame, for a picture `aspect` times as wide as it is high."""
        camera = framing(self.points, viewpoint, aspect)
        return [camera.moved(shift) for shift in self.shifts]


def fixed_shot(scene: Animation, frames: np.ndarray | slice = slice(None)) -> Shot:
    """Of all that the team does in these frames, with the obstacles and the paths that are near it."""
    bounds = scene.bounds[frames]
    obstacles = [corners([part]) for part in scene.obstacles]
    obstacles += [boxes([actor])[frames].reshape(-1, 3) for actor in scene.moving_obstacles]
    points = with_surroundings(bounds, obstacles, _dashes(scene).reshape(-1, 3), SURROUNDINGS)
    return Shot(points, np.zeros((len(bounds), 3)))


def following_shot(scene: Animation, frames: np.ndarray | slice = slice(None)) -> Shot:
    """Of the team, with which the camera moves. Among obstacles, it takes in some of the floor round the team."""
    bounds = scene.bounds[frames]
    shifts = bounds.mean(axis=1) * (1, 1, 0)
    points = (bounds - shifts[:, None]).reshape(-1, 3)
    if scene.obstacles or scene.moving_obstacles:
        on_floor = points * (1, 1, 0)
        radius = np.linalg.norm(on_floor, axis=1).max()
        points = np.vstack([points, on_floor * (1 + SURROUNDINGS / radius)])
    return Shot(points, shifts)


def travels_far(scene: Animation) -> bool:
    """Whether the team would look small in a fixed shot."""
    team_size = np.linalg.norm(np.ptp(scene.bounds, axis=1), axis=1).max()
    least_travel = np.linalg.norm(np.ptp(scene.bounds, axis=0), axis=1).min()
    return bool(least_travel > FOLLOW_BEYOND * team_size)


def run_viewpoint(scene: Animation) -> Viewpoint:
    """The best for the whole run."""
    frames = np.unique(np.linspace(0, len(scene.t) - 1, JUDGED_FRAMES).round().astype(int))
    shot = following_shot(scene, frames) if travels_far(scene) else fixed_shot(scene, frames)
    return _best_viewpoint(scene, frames, shot)


def run_cameras(scene: Animation, aspect: float) -> list[Camera]:
    """One for each frame."""
    shot = following_shot(scene) if travels_far(scene) else fixed_shot(scene)
    return shot.cameras(run_viewpoint(scene), aspect)


def still_camera(scene: Animation, frame: int, aspect: float) -> Camera:
    """The best for one frame alone."""
    frames = np.array([frame])
    shot = fixed_shot(scene, frames)
    return framing(shot.points, _best_viewpoint(scene, frames, shot), aspect)


def _best_viewpoint(scene: Animation, frames: np.ndarray, shot: Shot) -> Viewpoint:
    """Of the lowest that show enough of each subject, the one with most merit. Or else the one that hides least."""
    visibility = Visibility(scene, frames)
    dashes = _dashes(scene)
    weights = [LOAD_WEIGHT if subject[0].name == "object" else 1 for subject in scene.subjects]
    clearness = {}
    has_walls = not all(part.is_opaque for part in scene.obstacles)
    lowest = LOWEST_AMONG_WALLS if has_walls else 0.0
    for elevation in ELEVATIONS[lowest <= ELEVATIONS]:
        merits = {}
        for azimuth in AZIMUTHS:
            viewpoint = Viewpoint(float(azimuth), float(elevation))
            seen, whole = visibility.areas(shot.cameras(viewpoint, JUDGED_ASPECT))
            shares = np.divide(seen, whole, out=np.ones_like(seen), where=whole > 0)
            worst_mean_share = (shares.mean(axis=0) ** weights).min()
            clearness[viewpoint] = min(worst_mean_share / ENOUGH_SEEN, shares.min() / LEAST_SEEN)
            if clearness[viewpoint] >= 1:
                size = np.sqrt(seen).mean()
                merits[viewpoint] = size * worst_mean_share * _preference(viewpoint, dashes)
        if merits:
            return max(merits, key=merits.__getitem__)
    return max(clearness, key=clearness.__getitem__)


def _preference(viewpoint: Viewpoint, dashes: np.ndarray) -> float:
    """For the usual azimuth, and for one that does not foreshorten the path."""
    preference = 1 + USUAL_PREFERENCE * np.cos(viewpoint.azimuth - USUAL_AZIMUTH)
    steps = (dashes[:, 1] - dashes[:, 0]) @ viewpoint.axes.T
    length = np.linalg.norm(steps, axis=1).sum()
    if length > 0:
        length_in_picture = np.linalg.norm(steps[:, :2], axis=1).sum()
        preference *= 1 - PATH_WEIGHT * (1 - length_in_picture / length)
    return float(preference)


def _dashes(scene: Animation) -> np.ndarray:
    return np.concatenate([path.segments for path in scene.paths])
