"""`acceleration_limits` in checks, in plans and under `qp`."""

import numpy as np
import pytest

import coop

LIMITS = "robots[*].acceleration_limits"


def slider(reference, limits):
    robot = {"name": "slide", "model": "pp", "base": {"type": "fixed"}, "acceleration_limits": limits}
    return coop.load_scenario({"duration": 1.0, "robots": [robot], "reference": {"type": "joints", **reference}})


def acceleration_checks(result):
    return [check for check in result.summary.checks if check.kind == "acceleration"]


@pytest.mark.parametrize(("limit", "ok"), [(0.5, True), (0.3, False)])
def test_the_check_is_the_peak_over_the_limit(limit, ok):
    result = coop.simulate(slider({"formulas": {"joint_1": "0.1 * (cos(2 * t) - 1)"}}, [limit, 0]))
    (check,) = acceleration_checks(result)
    assert (check.subject, check.unit, check.ok) == ("slide/joint_1", "m/s²", ok)
    assert check.used == pytest.approx(0.4 / limit, rel=1e-6)
    assert result.summary.feasible is ok


def test_a_plan_takes_the_time_of_bang_bang():
    distance = 0.2
    limit = 0.1
    scenario = slider({"polynomials": {"joint_1": [0, 0, 3 * distance, -2 * distance]}}, limit)
    plan = coop.plan(scenario.replace({"plan.margin": 0.01}))
    assert plan.found
    assert plan.trajectory.duration == pytest.approx(2 * np.sqrt(distance / limit), rel=0.05)
    assert 0.95 < max(check.used for check in acceleration_checks(plan.result)) <= 1


@pytest.mark.usefixtures("motion_only")
def test_qp_keeps_them_where_backstepping_does_not(carry):
    changes = {"reference": {"offset": [0, 0, 0.02]}, LIMITS: 0.5, "duration": 0.3, "simulation.judge": False}
    scenario = carry.replace(changes | {"controller.rate": 500})
    peaks = {}
    for law in ("backstepping", "qp"):
        peaks[law] = max(
            check.used for check in acceleration_checks(coop.simulate(scenario.replace({"controller.type": law})))
        )
    assert peaks["backstepping"] > 2
    assert peaks["qp"] == pytest.approx(1, abs=0.01)
