"""`kinematic` and `admittance`, on position-controlled arms, velocity-controlled bases and mixed teams."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
from coop.analysis.linear.linearise import linearise
from coop.analysis.linear.poles import spectrum
from coop.model.model import build
from coop.simulation.closed_loop import ClosedLoop

ARMS = "robots[*].actuators"
IN_PYTHON = {"simulation.trace": False, "simulation.judge": False}
MIXTURES = {
    "servos": {},
    "one robot takes torques": {"robots[0].actuators": None, "robots[0].base.mode": None},
    "the arms take torques": {ARMS: None},
    "the bases take torques": {"robots[*].base.mode": "torque"},
}


@pytest.fixture(scope="module")
def pane():
    return coop.load_scenario("drifting_bases").replace({"robots[*].base.odometry": None} | IN_PYTHON)


def poles_at_start(scenario, rate=None, delay=0.0):
    loop = ClosedLoop(build(scenario))
    loop.apply_events(0.0, loop.x)
    return spectrum(linearise(loop, 0.0, loop.x), rate, delay)


def test_kinematic_gives_each_mode_its_own_poles():
    """The base: (s² + kd s + kp) s + gain (kd s + kp), for each unit of mass. The arm: (s + bandwidth)²."""
    robot = {"model": "pp", "base": {"mass": 1e7, "size": [1.0, 1.0, 0.2], "mode": "velocity"}}
    law = {"type": "kinematic", "position_gain": 3.0, "bandwidth": 15.0}
    poles = poles_at_start(coop.load_scenario({"duration": 1.0, "robots": [robot], "controller": law})).poles
    expected = [*np.roots([1, 80, 1600 + 3 * 80, 3 * 1600]).tolist() * 3, *[-15.0] * 4]
    assert_allclose(np.sort(poles.real), np.sort(np.real(expected)), rtol=0.01)


@pytest.mark.parametrize("law", ["kinematic", "admittance"])
@pytest.mark.parametrize("mixture", MIXTURES)
def test_a_team_of_any_mixture_tracks_at_125_hz(pane, law, mixture):
    motion = {"reference.times": [1.5], "reference.positions": [[0.2, 0.05, 0.03]], "duration": 2.0}
    scenario = pane.replace(MIXTURES[mixture] | motion | {"controller.type": law})
    assert coop.simulate(scenario).summary.max_error < 2e-3
    assert poles_at_start(scenario, 125.0).stable


@pytest.mark.parametrize(
    "changes",
    [
        {f"{ARMS}.kp": [1e6] * 6},
        {f"{ARMS}.lag": 0.01},
        {"plant.sensor_time_constant": 1e-3},
        {"object.mass": 60.0},
        {"robots[*].grasp.type": "compliant", "robots[*].grasp.stiffness": 1e6, "robots[*].grasp.damping": 50.0},
    ],
    ids=["stiff servos", "lag", "quick sensors", "heavy", "stiff wrists"],
)
@pytest.mark.parametrize("delay", [0.0, 0.008])
def test_admittance_is_stable_with_its_defaults_at_125_hz(pane, changes, delay):
    assert poles_at_start(pane.replace(changes), 125.0, delay).stable


class Holding(coop.Controller):
    def commands(self, s):
        return s.servos.commands(s.reference.q, s.reference.v, s.model.gravity + 1.0)


@pytest.mark.usefixtures("motion_only")
def test_a_mixed_robot_starts_with_the_laws_torque_in_its_lagging_motors():
    robot = {"model": "pp", "base": {"mass": 20.0, "mode": "velocity"}, "actuators": {"lag": 0.01}}
    scenario = coop.load_scenario({"duration": 0.01, "robots": [robot]}).replace(IN_PYTHON)
    gravity = coop.Team(scenario).coupling().gravity
    assert_allclose(coop.simulate(scenario, controller=Holding).tau[0], gravity + np.repeat([0, 1], [3, 2]), atol=1e-9)


def test_set_points_alone_are_refused_on_a_base_that_takes_torques(pane):
    class Follow(coop.Controller):
        def set_points(self, s):
            return s.servos.set_points(s.reference.q, s.reference.v)

    with pytest.raises(coop.InputError, match=r"robots\[1\].base.mode of front is 'torque'"):
        coop.simulate(pane.replace({"robots[1].base.mode": "torque"}), controller=Follow)
