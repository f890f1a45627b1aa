"""The pictures and the page of a linearisation."""

import dataclasses
from pathlib import Path

from coop.analysis.stability import Stability
from coop.folders import Output
from coop.scenario.scenario import Scenario
from coop.views.charts import stability as stability_charts
from coop.views.charts.chart import Chart
from coop.views.charts.static.figures import save_plot
from coop.views.common import stability_text
from coop.views.common.wording import law_of, with_gains
from coop.views.pages.page import BAD, GOOD, NEUTRAL, Headline, Page, PageTable, write_page

ANSWERS = {True: ("Stable", GOOD), False: ("Not stable", BAD), None: ("Undecided", NEUTRAL)}


def write_stability_report(found: Stability, scenario: Scenario, out: Output, name: str) -> Path:
    """The page `name`, and the plots beside it. Returns the path of the page."""
    save_plot(out, "poles", stability_charts.draw_poles, found)
    if found.linear:
        save_plot(out, "bode", stability_charts.draw_bode, found)
    scenario = with_gains(scenario)
    answer, tone = ANSWERS[found.stable]
    page = Page(
        "Linear analysis",
        scenario,
        [Headline("Stability", answer, tone, stability_text.explanation(found))],
        facts=[("Law", law_of(scenario))],
        figures=_key_figures(found),
        notes=_notes(found),
        charts=_charts(found),
        later_tables=_tables(found),
    )
    return write_page(out, page.html(), name)


def _key_figures(found: Stability) -> list[tuple[str, str]]:
    figures = []
    if len(found.poles):
        figures.append(("Largest real part", f"{stability_text.real_part(found.poles.real.max()):.4g} /s"))
    figures += stability_text.timing_limits(found)
    if found.margins:
        degrees = found.margins.phase_degrees
        figures.append(("Phase margin", "no limit" if degrees is None else f"{degrees:.3g}°"))
        figures.append(("Disk margin", f"{found.margins.disk:.3g}"))
    return figures


def _notes(found: Stability) -> list[str]:
    if not len(found.poles):
        return []  # the headline has them
    if found.margins:
        return found.notes
    return [stability_text.no_margins(found), *found.notes]


def _charts(found: Stability) -> list[Chart]:
    charts = []
    if len(found.poles):
        charts.append(stability_charts.poles_chart(found))
        if len(found.times) > 1:
            charts.append(stability_charts.growth_chart(found))
    if found.linear:
        note = "" if found.stable else "The loop is not stable, so this response is never reached."
        charts.append(dataclasses.replace(stability_charts.response_chart(found.linear), note=note))
    if found.margins:
        charts.append(stability_charts.loop_gain_chart(found.margins))
    return charts


def _tables(found: Stability) -> list[PageTable]:
    tables = []
    if found.margins:
        header, *rows = stability_text.margin_rows(found.margins)
        tables.append(PageTable(f"Margins at the plant's input, under {found.margins.timing}", header, rows))
    if len(found.poles):
        header, *rows = stability_text.pole_rows(found)
        tables.append(PageTable(f"Poles at t = {found.time:g} s", header, rows))
    return tables
