"""The pictures and the page of a comparison, of single runs or on Monte Carlo samples."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from coop import folders
from coop.formats.typeset import TypesetCell
from coop.scenario.scenario import Scenario
from coop.studies.comparison.folder import folder_names
from coop.studies.comparison.study import Comparison, MonteCarlo
from coop.studies.comparison.tables import starred
from coop.studies.rows.metrics import metric_noise, name_of
from coop.views.charts.chart import Chart
from coop.views.charts.comparison import box_chart, failure_chart, overlay_charts
from coop.views.charts.key_axis import KeyAxis
from coop.views.charts.static.layout import save_chart
from coop.views.charts.tuning import tunings_chart
from coop.views.common.colours import series_colour
from coop.views.common.metrics import metric_label, number_text
from coop.views.common.remarks import remarks_on
from coop.views.common.wording import law_of, with_gains
from coop.views.pages.page import BAD, BEST, GOOD, NEUTRAL, Headline, Page, PageCell, PageTable, write_page
from coop.views.pages.run import report_html
from coop.views.pages.run_table import RunTable, rerun_command
from coop.wording import counted, joined

TONES = {"stable": GOOD, "yes": GOOD, "unstable": BAD, "diverged": BAD, "failed": BAD, "no": BAD}
METRIC_DIGITS = 4
SINGLE_RUN_METRICS = (
    "final_error",
    "settling_time",
    "peak_arm_torque",
    "peak_arm_force",
    "peak_base_force",
    "peak_base_torque",
    "peak_internal_force",
    "limit_violations",
)


def write_comparison_report(comparison: Comparison, folder: Path) -> Path:
    """The overlaid plots, the page, and in each law's folder the page of its run. Returns the path of the page."""
    charts = _single_run_charts(comparison)
    subfolders = folder_names(comparison.laws)
    with folders.adding(folder, folders.COMPARISON) as out:
        for chart in charts:
            save_chart(chart, out)
        links = {}
        for law, result in comparison.results.items():
            page = write_page(out.within(subfolders[law]), report_html(result))
            links[law] = f"{subfolders[law]}/{page.name}"
        return _comparison_page(comparison, charts, links).write(out)


def comparison_html(comparison: Comparison) -> str:
    """The text of a page that stands alone, with or without draws."""
    if comparison.random:
        _, text = _monte_carlo_page(comparison, folder=None)
        return text
    return _comparison_page(comparison, _single_run_charts(comparison), links={}).html()


def _single_run_charts(comparison: Comparison) -> list[Chart]:
    charts = list(overlay_charts(comparison).values())
    if any(comparison.tunings.values()):
        charts.append(tunings_chart(comparison.tunings))
    return charts


def _comparison_page(comparison: Comparison, charts: list[Chart], links: dict[str, str]) -> Page:
    laws = {law: result.scenario for law, result in comparison.results.items()}
    count = len(comparison.rows)
    sound = sum(1 for row in comparison.rows if row["verdict"] == "stable" and row["on_target"] and row["feasible"])
    warnings, notes = remarks_on(comparison.scenario, comparison.warnings(), comparison.notes())
    answer = f"{sound} of {count} stable, on target and feasible"
    return Page(
        "Comparison",
        _with_compare_table(comparison.scenario, laws),
        [Headline("Comparison", answer, GOOD if sound == count else NEUTRAL, comparison.sentence())],
        title=f"{count} control laws compared" if count > 1 else "One control law",
        warnings=joined(warnings),
        notes=notes,
        charts=charts,
        tables=[_results_table(comparison, links), _law_table(laws, links)],
    )


def _results_table(comparison: Comparison, links: dict[str, str]) -> PageTable:
    """A column for each law, since there are fewer laws than metrics. The best of each row is marked."""
    header = [PageCell("")]
    for law, colour in _law_colours(comparison).items():
        header.append(PageCell(comparison.marked(law), link=links.get(law, ""), colour=colour))
    _, *typeset_rows = comparison.typeset().rows
    if not comparison.random:
        typeset_rows[-len(comparison.metrics) :] = _single_run_metrics(comparison)
    notes = starred(comparison.footnotes())
    if links:
        notes.append("Each name leads to that law's own run, as long as this page stays in its folder.")
    rows = [[_result_cell(cell) for cell in row] for row in typeset_rows]
    return PageTable("Results", header, rows, " ".join(notes))


def _single_run_metrics(comparison: Comparison) -> list[list[TypesetCell]]:
    """More metrics than a paper's table has, in plain units, and of the laws that failed too."""
    row_of = {row["controller"]: row for row in comparison.rows}
    more = [name for name in SINGLE_RUN_METRICS if any(row[name] for row in row_of.values())]
    rows = []
    for metric in dict.fromkeys([*comparison.metrics, *more]):
        noise = metric_noise(metric, comparison.scenario)
        texts = {}
        for law in comparison.laws:
            value = row_of[law][metric]
            texts[law] = "–" if value is None else number_text(value, noise, METRIC_DIGITS)
        best = comparison.best(metric)
        is_clear = best is not None and list(texts.values()).count(texts[best]) == 1
        cells = [TypesetCell(metric_label(metric, comparison.scenario))]
        for law, text in texts.items():
            is_estimate = metric == "growth_rate" and row_of[law]["growth_rate_estimated"]
            cells.append(TypesetCell(text, "estimate" if is_estimate else "", bold=is_clear and law == best))
        rows.append(cells)
    return rows


