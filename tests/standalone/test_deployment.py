"""A deployed law, closed round a Plant by hand, against the simulator's run."""

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import coop

RATE = 500
SHORT = {"duration": 0.2, "controller.rate": RATE, "reference.offset": [0.005, 0, 0], "simulation.judge": False}


def measurements(s):
    if not s.has_object:
        return s.t, s.q, s.v
    return s.t, s.q, s.v, s.position, pin.Quaternion(s.rotation).coeffs(), s.twist, s.wrench


def closed_by_hand(scenario, command):
    plant = coop.Plant(scenario, RATE)
    s = plant.reset()
    while not plant.done:
        s = plant.step(command(s))
    return plant.result()


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("panel_three", {"controller.type": "impedance"}),
        ("unknown_payload", {"controller.type": "adaptive"}),
        ("panel_three", {"controller.type": "qp", "duration": 0.05}),
        ("servo_admittance", {}),
        ("panel_three", {"reference": {"type": "formula", "position": ["0.01 * step(t - 0.1)", "0.1 * t^2", 0]}}),
    ],
)
def test_it_gives_the_simulators_run(name, changes):
    scenario = coop.load_scenario(name, SHORT | changes)
    law = coop.deploy(scenario)
    by_hand = closed_by_hand(scenario, lambda s: law.step(*measurements(s)))
    assert_allclose(by_hand.q, coop.simulate(scenario).q, atol=1e-8)


def test_measurements_may_break_the_grasps_and_time_may_pass_the_end(carry):
    reference = {"type": "formula", "position": [0, "0.001 * sin(t)", 0]}
    scenario = carry.replace({"reference": reference, "duration": 1})
    t, *exact = measurements(coop.Plant(scenario).reset())
    law = coop.deploy(scenario)
    usual = law.step(t, *exact)
    random = np.random.default_rng(0)
    noisy = law.step(0.0, *(part + random.normal(0, 1e-4, np.shape(part)) for part in exact))
    assert 0 < np.abs(noisy - usual).max() < 30
    law.step(7.0, *exact)
    assert law.observation.error[1] == pytest.approx(0.001 * np.sin(7))


def test_a_law_in_python_is_called_once_for_each_step(carry):
    class Counting(coop.Controller):
        def setup(self, s):
            self.calls = 0

        def torque(self, s):
            self.calls += 1
            return np.full(len(s.q), self.calls)

    law = coop.deploy(carry, Counting)
    _, *given, _ = measurements(coop.Plant(carry).reset())
    assert [law.step(t, *given)[0] for t in (0.0, 0.1, 0.2)] == [1, 2, 3]


def test_bad_measurements_are_named_and_leave_the_state(carry):
    law = coop.deploy(carry.replace({"controller.type": "impedance"}))
    _, q, v, position, quaternion, twist, wrench = measurements(coop.Plant(carry).reset())
    law.step(1.0, q, v, position, quaternion, twist, wrench + 1)
    for arguments, message in [
        ((2.0, q, v, position, quaternion, twist), "reads the wrench sensors"),
        ((2.0, q[1:], v, position, quaternion, twist, wrench), "q = .* needs 12 finite numbers"),
        ((2.0, q, v * np.nan, position, quaternion, twist, wrench), "v = .* needs 12 finite"),
        ((2.0, q, v, position, 0 * quaternion, twist, wrench), "of length 1"),
        ((2.0, q, v), "position"),
        ((0.5, q, v, position, quaternion, twist, wrench), "not before 1"),
    ]:
        with pytest.raises(coop.InputError, match=f"(?s){message}"):
            law.step(*arguments)
        assert not law.state.any()
    with pytest.raises(coop.InputError, match=r"grasp\.release_time"):
        coop.deploy("lost_grasp")
