"""Comparisons: the same draws for every law, and their files."""

import csv

import pytest

import coop
from coop.studies.sampling.draws import COMPARED, FRESH, TUNING, make_draws

NOISY = {"duration": 0.3, "controller.rate": 500, "plant.noise.position": 1e-5, "controller.model.object_mass": 18}
LAWS = {"soft": {"kp": 3}, "twin": {"kp": 3}, "=stiff": {"kp": 30}, "wild": {"kd": -60}}
MASS = {"object.mass": "19:22"}


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.no_cover
def test_every_law_meets_the_same_draws_and_each_row_can_be_run_again(carry, tmp_path):
    scenario = carry.replace(NOISY)
    study = coop.compare(scenario, LAWS, random=6, vary=MASS, out=tmp_path, jobs=1)
    rows = read(tmp_path / "draws.csv")
    assert list(rows[0])[:4] == ["controller", "draw", "object.mass", "plant.seed"]
    draws = [(row["draw"], row["object.mass"], row["plant.seed"]) for row in rows]
    assert draws == 4 * draws[:6] and len({seed for *_, seed in draws}) == 6
    assert study.difference("soft", "twin", "chattering").value == 0
    row = rows[14]
    changes = {"object.mass": float(row["object.mass"]), "plant.seed": int(row["plant.seed"]), "controller.kp": 30}
    assert (row["controller"], coop.simulate(scenario.replace(changes)).summary.iae) == ("'=stiff", float(row["iae"]))
    assert (study.best(), study.best("chattering"), study.failures("wild")) == ("=stiff", None, 6)
    wild = read(tmp_path / "compare.csv")[3]
    assert (wild["failure_rate"], wild["rms_error"], wild["rms_error_draws"]) == ("1", "", "0")
    assert "wild†" in (tmp_path / "compare.md").read_text(encoding="utf-8")

    once = coop.compare(scenario, LAWS, out=tmp_path)
    assert "wild†" in (tmp_path / "compare.md").read_text(encoding="utf-8")
    assert once.sentence().endswith(": =stiff.")
    assert not (tmp_path / "draws.csv").exists()
    with pytest.raises(coop.InputError, match="holds other results"):
        coop.compare(scenario, LAWS, random=6, out=tmp_path / "soft")


def test_tuning_and_comparing_share_no_draw(carry):
    plans = [make_draws(carry, MASS, 50, 0, stream, "--vary") for stream in (COMPARED, TUNING, FRESH)]
    for key in ("object.mass", "plant.seed"):
        assert len({plan.changes(index)[key] for plan in plans for index in range(50)}) == 150


def test_a_law_that_raises_fails_every_draw_and_the_others_go_on(carry, tmp_path):
    (tmp_path / "law.py").write_text("import coop\nclass Bad(coop.Controller):\n    torque = lambda self, s: 1 / 0\n")
    study = coop.compare(carry.replace(NOISY), [f"{tmp_path}/law.py:Bad", "backstepping"], random=2, jobs=1)
    assert (study.failures("Bad"), study.failures("backstepping")) == (2, 0)
    assert "ZeroDivisionError" in study.errors[0]


@pytest.mark.no_cover
def test_tuning_on_the_very_run_that_is_compared_says_so(carry, tmp_path):
    scenario = carry.replace(NOISY | {"tune": {"soft": {"kd": "1:30"}, "twin": {}}})
    found = coop.compare(scenario, {"soft": {"kp": 3}, "twin": {}}, tune=True, budget=4, out=tmp_path, jobs=1)
    assert found.results["soft"].summary.rms_error == found.tunings["soft"].value
    assert "this very run" in (tmp_path / "compare.tex").read_text()
    assert any(warning.startswith("[twin] has no parameter") for warning in found.warnings())
    assert coop.compare(tmp_path / "tuned.toml").rows == found.rows


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"vary": MASS}, "needs --random"),
        ({"random": 0, "vary": MASS}, "1 to"),
        ({"random": 3, "vary": {"controller.type": "qp,adaptive"}}, "cannot be random"),
        ({"random": 3, "vary": {"object.mas": "1:2"}}, "unknown key"),
        ({"metrics": ["rms"]}, "valid choices"),
        ({"budget": 5}, "need --tune"),
        ({"tune": True}, "tune.sotf names no controller"),
    ],
)
def test_bad_input_is_refused_before_any_work(carry, tmp_path, options, expected):
    with pytest.raises(coop.InputError, match=expected):
        coop.compare(carry.replace({"tune": {"sotf": {}}}), LAWS, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


OWN_GAINS = {"duration": 0.3, "compare": {"soft": {"kp": 3.0, "kd": 3.0}, "mine": {}}}


@pytest.mark.parametrize("draws", [{}, {"random": 2, "vary": {"object.mass": "4:6"}, "jobs": 1}])
def test_an_override_that_a_laws_entry_overrules_gets_a_warning(carry, draws):
    found = coop.compare(carry.replace(OWN_GAINS | {"controller.kd": 7}), **draws)
    (warning,) = [warning for warning in found.warnings() if "controller.kd=7" in warning]
    assert "soft" in warning
    assert "mine" not in warning


def test_a_drawn_gain_that_is_set_repeats_its_draw(carry, tmp_path):
    scenario = carry.replace(OWN_GAINS | {"reference.offset": [0.01, 0, 0]})
    study = coop.compare(scenario, random=2, vary={"controller.kd": "-8:-6"}, jobs=1, out=tmp_path)
    table = study.laws["soft"]
    kept = coop.load_scenario(tmp_path / "as_run/scenario.toml", {"controller.kd": float(table["controller.kd"][0])})
    again = coop.compare(kept, ["soft"]).results["soft"]
    assert again.summary.max_error == pytest.approx(table["max_error"][0], rel=1e-6)


def test_single_runs_are_the_study_of_one_draw(carry):
    study = coop.compare(carry.replace(NOISY), {name: LAWS[name] for name in ("soft", "=stiff", "wild")})
    soft, stiff = (study.results[name].summary.rms_error for name in ("soft", "=stiff"))
    assert (study.random, len(study), study.best(), study.failures("wild")) == (False, 1, "=stiff", 1)
    assert study.values("soft", "rms_error").tolist() == [soft]
    assert study.difference("soft", "=stiff", "rms_error").value == pytest.approx(soft - stiff)
