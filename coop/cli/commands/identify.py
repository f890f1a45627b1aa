"""coop identify"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_table, print_warnings, print_where, print_wide_table
from coop.cli.progress import answering_first, working

if TYPE_CHECKING:
    from coop.estimation.identification import Identification
    from coop.estimation.parameters import ParameterEstimate

MOST_DECIMALS = 9


def identify(
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="A built-in name, a TOML file, or a saved run.")],
    data: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="An experiment; repeatable.")] = None,
    out: options.Out = None,
    changes: options.Changes = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Estimate a robot's parameters from logged motion, or an object's from a log of its carry."""
    folder = options.output_folder(out, problem, "_identify", folders.IDENTIFICATION)
    overrides = options.assignments(changes)
    with working("Fitting") as progress:
        from coop.estimation.identify import identify as estimate

        found = estimate(problem, data or (), changes=overrides, progress=progress)
    with folders.held(folder, folders.IDENTIFICATION):
        written = found.save(folder)
        with answering_first(None if as_json else lambda: _print_summary(found)):
            if not no_report:
                _draw(found, folder)
    robot = next((str(path) for path in written if path.suffix == ".toml"), None)
    if as_json:
        print_json(found.to_dict() | {"robot_file": robot})
        return
    print_where(f"Results are in {folder}")
    if robot:
        print_where(f"The robot with these estimates is {robot}")


def _draw(found: "Identification", folder: Path) -> None:
    from coop.views.charts.static.figures import save_plot
    from coop.views.identification import plot_fit

    with folders.adding(folder, folders.IDENTIFICATION) as output:
        for i in range(len(found.fits)):
            save_plot(output, f"fit_{i + 1}", plot_fit, found, i)


def _row(estimate: "ParameterEstimate") -> tuple[str, ...]:
    if estimate.value is None or estimate.std is None:
        return estimate.name, "not identifiable", "", ""
    decimals = _decimals_for(estimate.std)
    value = round(estimate.value, decimals) + 0  # never a negative zero
    return estimate.name, f"{value:.{decimals}f}", f"{estimate.std:.2g}", estimate.unit


def _decimals_for(std: float) -> int:
    """As many as show two digits of the standard deviation."""
    if std <= 0:
        return MOST_DECIMALS
    decimals = 1 - math.floor(math.log10(std))
    return min(max(decimals, 0), MOST_DECIMALS)


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _print_summary(found: "Identification") -> None:
    if found.simulated_data:
        print("The data is simulated, not measured.")
    for title, estimates in (
        ("parameter", found.parameters),
        ("combination that is determined", found.combinations),
        ("start state", found.start_states),
    ):
        if estimates:
            print_table([(title, "estimate", "std", "unit"), *map(_row, estimates)])
            print()
    rows = [(fit.name, *map(_percent, fit.percent)) for fit in found.fits]
    print_wide_table([("fit (%)", *(name for name, _ in found.outputs)), *rows])
    print_warnings(found.warnings)
