"""coop modes"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_table, print_warnings, print_where
from coop.cli.progress import answering_first, working

if TYPE_CHECKING:
    from coop.analysis.linear.vibration import Modes

MOST_PRINTED_MODES = 24


def modes(
    source: Annotated[str, typer.Argument(metavar="ROBOT|SCENARIO", help="A built-in name, or a file.")],
    spin: Annotated[
        list[str] | None, typer.Option(metavar="JOINT=SPEED", help="Turn a joint steadily, in rad/s; repeatable.")
    ] = None,
    out: options.Out = None,
    changes: options.Changes = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """The natural frequencies and mode shapes of a flexible robot, or of a team with its object, with joints locked."""
    folder = options.output_folder(out, source, "_modes", folders.MODES)
    speeds = options.assignments(spin)
    overrides = options.assignments(changes)
    with working("Finding the modes"):
        from coop.analysis.linear.vibration import modes as find_modes

        found = find_modes(source, speeds, changes=overrides)
    with folders.held(folder, folders.MODES):
        with folders.replacing(folder, folders.MODES) as output:
            output.write_json("modes.json", found.to_dict())
        with answering_first(None if as_json else lambda: _print_modes(found)):
            if not no_report:
                _draw(found, folder)
    if as_json:
        print_json(found.to_dict())
        return
    print_where(f"Results are in {folder}")


def _draw(found: "Modes", folder: Path) -> None:
    from coop.views.charts.static.figures import save_plot
    from coop.views.vibration import plot_modes

    with folders.adding(folder, folders.MODES) as output:
        save_plot(output, "modes", plot_modes, found)


def _print_modes(found: "Modes") -> None:
    rows = []
    for number, (hertz, ratio, place) in enumerate(zip(found.frequencies, found.damping, found.places), start=1):
        rows.append((str(number), f"{hertz:.5g}", f"{math.tau * hertz:.5g}", f"{ratio:.3f}", place))
    print_table([("mode", "Hz", "rad/s", "damping", "mostly in"), *rows[:MOST_PRINTED_MODES]])
    if len(rows) > MOST_PRINTED_MODES:
        print(f"  and {len(rows) - MOST_PRINTED_MODES} more, in modes.json")
    print_warnings(found.warnings)
