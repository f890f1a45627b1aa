"""coop plan"""

from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_table, print_text, print_warnings, print_where
from coop.cli.progress import answering_first, working

if TYPE_CHECKING:
    from coop.planning.plan import Plan

MOST_PRINTED_LIMITS = 6


def plan(
    scenario: options.ScenarioName,
    out: options.Out = None,
    changes: options.Changes = None,
    seed: Annotated[int | None, typer.Option(help="Of the search; plan.seed.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="The search's budget.")] = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Find the quickest motion to the scenario's goal, or along its own path, and write it as planned.toml."""
    changes = list(changes or ())
    if seed is not None:
        changes.append(f"plan.seed={seed}")
    if time_limit is not None:
        changes.append(f"plan.time_limit={time_limit}")
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "_plan", folders.PLAN)
    page = None
    with working("Planning") as progress:
        from coop.planning import planner

        def report(stage: str, fraction: float) -> None:
            if stage != progress.stage:
                progress.begin(stage)
            progress(fraction)

        found = planner.plan(loaded, progress=report)
    with folders.held(folder, folders.PLAN):
        found.save(folder)
        with answering_first(None if as_json else lambda: _print_plan(found)):
            if not no_report:
                from coop.views.pages.plan import write_plan_report

                page = write_plan_report(found, folder)
    if as_json:
        print_json(found.to_dict())
    elif found.found:
        print_where(f"To run it: coop run {folder / 'planned.toml'}", page)
    elif found.result:
        print_where(f"The run that failed is in {folder}", page)
    if not found.found:
        raise typer.Exit(1)


def _print_plan(found: "Plan") -> None:
    print_text(found.sentence())
    print_table([*_posture_rows(found), *_motion_rows(found)])
    if len(found.parts) > 1:
        print("Its parts:")
        print_table([(part.name, f"from {part.start:.2f} s", f"to {part.end:.2f} s") for part in found.parts])
    limits = _limit_rows(found)
    if limits:
        print("The limits that set its pace:")
        print_table(limits[:MOST_PRINTED_LIMITS])
    print_warnings(found.warnings)
    print_notes(found.notes)


def _posture_rows(found: "Plan") -> list[tuple[str, str]]:
    """What the planner chose for the robots, if it was asked to."""
    choice = found.choice
    if not choice:
        return []
    margin = f"{choice.margin:.0%} of the most used limit"
    if choice.margin_as_written is not None:
        margin += f"; as written, {choice.margin_as_written:.0%}"
    rows = [("margin at rest", margin)]
    for key, value in choice.changes.items():
        if key.startswith("robots") and isinstance(value, list):
            rows.append((key, str([round(x, 3) for x in value])))
    return rows


def _motion_rows(found: "Plan") -> list[tuple[str, str]]:
    if not found.found:
        return []
    rows = []
    if clearances := found.clearances:
        rows.append(("clearance", str(clearances.least)))
        if clearances.on_the_way not in (None, clearances.least):
            rows.append(("on the way", str(clearances.on_the_way)))
    rows.append(("jerk", f"{found.peak_jerk:.3g} {found.jerk_unit} at most"))
    return rows


def _limit_rows(found: "Plan") -> list[tuple[str, ...]]:
    first_times: dict[tuple[str, str], float] = {}
    for entry in found.binding:
        first_times.setdefault((entry.kind, entry.subject), entry.start)
    rows: list[tuple[str, ...]] = []
    for (kind, subject), duration in found.binding_times().items():
        if kind == "jerk" and not (found.scenario.plan and found.scenario.plan.jerk_limit):
            continue  # it is only the smoothing
        first = first_times[kind, subject]
        rows.append((kind.replace("_", " "), subject, f"for {duration:.2f} s", f"first at t = {first:.2f} s"))
    return rows
