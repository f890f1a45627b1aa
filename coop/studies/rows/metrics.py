"""The metrics that a study can be asked for: their names, their units, and how much of each is only noise."""

from collections.abc import Iterable, Sequence

from coop.control.metrics import own_metrics
from coop.control.registry import find_law
from coop.errors import InputError, choices, located
from coop.model.team import Team
from coop.scenario.scenario import Scenario
from coop.studies.rows.row import METRICS
from coop.wording import joint_unit

TRACKING = ("max_error", "final_error", "rms_error", "iae", "itae")
SOLVER_SHARE = 0.01  # of a metric: the difference that the solver's own error could make
SOLVER_FLOOR = 1e-8  # likewise, of a metric that is all but zero
LEAST_FORCE = 1e-6  # N; less is rounding
_OTHER_ERRORS = ("max_angle_error", "rms_angle_error", "late_error", "late_angle_error", "max_grasp_gap")
_METRICS_BY_UNIT = {
    "m": ("max_error", "final_error", "rms_error", "late_error", "max_grasp_gap", "min_tip_margin", "peak_deflection"),
    "rad": ("max_angle_error", "rms_angle_error", "late_angle_error"),
    "N": ("peak_grasp_force", "peak_internal_force", "rms_internal_force", "peak_arm_force", "peak_base_force"),
    "N·m": ("peak_arm_torque", "peak_base_torque"),
    "s": ("end_time", "settling_time"),
    "1/s": ("growth_rate",),
    "m·s": ("iae",),
    "m·s²": ("itae",),
    "N·m/s + N/s": ("chattering",),
    "N²·m²·s": ("arm_effort",),
    "N²·s + N²·m²·s": ("effort", "base_effort"),
}
_UNITS = {metric: unit for unit, metrics in _METRICS_BY_UNIT.items() for metric in metrics}
_ACRONYMS = {"rms": "RMS", "iae": "IAE", "itae": "ITAE"}


def law_metrics(scenario: Scenario) -> list[str]:
    """The names of the metrics that the scenario's law defines itself."""
    with located(scenario.origin.name):
        return list(own_metrics(find_law(scenario.controller.type, scenario.origin.resources)))


def check_metrics(option: str, names: Iterable[str], scenarios: Iterable[Scenario]) -> None:
    """Refuse a name that is neither one of coop's metrics, nor one that a law of these scenarios defines."""
    others = [name for name in names if name not in METRICS]
    if not others:
        return
    defined = dict.fromkeys(name for scenario in scenarios for name in law_metrics(scenario))
    for name in others:
        if name not in defined:
            raise InputError(f"{option} {name}: {choices(name, [*METRICS, *defined])}")


def name_of(metric: str) -> str:
    """The metric in words. A law's own keeps its name."""
    if metric not in METRICS:
        return metric
    return " ".join(_ACRONYMS.get(word, word) for word in metric.split("_"))


def unit_of(metric: str, scenario: Scenario) -> str:
    """Empty if it has none, or is a law's own. With no object, errors are those of the worst joint."""
    unit = _UNITS.get(metric, "")
    if metric not in TRACKING or scenario.object is not None:
        return unit
    try:
        sliding = Team(scenario).sliding
    except InputError:  # a stored study can be shown without its robot files
        return joint_unit([True, False], unit)
    return joint_unit(sliding, unit)


def error_noise(scenario: Scenario) -> float:
    """The error, in m or rad, that the solver's steps may add up to. A loose tolerance never hides a real one."""
    return min(100 * scenario.simulation.tolerance, 1e-6)


def metric_noise(metric: str, scenario: Scenario) -> float:
    if metric in TRACKING or metric in _OTHER_ERRORS:
        return error_noise(scenario)
    return LEAST_FORCE if _UNITS.get(metric) in ("N", "N·m") else 0.0


def label_of(metric: str, scenario: Scenario, scale: str = "") -> str:
    """The heading of a column or an axis. `scale` is a factor of the unit, such as 10⁻³."""
    unit = unit_of(metric, scenario)
    if scale:
        unit = " + ".join(f"{scale} {term}".strip() for term in unit.split(" + "))
    return f"{name_of(metric)} ({unit})" if unit else name_of(metric)


def shown_metrics(first: str, chosen: Sequence[str], own: Iterable[str], scenario: Scenario) -> list[str]:
    """Those of a comparison's table: `first`, and then the chosen ones, or else the usual ones and the laws' own."""
    if chosen:
        return list(dict.fromkeys([first, *chosen]))
    usual = ["rms_error", "max_error", "iae", "itae", "chattering"]
    if scenario.object:
        usual.append("rms_internal_force")
    usual.append("arm_effort")
    if any(robot.base.type != "fixed" for robot in scenario.robots):
        usual.append("base_effort")
    return list(dict.fromkeys([first, *usual, *own]))


def is_cost(metric: str) -> bool:
    """Whether less of it is known to be better."""
    return metric in METRICS and metric not in ("end_time", "min_tip_margin")


def is_clearly_less(less: float, more: float) -> bool:
    """By more than the solver's own error could make it."""
    return less + SOLVER_SHARE * abs(less) + SOLVER_FLOOR < more
