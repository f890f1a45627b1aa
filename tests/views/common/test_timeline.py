"""A run's events and warnings, in the order of time."""

import coop
from coop.views import plots
from coop.views.common.timeline import timeline


def test_events_and_warnings_are_in_the_order_of_time_and_marked():
    push = {"force": [0.0, 0.0, -300.0], "start": 0.3, "end": 0.6}
    changes = {"duration": 1.0, "plant.pushes": [push], "robots[2].grasp.release_time": 0.45}
    result = coop.simulate(coop.load_scenario("lost_grasp", changes))
    happened = timeline(result)
    assert [(h.time, h.text) for h in happened if h.kind == "event"] == [
        (0.3, "a push on the object begins"),
        (0.45, "behind lets go"),
        (0.6, "the push on the object ends"),
    ]
    warned = [h for h in happened if h.kind == "warning"]
    assert len(result.summary.warnings) == 2
    (both,) = warned
    assert 0.3 <= both.time <= 0.6 and both.text.startswith("right") and both.text.endswith("(the same for left)")
    times = [h.time for h in happened]
    marks = plots.plot_torques(result)[3].collections[0].get_segments()
    assert times == sorted(times) == [segment[0, 0] for segment in marks]
