"""What a run's charts show, and what they leave out as noise."""

import numpy as np
import pytest

import coop
from coop.views import plots
from coop.views.charts import run as run_charts
from coop.views.pages.run import key_figures


@pytest.mark.no_cover
def test_rounding_is_drawn_flat_and_a_small_real_error_is_not():
    exact = coop.simulate(coop.load_scenario("paper_carry", {"duration": 1.0}))
    assert 0 < exact.summary.max_error < 1e-9 and dict(key_figures(exact))["Largest error"] == "< 1e-7 m"
    for ax in (*plots.plot_error(exact), plots.plot_lyapunov(exact)):
        assert ax.get_yscale() == "linear" and ax.lines[0].get_ydata().max() < 0.02 * ax.get_ylim()[1]
    for tolerance in (1e-9, 1e-3):
        changes = {"reference.offset[0]": 2e-5, "simulation.tolerance": tolerance, "duration": 0.1}
        ax = plots.plot_error(coop.simulate(exact.scenario.replace(changes)))[0]
        assert ax.lines[0].get_ydata()[0] == pytest.approx(2e-5) and ax.get_ylim()[1] < 2e-4


def test_a_carrys_joints_are_drawn_beside_their_nominal_motion():
    changes = {"duration": 1.0, "simulation.judge": False, "reference.formulas": {"base_x": "0.1*t**3"}}
    result = coop.simulate(coop.load_scenario("paper_carry", changes))
    t = result.t
    wanted = result.q_desired
    assert wanted[:, 4] == pytest.approx(np.pi / 4 * (3 * t**2 / 25 - 2 * t**3 / 125))
    assert wanted[:, 6:8] == pytest.approx(np.column_stack([0.1 * t**3, 0.6 + t / 2]))
    actual, desired = run_charts.joints(result).subplots[4].marks[:2]
    assert np.array_equal(actual.y, result.q[:, 4]) and np.array_equal(desired.y, wanted[:, 4])


@pytest.mark.parametrize("until", [None, 0.4])
def test_the_nominal_joints_are_those_that_the_law_was_given(until):
    changes = {"duration": 1.0, "simulation.judge": False, "reference.until": until}
    result = coop.simulate(coop.load_scenario("paper_single", changes))
    assert result.q_desired == pytest.approx(result.q + result.error, abs=1e-12)


def test_a_joint_error_has_the_unit_of_the_joint_that_errs_most():
    result = coop.simulate(coop.load_scenario("paper_single", {"duration": 0.2, "simulation.judge": False}))
    figures = dict(key_figures(result))
    for name, errors in (
        ("Largest error", np.abs(result.error).max(axis=0)),
        ("Final error", np.abs(result.error[-1])),
    ):
        is_base_translation = errors.argmax() < 2
        assert figures[name].split()[-1] == ("m" if is_base_translation else "rad")
