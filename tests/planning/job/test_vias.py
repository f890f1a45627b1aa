"""A plan passes through each `goal.via`, and stops there only if it has to. Speeds are read off the simulated run."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import coop
from tests.planning.job.test_job import LIMITS, beam
from tests.planning.porters import HEIGHT, rod, wall

MOVING = 0.1  # m/s


def at_vias(scenario, vias):
    """The plan, and the object's speed and rotation as it meets each."""
    plan = coop.plan(scenario.replace({"goal.via": vias}))
    assert plan.found, plan.reason
    fine = coop.simulate(plan.scenario.replace({"simulation.output_step": 1e-3, "simulation.judge": False}))
    distances = np.array([np.linalg.norm(fine.object_position - via["position"], axis=1) for via in vias])
    assert distances.min(axis=1).max() < 1e-3
    nearest = distances.argmin(axis=1)
    assert (np.diff(nearest) > 0).all()
    speeds = np.linalg.norm(np.gradient(fine.object_position, fine.t, axis=0), axis=1)
    return plan, speeds[nearest], Rotation.from_quat(fine.object_quaternion[nearest])


@pytest.mark.parametrize("base", ["planar", "differential"])
def test_a_slalom_has_no_stop_and_keeps_the_orientation_that_is_asked(tmp_path, base):
    vias = [{"position": [2, 0.7, HEIGHT]}, {"position": [4, -0.7, HEIGHT], "rpy": [0, 0, 0.3]}]
    scenario = rod(tmp_path, 0.6, (0, 0), base, goal={"position": [6, 0, HEIGHT]})
    _, speeds, rotations = at_vias(scenario, vias)
    assert speeds.min() > MOVING
    assert rotations[1].as_rotvec() == pytest.approx([0, 0, 0.3], abs=1e-3)


def test_a_via_on_the_straight_way_costs_no_time(tmp_path):
    scenario = rod(tmp_path, 0.6, (0, 0), goal={"position": [4, 0, HEIGHT]})
    plan, _, _ = at_vias(scenario, [{"position": [1.5, 0, HEIGHT]}])
    assert plan.duration == pytest.approx(coop.plan(scenario).duration, rel=0.01)


def test_wheels_that_go_sideways_to_the_load_do_not_stop_to_reverse():
    scenario = beam(("differential",) * 2, grasp={}, goal={"position": [0, 3, 0.81]}).replace({"obstacles": None})
    assert at_vias(scenario, [{"position": [0.4, 1.5, 1.0]}])[1] > MOVING


def test_a_via_in_a_door_is_passed_along_the_door(tmp_path):
    walls = [wall("south", (2, 2.1), (-3, 0.75)), wall("north", (2, 2.1), (1.25, 4))]
    scenario = rod(tmp_path, 0.6, (0, 0), goal={"position": [4.5, 2.5, HEIGHT]}, obstacles=walls)
    assert at_vias(scenario, [{"position": [2.05, 1, HEIGHT]}])[1] > MOVING


def test_a_via_with_less_than_the_clearance_is_passed_too():
    scenario = beam(grasp={}, goal={"position": [0, 3, 1.0]}).replace({"object.position[2]": 1.0})
    scenario = scenario.replace({"obstacles": [wall("bar", (-0.3, 0.3), (1.45, 1.55), (0, 0.8))]})
    assert at_vias(scenario, [{"position": [0, 1.5, 0.84]}])[1] > MOVING


def test_a_lone_differential_robot_heads_its_way_through():
    changes = {f"robots[0].base.{key}": value for key, value in (LIMITS | {"type": "differential"}).items()}
    scenario = coop.load_scenario("two_arm_carry", changes | {"goal.position": [5, 4, 0.85], "obstacles": None})
    assert at_vias(scenario, [{"position": [4, 1, 0.85]}])[1] > MOVING


def test_it_stops_where_it_turns_back(tmp_path):
    scenario = rod(tmp_path, 0.6, (0, 0), goal={"position": [0.5, 0, HEIGHT]})
    assert at_vias(scenario, [{"position": [2, 0, HEIGHT]}])[1] < 0.01


def test_many_vias_on_a_circle_are_passed_near_the_speed_that_the_bases_allow(tmp_path):
    angles = np.arange(1, 12) * math.pi / 8
    places = [[math.sin(angle), 1 - math.cos(angle), HEIGHT] for angle in angles]
    scenario = rod(tmp_path, 0.6, (0, 0), goal={"position": [-1, 1, HEIGHT]})
    _, speeds, _ = at_vias(scenario, [{"position": place} for place in places])
    assert speeds.min() > 0.5 * math.sqrt(LIMITS["acceleration_limit"])
