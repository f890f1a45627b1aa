"""The plant behind its drivers, and what the node makes of its surroundings. None of this needs ROS."""

import sys

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.ros import pacing
from coop.ros.description import object_urdf, robot_urdf
from coop.ros.environment import confine_discovery
from coop.ros.frames import FrameTree
from coop.ros.names import name_team
from coop.ros.plant import DrivenPlant
from coop.ros.trajectory import Waypoint, joint_motion, read_waypoints
from tests.planning.porters import rod
from tests.support import ROBOT_DATA

JOINTS = ["slew", "wrist"]
MODES = ("torque", "position", "velocity")
NO_ACCELERATION_LIMITS = {"robots[*].base.acceleration_limit": None, "robots[*].base.yaw_acceleration_limit": None}


@pytest.fixture
def solo(tmp_path):
    def plant(changes=None, base="planar"):
        robot = rod(tmp_path, 1.0, [0, 0], base).to_dict()["robots"][0] | {"name": "solo"}
        return DrivenPlant(coop.load_scenario({"duration": 10.0, "robots": [robot]}, changes))

    return plant


def run_for(plant, seconds, each_tick=lambda: None):
    warnings = []
    for _ in range(round(seconds * plant.rate)):
        each_tick()
        warnings += plant.tick()
    return warnings


@pytest.mark.parametrize("base", ["planar", "differential"])
@pytest.mark.parametrize("mode", MODES)
def test_a_base_drives_round_a_circle_while_its_arm_follows_a_trajectory(solo, mode, base):
    plant = solo({"robots[0].actuators.mode": mode} | NO_ACCELERATION_LIMITS, base)
    start = plant.true_q.copy()
    plant.arms["/solo"].take_trajectory(JOINTS[::-1], [Waypoint(0.8, [0.3, -0.4], [0, 0])], 0.0, 0.0)
    assert not run_for(plant, 1.2, lambda: plant.bases["/solo"].take_twist([0.2, 0, 0.5], plant.t, plant.t))
    expected = [0.4 * np.sin(0.6), 0.4 * (1 - np.cos(0.6)), 0.6, -0.4, 0.3]
    assert plant.true_q - start == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("base", ["planar", "differential"])
def test_a_step_to_full_speed_is_ramped_within_the_limits_and_not_made_up(solo, base):
    plant = solo(base=base)
    start = plant.true_q[0]
    run_for(plant, 2.0, lambda: plant.bases["/solo"].take_twist([1.0, 0, 0], plant.t, plant.t))
    assert plant.true_q[0] - start == pytest.approx(2.0 - 1.0**2 / (2 * 0.99 * 0.8), abs=1e-3)
    assert plant.finish([]).summary.feasible


def test_a_stream_of_twists_is_followed_without_its_steps_or_a_lag(solo):
    """At 100 Hz and 4 m/s², with jitter and a stall. A staircase would give 6 m/s², and a lag of 2.5 mm."""
    plant = solo(NO_ACCELERATION_LIMITS | {"robots[0].base.speed_limit": None})
    start = plant.true_q[0]
    arrivals = np.arange(200) / 100 + np.random.default_rng(0).uniform(-0.002, 0.002, 200)
    arrivals[70:75] = arrivals[75]
    speeds = []
    k = 0
    while plant.t < 1.0:
        while arrivals[k] <= plant.t + 0.5 / plant.rate:
            plant.bases["/solo"].take_twist([4.0 * (k + 0.5) / 100, 0, 0], plant.t, arrivals[k])
            k += 1
        plant.tick()
        speeds.append(plant.observe().v[0])
    assert np.diff(speeds[100:]) * plant.rate == pytest.approx(4.0, rel=0.1)
    assert plant.true_q[0] - start == pytest.approx(4.0 * plant.t**2 / 2, abs=2e-3)


