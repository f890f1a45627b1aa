"""Laws that are defined only on part of the state space, and laws that truly fail."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator
from tests.support import CASES, ROOT

FAULTS = ROOT / "tests" / "faults" / "laws"
QUICK = {"duration": 0.5, "reference.type": "hold", "simulation.judge": False}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def hold(s):
    return s.computed_torque(s.acceleration_for(-100 * s.error - 20 * s.error_rate))


class Draining(coop.Controller):
    """ż = −speed · t · z from z = 1, written so that it fails where z < 0. A long step overshoots zero."""

    signals = ("level",)
    fault = "exception"
    speed = 2000.0

    def setup(self, s):
        return np.ones(1)

    def drain(self, s):
        self.level = s.state[0]
        if self.fault == "exception":
            root = math.sqrt(self.level)
        elif self.fault == "matrix":
            root = np.linalg.cholesky([[self.level]])[0, 0]
        else:
            root = np.sqrt(self.level)
        s.state_rate[0] = -self.speed * s.t * root**2

    def torque(self, s):
        self.drain(s)
        return hold(s)


class DrainingAgent(coop.Agent):
    signals = ("level",)
    fault = "exception"
    speed = 2000.0
    setup = Draining.setup
    drain = Draining.drain

    def torque(self, s):
        self.drain(s)
        error, error_rate = s.tool_errors()
        return s.tool_torque(100 * error + 20 * error_rate)


LONG_STEPS = QUICK | {"simulation.output_step": 0.1, "simulation.tolerance": 1e-7, "plant.sensor_time_constant": 0.1}


def test_the_funnel_is_kept():
    scenario = coop.load_scenario(FAULTS / "funnel.toml", {"simulation.judge": False})
    summary = coop.simulate(scenario).summary
    assert summary.status == "completed"
    assert summary.law_metrics["funnel"] == pytest.approx(0.952, abs=1e-3)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize(
    ("law", "fault"), [(Draining, "exception"), (Draining, "matrix"), (Draining, "nan"), (DrainingAgent, "nan")]
)
def test_a_trial_step_outside_the_domain_is_tried_again(carry, law, fault, implicit):
    scenario = carry.replace(LONG_STEPS | {"controller.fault": fault, "simulation.implicit": implicit})
    result = coop.simulate(scenario, controller=law)
    level = result.signal_level if law is Draining else result.signal_level_left
    assert_allclose(level, np.exp(-1000 * result.t**2), atol=2e-5)
    assert any("tried again shorter" in note for note in result.summary.notes)


def test_a_fixed_step_says_what_to_do(carry):
    with pytest.raises(coop.ControllerError, match=r"(?s)math.sqrt.*remove simulation\.step"):
        coop.simulate(carry.replace(LONG_STEPS | {"simulation.step": 0.05}), controller=Draining)


@pytest.mark.parametrize("implicit", [False, True])
def test_a_start_on_the_edge_of_the_domain_still_finds_the_fastest_pole(carry, implicit):
    class Cornered(coop.Controller):
        def setup(self, s):
            return np.zeros(5)

        def torque(self, s):
            z = s.state
            s.state_rate[:4] = np.sqrt([z[0], z[1], -z[2], -z[3]]) * 0.0
            s.state_rate[4] = 3000 * (1 - z[4])
            return hold(s)

    simulator = Simulator(build(carry.replace(QUICK | {"duration": 0.02, "simulation.implicit": implicit}), Cornered))
    simulator.advance()
    assert simulator.progress.fastest == pytest.approx(3000, rel=0.01)
    assert simulator.x[-1] == pytest.approx(1, abs=1e-6)


class Expiring(coop.Controller):
    """Its state falls through zero at t = 0.1234, where it has no square root."""

    signals = ("root",)

    def setup(self, s):
        self.count = 0
        return np.array([0.1234])

    def torque(self, s):
        self.count += 1
        assert self.count < 3000
        self.root = np.sqrt(s.state[0])
        s.state_rate[0] = -1 + 0 * self.root
        return hold(s)


@pytest.mark.parametrize(
    ("changes", "end"),
    [
        ({}, 0.1234),
        ({"simulation.judge": True}, 0.1234),
        ({"simulation.implicit": True}, 0.1234),
        ({"controller.delay": 0.004}, 0.1234),
        ({"controller.rate": 400}, 0.125),
    ],
)
def test_a_true_failure_has_its_time_its_line_and_the_run_so_far(carry, changes, end):
    with pytest.raises(coop.ControllerError, match=rf"(?s)t = {end} s.*self.root = np.sqrt") as caught:
        coop.simulate(carry.replace(QUICK | changes), controller=Expiring)
    result = caught.value.result
    assert (result.summary.status, result.summary.verdict) == ("stopped", "undecided")
    assert result.summary.feasible is not True
    assert_allclose(result.t, [*np.arange(13) * 0.01, end], atol=1e-7)
    assert_allclose(result.signal_root[:-1] ** 2, 0.1234 - result.t[:-1], atol=1e-9)


def test_a_failure_at_the_start_has_no_result(carry):
    law = type("Broken", (coop.Controller,), {"torque": lambda self, s: 1 / 0})
    with pytest.raises(coop.ControllerError, match="t = 0 s") as caught:
        coop.simulate(carry, controller=law)
    assert caught.value.result is None


def test_an_interrupt_inside_the_law_is_not_tried_again(carry):
    late_calls = []

    class Interrupted(coop.Controller):
        def torque(self, s):
            if s.t > 0.1:
                late_calls.append(s.t)
                raise KeyboardInterrupt
            return hold(s)

    with pytest.raises(KeyboardInterrupt):
        coop.simulate(carry.replace(QUICK), controller=Interrupted)
    assert len(late_calls) == 1


def test_the_command_writes_the_run_up_to_the_failure(cli, tmp_path):
    law = f"controller.type={__file__}:Expiring"
    done = cli("run", CASES / "side_by_side.toml", "--set", law, "--out", "out", code=2)
    assert "error: the controller Expiring failed at t = 0.1234 s" in done.stderr
    assert "stopped at t = 0.123 s" in (tmp_path / "out" / "report.html").read_text()
    assert coop.load_result(tmp_path / "out").t[-1] == pytest.approx(0.1234)
