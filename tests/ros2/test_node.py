"""`coop ros` on a real rclpy, from other processes. No test depends on how quick the machine is."""

import json
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.views.ros import write_bag
from tests.planning.porters import HEIGHT, REACH, rod
from tests.ros2 import isolation
from tests.ros2.replay import largest_gap
from tests.support import ROOT

PATIENT = ("--wait", "inf")
QUICK = ("--lockstep", "--speed", "inf", *PATIENT)
HUNG = 900  # s


@pytest.fixture(scope="module", autouse=True)
def needs_ros(tmp_path_factory):
    """.ci/run sets COOP_NEEDS_ROS, so that these are not skipped."""
    if obstacle := isolation.obstacle(tmp_path_factory.mktemp("ros")):
        (pytest.fail if os.environ.get("COOP_NEEDS_ROS") else pytest.skip)(f"no rclpy in a namespace: {obstacle}")


@pytest.fixture
def run(tmp_path):
    def run_module(module, *arguments):
        command = isolation.isolated(sys.executable, "-m", f"tests.ros2.{module}", *arguments)
        environment = isolation.environment(tmp_path)
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=HUNG)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run_module


@pytest.fixture
def talk(run, tmp_path):
    """Run the node on a scenario, with a client. Returns what that saw, and the result."""

    def talk_to_node(client, scenario, *options):
        if isinstance(scenario, coop.Scenario):
            (tmp_path / "s.toml").write_text(scenario.to_toml())
            scenario = "s.toml"
        seen = run("clients", client, scenario, "--out", "out", *options)
        assert seen["code"] == 0 and "Traceback" not in seen["log"], seen["log"]
        return seen, coop.load_result(tmp_path / "out")

    return talk_to_node


def test_the_example_carries_the_object_to_its_goal(talk, tmp_path):
    """As in docs/guides/run_a_ros_node.md, but in lockstep."""
    seen, result = talk("example", ROOT / "examples/ros/carry.toml", *QUICK)
    assert np.linalg.norm(result.object_position[-1] - [0.8, 0.3, 0.9]) < 5e-3
    assert result.t[-1] == pytest.approx(5.0) and result.summary.on_target and result.summary.feasible
    assert result.summary.warnings == []
    assert seen["controller"] == 0 and "other machines" not in seen["log"]
    assert (tmp_path / "out/report.html").exists()


def test_the_guides_drifting_base_arrives_with_an_internal_force(talk):
    guide = (ROOT / "docs/guides/run_a_ros_node.md").read_text(encoding="utf-8")
    _, harder = re.findall(r"^coop ros (.*)", guide, re.M)
    scenario, *options = shlex.split(harder)
    _, result = talk("example", ROOT / scenario, *options, "--no-report")
    assert result.summary.on_target
    assert result.summary.peak_internal_force > 50


def test_a_bag_that_is_played_into_the_node_repeats_its_plan(talk, tmp_path):
    goal = {"position": [1.5, 0.6, HEIGHT], "rpy": [0, 0, 0.8]}
    plan = coop.plan(rod(tmp_path, 1.0, [0, 0], "differential", goal=goal))
    plan.save(tmp_path / "plan")
    write_bag(plan.result, tmp_path / "bag")
    _, result = talk("bag", "plan/planned.toml", "--set", "controller.rate=100", "--no-report", *QUICK)
    assert largest_gap(result, plan.result) < 5e-3
    assert np.linalg.norm(result.object_position[-1] - [1.5, 0.6, HEIGHT]) < 5e-3


