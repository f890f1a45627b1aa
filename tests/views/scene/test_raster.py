"""What a picture shows besides the bodies: the floor, shadows, paths and the ghost."""

import dataclasses

import numpy as np
import pytest

from coop.views.scene import floor
from coop.views.scene.animation import build_scene
from coop.views.scene.camera import Camera, Viewpoint
from coop.views.scene.ghosts import GHOST
from coop.views.scene.paths import PATH
from coop.views.scene.raster import Painter
from coop.views.scene.shots import still_camera
from coop.views.scene.strokes import dashes
from tests.views.runs import altered, run

SIZE = (480, 300)


def test_the_grid_is_where_the_camera_puts_it_however_far_from_the_origin():
    camera = Camera(Viewpoint(1.0, 0.7), np.array([1000.0, -2000.0, 0.0]), 3.0)
    picture = floor.floor_picture(camera, 960, 600)
    for offset, colour in (([0.5, 0.2, 0], floor.GRID), ([0.2, 0.0, 0], floor.GRID), ([0.25, 0.25, 0], floor.FLOOR)):
        column, row, _ = camera.project(camera.target + offset, 960, 600).astype(int)
        assert picture[row, column] == pytest.approx(colour, abs=0.02)


def test_the_floor_has_no_edge_below_the_horizon():
    camera = Camera(Viewpoint(0.3, 0.05), np.array([0.0, 0.0, 0.5]), 6.0)
    rows = floor.floor_picture(camera, *SIZE).mean(axis=1)
    assert rows[0] == pytest.approx(floor.SKY)
    assert rows[-1] == pytest.approx(floor.FLOOR, abs=0.02)
    assert np.abs(np.diff(rows, axis=0)).max() < 0.01


def test_arrows_paths_and_the_ghost_are_drawn_and_cast_no_shadow():
    scene = build_scene(run("paper_unstable"), np.array([135]))
    camera = still_camera(scene, 0, SIZE[0] / SIZE[1])
    bare = dataclasses.replace(scene, paths=[], actors=[actor for subject in scene.subjects for actor in subject])
    with_them, without = (np.asarray(Painter(one, SIZE).paint(0, camera), float) for one in (scene, bare))
    for colour in (PATH, GHOST):
        assert (np.abs(with_them / 255 - colour[:3]).max(axis=2) < 0.15).sum() > 10

    # A shadow would darken the floor and leave it grey.
    is_darker = (without - with_them).min(axis=2) > 15
    is_grey = (np.ptp(with_them, axis=2) < 12) & (np.ptp(without, axis=2) < 12)
    assert not (is_darker & is_grey).any()


@pytest.mark.parametrize("laps", [1, 7])
def test_a_path_has_gaps_however_often_it_is_run(laps):
    angles = np.linspace(0, 2 * np.pi * laps, 5000)
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    segments = dashes(circle, 0.05, 4000)
    assert np.linalg.norm(segments[..., :2], axis=2) == pytest.approx(1, abs=1e-4)
    inked = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum()
    assert inked / (2 * np.pi) == pytest.approx(0.55, abs=0.02)


def test_a_load_that_is_flung_away_keeps_the_dashes_of_its_path():
    flung = altered(run("paper_unstable"))
    flung.object_position[-1] = 1e9
    (path,) = build_scene(flung, np.array([0, 100, len(flung.t) - 1])).paths
    assert len(path.segments) > 5
    assert np.abs(path.segments - flung.object_position[0]).max() < 2


def test_a_load_that_stands_still_has_no_path():
    assert dashes(np.ones((10, 3)), 0.05, 4000).shape == (0, 2, 3)
