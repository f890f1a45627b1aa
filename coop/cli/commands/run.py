"""coop run"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.commands.view import show
from coop.cli.printing import print_json, print_text, print_where
from coop.cli.progress import ProgressDisplay, answering_first, working
from coop.errors import ControllerError

if TYPE_CHECKING:
    from coop.result import Result
    from coop.scenario.scenario import Scenario
    from coop.summary import Summary

SIGNALS = "signals.csv"
STRICT = "Exit 1 unless the run is stable, on target and feasible."


def run(
    scenario: options.ScenarioName = "paper_carry",
    out: options.Out = None,
    changes: options.Changes = None,
    no_report: options.NoReport = False,
    view: Annotated[bool, typer.Option("--view", help="Then show it in a browser, until Ctrl-C.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Also write the signals as signals.csv.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help=STRICT)] = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Simulate a scenario, and write its result, plots and animation."""
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "", folders.RUN, [SIGNALS] if csv else [])
    page = None
    with working("Simulating") as progress:
        result, failure = _simulate(loaded, progress)
    with folders.held(folder, folders.RUN):
        save_run(result, folder, csv)
        with answering_first(None if as_json else lambda: _print_summary(result, verbose)):
            if not no_report:
                from coop.views.report import write_report

                page = write_report(result, folder)[-1]
    if as_json:
        print_json(result.summary.to_dict())
    else:
        print_where(f"Results are in {folder}", page)
    if failure:
        sys.stdout.flush()
        print_text(f"error: {failure}", stderr=True)
    if view:
        show(result)
    if failure:
        raise typer.Exit(2)
    if strict:
        _exit_unless_sound(result.summary)


def _simulate(scenario: "Scenario", progress: ProgressDisplay) -> tuple["Result", ControllerError | None]:
    """If the law fails on the way, the run until then, and the error."""
    from coop.studies.run import simulate

    try:
        return simulate(scenario, progress=progress), None
    except ControllerError as error:
        if error.result is None:
            raise
        return error.result, error


def save_run(result: "Result", folder: Path, csv: bool) -> None:
    """A folder that had an earlier run's CSV gets this run's."""
    had_csv = folders.is_ours(folder / SIGNALS)
    result.save(folder)
    if csv or had_csv:
        from coop.views.signals import write_csv

        write_csv(result, folder / SIGNALS)


def _print_summary(result: "Result", verbose: bool) -> None:
    from coop.cli.run_summary import print_summary

    print_summary(result, verbose)


def _exit_unless_sound(summary: "Summary") -> None:
    answers = {"stable": summary.verdict == "stable", "on target": summary.on_target, "feasible": summary.feasible}
    lacking = [question for question, answer in answers.items() if not answer]
    if lacking:
        print(f"--strict: the run was not found {' or '.join(lacking)}", file=sys.stderr)
        raise typer.Exit(1)
