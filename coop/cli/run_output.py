"""How a command that has made a run ends: it saves the run, prints the answers, and then draws the page."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from coop import folders
from coop.cli.printing import print_json, print_where
from coop.cli.progress import answering_first

if TYPE_CHECKING:
    from coop.result import Result

SIGNALS = "signals.csv"


def write_and_print(
    result: "Result", folder: Path, *, no_report: bool, verbose: bool, as_json: bool, csv: bool = False
) -> None:
    from coop.cli.run_summary import print_summary

    page = None
    with folders.held(folder, folders.RUN):
        _save(result, folder, csv)
        with answering_first(None if as_json else lambda: print_summary(result, verbose)):
            if not no_report:
                from coop.views.report import write_report

                page = write_report(result, folder)[-1]
    if as_json:
        print_json(result.summary.to_dict())
    else:
        print_where(f"Results are in {folder}", page)
    sys.stdout.flush()  # ahead of any error on stderr


def _save(result: "Result", folder: Path, csv: bool) -> None:
    """A folder that had an earlier run's CSV gets this run's."""
    had_csv = folders.is_ours(folder / SIGNALS)
    result.save(folder)
    if csv or had_csv:
        from coop.views.signals import write_csv

        write_csv(result, folder / SIGNALS)
