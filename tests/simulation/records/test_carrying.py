"""`s.reference.q`, `.v` and `.a` are joints that carry the object along its reference, whatever its kind."""

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.model.model import build
from coop.simulation.closed_loop import ClosedLoop
from coop.studies.batch.point_runner import PointRunner, Wanted
from tests.support import ROOT

FAULTS = ROOT / "tests/faults/defaults"
CURVE = {"type": "waypoints", "times": [2.5], "positions": [[0.8, 0.3, 0.05]], "rpy": [[0, 0, 0.3]]}
REFERENCES = {
    "curve": CURVE,
    "formula": {"type": "formula", "position": ["0.1*t", "0.02*cos(t)", "0.03*sin(3*t)"]},
    "offset": {"offset": [0.02, 0.01, -0.03], "offset_rpy": [0.05, 0, 0]},
}


class Follow(coop.Controller):
    def set_points(self, s):
        return s.servos.set_points(s.reference.q, s.reference.v)


def example(**changes):
    return coop.load_scenario(FAULTS / "stands_still.toml", {"simulation.judge": False, **changes})


def read(loop, t):
    loop.evaluate(t, loop.x)
    reference = loop.observation.reference
    return np.array([reference.q, reference.v, reference.a])


def test_the_manuals_example_follows_its_reference():
    """It lags by half a control period: 2 ms at 0.6 m/s."""
    assert "return s.servos.set_points(s.reference.q, s.reference.v)" in (ROOT / "docs/actuators.md").read_text()
    result = coop.simulate(example())
    assert result.object_position[-1] == pytest.approx([0.8, 0, 0.85], abs=1e-6)
    assert result.summary.max_error < 2e-3


@pytest.mark.parametrize("mode", ["position", "velocity"])
def test_wheeled_bases_follow_a_curve(mode):
    keys = {"reference": CURVE, "controller.rate": None, "robots[*].actuators.mode": mode}
    summary = coop.simulate(example(**keys), controller=Follow).summary
    assert max(summary.max_error, summary.max_angle_error) < 5e-3


@pytest.mark.parametrize("base", ["planar", "differential"])
@pytest.mark.parametrize("name", REFERENCES)
def test_the_tools_are_on_the_desired_object_also_after_the_runs_end(name, base):
    loop = ClosedLoop(build(example(reference=REFERENCES[name], **{"robots[*].base.type": base})))
    team, desired, h = loop.model.team, loop.observation.reference, 1e-5
    for t in (2 * h, 0.777, 4.2, 1.9):
        before, after = read(loop, t - h), read(loop, t + h)
        q, v, a = read(loop, t)
        assert (after[:2] - before[:2]) / (2 * h) == pytest.approx(np.array([v, a]), abs=1e-4)
        assert team.coupling(coop.State(q, v)).allowed @ v == pytest.approx(v, abs=1e-6)
        for robot, span, grasp in zip(team.robots, team.slices, team.grasps):
            wanted = pin.SE3(desired.rotation, desired.position) * pin.SE3(grasp.rotation, grasp.position)
            assert robot.tool_pose(q[span]).homogeneous == pytest.approx(wanted.homogeneous, abs=1e-6)
    assert np.array_equal(desired.posture, team.start.q)


def test_they_depend_on_the_time_alone():
    first = ClosedLoop(build(example(reference=CURVE)))
    second = ClosedLoop(build(example(reference=CURVE, duration=1.0, **{"start.offset": [0.02, 0, 0]})))
    read(first, 6.0)
    assert np.array_equal(read(first, 1.3), read(second, 1.3))


def test_an_agent_gets_its_own_part():
    class Joints(coop.Agent):
        signals = ("wanted",)

        def torque(self, s):
            self.wanted = s.reference.q
            return s.tool_torque(np.zeros((1, 6)))

    keys = {"robots[*].actuators": None, "duration": 1.0, "controller": {}, "network.informed": ["rear", "front"]}
    result = coop.simulate(example(**keys), controller=Joints)
    wanted = np.hstack([result["signal_wanted_rear"], result["signal_wanted_front"]])
    assert wanted == pytest.approx(result.q, abs=1e-5)
    assert wanted[-1, 0] - wanted[0, 0] > 0.2


@pytest.mark.no_cover
def test_points_in_lanes_with_other_offsets_give_their_own_runs():
    scenario = example(**{"controller.type": f"{__file__}:Follow", "controller.rate": None, "duration": 0.3})
    points = [{"reference.offset[2]": z, "controller.delay": d} for z in (0.0, 0.01) for d in (0.0, 0.01, 0.02)]
    rows = dict(PointRunner(scenario, Wanted()).run_all(enumerate(points)))
    for k, changes in enumerate(points):
        assert rows[k]["rms_error"] == coop.simulate(scenario.replace(changes)).summary.rms_error
