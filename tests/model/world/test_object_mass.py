"""An object that is a mesh, in scenarios, runs and studies."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import coop
from coop.studies.laws.beliefs import beliefs_for
from tests.support import ROOT

PLATE = ROOT / "tests/faults/files/mesh_object_com/s.toml"
OWN = np.diag([0.085, 0.085, 0.16])  # of 6 kg in 0.4 × 0.4 × 0.1 m


def plate(**changes):
    return coop.load_scenario(PLATE, {f"object.{key}": value for key, value in changes.items()})


def test_a_plate_that_is_held_at_its_middle_needs_no_moment(tmp_path):
    result = coop.simulate(PLATE)
    assert_allclose(result.object_position[0], [0.5, 0, 1], atol=1e-6)
    assert_allclose(result.wrench[-1, 0], [0, 0, 6 * 9.81, 0, 0, 0], atol=1e-4)
    assert any("object.size does nothing" in warning for warning in result.summary.warnings)
    assert_allclose(coop.simulate(result.save(tmp_path) / "scenario.toml").wrench, result.wrench)


@pytest.mark.parametrize(
    ("changes", "centre", "inertia"),
    [
        ({"size": None}, [0.5, 0, 0], OWN),
        ({"size": [1, 1, 1]}, [0.5, 0, 0], OWN),
        ({"size": None, "mesh_scale": 2.0}, [1, 0, 0], 4 * OWN),
        ({"size": None, "com": [0.4, 0, 0]}, [0.4, 0, 0], OWN),
        ({"inertia": [2, 2, 2]}, [0.5, 0, 0], 2 * np.eye(3)),
        ({"size": [1, 1, 1], "com": [0, 0, 0]}, [0, 0, 0], np.eye(3)),
    ],
)
def test_what_is_written_wins(changes, centre, inertia):
    body = coop.Team(plate(**changes).replace({"duration": 0.2})).body
    assert_allclose(body.centre, centre, atol=1e-6)
    assert_allclose(body.inertia, inertia, atol=1e-6)


def test_a_box_that_is_given_a_mesh_takes_its_centre(carry):
    changes = {"object.shape": "mesh", "object.mesh": str(PLATE.with_name("plate.stl"))}
    assert coop.Team(carry.replace({"duration": 1.0}).replace(changes)).body.centre[0] == pytest.approx(0.5)
    assert carry.replace({"object.com[1]": 0.1}).object.com == [0, 0.1, 0]
    assert carry.to_dict()["object"]["com"] == [0, 0, 0]
    with pytest.raises(coop.InputError, match="give it whole"):
        plate(**{"com[1]": 0.1})


def test_a_missing_mesh_is_refused_unless_its_numbers_are_given():
    with pytest.raises(coop.InputError, match=r"gone\.stl gives the object its centre of mass.*no such file"):
        coop.Team(plate(mesh="gone.stl"))
    assert "the dynamics do not need it" in coop.Team(plate(mesh="gone.stl", com=[0, 0, 0])).warnings[-1]


def test_holes_are_named(tmp_path):
    mesh = trimesh.creation.box()
    trimesh.Trimesh(mesh.vertices, mesh.faces[2:]).export(tmp_path / "open.obj")
    assert "holes covered" in coop.Team(plate(mesh=tmp_path / "open.obj", size=None)).warnings[-1]


def test_a_sweep_follows_the_scale_and_a_draw_is_hidden_from_the_law():
    scenario = plate(size=None).replace(
        {"simulation.judge": False, "robots[0].base": {"mass": 80, "mount": [0.5, 0, 1]}}
    )
    table = coop.sweep(scenario, {"object.mesh_scale": [1.0, 2.0]}, jobs=1)
    alone = [coop.simulate(scenario.replace({"object.mesh_scale": scale})).summary for scale in (1.0, 2.0)]
    assert_allclose(table["min_tip_margin"], [summary.min_tip_margin for summary in alone])
    believed = (
        coop.Team(scenario.replace(beliefs_for(scenario, ["object.mesh_scale"]) | {"object.mesh_scale": 2.0}))
        .believed()
        .body
    )
    assert_allclose(believed.centre + believed.com, [0.5, 0, 0], atol=1e-6)
    assert_allclose(believed.inertia, OWN, atol=1e-6)


@pytest.mark.usefixtures("motion_only")
def test_a_result_of_release_0_2_repeats_with_its_box_at_the_origin():
    folder = ROOT / "tests/stored/0.2/mesh_object"
    result = coop.load_result(folder)
    assert abs(result.wrench[-1, 0, 4]) == pytest.approx(29.43, abs=0.01)
    for scenario in (result.scenario, coop.load_scenario(folder / "scenario.toml")):
        assert_allclose(coop.simulate(scenario).wrench, result.wrench, atol=1e-6)
        assert_allclose(coop.Team(scenario).body.inertia, np.eye(3))
