"""Files of each format version, as they were first written, must keep opening. Never regenerate them."""

import csv
import dataclasses
import json
import shutil

import numpy as np
import pytest

import coop
from coop.views.pages.run import report_html
from coop.views.pages.sweep import write_sweep_report
from tests.support import ROOT

V1 = ROOT / "tests/stored/v1"
RELEASE_0_2 = ROOT / "tests/stored/0.2"  # version 2 of sweeps, and 1 of the rest


def test_a_version_1_result_opens_whole_and_its_scenario_runs():
    result = coop.load_result(V1 / "result")
    with np.load(V1 / "result/result.npz") as stored:
        assert all(np.array_equal(result[name], stored[name]) for name in stored if name != "format_version")
    again = coop.simulate(result.scenario)
    assert np.allclose(again.q, result.q, atol=1e-6)
    assert again.summary.peak_deflection == pytest.approx(result.summary.peak_deflection, rel=1e-3)


def test_a_result_opens_when_the_summary_has_gained_a_field(monkeypatch):
    wider = dataclasses.make_dataclass("Summary", [("added", int, 7)], bases=(coop.Summary,), frozen=True)
    monkeypatch.setattr("coop.result.Summary", wider)
    assert coop.load_result(V1 / "result").summary.added == 7


def test_a_version_1_sweep_opens(tmp_path):
    table = coop.load_sweep(shutil.copytree(V1 / "sweep", tmp_path / "sweep"))
    assert table["controller.kd"].tolist() == [-5, 5]
    assert table["verdict"].tolist() == ["unstable", "stable"]


def test_a_version_1_fitted_robot_runs():
    result = coop.simulate(coop.load_scenario("manutec_voltage", {"robots[0].model": V1 / "fitted_robot.toml"}))
    assert np.abs(result.q[-1] - [-1.99733, 0.66175, 1.45418]).max() < 2e-4


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("folder", [V1 / "result", RELEASE_0_2 / "result", RELEASE_0_2 / "plan"])
def test_a_result_keeps_every_key_and_array_when_it_is_saved_again(folder, tmp_path):
    stored = json.loads((folder / "summary.json").read_text())
    result = coop.load_result(coop.load_result(folder).save(tmp_path))
    assert stored.items() <= result.summary.to_dict().items()
    assert (result.summary.peak_torque, result.summary.on_target) == (stored["peak_torque"], None)
    with np.load(folder / "result.npz") as arrays:
        assert all(np.array_equal(result[name], arrays[name]) for name in arrays if name != "format_version")
    assert result.summary.stability_answer().explanation[:9] in report_html(result)


@pytest.mark.parametrize("folder", [V1 / "sweep", RELEASE_0_2 / "sweep", RELEASE_0_2 / "random_sweep"])
def test_a_sweep_keeps_every_cell_and_curve_and_does_not_resume(folder, tmp_path):
    table = coop.load_sweep(folder)
    table.write_csv(tmp_path / "again.csv")
    for stored, again in zip(read(folder / "sweep.csv"), read(tmp_path / "again.csv"), strict=True):
        assert stored.items() <= again.items()
    points = map(json.loads, (folder / "points.jsonl").read_text().splitlines())
    assert table.curves == {point["index"]: point["curve"] for point in points if "curve" in point}
    assert "peak_torque" in table.metrics and not table.law_metrics
    assert not table.plan.beliefs  # its laws were told each draw
    assert any("had no start error" in note for note in table.notes)
    with pytest.raises(coop.InputError, match="earlier release"):
        coop.sweep(table.scenario, {"controller.kd": [1]}, out=shutil.copytree(folder, tmp_path / "copy"))


def test_a_version_2_sweep_is_drawn(tmp_path):
    write_sweep_report(coop.load_sweep(RELEASE_0_2 / "sweep"), tmp_path, ["peak_torque"])
    assert all((tmp_path / f"{name}.png").exists() for name in ("peak_torque", "error_curves"))


def test_a_stored_result_runs_again_from_its_copies_of_its_law_and_robot():
    result = coop.load_result(RELEASE_0_2 / "result")
    assert np.allclose(coop.simulate(result.scenario).error, result.error, atol=1e-7)


def test_a_stored_tuning_gives_its_value():
    stored = json.loads((RELEASE_0_2 / "tuning/tune.json").read_text())
    assert coop.simulate(RELEASE_0_2 / "tuning/tuned.toml").summary.rms_error == pytest.approx(
        stored["value"], rel=1e-5
    )


def test_a_stored_comparisons_draws_are_repeated_by_their_commands():
    for row in read(RELEASE_0_2 / "draws/draws.csv")[1:3]:
        changes = {"object.mass": float(row["object.mass"]), "plant.seed": int(row["plant.seed"])}
        scenario = coop.load_scenario(RELEASE_0_2 / "draws/as_run/scenario.toml", changes)
        (again,) = coop.compare(scenario, [row["controller"]]).rows
        assert again["effort"] == pytest.approx(float(row["effort"]), rel=1e-5)


@pytest.mark.parametrize("name", ["planned.toml", "scenario.toml"])
def test_a_stored_plan_is_followed(name):
    assert np.allclose(
        coop.simulate(RELEASE_0_2 / "plan" / name).q, coop.load_result(RELEASE_0_2 / "plan").q, atol=1e-6
    )
