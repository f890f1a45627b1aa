"""Squeezing, picking up and putting down, and what a run says of them."""

import numpy as np
import pytest

import coop
from coop.verification.verify import verify
from tests.contacts import G, squeezed

LEAST = 5 * G / (2 * 0.5)
QUICK = {"simulation.judge": False}


def friction(result):
    return [check for check in result.summary.checks if check.kind == "friction"]


def test_a_slip_is_told_with_its_time_and_place(tmp_path):
    result = coop.simulate(squeezed(0.9 * LEAST, duration=1.5, changes={"plant.contact": True}))
    summary = result.summary
    assert (summary.verdict, summary.outcome, summary.feasible) == ("unstable", "dropped", False)
    assert "slips on the pad of right at t = 0.000 s" in summary.sentence()
    assert summary.stability_answer().reasons[0] == "The robots lose hold of the object."
    assert [event.kind for event in summary.events if event.subject in ("left", "floor")] == [
        "slip",
        "tip",
        "lost",
        "landing",
    ]
    result.save(tmp_path)
    assert coop.load_result(tmp_path).summary == summary


def test_an_unstable_loop_is_found_though_its_pads_hold():
    summary = coop.simulate(squeezed(100.0, changes={"controller.kd": -5.0})).summary
    assert summary.verdict == "unstable"
    assert summary.growth_rate == pytest.approx(max(np.roots([1, 5, -49])), rel=0.01)


def test_a_rigid_grasp_only_reports_its_friction():
    result = coop.simulate(squeezed(40.0, type="rigid"))
    assert [check.used for check in friction(result)] == pytest.approx([LEAST / 40] * 2)
    assert result.summary.max_error < 1e-9
    assert result.summary.feasible is False


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    "change", [{"controller.squeeze": "auto"}, {"controller.type": "qp", "controller.rate": 1000.0}]
)
def test_a_hard_stop_slips_unless_the_squeeze_follows_the_load(change):
    scenario = coop.load_scenario("hard_stop").replace({"duration": 1.7} | QUICK)
    assert not any(check.ok for check in friction(coop.simulate(scenario)))
    saved = coop.simulate(scenario.replace(change))
    assert saved.slip.max() < 1e-6
    assert [check.used for check in friction(saved)] == pytest.approx([0.8, 0.8], abs=0.005)


@pytest.mark.usefixtures("motion_only")
def test_auto_feels_a_load_that_the_law_does_not_know():
    push = {"force": ["0", "0", "-15*t"]}
    result = coop.simulate(squeezed("auto", duration=2.0, changes={"plant.pushes": [push]} | QUICK))
    assert result.slip.max() < 1e-6
    assert (result.normal_force[-1] > 5 * G + 30).all()  # the load that it knows would call for 61 N


@pytest.mark.parametrize(
    ("grasp", "law"), [("friction", "backstepping"), ("rigid", "backstepping"), ("friction", "super_twisting")]
)
def test_a_box_goes_from_table_to_table(grasp, law):
    changes = {f"robots[{i}].grasp.type": grasp for i in range(2)} | {"controller.type": law}
    changes |= {"controller.squeeze": 45.0} if grasp == "rigid" else {}
    result = coop.simulate(coop.load_scenario("table_to_table").replace(changes))
    summary, weight = result.summary, 3 * G
    assert (summary.verdict, summary.feasible, summary.warnings) == ("stable", True, [])
    assert [event.kind for event in summary.events] == ["grasp"] * 2 + ["lift_off", "landing"] + ["release"] * 2
    np.testing.assert_allclose(result.object_position[-1], [1.6, 0, 0.75], atol=1e-5)
    np.testing.assert_allclose(result.contact_force[[0, -1], :, 2], [[0, weight, 0], [0, 0, weight]], atol=1e-4)
    assert np.abs(np.diff(result.wrench[..., :3], axis=0)).max() < 5  # N in 10 ms: no jolt
    team = coop.Team(result.scenario)
    tools = [team.robots[0].tool_pose(result.q[k, team.slices[0]]).translation[1] for k in (0, -1)]
    assert tools == pytest.approx([-0.3, -0.32], abs=0.01)


def test_a_wall_that_stops_the_object_is_named():
    wall = {"name": "wall", "size": [0.1, 0.3, 2], "position": [0.25, 0, 1]}
    path = {"type": "waypoints", "times": [1.0], "positions": [[0.1, 0, 0]]}
    changes = {"obstacles": [wall], "plant.contact": True, "reference": path}
    summary = coop.simulate(squeezed(0.0, duration=2.0, changes=changes, type="rigid")).summary
    assert (summary.verdict, summary.outcome) == ("stable", "left_reference")
    assert "wall holds the object back" in summary.sentence()


def test_stability_is_that_of_the_stuck_carry():
    found = coop.stability(squeezed(60.0), time=0.5)
    assert found.stable
    assert np.abs(found.poles - (-10 + 1j)).min() < 1e-3
    with pytest.raises(coop.InputError, match="would slip"):
        coop.stability(squeezed(40.0), time=0.5)


def test_a_sweep_draws_the_boundary():
    frictions, squeezes = [0.3, 0.5, 0.8], [28.0, 33.0, 47.0, 51.0, 79.0, 84.0]
    scenario = squeezed(50.0, duration=0.3, changes={"robots[0].payload": 50.0, "robots[1].payload": 50.0})
    sweep = coop.sweep(scenario, {"robots[*].grasp.friction": frictions, "controller.squeeze": squeezes}, jobs=1)
    expected = np.array(squeezes) > 5 * G / (2 * np.array(frictions)[:, None])
    np.testing.assert_array_equal(np.asarray(sweep["feasible"], bool).reshape(3, 6), expected)


def test_a_sticking_carry_agrees_with_mujoco():
    path = {"type": "waypoints", "times": [1.0], "positions": [[0.05, 0.02, 0.03]], "rpy": [[0, 0, 0.1]]}
    found = verify(squeezed(70.0, duration=0.8, changes={"reference": path}))
    assert {check.witness for check in found.checks} >= {"MuJoCo", "Pinocchio, constrained dynamics"}
    assert found.passed, found.checks


def test_a_slipping_carry_obeys_pinocchios_inverse_dynamics():
    found = verify(squeezed(0.95 * LEAST, duration=0.3))
    assert [check.witness for check in found.checks if check.passed] == ["Pinocchio, inverse dynamics"]
    assert "slips" in found.unchecked[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"robots[0].grasp.friction": None}, "needs the key friction"),
        ({"robots[0].grasp.position": [0.5, -0.5, 0]}, "beside"),
        ({"plant.contact": True, "object.position": [0, 0, 0.1]}, "inside floor"),
        ({"controller.squeeze": "hard"}, "auto"),
    ],
)
def test_bad_contact_is_refused(changes, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(squeezed(60.0, changes=changes))
