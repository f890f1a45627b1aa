"""Occupancy maps, SDF worlds and low steps, in whole runs and plans."""

import math
import shutil

import numpy as np
import pytest
import trimesh

import coop
from coop.analysis.feasibility.collisions import collisions
from coop.geometry.shapes import placement
from coop.model.contact.collision_scene import CollisionScene
from coop.model.contact.obstacle_distances import ObstacleDistances
from coop.views.scene.animation import build_scene
from tests.analysis.feasibility.test_collisions import failed, gliding
from tests.contacts import loose
from tests.sites import write_map
from tests.support import ROOT

NOSE = 0.95  # m: the y of the left base's side at the start. It glides on at 0.5 m/s
BOX = "<collision><geometry><box><size>{}</size></box></geometry></collision>"


def clearance(result, subject):
    (check,) = [check for check in result.summary.checks if check.subject == subject]
    return check.clearance


def wall_map(folder, y, shade=0, **changes):
    """A wall across the team's way. The map is turned by a quarter, so its columns run along y."""
    pixels = np.full((200, 100), 254)
    pixels[:, round(y / 0.05) : round(y / 0.05) + 2] = shade
    path = write_map(folder, pixels, origin=[5, 0, math.pi / 2])
    return {"name": "site", "shape": "map", "file": str(path)} | changes


def model(name, pose, size="10 0.1 1", static="true"):
    link = f'<link name="link">{BOX.format(size)}</link>'
    return f'<model name="{name}"><static>{static}</static><pose>{pose}</pose>{link}</model>'


def world(folder, body):
    folder.mkdir(exist_ok=True)
    (folder / "site.world").write_text(f'<sdf version="1.7"><world name="default">{body}</world></sdf>')
    return {"name": "site", "shape": "world", "file": str(folder / "site.world")}


def glide(carry, *obstacles):
    return coop.simulate(gliding(carry, obstacles=list(obstacles))[0])


@pytest.mark.parametrize("shade", [0, 205])
def test_a_team_hits_what_a_map_does_not_know_to_be_free(carry, tmp_path, shade):
    crash = failed(glide(carry, wall_map(tmp_path, 1.75, shade)))["left/base and site"]
    assert crash.time == pytest.approx((1.75 - NOSE) / 0.5, abs=0.01)


def test_unknown_cells_can_be_taken_as_free(carry, tmp_path):
    summary = glide(carry, wall_map(tmp_path, 1.75, 205, unknown="free")).summary
    assert summary.feasible
    assert "the obstacle site has nothing that stands above the floor" in summary.warnings


def test_a_map_is_placed_by_its_origin_and_by_the_obstacles_position(carry, tmp_path):
    pixels = np.full((3, 4), 254)
    pixels[0, 3] = 0
    path = write_map(tmp_path, pixels, origin=[10, 20, math.pi / 2], resolution=0.5)
    site = {"shape": "map", "file": str(path), "height": 1.5, "position": [100, 0, 0]}
    (obstacle,) = coop.Team(carry.replace({"obstacles": [site]})).obstacles
    box, X = obstacle.solid.part(0, obstacle.shape.placement)
    assert X[:3, 3] == pytest.approx([110 - 1.25, 20 + 1.75, 0.75])
    assert box.half == pytest.approx([0.25, 0.25, 0.75])


@pytest.mark.parametrize("kind", ["map", "world"])
def test_a_result_is_drawn_and_runs_again_without_its_sites_files(carry, tmp_path, kind):
    folder = tmp_path / "in"
    site = wall_map(folder, 2.25)
    subject = "left/base and site"
    if kind == "world":
        trimesh.creation.box([10, 0.1, 1]).export(folder / "wall.stl")
        mesh = "<collision><geometry><mesh><uri>wall.stl</uri></mesh></geometry></collision>"
        (folder / "wall.sdf").write_text(f'<sdf><model name="wall"><link name="link">{mesh}</link></model></sdf>')
        site = world(folder, "<include><uri>wall.sdf</uri><static>1</static><pose>0 2.3 0.5 0 0 0</pose></include>")
        subject += "/wall::link"
    result = glide(carry, site)
    assert clearance(result, subject) == pytest.approx(2.25 - NOSE - 1.0, rel=0.1)
    part = build_scene(result, np.array([0])).obstacles[0]
    assert part.vertices[:, 1].min() == pytest.approx(2.25)
    result.save(tmp_path / "out")
    shutil.rmtree(folder)
    again = coop.simulate(coop.load_scenario(tmp_path / "out/as_run/scenario.toml"))
    assert again.summary.checks == result.summary.checks


