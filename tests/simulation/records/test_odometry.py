"""Odometry that drifts, against its closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from tests import traced

DISTANCE = 2.0  # m
ODOMETRY = "robots[0].base.odometry"
QUICK = {"simulation.judge": False}


def drive(odometry, mode="velocity", base="planar", pose=(3.0, -1.0, 0.0)):
    """One robot is told to drive along x, and to stop."""
    robot = {"model": "pp", "base": {"type": base, "mass": 50.0, "pose": pose, "mode": mode, "odometry": odometry}}
    tables = {
        "reference": {"type": "joints", "formulas": {"base_x": "2 * (1 - exp(-t**2))"}},
        "controller": {"type": "kinematic"},
        "simulation": {"judge": False},
    }
    return coop.load_scenario({"duration": 5.0, "robots": [robot], **tables})


@pytest.fixture(scope="module")
def pane():
    return coop.load_scenario("drifting_bases")


def internal_force(result):
    return np.linalg.norm(result.arrays["internal_wrench"][-1, 0, :3])


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("mode", ["torque", "position", "velocity"])
def test_a_base_travels_scale_times_as_far_as_it_measures(mode):
    result = coop.simulate(drive({"scale": 1.05}, mode))
    assert_allclose(result.q[-1, :3], [3 + 1.05 * DISTANCE, -1, 0], atol=1e-5)
    assert_allclose(result.arrays["odometry_q"][-1, :3], [3 + DISTANCE, -1, 0], atol=1e-5)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("mode", ["torque", "velocity"])
@pytest.mark.parametrize("base", ["planar", "differential"])
def test_a_drifting_base_drives_an_arc_and_measures_a_line(mode, base):
    curvature = 0.2
    result = coop.simulate(drive({"yaw_drift": curvature}, mode, base))
    turn = curvature * DISTANCE
    assert_allclose(
        result.q[-1, :3], [3 + np.sin(turn) / curvature, -1 + (1 - np.cos(turn)) / curvature, turn], atol=2e-3
    )
    assert_allclose(result.arrays["odometry_q"][-1, :3], [3 + DISTANCE, -1, 0], atol=2e-3)


@pytest.mark.usefixtures("motion_only")
def test_noise_adds_up_to_a_random_walk_while_the_base_moves():
    noise = 0.05
    rate = 100
    result = coop.simulate(drive({"noise": noise}).replace({"controller.rate": rate}))
    error = (result.arrays["odometry_q"] - result.q)[:, [0, 2]]
    travel = np.diff(result.q[:, 0])
    is_moving = travel > 1e-3
    shares = np.diff(error, axis=0)[is_moving] / travel[is_moving, None]
    assert_allclose(shares.std(axis=0), noise, rtol=0.15)
    assert_allclose(error[-1], error[-50], atol=1e-6)


@pytest.mark.parametrize("wrists", [None, 5e3])
def test_the_internal_force_is_stiffness_times_the_difference_in_travel(pane, wrists):
    """k ε d, where k is that of the arms' servos and the wrists in series. Once settled, the bases do not yield."""
    kp = 2e5
    law = {"type": "kinematic", "position_gain": 10.0}  # so that they settle within the run
    changes = {"controller": law, ODOMETRY: None, "robots[*].actuators.kp": [kp] * 6}
    if wrists:
        grasp = {"type": "compliant", "stiffness": wrists, "damping": 300.0}
        changes |= {f"robots[*].grasp.{key}": value for key, value in grasp.items()}
        changes["object.mass"] = 0.5  # so that it hardly sags
    scenario = pane.replace(changes | QUICK | {"reference.times": [2.0], "duration": 4.0})
    team = coop.Team(scenario)
    coupling = team.coupling()
    arm_joints = np.r_[3:9, 12:18]
    J = coupling.jacobian[:, arm_joints]
    compliance = J @ J.T / kp
    if wrists:
        compliance += np.diag(1 / np.concatenate([grasp.stiffness for grasp in team.grasps]))
    squeezes = np.linalg.svd(coupling.grasp_matrix.T)[2][6:].T
    gained = 0.01 * DISTANCE * np.eye(12)[6]
    expected = squeezes @ np.linalg.solve(squeezes.T @ compliance @ squeezes, squeezes.T @ gained)
    force = internal_force(coop.simulate(scenario))
    assert force == pytest.approx(np.linalg.norm(expected[:3]), rel=0.02)
    if wrists:
        assert 49 < force < 50


@pytest.mark.parametrize(("law", "is_whole"), [("kinematic", False), ("admittance", True)])
def test_kinematic_overloads_the_pane_and_admittance_saves_it(pane, law, is_whole):
    summary = coop.simulate(pane.replace({"controller.type": law})).summary
    assert summary.verdict == "stable"
    assert [check.kind for check in summary.checks if not check.ok] == ([] if is_whole else ["internal_force"])


def test_the_points_of_a_sweep_equal_single_runs():
    scenario = drive({"scale": 1.0})
    table = coop.sweep(scenario, {f"{ODOMETRY}.scale": [1.0, 1.02]}, jobs=1)
    assert_allclose(table["final_error"], [0.0, 0.02 * DISTANCE], atol=1e-5)


def test_a_deployed_law_takes_its_measurements_as_they_are():
    q = np.array([4.0, 2.0, 0.3, 0.1, 0.1])
    laws = [coop.deploy(drive(odometry)) for odometry in ({"scale": 1.1, "noise": 0.1}, None)]
    drifting, exact = (law.step(0.5, q, np.ones(5)) for law in laws)
    assert_allclose(drifting, exact, rtol=1e-12)


def test_traced_code_gives_the_same_bits():
    scenario = drive({"scale": 1.02, "yaw_drift": 0.1, "noise": 0.05}).replace({"duration": 3.0})
    with traced.eagerly() as widths:
        (found,) = traced.in_lanes([scenario], 1)
    assert widths
    np.testing.assert_equal(found, traced.in_general(scenario))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"{ODOMETRY}.scale": 0.01}, "scale"),
        ({"robots[0].base.type": "fixed"}, "does not move, and so has no mode"),
        ({"controller.type": "backstepping"}, r"sends torques, but robots\[0\].base.mode"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(drive({"scale": 1.0}).replace(changes))
