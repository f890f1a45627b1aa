"""The plots of a comparison of single runs, in Matplotlib."""

from matplotlib.axes import Axes

from coop.errors import InputError, choices
from coop.studies.comparison.study import Comparison
from coop.views.charts.chart import Chart, Subplot
from coop.views.charts.comparison import OVERLAY_SIZE, overlay_charts
from coop.views.charts.static.layout import draw


def plot_comparison(comparison: Comparison, quantity: str = "position_error", ax: Axes | None = None) -> Axes:
    """Plot one quantity against time, with a line for each law.

    Args:
        comparison: From `coop.compare`, without `random`.
        quantity: "position_error" (m), "orientation_error" (rad) or, with no object, "joint_error" (rad or m); or the
            team's largest "torque" (N·m), "arm_force" (N), "base_force" (N), "base_torque" (N·m) or
            "internal_force" (N).
        ax: The axes to draw on. With None, a pyplot figure is made.

    Returns:
        The axes that it drew on.

    Raises:
        InputError: The runs have no such quantity, or the comparison is on random samples.
    """
    if comparison.random:
        raise InputError("a comparison on random samples keeps no runs in time; draw it with plot_boxes")
    charts = overlay_charts(comparison)
    if not charts:  # every law failed
        return draw(Chart(quantity, "", [Subplot([])], size=OVERLAY_SIZE), ax)
    if quantity not in charts:
        raise InputError(f"quantity = {quantity!r}: {choices(quantity, charts)}")
    return draw(charts[quantity], ax)
