"""Whole runs, against reference values and closed forms."""

import json
import runpy

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import coop
from tests.support import BASE, CASES, ROOT, UR5, closed_form, random_team, torque_residual


def test_side_by_side_reference_values(carry):
    result = coop.simulate(carry)
    for sample in json.loads((CASES / "side_by_side.expected.json").read_text())["samples"]:
        k = round(sample["t"] * 100)
        assert result.t[k] == pytest.approx(sample["t"], abs=1e-12)
        assert_allclose(result.object_position[k], sample["object_position"], rtol=0, atol=1e-5)
        assert_allclose(result.tau[k], sample["tau"] * 2, rtol=0, atol=1e-5)
        assert_allclose(result.wrench[k], [sample["wrench"]] * 2, rtol=0, atol=1e-5)
    assert result.summary.max_grasp_gap < 1e-9
    assert result.summary.growth_rate == pytest.approx(-10)
    assert result.summary.warnings == []


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(("kp", "kd"), [(10, 2), (10, 10), (1, -0.5), (3, 1), (300, 40)])
def test_error_follows_the_closed_form(carry, kp, kd):
    offset = [0.02, -0.01, -0.004]
    result = coop.simulate(carry.replace({"controller.kp": kp, "controller.kd": kd, "reference.offset": offset}))
    assert_allclose(result.error[:, :3], closed_form(result.t, kp, kd, offset), rtol=0, atol=1e-7)


@pytest.mark.usefixtures("motion_only")
def test_large_orientation_error_follows_the_closed_form():
    turn = np.radians(45) * np.array([0.2, -0.15, 0.968245836551854])
    changes = {"reference.offset_rpy": pin.rpy.matrixToRpy(pin.exp3(turn)), "controller.kp": [2, 2, 2, 3, 1, 2]}
    result = coop.simulate(coop.load_scenario("panel_three", {**changes, "controller.kd": 2, "duration": 4}))
    assert np.linalg.norm(result.error[0, 3:]) == pytest.approx(np.pi / 4)
    assert (np.diff(result.lyapunov) < 0).all()
    for axis, kp in zip(range(3, 6), (3, 1, 2)):
        assert_allclose(result.error[:, axis], closed_form(result.t, kp, 2, turn[axis - 3]), rtol=0, atol=1e-7)


@pytest.mark.usefixtures("motion_only")
def test_paper_carry_is_smooth_through_the_home_pose():
    result = coop.simulate("paper_carry")
    assert not result.q[0, 3:6].any()
    assert result.summary.final_error < 1e-6
    assert np.abs(np.diff(result.tau, 2, axis=0)).max() < 0.05


def test_paper_unstable_diverges_at_its_pole():
    result = coop.simulate("paper_unstable")
    summary = result.summary
    assert (summary.status, summary.verdict) == ("diverged", "unstable")
    assert summary.growth_rate == pytest.approx(4.999005, rel=1e-4)
    assert summary.end_time == result.t[-1] == pytest.approx(1.383, abs=0.002)
    assert np.isfinite(result.tau).all()


@pytest.mark.usefixtures("motion_only")
def test_paper_single_sags_by_gravity_over_stiffness():
    result = coop.simulate(coop.load_scenario("paper_single", {"reference.type": "hold"}))
    assert "wrench" not in result.arrays
    gravity = coop.Team(result.scenario).coupling(result.state(-1)).gravity
    assert_allclose(result.error[-1], gravity / 75000, atol=1e-9)
    assert coop.simulate("paper_single").summary.max_error < 0.005


@pytest.mark.no_cover
@pytest.mark.parametrize(("gain", "step"), [(1e4, None), (1e4, 0.001), (1e6, None)])
def test_stiff_gains_stay_stable(carry, gain, step):
    changes = {"controller.kp": gain, "controller.kd": gain, "reference.offset": [1e-4, 0, 0], "simulation.step": step}
    summary = coop.simulate(carry.replace({**changes, "duration": 0.5})).summary
    assert (summary.status, summary.verdict) == ("completed", "stable")
    assert summary.final_error < 1e-8
    assert any("simulation.step" in warning for warning in summary.warnings) == (step is not None)


@pytest.mark.usefixtures("motion_only")
def test_fixed_step_converges_at_fourth_order(carry):
    def error(step):
        changes = {"reference.offset": [0.05, 0, 0], "simulation.step": step, "simulation.output_step": 0.1}
        result = coop.simulate(carry.replace(changes))
        assert result.summary.steps == round(5 / step)
        return np.abs(result.error[:, 0] - closed_form(result.t, 10, 10, 0.05)).max()

    assert 13 < error(0.005) / error(0.0025) < 20


@pytest.mark.usefixtures("motion_only")
def test_peaks_are_taken_between_the_samples(carry):
    moving = carry.replace({"reference": {"type": "waypoints", "times": [1, 2], "positions": [[0, 0, 0], [2, 0, 0]]}})
    fine, coarse = (coop.simulate(moving.replace({"simulation.output_step": step})) for step in (0.001, 2.5))
    assert np.abs(coarse.tau).max() < 0.1 * coarse.summary.peak_base_force
    assert coarse.summary.peak_base_force == pytest.approx(np.abs(fine.tau).max(), rel=2e-3)