def test_a_world_gives_what_stands_still_and_names_the_rest(carry, tmp_path):
    plane = "<collision><geometry><plane><size>100 100</size></plane></geometry></collision>"
    body = "<include><uri>model://sun</uri></include>"
    body += f'<model name="ground"><static>true</static><link name="link">{plane}</link></model>'
    body += model("wall", "0 1.8 0.5 0 0 0") + model("crate", "0 0 0.5 0 0 0", static="false")
    body += model("post", "0 9 0.5 0 0 0", static="false") + '<actor name="walker"/>'
    body += '<joint name="j" type="fixed"><parent>world</parent><child>post</child></joint>'
    site = world(tmp_path, body)
    names = [obstacle.name for obstacle in coop.Team(carry.replace({"obstacles": [site]})).obstacles]
    assert names == ["site/wall::link", "site/post::link"]
    result = glide(carry, site)
    crash = failed(result)["left/base and site/wall::link"]
    assert crash.time == pytest.approx((1.75 - NOSE) / 0.5, abs=0.01)
    assert crash.is_with_any(["site"])
    assert "the obstacle site: left out, since they are not static: crate" in result.summary.warnings
    assert "the obstacle site: left out: the actor walker" in result.summary.warnings


def test_a_saved_state_moves_a_model(carry, tmp_path):
    state = '<state><model name="wall"><pose>0 7 0.5 0 0 0</pose></model></state>'
    site = world(tmp_path, model("wall", "0 1.8 0.5 0 0 0") + state)
    (obstacle,) = coop.Team(carry.replace({"obstacles": [site]})).obstacles
    assert obstacle.shape.placement[:3, 3] == pytest.approx([0, 7, 0.5])


@pytest.mark.parametrize(
    ("geometry", "expected"),
    [("<mesh><uri>model://m/gone.dae</uri></mesh>", "gone.dae is not found"), ("<heightmap/>", "is not read")],
)
def test_a_world_with_a_solid_that_cannot_be_read_is_refused(carry, tmp_path, geometry, expected):
    body = model("wall", "").replace("<box><size>10 0.1 1</size></box>", geometry)
    with pytest.raises(coop.InputError, match=f"wall::link.*{expected}"):
        coop.Team(carry.replace({"obstacles": [world(tmp_path, body)]}))


@pytest.mark.parametrize(
    ("height", "step_height", "passes"), [(0.02, None, True), (0.03, None, False), (0.03, 0.04, True)]
)
def test_a_base_drives_over_a_low_sill(carry, tmp_path, height, step_height, passes):
    sill = trimesh.creation.box(bounds=[[-5, 1.2, 0], [5, 1.3, height]])
    trimesh.util.concatenate([sill, trimesh.creation.box(bounds=[[-5, 4, 0], [5, 5, 2]])]).export(tmp_path / "room.stl")
    room = {"name": "room", "mesh": str(tmp_path / "room.stl"), "position": [0, 0, 0], "step_height": step_height}
    summary = glide(carry, room).summary
    assert summary.feasible == passes
    assert any(f"room ({1e3 * height:g} mm)" in note for note in summary.notes) == passes


def test_a_floor_that_is_drawn_a_little_too_high_is_the_floor(carry, tmp_path):
    body = model("slab", "0 0 -0.016 0 0 0", "20 20 0.1") + model("sill", "0 1.2 0 0 0 0", "9 0.1 0.1")
    assert glide(carry, world(tmp_path, body)).summary.feasible


def test_the_file_of_one_model_is_taken_as_static(carry, tmp_path):
    (tmp_path / "shelf.sdf").write_text(f"<sdf>{model('shelf', '0 5 0 0 0 0', static='false')}</sdf>")
    site = {"name": "site", "shape": "world", "file": str(tmp_path / "shelf.sdf")}
    assert [each.name for each in coop.Team(carry.replace({"obstacles": [site]})).obstacles] == ["site/shelf::link"]


