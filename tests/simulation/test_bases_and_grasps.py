"""Wheeled bases, other grasps, assembly, and the checks of a carry."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.formats import files
from tests.support import torque_residual


def warned(result, *words):
    return [warning for warning in result.summary.warnings if all(word in warning for word in words)]


def time_in(warning):
    return float(re.search(r"t = ([\d.]+) s", warning)[1])


# The paper's scenarios are as it gives them, and `hard_stop` is there to show a slip.
CLEAN = [name for name in files.built_in("scenarios") if not name.startswith("paper_") and name != "hard_stop"]


@pytest.mark.no_cover
@pytest.mark.parametrize("name", CLEAN)
def test_built_in_scenario_raises_no_warning(name):
    summary = coop.simulate(coop.load_scenario(name, {"goal": None})).summary
    assert (summary.status, summary.warnings) == ("completed", [])


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("sign", [1, -1])
def test_differential_bases_steer_and_never_skid(sign):
    scenario = coop.load_scenario("wheeled_corner")
    if sign < 0:  # back out of a corner
        positions = [[-1, 0, 0], [-2.5, 0, 0], [-3.6, 0.35, 0], [-4.3, 1, 0]]
        scenario = scenario.replace(
            {"reference.positions": positions, "reference.rpy": [[0, 0, a] for a in (0, -0.3, -0.7, -0.9)]}
        )
    result = coop.simulate(scenario)
    for base in (0, 9):
        yaw, (vx, vy) = result.q[:, base + 2], result.v[:, base : base + 2].T
        assert np.abs(vy * np.cos(yaw) - vx * np.sin(yaw)).max() < 1e-9
        assert_allclose(np.gradient(result.q[:, base + 1], result.t), vy, atol=1e-3)
        assert yaw[-1] == pytest.approx(scenario.reference.rpy[-1][2], abs=0.3)
    assert result.summary.max_error < 1e-6


@pytest.mark.usefixtures("motion_only")
def test_wheel_torques_give_the_bases_power(carry):
    reference = {"type": "waypoints", "times": [4], "positions": [[1, 0.2, 0]], "rpy": [[0, 0, 0.2]]}
    wheels = {"robots[*].base.type": "differential", "robots[*].base.wheel_radius": 0.2, "robots[*].base.track": 0.5}
    result = coop.simulate(carry.replace({**wheels, "reference": reference}))
    yaw, v = result.q[:, 2], result.v[:, :3]
    spin = ((v[:, 0] * np.cos(yaw) + v[:, 1] * np.sin(yaw))[:, None] + np.outer(v[:, 2], [-0.25, 0.25])) / 0.2
    assert_allclose((result.wheel_torque[:, 0] * spin).sum(axis=1), (result.tau[:, :3] * v).sum(axis=1), atol=1e-9)
    residual = torque_residual(result)  # only the floor's sideways reaction is left
    assert np.abs(residual[:, 2:6]).max() < 1e-6
    assert np.abs(residual[:, 0] * np.cos(yaw[::25]) + residual[:, 1] * np.sin(yaw[::25])).max() < 1e-6


def test_two_ball_grasps_carry_no_torque_and_let_the_object_swing(carry):
    changes = {"robots[*].grasp.type": "ball", "reference.type": "hold", "object.com": [0.001, 0, -0.1]}
    result = coop.simulate(carry.replace(changes))
    assert not result.wrench[:, :, 3:].any()
    assert warned(result, "right, left", "turn about their line uncontrolled")
    pendulum = np.sqrt(20 * 9.81 * 0.1 / (20 * (0.2**2 + 0.1**2) / 12 + 20 * 0.1**2))
    assert_allclose(-result.error[:, 4], 0.01 * (1 - np.cos(pendulum * result.t)), atol=1e-4)


@pytest.mark.usefixtures("motion_only")
def test_compliant_grasp_deflects_by_its_load_and_tends_to_rigid(carry):
    rigid, differences = coop.simulate(carry), []
    for stiffness in (1e4, 1e6, 1e8):
        grasp = {"type": "compliant", "stiffness": stiffness, "damping": 20 * np.sqrt(stiffness)}
        result = coop.simulate(carry.replace({"robots[*].grasp": grasp}))
        assert result.grasp_gap[-1, 0] == pytest.approx(np.linalg.norm(result.wrench[-1, 0, :3]) / stiffness, rel=0.01)
        differences.append(np.abs(result.q - rigid.q).max())
    assert differences[2] < differences[1] / 30 < differences[0] / 900


def test_an_underdamped_compliant_grasp_is_unstable(carry):
    for damping, stable in ((60, False), (600, True)):
        grasp = {"type": "compliant", "stiffness": 2e4, "damping": damping, "angular_damping": 50}
        scenario = carry.replace({"robots[*].grasp": grasp, "reference": {"offset": [1e-3, 0, 0]}})
        assert coop.stability(scenario).stable == stable
        assert coop.simulate(scenario).summary.verdict == ("stable" if stable else "unstable")


def test_assembly_meets_the_grasps_within_limits():
    scenario = coop.load_scenario("panel_three", {"object.rpy": [0.2, -0.1, 2.0], "robots[*].q": None})
    team = coop.Team(scenario)
    assert_allclose([grasp.position for grasp in team.grasps], [r.grasp.position for r in scenario.robots], atol=1e-9)
    assert ((team.lower <= team.start.q) & (team.start.q <= team.upper)).all()


def test_an_unreachable_grasp_gives_the_robot_and_the_distance():
    scenario = coop.load_scenario("panel_three", {"object.position": [0, 0, 3], "robots[*].grasp.rpy": None})
    with pytest.raises(coop.InputError, match=r"\(west\).*misses it by 1.07 m"):  # 3 − 0.3 − 0.4865 − 0.475 − 0.665
        coop.Team(scenario)


def test_tip_over_margin_crosses_zero_at_the_static_load(carry):
    still = carry.replace({"reference.type": "hold", "duration": 0.1})
    tool = 0.15 + 0.475 * np.sin(0.3) + 0.665
    links = 90 * (0.5 - 0.06) + 25 * (0.5 - 0.15 - 0.2 * np.sin(0.3)) + 40 * (0.5 - tool + 0.665 - 0.18)
    critical = 2 * (300 * 0.5 + links) / (tool - 0.5)
    assert coop.simulate(still.replace({"object.mass": critical})).summary.min_tip_margin == pytest.approx(0, abs=1e-9)
    assert not warned(coop.simulate(still.replace({"object.mass": 0.99 * critical})), "tip over")
    assert warned(coop.simulate(still.replace({"object.mass": 1.01 * critical})), "right", "tip over")


def test_a_reference_outside_the_free_directions_is_reported(carry):
    reference = {"type": "waypoints", "times": [1, 3], "positions": [[0.1, 0, 0]] * 2, "rpy": [[0, 0, 0], [0.2, 0, 0]]}
    (warning,) = warned(
        coop.simulate(carry.replace({"reference": reference})), "free directions", "turn about x", "left"
    )
    assert 1 < time_in(warning) < 1.2
    assert warned(coop.simulate(carry.replace({"reference.polynomials.left/base_x": [0, 0, 0.01]})), "pull left off")


def test_joint_speed_and_payload_limits_are_reported_with_their_time(carry):
    result = coop.simulate(coop.load_scenario("paper_single", {"reference.polynomials": {"joint_1": [0, 0, 0.5]}}))
    assert time_in(warned(result, "joint_1", "upper joint limit")[0]) == pytest.approx(np.sqrt(2 * np.pi), abs=0.01)
    assert time_in(warned(result, "joint_1", "speed limit")[0]) == pytest.approx(np.radians(150), abs=0.01)
    assert warned(coop.simulate(carry.replace({"robots[1].payload": 9})), "left", "payload")


def test_collision_is_found_at_the_first_sample_that_touches(carry):
    changes = {"object": None, "reference.polynomials": {"left/base_y": [0, -0.21]}}
    (warning,) = warned(coop.simulate(carry.replace(changes)), "right (base) collides with left (base)")
    assert time_in(warning) == 2.39  # the gap of 0.5 m closes at 2.381 s
    swinging = {"object": None, "reference.polynomials": {"left/joint_1": [0, -0.3], "right/joint_1": [0, 0.3]}}
    assert warned(coop.simulate(carry.replace(swinging)), "right (link_3) collides with left (link_3)")


@pytest.mark.parametrize("when, warned", [(0.05, 0), (0.1, 1), (3.0, 1)])
def test_an_event_after_the_end_is_pointed_out(carry, when, warned):
    events = {"plant.pushes": [{"force": [1, 0, 0], "start": when}], "robots.1.grasp.release_time": when}
    warnings = coop.simulate(carry.replace({"duration": 0.1, **events})).summary.warnings
    for key in ("plant.pushes[0].start", "robots[1].grasp.release_time"):
        assert sum(text.startswith(f"{key} = {when:g} comes too late") for text in warnings) == warned
