"""The whole job, from parked robots to their retreat. What is asserted is read off the simulated run."""

import json
import math
import time

import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

import coop
from coop.model.team import Team
from tests.planning.porters import wall
from tests.support import ROOT

FAULTS = ROOT / "tests" / "faults"
LIMITS = {"speed_limit": 1.0, "acceleration_limit": 0.8, "yaw_speed_limit": 1.0, "yaw_acceleration_limit": 1.5}
BASE = {"mass": 300.0, "size": [0.9, 0.7, 0.3], "mount": [0, 0, 0.3], **LIMITS}
TIMES = {"time": 1.0, "release_time": 2.0}
FOLDED = [0.0, -0.7, 0.8, 0.0, 0.6, 0.0]
PARKED = [[-2.5, -1.5, 1.0], [2.2, 1.8, 3.0]]
VIA = [0.2, 1.0, 1.0]
GOAL = [0.0, 2.0, 0.71]


def beam(bases=("planar", "planar"), parked=(None, None), q=None, grasp=TIMES, **tables):
    """Two robots are to take a beam from one table to a lower one."""
    robots = [
        {
            "name": name,
            "model": "irb1600",
            "q": q,
            "torque_limits": [400.0, 800.0, 300.0, 40.0, 40.0, 20.0],
            "grasp": {"position": [0.7 * side, 0, 0], "rpy": [0, 0, math.pi * (side > 0)], **grasp},
            "base": {
                "type": base,
                "pose": pose,
                "mass": 300.0,
                "size": [0.9, 0.7, 0.3],
                "mount": [0, 0, 0.3],
                **LIMITS,
            },
        }
        for name, side, base, pose in zip(("west", "east"), (-1, 1), bases, parked)
    ]
    data = {
        "duration": 1.0,
        "object": {"mass": 6.0, "size": [1.4, 0.2, 0.02], "position": [0, 0, 0.81]},
        "obstacles": [wall("high", (-0.4, 0.4), (-0.2, 0.2), (0, 0.8)), wall("low", (-0.4, 0.4), (1.8, 2.2), (0, 0.7))],
        "goal": {"position": GOAL},
        "robots": robots,
    }
    return coop.load_scenario(data | tables)


def tool_gaps(result, k):
    """The distance of each tool from its grasp point, at a sample."""
    team = Team(result.as_run)
    R = Rotation.from_quat(result.object_quaternion[k])
    tools = [team.robots[g.robot].tool_pose(result.q[k, team.slices[g.robot]], g.arm) for g in team.grasps]
    points = result.object_position[k] + R.apply([grasp.position for grasp in team.grasps])
    return np.linalg.norm([tool.translation for tool in tools] - points, axis=1)


def during(plan, name):
    (part,) = (part for part in plan.parts if part.name == name)
    return (part.start <= plan.result.t) & (plan.result.t <= part.end)


@pytest.fixture(scope="module")
def whole():
    """A post stands between the differential robot and its grasp."""
    scenario = beam(("differential", "planar"), PARKED, FOLDED, TIMES | {"retreat": 0.25})
    obstacles = [*scenario.to_dict()["obstacles"], wall("post", (-2.1, -2.0), (-0.8, -0.7), (0, 2))]
    plan = coop.plan(scenario.replace({"goal.via": [{"position": VIA}], "obstacles": obstacles}))
    assert plan.found, plan.reason
    return plan


def test_the_parts_follow_each_other_and_fix_the_times_of_the_grasps(whole):
    names = ["approach", "reach", "grasp", "lift", "carry", "set down", "release", "retreat"]
    assert [part.name for part in whole.parts] == names
    assert [part.start for part in whole.parts] == [0, *(part.end for part in whole.parts[:-1])]
    assert whole.parts[-1].end == whole.duration
    for grasp in whole.scenario.grasps.values():
        assert (grasp.time, grasp.release_time) == (whole.parts[2].start, whole.parts[-1].start)
    summary = whole.result.summary
    assert (summary.verdict, summary.on_target, summary.feasible) == ("stable", True, True)
    assert whole.warnings == []


