"""Pages for a notebook. Each is in a frame, so that its styles and scripts leave the notebook alone."""

import html

from coop.result import Result
from coop.studies.comparison.study import Comparison
from coop.studies.sweeps.table import Sweep
from coop.studies.tuning.result import Tuning
from coop.views.pages.comparison import comparison_html
from coop.views.pages.run import report_html
from coop.views.pages.sweep import sweep_page
from coop.views.pages.tuning import tuning_page

NOTEBOOK_SHARE = 0.2  # of the poses and points that a run's page may have


def _frame(page: str) -> str:
    style = "width: 100%; height: 760px; border: 0"
    permissions = 'sandbox="allow-scripts allow-downloads" allow="fullscreen *"'
    return f'<iframe {permissions} style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def result_frame(result: Result) -> str:
    return _frame(report_html(result, share=NOTEBOOK_SHARE))


def sweep_frame(sweep: Sweep) -> str:
    _, text = sweep_page(sweep, folder=None)
    return _frame(text)


def comparison_frame(comparison: Comparison) -> str:
    return _frame(comparison_html(comparison))


def tuning_frame(tuning: Tuning) -> str:
    _, text = tuning_page(tuning, folder=None)
    return _frame(text)
