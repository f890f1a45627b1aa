"""The second verdict: its shares against the saved signals, and how runs, sweeps and comparisons give it."""

import csv
import json
import pickle

import numpy as np
import pytest
import trimesh

import coop
from coop.studies.batch.point_runner import PointRunner
from coop.views.sweep import plot_feasibility_map

WALL = {"name": "wall", "size": [3.0, 0.1, 2.0], "position": [0.0, 2.0, 1.0]}


def checks_of(summary):
    return {(check.kind, check.subject): check for check in summary.checks}


def test_each_share_is_that_of_the_saved_signals(carry):
    limits = {"torque_limits": [500, 87, 400], "base.speed_limit": 0.4, "base.force_limit": 1000, "payload": 20}
    result = coop.simulate(carry.replace({f"robots.0.{key}": value for key, value in limits.items()}))
    summary = result.summary
    checks = checks_of(result.summary)
    tau = np.abs(result.tau)
    worst = summary.checks[0]
    assert (worst.kind, worst.subject, worst.ok) == ("torque", "right/joint_2", False)
    assert worst.used == pytest.approx(tau[:, 4].max() / 87, rel=1e-4)
    assert worst.time == pytest.approx(result.t[tau[:, 4].argmax()], abs=0.02)
    expected = {
        ("torque", "right/joint_3"): tau[:, 5].max() / 400,
        ("base_speed", "right/base"): 0.5 / 0.4,
        ("base_force", "right/base"): np.hypot(*tau.T[:2]).max() / 1000,
        ("payload", "right"): np.linalg.norm(result.wrench[:, 0, :3], axis=1).max() / (20 * 9.81),
    }
    assert {key: checks[key].used for key in expected} == pytest.approx(expected, rel=1e-3)
    shares = [check.used for check in summary.checks if check.used is not None]
    assert shares == sorted(shares, reverse=True)
    assert all(check.ok == (check.used <= 1) for check in summary.checks if check.used is not None)
    assert summary.verdict == "stable" and "Limit exceeded: torque of right/joint_2" in summary.sentence()
    assert summary.limit_violations == sum(not check.ok for check in summary.checks) == 2


def test_nothing_is_known_of_an_unstable_loop_that_fails_no_check():
    scenario = coop.load_scenario("paper_carry", {"controller.kp": 2.9, "controller.kd": -2.0})
    summary = coop.simulate(scenario).summary
    assert (summary.status, summary.verdict, summary.feasible) == ("completed", "unstable", None)
    assert summary.sentence().endswith("Feasible: undecided. The checks cannot decide: the loop is unstable.")
    assert coop.sweep(scenario, {"controller.kd": [-2.0, 2.0]}, jobs=1)["feasible"].tolist() == [None, True]
    assert coop.simulate(scenario.replace({"robots[0].torque_limits": 1.0})).summary.feasible is False


def test_with_nothing_to_check_it_is_undecided_but_can_be_tuned_and_planned(tmp_path):
    (tmp_path / "slide.toml").write_text('[[joints]]\ntype = "prismatic"\nmass = 2.0')
    robots = [{"model": tmp_path / "slide.toml", "base": {"type": "fixed", "mount": [0, 0, 5]}}]
    scenario = coop.load_scenario({"duration": 1.0, "robots": robots, "start": {"joints": {"joint_1": 0.01}}})
    summary = coop.simulate(scenario).summary
    assert (summary.checks, summary.feasible) == ([], None)
    assert summary.sentence().endswith("there is nothing to check.")
    assert coop.tune(scenario, {"controller.kp": (5, 20)}, "iae", budget=8, jobs=1).best is not None
    carry = {"start": None, "object": {"mass": 1.0, "inertia": [0.1, 0.1, 0.1]}, "goal.position": [0, 0, 5.3]}
    plan = coop.plan(scenario.replace(carry))
    assert plan.found and plan.sentence().endswith("keeps every limit.")
    assert plan.result.summary.checks == []


@pytest.mark.usefixtures("motion_only")
def test_forces_are_kept_apart_from_torques(carry):
    result = coop.simulate(carry.replace({"reference.polynomials": {"base_y": [0, 0, 2.0]}, "duration": 0.5}))
    tau = np.abs(result.tau).reshape(len(result.t), 2, 6)
    summary = result.summary
    assert summary.peak_base_force == pytest.approx(np.hypot(tau[..., 0], tau[..., 1]).max(), rel=1e-6)
    assert summary.peak_arm_torque == pytest.approx(tau[..., 3:].max(), rel=1e-6)
    assert summary.peak_base_force > 2 * summary.peak_arm_torque


def test_a_singularity_is_a_warning_and_unknown_strength_is_said():
    summary = coop.simulate(coop.load_scenario("paper_carry", {"duration": 2.0})).summary
    assert summary.feasible and any("singularity" in warning for warning in summary.warnings)
    assert "no known torque limit" in summary.sentence()


