"""Laws on the same samples: their means, their failures, and which is best. docs/comparing.md gives the rules."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from coop.errors import InputError, choices
from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.studies.comparison import statistics
from coop.studies.comparison.statistics import Estimate
from coop.studies.rows.metrics import is_clearly_less, is_cost, metric_noise, unit_of
from coop.studies.rows.row import METRICS
from coop.studies.sampling.plan import SamplingPlan
from coop.studies.sweeps.table import Sweep
from coop.studies.tuning.result import Tuning
from coop.wording import figure

FEWEST_DRAWS = 6  # to name a best: a law that wins all of fewer may well have done so by chance
_SIGNED = ("growth_rate", "min_tip_margin")  # coop's other metrics are never negative


@dataclass(eq=False, repr=False)
class Ranking:
    """The data and the statistics of a Comparison, which describes the fields."""

    scenario: Scenario
    laws: dict[str, Sweep]
    metrics: list[str]
    tunings: dict[str, Tuning | None] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    _estimates: dict[tuple[str, ...], Estimate] = field(default_factory=dict, init=False)

    @property
    def plan(self) -> SamplingPlan:
        """The samples."""
        return next(iter(self.laws.values())).plan

    @property
    def random(self) -> bool:
        """Whether the laws ran on random samples, and not once on the scenario itself."""
        return self.plan.random

    def __len__(self) -> int:
        return len(self.plan)

    @property
    def belief_keys(self) -> list[str]:
        """The keys of `controller.model` that were set, for any law, to keep the samples from it."""
        return list(dict.fromkeys(key for law in self.laws.values() for key in law.plan.beliefs))

    @property
    def all_metrics(self) -> list[str]:
        """Those of the table, and then every other that any law has."""
        others = [name for law in self.laws.values() for name in law.metrics]
        return list(dict.fromkeys([*self.metrics, *others]))

    @property
    def errors(self) -> list[str]:
        """The message of each law that could be run on no sample."""
        broken = [label for label, law in self.laws.items() if law.counts["failed"] == len(self)]
        return [self.messages.get(label, self.laws[label]["reason"][0]) for label in broken]

    def _law(self, label: str) -> Sweep:
        if label not in self.laws:
            raise InputError(f"controller {label!r}: {choices(label, self.laws)}")
        return self.laws[label]

    def sound(self, label: str) -> np.ndarray:
        """For each sample, whether the law `label` completed it and was not unstable."""
        law = self._law(label)
        return (law["status"] == "completed") & (law["verdict"] != "unstable")

    def values(self, label: str, metric: str) -> np.ndarray:
        """A metric of one law, on each sample.

        Args:
            label: The law.
            metric: The name of the metric.

        Returns:
            Shape (samples,), in the metric's unit. It is NaN where the law failed, or has no such metric.

        Raises:
            InputError: The label or the metric is unknown.
        """
        if metric not in self.all_metrics:
            raise InputError(f"metric {metric!r}: {choices(metric, self.all_metrics)}")
        law = self._law(label)
        if metric not in law.metrics:
            return np.full(len(self), np.nan)
        return np.where(self.sound(label), law[metric], np.nan)

    def mean(self, label: str, metric: str) -> Estimate:
        """The mean of a metric, over the samples that a law did not fail.

        Args:
            label: The law.
            metric: The name of the metric.

        Returns:
            The `value` and its 95 % confidence interval from `low` to `high`, in the metric's unit, and the `count` of
            samples. With one sample, the ends are NaN.

        Raises:
            InputError: The label or the metric is unknown.
        """
        key = (label, metric)
        if key not in self._estimates:
            estimate = statistics.mean(self.values(label, metric))
            is_never_negative = metric in METRICS and metric not in _SIGNED
            if is_never_negative and estimate.low < 0:
                estimate = dataclasses.replace(estimate, low=0.0)
            self._estimates[key] = estimate
        return self._estimates[key]

    def difference(self, label: str, other: str, metric: str) -> Estimate:
        """The mean of the paired differences between two laws, over the samples that neither failed.

        Args:
            label: The first law.
            other: The law whose values are subtracted.
            metric: The name of the metric.

        Returns:
            The `value`, `low`, `high` and `count`, as for `mean`.

        Raises:
            InputError: A label or the metric is unknown.
        """
        key = (label, other, metric)
        if key not in self._estimates:
            self._estimates[key] = statistics.mean(self.values(label, metric) - self.values(other, metric))
        return self._estimates[key]

    def failures(self, label: str) -> int:
        """On how many samples the law `label` was unstable, or did not complete its run."""
        return int((~self.sound(label)).sum())

    def failure_rate(self, label: str) -> Estimate:
        """The fraction of the samples that a law failed.

        Args:
            label: The law.

        Returns:
            The `value` and its exact 95 % interval from `low` to `high`, all in [0, 1], and the `count` of samples.

        Raises:
            InputError: The label is unknown.
        """
        return statistics.rate(self.failures(label), len(self))

    def infeasible(self, label: str) -> int:
        """On how many samples the law `label` was not feasible, with those that it diverged on."""
        return self._law(label).feasible_counts["infeasible"]

    def off_target(self, label: str) -> int:
        """On how many samples the law `label` was off target, with those that ended early."""
        return self._law(label).target_counts["off_target"]

    def undecided(self, label: str) -> int:
        """On how many samples the law `label` completed its run, but is not known to be stable."""
        return int((self.sound(label) & (self._law(label)["verdict"] != "stable")).sum())

    def has_estimated_rates(self, label: str) -> bool:
        """Whether any growth rate that counts in the law's mean is an estimate."""
        return any(self._law(label)["growth_rate_estimated"][self.sound(label)])

    def mark(self, label: str) -> str:
        """† if the law failed a sample, or else ‡ if it was not feasible on one."""
        if self.failures(label):
            return "†"
        return "‡" if self.infeasible(label) else ""

    def marked(self, label: str) -> str:
        """The label with its `mark`."""
        return label + self.mark(label)

    def _contenders(self, metric: str) -> list[str]:
        """The laws with a value on every sample, the least mean first."""
        complete = [label for label in self.laws if self.mean(label, metric).count == len(self)]
        return sorted(complete, key=lambda label: self.mean(label, metric).value)

    def _beats(self, label: str, other: str, metric: str) -> bool:
        """By more than the solver's error and, on random samples, by more than chance."""
        if not is_clearly_less(self.mean(label, metric).value, self.mean(other, metric).value):
            return False
        if not self.random:
            return True
        return len(self) >= FEWEST_DRAWS and self.difference(label, other, metric).high < 0

    def leaders(self, metric: str) -> list[str]:
        """Of the laws that never failed: the one with the least mean, and those that it is not shown to beat."""
        contenders = self._contenders(metric)
        if not contenders:
            return []
        first, *others = contenders
        return [first, *(other for other in others if not self._beats(first, other, metric))]

    def best(self, metric: str | None = None) -> str | None:
        """The law that never failed, and is shown to have less of a metric than each other that never failed.

        Args:
            metric: The name of the metric. By default it is the one that the laws are ranked by.

        Returns:
            Its label. It is None if no law is shown to be best, or if less of the metric is not known to be better.

        Raises:
            InputError: The metric is unknown.
        """
        metric = metric or self.metrics[0]
        if len(self._contenders(metric)) < 2:
            return None
        if metric != self.metrics[0] and not is_cost(metric):
            return None
        leaders = self.leaders(metric)
        return leaders[0] if len(leaders) == 1 else None

    def in_words(self, label: str, metric: str) -> str:
        """The mean of a `metric` for the law `label`, with whatever speaks against it."""
        mean = self.mean(label, metric)
        unit = unit_of(metric, self.scenario)
        noise = metric_noise(metric, self.scenario)
        text = f"{figure(mean.value, noise)} {unit}".rstrip() if mean.count else "no value"
        if mean.count > 1:
            text += f" (95 % interval {figure(mean.low, noise)} to {figure(mean.high, noise)})"
        if 0 < mean.count < len(self):
            text += f" over {mean.count} of them"
        if metric == "growth_rate" and self.has_estimated_rates(label):
            text += ", from rates that are estimates"
        counts = {
            "fails": self.failures(label),
            "is off target on": self.off_target(label),
            "is not feasible on": self.infeasible(label),
            "is not known to be stable on": self.undecided(label),
        }
        doubts = [f"{words} {count}" for words, count in counts.items() if count]
        if doubts:
            text += f", but it {' and '.join(doubts)} of the samples"
        return text
