"""Figures for a paper, of one run or of several, in Matplotlib."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from coop.errors import InputError
from coop.views.charts.bounds import bounds_chart
from coop.views.charts.paths import paths_chart
from coop.views.charts.static.layout import draw
from coop.views.common.bounds import Bound
from coop.views.common.runs import Runs, labelled_runs


def plot_error_bounds(
    runs: Runs,
    bound: Bound | None = None,
    *,
    lower: Bound | None = None,
    components: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Plot errors, which are desired − actual, inside their bounds. A cross marks the first saved sample outside.

    Args:
        runs: A Result; a list of them, or a dict by label; or a Comparison without `random`.
        bound: The upper bound, in m or rad: a number, a formula such as `"0.1*exp(-t) + 0.01"`, a function of t, the
            name of a signal that a law records, or an array with a row for each sample. It may have an entry for each
            column of `error`, in that order, or else for each of the `components`; a list may mix the forms. With
            None, it is the scenario's `metrics.target` and `.target_angle`, shaded where they apply.
        lower: The lower bound, in the same forms. With None, it is −`bound`, or zero for a magnitude.
        components: A panel for each: the magnitudes "position" (m) and "orientation" (rad); "x", "y" and "z" (m); or
            "rx", "ry" and "rz" (rad), of the rotation vector in world axes. With no object, they are the joints' names,
            and the magnitudes are of the worst sliding and the worst turning joint. With None: the magnitudes for the
            targets; x, y and z for a bound with one entry or three; and otherwise every column of `error`.
        ax: An axes for each panel. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: There is no run in time, a bound or a component is not valid, or `ax` has too few axes.
    """
    chart = bounds_chart(labelled_runs(runs), bound, lower, components)
    return draw(dataclasses.replace(chart, shared_x=ax is None), ax)


def plot_paths(runs: Runs, *, times: Sequence[float] | None = None, bases: bool = True, ax: Axes | None = None) -> Axes:
    """Plot paths from above (m): of the object's centre of mass, or with no object of each tool, and its reference.

    Obstacles are grey, and paler where a base could pass under them. Those above the whole team are left out. One
    that moves has a dotted track. If the runs have different obstacles, all of them are drawn. Of a very large
    map the 20,000 nearest rectangles are drawn, and of a mesh the 10,000 triangles that look largest from the paths.

    Args:
        runs: A Result; a list of them, or a dict by label; or a Comparison without `random`.
        times: When to outline the team and any moving obstacle, in seconds; flexible links are outlined straight. With
            None: the start, the end and, for a single run, the middle.
        bases: Whether to draw the paths of the mobile bases too.
        ax: The axes to draw on. With None, a pyplot figure is made.

    Returns:
        The axes that it drew on.

    Raises:
        InputError: There is no run in time, a time is outside the runs, or a robot's files cannot be read.
    """
    if ax is not None and not isinstance(ax, Axes):
        raise InputError("ax: must be one Matplotlib axes")
    drawn_on = draw(paths_chart(labelled_runs(runs), times, bases), ax)
    drawn_on.set_aspect("equal", "box")
    return drawn_on
