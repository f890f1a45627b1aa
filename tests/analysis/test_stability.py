"""The linearised loop, against closed forms and against simulation."""

import json

import numpy as np
import pytest

import coop
from tests.analysis.verdict.judging import verdict_of
from tests.support import ROOT

FAULTS = ROOT / "tests/faults"


@pytest.mark.parametrize(("kp", "kd"), [(1000, 1000), (1000, -5), (1, -0.5), (30, 2)])
def test_poles_are_those_of_the_error_law(carry, kp, kd):
    found = coop.stability(carry.replace({"controller.kp": kp, "controller.kd": kd}), time=1.0)
    expected = np.roots([1, kp + kd, 1 + kp * kd])
    kinds = np.array(found.kinds)
    misses = np.abs(found.poles[kinds == "object", None] / expected - 1)
    assert ((misses < 1e-4).sum(axis=0) == 5).all()
    assert np.sort(found.poles[kinds == "self-motion"].real) == pytest.approx([-5, -5, -4, -4], rel=1e-4)
    assert len(found.poles) == 14
    assert found.stable == (expected.real.max() < 0) == (found.min_rate is not None)


def test_paper_gains_need_a_kilohertz(cli, tmp_path):
    found = json.loads(cli("stability", "paper_carry", "--json", "--out", "out").stdout)
    assert found["stable"]
    assert found["min_rate"] == pytest.approx(1000, rel=0.02)
    c = 2000
    k = 1000001
    omega = np.sqrt((c**2 + np.sqrt(c**4 + 4 * k**2)) / 2)
    assert found["max_delay"] == pytest.approx(np.arctan(c * omega / k) / omega, rel=0.02)
    assert found["time"] > 0
    assert "singular" in found["notes"][0]
    assert (tmp_path / "out/poles.png").exists()


@pytest.mark.no_cover
@pytest.mark.parametrize("gain", [10, 37, 1000])
def test_sampled_and_delayed_loops_turn_unstable_where_predicted(carry, gain):
    scenario = carry.replace(
        {"controller.kp": gain, "controller.kd": gain, "reference": {"offset": [1e-4 if gain < 100 else 1e-6, 0, 0]}}
    )
    scenario = scenario.replace({"duration": 150 / gain})
    found = coop.stability(scenario)
    assert found.min_rate == pytest.approx(gain, rel=0.02)
    for factor, verdict in ((0.93, "stable"), (1.07, "unstable")):
        for change in ({"controller.rate": found.min_rate / factor}, {"controller.delay": found.max_delay * factor}):
            assert verdict_of(scenario.replace(change)).verdict == verdict
            assert coop.stability(scenario.replace(change)).stable == (verdict == "stable")


@pytest.mark.parametrize(("rate", "delay"), [(70, 0.012), (130, 0.0205), (None, 0.022)])
def test_slowest_pole_under_rate_and_delay_is_the_measured_rate(carry, rate, delay):
    changes = {"controller.kp": 30, "controller.kd": 30, "controller.rate": rate, "controller.delay": delay}
    scenario = carry.replace({**changes, "reference": {"offset": [1e-5, 0, 0]}, "duration": 3})
    found = coop.stability(scenario)
    predicted = found.poles[np.array(found.kinds) == "object"].real.max()
    assert verdict_of(scenario).growth_rate == pytest.approx(predicted, rel=0.05, abs=0.1)


def test_a_loop_that_strays_is_linearised_on_the_reference(carry):
    found = coop.stability(carry.replace({"controller.kp": 100, "controller.kd": -50}), time=4.0)
    assert found.poles[0] == pytest.approx(np.roots([1, 50, -4999]).max(), rel=1e-4)
    assert "strays" in found.notes[0]


def test_poles_that_twins_contradict_are_not_given():
    for time in (None, 1.0):
        found = coop.stability(FAULTS / "verdicts/mathieu.toml", time)
        assert (found.stable, found.growth_rate) == (False, pytest.approx(0.493, rel=0.01))
        assert found.growth_rate_estimated
        assert not len(found.poles) and found.margins is None and found.min_rate is None


def test_the_lowest_gain_errs_on_the_safe_side():
    """2 s³ + g (2 s² + s + 0.1) is stable for g above 0.1."""
    assert 0.1 <= coop.stability(FAULTS / "files/lowest_gain/s.toml").margins.gain_low < 0.10001


def test_the_worst_time_is_the_highest_on_its_plot():
    found = coop.stability("motor_lag")
    assert found.growth[found.times.index(found.time)] == pytest.approx(max(found.growth), rel=1e-3)


def test_a_loop_that_comes_back_from_a_large_transient_is_linearised_in_its_own_posture():
    """The load is 3 kg heavier than believed, so the wrists sag, and end where their self-motion is unstable."""

    class PID(coop.Controller):
        def setup(self, s):
            return np.zeros(6)

        def torque(self, s):
            s.state_rate[:] = s.error
            return s.computed_torque(s.acceleration_for(-(100 * s.error + 20 * s.error_rate + 200 * s.state)))

    base = {"mass": 300.0, "size": [1.0, 0.7, 0.3], "mount": [0, 0, 0.3]}
    arm = {"model": "irb1600", "q": [0, 0.3, 0.4, 0, -0.7, 0]}
    robots = [arm | {"base": base | {"pose": [0, y, 0]}} for y in (-0.6, 0.6)]
    body = {"mass": 10.0, "size": [0.2, 1.2, 0.1]}
    tables = {"duration": 3.0, "object": body, "robots": robots, "controller": {"model": {"object_mass": 7.0}}}
    scenario = coop.load_scenario(tables)
    found = coop.stability(scenario, controller=PID)
    run = coop.simulate(scenario.replace({"duration": 60.0, "simulation.judge": False}), controller=PID)
    speed = np.abs(run.v).max(axis=1)
    measured = np.log(speed[-1] / speed[np.searchsorted(run.t, 45.0)]) / 15.0
    assert found.stable is False and found.poles[0].real == pytest.approx(measured, rel=0.2)