def test_light_wrists_turn_a_large_object_as_they_are_told():
    """Both arms hold a pane on the axis of their last joints, which have a thousandth of its inertia."""
    robots = [
        {"model": "irb1600", "q": [0, 0.3, 0.4, 0, -0.7, 0], "grasp": {"position": [x, 0, 0], "rpy": [0, 0, yaw]}}
        | {"base": {"mass": 300.0}}
        for x, yaw in ((-1.0, 0.0), (1.0, np.pi))
    ]
    pane = {"mass": 10.0, "size": [2.0, 1.0, 0.01], "position": [0, 0, 0.8]}
    plant = DrivenPlant(coop.load_scenario({"duration": 1.0, "object": pane, "robots": robots}))
    for arm, turn in zip(plant.arms.values(), (0.3, -0.3)):
        goal = arm.measured()[0] + turn * np.eye(6)[-1]
        arm.take_trajectory(arm.names, [Waypoint(0.5, goal)], 0.0, 0.0)  # at a steady speed: all is left to feedback
    run_for(plant, 0.8)
    assert np.abs(pin.log3(plant.observe().rotation)) == pytest.approx([0.3, 0, 0], abs=1e-4)


def test_pads_that_lose_their_object_stay_calm():
    plant = DrivenPlant(coop.load_scenario("squeezed_carry", {"controller.squeeze": 5.0}))
    run_for(plant, 0.6)
    assert not plant.has_failed and np.abs(plant.observe().v).max() < 0.01


def test_torques_act_as_they_are_until_they_are_stale(solo):
    plant = solo({"robots[0].base": {"type": "fixed"}})
    inertia = plant.team.robots[0].mass_matrix(plant.true_q)
    acceleration = np.array([0.0, 1.0])
    plant.arms["/solo"].take_direct(inertia @ acceleration, 0.0)
    assert not run_for(plant, 0.5) and plant.takes_torques
    assert plant.true_q == pytest.approx(acceleration * 0.5**2 / 2, abs=1e-6)
    assert run_for(plant, 0.5) == ["the arm of /solo has had no command for 0.5 s, so it stops"]
    assert np.abs(plant.observe().v).max() < 1e-6 and plant.true_q[1] < 0.15


def test_a_position_stays_and_a_velocity_goes_stale(solo):
    plant = solo({"robots[0].actuators.mode": "position", "robots[0].base.mode": "velocity"})
    plant.arms["/solo"].take_direct([0.1, 0.2], 0.0)
    plant.bases["/solo"].take_direct([0.0, 0.1, 0.0], 0.0)
    assert run_for(plant, 1.5) == ["the base of /solo has had no command for 0.5 s, so it stops"]
    assert plant.true_q[1:] == pytest.approx([0.05 + 0.1**2 / (2 * 0.7 * 0.8), 0, 0.1, 0.2], abs=1e-3)


def test_a_base_with_no_mass_stays_still_under_an_arm_that_takes_torques(solo):
    plant = solo({"robots[0].base.mass": 1e-3})
    run_for(plant, 0.4, lambda: plant.arms["/solo"].take_direct([0.02, 0.0], plant.t))
    assert plant.true_q[3] > 0.05 and abs(plant.true_q[2]) < 1e-3


def test_a_stamp_counts_towards_staleness(solo):
    plant = solo()
    run_for(plant, 0.6)
    with pytest.raises(coop.InputError, match="stale"):
        plant.bases["/solo"].take_twist([0.1, 0, 0], 0.05, plant.t)
    with pytest.raises(coop.InputError, match="in the past"):
        plant.arms["/solo"].take_trajectory(JOINTS, [Waypoint(0.1, [0, 0])], 0.2, plant.t)
    plant.bases["/solo"].take_twist([0.1, 0, 0], 0.2, plant.t)
    assert len(run_for(plant, 0.12)) == 1


@pytest.mark.parametrize("name", ["unknown_payload", "motor_lag", "squeezed_carry", "slung_load", "paper_carry"])
def test_with_no_command_a_team_holds_still(name):
    plant = DrivenPlant(coop.load_scenario(name, {"controller.delay": 0.02}))
    start = plant.true_q.copy()
    holding = plant.torque.copy()
    run_for(plant, 0.5)
    assert plant.true_q == pytest.approx(start, abs=1e-3)
    assert plant.torque == pytest.approx(holding, abs=1.0)


@pytest.mark.parametrize(("name", "why"), [("elastic_joints", "elastic joints"), ("flexible_pair", "flexible links")])
def test_a_robot_that_bends_needs_servos(name, why):
    with pytest.raises(coop.InputError, match=f"{why}; set robots.0..actuators.mode"):
        DrivenPlant(coop.load_scenario(name, {"robots[*].actuators.mode": "torque"}))


