"""A plan with the rest: its files, the laws, the choice of grasps, and picking up."""

import json

import numpy as np
import pytest

import coop
from coop.control.registry import BUILT_IN
from coop.reference.planned_motion import read_trajectory
from tests.planning.porters import HEIGHT, rod
from tests.support import CASES


@pytest.fixture(scope="module")
def turn():
    changes = {"obstacles": None, "goal": {"position": [-2.6, 0.1, 0.95], "rpy": [0, 0, 0.1]}, "plan.jerk_limit": 1}
    plan = coop.plan(coop.load_scenario("doorway", changes))
    assert plan.found, plan.reason
    return plan


def test_a_saved_plan_runs_as_it_was_simulated_wherever_it_is_moved(turn, tmp_path):
    turn.save(tmp_path / "here").rename(tmp_path / "there")
    assert np.array_equal(coop.simulate(coop.load_scenario(tmp_path / "there/planned.toml")).q, turn.result.q)
    stored = json.loads((tmp_path / "there/plan.json").read_text())
    assert (stored["format_version"], stored["found"], stored["duration"]) == (1, True, turn.duration)


def test_a_later_or_a_damaged_motion_is_refused(turn, tmp_path):
    path = turn.save(tmp_path) / "motion.npz"
    arrays = dict(np.load(path))
    assert arrays["format_version"] == 1
    for changes, words in (({"format_version": 3}, "later release"), ({"t": arrays["t"][::-1]}, "must rise")):
        np.savez(path, **arrays | changes)
        with pytest.raises(coop.InputError, match=words):
            read_trajectory(path)
    path.write_text("t,x\n0,0\n")
    with pytest.raises(coop.InputError, match="not a motion"):
        read_trajectory(path)


def test_a_run_says_that_it_does_not_go_to_the_goal(turn):
    assert not any("[goal]" in warning for warning in turn.result.summary.warnings)
    for changes in ({"goal.position[0]": 0.0}, {"goal.rpy": None}, {"reference": {}}):
        summary = coop.simulate(turn.scenario.replace(changes | {"duration": 0.01})).summary
        assert any("[goal]" in warning for warning in summary.warnings)


def test_a_plan_for_another_start_is_refused(turn):
    with pytest.raises(coop.InputError, match="run coop plan again"):
        coop.simulate(turn.scenario.replace({"object.position[2]": 0.9}))


@pytest.mark.parametrize("law", sorted(set(BUILT_IN) - {"open_loop"}))
def test_every_law_follows_a_plan_and_its_posture(turn, law):
    changes = {"controller.type": law, "simulation.judge": False, "simulation.tolerance": 1e-6}
    changes["duration"] = turn.duration + 2.0  # a consensus takes that long to settle
    changes |= {"robots[*].actuators.mode": "position"} if law == "admittance" else {}
    result = coop.simulate(turn.scenario.replace(changes))
    near = 0.02 if law == "joint_pd" else 0.003  # it sags
    assert np.abs(result.object_position[-1] - [-2.6, 0.1, 0.95]).max() < near
    assert np.abs(result.q[-1] - turn.trajectory.joints[0, -1]).max() < 2 * near


@pytest.mark.parametrize(
    "name, changes, words",
    [
        ("doorway", {"controller": {"type": "open_loop"}}, "open_loop"),
        ("lost_grasp", {}, "grasp.release_time = 2, which is on the way"),
        ("table_to_table", {"robots[0].grasp.time": 2.5}, "grasp.time = 2.5, which is on the way"),
        ("doorway", {"goal": None}, "nothing to plan"),
        ("doorway", {"plan.bounds": [0, 0, 1, 1]}, "plan.bounds"),
        ("doorway", {"plan.grasps": {"west": [{"position": [0, 0, 0]}]}}, "no such arm"),
    ],
)
def test_what_cannot_be_planned_is_refused_by_name(name, changes, words):
    with pytest.raises(coop.InputError, match=words):
        coop.plan(coop.load_scenario(name, changes))


def test_a_written_path_through_a_wall_has_no_plan():
    reference = {"type": "waypoints", "times": [9], "positions": [[5, 0, 0]]}
    plan = coop.plan(coop.load_scenario("doorway", {"goal": None, "reference": reference}))
    assert "on the path as written" in plan.reason and "_wall collide" in plan.reason and plan.result is None


def test_an_unstable_loop_has_no_plan():
    assert "the loop is unstable" in coop.plan("paper_unstable").reason


def test_a_box_is_picked_up_and_put_down():
    plan = coop.plan("table_to_table")
    result = plan.result
    assert result.summary.feasible
    assert {kind for kind, _ in plan.binding_times()} == {"assumed_acceleration", "tipping", "jerk"}
    assert np.abs(result.object_position[result.t < 1.2] - [0, 0, 0.85]).max() < 1e-3
    assert result.object_position[-1] == pytest.approx([1.6, 0, 0.75], abs=1e-3)
    assert not result.normal_force[-1].any()


