"""A row is one run, which its command repeats; and a random draw changes the plant alone."""

import csv
import dataclasses
import importlib

import gymnasium
import numpy as np
import pytest

import coop
import coop.gym
from coop.scenario.keys import parse_value
from coop.studies.batch import point_runner
from coop.studies.laws.beliefs import beliefs_for
from coop.studies.rows.row import COLUMNS
from coop.views.sweep import plot_error_curves
from tests.support import CASES

SHORT = {"duration": 0.3, "simulation.judge": False}
WALLS = [{"name": name, "size": [3, 0.1, 2], "position": [0, y, 1]} for name, y in (("far", 1.5), ("near", 1.1))]


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def rerun(scenario, row):
    """With the row's dotted columns set, as on a command line."""
    return coop.simulate(scenario.replace({key: parse_value(row[key]) for key in row if "." in key and row[key]}))


def assert_is_its_run(row, summary):
    failed = [check for check in summary.checks if not check.ok and summary.feasible is False]
    expected = summary.to_dict() | {
        "limit_used": max((check.used for check in summary.checks if check.used is not None), default=None),
        "failed_check": failed[0].kind if failed else None,
        "failed_subject": failed[0].subject if failed else None,
    }
    if summary.status == "diverged" and summary.feasible is False:
        expected |= {"failed_check": "diverged", "failed_subject": None}
    assert {name: parse_value(row[name]) if row[name] else None for name in COLUMNS} == {
        name: expected[name] for name in COLUMNS
    }


@pytest.mark.parametrize(
    ("changes", "vary"),
    [
        ({"duration": 1}, {"controller.kp": [300], "controller.kd": [-320, -1, 300]}),
        ({"duration": 2, "obstacles": WALLS}, {"obstacles[1].position[1]": [1.1, 9]}),
        (SHORT | {"controller.rate": 500, "plant.noise.q": 1e-5}, {"simulation.output_step": [0.1, 2.9e-6]}),
    ],
)
def test_every_column_of_a_cell_is_that_of_its_run(carry, tmp_path, changes, vary):
    scenario = carry.replace(changes)
    coop.sweep(scenario, vary, out=tmp_path, jobs=1)
    for row in read(tmp_path / "sweep.csv"):
        assert_is_its_run(row, rerun(scenario, row).summary)


def test_stiff_gains_with_no_start_error_give_the_weights_own_grasp_force(carry):
    table = coop.sweep(carry.replace({"duration": 0.5, "controller.kp": 300}), {"controller.kd": [300]})
    assert table["peak_grasp_force"][0] == pytest.approx(10 * 9.81, rel=0.02)


@pytest.fixture
def responding(monkeypatch):
    """A judge whose response is known: e^(−kd t)."""

    async def judge(job, **options):
        t = np.linspace(0, 1, 1000)
        response = np.array([t, np.exp(-job.simulator.parameters.gains["kd"] * t)])
        return dataclasses.replace(await real(job), response=response, growth_rate_estimated=True)

    real = point_runner.judge
    monkeypatch.setattr(point_runner, "judge", judge)


def test_curves_are_responses_unless_the_runs_have_errors_of_their_own(carry, responding, tmp_path):
    coop.sweep(carry.replace(SHORT), {"controller.kd": [1, 4]}, out=tmp_path, jobs=1)
    ax = plot_error_curves(coop.load_sweep(tmp_path))
    assert "disturbance" in ax.get_ylabel()
    for line, kd in zip(ax.lines, (1, 4), strict=True):
        assert line.get_ydata() == pytest.approx(np.exp(-kd * line.get_xdata()))
    offset = carry.replace(SHORT | {"reference.offset": [0.03, 0, 0]})
    ax = plot_error_curves(coop.sweep(offset, {"controller.kd": [1, 4]}, jobs=1))
    assert "disturbance" not in ax.get_ylabel()
    assert ax.lines[0].get_ydata()[0] == pytest.approx(0.03)


def test_with_no_response_the_curves_are_the_runs_own(carry):
    ax = plot_error_curves(coop.sweep(carry.replace(SHORT), {"controller.kd": [1, 4]}, jobs=1))
    assert (ax.get_ylabel(), len(ax.lines)) == ("size of the error (m and rad)", 2)


