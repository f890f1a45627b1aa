"""A report names the panels that are zero, and draws the rest."""

import numpy as np

from coop.views import plots
from coop.views.charts.run import internal_wrenches, torques
from coop.views.charts.static.layout import figure_of
from tests.views.runs import altered, run


def words_of(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.texts)


def test_only_a_panel_that_is_zero_at_every_sample_is_left_out():
    result = altered(run("paper_carry"))
    result.tau[:] = 1e-9
    result.tau[7, 6] = 2e-4
    result.tau[-1, 1] = np.nan
    figure = figure_of(torques(result))
    assert [ax.get_title("left") for ax in figure.axes] == ["base_x (N)", "base_y (N)"]
    assert "Zero throughout, to within 1e-4 N·m: base_yaw, joint_1, joint_2, joint_3." in words_of(figure)
    assert len(plots.plot_torques(result)) == 6


def test_a_chart_that_is_all_zero_says_so():
    result = altered(run("paper_carry"))
    result.internal_wrench[:] = 0
    figure = figure_of(internal_wrenches(result))
    assert figure.axes == [] and "Zero throughout" in words_of(figure)
