"""coop compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_text, print_warnings, print_where, print_wide_table
from coop.cli.progress import answering_first, resumable, working
from coop.errors import ControllerError

if TYPE_CHECKING:
    from coop.studies.comparison.study import Comparison

CONTROLLER = "A built-in law, FILE.py:Class, or a label of [compare]; repeatable. Default: [compare], or the baselines."
TUNE = "First tune each law with the same budget: within [tune], or from a tenth to ten times each parameter."
TUNE_DRAWS = "Random samples for each candidate, apart from those compared. Default: 8."


def compare(
    scenario: options.ScenarioName,
    controllers: Annotated[list[str] | None, typer.Option("--controller", "-c", help=CONTROLLER)] = None,
    out: options.Out = None,
    changes: options.Changes = None,
    random: Annotated[int | None, typer.Option(metavar="N", help="Run every law on the same N random samples.")] = None,
    vary: options.Distributions = None,
    seed: Annotated[int, typer.Option(help="The seed of --random and of --tune.")] = 0,
    minimise: options.Minimise = "rms_error",
    metrics: Annotated[list[str] | None, typer.Option("--metric", help="A row of the table; repeatable.")] = None,
    tune: Annotated[bool, typer.Option("--tune", help=TUNE)] = False,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Candidates for each law. Default: 200.")] = None,
    tune_draws: Annotated[int | None, typer.Option(metavar="N", help=TUNE_DRAWS)] = None,
    at_most: options.AtMost = None,
    admit_undecided: options.AdmitUndecided = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Run a scenario under several controllers, once or on random samples: one table, and its plots."""
    distributions = options.ranges("--vary", vary, options.DISTRIBUTION_FORMS)
    loaded = options.load(scenario, changes)
    suffix = "_compare" if random is None else "_draws"
    folder = options.output_folder(out, scenario, suffix, folders.COMPARISON)
    page = None
    with resumable(keeps_points=tune or random is not None), folders.held(folder, folders.COMPARISON):
        with working("Comparing") as progress:
            from coop.studies.compare import compare as run_comparison

            found = run_comparison(
                loaded,
                _law_names(controllers),
                progress,
                random=random,
                vary=distributions,
                seed=seed,
                minimise=minimise,
                metrics=metrics or (),
                tune=tune,
                budget=budget,
                tune_draws=tune_draws,
                at_most=options.assignments(at_most),
                admit_undecided=admit_undecided,
                out=folder,
                jobs=jobs,
                scheduler=scheduler,
            )
        with answering_first(None if as_json else lambda: _print_comparison(found)):
            if not no_report:
                page = _draw(found, folder)
    if as_json:
        print_json(found.to_dict())
    else:
        print_where(f"Results are in {folder}", page)
    if found.errors:
        raise ControllerError("\n".join(found.errors))


def _law_names(texts: list[str] | None) -> list[str] | None:
    """One --controller may name several, with commas."""
    if not texts:
        return None
    return ",".join(texts).split(",")


def _draw(found: "Comparison", folder: Path) -> Path:
    from coop.views.pages.comparison import write_comparison_report, write_monte_carlo_report

    if found.random:
        return write_monte_carlo_report(found, folder)
    return write_comparison_report(found, folder)


def _print_comparison(found: "Comparison") -> None:
    from coop.studies.comparison.tables import starred
    from coop.views.common.remarks import remarks_on

    print_text("\n".join(found.answers()))
    print()
    print_wide_table(found.table() if found.random else list(zip(*found.table())))  # a column for each law
    print()
    if found.random:
        for footnote in starred(found.footnotes()):
            print_text(footnote)
    warnings, notes = remarks_on(found.scenario, found.warnings(), found.notes())
    print_warnings(warnings)
    print_notes(notes)
