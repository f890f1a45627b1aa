"""coop tune"""

from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_table, print_text, print_warnings, print_where
from coop.cli.progress import answering_first, resumable, working

if TYPE_CHECKING:
    from coop.studies.tuning.result import Tuning

VARY = "KEY=A:B or KEY=A:B:log; repeatable. Default: the law's table in [tune], or each of its positive parameters."
CONTROLLER = "A built-in law, FILE.py:Class, or a label of [compare]. Default: the scenario's own."


def tune(
    scenario: options.ScenarioName,
    vary: Annotated[list[str] | None, typer.Option("--vary", metavar="KEY=BOUNDS", help=VARY)] = None,
    minimise: options.Minimise = "rms_error",
    at_most: options.AtMost = None,
    admit_undecided: options.AdmitUndecided = False,
    controller: Annotated[str | None, typer.Option("--controller", "-c", help=CONTROLLER)] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="Candidates to try. Default: 100 for each key.")
    ] = None,
    random: Annotated[int | None, typer.Option(metavar="N", help="Run each candidate on N random samples.")] = None,
    draw: options.Distributions = None,
    seed: Annotated[int, typer.Option(help="The seed of the search and of --random.")] = 0,
    out: options.Out = None,
    changes: options.Changes = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Find a law's best stable and feasible parameters; exit 1 if there are none. The same command resumes it."""
    bounds = options.ranges("--vary", vary, "KEY=A:B or KEY=A:B:log")
    distributions = options.ranges("--draw", draw, options.DISTRIBUTION_FORMS)
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "_tune", folders.TUNING)
    page = None
    with resumable(), folders.held(folder, folders.TUNING):
        with working("Tuning") as progress:
            from coop.studies.tune import tune as run_tuning

            def show_best(so_far: "Tuning") -> None:
                progress.detail = f"best {minimise} {so_far.value:.4g}" if so_far.found else "none admissible yet"

            tuning = run_tuning(
                loaded,
                bounds,
                minimise,
                controller=controller,
                at_most=options.assignments(at_most),
                admit_undecided=admit_undecided,
                budget=budget,
                random=random,
                draw=distributions,
                seed=seed,
                out=folder,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
                listener=show_best,
            )
        with answering_first(None if as_json else lambda: _print_tuning(tuning)):
            if not no_report:
                from coop.views.pages.tuning import write_tuning_report

                page = write_tuning_report(tuning, folder)
    if as_json:
        print_json(tuning.to_dict())
    elif tuning.found:
        print_where(f"The tuned scenario is {folder / 'tuned.toml'}", page)
    else:
        print_where(f"The candidates are in {folder}", page)
    if not tuning.found:
        raise typer.Exit(1)


def _print_tuning(tuning: "Tuning") -> None:
    print_text(tuning.sentence())
    print()
    print_table(tuning.table())
    print()
    print_warnings(tuning.warnings())
    print_notes(tuning.notes())
