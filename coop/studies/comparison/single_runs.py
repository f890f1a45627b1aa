"""The wording of a comparison with no random draws, where each law has one run and its Summary."""

from collections.abc import Mapping
from typing import Any

from coop.formats.typeset import TypesetCell
from coop.studies.comparison.ranking import Ranking
from coop.studies.comparison.report import ComparisonReport, by_law, text_row, tuning_notes
from coop.studies.rows.cells import short, yes_or_no
from coop.studies.rows.metrics import label_of, metric_noise, name_of, unit_of
from coop.studies.rows.row import metric_in, row_of
from coop.wording import figure

CSV_COLUMNS = (
    "status",
    "verdict",
    "rms_error",
    "max_error",
    "final_error",
    "settling_time",
    "effort",
    "peak_internal_force",
    "limit_violations",
    "reason",
    "outcome",
    "growth_rate",
    "feasible",
    "peak_arm_torque",
    "peak_arm_force",
    "peak_base_force",
    "peak_base_torque",
    "iae",
    "itae",
    "rms_angle_error",
    "chattering",
    "rms_internal_force",
    "arm_effort",
    "base_effort",
    "on_target",
    "late_error",
    "late_angle_error",
    "amplification",
    "growth_rate_estimated",
)
ANSWERS = {"on_target": "on target", "feasible": "feasible"}  # the headings of the yes-or-no columns
STABILITY = {"stable": "stable", "unstable": "unstable", "undecided": "stability undecided"}
TARGET = {True: "on target", False: "off target"}
FEASIBILITY = {True: "feasible", False: "not feasible", None: "feasibility undecided"}


class SingleRunReport(ComparisonReport):
    def __init__(self, study: Ranking) -> None:
        super().__init__(study)
        self._summaries = {label: result.summary for label, result in study.results.items()}

    def answers(self) -> list[str]:
        completed = {label: summary for label, summary in self._summaries.items() if summary.status == "completed"}
        if not completed:
            return ["No controller completed the run, so none is feasible."]
        unfinished = [label for label in self.study.laws if label not in completed]
        answers = [
            f"Did not complete the run: {', '.join(unfinished)}." if unfinished else "",
            self._grouped({label: summary.verdict for label, summary in completed.items()}, STABILITY),
            self._grouped({label: summary.on_target for label, summary in completed.items()}, TARGET),
            self._grouped({label: summary.feasible for label, summary in completed.items()}, FEASIBILITY),
            self._leaders_sentence(),
        ]
        return [answer for answer in answers if answer]

    def _grouped(self, replies: Mapping[str, Any], words: Mapping[Any, str]) -> str:
        """Such as "Stable: all." or "Stable: a, b; unstable: c."; empty if no law has a reply that has `words`."""
        parts = []
        for reply, text in words.items():
            labels = [label for label, own in replies.items() if own == reply]
            if labels:
                parts.append(f"{text}: {'all' if len(labels) == len(self.study.laws) > 1 else ', '.join(labels)}")
        text = "; ".join(parts)
        return f"{text[0].upper()}{text[1:]}." if parts else ""

    def _leaders_sentence(self) -> str:
        study = self.study
        metric = study.metrics[0]
        leaders = study.leaders(metric)
        if not leaders:
            return ""
        unit = unit_of(metric, study.scenario)
        least = f"{figure(study.mean(leaders[0], metric).value, metric_noise(metric, study.scenario))} {unit}".rstrip()
        in_order = [label for label in study.laws if label in leaders]
        return f"Smallest {name_of(metric)}, {least}: {', '.join(in_order)}."

    def rows(self) -> list[dict[str, Any]]:
        own_metrics = [name for summary in self._summaries.values() for name in summary.law_metrics]
        columns = dict.fromkeys([*CSV_COLUMNS, *self.study.metrics, *own_metrics])
        rows = []
        for label, summary in self._summaries.items():
            row = row_of(summary)
            rows.append({"controller": label} | {name: metric_in(row, name) for name in columns})
        for label, message in self.study.messages.items():
            rows.append({"controller": label, **columns, "status": "failed", "reason": message})
        return rows

    def table(self) -> list[list[str]]:
        headings = self._headings()
        table = [list(headings.values())]
        for row in self.rows():
            for name in ANSWERS:
                row[name] = yes_or_no(row[name])
            for name in headings:
                if isinstance(row[name], float) and abs(row[name]) < metric_noise(name, self.study.scenario):
                    row[name] = 0.0
            if row["growth_rate_estimated"] and row["growth_rate"] is not None:
                row["growth_rate"] = f"{short(row['growth_rate'])} (estimate)"
            table.append([short(row[name]) or "-" for name in headings])
        return table

    def _headings(self) -> dict[str, str]:
        """By column. They leave out `effort`, which takes N and N·m together."""
        scenario = self.study.scenario
        unit = unit_of("max_error", scenario)
        headings = {
            "controller": "controller",
            "status": "status",
            "verdict": "verdict",
            **ANSWERS,
            "rms_error": f"RMS error ({unit})",
            "max_error": f"max error ({unit})",
            "final_error": f"final error ({unit})",
            "settling_time": "settling (s)",
        }
        for summary in self._summaries.values():
            for name, _, peak_unit in summary.peaks():
                headings[f"peak_{name.replace(' ', '_')}"] = f"peak {name} ({peak_unit})"
        headings["peak_internal_force"] = "internal force (N)"
        headings["limit_violations"] = "limit violations"
        for metric in self.study.metrics:
            headings.setdefault(metric, label_of(metric, scenario))
        return headings

    def notes(self) -> list[str]:
        of_runs = dict.fromkeys(note for summary in self._summaries.values() for note in summary.notes)
        return [*tuning_notes(self.study.tunings), *of_runs, *by_law(self._keys_for_other_laws())]

    def _outcome_rows(self) -> list[list[TypesetCell]]:
        rows = self.rows()
        verdicts = [row["verdict"] if row["status"] == "completed" else row["status"] for row in rows]
        lines = [text_row("verdict", verdicts)]
        for name, heading in ANSWERS.items():
            lines.append(text_row(heading, [yes_or_no(row[name]) for row in rows]))
        return lines

    def _legend(self) -> list[str]:
        marks = set(map(self.study.mark, self.study.laws))
        legend = ["Simulated: one run of each law. Bold: the least, by over 1 %."]
        if "†" in marks:
            legend.append("† Unstable, or did not complete the run.")
        if "‡" in marks:
            legend.append("‡ Passes a limit or collides.")
        return legend

    def _doubts(self, label: str) -> list[str]:
        if label in self.study.messages:
            return [self.study.messages[label]]
        summary = self._summaries[label]
        doubts = []
        if summary.verdict != "stable" and not summary.open_loop:
            doubts.append(str(summary.stability_answer()))
        if summary.status == "completed" and summary.on_target is False:
            doubts.append(str(summary.target_answer()))
        if summary.status == "completed" and not summary.feasible:
            doubts.append(str(summary.feasibility_answer()))
        return doubts

    def _input_warnings(self) -> dict[str, list[str]]:
        return {label: summary.warnings for label, summary in self._summaries.items()}
