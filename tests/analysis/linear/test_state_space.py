"""The state-space model, run by python-control, against the simulated response to a sinusoidal push."""

import json

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.analysis.linear import linearise
from tests.support import ROOT

OMEGA = 6.0
DURATION = 1.5
WRENCH = np.array([1.0, -0.8, 0.6, 0.1, -0.05, 0.15])


def assert_predicts(found, size, t, error):
    """Each entry of the error to 2 % of its own swing, if it has one."""
    system = control.ss(found.A, found.B, found.C, found.D)
    predicted = control.forced_response(system, t, np.outer(size, np.sin(OMEGA * t))).outputs.T
    swings = np.abs(error).max(axis=0)
    assert swings.max() > 1e-6
    assert (np.abs(predicted - error).max(axis=0) < 0.02 * np.maximum(swings, 0.01 * swings.max())).all()


@pytest.mark.no_cover
@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("unknown_payload", {"type": "adaptive"}),
        ("unknown_payload", {"type": "super_twisting"}),
        ("sideways_push", {"type": "impedance", "squeeze": 20.0}),
        ("wheeled_corner", None),
        ("two_arm_carry", None),
        ("flexible_pair", None),
    ],
)
def test_it_predicts_the_response_to_a_sinusoidal_push(name, law):
    still = {"reference": {}, "duration": DURATION, "plant.pushes": [], "simulation.judge": False}
    scenario = coop.load_scenario(name).replace(still | ({"controller": law} if law else {}))
    wrench = [f"{0.1 * size}*sin({OMEGA}*t)" for size in WRENCH]
    pushes = [{"force": wrench[:3], "torque": wrench[3:]}]
    pushed = coop.simulate(scenario.replace({"plant.pushes": pushes}))
    alone = coop.simulate(scenario)
    assert_predicts(coop.stability(scenario, time=0), 0.1 * WRENCH, pushed.t, pushed.error - alone.error)


@pytest.mark.parametrize(
    "changes",
    [
        {"robots[*].actuators": {"lag": 0.03, "stiffness": 1e5, "damping": 300.0, "inertia": 2.0}},
        {"robots[*].actuators": {"mode": "velocity"}, "controller": {"type": "admittance"}},
        {
            "network": {"delay": 0.05, "informed": ["right", "left"]},
            "controller": {"type": f"{ROOT}/examples/05_own_agent.py:Together"},
        },
    ],
)
def test_it_does_so_with_actuators_and_with_late_messages(carry, changes):
    scenario = carry.replace({"reference": {}, "duration": DURATION, "simulation.judge": False} | changes)
    wrench = [f"{0.1 * size}*sin({OMEGA}*t)" for size in WRENCH]
    pushed = coop.simulate(scenario.replace({"plant.pushes": [{"force": wrench[:3], "torque": wrench[3:]}]}))
    assert_predicts(coop.stability(scenario, time=0), 0.1 * WRENCH, pushed.t, pushed.error)


def test_with_no_object_it_goes_from_torques_to_joint_errors():
    scenario = coop.load_scenario("two_link_free", {"controller": {}, "duration": DURATION})
    pushes = [{"on": f"joint_{i}", "torque": f"{size}*sin({OMEGA}*t)"} for i, size in ((1, 0.02), (2, -0.01))]
    found = coop.stability(scenario, time=0)
    result = coop.simulate(scenario.replace({"plant.pushes": pushes}))
    assert found.linear.inputs == ["arm/joint_1", "arm/joint_2"]
    assert_predicts(found, [0.02, -0.01], result.t, result.error)


def test_states_are_what_their_names_say(carry):
    linear = coop.stability(carry, time=1.0).linear
    for axis in "xyz":
        e = linear.states.index(f"error/{axis}")
        rate = linear.states.index(f"error_rate/{axis}")
        unit = np.eye(len(linear.A))
        assert_allclose(linear.C[linear.outputs.index(f"error/{axis}")], unit[e], atol=1e-9)
        assert_allclose(linear.A[[e, rate]], [unit[rate], -101 * unit[e] - 20 * unit[rate]], atol=1e-3)


def test_impedance_yields_force_over_stiffness():
    found = coop.stability(coop.load_scenario("sideways_push"), time=0)
    assert_allclose(
        -np.diag(found.linear.response([1e-3])[0]).real, 1 / np.array([1500, 1500, 5000, 500, 500, 500]), 1e-3
    )


def test_a_block_that_is_not_listed_is_taken_as_an_actuators(carry, monkeypatch):
    scenario = carry.replace({"controller.type": "impedance"})
    usual = coop.stability(scenario, time=0)
    monkeypatch.delitem(linearise._KINDS, "sensors")
    found = coop.stability(scenario, time=0)
    assert found.kinds.count("actuator") == usual.kinds.count("sensor") == 12
    assert_allclose(found.linear.response([5.0]), usual.linear.response([5.0]), atol=1e-9)


def test_command_writes_the_model_and_never_leaves_a_stale_one(cli, tmp_path):
    assert "phase" in cli("stability", "unknown_payload", "--time", 0, "--out", "out").stdout
    found = coop.stability("unknown_payload", time=0)
    stored = dict(np.load(tmp_path / "out/linear.npz"))
    assert stored["format_version"] == 1 and (tmp_path / "out/bode.png").exists()
    system = control.ss(
        *(stored[m] for m in "ABCD"), **{k: stored[k].tolist() for k in ("states", "inputs", "outputs")}
    )
    assert_allclose(system(3j), found.linear.response([3.0])[0], atol=1e-12)
    assert json.loads((tmp_path / "out/stability.json").read_text())["margins"]["disk"] == found.margins.disk
    switching = (
        "--set",
        "controller.type=super_twisting",
        "--set",
        "controller.boundary=0",
        "--set",
        "controller.rate=1000",
    )
    assert "no linear model" in cli("stability", "unknown_payload", *switching, "--out", "out", "--no-report").stdout
    assert not list((tmp_path / "out").glob("[lb]*"))