def _law_colours(comparison: Comparison) -> dict[str, str]:
    """As in the plots, where a law that could not be run once has none."""
    plotted = comparison.laws if comparison.random else comparison.results
    return dict.fromkeys(comparison.laws, "") | {law: series_colour(i) for i, law in enumerate(plotted)}


def _result_cell(cell: TypesetCell) -> PageCell:
    if cell.bold:
        return PageCell(f"{cell.text} *", BEST, detail=cell.detail)
    return PageCell(cell.text, TONES.get(cell.text, NEUTRAL), detail=cell.detail)


def _law_table(laws: dict[str, Scenario], links: dict[str, str], omitted: Collection[str] = ()) -> PageTable:
    rows: list[list[str | PageCell]] = []
    for i, (law, scenario) in enumerate(laws.items()):
        kind, *parameters = law_of(scenario, omitted)
        rows.append([PageCell(law, link=links.get(law, ""), colour=series_colour(i)), kind, ", ".join(parameters)])
    return PageTable("The laws, as they ran", ("controller", "type", "parameters"), rows)


def _with_compare_table(scenario: Scenario, laws: dict[str, Scenario]) -> Scenario:
    """With a `[compare]` table that holds these laws, as they ran."""
    common = scenario.controller.model_dump()
    table = {}
    for law, as_run in laws.items():
        own_keys = {"type", *(as_run.controller.model_extra or ())}
        settings = as_run.controller.model_dump(exclude_none=True)
        table[law] = {key: value for key, value in settings.items() if key in own_keys or value != common[key]}
    return scenario.model_copy(update={"compare": table or None})


def write_monte_carlo_report(study: MonteCarlo, folder: Path) -> Path:
    """The box plots, the failure rates and the page. Returns the path of the page."""
    page, text = _monte_carlo_page(study, folder)
    with folders.adding(folder, folders.COMPARISON) as out:
        for chart in page.charts:
            save_chart(chart, out)
        return write_page(out, text)


def _monte_carlo_page(study: MonteCarlo, folder: Path | None) -> tuple[Page, str]:
    """With its text."""
    charts = [box_chart(study, metric) for metric in study.metrics]
    charts.append(failure_chart(study))
    if any(study.tunings.values()):
        charts.append(tunings_chart(study.tunings))
    laws = {law: with_gains(runs.scenario) for law, runs in study.laws.items()}
    first_runs = next(iter(study.laws.values()))
    page = Page(
        "Monte Carlo comparison",
        study.scenario,
        [_monte_carlo_headline(study)],
        title=f"{counted(len(laws), 'control law')} on {counted(len(study), 'Monte Carlo sample')}",
        facts=[("Sampled", [KeyAxis.of(first_runs, k).in_words() for k in range(len(first_runs.keys))])],
        warnings=study.warnings(),
        notes=study.notes(),
        charts=charts,
        tables=[_results_table(study, links={}), _law_table(laws, links={}, omitted=first_runs.keys)],
    )
    return page, _run_table(study).html(page, rerun_command(study.scenario, folder, study.plan, "compare"))


def _monte_carlo_headline(study: MonteCarlo) -> Headline:
    best = study.best()
    if not best:
        return Headline("Comparison", "No best is named", NEUTRAL, study.sentence())
    has_doubts = study.off_target(best) or study.infeasible(best) or study.undecided(best)
    answer = f"Least {name_of(study.metrics[0])}: {best}"
    return Headline("Comparison", answer, NEUTRAL if has_doubts else GOOD, study.sentence())


def _run_table(study: MonteCarlo) -> RunTable:
    """One law's draws after another's."""
    draws = len(study.plan)

    def column(name: str) -> np.ndarray:
        parts = []
        for runs in study.laws.values():
            is_another_laws_metric = name in study.all_metrics and name not in runs.metrics
            parts.append(np.full(draws, np.nan) if is_another_laws_metric else runs[name])
        return np.concatenate(parts)

    table = RunTable(study.scenario, "run")
    table.add_option("controller", "--controller", [law for law in study.laws for _ in range(draws)])
    table.add_integers("sample", np.tile(np.arange(draws), len(study.laws)))
    for axis in study.plan.axes:
        table.add_key(axis.key, column(axis.key))
    table.add_outcomes(column, study.metrics)
    for key in study.plan.own_noise:
        table.add_key(key, column(key), brief=False)
    for key in study.belief_keys:
        table.add_belief(key, [runs.plan.beliefs.get(key) for runs in study.laws.values() for _ in range(draws)])
    return table
