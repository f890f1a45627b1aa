"""The events of a run."""

import pytest

import coop


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("pushes", [[], [{"on": "robot_1", "force": [0, 0, 1], "start": 0.05}]])
def test_with_no_object_nothing_is_let_go(pushes):
    robots = [{"model": "two_link", "base": {"type": "fixed"}}]
    scenario = {"duration": 0.1, "robots": robots, "plant": {"pushes": pushes}, "simulation": {"judge": False}}
    events = coop.simulate(coop.load_scenario(scenario)).summary.events
    assert [event.kind for event in events] == ["push"] * len(pushes)
