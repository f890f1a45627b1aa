"""Pads that do not simply face each other, and what a run says when they cannot hold or need not."""

import math

import numpy as np
import pytest

import coop
from coop.model.model import build
from tests.contacts import G, squeezed

QUICK = {"simulation.judge": False}
TABLE = {"plant.contact": True, "obstacles": [{"name": "table", "size": [0.7, 0.3, 0.7], "position": [0, 0, 0.35]}]}
UP_AND_DOWN = {"type": "waypoints", "times": [1.2, 1.8, 2.4], "positions": [[0, 0, 0], [0, 0, 0.05], [0.05, 0, 0]]}
STRONG = {"robots[*].payload": 50.0}


def beneath(squeeze, com=0.0):
    """A 1.2 m beam on two pads that are 1 m apart."""
    changes = {"object.size": [0.3, 1.2, 0.3], "object.com": [0, com, 0]} | QUICK
    for i, side in enumerate((-1, 1)):
        changes[f"robots[{i}].grasp.position"] = [0, 0.5 * side, -0.15]
        changes[f"robots[{i}].grasp.rpy"] = [0, -math.pi / 2, -side * math.pi / 2]
    return squeezed(squeeze, duration=0.3, changes=changes)


def moved(squeeze, changes=None):
    changes = TABLE | STRONG | {"reference": UP_AND_DOWN} | (changes or {})
    return coop.simulate(squeezed(squeeze, duration=3.4, changes=changes, time=0.7, release_time=2.9)).summary


def of_pads(summary):
    return [event for event in summary.events if event.pad]


@pytest.mark.usefixtures("motion_only")
def test_pads_beneath_an_uneven_beam_bear_it_as_the_lever_rule_says():
    result = coop.simulate(beneath("auto", com=0.2))
    assert not result.summary.events
    np.testing.assert_allclose(result.normal_force[-1], 5 * G * np.array([0.3, 0.7]), atol=0.3)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("axis", [0, 2])
def test_auto_holds_with_pads_that_are_out_of_line(axis):
    """The line between them is 17° off their normals, which is inside a cone of 39°."""
    changes = {f"robots[0].grasp.position[{axis}]": 0.06, f"robots[1].grasp.position[{axis}]": -0.06}
    result = coop.simulate(squeezed("auto", friction=0.8, duration=0.3, changes=changes | QUICK))
    assert not result.summary.events
    assert result.cone_use.max() == pytest.approx(0.8, abs=0.005)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    "changes",
    [
        {"controller.type": "impedance"},
        {"robots[1].grasp.time": 0.5, "robots[1].grasp.release_time": 3.2},
        {"controller.rate": 500.0, "controller.delay": 0.002, "plant.noise": {"position": 2e-5, "force": 0.3}},
    ],
    ids=["impedance", "one after another", "noise"],
)
def test_pads_may_rub_while_the_table_bears_the_weight(changes):
    summary = moved("auto", changes)
    assert not of_pads(summary)
    assert [check.used < 1 and check.ok for check in summary.checks if check.kind == "friction"] == [True, True]


def test_pads_that_are_too_weak_to_lift_slip():
    summary = moved(30.0)
    assert of_pads(summary)[0].kind == "slip"
    assert 0.9 < of_pads(summary)[0].time < 1.1
    assert summary.feasible is False


def test_an_object_that_is_let_go_in_the_air_is_not_called_stable():
    summary = coop.simulate(squeezed(60.0, changes={"plant.contact": True}, release_time=0.2)).summary
    assert summary.events[-1].time == pytest.approx(0.2 + math.sqrt(2 * 0.7 / G), abs=0.002)
    assert (summary.verdict, summary.reason) == (
        "undecided",
        "the object has been let go, and ends far from its reference",
    )
    assert "let go at t = 0.2 s while 0.7 m from any support" in " ".join(summary.warnings)


def test_an_object_that_settles_before_it_is_picked_is_stable():
    assert moved("auto", {"object.position": [0, 0, 0.855]}).verdict == "stable"


def test_an_object_that_is_never_taken_is_not_called_stable():
    summary = coop.simulate(squeezed("auto", duration=0.5, changes=TABLE, time=2.0)).summary
    assert (summary.verdict, summary.reason) == ("undecided", "no robot takes hold of the object")


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        (lambda: beneath(40.0), "cannot squeeze"),
        (lambda: squeezed(60.0, changes={"controller.friction_margin": 0.5}), "friction_margin does nothing"),
        (lambda: squeezed("auto", friction=0.0), "did not keep the pads"),
        (lambda: squeezed(60.0, changes={"controller.type": "open_loop"}), "controller.squeeze does nothing"),
    ],
)
def test_a_squeeze_that_cannot_act_is_reported(scenario, said):
    warnings = " ".join(coop.simulate(scenario().replace({"duration": 0.05} | QUICK)).summary.warnings)
    assert said in warnings
    assert "raise controller.squeeze" not in warnings


def test_a_shared_model_warns_of_each_runs_own_squeeze():
    slack, tight = squeezed(0.0), squeezed(60.0)
    assert not build(slack).parameters_for(tight).warnings
    assert "squeeze is 0" in build(tight).parameters_for(slack).warnings[0]
