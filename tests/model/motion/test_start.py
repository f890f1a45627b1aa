"""`[start]`, and the states that `Plant.reset` takes."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import coop
from coop.views.charts.sweep import attraction
from coop.views.pages.sweep import write_sweep_report
from tests.support import CASES, closed_form

PAIR = CASES / "side_by_side.toml"


@pytest.mark.parametrize("name", ["unknown_payload", "sideways_push", "two_arm_carry", "wheeled_corner"])
def test_the_team_is_assembled_to_random_starts(name):
    plant, random = coop.Plant(name), np.random.default_rng(1)
    team = coop.Team(plant.scenario)
    for _ in range(4):
        offset, yaw = random.uniform(-1, 1, 3) * [0.4, 0.4, 0.03], random.uniform(-0.6, 0.6)
        twist = np.r_[random.uniform(-0.1, 0.1, 3), 0, 0, 0]
        s = plant.reset({"offset": offset, "offset_rpy": [0, 0, yaw], "twist": twist})
        assert_allclose(s.error, -np.r_[offset, 0, 0, yaw], atol=1e-9)
        assert_allclose(s.error_rate[:3], -twist[:3], atol=1e-6)
        for grasp in team.grasps:
            tool = team.robots[grasp.robot].tool_pose(s.q[team.slices[grasp.robot]], grasp.arm)
            assert_allclose(tool.translation, s.position + s.rotation @ grasp.position, atol=1e-8)


def test_the_error_from_a_start_follows_the_closed_form():
    result = coop.simulate(
        coop.load_scenario(PAIR, {"duration": 1.0, "start.offset[0]": 0.3, "start.offset[2]": -0.02})
    )
    assert_allclose(result.error[:, :3], closed_form(result.t, 10, 10, [-0.3, 0, 0.02]), atol=1e-7)
    assert result.summary.verdict == "stable"
    assert result.summary.max_grasp_gap < 1e-7


def test_an_empty_table_starts_on_the_reference():
    circle = {"type": "formula", "position": ["0.2*cos(t)", "0.2*sin(t)", 0], "rpy": [0, 0, 0.3]}
    scenario = coop.load_scenario(PAIR, {"duration": 0.5, "reference": circle})
    assert any("from zero at t = 0" in warning for warning in coop.simulate(scenario).summary.warnings)
    result = coop.simulate(scenario.replace({"start": {}}))
    assert np.abs(result.error).max() < 1e-7
    assert Rotation.from_quat(result.object_quaternion[0]).as_rotvec()[2] == pytest.approx(0.3)
    assert coop.stability(scenario, time=0).stable


def test_with_no_object_it_moves_the_joints():
    start = {"joints": {"joint_1": 0.2}, "joint_rates": {"arm/joint_2": -1.0}}
    s = coop.Plant(coop.load_scenario("two_link_free", {"start": start})).reset()
    assert_allclose([s.error, s.error_rate], [[-0.2, 0], [0, 1.0]], atol=1e-12)


class Switching(coop.Controller):
    def torque(self, s):
        sigma = (s.error_rate + 10 * s.error)[0]
        return s.computed_torque(s.acceleration_for(-10 * s.error_rate - np.eye(6)[0] * np.sign(sigma)))


def test_a_start_error_does_not_hide_that_a_law_switches():
    law = {"type": f"{__file__}:Switching", "rate": 1000.0}
    found = coop.stability(coop.load_scenario(PAIR, {"controller": law, "start.offset[0]": 0.01}))
    assert found.stable is None
    assert "not smooth" in found.notes[0]


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"offset": [0, 0, 5]}, "cannot hold the object 5 m"),
        ({"twist": [0, 0, 0, 1, 0, 0]}, "cannot move the object so"),
        ({"joints": {"joint_2": 1}}, "no .object."),
    ],
)
def test_an_impossible_start_is_refused(start, message):
    with pytest.raises(coop.InputError, match=message):
        coop.simulate(coop.load_scenario(PAIR, {"start": start}))


def test_reset_takes_a_state_and_a_seed():
    noisy = coop.Plant(coop.load_scenario(PAIR, {"plant.noise.q": 1e-3}))
    first, second, again, own = (noisy.reset(seed=seed).q.copy() for seed in (1, 2, 1, None))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, second)
    assert np.array_equal(own, noisy.reset(seed=0).q)
    plant, state = coop.Plant(PAIR), coop.simulate(coop.load_scenario(PAIR, {"duration": 0.5})).state(50)
    assert_allclose(plant.reset(state).q, state.q)
    with pytest.raises(coop.InputError, match="off its grasp"):
        plant.reset(dataclasses.replace(state, position=state.position + 0.01))
    with pytest.raises(coop.InputError, match=r"state\.v"):
        plant.reset(dataclasses.replace(state, v=[1.0]))
    assert np.abs(plant.observe().error).max() < 1e-12


class Softening(coop.Controller):
    """Along x, ë = −20 ė − 100 e (1 − (e / 0.2)²), which from rest comes back only if |e| < 0.2."""

    def torque(self, s):
        return s.computed_torque(s.acceleration_for(-20 * s.error_rate - 100 * s.error * (1 - (s.error / 0.2) ** 2)))


@pytest.mark.no_cover
def test_a_sweep_finds_a_known_region_of_attraction(tmp_path):
    changes = {"duration": 2.0, "reference": {}, "controller": {"type": f"{__file__}:Softening"}}
    starts = [-0.21, -0.19, -0.1, 0.0, 0.15, 0.19, 0.21, 2.0]
    table = coop.sweep(coop.load_scenario(PAIR, changes), {"start.offset[0]": starts}, jobs=1)
    assert attraction(table).tolist() == ["diverged", *["attracted"] * 5, "diverged", "diverged"]
    write_sweep_report(table, tmp_path)
    assert (tmp_path / "region_of_attraction.png").exists()