def test_an_arm_grips_only_at_its_grasp_and_only_once():
    plant = DrivenPlant(coop.load_scenario("table_to_table", {"robots[*].grasp.time": 0.1, "simulation.judge": False}))
    start = plant.true_q.copy()
    run_for(plant, 0.2)
    assert plant.true_q == pytest.approx(start, abs=1e-6) and not plant.observe().holding.any()
    with pytest.raises(coop.InputError, match=r"within 0\.005 m"):
        plant.grippers.grip(0)

    plant = DrivenPlant(coop.load_scenario("lost_grasp", {"simulation.judge": False}))
    plant.tick()
    plant.grippers.release(0)
    with pytest.raises(coop.InputError, match="only once"):
        plant.grippers.grip(0)
    plant.tick()
    grasps = plant.finish([]).scenario.grasps.values()
    assert [grasp.release_time for grasp in grasps] == [0.004] + [None] * (len(grasps) - 1)


@pytest.mark.parametrize(
    ("names", "points", "why"),
    [
        (["slew"], [Waypoint(1, [0])], "omits or repeats"),
        (["slew", "slew"], [Waypoint(1, [0, 0])], "omits or repeats"),
        ([], [], "no points, and does not stop"),
        (JOINTS, [Waypoint(1, [0, 0]), Waypoint(1, [0, 0])], "must increase"),
        (JOINTS, [Waypoint(1, [], [0, 0])], "positions has 0 numbers"),
        (JOINTS, [Waypoint(1, [0, 0], [0])], "velocities has 1 numbers"),
        (JOINTS, [Waypoint(1, [0, 0], [0, 0], [0, np.nan])], "nan for wrist"),
        (JOINTS, [Waypoint(1, [0, 0], [0, 3e-6])], "exactly 0"),
    ],
)
def test_a_trajectory_that_ros2_control_would_reject_is_refused(names, points, why):
    with pytest.raises(coop.InputError, match=why):
        read_waypoints(JOINTS, names, points)


@pytest.mark.parametrize(("given", "at_a_quarter"), [(1, 1 / 4), (2, 5 / 32), (3, 53 / 512)])
def test_interpolation_is_linear_cubic_or_quintic(given, at_a_quarter):
    times, states = read_waypoints(["j"], ["j"], [Waypoint(2.0, *[[1.0], [0.0], [0.0]][:given])])
    motion = joint_motion(5.0 + times, states, 5.0, np.zeros((3, 1)))
    assert motion.at(5.5)[0] == pytest.approx([at_a_quarter])
    assert motion.at(8.0).tolist() == [[1], [0], [0]]


def test_each_piece_has_the_degree_that_its_own_ends_allow():
    points = [Waypoint(1, [1], [0], [0]), Waypoint(2, [2], [0]), Waypoint(3, [3]), Waypoint(4, [4], [0], [0])]
    motion = joint_motion(*read_waypoints(["j"], ["j"], points), 0.0, np.zeros((3, 1)))
    assert [motion.at(k + 0.25)[0, 0] - k for k in range(4)] == pytest.approx([53 / 512, 5 / 32, 1 / 4, 1 / 4])


def test_a_spike_is_not_compared_with_a_run_that_had_no_commands(tmp_path):
    """The spike of a step in cmd_vel falls between two samples."""
    scenario = rod(tmp_path, 1.0, [0, 0], duration=0.6, simulation={"output_step": 0.1})
    plant = DrivenPlant(scenario.replace(NO_ACCELERATION_LIMITS))
    run_for(plant, 0.52)
    for base in plant.bases.values():
        base.take_twist([0.5, 0, 0], plant.t, plant.t)
    run_for(plant, 0.08)
    result = plant.finish([])
    assert plant.done and result.summary.peak_base_force > 2 * np.abs(result.tau).max()
    assert "converge" not in " ".join(result.summary.warnings)


