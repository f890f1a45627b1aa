"""The headline of a linear analysis."""

import coop
from coop.views.common.stability_text import sentence


def test_it_names_a_mode_that_is_slower_than_the_error():
    found = coop.stability("motor_lag", time=0.0)
    slowest = -found.poles.real.max()
    assert slowest < -found.growth_rate / 2
    assert f"the slowest mode (self-motion) dies away at {slowest:.4g} per second." in sentence(found)
    assert "slowest mode" not in sentence(coop.stability("paper_single", time=0.0))