@pytest.mark.usefixtures("motion_only")
def test_the_object_still_meets_what_is_low():
    mat = {"name": "mat", "size": [1, 1, 0.01], "position": [0, 0, 0.005]}
    changes = {"plant.contact": False, "simulation.judge": True}
    assert "object and mat" in failed(coop.simulate(loose(obstacles=[mat], duration=0.02, changes=changes)))


def pushed_at_a_wall(folder, specks, wall, changes=None):
    """A block slides along x. The map has 0.1 m cells from x = −10 m, with specks in some columns on either side."""
    pixels = np.full((200, 200), 254)
    pixels[:, wall] = 0
    pixels[:90:2, specks] = 0
    pixels[110::2, specks] = 0
    site = {
        "name": "site",
        "shape": "map",
        "file": str(write_map(folder, pixels, origin=[-10, -10, 0], resolution=0.1)),
    }
    push = {"on": "object", "force": [8.0, 0, 0]}
    result = coop.simulate(loose(friction=0.0, obstacles=[site], pushes=[push], duration=2.7, changes=changes or {}))
    scene = CollisionScene(coop.Team(result.scenario), object_rests=True)
    warnings = collisions(scene, result.arrays).warnings
    return result, any("the object collides with the obstacle site" in warning for warning in warnings)


@pytest.mark.parametrize("specks", [slice(0), slice(0, None, 2)], ids=["plain", "intricate"])
def test_a_maps_wall_stops_the_object(tmp_path, specks):
    result, collides = pushed_at_a_wall(tmp_path, specks, wall=105)
    assert result["object_position"][-1, 0] == pytest.approx(0.3, abs=1e-4)
    assert not collides


def test_a_far_wall_stops_the_object_near_its_reference_and_elsewhere_the_collision_is_reported(tmp_path):
    specks = slice(0, 120, 2)
    result, collides = pushed_at_a_wall(tmp_path, specks, wall=170)
    assert result["object_position"][-1, 0] > 7 and collides
    assert any("it is not checked that it stays clear" in warning for warning in result.summary.warnings)
    result, collides = pushed_at_a_wall(
        tmp_path, specks, 170, {"reference": {"type": "formula", "position": ["t^2", 0, 0]}}
    )
    assert result["object_position"][-1, 0] == pytest.approx(6.8, abs=1e-4)
    assert not collides


def test_a_room_with_a_floor_is_planned_through():
    plan = coop.plan(coop.load_scenario(ROOT / "tests/faults/plans/room_with_floor.toml"))
    assert plan.found
    assert plan.duration == pytest.approx(2.95, abs=0.1)


def test_a_plan_goes_round_a_maps_pillar(tmp_path):
    pixels = np.full((40, 40), 254)
    pixels[2:10, 16:24] = 0
    site = {"name": "site", "shape": "map", "file": str(write_map(tmp_path, pixels, origin=[-1, 0, 0]))}
    plan = coop.plan(coop.load_scenario("doorway", {"obstacles": [site]}))
    assert plan.found
    assert plan.clearance > 0.04
    x, y = plan.result["object_position"][:, :2].T
    assert y[np.abs(x).argmin()] < 0  # the straight line is at y = 0.25 there


def test_a_law_is_told_how_far_the_walls_are_and_not_the_sills(carry, tmp_path):
    sill = {"name": "sill", "size": [9, 0.1, 0.01], "position": [0, 1.2, 0.005]}
    team = coop.Team(carry.replace({"obstacles": [wall_map(tmp_path, 1.75), sill]}))
    X_WC = placement(team.start.position)
    gaps = {gap.names: gap for gap in ObstacleDistances(team).gaps(0.0, team.start.q, X_WC, False, math.inf)}
    assert gaps["left", "site"].distance == pytest.approx(1.75 - NOSE, abs=1e-5)
    assert gaps["left", "site"].normal == pytest.approx([0, -1, 0], abs=1e-5)
    assert ("left", "sill") not in gaps
