"""A run's plots, as a user calls them."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import coop
from coop.views import plots
from coop.views.charts.run import charts_of
from coop.views.charts.static.figures import new_figure
from coop.views.common.colours import robot_colour
from coop.views.pages.comparison import write_comparison_report
from coop.views.pages.sweep import write_sweep_report
from coop.views.report import write_report
from tests.views.runs import altered, run


def test_plots_show_the_arrays_with_units_and_each_robots_colour():
    result = run("panel_three")
    axes = plots.plot_torques(result)
    assert [ax.get_title("left") for ax in axes[1:4]] == ["base_y (N)", "base_yaw (N·m)", "joint_1 (N·m)"]
    for i, line in enumerate(axes[4].lines):
        assert np.array_equal(line.get_ydata(), result.tau[:, 9 * i + 4])
        assert line.get_color() == robot_colour(i, 3)
    assert np.array_equal(plots.plot_wrenches(result)[2].lines[1].get_ydata(), result.wrench[:, 1, 2])
    position, orientation = plots.plot_tracking(result)
    assert position.lines[3].get_ydata()[0] - position.lines[0].get_ydata()[0] == pytest.approx(0.005)
    assert [line.get_ydata()[-1] for line in orientation.lines[:3]] == pytest.approx([0, 0.1, 1.5708], abs=1e-6)
    assert plots.plot_error(result)[0].get_yscale() == plots.plot_lyapunov(result).get_yscale() == "log"


def test_plots_draw_on_the_axes_that_they_are_given():
    result = run("panel_three")
    for plot in (plots.plot_tracking, plots.plot_error, plots.plot_torques, plots.plot_internal_wrenches):
        ax = new_figure()[1][0, 0]
        assert plot(result, ax) is ax
        assert ax.lines
    grid = new_figure(2, 3)[1]
    assert plots.plot_wrenches(result, grid) is grid
    assert all(len(ax.lines) == 3 for ax in grid.flat)
    with pytest.raises(coop.InputError, match="needs 9"):
        plots.plot_torques(result, grid)


@pytest.mark.usefixtures("no_pictures")
def test_pyplot_has_the_figures_that_a_user_asks_for_and_none_that_go_into_files(carry, tmp_path):
    short = carry.replace({"duration": 0.2, "simulation.judge": False})
    result = coop.simulate(short)
    write_report(result, tmp_path / "run")
    write_sweep_report(coop.sweep(short, {"controller.kd": [1, 2]}, jobs=1), tmp_path / "sweep")
    write_comparison_report(coop.compare(short, ["backstepping"]), tmp_path)
    assert result._repr_html_() and plt.get_fignums() == []
    assert plots.plot_error(result)[0].figure is plt.gcf()


def test_a_run_with_no_object_has_no_wrench_plots():
    result = run("paper_single")
    assert [chart.name for chart in charts_of(result)] == ["tracking", "error", "torques", "lyapunov"]
    with pytest.raises(coop.InputError, match=r"\[object\]"):
        plots.plot_wrenches(result)


def test_a_laws_signals_are_plotted():
    result = run("paper_single")
    result = altered(result, signal_mass=result.t, signal_gains=np.ones((len(result.t), 2, 3)))
    axes = plots.plot_signals(result)
    assert "signals" in [chart.name for chart in charts_of(result)]
    assert [(ax.get_title("left"), len(ax.lines)) for ax in axes] == [("mass", 1), ("gains", 6)]
