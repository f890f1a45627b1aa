"""One run or several, as the labelled runs of a figure."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from coop.errors import InputError
from coop.result import Result
from coop.studies.comparison.study import Comparison
from coop.views.common.colours import Dash, series_colour, series_dash

Runs = Result | Sequence[Result] | Mapping[str, Result] | Comparison


class LabelledRun(NamedTuple):
    result: Result
    label: str
    colour: str
    dash: Dash


def labelled_runs(runs: Runs) -> list[LabelledRun]:
    """A run that ended early says so in its label.

    Raises:
        InputError: There is no run, or something else is among them, or only some of them have an object.
    """
    pairs = _with_labels(runs)
    if not pairs:
        raise InputError("runs: there is no run to draw")
    if len({result.scenario.object is None for _, result in pairs}) > 1:
        raise InputError("runs: only some of them carry an object, so they cannot share a figure")
    labelled = []
    for i, (label, result) in enumerate(pairs):
        status = result.summary.status
        remark = "" if status == "completed" else f" ({status})"
        labelled.append(LabelledRun(result, label + remark, series_colour(i), series_dash(i)))
    return labelled


def _with_labels(runs: Runs) -> list[tuple[str, Result]]:
    if isinstance(runs, Comparison):
        if runs.random:
            raise InputError("a comparison on random samples keeps no runs in time; draw it with plot_boxes")
        for label, message in runs.messages.items():
            warnings.warn(f"{label} is not drawn, since it could not be run: {message}", stacklevel=4)
        return list(runs.results.items())
    if isinstance(runs, Mapping):
        return [(str(label), _checked(result)) for label, result in runs.items()]
    results = [_checked(run) for run in runs] if isinstance(runs, list | tuple) else [_checked(runs)]
    laws = [Path(result.scenario.controller.type.rpartition(":")[2]).name for result in results]
    if len(set(laws)) < len(laws):
        laws = [f"run {number}" for number in range(1, len(laws) + 1)]
    return list(zip(laws, results))


def _checked(run: object) -> Result:
    if not isinstance(run, Result):
        forms = "a Result, a list or a dict of them, or a Comparison"
        raise InputError(f"runs: must be {forms}, not {type(run).__name__}; coop.load_result reads a folder")
    if not len(run.t):
        raise InputError("runs: one of them has no samples")
    return run
