"""coop sweep"""

from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_text, print_warnings, print_where
from coop.cli.progress import answering_first, resumable, working

if TYPE_CHECKING:
    from coop.studies.sweeps.table import Sweep

VARY = "KEY=A:B:N, KEY=A:B:N:log or KEY=a,b,c; with --random, A:B, A:B:log or normal:MEAN:STD. Repeatable."


def sweep(
    scenario: options.ScenarioName,
    vary: Annotated[list[str], typer.Option("--vary", metavar="KEY=VALUES", help=VARY)],
    out: options.Out = None,
    changes: options.Changes = None,
    random: Annotated[int | None, typer.Option(metavar="N", help="Run N random samples, not a grid.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of --random.")] = 0,
    metrics: Annotated[list[str] | None, typer.Option("--metric", help="Also map this column; repeatable.")] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Simulate over a range of any keys, and map where it is stable, on target and feasible. It can be resumed."""
    ranges = options.ranges("--vary", vary, VARY)
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "_sweep", folders.SWEEP)
    page = None
    with resumable(), folders.held(folder, folders.SWEEP):
        with working("Sweeping") as progress:
            from coop.studies.rows.metrics import check_metrics
            from coop.studies.sweep import sweep as run_sweep

            if "controller.type" not in ranges:
                check_metrics("--metric", metrics or (), [loaded])
            table = run_sweep(
                loaded, ranges, out=folder, random=random, seed=seed, jobs=jobs, scheduler=scheduler, progress=progress
            )
        with answering_first(None if as_json else lambda: _print_sweep(table)):
            if not no_report:
                from coop.views.pages.sweep import write_sweep_report

                page = write_sweep_report(table, folder, metrics or [])
    if as_json:
        counts = table.counts | table.target_counts | table.feasible_counts
        remarks = {"warnings": table.warnings, "notes": table.notes}
        print_json({"format_version": 1, "points": len(table), **counts, **remarks})
        return
    print_where(f"The table is {folder / 'sweep.csv'}", page)


def _print_sweep(table: "Sweep") -> None:
    for sentence in (table.stability_sentence(), table.target_sentence(), table.feasibility_sentence()):
        if sentence:
            print_text(sentence)
    print()
    print_warnings(table.warnings)
    print_notes([note for note in table.notes if note not in table.warnings])
