"""Whether a run is on target, against closed forms; and what the studies and `--strict` make of it."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import coop
from coop.cli import app
from coop.views.pages.run import verdicts_of
from tests.support import CASES, ROOT, closed_form

FAST = {"simulation.judge": False}
OFFSET = {"duration": 1.0, "reference": {"offset": [0.1, 0, 0]}}


@pytest.mark.parametrize("seed", range(6))
def test_the_late_error_is_the_closed_forms_largest_over_the_last_tenth(carry, seed):
    kp, kd = np.random.default_rng(seed).uniform(0.5, 5, 2)
    scenario = carry.replace(OFFSET | FAST | {"controller.kp": kp, "controller.kd": kd})
    largest = np.abs(closed_form(np.linspace(0.9, 1.0, 50), kp, kd, 0.1)).max()
    for factor in (0.99, 1.01):
        summary = coop.simulate(scenario.replace({"metrics.target": factor * largest})).summary
        assert summary.late_error == pytest.approx(largest, rel=1e-4)
        assert summary.on_target is (factor > 1)


def test_an_error_between_the_samples_counts_though_the_run_ends_on_its_reference(carry):
    push = {"force": [0, 0, 40_000], "start": 4.55, "end": 4.56}
    changes = {"plant.pushes": [push], "controller.kp": 40, "controller.kd": 40, "simulation.output_step": 0.5}
    result = coop.simulate(carry.replace(changes | FAST))
    assert np.abs(result.error).max() < 1e-4
    assert result.summary.on_target is False
    earlier = coop.simulate(carry.replace(changes | FAST | {"plant.pushes": [push | {"start": 4.05, "end": 4.06}]}))
    assert earlier.summary.max_error > 0.02
    assert earlier.summary.on_target is True


def test_the_angle_has_a_target_of_its_own_and_the_window_has_no_say(carry):
    turned = carry.replace(FAST | {"duration": 0.05, "reference": {"offset_rpy": [0, 0, 0.1]}, "metrics.end": 0.01})
    summary = coop.simulate(turned).summary
    assert summary.on_target is False
    assert "rad (metrics.target_angle = 0.02)" in summary.target_miss()
    assert f"{summary.late_angle_error:.3g} rad from its reference" in summary.sentence()
    assert coop.simulate(turned.replace({"metrics.target_angle": 0.11})).summary.on_target is True


@pytest.mark.parametrize(("joint", "key"), [("base_x", "target"), ("joint_2", "target_angle")])
def test_with_no_object_each_coordinate_is_held_to_the_target_of_its_unit(joint, key):
    changes = {"duration": 0.01, "reference": {"type": "joints", "polynomials": {joint: [0.1]}}}
    free = coop.load_scenario(CASES / "side_by_side.toml", changes | FAST | {"object": None})
    for raised in ("target", "target_angle"):
        assert coop.simulate(free.replace({f"metrics.{raised}": 0.2})).summary.on_target is (raised == key)


def test_a_run_that_ends_early_is_off_target_and_open_loop_has_no_answer(carry):
    early = coop.simulate(carry.replace(OFFSET | FAST | {"controller.kd": -30, "metrics.target": 1e6})).summary
    assert (early.status, early.on_target, early.late_error) == ("diverged", False, None)
    summary = coop.simulate(coop.load_scenario("manutec_voltage", {"duration": 0.05})).summary
    assert summary.on_target is None
    assert "target" not in summary.sentence()
    assert [verdict.question for verdict in verdicts_of(summary)] == ["Stability", "Feasibility"]


def test_a_loop_of_ones_own_has_an_answer_once_it_is_over(carry):
    plant = coop.Plant(carry.replace({"duration": 0.002}))
    plant.step(np.zeros(12))
    assert plant.result().summary.on_target is None
    plant.step(np.zeros(12))
    assert plant.result().summary.on_target is True


def test_strict_asks_for_all_three(tmp_path):
    command = ["run", str(CASES / "side_by_side.toml"), "--strict", "--no-report", "--out", str(tmp_path)]
    command += ["--set", "controller.model.object_mass=10", "--set", "controller.kp=5", "--set", "controller.kd=5"]
    done = CliRunner().invoke(app, command)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["verdict"], summary["on_target"], summary["feasible"]) == ("stable", False, True)
    assert (done.exit_code, done.stderr.splitlines()[-1]) == (1, "--strict: the run was not found on target")
    assert "On target: no." in done.stdout
    assert "peak_torque" not in summary
    assert CliRunner().invoke(app, [*command, "--set", "metrics={target=0.2, target_angle=0.3}"]).exit_code == 0


def test_a_team_that_stands_still_is_not_on_target(tmp_path):
    (tmp_path / "still.py").write_text(
        "import coop\nclass Still(coop.Controller):\n"
        "    def set_points(self, s):\n        return s.servos.set_points(s.team.start.q, 0 * s.v)\n"
    )
    changes = FAST | {"controller.type": f"{tmp_path}/still.py:Still"}
    summary = coop.simulate(coop.load_scenario(ROOT / "tests/faults/defaults/stands_still.toml", changes)).summary
    assert (summary.on_target, summary.late_error) == (False, pytest.approx(0.8, abs=0.01))


def test_comparisons_say_which_laws_are_off_target(carry, tmp_path):
    scenario = carry.replace(OFFSET | FAST | {"metrics.target": 0.01})
    laws = {"slow": {"kp": 1, "kd": 1}, "quick": {}}
    once = coop.compare(scenario, laws, out=tmp_path)
    assert [row["on_target"] for row in once.rows] == [False, True]
    assert "off target: slow." in once.sentence()
    assert "from t = 0" not in (tmp_path / "compare.md").read_text(encoding="utf-8")
    drawn = coop.compare(scenario, laws, random=3, vary={"object.mass": "19.9:20.1"}, minimise="effort", jobs=1)
    assert [row["off_target"] for row in drawn.rows] == [3, 0]
    assert "is off target on 3" in drawn.in_words("slow", "effort")


def test_tuning_for_the_least_effort_still_arrives(carry):
    """The softest gains spend the least, so the best is the softest that the closed form has on target."""
    scenario = carry.replace(OFFSET | {"controller.kp": 5, "reference.offset[0]": 0.05})
    tuning = coop.tune(scenario, {"controller.kd": "0.1:10"}, "base_effort", budget=80, jobs=1)
    gains = np.linspace(0.1, 10, 400)
    softest = next(kd for kd in gains if closed_form([0.9], 5, kd, 0.05)[0] < 0.02)
    assert tuning.best["controller.kd"] == pytest.approx(softest, abs=0.1)
    assert tuning.to_dict()["on_target"] is True
    assert any(c.admissible and c.on_target is False and c.value < tuning.value for c in tuning.candidates)


def test_with_none_on_target_the_metric_decides_and_that_is_said(carry):
    scenario = carry.replace(OFFSET | {"duration": 0.3, "controller.kp": 2})
    tuning = coop.tune(scenario, {"controller.kd": "1:3"}, "base_effort", budget=8, jobs=1)
    assert tuning.value == min(candidate.value for candidate in tuning.candidates)
    assert "No admissible candidate is on target" in tuning.sentence()
    assert any("not on target" in warning for warning in tuning.warnings())


def test_undecided_candidates_count_only_on_request():
    """An open loop has no verdict, whatever the judge."""
    scenario = coop.load_scenario("manutec_voltage", {"duration": 0.05})
    options = {"vary": {"plant.viscous_friction": "0:5"}, "minimise": "effort", "budget": 3, "jobs": 1}
    strict = coop.tune(scenario, **options)
    assert not strict.found
    assert any("--admit-undecided" in note for note in strict.notes())
    lenient = coop.tune(scenario, admit_undecided=True, **options)
    assert lenient.found
    assert any(warning.startswith("the best is not known to be stable") for warning in lenient.warnings())
    with pytest.raises(coop.InputError, match="need --tune"):
        coop.compare(scenario, admit_undecided=True)


def test_a_robot_with_nothing_to_check_can_be_tuned():
    robot = {"model": "pp", "base": {"type": "fixed"}}
    scenario = coop.load_scenario({"duration": 0.5, "robots": [robot], "start": {"joints": {"joint_1": 0.01}}})
    assert not coop.simulate(scenario).summary.checks
    assert coop.tune(scenario, {"controller.kd": "5:20"}, budget=2, jobs=1).found


def test_a_sweep_says_how_many_of_its_points_on_target_are_unstable(carry):
    """Nothing disturbs these runs, so an unstable one stays on its reference."""
    table = coop.sweep(carry.replace({"duration": 0.2, "controller.kp": 2.0}), {"controller.kd": [-3.0, 3.0]}, jobs=1)
    assert table.target_sentence() == "2 on target (1 of them unstable)."
