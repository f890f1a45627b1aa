"""The page of a plan: that of its simulation, headed by the plan."""

import dataclasses
from pathlib import Path

from coop import folders
from coop.planning.plan import Plan
from coop.result import Result
from coop.views.charts.plan import draw_plan, named_places, plan_charts
from coop.views.charts.static.figures import save_plot
from coop.views.common.wording import law_of
from coop.views.pages.page import BAD, GOOD, Headline, Page, PageCell, PageTable
from coop.views.pages.run import run_page, write_run_page

SCENARIO_NOTE = (
    "This is the scenario that was planned: save it, and run coop plan on it. To run the motion that was found, use "
    "planned.toml, which needs motion.npz beside it."
)
UNPLANNED_NOTE = "This is the scenario that was to be planned: save it, and run coop plan on it."
ON_THE_WAY_NOTE = "“On the way” leaves out what is near only because the start or the goal puts it there."


def write_plan_report(plan: Plan, folder: Path) -> Path:
    """If nothing was simulated, the page only says why. Returns the path of the page."""
    with folders.adding(folder, folders.PLAN) as out:
        if plan.result is None:
            return _page_without_run(plan).write(out)
        page = _page_with_run(plan, plan.result)
        if plan.found:
            save_plot(out, "plan", draw_plan, plan)
        return write_run_page(plan.result, page, out)[-1]


def _headline(plan: Plan) -> Headline:
    if plan.found:
        return Headline("Plan", f"{plan.duration:.2f} s", GOOD, plan.sentence())
    return Headline("Plan", "None", BAD, plan.sentence())


def _page_without_run(plan: Plan) -> Page:
    facts = [("Law", law_of(plan.scenario))]
    page = Page("Plan", plan.given, [_headline(plan)], facts=facts, warnings=plan.warnings, notes=plan.notes)
    return dataclasses.replace(page, scenario_note=UNPLANNED_NOTE)


def _page_with_run(plan: Plan, result: Result) -> Page:
    page = run_page(result)
    page = dataclasses.replace(
        page,
        scenario=plan.given,
        verdicts=[_headline(plan), *page.verdicts],
        warnings=[*plan.warnings, *page.warnings],
        notes=[*plan.notes, *page.notes],
    )
    if not plan.found:
        return dataclasses.replace(page, kind="No plan: its last simulation", scenario_note=UNPLANNED_NOTE)
    rows = [(kind.replace("_", " "), name, f"{time:.2f}") for (kind, name), time in plan.binding_times().items()]
    return dataclasses.replace(
        page,
        kind="Plan",
        scenario_note=SCENARIO_NOTE,
        tables=[table for table in (_tight_places(plan), _parts(plan)) if table.rows],
        figures=[*_key_figures(plan), *page.figures],
        charts=[*plan_charts(plan), *page.charts],
        later_tables=[PageTable("The limits that set its pace", ("limit", "of", "binds for (s)"), rows)],
    )


def _jump_to(time: float) -> PageCell:
    return PageCell(f"{time:.2f}\N{NO-BREAK SPACE}s", time=time)


def _tight_places(plan: Plan) -> PageTable:
    places = named_places(plan.clearances)
    rows: list[list[str | PageCell]] = []
    for title, place in places.items():
        between = f"{place.distance:.3f} m between {place.names[0]} and {place.names[1]}"
        rows.append([title, between, _jump_to(place.time)])
    note = ON_THE_WAY_NOTE if len(places) > 1 else ""
    return PageTable("Where it is tightest", ("place", "distance", "show"), rows, note)


def _parts(plan: Plan) -> PageTable:
    rows: list[list[str | PageCell]] = []
    for name, start, end in plan.parts:
        rows.append([name, _jump_to(start), _jump_to(end), f"{end - start:.2f} s"])
    return PageTable("The parts of the plan", ("part", "from", "to", "takes"), rows)


def _key_figures(plan: Plan) -> list[tuple[str, str]]:
    places = named_places(plan.clearances)
    figures = [(title.capitalize(), f"{place.distance:.3f} m") for title, place in places.items()]
    figures.append(("Peak jerk", f"{plan.peak_jerk:.3g} {plan.jerk_unit}"))
    return figures
