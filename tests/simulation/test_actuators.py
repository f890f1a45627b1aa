"""Lag, elastic joints and servos, against their closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import coop

ACTUATORS = "robots[*].actuators"
LINK = 2.0  # kg: what the horizontal slide of the robot "pp" moves


def slider(actuators, controller, **tables):
    robot = {"model": "pp", "base": {"type": "fixed"}, "actuators": actuators}
    return coop.load_scenario({"duration": 1.0, "robots": [robot], "controller": controller, **tables})


def growth(t, signal):
    """Of a swing, from the heights of its peaks in the run's last two thirds."""
    size = np.abs(signal)
    peaks = 1 + np.flatnonzero((size[1:-1] > size[:-2]) & (size[1:-1] > size[2:]) & (t[1:-1] > t[-1] / 3))
    return np.polyfit(t[peaks], np.log(size[peaks]), 1)[0]


def test_a_lagging_motor_follows_a_step_exponentially(tmp_path):
    (tmp_path / "step.csv").write_text("t,u1,u2\n0,1,9.81\n0.2,3,9.81\n")
    result = coop.simulate(slider({"lag": 0.1}, {"type": "open_loop", "file": str(tmp_path / "step.csv")}))
    assert_allclose(result.tau[:, 0], 3 - 2 * np.exp(-np.maximum(result.t - 0.2, 0) / 0.1), atol=1e-6)


@pytest.mark.parametrize(("kp", "kd"), [(10, 10), (2, 6), (40, 15)])
def test_simulated_lag_boundary_is_c_over_k(kp, kd):
    def measured(lag):
        tables = {"start": {"joints": {"joint_1": 1e-3}}, "simulation": {"judge": False, "output_step": 0.001}}
        result = coop.simulate(slider({"lag": lag}, {"kp": kp, "kd": kd}, duration=8.0, **tables))
        return growth(result.t, result.error[:, 0])

    bound = (kp + kd) / (1 + kp * kd)
    assert brentq(measured, 0.8 * bound, 1.2 * bound, rtol=1e-4) == pytest.approx(bound, rel=0.003)


@pytest.mark.parametrize(("share", "verdict"), [(0.97, "stable"), (1.03, "unstable")])
def test_a_team_is_judged_rightly_on_each_side_of_it(carry, share, verdict):
    scenario = carry.replace({"controller.kp": 40, "controller.kd": 40, ACTUATORS: {"lag": share * 80 / 1601}})
    scenario = scenario.replace({"reference": {}})  # as the arms move, gravity moves the boundary
    assert coop.simulate(scenario).summary.verdict == verdict
    assert coop.stability(scenario, time=0).stable == (verdict == "stable")


@pytest.mark.parametrize("upright", [1, -1])
def test_gravity_compensation_lags_too_and_moves_the_boundary(tmp_path, upright):
    (tmp_path / "rod.toml").write_text(f"[[joints]]\naxis = [0, 1, 0]\nmass = 1.0\ncom = [0, 0, {0.5 * upright}]\n")
    bound = 20 / (101 + upright * 9.81 / 0.5)
    for share, verdict in ((0.99, "stable"), (1.01, "unstable")):
        scenario = slider({"lag": share * bound}, {}).replace({"robots[0].model": str(tmp_path / "rod.toml")})
        assert coop.simulate(scenario).summary.verdict == verdict


@pytest.mark.parametrize("seed", range(6))
def test_verdict_and_rate_are_those_of_the_cubic(seed):
    kp, kd, lag = np.random.default_rng(seed).uniform([2, 2, 0.02], [30, 30, 0.3]).tolist()
    slowest = np.roots([lag, 1, kp + kd, 1 + kp * kd]).real.max()
    summary = coop.simulate(slider({"lag": lag}, {"kp": kp, "kd": kd})).summary
    assert summary.verdict == ("stable" if slowest < 0 else "unstable")
    assert summary.growth_rate == pytest.approx(slowest, rel=0.01)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(("stiffness", "motor"), [(500.0, 0.5), (4e4, 3.0)])
def test_an_elastic_joint_rings_at_its_frequency_and_keeps_its_momentum(stiffness, motor):
    tap = {"pushes": [{"on": "joint_1", "force": 10.0, "start": 0.0, "end": 0.01}]}
    actuators, simulation = {"stiffness": [stiffness, 0], "inertia": motor}, {"output_step": 2e-4}
    result = coop.simulate(slider(actuators, {"type": "open_loop"}, plant=tap, simulation=simulation))
    t, link, rotor = result.t[100:], result.q[100:, 0], result.arrays["motor_q"][100:, 0]
    crossings = t[1:][np.diff(np.sign(rotor - link)) != 0]
    frequency = np.pi / np.polyfit(np.arange(len(crossings)), crossings, 1)[0]
    assert frequency == pytest.approx(np.sqrt(stiffness / motor + stiffness / LINK), rel=1e-3)
    assert_allclose(LINK * link + motor * rotor, 0.1 * (t - 0.005), atol=1e-7)


