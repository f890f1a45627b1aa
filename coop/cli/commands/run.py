"""coop run"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.commands.view import show
from coop.cli.printing import print_text
from coop.cli.progress import ProgressDisplay, working
from coop.cli.run_output import SIGNALS, write_and_print
from coop.errors import ControllerError

if TYPE_CHECKING:
    from coop.result import Result
    from coop.scenario.scenario import Scenario
    from coop.summary import Summary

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
    with working("Simulating") as progress:
        result, failure = _simulate(loaded, progress)
    write_and_print(result, folder, no_report=no_report, verbose=verbose, as_json=as_json, csv=csv)
    if failure:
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


def _exit_unless_sound(summary: "Summary") -> None:
    answers = {"stable": summary.verdict == "stable", "on target": summary.on_target, "feasible": summary.feasible}
    lacking = [question for question, answer in answers.items() if not answer]
    if lacking:
        print(f"--strict: the run was not found {' or '.join(lacking)}", file=sys.stderr)
        raise typer.Exit(1)
