"""What is said of any comparison. A subclass words it for single runs, or for random draws."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any

from coop.formats.typeset import TypesetCell, TypesetTable, power_of_ten
from coop.scenario.scenario import Scenario
from coop.studies.comparison.ranking import Ranking
from coop.studies.comparison.tables import mean_cell, shortened, unit_exponent, without_noise
from coop.studies.idle_keys.wording import meant_for_other_laws
from coop.studies.laws.variants import overruled
from coop.studies.rows.metrics import label_of, metric_noise, name_of
from coop.studies.tuning.result import Tuning
from coop.wording import counted


class ComparisonReport(abc.ABC):
    """The tables, sentences and warnings of a Comparison, which describes each public method."""

    def __init__(self, study: Ranking) -> None:
        self.study = study

    @abc.abstractmethod
    def answers(self) -> list[str]:
        """The outcome, in a few short sentences."""

    @abc.abstractmethod
    def rows(self) -> list[dict[str, Any]]: ...

    @abc.abstractmethod
    def table(self) -> list[list[str]]: ...

    @abc.abstractmethod
    def notes(self) -> list[str]: ...

    @abc.abstractmethod
    def _outcome_rows(self) -> list[list[TypesetCell]]:
        """The rows of the typeset table that come before the metrics."""

    @abc.abstractmethod
    def _legend(self) -> list[str]:
        """What the table's figures, its bold and its marks mean."""

    @abc.abstractmethod
    def _doubts(self, label: str) -> list[str]:
        """What speaks against a law's runs."""

    @abc.abstractmethod
    def _input_warnings(self) -> dict[str, list[str]]:
        """For each law, warnings among which are those of its keys that do nothing."""

    def typeset(self) -> TypesetTable:
        study = self.study
        header = text_row("", [shortened(study.marked(label)) for label in study.laws])
        return TypesetTable([header, *self._outcome_rows(), *map(self._metric_row, study.metrics)], self.footnotes())

    def _metric_row(self, metric: str) -> list[TypesetCell]:
        study = self.study
        noise = metric_noise(metric, study.scenario)
        means = {label: without_noise(study.mean(label, metric), noise) for label in study.laws}
        best = study.best(metric)
        exponent = unit_exponent(means.values())
        scale = power_of_ten(exponent) if exponent else ""
        cells = [TypesetCell(label_of(metric, study.scenario, scale))]
        for label, mean in means.items():
            is_estimated = metric == "growth_rate" and study.has_estimated_rates(label)
            cells.append(mean_cell(mean, exponent, len(study), is_estimated, bold=label == best))
        return cells

    def footnotes(self) -> list[str]:
        return self._legend() + _window_notes(self.study.scenario) + tuning_notes(self.study.tunings)

    def warnings(self) -> list[str]:
        study = self.study
        of_input = self._input_warnings()
        only_notes = self._keys_for_other_laws()
        of_runs: dict[str, list[str]] = {label: [] for label in study.messages}  # so that errors come first
        for label, law in study.laws.items():
            found = self._doubts(label)
            if not study.tunings.get(label):
                found += overruled(study.scenario, law.scenario)
            found += [text for text in of_input.get(label, ()) if text not in only_notes[label]]
            of_runs[label] = found
        of_tunings = {label: _tuning_warnings(tuning) for label, tuning in study.tunings.items()}
        return by_law(of_tunings, of_runs)

    def _keys_for_other_laws(self) -> dict[str, list[str]]:
        """The warnings of shared keys that do nothing for one law, but that another uses. Those are only notes."""
        asked = {label: [*law.keys, *law.scenario.origin.overrides] for label, law in self.study.laws.items()}
        return meant_for_other_laws(self._input_warnings(), asked)


def text_row(heading: str, texts: Iterable[str]) -> list[TypesetCell]:
    return [TypesetCell(text) for text in (heading, *texts)]


def by_law(*groups: Mapping[str, Iterable[str]]) -> list[str]:
    """Each text once, after the labels of the laws that it holds for. A group maps labels to their texts."""
    holders: dict[str, list[str]] = {}
    for group in groups:
        for label, texts in group.items():
            for text in texts:
                holders.setdefault(text, []).append(label)
    return [f"[{', '.join(dict.fromkeys(labels))}] {text}" for text, labels in holders.items()]


def _window_notes(scenario: Scenario) -> list[str]:
    window = scenario.metrics
    if not window or not (window.start or window.end):
        return []
    end = min(window.end, scenario.duration) if window.end else scenario.duration
    return [f"Errors and efforts are from t = {window.start:g} to {end:g} s."]


def _tuning_warnings(tuning: Tuning | None) -> list[str]:
    if tuning is None:
        return ["has no parameter to tune, or could not be tuned, and runs as given"]
    if tuning.found:
        return tuning.warnings()
    fallback = f"none of its candidates is admissible; it runs as the nearest, which {tuning.nearest.problem}"
    return [fallback, *tuning.warnings()]


def tuning_notes(tunings: Mapping[str, Tuning | None]) -> list[str]:
    """How the laws were tuned, and to which parameters."""
    done = [tuning for tuning in tunings.values() if tuning]
    if not done:
        return []
    first = done[0]
    budget = max(len(tuning.candidates) for tuning in done)
    ceilings = "".join(f", {name_of(name)} at most {most:g}" for name, most in first.at_most.items())
    where = counted(first.draws, "other sample") if first.draws else "this very run, so the figures flatter every law"
    notes = [f"Tuned by CMA-ES for the least {name_of(first.metric)}{ceilings}: {budget} candidates each, on {where}."]
    if first.draws:
        notes.append("The intervals are for these parameters; another search may find others.")
    return notes + [f"For {shortened(label)}: {_tuned_to(tuning)}." for label, tuning in tunings.items()]


def _tuned_to(tuning: Tuning | None) -> str:
    if tuning is None:
        return "not tuned"
    text = tuning.parameters()
    on_bounds = [key.removeprefix("controller.") for key in tuning.on_bounds()]
    if on_bounds:
        text += f" (on a bound: {', '.join(on_bounds)})"
    if not tuning.found:
        text += " (none was admissible)"
    return text