def test_rotors_in_the_robots_file_are_the_motors(tmp_path):
    (tmp_path / "geared.toml").write_text("[[joints]]\naxis = [0, 0, 1]\nmass = 2.0\ncom = [1, 0, 0]\narmature = 0.5\n")
    scenario = slider({"stiffness": 500.0}, {"type": "open_loop"})
    found = coop.stability(scenario.replace({"robots[0].model": str(tmp_path / "geared.toml")}), time=0)
    assert np.abs(found.poles.imag).max() == pytest.approx(np.sqrt(500 / 0.5 + 500 / 2), rel=1e-4)


class Step(coop.Controller):
    def set_points(self, s):
        return np.array([0.1, 0.0])


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("mode", ["position", "velocity"])
def test_a_servo_has_its_step_response(mode):
    """With k_p = m ω² and k_d = 2 m ω. The vertical slide bears its weight without sagging."""
    result = coop.simulate(slider({"mode": mode, "kp": LINK * 100, "kd": LINK * 20}, {}), controller=Step)
    t, moving = 10 * result.t, result.q if mode == "position" else result.v
    assert_allclose(moving[:, 0], 0.1 * (1 - (1 + (t if mode == "position" else -t)) * np.exp(-t)), atol=1e-7)
    assert_allclose(result.q[:, 1], 0, atol=1e-10)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(("mode", "law"), [("torque", {}), ("position", {"type": "admittance"})])
def test_they_start_in_equilibrium(carry, mode, law):
    actuators = {"mode": mode, "lag": 0.005, "stiffness": 1e5, "damping": 300.0, "inertia": 2.0}
    still = {"reference": {}, "duration": 0.5, "simulation.judge": False, "controller": law, ACTUATORS: actuators}
    result = coop.simulate(carry.replace(still))
    assert np.abs(result.v).max() < 1e-9
    assert_allclose((result.arrays["motor_q"] - result.q)[:, 3:6], result.tau[:, 3:6] / 1e5, atol=1e-12)


@pytest.mark.usefixtures("motion_only")
def test_a_saturated_servo_gives_no_more_than_its_limit():
    scenario = slider({"mode": "position", "kp": 1e4, "kd": 300.0, "lag": 0.002}, {})
    limited = scenario.replace({"robots[0].torque_limits": [5.0, 0], "plant.saturation": True})
    assert np.abs(coop.simulate(limited, controller=Step).tau[:, 0]).max() == pytest.approx(5.0, rel=1e-6)


@pytest.mark.parametrize("mode", ["position", "velocity"])
def test_admittance_yields_force_over_stiffness(carry, mode):
    law, push = {"type": "admittance", "stiffness": 1500.0, "mass": 40.0}, [{"force": [0, 30.0, 0]}]
    result = coop.simulate(
        carry.replace({ACTUATORS: {"mode": mode}, "controller": law, "reference": {}, "plant.pushes": push})
    )
    assert result.summary.verdict == "stable"
    assert result.error[-1, 1] == pytest.approx(-30 / 1500, rel=0.003)


@pytest.mark.usefixtures("motion_only")
def test_admittance_sets_off_on_wheels():
    changes = {ACTUATORS: {"mode": "velocity"}, "controller": {"type": "admittance"}, "simulation.judge": False}
    result = coop.simulate(coop.load_scenario("wheeled_corner").replace(changes | {"duration": 1.0}))
    assert result.summary.max_error < 1e-3


def test_a_sweep_finds_the_boundary_and_equals_single_runs():
    scenario = slider({"lag": 0.1}, {}, start={"joints": {"joint_1": 1e-3}})
    lags = [0.0, 0.19, 0.21]
    table = coop.sweep(scenario, {f"{ACTUATORS}.lag": lags}, jobs=1)
    singles = [coop.simulate(scenario.replace({f"{ACTUATORS}.lag": lag})).summary for lag in lags]
    assert list(table["verdict"]) == ["stable", "stable", "unstable"]
    assert_allclose(table["rms_error"], [summary.rms_error for summary in singles], rtol=1e-7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({ACTUATORS: {"mode": "position"}}, "Backstepping sends torques"),
        ({"controller": {"type": "admittance"}}, "Admittance sends set-points"),
        ({ACTUATORS: {"lag": [0.1, 0.1]}}, "needs one number, or 3 numbers"),
        ({ACTUATORS: {"damping": 1.0}}, "needs a stiffness too"),
        ({ACTUATORS: {"mode": "position", "kp": 0.0}, "controller": {"type": "admittance"}}, "above zero"),
    ],
)
def test_bad_input_is_named(carry, changes, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(carry.replace(changes))
