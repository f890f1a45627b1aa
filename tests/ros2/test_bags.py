"""A ROS 2 bag of commands, read back, and replayed on the node's plant."""

import collections
import itertools
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from scipy.interpolate import CubicHermiteSpline

import coop
from coop.reference.planned_motion import PlannedMotion
from coop.views.ros import write_bag
from tests.planning.porters import HEIGHT, rod
from tests.ros2.replay import largest_gap, read, replay, seconds

QUICK = {"simulation.judge": False}


def by_topic(bag):
    topics = collections.defaultdict(list)
    for time, topic, message in read(bag):
        topics[topic].append((time, message))
    return topics


def assert_controller_accepts(trajectory):
    """The conditions of joint_trajectory_controller's validate_trajectory_msg, in Jazzy."""
    count = len(trajectory.joint_names)
    assert count and seconds(trajectory.header.stamp) == 0
    assert (np.diff([seconds(point.time_from_start) for point in trajectory.points]) > 0).all()
    for point in trajectory.points:
        assert len(point.positions) == len(point.velocities) == count
        assert len(point.accelerations) in (0, count) and not len(point.effort)
    assert not trajectory.points[-1].velocities.any()


def driven_to(start, commands):
    """The pose of a base that holds each twist until the next."""
    X = pin.SE3(pin.rpy.rpyToMatrix(0, 0, start[2]), np.array([*start[:2], 0]))
    for (time, message), (end, _) in itertools.pairwise(commands):
        twist = message.twist
        X = X * pin.exp6((end - time) * np.array([twist.linear.x, twist.linear.y, 0, 0, 0, twist.angular.z]))
    return [*X.translation[:2], pin.rpy.matrixToRpy(X.rotation)[2]]


def test_a_bag_holds_the_plan_after_a_lead_in(tmp_path):
    plan = coop.plan(rod(tmp_path, 1.0, [0, 0], goal={"position": [1.5, 0.6, HEIGHT], "rpy": [0, 0, 0.8]}))
    result = coop.load_result(plan.save(tmp_path / "plan"))
    assert write_bag(result, tmp_path / "bag").warnings == []
    topics = by_topic(tmp_path / "bag")
    assert topics["/coop/about"][0][0] == 0 and "open loop" in topics["/coop/about"][0][1].data
    for name, q in (("rear", result.q_desired[:, :5]), ("front", result.q_desired[:, 5:])):
        ((start, trajectory),) = topics[f"/{name}/joint_trajectory"]
        commands = topics[f"/{name}/cmd_vel"]
        assert start == commands[0][0] == 2.0
        assert_controller_accepts(trajectory)
        assert trajectory.joint_names == ["slew", "wrist"] and len(trajectory.points[0].accelerations) == 2
        positions = np.array([point.positions for point in trajectory.points])
        assert positions[: len(q) - 1] == pytest.approx(q[:-1, 3:], abs=1e-9)
        assert driven_to(q[0], commands) == pytest.approx(q[-1, :3], abs=1e-6)
        assert not any(seconds(message.header.stamp) for _, message in commands)
        ((_, path),) = topics[f"/{name}/path"]
        end = path.poses[-1].pose
        assert [end.position.x, end.position.y, 2 * np.arcsin(end.orientation.z)] == pytest.approx(q[-1, :3])
    assert largest_gap(replay(plan.scenario, tmp_path / "bag"), result) < 5e-3


@pytest.mark.parametrize("name", ["table_to_table", "corridor_corner"])
def test_a_replay_repeats_a_plan_that_is_abrupt(tmp_path, name):
    """The first has no acceleration limit, and reverses 8 m/s² within 25 ms. The second spins its wheeled bases so."""
    plan = coop.plan(name)
    write_bag(plan.result, tmp_path / "bag")
    replayed = replay(plan.scenario, tmp_path / "bag")
    assert largest_gap(replayed, plan.result) < 5e-3
    assert replayed.summary.feasible or name == "table_to_table"