def test_bad_messages_are_refused_and_a_stale_base_stops(talk, tmp_path):
    robot = rod(tmp_path, 1.0, [0, 0]).to_dict()["robots"][0] | {"name": "solo", "q": [0.5, -0.2]}
    robot["base"]["pose"] = [1.0, 2.0, np.pi / 2]
    body = {"mass": 0.5, "size": [0.1, 0.1, 0.1], "com": [0.0, 0.0, 0.02]}
    scenario = coop.load_scenario({"duration": 3000.0, "object": body, "robots": [robot], "controller": {"rate": 100}})
    seen, result = talk("careless", scenario, "--no-report", *PATIENT)

    assert seen["clock before"] == 0
    warnings = "\n".join(result.summary.warnings)
    assert warnings.count("refused a message") == 5 and "interrupted" in warnings and "taken as now" in warnings
    assert "at t = 0.500 s the base of /solo has had no command" in warnings
    assert "nothing listens to /cmd_vel" in warnings and "cuts it short" in warnings
    assert "/solo/cmd_vel: it changes faster than the base's acceleration limit" in warnings
    lost_to_ramp = 0.2**2 / (2 * 0.99 * 0.8)
    braking_distance = 0.2**2 / (2 * 0.7 * 0.8)
    y_end = 2.0 + 0.2 * 0.5 - lost_to_ramp + braking_distance
    assert result.q[-1] == pytest.approx([1.0, y_end, np.pi / 2, 0.5, -0.2], abs=1e-3)
    assert np.abs(result.v[-1]).max() < 1e-4 and result.summary.checks

    t, x, y, _, ahead, left, _ = np.transpose(seen["odometry"])
    assert seen["odometry frames"] == ["solo/odom", "solo/base_footprint"]
    assert y == pytest.approx(np.interp(t, result.t, result.q[:, 1]), abs=1e-9) and x == pytest.approx(1, abs=1e-3)
    assert ahead == pytest.approx(np.interp(t, result.t, result.v[:, 1]), abs=1e-3) and np.abs(left).max() < 1e-2
    assert seen["joints"] == [["slew", "wrist"], [0.5, -0.2]]
    assert seen["wrench"] == ["solo/hand", pytest.approx([0, 0, -0.5 * 9.81])]
    tool = [1 - REACH * np.sin(0.5), 2 + REACH * np.cos(0.5), HEIGHT]
    assert seen["pose"] == ["world", pytest.approx(tool), [0, 0, 0, 1]]
    assert list(pin.buildModelFromXML(seen["description"]).names)[1:] == ["slew", "wrist"]


def test_each_of_two_arms_has_its_topics(talk):
    scenario = coop.load_scenario("two_arm_carry", {"robots[0].name": "2 arms", "duration": 1.2})
    seen, result = talk("two_arms", scenario, "--unstamped", "--no-report", *QUICK)
    moved = dict(zip(result.joint_names, result.q[-1] - result.q[0]))
    right = np.char.startswith(result.joint_names, "2 arms/right")
    assert "/robot_2_arms" in seen["log"]
    assert [event.text for event in result.summary.events] == ["2 arms/right lets go"]
    assert [moved["2 arms/lift"], moved["2 arms/base_x"]] == pytest.approx([0.05, 0.12], abs=3e-3)
    assert not result.tau[:, right].any() and np.ptp(result.q[:, right], axis=0).max() > 0.5


def test_with_no_command_it_holds_still_and_says_if_it_is_late(talk, tmp_path):
    scenario = rod(tmp_path, 1.0, [0, 0], duration=4.0)
    seen, result = talk("silent", scenario, "--wait", "0.1", "--speed", "1e6", "--no-report")
    assert np.abs(result.q - result.q[0]).max() < 1e-3
    warnings = "\n".join(result.summary.warnings)
    assert "no command" in warnings and "could not keep pace" in warnings
    assert "[coop]: the node could not keep pace" in seen["log"]


def test_the_transforms_reach_their_topics(run):
    sent = run("stand_in_tf")
    team = coop.Team(coop.load_scenario("wheeled_corner"))
    parents = {child: (parent, pin.XYZQUATToSE3(pose)) for parent, child, pose in sent["/tf"] + sent["/tf_static"]}
    frame = f"{team.robots[0].name}/{team.robots[0].tool}"
    X = pin.SE3.Identity()
    while frame != "world":
        frame, X_parent = parents[frame]
        X = X_parent * X
    assert X.homogeneous == pytest.approx(team.robots[0].tool_pose(team.start.q[team.slices[0]]).homogeneous)
