"""Tuning: against grids, within the constraints, and never judged on its own draws alone."""

import csv
import itertools
import json

import numpy as np
import pytest

import coop
from coop import folders
from coop.studies.batch.point_runner import PointRunner
from coop.studies.tuning.ranges import automatic_ranges
from coop.studies.tuning.search import minimise

SHORT = {"duration": 0.4, "reference": {"offset": [0.01, 0, 0]}}
GAINS = {"controller.kp": "1:100:log", "controller.kd": "1:100:log"}


def search(cost, size, budget, seed, snap=lambda x: tuple(x.round(6))):
    tried = []
    minimise(snap, lambda points: tried.extend(points) or list(map(cost, points)), size, budget, seed)
    return tried


def test_the_search_beats_a_grid_of_more_points_on_random_valleys_with_walls():
    grid, lost = list(itertools.product(np.linspace(0, 1, 16), repeat=2)), 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        centre, shape = random.uniform(-0.2, 1.2, 2), random.normal(size=(2, 2))
        normal, wall = random.normal(size=2), random.uniform(0.2, 0.8, 2)

        def cost(x, centre=centre, shape=shape, normal=normal, wall=wall):
            return max(normal @ (x - wall), 0), np.linalg.norm(shape @ (x - centre))

        tried = search(cost, 2, 200, seed)
        assert len(set(tried)) == len(tried) <= 200
        lost += min(map(cost, tried)) > min(map(cost, grid))
    assert lost <= 1


def test_the_search_ends_when_no_point_is_left_and_works_with_one_key_or_many():
    assert sorted(search(lambda x: x, 1, 100, 0, lambda x: round(3 * x[0]))) == [0, 1, 2, 3]
    for size, budget, within in ((1, 60, 1e-3), (6, 600, 1e-2), (3, 1, 1)):
        tried = search(lambda x: np.linalg.norm(np.array(x) - 0.3), size, budget, 1)
        assert len(tried) == budget
        assert np.abs(np.array(tried) - 0.3).max(axis=1).min() < within


@pytest.mark.no_cover
@pytest.mark.exhaustive
def test_the_best_beats_a_16_by_16_grid_in_fewer_runs_and_runs_as_it_was_found(carry, tmp_path):
    """The first force is about (1 + kp kd) · 0.01 m · 600 kg, so the stiffest feasible loop uses all of its limit."""
    scenario = carry.replace(SHORT | {"robots[*].base.force_limit": 1500})
    tuning = coop.tune(scenario, GAINS | {"controller.kp": (1, 100, "log")}, "iae", out=tmp_path, jobs=1)
    grid = coop.sweep(scenario, dict.fromkeys(GAINS, "1:100:16:log"), jobs=1)
    assert tuning.runs < len(grid)
    assert tuning.value <= grid["iae"][(grid["verdict"] == "stable") & grid["feasible"].astype(bool)].min()
    summary = coop.simulate(tmp_path / "tuned.toml").summary
    assert (summary.verdict, summary.feasible, summary.iae) == ("stable", True, tuning.value)
    assert 0.98 < summary.checks[0].used <= 1
    assert any(c.value < tuning.value and "not feasible" in c.problem for c in tuning.candidates)
    assert not tuning.warnings()
    stored = json.loads((tmp_path / "tune.json").read_text())
    assert (stored["best"], stored["value"]) == (tuning.best, tuning.value)


def test_an_interrupted_tuning_goes_on_to_the_same_candidates_and_warns_of_a_bound(carry, tmp_path, monkeypatch):
    def run(**options):
        return coop.tune(carry.replace(SHORT), dict.fromkeys(GAINS, "1:5"), budget=16, jobs=1, **options)

    def interrupt(fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path, progress=interrupt)
    whole, ran, run_all = run(), [], PointRunner.run_all
    monkeypatch.setattr(
        PointRunner, "run_all", lambda bench, tasks: (ran.append(r) or r for r in run_all(bench, tasks))
    )
    assert run(out=tmp_path).candidates == whole.candidates
    assert len(ran) == 6
    assert any("upper bound" in warning for warning in whole.warnings())