@pytest.mark.usefixtures("motion_only")
def test_waypoints_are_met_smoothly_and_then_held(carry):
    positions = [[0.3, 0, -0.02], [0.3, 0.4, -0.05], [1.0, 0.4, -0.05]]
    reference = {"type": "waypoints", "times": [1.5, 3, 4.5], "positions": positions}
    result = coop.simulate(carry.replace({"reference": reference, "simulation.output_step": 0.001}))
    assert_allclose(
        result.object_position[[1500, 3000, 4500, 5000]] - result.object_position[0],
        positions + positions[-1:],
        atol=1e-8,
    )
    assert np.abs(np.diff(result.object_acceleration, axis=0)).max() < 0.02
    assert np.abs(result.object_twist[[0, -1]]).max() < 1e-8


def test_ur5_pair_carries_a_box_round_a_quarter_turn():
    q = [0.0, -1.2, 1.6, -0.4, 1.57, 0.0]
    robots = [
        {"model": UR5, "tool": "tool0", "q": q, "base": {**BASE, "pose": pose}} for pose in ([-1, 0, 0], [1, 0, np.pi])
    ]
    reference = {"type": "waypoints", "times": [5.0], "positions": [[2, 0, 0]], "rpy": [[0, 0, np.pi / 2]]}
    body = {"mass": 4.0, "size": [0.4, 0.3, 0.2]}
    result = coop.simulate(
        coop.load_scenario({"duration": 6, "object": body, "robots": robots, "reference": reference})
    )
    assert_allclose(result.object_position[-1] - result.object_position[0], [2, 0, 0], atol=1e-7)
    assert_allclose(result.state(-1).rotation, pin.rpy.rpyToMatrix(0, 0, np.pi / 2), atol=1e-7)
    assert np.abs(torque_residual(result)).max() < 1e-6
    assert result.summary.warnings == []


@pytest.mark.usefixtures("motion_only")
def test_unlike_robots_carry_together(tmp_path):
    scenario = random_team(tmp_path, 2, joints=(6, 9, 5)).replace({"reference.offset": [0.01, 0.01, -0.01]})
    result = coop.simulate(scenario)
    assert_allclose(result.error[:, :3], closed_form(result.t, 10, 10, [0.01, 0.01, -0.01]), atol=1e-7)
    assert np.abs(torque_residual(result, 10)).max() < 1e-6
    assert np.abs(result.internal_wrench).max() < 1e-4


@pytest.mark.usefixtures("motion_only")
def test_internal_wrench_is_what_the_pseudoinverse_leaves(carry):
    result = coop.simulate(
        carry.replace(
            {
                "controller.type": "joint_pd",
                "controller.kp": [4e4] * 6 + [9e4] * 6,
                "controller.kd": 3e3,
                "duration": 0.5,
            }
        )
    )
    At = coop.Team(carry).coupling(result.state(-1)).grasp_matrix.T
    F = result.wrench[-1].ravel()
    assert np.abs(result.internal_wrench[-1]).max() > 1
    assert_allclose(result.internal_wrench[-1].ravel(), F - np.linalg.pinv(At) @ At @ F, atol=1e-9)


@pytest.mark.usefixtures("motion_only")
def test_an_error_that_the_team_cannot_undo_makes_no_fight(carry):
    result = coop.simulate(carry.replace({"reference.offset_rpy": [0.1, 0, 0], "reference.type": "hold"}))
    assert result.error[-1, 3] == pytest.approx(0.1)
    assert result.summary.peak_internal_force < 1e-3


def example(name):
    return runpy.run_path(str(next((ROOT / "examples").glob(f"{name}_*.py"))), run_name="__main__")


def test_the_examples_are_those_that_are_known():
    assert [path.name[:2] for path in sorted((ROOT / "examples").glob("*.py"))] == ["01", "02", "03", "04", "05", "06"]


def test_example_changes_a_gain(capsys):
    assert example("01")["result"].summary.growth_rate == pytest.approx(4.999, abs=1e-3)
    assert "kd = 20.0: Stable: yes" in capsys.readouterr().out


def test_example_of_equation_38_follows_the_built_in_law():
    names = example("02")
    assert names["built_in"].summary.max_error > 1e-3
    assert_allclose(names["literal"].error, names["built_in"].error, atol=1e-6)


def test_example_with_its_own_loop_removes_the_start_error():
    summary = example("03")["plant"].result().summary
    assert summary.end_time == pytest.approx(2.0)
    assert summary.final_error < 0.01 * summary.max_error


def test_example_of_own_energies_gives_the_cart_and_pendulum():
    import sympy as sp

    names = example("04")
    m_c, m_p, l = (names[key] for key in ("m_c", "m_p", "l"))
    determinant = sp.simplify(names["cart"].mass_matrix.det())
    (angle,) = determinant.free_symbols - {m_c, m_p, l}
    assert sp.simplify(determinant - m_p * l**2 * (m_c + m_p * sp.sin(angle) ** 2)) == 0
