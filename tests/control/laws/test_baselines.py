"""The built-in laws and load sharing, against statics and their own promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.control.laws.adaptive import regressor
from coop.kernel.constants import WEIGHT
from coop.model.model import build
from coop.simulation.closed_loop import ClosedLoop
from tests.support import moving_state, random_team

LAWS = ["impedance", "adaptive", "decentralised", "qp"]


@pytest.mark.parametrize("law", LAWS)
def test_every_law_removes_a_start_error_at_its_defaults(carry, law):
    scenario = carry.replace({"controller": {"type": law}, "reference.offset": [0.01, -0.01, 0.002]})
    summary = coop.simulate(scenario).summary
    assert summary.final_error < 1e-5
    assert summary.verdict == "stable"
    assert coop.stability(scenario).stable


def test_adaptive_law_finds_a_doubled_payload(carry):
    for scenario in (carry.replace({"controller.model.object_mass": 10}), coop.load_scenario("unknown_payload")):
        results = coop.compare(scenario, ["backstepping", "adaptive"]).results
        assert results["backstepping"].summary.final_error > max(20 * results["adaptive"].summary.final_error, 1e-3)
        assert results["adaptive"].signal_estimated_mass[-1] == pytest.approx(scenario.object.mass, rel=0.02)


@pytest.mark.usefixtures("motion_only")
def test_adaptive_law_finds_the_horizontal_centre():
    changes = {"object.com": [0.05, -0.08, 0], "controller.model.object_com": [0, 0, 0]}
    result = coop.simulate(coop.load_scenario("unknown_payload", changes))
    assert_allclose(result.signal_estimated_com[[0, -1], :2], [[0, 0], [0.05, -0.08]], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_regressor_gives_the_objects_wrench(tmp_path, seed):
    team = coop.Team(random_team(tmp_path, seed).replace({"controller.model.object_com": [0.1, -0.2, 0.3]})).believed()
    state, a, body = moving_state(team, seed), np.random.default_rng(seed).normal(size=6), team.body
    inertia = body.inertia + body.mass * (body.com @ body.com * np.eye(3) - np.outer(body.com, body.com))
    parameters = np.r_[body.mass, body.mass * body.com, np.diag(inertia), inertia[0, 1], inertia[0, 2], inertia[1, 2]]
    model, Y = team.coupling(state), regressor(state.rotation, a + WEIGHT, state.twist, state.twist)
    assert_allclose(Y @ parameters, model.object_mass_matrix @ a + model.object_bias, atol=1e-10)


@pytest.mark.usefixtures("motion_only")
def test_impedance_yields_force_over_stiffness():
    result = coop.simulate(coop.load_scenario("sideways_push", {"plant.pushes[0].force": [10, 30, -20]}))
    assert_allclose(-result.error[545, :3], [10 / 1500, 30 / 1500, -20 / 5000], rtol=0.01)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("law", ["backstepping", *LAWS])
def test_commanded_squeeze_is_measured_and_moves_nothing(carry, law):
    result = coop.simulate(carry.replace({"controller.type": law, "controller.squeeze": 50, "duration": 2}))
    assert_allclose(result.internal_wrench[-1, :, :3], [[0, 50, 0], [0, -50, 0]], atol=0.5)
    assert result.summary.max_error < 1e-6


def test_impedance_regulates_the_internal_force_against_a_push_on_a_tool(carry):
    pushed = carry.replace(
        {"plant.pushes": [{"on": "left", "force": [0, 40, 0]}, {"on": "right", "force": [0, -40, 0]}]}
    )
    results = coop.compare(pushed, ["backstepping", "impedance"]).results
    assert results["backstepping"].internal_wrench[-1, 1, 1] == pytest.approx(40, rel=1e-3)
    assert abs(results["impedance"].internal_wrench[-1, 1, 1]) < 0.2


@pytest.mark.usefixtures("motion_only")
def test_shares_are_kept_with_parallel_forces(carry):
    for scenario in (carry.replace({"controller.shares": [70, 30]}), coop.load_scenario("unequal_robots")):
        result = coop.simulate(scenario)
        assert_allclose(result.wrench[:, 0, 2] / result.wrench[:, :, 2].sum(axis=1), 0.7, atol=1e-7)
        assert_allclose(result.wrench[:, 0, :3] / 0.7, result.wrench[:, 1, :3] / 0.3, atol=1e-4)
        assert result.summary.max_error < 1e-8


def test_decentralised_robot_uses_only_its_own_state(carry):
    loop = ClosedLoop(build(carry.replace({"controller.type": "decentralised"})))
    loop.evaluate(1.0, loop.x)
    before, others = loop.context.command.copy(), np.random.default_rng(0).normal(size=len(loop.x)) * 0.05
    others[:6] = others[12:18] = 0
    loop.evaluate(1.0, loop.x + others)
    assert_allclose(loop.context.command[:6], before[:6], atol=1e-9)
    assert np.abs(loop.context.command[6:] - before[6:]).max() > 1


def test_qp_keeps_within_the_torque_limits_that_backstepping_exceeds():
    scenario = coop.load_scenario("saturation", {"plant.saturation": False})
    results, limit = coop.compare(scenario, ["backstepping", "qp"]).results, coop.Team(scenario).torque_limit
    assert (np.abs(results["backstepping"].tau) / limit).max() > 1.05
    assert "torque limit" in results["backstepping"].summary.warnings[0]
    assert (np.abs(results["qp"].tau) <= limit).all()
    assert results["qp"].summary.max_error < 1e-3
    assert results["qp"].summary.warnings == []


def test_qp_keeps_within_joint_limits(carry):
    lowering = carry.replace({"reference.polynomials": {"joint_2": [0, 0, -0.06], "joint_3": [0, 0, 0.06]}})
    results = coop.compare(lowering, ["backstepping", "qp"]).results
    assert results["backstepping"].q[:, 5].max() > 1.1
    assert 0.9 < results["qp"].q[:, 5].max() <= 0.96


@pytest.mark.usefixtures("motion_only")
def test_two_robots_finish_when_the_third_lets_go():
    result = coop.simulate("lost_grasp")
    assert result.summary.final_error < 1e-6
    assert np.abs(result.wrench[199, 2]).max() > 10
    assert not result.wrench[200:, 2].any()
    assert result.wrench[-1, :2, 2].sum() == pytest.approx(9 * 9.81)
    assert_allclose(result.q[-1, 21:], result.q[200, 21:], atol=1e-6)
