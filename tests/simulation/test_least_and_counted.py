"""The metrics `min` and `count`, of attributes whose values are known in closed form."""

import math
from typing import ClassVar

import numpy as np
import pytest

import coop
from tests import traced

ARM = {
    "duration": 1.0,
    "robots": [{"model": "three_link", "base": {"type": "fixed"}}],
    "simulation": {"judge": False, "output_step": 0.25},
}


class Marking(coop.laws.Backstepping):
    metrics: ClassVar = {"always": "count", "peaks": "count", "both": "count", "dip": "min", "margins": "min"}

    def torque(self, s):
        self.always = True
        self.peaks = math.sin(6 * math.pi * s.t + 0.01) > 0.5
        self.both = np.array([s.t < 0.095, s.t > 0.795])
        self.dip = 2 + (s.t - 0.4) ** 2
        self.margins = np.array([3.0, 0.5 - s.t])
        return super().torque(s)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("trace", [True, False])
@pytest.mark.parametrize(("start", "end"), [(0, 100), (30, 85)])
def test_events_are_counted_at_every_control_instant(start, end, trace):
    changes = {"controller.rate": 100, "controller.delay": 0.003, "simulation.trace": trace}
    scenario = coop.load_scenario(ARM, changes | {"metrics": {"start": start / 100, "end": end / 100}})
    t = np.arange(start, end) / 100
    expected = {
        "always": len(t),
        "peaks": (np.sin(6 * np.pi * t + 0.01) > 0.5).sum(),
        "both": (t < 0.095).sum() + (t > 0.795).sum(),
        "dip": 2.0,
        "margins": 0.5 - t[-1],
    }
    assert coop.simulate(scenario, controller=Marking).summary.law_metrics == pytest.approx(expected)


@pytest.mark.usefixtures("motion_only")
def test_under_continuous_control_an_event_counts_when_it_begins():
    scenario = coop.load_scenario(ARM, {"simulation.step": 0.005})
    expected = {"always": 1, "peaks": 3, "both": 2, "dip": 2.0, "margins": -0.5}
    assert coop.simulate(scenario, controller=Marking).summary.law_metrics == pytest.approx(expected)


@pytest.mark.usefixtures("motion_only")
def test_traced_passages_count_the_same():
    scenario = coop.load_scenario(ARM, {"controller.rate": 1000})
    with traced.eagerly() as widths:
        coop.simulate(scenario, controller=Marking)
        metrics = coop.simulate(scenario, controller=Marking).summary.law_metrics
    assert widths
    assert (metrics["always"], metrics["dip"]) == (1000, pytest.approx(2.0))
