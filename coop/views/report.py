"""The report of one run: its page, and its plots as files."""

import os
from pathlib import Path

from coop import folders
from coop.result import Result
from coop.views.pages.run import run_page, write_run_page


def write_report(result: Result, folder: str | os.PathLike[str]) -> list[Path]:
    """Write each plot as PNG and PDF, and then report.html.

    An earlier report's plots that this run lacks are removed. The user's own files are kept.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        folder: Where to write.

    Returns:
        The files that were written, the page last.

    Raises:
        InputError: The run has no samples, or its robot files cannot be read, or the folder cannot be written.
    """
    with folders.adding(folder, folders.RUN) as out:
        return write_run_page(result, run_page(result), out)


def notebook_html(result: Result) -> str:
    """Make a run's page for a notebook, with fewer samples.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.

    Returns:
        An HTML frame that holds the page, so that its styles and scripts leave the notebook alone.

    Raises:
        InputError: The run has no samples, or its robot files cannot be read.
    """
    from coop.views.pages.notebook import result_frame  # which loads every study's page

    return result_frame(result)
