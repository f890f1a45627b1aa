"""coop verify"""

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_table, print_text, print_where
from coop.cli.progress import answering_first, working
from coop.formats import files

if TYPE_CHECKING:
    from coop.verification.verify import Verification

LARGEST_MJCF = 16 * files.MEGABYTE


def verify(
    scenario: options.ScenarioName,
    out: options.Out = None,
    changes: options.Changes = None,
    mjcf: Annotated[Path | None, typer.Option(metavar="FILE", help="Use this edited export on MuJoCo's side.")] = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Run the same controller on MuJoCo, and check the motion with Pinocchio. Exits 1 if they disagree."""
    loaded = options.load(scenario, changes)
    folder = options.output_folder(out, scenario, "_verify", folders.VERIFICATION)
    with working("Running on MuJoCo") as progress:
        from coop.verification.verify import verify as run_verification

        edited_mjcf = files.read_text(mjcf, LARGEST_MJCF) if mjcf else None
        found = run_verification(loaded, edited_mjcf, progress)
    content = _as_json(found)
    with folders.held(folder, folders.VERIFICATION):
        with folders.replacing(folder, folders.VERIFICATION) as output:
            output.write_json("verify.json", content)
        with answering_first(None if as_json else lambda: _print_verification(found)):
            if found.mujoco_tau is not None and not no_report:
                _draw(found, folder)
    if as_json:
        print_json(content)
    else:
        print_where(f"Results are in {folder}")
    if not found.passed:
        raise typer.Exit(1)


def _draw(found: "Verification", folder: Path) -> None:
    from coop.views.charts.static.figures import save_figure
    from coop.views.charts.verification import torque_figure

    with folders.adding(folder, folders.VERIFICATION) as output:
        save_figure(torque_figure(found), output, "torque_comparison")


def _as_json(found: "Verification") -> dict[str, Any]:
    checks = []
    for check in found.checks:
        difference = check.difference if math.isfinite(check.difference) else None
        checks.append(vars(check) | {"difference": difference, "passed": check.passed})
    return {
        "format_version": 1,
        "passed": found.passed,
        "checks": checks,
        "unchecked": found.unchecked,
        "mujoco_step": found.mujoco_step,
    }


def _print_verification(found: "Verification") -> None:
    witnesses = "Pinocchio"
    if found.mujoco_step is not None:
        witnesses += f" and MuJoCo (step {found.mujoco_step:.2g} s)"
    print_text(f"coop {'agrees' if found.passed else 'DISAGREES'} with {witnesses}.")
    for witness, checks in itertools.groupby(found.checks, key=lambda check: check.witness):
        rows = [("", "quantity", "difference", "tolerance", "unit")]
        for check in checks:
            outcome = "ok" if check.passed else "FAILS"
            rows.append((outcome, check.quantity, f"{check.difference:.2g}", f"{check.tolerance:.2g}", check.unit))
        print(f"\nAgainst {witness}:")
        print_table(rows)
    print()
    for note in found.unchecked:
        print_text(f"not checked: {note}")
