"""The wording of a comparison on random draws: rates, and means with their confidence intervals."""

from collections import Counter
from typing import Any

import numpy as np

from coop.formats.typeset import TypesetCell
from coop.studies.comparison import statistics
from coop.studies.comparison.ranking import FEWEST_DRAWS
from coop.studies.comparison.report import ComparisonReport, by_law
from coop.studies.comparison.statistics import Estimate
from coop.studies.comparison.tables import rate_cell
from coop.studies.laws.beliefs import notes_on_draws
from coop.studies.rows.metrics import name_of
from coop.studies.sampling.draws import is_noisy
from coop.studies.sweeps.table import Sweep
from coop.wording import counted

FEW_DRAWS = 20  # with fewer, a note says that the intervals may be too narrow
FAILURE_BY_STATUS = {
    "completed": "unstable",
    "diverged": "diverged",
    "stopped": "stopped by the solver",
    "failed": "not run",
}


class MonteCarloReport(ComparisonReport):
    def answers(self) -> list[str]:
        study = self.study
        text = f"{counted(len(study.laws), 'controller')} on the same {counted(len(study), 'random sample')}."
        failed = [f"{label} on {study.failures(label)}" for label in study.laws if study.failures(label)]
        if failed:
            return [text, f"Failed: {', '.join(failed)}.", self._best_sentence(" of those that never failed")]
        return [text, "None failed.", self._best_sentence("")]

    def _best_sentence(self, among: str) -> str:
        study = self.study
        metric = study.metrics[0]
        name = f"mean {name_of(metric)}"
        leaders = study.leaders(metric)
        if not leaders:
            return "No best is named, as none has a value on every sample."
        first, *rivals = leaders
        if rivals:
            why = f"{_samples(len(study))} cannot tell" if len(study) < FEWEST_DRAWS else "the samples do not tell"
            return f"No best is named{among}: in {name}, {why} {first} from {', '.join(rivals)}."
        mean = f"a {name} of {study.in_words(first, metric)}"
        if study.best():
            return f"Best{among}: {first}, with {mean}."
        if len(study.laws) == 1:
            return f"{first} has {mean}."
        return f"No best is named: only {first} has a value on every sample, with {mean}."

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(label) for label in self.study.laws]

    def _row(self, label: str) -> dict[str, Any]:
        study = self.study
        row: dict[str, Any] = {
            "controller": label,
            "draws": len(study),
            "best": label == study.best(),
            "failed": study.failures(label),
            "infeasible": study.infeasible(label),
            "undecided": study.undecided(label),
            "off_target": study.off_target(label),
        }
        row |= _columns("failure_rate", study.failure_rate(label))
        row |= _columns("infeasible_rate", statistics.rate(study.infeasible(label), len(study)))
        row |= _columns("off_target_rate", statistics.rate(study.off_target(label), len(study)))
        for metric in study.metrics:
            mean = study.mean(label, metric)
            row |= _columns(metric, mean)
            row[f"{metric}_draws"] = mean.count
        if "growth_rate" in study.metrics:
            row["growth_rate_estimated"] = study.has_estimated_rates(label)
        return row

    def table(self) -> list[list[str]]:
        return [list(map(str, row)) for row in self.typeset().rows]

    def notes(self) -> list[str]:
        study = self.study
        notes = notes_on_draws(study.plan) + by_law(self._keys_for_other_laws())
        if len(study) < FEW_DRAWS:
            notes.append(
                f"with {_samples(len(study))}, a metric's tail is hardly seen, so the intervals may be too narrow"
            )
        return notes

    def _outcome_rows(self) -> list[list[TypesetCell]]:
        study = self.study
        counters = {"failed": study.failures, "off target": study.off_target, "not feasible": study.infeasible}
        if any(map(study.undecided, study.laws)):
            counters["stability undecided"] = study.undecided
        rows = []
        for name, count in counters.items():
            rates = [statistics.rate(count(label), len(study)) for label in study.laws]
            rows.append([TypesetCell(f"{name} (% of samples)"), *map(rate_cell, rates)])
        return rows

    def _legend(self) -> list[str]:
        study = self.study
        drawn = [axis.key for axis in study.plan.axes]
        if study.plan.own_noise and is_noisy(study.scenario):
            drawn.append("the noise")
        legend = [
            f"Simulated: means over the same {len(study)} random samples of {', '.join(drawn)}, with 95 % intervals.",
            "Bold: the least among the laws that never failed, where its paired difference from each of them is "
            "over 1 % and has an interval that excludes zero.",
        ]
        marks = set(map(study.mark, study.laws))
        if "†" in marks:
            legend.append(
                "† Unstable, or did not complete, on some samples. Its means leave those out (n counts the rest)."
            )
        if "‡" in marks:
            legend.append("‡ Passes a limit or collides on some samples, which count in its means.")
        return legend

    def _doubts(self, label: str) -> list[str]:
        law = self.study.laws[label]
        sound = self.study.sound(label)
        doubts = []
        failed = np.flatnonzero(~sound)
        if failed.size:
            doubts.append(_failure_warning(law, failed))
        off_target = sum(answer is False for answer in law["on_target"][sound])
        if off_target:
            doubts.append(f"ends {_samples(off_target)} off target, which its means include")
        infeasible = np.flatnonzero(sound & (law["failed_check"] != ""))
        if infeasible.size:
            doubts.append(_feasibility_warning(law, infeasible))
        undecided = np.flatnonzero(sound & (law["verdict"] != "stable"))
        if undecided.size:
            doubts.append(_stability_warning(law, undecided))
        return doubts + law.caveats

    def _input_warnings(self) -> dict[str, list[str]]:
        return {label: law.warnings for label, law in self.study.laws.items()}


def _samples(count: int) -> str:
    return counted(count, "sample")


def _columns(name: str, estimate: Estimate) -> dict[str, float | None]:
    parts = estimate.to_dict()
    return {name: parts["value"], f"{name}_low": parts["low"], f"{name}_high": parts["high"]}


def _failure_warning(law: Sweep, draws: np.ndarray) -> str:
    counts = Counter(FAILURE_BY_STATUS[status] for status in law["status"][draws])
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    first = draws[0]
    why = law["reason"][first]
    if law["outcome"][first] in ("growing", "limit_cycle") or not why:  # whose reason only says when
        what = law["grows"][first] or "the error"
        why = f"{what} grows {why}".rstrip()
    return f"fails {len(draws)} of {_samples(len(law))} ({kinds}), which its means leave out; sample {first}: {why}"


def _feasibility_warning(law: Sweep, draws: np.ndarray) -> str:
    checks = zip(law["failed_check"][draws], law["failed_subject"][draws])
    (kind, subject), _ = Counter(checks).most_common(1)[0]
    return f"is not feasible on {_samples(len(draws))}, most often for {kind}: {subject}"


def _stability_warning(law: Sweep, draws: np.ndarray) -> str:
    text = f"is not known to be stable on {_samples(len(draws))}, which its means include"
    reason = law["reason"][draws[0]]
    return f"{text}; sample {draws[0]}: {reason}" if reason else text
