"""Quick ticks, against Matplotlib's own."""

import numpy as np
import pytest
from scipy import ndimage

from coop.views.charts.chart import Chart, ChartAxis, Line, Subplot
from coop.views.charts.static.layout import figure_of
from coop.views.charts.static.rulers import use_rulers

AXES = {
    "linear": ChartAxis("force (N)", limits=(-1.5e-4, 0.3)),
    "log": ChartAxis(scale="log", limits=(3e-7, 20)),
    "symlog": ChartAxis("", "symlog", (-3e5, 3e5), 10.0, [-1e5, -10, 0, 10, 1e5]),
}


def ink(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())[..., :3].min(axis=2) < 240


@pytest.mark.parametrize("scale", AXES)
def test_every_tick_number_and_grid_line_is_within_two_pixels_of_matplotlibs(scale):
    subplot = Subplot([Line(np.array([0, 2.5]), np.array([0.1, 0.2]))], ChartAxis("t", limits=(0, 2.5)), AXES[scale])
    chart = Chart("test", "", [subplot, subplot])
    quick = figure_of(chart)
    use_rulers(quick)
    ours = ink(quick)
    theirs = ink(figure_of(chart))
    near = np.ones((5, 5), bool)
    assert not (ours & ~ndimage.binary_dilation(theirs, near)).any()
    assert not (theirs & ~ndimage.binary_dilation(ours, near)).any()
