"""Subplots that show nothing but zero. A report names them in a sentence, and gives their room to the others."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from coop.views.charts.chart import Chart, Line, Zero

MOST_NAMES = 12  # in the sentence


def zero_if_within(lines: Sequence[Line], bound: float, name: str, unit: str) -> Zero | None:
    """None unless there are values, and each is finite and within `bound` of zero."""
    curves = [line.y for line in lines if not line.guide and len(line.y)]
    if not curves or not all((np.abs(values) <= bound).all() for values in curves):
        return None
    return Zero(name, bound, unit)


def zero_sentence(chart: Chart) -> str:
    """Such as "Zero throughout, to within 1e-4 N: force x, force y." It is empty if no subplot is zero."""
    zeros = [subplot.zero for subplot in chart.subplots if subplot.zero]
    if not zeros:
        return ""
    bounds = dict.fromkeys(f"{zero.bound:.0e} {zero.unit}".replace("e-0", "e-").strip() for zero in zeros if zero.bound)
    within = f", to within {' or '.join(bounds)}" if bounds else ""
    return f"Zero throughout{within}: {_listed([zero.name for zero in zeros])}."


def without_zeros(chart: Chart) -> Chart:
    """With a note in the place of the subplots that are zero. There may be none left."""
    kept = [subplot for subplot in chart.subplots if not subplot.zero]
    if len(kept) == len(chart.subplots):
        return chart
    note = f"{zero_sentence(chart)} {chart.note}".strip()
    return dataclasses.replace(chart, subplots=kept, columns=columns_without_zeros(chart), note=note)


def columns_without_zeros(chart: Chart) -> int:
    """As few as the other subplots need for no more rows, so that they fill the width."""
    count = max(sum(not subplot.zero for subplot in chart.subplots), 1)
    rows = math.ceil(count / chart.columns)
    return math.ceil(count / rows)


def _listed(names: list[str]) -> str:
    text = ", ".join(names[:MOST_NAMES])
    return f"{text} and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else text