def test_the_robots_set_out_from_where_they_are_parked_and_back_off_at_the_end(whole):
    result = whole.result
    assert result.q[0].tolist() == [*PARKED[0], *FOLDED, *PARKED[1], *FOLDED]
    assert tool_gaps(result, np.flatnonzero(during(whole, "grasp"))[0]).max() < 1e-4
    assert tool_gaps(result, -1) == pytest.approx(0.25, abs=1e-3)
    assert np.abs(result.v[-1]).max() < 1e-3
    sideways = result.v[:, 1] * np.cos(result.q[:, 2]) - result.v[:, 0] * np.sin(result.q[:, 2])
    assert np.abs(sideways).max() < 1e-6


def test_the_object_rests_is_lifted_passes_its_via_and_is_set_down_softly(whole):
    position = whole.result.object_position
    assert np.abs(position[during(whole, "approach")] - [0, 0, 0.81]).max() < 1e-4
    assert np.abs(position[during(whole, "lift"), :2]).max() < 1e-4
    between_samples = make_interp_spline(whole.result.t, position)(np.arange(0, whole.duration, 1e-3))
    assert np.linalg.norm(between_samples - VIA, axis=1).min() < 1e-3
    assert position[-1] == pytest.approx(GOAL, abs=1e-3)
    assert np.abs(np.gradient(position[:, 2], whole.result.t)[during(whole, "set down")]).max() < 0.3
    assert any("plant.contact is switched on" in note for note in whole.notes)


def test_a_saved_job_runs_again_and_is_refused_from_another_start(whole, tmp_path):
    saved = coop.load_scenario(whole.save(tmp_path) / "planned.toml", {"simulation.judge": False})
    assert np.array_equal(coop.simulate(saved).q, whole.result.q)
    assert json.loads((tmp_path / "plan.json").read_text())["parts"] == [part._asdict() for part in whole.parts]
    assert np.load(tmp_path / "motion.npz")["format_version"] == 2
    for changes in ({"robots[0].base.pose[0]": -2.4}, {"robots[1].q[1]": -0.6}, {"robots[1].grasp.position[1]": 0.05}):
        with pytest.raises(coop.InputError, match="run coop plan again"):
            coop.simulate(saved.replace(changes))


def test_only_the_part_that_fails_is_slowed():
    """A law that lags passes a limit while it carries. The robots' own servos, which bring them there, do not."""
    scenario = beam(parked=[[-2.5, 0, 0], [2.5, 0, 3.1]], q=FOLDED, goal={"position": [0, 0.6, 1.0]}, grasp={"time": 1})
    right = coop.plan(scenario)
    lagging = coop.plan(scenario.replace({"controller.rate": 200, "controller.delay": 0.02}))
    assert lagging.found, lagging.reason
    assert lagging.parts[:3] == right.parts[:3]
    assert lagging.parts[-1].end - lagging.parts[-1].start > right.parts[-1].end - right.parts[-1].start
    assert any("the carry is slowed" in note and "in the carry, " in note for note in lagging.notes)


def test_a_failure_that_no_slowing_mends_names_its_part():
    push = {"on": "west/base_x", "force": 1000.0, "start": 0.1, "end": 0.2}
    changes = {"goal": {"position": [0, 0, 0.9]}, "plant": {"pushes": [push]}}
    plan = coop.plan(beam(parked=[[-1.9, 0, 0], [1.9, 0, 3.1]], q=FOLDED, grasp={"time": 1}, **changes))
    assert "in the approach, west" in plan.reason


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"object.position[2]": 0.85}, "0.04 m from high, and would fall"),
        ({"robots[0].base.pose": [0, 2, 0]}, "at the start, west/"),
        ({"goal.via": [{"position": [0, 2, 0.5]}]}, "at goal.via[0], object is"),
        ({"goal.via": [{"position": [0, 1, 3]}], "plan.time_limit": 2}, "holds the object at goal.via[0]"),
        (
            {"robots[*].base.type": "fixed", "robots[0].base.pose": [-1.5, 0, 0], "robots[1].base.pose": [1.5, 0, 3.1]}
            | {"goal.position": [0, 0.1, 0.81], "robots[1].grasp.retreat": 3.0},
            "east cannot stand 3 m off its grasp",
        ),
    ],
)
def test_a_job_that_cannot_be_done_says_why(changes, words):
    assert words in coop.plan(beam(q=FOLDED).replace(changes)).reason


