"""How a metric is titled, and its value written."""

import numpy as np

from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.studies.rows.metrics import label_of, name_of
from coop.views.common.motion import team_of
from coop.wording import figure

MORE_IS_BETTER = ("min_tip_margin", "end_time")
ZERO_LOAD = 1e-4  # N or N·m: a curve that stays below this is not worth a plot


def metric_title(metric: str) -> str:
    name = name_of(metric)
    return name[:1].upper() + name[1:]


def metric_label(metric: str, scenario: Scenario) -> str:
    return label_of(metric, scenario)


def error_units(result: Result) -> tuple[str, str]:
    """Of a run's largest error and of its final one. With no object, each is that of the joint that then errs most."""
    if result.scenario.object is not None:
        return "m", "m"
    units = np.where(team_of(result).sliding, "m", "rad")
    errors = np.abs(result.error)
    start, end = result.summary.window or (0.0, np.inf)
    counts = (start <= result.t) & (result.t <= end)
    peaks = errors[counts if counts.any() else slice(None)].max(axis=0)
    return str(units[peaks.argmax()]), str(units[errors[-1].argmax()])


def number_text(value: float, noise: float, digits: int = 3) -> str:
    """Rounded; or if the value is only the solver's noise, what it is less than."""
    if 0 < abs(value) < noise:
        return f"< {figure(noise)}"
    return figure(value, digits=digits)
