"""The implicit steps that an unjudged flexible run takes by itself, against explicit ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator


def both(name, changes):
    scenario = coop.load_scenario(name, {"simulation.judge": False} | changes)
    return coop.simulate(scenario), coop.simulate(scenario.replace({"simulation.implicit": False}))


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("name", ["flexible_five_link", "flexible_two_link", "flexible_pair"])
def test_they_are_far_fewer_and_nearly_as_right(name):
    quick, resolved = both(name, {})
    assert quick.summary.method.startswith("Rosenbrock")
    assert quick.summary.steps < resolved.summary.steps / 3
    for key, share in {"tip_deflection": 6e-4, "tau": 1e-4, "v": 4e-3, "a": 4e-3}.items():
        assert_allclose(quick.arrays[key], resolved.arrays[key], atol=share * np.abs(resolved.arrays[key]).max())


@pytest.mark.parametrize("gain", [14, 20])
def test_they_hide_no_vibration_that_grows(gain):
    quick, resolved = both("flexible_pair", {"controller.kp": gain, "controller.kd": gain, "duration": 10.0})
    assert quick.summary.method == resolved.summary.method
    assert quick.summary.end_time == pytest.approx(resolved.summary.end_time, rel=0.01)
    assert quick.summary.peak_grasp_force == pytest.approx(resolved.summary.peak_grasp_force, rel=0.05)


@pytest.mark.parametrize("changes", [{"simulation.judge": True}, {"controller.rate": 2000}, {"controller.delay": 1e-3}])
def test_a_judged_or_sampled_run_takes_none(changes):
    assert_array_equal(*(result.q for result in both("flexible_five_link", {"duration": 0.2} | changes)))


def test_such_a_run_repeats_after_a_reset_and_a_restore():
    simulator = Simulator(build(coop.load_scenario("flexible_two_link", {"simulation.judge": False, "duration": 1.0})))
    simulator.advance(0.5)
    half = simulator.data()
    simulator.advance()
    end = simulator.x.copy()
    for go_back in (lambda: simulator.restore(half), simulator.reset):
        go_back()
        simulator.advance()
        assert_array_equal(simulator.x, end)