def test_names_are_made_legal_and_must_stay_apart(tmp_path):
    def names(first, second):
        scenario = rod(tmp_path, 1.0, [0, 0]).replace({"robots[0].name": first, "robots[1].name": second})
        return [robot.namespace for robot in name_team(coop.Team(scenario))[0]]

    assert names("_a--b é", "ロボ") == ["/a_b", "/robot"]
    with pytest.raises(coop.InputError, match="'a b' and 'a-b' would both be /a_b"):
        names("a b", "a-b")
    with pytest.raises(coop.InputError, match="the object and 'object!' would both be /object"):
        names("object!", "b")


def test_the_description_and_the_frames_are_those_of_the_simulated_robot():
    robot = {
        "name": "panda",
        "model": str(ROBOT_DATA / "panda_description/urdf/panda.urdf"),
        "tool": "panda_rightfinger",
        "q": [0.1, -0.5, 0.2, -2.0, 0.3, 1.5, 0.4, 0.02],
        "tool_offset": [0.0, 0.01, 0.05],
        "base": {"mass": 50.0, "pose": [1.0, 2.0, 0.7], "mount": [0.1, 0.0, 0.3], "odometry": {"scale": 1.2}},
    }
    plant = DrivenPlant(
        coop.load_scenario({"duration": 1.0, "robots": [robot], "object": {"mass": 0.1, "size": [0.1, 0.1, 0.1]}})
    )
    run_for(plant, 0.2, lambda: plant.bases["/panda"].take_twist([0.2, 0.1, 0.3], plant.t, plant.t))
    (names,) = plant.robots
    q = plant.true_q
    X_WT = names.model.tool_pose(q).homogeneous

    tree = FrameTree(plant)
    parents = {transform.child: transform for transform in (*tree.fixed(), *tree.moving())}
    frame = names.arms[0].tool_frame
    X = np.eye(4)
    while frame != "world":
        X = parents[frame].X @ X
        frame = parents[frame].parent
    assert np.abs(X - X_WT).max() < 1e-9 < 1e-3 < np.abs(parents["panda/odom"].X - np.eye(4)).max()

    model = pin.buildModelFromXML(robot_urdf(names), pin.JointModelPlanar())
    data = model.createData()
    joints = np.r_[q[:2], np.cos(q[2]), np.sin(q[2]), q[3:]]
    pin.framesForwardKinematics(model, data, joints)
    assert data.oMf[model.getFrameId(names.model.tool, pin.BODY)].homogeneous == pytest.approx(X_WT)
    gravity = plant.team.coupling(coop.State(q, 0 * q)).gravity
    assert pin.computeGeneralizedGravity(model, data, joints)[3:] == pytest.approx(gravity[3:], abs=1e-9)
    assert pin.buildModelFromXML(object_urdf(plant.team)).inertias[0].mass == 0.1


def test_a_late_clock_catches_up_or_gives_up_and_says_so(monkeypatch):
    pacer = pacing.Pacer(speed=2.0, start=100.0)
    monkeypatch.setattr(pacing.time, "monotonic", lambda: 101.05)
    pacer.give_up_lag(2.0, slack=0.2)
    assert pacer.due(2.0) == 101.0 and not pacer.new_complaint(2.0)
    assert not pacer.complaint(2.0)
    pacer.give_up_lag(1.0, slack=5.0)
    assert pacer.due(2.0) == 101.0 and "up to 1.1 s late" in pacer.complaint(1.0)
    pacer.give_up_lag(1.0, slack=0.2)
    assert pacer.due(2.0) == pytest.approx(101.55)
    assert "lost 0.55 s" in pacer.new_complaint(1.0) and not pacer.new_complaint(1.0)


@pytest.mark.parametrize(
    ("given", "added", "is_open"),
    [
        ({}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
        ({"ROS_DISTRO": "humble"}, {"ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, {}, True),
        ({"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, {}, True),
    ],
)
def test_discovery_stays_on_this_machine_unless_the_environment_says_otherwise(given, added, is_open):
    environment = dict(given)
    assert bool(confine_discovery(environment)) == is_open
    assert environment == given | added


def test_the_command_says_how_to_get_rclpy_and_refuses_bad_options(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert "setup.bash" in cli("ros", "paper_carry", code=2).stderr
    for option, value in (("--speed", "0"), ("--speed", "nan"), ("--wait", "-1")):
        assert option in cli("ros", "paper_carry", option, value, code=2).stderr
    assert not list(tmp_path.iterdir())