def test_the_grasp_that_balances_the_load_is_chosen():
    points = [{"position": [x, 1.2, 0.0]} for x in (0.25, 0.0, -0.15)]
    changes = {"obstacles": None, "goal.position": [-2.5, 0, 0.85], "robots[1].grasp.position": [0.25, 1.2, 0.0]}
    changes |= {"robots[*].torque_limits": [400, 800, 300, 5, 40, 5], "plan.grasps": {"north": points}}
    plan = coop.plan(coop.load_scenario("doorway", changes))
    assert plan.found and plan.scenario.robots[1].grasp.position == [0.0, 1.2, 0.0]
    assert plan.choice.margin > plan.choice.margin_as_written


def test_a_posture_is_found_for_arms_too_weak_as_written():
    changes = {"obstacles": None, "goal.position": [-2.5, 0, 0.85], "robots[*].torque_limits[1]": 150.0}
    scenario = coop.load_scenario("doorway", changes)
    assert "even at rest" in coop.plan(scenario).reason
    plan = coop.plan(scenario.replace({"plan.postures": 40}))
    assert plan.found and plan.choice.margin > 0 > plan.choice.margin_as_written
    assert np.abs(plan.result.tau[:, [4, 13]]).max() <= 150


def test_the_command_plans_and_the_plan_runs(cli, tmp_path):
    (tmp_path / "rod.toml").write_text(rod(tmp_path, 1.0, [0, 0], goal={"position": [1, 0, HEIGHT]}).to_toml())
    assert json.loads(cli("plan", "rod.toml", "--out", "out", "--json", "--no-report").stdout)["found"]
    cli("run", "out/planned.toml", "--strict", "--no-report")
    done = cli("plan", "rod.toml", "--out", "out", "--set", "goal.position[2]=2", code=1)
    assert done.stdout.startswith("No plan") and not (tmp_path / "out/planned.toml").exists()


def test_a_window_after_the_quicker_run_is_dropped_with_a_warning(tmp_path):
    reference = {"type": "waypoints", "times": [20.0], "positions": [[0.2, 0, 0]]}
    plan = coop.plan(rod(tmp_path, 0.5, [0, 0], duration=20.0, reference=reference, metrics={"start": 10.0}))
    assert plan.found and plan.scenario.metrics is None
    assert any("metrics.start = 10" in warning for warning in plan.warnings)


def test_a_plan_whose_run_ends_off_target_is_refused_unless_the_target_allows_it():
    """A law that believes in too light a load lets it tilt by 0.027 rad, however slowly it goes."""
    scenario = coop.load_scenario(CASES / "short_move.toml", {"controller.model.object_mass": 4})
    assert "it is not on target" in coop.plan(scenario).reason
    plan = coop.plan(scenario.replace({"metrics.target_angle": 0.03}))
    assert plan.found and plan.result.summary.late_angle_error > 0.02


@pytest.mark.parametrize("side", [-1, 1])
def test_wheels_turn_at_a_written_corner_the_way_that_the_arms_allow(side):
    corners = np.array([[0.2, 0, 0], [0.2, 0.2 * side, 0], [0, 0.2 * side, 0]])
    changes = {"goal": None, "obstacles": None, "robots[*].base.type": "differential"}
    changes["reference"] = {"type": "waypoints", "times": [1, 2, 3], "positions": corners.tolist()}
    plan = coop.plan(coop.load_scenario("doorway", changes))
    assert plan.found, plan.reason
    moved = plan.result.object_position - plan.result.object_position[0]
    assert np.linalg.norm(moved[:, None] - corners, axis=2).min(axis=0).max() < 1e-3


def test_wheels_follow_a_tight_written_bend(tmp_path):
    hairpin = {"type": "formula", "position": ["0.5*t*(2-t)", "0.04*t", 0]}
    plan = coop.plan(rod(tmp_path, 0.5, [0, 0], "differential", duration=2.0, reference=hairpin))
    assert plan.found, plan.reason
    assert plan.result.object_position[:, 0].max() == pytest.approx(0.5, abs=1e-3)


def test_a_waypoint_between_two_samples_is_visited(tmp_path):
    positions = [[0, 0, 0], [0.2, 0, 0], [0, 0, 0], [0, 0.1, 0]]
    reference = {"type": "waypoints", "times": [1.001, 1.002, 1.003, 2.0], "positions": positions}
    plan = coop.plan(rod(tmp_path, 0.5, [0, 0], duration=2.0, reference=reference))
    assert plan.result.object_position[:, 0].max() == pytest.approx(0.2, abs=1e-3)