@pytest.mark.parametrize(
    ("times", "grips"),
    [
        ({"time": 1.0, "release_time": 2.0}, [(3.0, True), (4.0, False)]),
        ({"time": 1.5, "release_time": 2.0}, []),
        ({"time": 1.0}, []),
    ],
    ids=["as planned", "grips late", "never lets go"],
)
def test_a_bag_has_a_whole_plan_only_with_its_grips(tmp_path, times, grips):
    """The run is shorter than the plan, which stands still, and holds the rod from 1 s to 2 s."""
    scenario = rod(tmp_path, 1.0, [0, 0], duration=0.05)
    start = coop.simulate(scenario.replace(QUICK))
    joints = np.zeros((3, 4, 10))
    joints[0] = start.q[0]
    pose = np.zeros((3, 4, 7))
    pose[0] = [0, 0, HEIGHT, 0, 0, 0, 1]
    plan = PlannedMotion(start.joint_names.tolist(), np.arange(4.0), joints, pose, held=(1.0, 2.0))
    (tmp_path / "motion.npz").write_bytes(plan.to_bytes())
    changes = {f"robots[*].grasp.{key}": time for key, time in times.items()}
    changes["reference"] = {"type": "plan", "motion": str(tmp_path / "motion.npz")}
    write_bag(coop.simulate(scenario.replace(QUICK | changes)), tmp_path / "bag")
    topics = by_topic(tmp_path / "bag")
    assert [(time, grip.data) for time, grip in topics["/rear/grip"]] == grips
    assert (topics["/rear/cmd_vel"][-1][0] == 5.0) == bool(grips)


def test_a_simulated_motion_ends_at_exact_rest(cli, tmp_path):
    cli("run", Path(__file__).with_name("unplanned.toml"), "--set", "simulation.judge=false", "--no-report")
    assert coop.load_result(tmp_path / "results/unplanned").v[-1].any()
    printed = cli("view", "results/unplanned", "--ros", "bag", "--unstamped").stderr
    assert "open loop" in printed and "internal force" in printed and "at rest" not in printed
    topics = by_topic(tmp_path / "bag")
    for name in ("rear", "front"):
        assert_controller_accepts(topics[f"/{name}/joint_trajectory"][0][1])
        last = topics[f"/{name}/cmd_vel"][-1][1]
        assert last.__msgtype__ == "geometry_msgs/msg/Twist" and last.linear.x == last.angular.z == 0


def test_a_run_that_ends_moving_is_braked_on_its_path_and_other_files_are_kept(tmp_path):
    reference = {"type": "formula", "position": ["0.2*t*t", 0, 0]}
    scenario = rod(tmp_path, 1.0, [0, 0], "differential", reference=reference)
    result = coop.simulate(scenario.replace(QUICK | {"robots[0].name": "2 b", "simulation.output_step": 0.25}))
    for _ in range(2):
        warnings = " ".join(write_bag(result, tmp_path / "bag").warnings)
    assert "does not end at rest" in warnings and "/robot_2_b" in warnings
    topics = by_topic(tmp_path / "bag")
    assert_controller_accepts(topics["/robot_2_b/joint_trajectory"][0][1])
    commands = topics["/robot_2_b/cmd_vel"]
    speeds = [message.twist.linear.x for _, message in commands]
    assert speeds[-1] == 0 and np.abs(np.diff(speeds)).max() / 0.01 < 0.6
    assert driven_to(result.q[0], commands) == pytest.approx(result.q[-1, :3], abs=1e-6)
    with pytest.raises(coop.InputError, match="name a new folder"):
        write_bag(result, tmp_path)


