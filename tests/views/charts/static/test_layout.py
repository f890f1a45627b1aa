"""A saved figure can be read alone: its events have a key, its symbols are set, and its ticks stay apart."""

import itertools

import numpy as np
import pytest

from coop.views.charts.chart import Chart, ChartAxis, EventMarker, Line, Subplot, legend_of
from coop.views.charts.run import tracking
from coop.views.charts.static.layout import figure_of
from coop.views.common.symbols import key_label
from tests.views.runs import run

T = np.array([1.0, 13.0])


@pytest.mark.parametrize("size", [None, (6.4, 4.0)])
def test_each_numbered_event_is_in_the_key_under_the_plots(size):
    events = [EventMarker(k, str(k), "#000", f"push ${k}$ begins") for k in range(1, 13)]
    subplot = Subplot([Line(T, T)], ChartAxis("time (s)", limits=(0, 13)))
    figure = figure_of(Chart("chart", "", [subplot], size=size, timed=True, events=events))
    figure.draw_without_rendering()
    (ax,) = figure.axes
    (key,) = figure.texts
    *lines, last = key.get_text().splitlines()
    assert lines == [
        rf"{int(text.get_text())}: at {k}.000 s, push \${k}\$ begins" for k, text in enumerate(ax.texts, 1)
    ]
    assert last.endswith(": 2")
    assert 0 < key.get_window_extent().y0 < key.get_window_extent().y1 < ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("limits", [(2, 40), (2, 9), (1000, 1010), (0.0011, 0.09), (0.5, 3000), (1e-12, 1e9)])
def test_the_ticks_of_a_short_log_axis_stay_apart(limits):
    figure = figure_of(Chart("chart", "", [Subplot([], ChartAxis("", "log", limits))], size=(2.8, 2.0)))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].get_xticklabels(which="both")]
    assert len(boxes) >= 2
    assert all(one.x1 + 2 < following.x0 for one, following in itertools.pairwise(boxes))


def test_an_axis_has_the_papers_symbol_and_a_users_name_stays_as_it_is():
    subplot = Subplot([], ChartAxis(key_label("controller.kp[2]")), ChartAxis(key_label("controller.K_p")))
    (ax,) = figure_of(Chart("chart", "", [subplot], size=(3, 3))).axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("gain $K_p$[2]", "K_p")
    assert key_label("robots[*].base.mass") == "base mass (kg)"


def test_position_and_angle_have_colours_of_their_own():
    colours = [entry.colour for entry in legend_of(tracking(run("paper_carry")).subplots)]
    assert len(set(colours)) == len(colours) == 7
