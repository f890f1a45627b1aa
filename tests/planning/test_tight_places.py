"""The tightest places of a plan, against the geometry of boxes."""

import json

import numpy as np
import pytest
import trimesh

import coop
from tests.planning.porters import BASE, HEIGHT, REACH, rod, wall
from tests.sites import write_map

AHEAD = {"type": "waypoints", "times": [9.0], "positions": [[3.0, 0, 0]]}


def planned(folder, *obstacles, **tables):
    scenario = rod(folder, 1.0, [0, 0], reference=AHEAD, obstacles=list(obstacles), **tables)
    plan = coop.plan(scenario)
    assert plan.found, plan.reason
    return plan


def post(folder, kind):
    """It stands from x = 1.4 to 1.6 and from y = 0.15 on."""
    if kind == "box":
        return wall("post", (1.4, 1.6), (0.15, 0.35))
    if kind == "mesh":
        boxes = [trimesh.creation.box(bounds=[[1.4, y, 0], [1.6, y + 0.2, 1]]) for y in (0.15, -0.9)]
        trimesh.util.concatenate(boxes).export(folder / "posts.obj")
        return {"name": "post", "shape": "mesh", "mesh": str(folder / "posts.obj"), "position": [0, 0, 0]}
    pixels = np.full((40, 40), 254)
    pixels[33:37, 28:32] = 0
    pixels[:2] = 0
    return {"name": "post", "shape": "map", "file": str(write_map(folder, pixels, origin=[0, 0, 0]))}


@pytest.mark.parametrize("kind", ["box", "mesh", "map"])
def test_the_tightest_place_is_that_of_the_checks_and_lies_in_the_gap(tmp_path, kind):
    plan = planned(tmp_path, post(tmp_path, kind))
    place = plan.clearances.least
    assert place == plan.clearances.on_the_way
    assert place.distance == plan.clearance == pytest.approx(0.15 - BASE[1] / 2, abs=1e-3)
    assert place.names[1] == "post"
    x, y, z = place.position
    assert 1.39 < x < 1.61 and y == pytest.approx((0.15 + BASE[1] / 2) / 2, abs=1e-3) and z < BASE[2] + 1e-3
    column = plan.result.joint_names.tolist().index(place.names[0].partition("/")[0] + "/base_x")
    assert abs(np.interp(place.time, plan.result.t, plan.result.q[:, column]) - x) < BASE[0] / 2 + 0.01


def test_what_the_start_puts_near_does_not_hide_the_way(tmp_path):
    behind = wall("behind", (-1, -0.5 - REACH - BASE[0] / 2 - 0.01), (-1, 1))
    plan = planned(tmp_path, behind, post(tmp_path, "box"))
    stored = json.loads((plan.save(tmp_path / "out") / "plan.json").read_text())
    assert stored["tightest"]["distance"] == pytest.approx(0.01, abs=1e-4)
    assert stored["tightest"]["time"] < 0.1 and stored["tightest"]["names"][1] == "behind"
    assert stored["tightest_on_the_way"]["distance"] == pytest.approx(0.07, abs=1e-4)
    assert stored["tightest_on_the_way"]["names"][1] == "post"


def test_the_object_is_measured_even_where_contact_leaves_it_out_of_the_checks(tmp_path):
    """The rod goes sideways under a thin wire, which it passes in less time than lies between two instants."""
    wire = wall("wire", (-0.1, 0.1), (1.5, 1.501), (HEIGHT + 0.015, HEIGHT + 0.016))
    sideways = AHEAD | {"positions": [[0, 3.0, 0]]}
    plan = coop.plan(rod(tmp_path, 1.0, [0, 0], reference=sideways, obstacles=[wire], plant={"contact": True}))
    place = plan.clearances.least
    assert place == plan.clearances.on_the_way and place.names == ("object", "wire")
    assert place.distance == pytest.approx(0.005, abs=1e-4)
    assert place.position[1:] == pytest.approx((1.5, HEIGHT + 0.0125), abs=2e-3)


def test_a_plan_that_only_leaves_an_obstacle_has_no_place_on_the_way(tmp_path):
    found = planned(tmp_path, wall("behind", (-1.2, -1), (-1, 1))).clearances
    assert found.on_the_way is None
    assert found.least.distance == pytest.approx(1 - 0.5 - REACH - BASE[0] / 2, abs=1e-4)
    assert planned(tmp_path).to_dict()["tightest"] is None
