"""The camera shows the load and every robot. The rasteriser's depth buffer is the judge, not the camera's estimate."""

import functools

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

import coop
from coop.views.scene import raster, shots
from coop.views.scene.animation import build_scene
from coop.views.scene.camera import framing
from coop.views.scene.viewer import ASPECTS
from tests.sites import write_map
from tests.support import ROOT
from tests.views.runs import altered

SIZE = (200, 125)
FRAMES = 5
BUILT_IN = sorted(path.stem for path in (ROOT / "scenarios").glob("*.toml"))
# The others are checked at their start, which takes no simulation.
RUN_TO_THE_END = {"human_leader", "panel_eight", "panel_three", "paper_unstable", "slung_load", "wheeled_corner"}


@functools.cache
def simulated(name):
    return coop.simulate(coop.load_scenario(name, {"simulation.judge": False}))


def at_the_start(name):
    scenario = coop.load_scenario(name)
    team = coop.Team(scenario)
    sample = {
        "t": 0.0,
        "q": team.start.q,
        "modes": np.zeros(sum(flexure.size for flexure in team.flexures)),
        "error": np.zeros_like(team.start.q) if team.body is None else np.zeros(6),
        "object_position": team.start.position,
        "object_quaternion": Rotation.from_matrix(team.start.rotation).as_quat(),
        "wrench": np.zeros((len(team.grasps), 6)),
    }
    arrays = {key: np.array([value]) for key, value in sample.items()}
    return coop.Result(scenario, simulated("panel_three").summary, arrays | {"joint_names": np.array(team.joint_names)})


def scene_of(result):
    return build_scene(result, np.unique(np.linspace(0, len(result.t) - 1, FRAMES).astype(int)))


def bodies(actors, frame):
    solid = [actor for actor in actors if not actor.is_annotation and actor.parts[0].is_opaque]
    return [raster._JoinedMesh.of(actor.parts).posed(actor, frame) for actor in solid]


def nearness(meshes, camera):
    canvas = raster._Canvas(Image.new("RGB", SIZE), camera)
    canvas.fill(meshes)
    return canvas._nearest


def check_in_sight(scene, cameras):
    """Each subject is wholly in frame, and a third of it is hidden by nothing that is opaque."""
    obstacles = raster._JoinedMesh.of([raster._in_small_triangles(part) for part in scene.obstacles if part.is_opaque])
    for frame, camera in cameras.items():
        everything = nearness([obstacles, *bodies(scene.actors, frame)], camera)
        for subject in scene.subjects:
            meshes = bodies(subject, frame)
            pixels = camera.project(np.concatenate([mesh.vertices for mesh in meshes]), *SIZE)
            assert (pixels > 0).all() and (pixels[:, :2] < SIZE).all()
            alone = nearness(meshes, camera)
            assert (alone == everything)[alone > 0].mean() > 1 / 3, (subject[0].name, frame)


def check_run(scene):
    cameras = shots.run_cameras(scene, SIZE[0] / SIZE[1])
    check_in_sight(scene, dict(enumerate(cameras)))
    return cameras


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_load_and_every_robot_are_in_sight(name):
    scene = scene_of(simulated(name) if name in RUN_TO_THE_END else at_the_start(name))
    check_run(scene)
    last = len(scene.t) - 1
    check_in_sight(scene, {last: shots.still_camera(scene, last, SIZE[0] / SIZE[1])})


@pytest.fixture(scope="module")
def three():
    return simulated("panel_three")


@pytest.mark.parametrize("aspect", [ASPECTS[0], ASPECTS[-1]])
def test_the_team_fills_a_pane_of_any_shape(three, aspect):
    scene = scene_of(three)
    size = (round(1000 * aspect), 1000)
    camera = framing(shots.fixed_shot(scene).points, shots.run_viewpoint(scene), aspect)
    places = camera.project(scene.bounds, *size)[..., :2] / size
    assert places.min() > 0 and places.max() < 1
    assert np.ptp(places, axis=(0, 1)).max() > 0.85


def test_a_team_that_drives_far_is_followed_and_stays_large(three):
    far = altered(three)
    shift = np.linspace(0, 200, len(far.t))
    far.object_position[:, 0] += shift
    for robot in coop.Team(far.scenario).slices:
        far.q[:, robot.start] += shift
    far.error[:, 0] = -shift  # the ghost is left behind
    scene = scene_of(far)
    assert shots.travels_far(scene) and not shots.travels_far(scene_of(three))
    assert check_run(scene)[0].distance < 2 * check_run(scene_of(three))[0].distance


def walls_of_a_map(folder, height):
    """Five fences round the team, one outside the other."""
    ring = np.abs(np.mgrid[-100:101, -100:101]).max(axis=0)
    pixels = np.where((ring >= 60) & (ring % 10 == 0), 0, 254)
    return {"shape": "map", "file": str(write_map(folder, pixels, origin=[-5, -5, 0])), "height": height}


def room_with_a_ceiling(folder, height):
    trimesh.creation.box([7, 7, height]).export(folder / "room.stl")
    return {"shape": "mesh", "mesh": str(folder / "room.stl"), "position": [0, 0, height / 2]}


@pytest.mark.parametrize("site, height", [(walls_of_a_map, 0.6), (walls_of_a_map, 4.0), (room_with_a_ceiling, 3.0)])
def test_walls_do_not_hide_the_team(three, tmp_path, site, height):
    scene = scene_of(altered(three, {"obstacles": [site(tmp_path, height)]}))
    camera = check_run(scene)[0]
    among_walls = np.asarray(raster.Painter(scene, SIZE).paint(0, camera), float)
    in_the_open = np.asarray(raster.Painter(scene_of(three), SIZE).paint(0, camera), float)
    is_coloured = np.ptp(in_the_open, axis=2) > 100
    saturation = np.ptp(among_walls[is_coloured], axis=1) / np.ptp(in_the_open[is_coloured], axis=1)
    assert np.median(saturation) > 0.75


def test_a_table_under_the_load_is_solid_and_a_cupboard_is_not(three):
    table = {"name": "table", "size": [0.5, 0.5, 0.7], "position": [0, 0, 0.35]}
    cupboard = {"name": "cupboard", "size": [0.5, 0.5, 1.1], "position": [-4, 0, 0.55]}
    parts = scene_of(altered(three, {"obstacles": [table, cupboard]})).obstacles
    assert [part.is_opaque for part in parts] == [True, False, True]
    assert parts[2].vertices.min(axis=0) == pytest.approx([-4.25, -0.25, 0])  # the cupboard's plinth
    assert parts[2].vertices[:, 2].max() < 0.1
