"""The plots of one run against time, in Matplotlib."""

from typing import Any

import numpy as np

from coop.result import Result
from coop.views.charts import run as run_charts
from coop.views.charts.chart import Chart
from coop.views.charts.panels import overlay
from coop.views.charts.static.layout import draw


def plot_tracking(result: Result, ax: Any = None) -> Any:
    """Plot the object's position (m) and its roll, pitch and yaw (rad) beside the desired ones.

    With no object, each joint has a panel.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: `ax` has too few axes.
    """
    return _plot(run_charts.tracking(result), ax)


def plot_joints(result: Result, ax: Any = None) -> Any:
    """Plot each coordinate (rad or m) beside its nominal motion, `q_desired`.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The result was saved without `q_desired`, or `ax` has too few axes.
    """
    return _plot(run_charts.joints(result), ax)


def plot_error(result: Result, ax: Any = None) -> Any:
    """Plot the magnitudes of the position error (m) and the orientation error (rad).

    With no object, they are each robot's largest joint errors.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: `ax` has too few axes.
    """
    return _plot(run_charts.error(result), ax)


def plot_torques(result: Result, ax: Any = None) -> Any:
    """Plot the torque (N·m) or force (N) on each coordinate. A base's are in world axes.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: `ax` has too few axes.
    """
    return _plot(run_charts.torques(result), ax)


def plot_wrenches(result: Result, ax: Any = None) -> Any:
    """Plot the force (N) and moment (N·m) of each grasp on the object, in world axes.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: Six axes for the components, or one or two for the magnitudes of force and moment. With None, a pyplot
            figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The run has no object, or `ax` has too few axes.
    """
    return _plot(run_charts.wrenches(result, magnitudes=_wants_magnitudes(ax)), ax)


def plot_internal_wrenches(result: Result, ax: Any = None) -> Any:
    """Plot the part of each grasp's force (N) and moment (N·m) that does not move the object, in world axes.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: Six axes for the components, or one or two for the magnitudes of force and moment. With None, a pyplot
            figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The run has no object, or `ax` has too few axes.
    """
    return _plot(run_charts.internal_wrenches(result, magnitudes=_wants_magnitudes(ax)), ax)


def plot_lyapunov(result: Result, ax: Any = None) -> Any:
    """Plot the Lyapunov function V, with any rises shaded.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: The axes to draw on. With None, a pyplot figure is made.

    Returns:
        The axes that it drew on.
    """
    return _plot(run_charts.lyapunov(result), ax)


def plot_signals(result: Result, ax: Any = None) -> Any:
    """Plot each signal that the control law records, in a panel of its own.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The law records no signals, or `ax` has too few axes.
    """
    return _plot(run_charts.signals(result), ax)


def plot_wheel_torques(result: Result, ax: Any = None) -> Any:
    """Plot the torques (N·m) on the left and right wheels of each differential base.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The run has no differential base.
    """
    return _plot(run_charts.wheel_torques(result), ax)


def plot_tip_margin(result: Result, ax: Any = None) -> Any:
    """Plot the margin against tipping (m) of each base that has a footprint. Below zero, a real one would tip.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: The axes to draw on. With None, a pyplot figure is made.

    Returns:
        The axes that it drew on.

    Raises:
        InputError: The run has no mobile base with a size.
    """
    return _plot(run_charts.tip_margin(result), ax)


def plot_grasp_gap(result: Result, ax: Any = None) -> Any:
    """Plot the distance (m) from each tool to its grasp point.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: The axes to draw on. With None, a pyplot figure is made.

    Returns:
        The axes that it drew on.

    Raises:
        InputError: The run has no object.
    """
    return _plot(run_charts.grasp_gap(result), ax)


def plot_grip(result: Result, ax: Any = None) -> Any:
    """Plot each frictional grasp's normal force (N), the percentage of its friction cone in use, and its slip (m).

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: No grasp has a friction, or `ax` has too few axes.
    """
    return _plot(run_charts.grip(result), ax)


def plot_contact(result: Result, ax: Any = None) -> Any:
    """Plot the vertical and horizontal force (N) on the object from the floor and each obstacle that it touches.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The run has no `plant.contact`.
    """
    return _plot(run_charts.contact(result), ax)


def plot_deflection(result: Result, ax: Any = None) -> Any:
    """Plot the deflection (m) of each beam's tip, along the y and z axes of its root, where it has modes.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        ax: An axes for each panel, or a single one for all the curves. With None, a pyplot figure is made.

    Returns:
        `ax` if it was given, and otherwise the new figure's axes: an array of them, if there are several.

    Raises:
        InputError: The run has no flexible link, or `ax` has too few axes.
    """
    return _plot(run_charts.deflection(result), ax)


def _plot(chart: Chart, ax: Any) -> Any:
    is_single_axes = ax is not None and np.size(ax) == 1
    if is_single_axes and len(chart.subplots) > 1:
        chart = overlay(chart)
    return draw(chart, ax)


def _wants_magnitudes(ax: Any) -> bool:
    return ax is not None and np.size(ax) <= 2
