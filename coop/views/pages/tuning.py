"""The pictures and the page of a tuning."""

import shlex
from pathlib import Path

import numpy as np

from coop import folders
from coop.studies.rows.metrics import name_of
from coop.studies.tuning.result import Tuning
from coop.views.charts.static.layout import save_chart
from coop.views.charts.tuning import best_row, candidate_values, candidates_chart, progress_chart
from coop.views.common import wording
from coop.views.common.metrics import metric_title
from coop.views.pages.page import BAD, GOOD, NEUTRAL, Headline, Page, PageTable, write_page
from coop.views.pages.run_table import RerunCommand, RunTable, rerun_command


def write_tuning_report(tuning: Tuning, folder: Path) -> Path:
    """Returns the path of the page."""
    page, text = tuning_page(tuning, folder)
    with folders.adding(folder, folders.TUNING) as out:
        for chart in page.charts:
            save_chart(chart, out)
        return write_page(out, text)


def tuning_page(tuning: Tuning, folder: Path | None) -> tuple[Page, str]:
    """With its text."""
    keys = [bounds.key for bounds in tuning.ranges]
    tuned = wording.with_gains(tuning.scenario)
    header, *rows = tuning.table()
    command = rerun_command(tuning.given, folder, keys=keys)
    if tuning.draws:
        remark = f"It runs the scenario once, while the value here is a mean over {tuning.draws} Monte Carlo samples."
        command = RerunCommand(command.text, f"{command.hint} {remark}".strip())
    page = Page(
        "Tuning",
        tuned.model_copy().with_origin(tuning.given.origin),
        [_headline(tuning, command)],
        title=f"A tuning of {wording.listed(keys)}, for the least {name_of(tuning.metric)}",
        facts=[("Law", wording.law_of(tuned))],
        warnings=tuning.warnings(),
        notes=tuning.notes(),
        charts=[progress_chart(tuning), candidates_chart(tuning)],
        tables=[PageTable("Parameters", header, rows)],
    )
    return page, _run_table(tuning, keys).html(page, command, best=best_row(tuning) if tuning.found else None)


def _headline(tuning: Tuning, command: RerunCommand) -> Headline:
    if not tuning.found:
        return Headline("Tuning", "None is admissible", BAD, tuning.sentence())
    best = tuning.nearest
    tone = NEUTRAL if best.on_target is False or best.doubt else GOOD
    answer = f"{metric_title(tuning.metric)} {tuning.amount(best)}"
    options = [f"--set {shlex.quote(assignment)}" for assignment in wording.assignments(best.values, tuning.given)]
    return Headline("Tuning", answer, tone, tuning.sentence(), " ".join([command.text, *options]), command.hint)


def _run_table(tuning: Tuning, keys: list[str]) -> RunTable:
    candidates = tuning.candidates
    table = RunTable(tuning.given, "candidate")
    for key in keys:
        table.add_key(key, [candidate.values[key] for candidate in candidates])
    estimated = np.array([candidate.estimated for candidate in candidates])
    table.add_metric(tuning.metric, candidate_values(tuning), brief=True, estimated=estimated)
    table.add_words("admissible", [candidate.admissible for candidate in candidates], brief=True)
    table.add_words("on_target", [candidate.on_target for candidate in candidates])
    table.add_words("problem", [candidate.problem for candidate in candidates], brief=True)
    return table
