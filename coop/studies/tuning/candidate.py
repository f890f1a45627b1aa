"""One set of parameters, and how it fared."""

import math
from dataclasses import dataclass
from typing import Any

from coop.scenario.run import MetricsSpec
from coop.scenario.scenario import Scenario
from coop.studies.rows.row import Row, metric_in
from coop.studies.tuning.objective import Objective

# The least constraint violation of each kind. The size of an excess adds less than 1, so the kinds stay in order
UNDECIDED = 1e-6
NO_VALUE = 0.5
INFEASIBLE = 1.0
UNSTABLE = 2.0
DIVERGED = 3.0
FAILED = 4.0


@dataclass(frozen=True)
class Candidate:
    """One set of parameters. It is admissible if it is stable and feasible, and within the ceilings, on every draw."""

    numbers: tuple[float, ...]  # one for each range
    values: dict[str, Any]  # by key
    value: float | None  # the metric's mean over the draws; None if any has none, or ended early
    violation: float  # how far it is from admissible, which leads the search there
    problem: str | None  # with its worst draw
    on_target: bool | None  # on every draw; None in open loop, or if it could not be run
    miss: float  # how far it is from on target, which likewise leads the search
    doubt: str | None  # why any of its draws is undecided
    estimated: bool  # whether `value` rests on a growth rate that is an estimate

    @property
    def admissible(self) -> bool:
        return not self.violation

    @property
    def only_undecided(self) -> bool:
        """Whether nothing else keeps it from being admissible."""
        return 0 < self.violation < 2 * UNDECIDED

    @property
    def cost(self) -> tuple[float, bool, float]:
        """The key that ranks it: violation, then being off target, then value. The undecided have equal violations."""
        violation = UNDECIDED if self.only_undecided else self.violation
        return violation, self.on_target is False, math.inf if self.value is None else self.value

    @property
    def steering_cost(self) -> tuple[float, float, float]:
        """As `cost`, but of two that are off target the nearer is the better."""
        violation, _, value = self.cost
        return violation, self.miss, value


def _squashed(excess: float | None) -> float:
    """Maps an excess monotonically into [0, 1). One that is unknown lies in the middle."""
    return 0.5 if excess is None else 1 - 1 / (1 + math.log1p(max(excess, 0.0)))


def _doubt(row: Row) -> str | None:
    """What is undecided about a run. One with nothing to check has no limit to pass."""
    if row["verdict"] == "undecided":
        if row["reason"]:
            return f"is not known to be stable, since {row['reason']}"
        return "is not known to be stable"
    if row["feasible"] is None and not row.get("unchecked"):
        return "is not known to be feasible"
    return None


def _miss(row: Row, target: MetricsSpec) -> float:
    """How far a run ends from its target, from 0 to 1."""
    if row["on_target"] is not False:
        return 0.0
    if row["late_error"] is None:
        return 1.0
    return _squashed(max(row["late_error"] / target.target, row["late_angle_error"] / target.target_angle))


def _excesses(row: Row, at_most: dict[str, float]) -> list[tuple[float, str]]:
    """For each ceiling or limit that a run passes: by what fraction, and the same in words."""
    excesses = []
    for name, most in at_most.items():
        value = metric_in(row, name)
        if value is not None and value > most:
            scale = abs(most) if most else 1
            excesses.append(((value - most) / scale, f"has {name} = {value:.4g}, above {most:g}"))
    if row["feasible"] is False:
        least = 1.0 if row["failed_check"] == "collision" else 0.0
        used = row["limit_used"] or 0
        excesses.append((max(used - 1, least), f"is not feasible ({row['failed_check']}: {row['failed_subject']})"))
    return excesses


def _violation(row: Row, objective: Objective, duration: float) -> tuple[float, str | None]:
    """How far one run is from admissible, and why."""
    if row["status"] == "failed":
        return FAILED, f"fails: {row['reason']}"
    if row["status"] != "completed":
        verb = "diverges" if row["status"] == "diverged" else "stops the solver"
        return DIVERGED + max(1 - row["end_time"] / duration, 0), f"{verb}: {row['reason']}"
    if row["verdict"] == "unstable":
        return UNSTABLE + _squashed(row["growth_rate"]), "is unstable"
    excesses = _excesses(row, objective.at_most)
    if excesses:
        _, worst = max(excesses)
        return INFEASIBLE + _squashed(sum(excess for excess, _ in excesses)), worst
    for name in (objective.metric, *objective.at_most):
        if metric_in(row, name) is None:
            return NO_VALUE, f"has no {name}"
    if not objective.admit_undecided and (doubt := _doubt(row)):
        return UNDECIDED, doubt
    return 0.0, None


def assess(
    numbers: tuple[float, ...], values: dict[str, Any], rows: list[Row], objective: Objective, given: Scenario
) -> Candidate:
    """The candidate with these parameters, from the row of each of its draws."""
    violations = [_violation(row, objective, given.duration) for row in rows]
    _, problem = max(violations, key=lambda violation: violation[0])
    if problem and len(rows) > 1:
        problem += f" ({sum(size > 0 for size, _ in violations)} of {len(rows)} samples fall short)"
    metrics = [metric_in(row, objective.metric) if row["status"] == "completed" else None for row in rows]
    known = [metric for metric in metrics if metric is not None]
    answers = [row["on_target"] for row in rows if row["on_target"] is not None]
    target = given.metrics or MetricsSpec()
    return Candidate(
        numbers,
        values,
        value=math.fsum(known) / len(rows) if len(known) == len(rows) else None,
        violation=math.fsum(size for size, _ in violations) / len(rows),
        problem=problem,
        on_target=all(answers) if answers else None,
        miss=math.fsum(_miss(row, target) for row in rows) / len(rows),
        doubt=next(filter(None, map(_doubt, rows)), None),
        estimated=objective.metric == "growth_rate" and any(row["growth_rate_estimated"] for row in rows),
    )
