"""Metrics over every step, against closed forms and against runs that save every step."""

import json

import numpy as np
import pytest
from scipy.integrate import quad

import coop
from tests.support import ROOT, closed_form

OFFSET = {"reference.offset": [0.01, 0, 0], "controller.kp": 3, "controller.kd": 2, "duration": 1.5}
FAST = {"simulation.judge": False}


class Measured(coop.Controller):
    metrics = {"clock": "integral", "late": "mean", "wave": "rms", "dip": "max", "last": "final", "pair": "max"}  # noqa: RUF012

    def torque(self, s):
        self.clock = self.late = self.last = s.t
        self.wave, self.dip, self.pair = np.sin(2 * np.pi * s.t), -1 - s.t, np.array([3.0, -4.0]) * s.t
        return s.computed_torque(s.acceleration_for(-25 * s.error - 10 * s.error_rate))


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(("start", "end"), [(0, 1.5), (0.3137, 1.1049), (0.5, 1.0)])
def test_error_metrics_are_the_closed_forms(carry, start, end):
    scenario = carry.replace(OFFSET | FAST | {"metrics": {"start": start, "end": end}})
    summary = coop.simulate(scenario).summary

    def error(t):
        return abs(closed_form([t], 3, 2, 0.01)[0])

    assert summary.iae == pytest.approx(quad(error, start, end)[0], rel=2e-4)
    assert summary.itae == pytest.approx(quad(lambda t: t * error(t), start, end)[0], rel=2e-4)
    assert summary.rms_error**2 == pytest.approx(quad(lambda t: error(t) ** 2, start, end)[0] / (end - start), rel=5e-4)
    assert summary.max_error == pytest.approx(error(start), rel=2e-4)
    assert summary.final_error == pytest.approx(error(1.5), rel=1e-5)
    assert summary.window == ([start, end] if start else None)


def test_chattering_and_efforts_count_every_tick_whatever_is_saved(carry):
    noisy = {"controller.rate": 1000, "plant.noise.velocity": 1e-3, "plant.noise.v": 1e-3, "duration": 0.5}
    scenario = carry.replace(noisy | FAST | {"metrics": {"start": 0.1, "end": 0.4}})
    summary, every = coop.simulate(scenario).summary, coop.simulate(scenario.replace({"simulation.output_step": 1e-3}))
    tau, base = every.tau[100:401], np.char.find(every.joint_names, "/base_") > 0
    assert summary.chattering == pytest.approx(np.abs(np.diff(tau, axis=0)).sum() / 0.3, rel=1e-6)
    assert summary.chattering > 5 * np.abs(np.diff(tau[::10], axis=0)).sum() / 0.3
    assert summary.base_effort == pytest.approx(np.square(tau[:-1, base]).sum() * 1e-3, rel=1e-6)
    assert summary.arm_effort == pytest.approx(np.square(tau[:-1, ~base]).sum() * 1e-3, rel=1e-6)
    assert summary.effort == pytest.approx(summary.arm_effort + summary.base_effort)
    internal = np.linalg.norm(every.internal_wrench[100:401, :, :3], axis=2).max(axis=1)
    assert summary.rms_internal_force**2 == pytest.approx(np.trapezoid(internal**2, dx=1e-3) / 0.3, rel=1e-3)


def test_the_window_changes_neither_the_run_nor_its_verdict(carry):
    whole, part = (coop.simulate(carry.replace(OFFSET | more)) for more in ({}, {"metrics.start": 0.777}))
    assert np.array_equal(whole.q, part.q)
    for name in ("verdict", "growth_rate", "peak_arm_torque", "on_target", "settling_time"):
        assert getattr(whole.summary, name) == getattr(part.summary, name)
    unjudged = coop.simulate(carry.replace(OFFSET | FAST | {"metrics.start": 0.777})).summary
    assert unjudged.iae == pytest.approx(part.summary.iae, rel=1e-6)  # the twins add nothing
    assert "from t = 0.777 to 1.5 s" in unjudged.in_window


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("rate", [None, 100])
def test_a_laws_own_metrics(carry, tmp_path, rate):
    scenario = carry.replace(FAST | {"duration": 1.0, "metrics": {"start": 0.25, "end": 0.75}, "controller.rate": rate})
    coop.simulate(scenario, controller=Measured).save(tmp_path)
    result, lag = coop.load_result(tmp_path), 1 / rate if rate else 0  # a sampled law's values are held
    expected = {"clock": 0.25 - lag / 4, "late": 0.5 - lag / 2, "wave": 0.5**0.5, "dip": -1.25, "last": 0.75 - lag}
    assert result.summary.law_metrics == pytest.approx(expected | {"pair": 5 * (0.75 - lag)}, rel=1e-6)
    assert result.signal_pair.shape == (101, 2)


@pytest.mark.usefixtures("motion_only")
def test_an_agents_metric_takes_in_every_robot():
    class Hold(coop.Agent):
        metrics = {"effort_asked": "mean"}  # noqa: RUF012

        def torque(self, s):
            self.effort_asked = 2.0
            return np.zeros(len(s.q))

    result = coop.simulate(coop.load_scenario("paper_carry", FAST | {"duration": 0.02}), controller=Hold)
    assert result.summary.law_metrics == pytest.approx({"effort_asked": 8**0.5})


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        (("wave",), "how each is measured"),
        ({"wave": "RMS"}, "'rms'"),
        ({"iae": "max"}, "own"),
        ({"x": "max"}, "no number"),
    ],
)
def test_bad_metrics_of_a_law_are_refused(carry, metrics, expected):
    with pytest.raises(coop.CoopError, match=expected):
        coop.simulate(carry, controller=type("Bad", (Measured,), {"metrics": metrics}))


def test_a_run_that_never_reaches_the_window_has_no_small_figures(carry):
    summary = coop.simulate(carry.replace(OFFSET | FAST | {"controller.kd": -20, "metrics.start": 1.2})).summary
    assert (summary.status, summary.iae, summary.effort, summary.chattering) == ("diverged", None, None, None)
    assert summary.max_error > 0.1 and summary.rms_error > 0.1
    assert any("metrics.start" in warning for warning in summary.warnings)
    json.dumps(summary.to_dict(), allow_nan=False)


@pytest.mark.parametrize("window", [{"start": 5}, {"start": 2, "end": 1}, {"start": -1}, {"begin": 1}])
def test_bad_windows_are_refused(carry, window):
    with pytest.raises(coop.InputError, match="metrics"):
        carry.replace({"metrics": window})


def test_an_old_summary_has_no_new_metrics():
    summary = coop.load_result(ROOT / "tests/stored/v1/result").summary
    assert (summary.iae, summary.window, summary.law_metrics) == (None, None, {})
