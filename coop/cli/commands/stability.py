"""coop stability"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_table, print_text, print_where
from coop.cli.progress import answering_first, working

if TYPE_CHECKING:
    from coop.analysis.stability import Stability


def stability(
    scenario: options.ScenarioName,
    time: Annotated[
        float | None,
        typer.Option("--time", help="When to linearise, in seconds. Default: several times along the motion."),
    ] = None,
    out: options.Out = None,
    changes: options.Changes = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Linearise the closed loop: its poles, margins, lowest control rate, longest delay and state-space model."""
    loaded = options.load(scenario, changes)
    folder = options.folder_for(out, scenario, "_stability")
    kind = _kind_for(folder)
    folders.check(folder, kind)
    page = None
    with working("Linearising") as progress:
        from coop.analysis.stability import stability as analyse

        found = analyse(loaded, time, progress)
    with folders.held(folder, kind):
        with folders.replacing(folder, kind) as output:
            if found.linear:
                output.scratch("linear.npz").write_bytes(found.linear.to_bytes())
            output.write_json("stability.json", found.to_dict())
        with answering_first(None if as_json else lambda: _print_summary(found)):
            if not no_report:
                from coop.views.pages.stability import write_stability_report

                name = "report.html" if kind == folders.STABILITY else "stability.html"
                with folders.adding(folder, kind) as output:
                    page = write_stability_report(found, loaded, output, name)
    if as_json:
        print_json(found.to_dict())
        return
    print_where(f"Results are in {folder}", page)


def _kind_for(folder: Path) -> folders.ResultKind:
    """A scenario's analysis may lie beside a result that is made of its runs, and then leaves that its page."""
    hosts = (folders.RUN, folders.PLAN, folders.SWEEP, folders.COMPARISON)
    if folders.holds(folder, folders.RUN) in [kind.command for kind in hosts]:
        return folders.STABILITY_BESIDE
    if folders.holds(folder, folders.STABILITY) == folders.STABILITY.command:
        return folders.STABILITY
    if folders.holds(folder, folders.STABILITY_BESIDE):  # the result that it lay beside is gone
        return folders.STABILITY_BESIDE
    return folders.STABILITY


def _print_summary(found: "Stability") -> None:
    from coop.views.common import stability_text as text

    print_text(text.sentence(found))
    if not len(found.poles):
        return
    print()
    print_table(text.pole_rows(found))
    print()
    for label, value in text.timing_limits(found):
        print(f"{label}: {value}")
    if found.margins:
        print_text(f"Margins at the plant's input, under {found.margins.timing}:")
        print_table(text.margin_rows(found.margins))
    else:
        print_text(text.no_margins(found))
    print_notes(found.notes)