def test_a_long_trajectory_keeps_only_the_points_that_interpolation_needs(tmp_path):
    changes = QUICK | {"duration": 12.0, "reference.times": [11.0], "controller.rate": None}
    result = coop.simulate(coop.load_scenario(Path(__file__).with_name("unplanned.toml"), changes))
    write_bag(result, tmp_path / "bag")
    ((_, trajectory),) = by_topic(tmp_path / "bag")["/rear/joint_trajectory"]
    assert_controller_accepts(trajectory)
    points = trajectory.points
    times = [seconds(point.time_from_start) for point in points]
    spline = CubicHermiteSpline(times, [point.positions for point in points], [point.velocities for point in points])
    assert len(points) < 200 and np.ptp(result.q[:, 3:9], axis=0).max() > 0.1
    assert spline(result.t) == pytest.approx(result.q[:, 3:9], abs=1e-6)


def test_each_arm_has_a_trajectory_of_its_own(tmp_path):
    result = coop.simulate(coop.load_scenario("two_arm_carry", QUICK | {"duration": 0.1}))
    write_bag(result, tmp_path / "bag")
    topics = by_topic(tmp_path / "bag")
    left, right = (topics[f"/robot/{arm}/joint_trajectory"][0][1].joint_names for arm in ("left", "right"))
    assert [f"robot/{name}" for name in left + right] == result.joint_names[3:].tolist()
    assert all(name.startswith("right") for name in right) and "lift" in left


def test_a_replay_picks_up_with_pads_and_lets_go(tmp_path):
    times = {"robots[*].grasp.time": 0.8, "robots[*].grasp.release_time": 3.4, "duration": 3.8}
    lift = {"reference.times": [1.3, 2.1, 2.9], "reference.positions": [[0, 0, 0], [0, 0, 0.05], [0, 0, 0]]}
    scenario = coop.load_scenario("table_to_table", QUICK | times | lift)
    result = coop.simulate(scenario)
    assert "squeeze" in " ".join(write_bag(result, tmp_path / "bag").warnings)
    grips = [(time, grip.data) for time, grip in by_topic(tmp_path / "bag")["/left/grip"]]
    assert grips == [(2.8, True), (pytest.approx(5.4, abs=0.002), False)]
    replayed = replay(scenario.replace({"robots[*].grasp.release_time": 1.0}), tmp_path / "bag")
    assert largest_gap(replayed, result) < 5e-3
    before_landing = [event.kind for event in replayed.summary.events if event.time < 2.8]
    assert before_landing == ["grasp", "grasp", "lift_off"]
    assert replayed.scenario.grasps["left"].release_time == pytest.approx(3.4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"robots[*].actuators.mode": "position", "robots[0].base.mode": "velocity"},
        {"robots[0].grasp": {"type": "compliant", "stiffness": 2e4, "damping": 200.0}},
    ],
    ids=["torques", "servos", "compliant"],
)
def test_the_force_that_it_foretells_is_that_of_a_replay_with_wrong_odometry(tmp_path, changes):
    reference = {"type": "waypoints", "times": [1.5], "positions": [[0.5, 0, 0]]}
    scenario = rod(
        tmp_path, 1.0, [0, 0], reference=reference, duration=4.0, controller={"type": "kinematic", "rate": 100}
    )
    scenario = scenario.replace(QUICK | changes)
    note = write_bag(coop.simulate(scenario), tmp_path / "bag").note
    assert float(note.partition("strays by ")[2].split()[0]) == pytest.approx(5.0, rel=0.01)
    replayed = replay(scenario.replace({"robots[1].base.odometry.scale": 1.01}), tmp_path / "bag")
    force = np.linalg.norm(replayed.internal_wrench[-1, 0, :3])
    assert float(note.partition("about ")[2].split()[0]) == pytest.approx(force, rel=0.06)


def test_it_says_so_if_nothing_yields(tmp_path):
    reference = {"type": "waypoints", "times": [1.0], "positions": [[0.1, 0, 0]]}
    changes = {"robots[*].actuators.mode": "velocity", "object.internal_force_limit": 500.0}
    scenario = rod(tmp_path, 1.0, [0, 0], reference=reference, controller={"type": "kinematic"})
    advice = write_bag(coop.simulate(scenario.replace(QUICK | changes)), tmp_path / "bag")
    assert "no servo yields" in advice.note and "internal_force_limit" in " ".join(advice.warnings)