def test_an_estimated_rate_is_marked_in_the_tables(carry, responding):
    scenario = carry.replace({"duration": 0.5})
    study = coop.compare(
        scenario, ["backstepping"], random=2, vary={"object.mass": "19:21"}, metrics=["growth_rate"], jobs=1
    )
    assert "estimate" in study.table()[-1][1]
    assert study.rows[0]["growth_rate_estimated"] is True
    tuning = coop.tune(scenario, {"controller.kd": "1:9"}, "growth_rate", budget=2, jobs=1)
    assert "(an estimate)" in tuning.sentence()


@pytest.mark.parametrize("estimated", [True, False])
def test_an_estimated_rate_is_marked_in_a_comparison_of_single_runs(carry, monkeypatch, estimated):
    def marked(*arguments):
        return dataclasses.replace(real(*arguments), growth_rate_estimated=estimated)

    judging = importlib.import_module("coop.analysis.verdict.judge")
    real = judging.with_outcome
    monkeypatch.setattr(judging, "with_outcome", marked)
    once = coop.compare(carry.replace({"duration": 0.5}), ["backstepping"], metrics=["growth_rate"], jobs=1)
    assert ("estimate" in once.table()[1][-1]) is estimated
    assert ("estimate" in once.typeset().markdown()) is estimated


DRAWS = [
    ({}, {"object.mass": 31.0}),
    ({}, {"object.size[1]": 2.0, "object.mass": 9.0}),
    ({"object.inertia": [3, 2, 2, 0.1, 0.2, 0.3]}, {"object.mass": 31.0}),
    ({"object.inertia": [3, 2, 2], "controller.model.object_mass": 12}, {"object.mass": 31.0}),
    ({"object.inertia": [3, 2, 2]}, {"object.inertia[0]": 3.5}),
    ({}, {"robots[*].base.mass": 120.0}),
    ({}, {"robots[left].base.size[0]": 2.0}),
    ({"robots[0].base.size": None}, {"robots[0].base.size": [2, 1, 1]}),
    ({"controller.model.link_mass_scale": 1.2}, {"robots[1].inertias.link_2.mass": 3.0}),
    ({"robots[0].inertias.link_3": {"mass": 9, "com": [0, 0, 0]}}, {"robots[0].inertias.link_3.com[0]": 0.2}),
    ({"controller.model.robots.left.base_mass": 200}, {"robots[*].base.mass": 120.0}),
]


def believed(scenario):
    model = coop.Plant(scenario).observe().model
    return np.concatenate([model.mass_matrix.ravel(), model.gravity, model.object_mass_matrix.ravel()])


@pytest.mark.parametrize(("changes", "draw"), DRAWS)
def test_the_laws_model_is_the_same_on_every_draw(carry, changes, draw):
    scenario = carry.replace(changes)
    hidden = scenario.replace(beliefs_for(scenario, draw) | draw)
    assert believed(hidden) == pytest.approx(believed(scenario), abs=1e-9)
    assert believed(scenario.replace(draw)) != pytest.approx(believed(scenario), abs=1e-3)
    true, told = (coop.Team(own).coupling() for own in (hidden, scenario.replace(draw)))
    assert np.array_equal(true.reduced_mass_matrix, told.reduced_mass_matrix)


def test_a_beams_drawn_mass_is_hidden_too():
    scenario = coop.load_scenario("flexible_two_link")
    draw = {f"robots[0].beams.{coop.Team(scenario).beam_names[0].partition('/')[2]}.mass_per_length": 7.0}

    def inertia(own):
        return coop.Plant(own).observe().model.mass_matrix

    assert inertia(scenario.replace(beliefs_for(scenario, draw) | draw)) == pytest.approx(inertia(scenario))
    assert inertia(scenario.replace(draw)) != pytest.approx(inertia(scenario))


