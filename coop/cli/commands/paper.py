"""coop paper"""

import dataclasses
from typing import TYPE_CHECKING

import typer

from coop import folders
from coop.cli import options
from coop.cli.printing import print_json, print_notes, print_table, print_where
from coop.cli.progress import answering_first, working

if TYPE_CHECKING:
    from coop.verification.paper import Replication


def paper(out: options.Out = None, no_report: options.NoReport = False, as_json: options.Json = False) -> None:
    """Redraw Figures 2, 5, 6 and 7 of Min and Zhang (2023), and say what agrees. Exits 1 if one does not."""
    folder = options.output_folder(out, "paper", "", folders.PAPER)
    page = None
    with working("Running the paper's experiments") as progress:
        from coop.verification.paper import replicate

        found = replicate(progress)
    findings = [dataclasses.asdict(finding) for finding in found.findings]
    content = {"format_version": 1, "figures": findings, "notes": found.notes}
    with folders.held(folder, folders.PAPER):
        with folders.replacing(folder, folders.PAPER) as output:
            output.write_json("paper.json", content)
        with answering_first(None if as_json else lambda: _print_findings(found)):
            if not no_report:
                from coop.views.pages.paper import write_paper_report

                page = write_paper_report(found, folder)
    if as_json:
        print_json(content)
    else:
        print_where(f"Results are in {folder}", page)
    if not all(finding.agrees for finding in found.findings):
        raise typer.Exit(1)


def _print_findings(found: "Replication") -> None:
    for finding in found.findings:
        print(f"Figure {finding.figure} {'agrees' if finding.agrees else 'DISAGREES'}.")
        print_table([("the paper", finding.claim), ("here", finding.found), ("left open", finding.omitted)])
    print_notes(found.notes)
