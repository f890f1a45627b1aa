"""The robots' regressor, against Pinocchio and the closed form of the planar three-link arm."""

import numpy as np
import pinocchio as pin
import pytest

import coop
from tests import traced
from tests.robot.readers.test_mjcf import two_links
from tests.support import random_team

THREE_LINKS = {
    "duration": 1.0,
    "robots": [{"model": "three_link", "base": {"type": "fixed"}, "q": [0.3, 0.5, -0.4]}],
    "simulation": {"judge": False},
}


def moving(robots, believed=None):
    """An Observation at a random velocity, the Coupling that it believes in, and a random v_r and a_r."""
    scenario = coop.load_scenario({"duration": 1.0, "robots": robots, "controller": {"model": believed or {}}})
    plant = coop.Plant(scenario, rate=100)
    q = plant.reset().q
    v, v_r, a_r = np.random.default_rng(0).normal(size=(3, len(q)))
    s = plant.reset(coop.State(q, v))
    return s, s.team.coupling(coop.State(q, v)), v_r, a_r


def robots_of(kind, folder):
    if kind == "random":
        return random_team(folder, 1).to_dict()["robots"]
    if kind == "branched":
        arms = coop.load_scenario("two_arm_carry").to_dict()["robots"][0]
        return [arms | {"arms": [{"name": arm["name"], "tool": arm["tool"]} for arm in arms["arms"]]}]
    model = str(two_links(folder, body='gravcomp="1"')) if kind == "compensated" else kind
    return [{"model": model, "base": {"type": "fixed"}}]


@pytest.mark.parametrize("kind", ["random", "branched", "manutec_r3", "compensated"])
def test_the_regressor_gives_the_believed_dynamics(tmp_path, kind):
    s, model, v_r, a_r = moving(robots_of(kind, tmp_path), {"link_mass_scale": 1.3})
    expected = model.mass_matrix @ a_r + model.coriolis_matrix @ v_r + model.gravity
    np.testing.assert_allclose(s.regressor(v_r, a_r) @ s.inertial_parameters, expected, atol=1e-9)
    assert len(set(s.inertial_parameter_names)) == len(s.inertial_parameters)


def test_each_column_is_pinocchios(tmp_path):
    s, _, _, a = moving([random_team(tmp_path, 2).to_dict()["robots"][1]])
    robot = s.team.robots[0]
    expected = pin.computeJointTorqueRegressor(robot.model, robot.data, robot.configuration(s.q), s.v, a)
    np.testing.assert_allclose(s.regressor(s.v, a), expected, atol=1e-11)
    with pytest.raises(ValueError, match=r"need the shape \(7,\)"):
        s.regressor(np.zeros(8), a)


def test_the_three_link_arm_has_the_textbooks_dynamics():
    s, *_ = moving(THREE_LINKS["robots"])
    lengths = np.array([0.5, 0.4, 0.3])
    angles = np.cumsum(s.q)
    M = np.zeros((3, 3))
    G = np.zeros(3)
    for k in range(3):
        reach = np.r_[lengths[:k], lengths[k] / 2, np.zeros(2 - k)]
        J = np.array([-reach * np.sin(angles), reach * np.cos(angles)]) @ np.tri(3)
        turning = np.tri(3)[k]
        M += J.T @ J + lengths[k] ** 2 / 12 * np.outer(turning, turning)
        G += 9.81 * J[1]
    np.testing.assert_allclose(s.model.mass_matrix, M, atol=1e-12)
    np.testing.assert_allclose(s.model.gravity, G, atol=1e-12)


class SlotineLi(coop.Controller):
    slope = 5.0
    kd = 3.0
    adaptation = 0.5
    signals = ("sliding", "estimate", "mass_matrix")

    def setup(self, s):
        return s.inertial_parameters

    def torque(self, s):
        self.sliding = s.error_rate + self.slope * s.error
        self.estimate = s.state
        self.mass_matrix = s.model.mass_matrix
        Y = s.regressor(s.v + self.sliding, s.reference.a + self.slope * s.error_rate)
        s.state_rate[:] = self.adaptation * Y.T @ self.sliding
        return Y @ s.state + self.kd * self.sliding


def test_slotine_and_lis_function_falls_as_theory_says():
    """V = ½ sᵀM s + ½ |θ̂ − θ|² / γ has the rate −k_d |s|²."""
    scenario = coop.load_scenario(
        THREE_LINKS, {"controller.model.link_mass_scale": 0.5, "simulation.output_step": 1e-3}
    )
    result = coop.simulate(scenario, controller=SlotineLi)
    assert not any("Python" in note for note in result.summary.notes)
    sliding = result.signal_sliding
    misjudged = result.signal_estimate - 2 * result.signal_estimate[0]
    V = np.einsum("ti,tij,tj->t", sliding, result.signal_mass_matrix, sliding) + np.square(misjudged).sum(axis=1)
    dissipated = np.trapezoid(SlotineLi.kd * np.square(sliding).sum(axis=1), result.t)
    assert V[0] - V[-1] == pytest.approx(dissipated, rel=1e-3)


def test_the_regressor_runs_in_lanes():
    scenario = coop.load_scenario(THREE_LINKS, {"controller.model.link_mass_scale": 0.5, "duration": 0.5})
    with traced.eagerly() as widths:
        *_, in_lanes = traced.in_lanes([scenario] * 4, 2, SlotineLi)
    assert widths
    assert np.array_equal(in_lanes["x"], traced.in_general(scenario, SlotineLi)["x"])


@pytest.mark.usefixtures("motion_only")
def test_an_agent_has_its_own_robots_regressor(carry):
    class Checking(coop.laws.Consensus):
        signals = ("miss",)

        def torque(self, s):
            self.miss = s.regressor(s.v, s.q) @ s.inertial_parameters - s.mass_matrix @ s.q - s.bias
            return super().torque(s)

    result = coop.simulate(carry.replace({"duration": 0.05, "simulation.judge": False}), controller=Checking)
    misses = [values for name, values in result.arrays.items() if name.startswith("signal_miss")]
    assert len(misses) == 2
    assert np.abs(misses).max() < 1e-9