@pytest.mark.no_cover
def test_a_belief_that_is_drawn_or_tuned_is_left_alone(carry):
    assert beliefs_for(carry, ["object.mass", "controller.model.object_mass"]) == {}
    assert beliefs_for(carry, ["object.mass"], ["controller.model.object_mass"]) == {}
    assert beliefs_for(carry, ["object.com[0]", "plant.viscous_friction"]) == {"controller.model.object_com": [0, 0, 0]}
    vary = {"controller.model.object_mass": "10:30"}
    scenario = carry.replace({"duration": 0.3})
    tuning = coop.tune(scenario, vary, budget=30, random=1, draw={"object.mass": "25:25"}, jobs=1)
    assert tuning.best["controller.model.object_mass"] == pytest.approx(25, abs=0.5)
    assert tuning.held_out.mean("backstepping", "rms_error").value == pytest.approx(tuning.value)


def sag(mass):
    """The largest error of a law that believes in 20 kg, from a run that knows nothing of draws."""
    changes = SHORT | {"object.mass": mass, "controller.model.object_mass": 20}
    return coop.simulate(coop.load_scenario(CASES / "side_by_side.toml", changes)).summary.max_error


def test_a_random_sweep_hides_the_mass_and_a_grid_does_not(carry, tmp_path):
    scenario = carry.replace(SHORT)
    vary = {"object.mass": "22:30", "robots[*].base.mass": "300:300"}
    coop.sweep(scenario, vary, random=2, jobs=1, out=tmp_path)
    for row in read(tmp_path / "sweep.csv"):
        assert float(row["max_error"]) == pytest.approx(sag(float(row["object.mass"])), rel=1e-6)
        assert_is_its_run(row, rerun(scenario, row).summary)
    assert coop.load_sweep(tmp_path)["controller.model.object_mass"].tolist() == [20, 20]
    assert coop.sweep(scenario, {"object.mass": [30]})["max_error"][0] < 1e-8


def test_compared_laws_keep_their_own_beliefs_and_a_draws_command_repeats_it(carry, tmp_path):
    scenario = carry.replace(SHORT | {"controller.model.link_mass_scale": 1.01})
    laws = {"plain": {}, "exact links": {"model": {}}, "heavy": {"model": {"object_mass": 26}}}
    study = coop.compare(scenario, laws, random=2, vary={"object.mass": "22:30"}, jobs=1, out=tmp_path)
    assert study.values("exact links", "max_error") == pytest.approx(list(map(sag, study.plan.axes[0].values)))
    rows = read(tmp_path / "draws.csv")
    assert [row["controller.model.object_mass"] for row in rows[::2]] == ["20", "20", ""]
    assert len({row["max_error"] for row in rows}) == 6
    for row in rows:
        changes = {key: parse_value(row[key]) for key in row if "." in key and row[key]}
        kept = coop.load_scenario(tmp_path / "as_run/scenario.toml", changes)
        assert_is_its_run(row, coop.compare(kept, [row["controller"]]).results[row["controller"]].summary)


def test_tuning_hides_the_mass_and_leaves_no_belief_in_its_scenario(carry):
    scenario = carry.replace({"duration": 0.3})
    tuning = coop.tune(
        scenario, {"controller.kd": "10:20"}, "max_error", budget=1, random=1, draw={"object.mass": "25:25"}, jobs=1
    )
    assert tuning.value == pytest.approx(sag(25))
    assert tuning.held_out.mean("backstepping", "max_error").value == pytest.approx(sag(25))
    assert tuning.scenario.controller.model.object_mass is None


def test_an_episodes_law_is_not_told_its_mass(carry):
    env = gymnasium.make("coop/Carry-v0", scenario=carry.replace(SHORT), randomise={"object.mass": "22:30"})
    _, info = env.reset(seed=1)
    assert info["draw"]["controller.model.object_mass"] == 20
    for _ in range(30):
        observation, *_ = env.step(np.zeros(12, np.float32))
    assert np.linalg.norm(observation[:3]) == pytest.approx(sag(info["draw"]["object.mass"]), rel=1e-4)


def test_what_cannot_be_hidden_is_said(carry):
    table = coop.sweep(carry.replace(SHORT), {"robots[0].model": [carry.robots[0].model]}, random=1)
    assert any("is told each sample's robots[0].model" in note for note in table.notes)