def test_with_draws_the_best_is_checked_on_others(carry):
    scenario = carry.replace(SHORT | {"duration": 0.1, "controller.model.object_mass": 20})
    tuning = coop.tune(scenario, GAINS, budget=3, random=2, draw={"object.mass": "15:25"}, jobs=1)
    assert (tuning.runs, len(tuning.held_out)) == (6, 30)
    assert "samples that it was tuned on" in tuning.sentence() and "30 fresh samples" in tuning.sentence()
    (table,) = tuning.held_out.laws.values()
    again = coop.simulate(tuning.scenario.replace(table.plan.changes(4))).summary
    assert again.rms_error == table["rms_error"][4]


def test_with_nothing_admissible_there_is_no_best_and_the_exit_code_says_so(cli, tmp_path):
    with folders.replacing(tmp_path / "out", folders.TUNING) as out:
        for name in ("tuned.toml", "tune.json"):
            out.write_text(name, "an earlier one")
    arguments = ["--vary", "controller.kd=-9:-3", "--set", "controller.kp=2", "--set", "duration=0.3", "--budget", 4]
    found = json.loads(cli("tune", "paper_carry", *arguments, "--jobs", 1, "--out", "out", "--json", code=1).stdout)
    assert (found["found"], found["best"], found["value"]) == (False, None, None)
    assert "unstable" in found["nearest"]["problem"]
    assert not (tmp_path / "out/tuned.toml").exists()
    assert len(list(csv.DictReader((tmp_path / "out/candidates.csv").read_text().splitlines()))) == 4
    assert (tmp_path / "out/tuning_progress.png").exists()


def test_another_law_is_tuned_for_its_own_metric_under_a_ceiling(carry, tmp_path):
    (tmp_path / "law.py").write_text(
        "import coop\nclass Law(coop.Controller):\n    taps: int = 2\n    metrics = {'miss': 'final', 'size': 'max'}\n"
        "    def torque(self, s):\n        self.miss, self.size = abs(self.taps - 7.2), self.taps\n"
        "        return s.computed_torque(s.acceleration_for(-25 * s.error - 10 * s.error_rate))\n"
    )
    scenario = carry.replace(SHORT | {"duration": 0.05, "tune": {"Law": {"taps": "4:8"}}})
    options = {"controller": f"{tmp_path}/law.py:Law", "at_most": {"size": 6}, "out": tmp_path / "out", "jobs": 1}
    tuning = coop.tune(scenario, minimise="miss", **options)
    assert (tuning.best, tuning.value, tuning.runs) == ({"controller.taps": 6}, pytest.approx(1.2), 5)
    assert coop.simulate(tmp_path / "out/tuned.toml").summary.law_metrics["size"] == 6


def test_tuning_the_solvers_own_error_is_called_meaningless(carry):
    tuning = coop.tune(carry.replace({"duration": 0.1}), GAINS, budget=3, jobs=1)
    assert any("solver's own error" in warning for warning in tuning.warnings())


def test_automatic_ranges_span_the_given_value_and_the_default(carry):
    changes = {"controller.type": "super_twisting", "controller.kp": 100, "controller.kd": [1, 1, 1, 2, 2, 2]}
    ranges = {own.key.removeprefix("controller."): own for own in automatic_ranges(carry.replace(changes))}
    assert list(ranges) == ["kp", "kd", "k1", "k2", "observer"]
    assert (ranges["kp"].low, ranges["kp"].high) == (1, 1000)
    assert ranges["kd"].value(ranges["kd"].number(1)) == [10, 10, 10, 20, 20, 20]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"vary": {"controller.kp": "1:2:16"}}, "A:B or A:B:log"),
        ({"vary": {"controller.kp": "0:2:log"}}, "zero"),
        ({"vary": {"controller.kp": "1:inf"}}, "finite"),
        ({"vary": {"controller.kpp": "1:2"}}, "unknown key"),
        ({"minimise": "IAE"}, "did you mean 'iae'"),
        ({"at_most": {"effort": "much"}}, "finite number"),
        ({"budget": 0}, "budget"),
        ({"random": 4}, "every sample would be the same"),
        ({"draw": {"object.mass": "1:2"}}, "needs --random"),
        ({"random": 4, "draw": {"controller.kp": "1:2"}}, "both tuned and random"),
    ],
)
def test_bad_input_is_refused_before_any_work(carry, tmp_path, options, expected):
    with pytest.raises(coop.InputError, match=expected):
        coop.tune(carry, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