def test_unjudged_is_null_and_a_result_keeps_its_checks(carry, tmp_path):
    walled = carry.replace({"obstacles": [WALL]})
    assert coop.simulate(walled.replace({"simulation.judge": False})).summary.feasible is None
    result = coop.simulate(walled)
    result.save(tmp_path)
    stored = json.loads((tmp_path / "summary.json").read_text())
    assert stored["feasible"] is False and set(stored["checks"][0]) == {"kind", "subject", "time", "ok", "clearance"}
    assert coop.load_result(tmp_path).summary == result.summary


def test_strict_needs_both_verdicts(cli, carry, tmp_path):
    (tmp_path / "walled.toml").write_text(carry.replace({"obstacles": [WALL]}).to_toml())
    command = ["run", "walled.toml", "--no-report", "--strict"]
    stable, _, feasible, *_ = cli(*command, code=1).stdout.splitlines()
    assert stable.startswith("Stable: yes.")
    assert feasible.startswith("Feasible: no. Collision: left/base and wall") and feasible.endswith("at 2.00 s.")
    assert json.loads(cli(*command, "--set", "duration=1", "--json").stdout)["feasible"] is True


def test_a_sweep_gives_each_point_the_verdict_and_peaks_of_its_run(carry, tmp_path):
    scenario = carry.replace({"obstacles": [WALL], "robots.0.payload": 15})
    vary = {"obstacles.0.position.1": [2.0, 4.0], "object.size.0": [0.2, 0.9], "object.mass": [20, 40]}
    table = coop.sweep(scenario, vary, jobs=1, out=tmp_path)
    for i in range(len(table)):
        summary = coop.simulate(scenario.replace({key: float(table[key][i]) for key in vary})).summary
        assert table["feasible"][i] is summary.feasible
        assert table["failed_check"][i] == ("" if summary.feasible else summary.checks[0].kind)
        for name in ("peak_arm_torque", "peak_base_force"):
            assert table[name][i] == pytest.approx(getattr(summary, name))
    assert table.sentence() == "8 points: 8 stable. 8 on target. 1 feasible, 7 not feasible."
    assert list(coop.load_sweep(tmp_path)["feasible"]) == list(table["feasible"])
    with (tmp_path / "sweep.csv").open() as file:
        assert [row["feasible"].lower() for row in csv.DictReader(file)].count("true") == 1
    line = coop.sweep(scenario.replace({"duration": 1}), {"object.mass": [20, 40]}, jobs=1)
    legend = plot_feasibility_map(line).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["feasible", "no: payload"]
    unjudged = coop.sweep(scenario.replace({"simulation.judge": False}), {"object.mass": [20, 40]}, jobs=1)
    assert list(unjudged["feasible"]) == [None, None]


def test_meshes_travel_to_workers_that_have_no_files(carry, tmp_path, monkeypatch):
    trimesh.creation.box([3, 0.1, 2]).export(tmp_path / "wall.stl")
    trimesh.creation.box([0.75, 0.15, 0.15]).export(tmp_path / "arm.stl")
    with open(carry.robots[0].model) as file:
        text = file.read().replace('<box size="0.75 0.15 0.15"/>', '<mesh filename="arm.stl"/>')
    (tmp_path / "arm.urdf").write_text(text)
    shelf = {"name": "shelf", "shape": "mesh", "mesh": str(tmp_path / "wall.stl"), "position": [0, 2, 1]}
    changes = {"obstacles": [shelf], "robots.1.model": str(tmp_path / "arm.urdf"), "duration": 3.0}

    def far_away(scenario, *arguments):
        sent = pickle.dumps(scenario)
        for path in list(tmp_path.iterdir()):
            path.unlink()
        return PointRunner(pickle.loads(sent), *arguments)

    monkeypatch.setattr("coop.studies.batch.runner.PointRunner", far_away)
    vary = {"obstacles.0.position.1": [2.0, 4.0], "object.size.0": [0.2, 0.9]}
    table = coop.sweep(carry.replace(changes), vary, jobs=1)
    assert list(table["feasible"]) == [False, False, True, False]
    assert not [note for note in table.notes if "cannot be read" in note]


def test_a_comparison_says_which_laws_are_feasible(carry):
    laws = {"gentle": {"type": "backstepping"}, "harsh": {"type": "backstepping", "kp": 100, "kd": 100}}
    changes = {"compare": laws, "duration": 0.5, "reference.offset": [0, 0.005, 0], "robots.0.base.force_limit": 2000}
    comparison = coop.compare(carry.replace(changes))
    assert [row["feasible"] for row in comparison.rows] == [True, False]
    assert "Feasible: gentle; not feasible: harsh." in comparison.sentence()