def test_a_chosen_posture_is_how_a_robot_holds_and_not_where_it_is_parked():
    parked = [[-2.2, 0, 0], [2.2, 0, 3.1]]
    plan = coop.plan(
        beam(parked=parked, q=FOLDED, goal={"position": [0, 0, 0.9]}, grasp={"time": 1}, plan={"postures": 8})
    )
    assert plan.found, plan.reason
    assert plan.result.q[0].tolist() == [*parked[0], *FOLDED, *parked[1], *FOLDED]
    assert plan.trajectory.holding_joints[3:9] == pytest.approx(plan.choice.changes["robots[0].q"])


def test_a_branch_is_chosen_that_reaches_the_goal():
    """As written, the wrists would have to roll past the ends of their ranges."""
    scenario = beam(("fixed", "fixed"), [[-1.55, 0, 0], [1.55, 0, math.pi]], [0, 0.3, 0.4, 0, -0.7, 6.28], {})
    plan = coop.plan(scenario.replace({"goal": {"position": [0, 0, 0.9], "rpy": [1.2, 0, 0]}, "obstacles": None}))
    assert plan.found, plan.reason
    assert abs(plan.result.q[0, 5]) < 3.2 and plan.result.q[0, 11] == pytest.approx(6.28, abs=0.01)
    assert any("another start than the written one for west" in note for note in plan.notes)


def test_a_box_leaves_a_cubby_with_less_than_the_clearance_on_each_side():
    cubby = [
        wall("shelf", (0.5, 0.9), (-0.4, 0.4), (0, 0.655)),
        wall("top", (0.5, 0.9), (-0.4, 0.4), (0.945, 1.0)),
        wall("back", (0.78, 0.9), (-0.4, 0.4), (0.655, 0.945)),
    ]
    changes = {"obstacles": cubby, "goal.position": [0.6, 1.2, 0.9], "robots[0].base.type": "differential"}
    changes |= {f"robots[0].base.{key}": value for key, value in LIMITS.items()}
    changes |= {"robots[0].base.pose": [-1.5, 0.5, 1.0], "robots[0].arms[*].grasp.time": 1.0}
    plan = coop.plan(coop.load_scenario("two_arm_carry", changes))
    assert plan.found, plan.reason
    position = plan.result.object_position
    inside = (position[:, 0] > 0.35) & (np.abs(position[:, 1]) < 0.5) & (plan.result.t > plan.parts[3].start + 0.3)
    assert position[inside, 2].min() > 0.785 and position[inside, 2].max() < 0.82
    assert position[-1] == pytest.approx([0.6, 1.2, 0.9], abs=1e-3)


def test_one_arm_joins_and_leaves_while_the_other_holds():
    changes = {"goal.position": [1.2, 0, 0.85], "robots[0].base.speed_limit": 1.0, "controller.squeeze": 0}
    changes |= {f"robots[0].arms[0].grasp.{key}": value for key, value in TIMES.items()}
    plan = coop.plan(coop.load_scenario("two_arm_carry", changes))
    assert plan.found, plan.reason
    assert tool_gaps(plan.result, 0)[0] > 0.05
    assert tool_gaps(plan.result, -1) == pytest.approx([0.1, 0], abs=0.01)  # the law moves the shared base a little


def test_the_search_does_not_watch_the_clock(monkeypatch):
    scenario = coop.load_scenario("doorway", {"plan.time_limit": 1, "obstacles[0].position[1]": -2.0})
    reason = coop.plan(scenario).reason
    hours = iter(range(0, 10**12, 3600))
    for clock in ("monotonic", "perf_counter", "time", "process_time"):
        monkeypatch.setattr(time, clock, lambda: float(next(hours)))
    assert "% of the tries" in reason and coop.plan(scenario).reason == reason


def test_a_pane_leaves_its_rack_straight_out():
    plan = coop.plan(FAULTS / "plans/rack.toml")
    assert plan.found, plan.reason
    least = 2 * math.sqrt(0.995 / 0.5)
    assert least < plan.duration < 1.05 * least
    moved = plan.result.object_position - plan.result.object_position[0]
    assert np.abs(np.cross(moved, [0, -0.995, 0.105])).max() < 1e-4


def test_the_retreat_keeps_the_bases_within_their_limits():
    plan = coop.plan(FAULTS / "plans/release.toml")
    assert plan.found, plan.reason
    result = plan.result
    assert np.abs(np.gradient(result.v[:, [0, 1, 9, 10]], result.t, axis=0)).max() <= 0.2
    assert tool_gaps(result, -1) == pytest.approx(0.1, abs=1e-3)
    assert not any("does nothing" in warning for warning in plan.warnings)
