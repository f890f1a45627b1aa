"""The super-twisting law and its observer, against their equations and against backstepping."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import coop

LAW = {"controller.type": "super_twisting"}


@pytest.mark.parametrize("rate", [None, 100])
@pytest.mark.parametrize(
    "fault", [{"controller.model.object_mass": 10}, {"plant.pushes": [{"force": [40, -60, 30], "start": 1.0}]}]
)
def test_it_rejects_what_leaves_backstepping_an_error(carry, fault, rate):
    scenario = carry.replace({**fault, "controller.rate": rate})
    ours, theirs = (coop.simulate(scenario.replace(law)).summary for law in (LAW, {}))
    assert (ours.verdict, theirs.outcome) == ("stable", "steady_error")
    assert ours.final_error < theirs.final_error / 1000
    assert ours.max_error < theirs.max_error / 3


@pytest.mark.usefixtures("motion_only")
def test_with_an_exact_model_the_error_obeys_the_algorithm(carry):
    result = coop.simulate(carry.replace({**LAW, "reference": {"offset": [0.02, 0, 0]}, "duration": 1}))

    def rates(_, x):
        e, sigma, w = x
        size = np.hypot(sigma, 0.005)
        return sigma - 10 * e, -10 * sigma - 2 * sigma / size**0.5 - w, 2 * sigma / size

    start = result.error[0, 0] * np.array([1, 10, 0])
    assert_allclose(
        result.error[:, 0], solve_ivp(rates, (0, 1), start, t_eval=result.t, rtol=1e-9, atol=1e-12).y[0], atol=1e-7
    )
    assert np.abs(result.signal_disturbance).max() < 1e-5


def test_observer_finds_a_push_at_its_bandwidth(carry):
    scenario = carry.replace({**LAW, "reference": {}, "duration": 0.5, "plant.pushes": [{"force": [5, 0, 0]}]})
    result, linear = coop.simulate(scenario), coop.stability(scenario, time=0).linear
    acceleration = -5 * linear.B[linear.states.index("error_rate/x"), 0]
    assert_allclose(result.signal_disturbance[:, 0], acceleration * (1 - np.exp(-20 * result.t)), rtol=0.01, atol=1e-9)


def test_exact_algorithm_chatters_and_has_no_linear_model(carry):
    exact = {"controller.boundary": 0, "controller.rate": 1000, "controller.model.object_mass": 10}
    scenario = carry.replace(LAW | exact)
    summary = coop.simulate(scenario).summary
    assert (summary.verdict, summary.outcome) == ("stable", "chatter") and summary.final_error < 1e-6
    with pytest.raises(coop.InputError, match=r"not smooth.*SuperTwisting has no linear model"):
        _ = coop.stability(scenario).A


@pytest.mark.usefixtures("motion_only")
def test_nothing_winds_up_where_wheels_cannot_go():
    robot = {"model": "two_link", "base": {"type": "differential", "mass": 30.0}}
    sideways = {"type": "joints", "polynomials": {"base_y": [0, 0.01]}}
    changes = {"robots": [robot], "controller": {"type": "super_twisting"}, "reference": sideways}
    result = coop.simulate(coop.load_scenario("two_link_free", changes))
    assert abs(result.error[-1, 1]) == pytest.approx(0.05, rel=0.01)
    assert np.abs(result.signal_disturbance).max() < 1e-6


@pytest.mark.parametrize(
    ("law", "key"), [("super_twisting", "k1"), ("super_twisting", "observer"), ("adaptive", "adaptation")]
)
def test_a_negative_rate_is_refused(carry, law, key):
    with pytest.raises(coop.InputError, match=f"controller.{key} = -1"):
        coop.simulate(carry.replace({"controller": {"type": law, key: -1}}))
