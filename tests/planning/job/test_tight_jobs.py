"""Jobs whose first idea fails: fingers round the object, a lip, an arm on the floor, robots in each other's way."""

import numpy as np
import pytest

import coop
from coop.model.team import Team
from tests.planning.job.test_job import BASE, FOLDED, TIMES, beam, during
from tests.planning.porters import wall
from tests.support import ROBOT_DATA, UR5

DOWN = [np.pi, 0, 0]


def fixed_arm(changes=None):
    """A UR5 on the floor is to move a small box along it."""
    arm = {"name": "arm", "model": str(UR5), "tool": "tool0", "tool_offset": [0, 0, 0.1], "base": {"type": "fixed"}}
    arm |= {"q": [0, -1.57, 1.57, -1.57, -1.57, 0], "grasp": {"position": [0, 0, 0.05], "rpy": DOWN, **TIMES}}
    arm["packages"] = {"example-robot-data": str(ROBOT_DATA.parent)}
    box = {"mass": 0.5, "size": [0.06, 0.06, 0.1], "position": [0.45, -0.25, 0.05]}
    data = {"duration": 1.0, "object": box, "robots": [arm], "goal": {"position": [0.45, 0.25, 0.05]}}
    return coop.load_scenario(data, changes)


def found(scenario):
    plan = coop.plan(scenario)
    assert plan.found, plan.reason
    return plan


def test_fingers_come_onto_a_cube_along_the_hand_and_not_through_the_cube():
    changes = {"robots[0].model": str(ROBOT_DATA / "panda_description/urdf/panda.urdf"), "robots[0].tool_offset": None}
    changes |= {"robots[0].tool": "panda_hand_tcp", "robots[0].q": [0, -0.4, 0, -2.2, 0, 1.9, 0.8]}
    changes |= {"robots[0].joints": {"panda_finger_joint1": 0.04}, "robots[0].grasp.position": [0, 0, 0]}
    changes |= {"object.size": [0.05] * 3, "object.position[2]": 0.025, "goal.position[2]": 0.025}
    plan = found(fixed_arm(changes))
    (robot,) = Team(plan.result.as_run).robots
    for part in ("reach", "retreat"):
        path = np.array([robot.tool_pose(q).translation for q in plan.result.q[during(plan, part)]])
        assert np.ptp(path, axis=0) == pytest.approx([0, 0, 0.1], abs=1e-3)


def test_an_arm_on_the_floor_takes_a_box_down_from_a_pedestal():
    pedestal = wall("pedestal", (0.4, 0.5), (-0.3, -0.2), (0, 0.4))
    plan = found(fixed_arm({"obstacles": [pedestal], "object.position[2]": 0.45}))
    assert plan.result.object_position[-1] == pytest.approx([0.45, 0.25, 0.05], abs=1e-3)


def test_a_via_on_the_floor_is_met_gently():
    result = found(fixed_arm({"goal.via": [{"position": [0.55, 0, 0.05]}]})).result
    low = (result.object_position[:, 2] < 0.06) & (np.abs(result.object_position[:, 1]) < 0.01)
    assert result.object_position[low, 2].min() < 0.0501
    assert np.abs(np.gradient(result.object_position, result.t, axis=0)[low]).max() < 1.1 * np.sqrt(2 * 1.0 * 0.01)


def test_position_servos_under_admittance_pick_and_place():
    changes = {"robots[0].actuators.mode": "position", "controller": {"type": "admittance", "rate": 250}}
    assert found(fixed_arm(changes)).result.object_position[-1] == pytest.approx([0.45, 0.25, 0.05], abs=5e-3)


def test_a_box_goes_over_the_lip_of_a_shelf():
    shelf = [
        wall("board", (2.75, 3.25), (-0.4, 0.4), (0.87, 0.9)),
        wall("top", (2.75, 3.25), (-0.4, 0.4), (1.385, 1.4)),
        wall("back", (3.25, 3.28), (-0.4, 0.4), (0, 1.4)),
        wall("lip", (2.75, 2.77), (-0.4, 0.4), (0.9, 0.95)),
        *(wall(f"side {side}", (2.75, 3.25), (0.39 * side - 0.01, 0.39 * side + 0.01), (0, 1.4)) for side in (-1, 1)),
    ]
    robot = {"model": "irb1600", "base": BASE, "grasp": {"position": [-0.15, 0, 0], "rpy": [0, 0, 0]}}
    box = {"mass": 3.0, "size": [0.3, 0.4, 0.3], "position": [1, 0, 0.85]}
    data = {"duration": 1.0, "object": box, "robots": [robot], "obstacles": shelf, "goal": {"position": [3, 0, 1.05]}}
    position = found(coop.load_scenario(data, {"plan.time_limit": 5})).result.object_position
    over_the_lip = np.abs(position[:, 0] - 2.76) < 0.16
    assert position[over_the_lip, 2].min() > 0.95 + 0.15 + 0.02


def test_robots_that_are_parked_in_each_other_s_places_swap():
    parked = [[1.6, 0, 0], [-1.6, 0, np.pi]]
    plan = found(beam(parked=parked, q=FOLDED, goal={"position": [0, 0, 0.9]}, grasp={"time": 1}))
    assert plan.result.q[0, [0, 9]].tolist() == [1.6, -1.6]
    assert plan.result.q[-1, 0] < 0 < plan.result.q[-1, 9]


def test_a_release_in_the_air_and_a_grasp_of_nothing_are_named():
    assert "0.25 m from floor, and would fall" in coop.plan(fixed_arm({"goal.position[2]": 0.3})).reason
    with pytest.raises(coop.InputError, match=r"with no grasp\.position"):
        coop.plan(fixed_arm({"robots[0].grasp.rpy": None, "robots[0].grasp.position": None}))
