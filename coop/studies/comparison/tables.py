"""Estimates as the cells of a typeset table."""

import math
import re
import statistics
from collections.abc import Iterable

import numpy as np

from coop.formats.typeset import TypesetCell
from coop.studies.comparison.statistics import Estimate

LONGEST_NAME = 48
DIGITS = 3  # significant
NARROW = (1e-2, 1e-3)  # of its value: an interval that is narrower than each of these needs another digit
ROUND_OFF = 1e-10  # a metric that is less does not set its row's unit


def starred(notes: Iterable[str]) -> list[str]:
    """The footnotes for a table in plain text, where a star stands for bold."""
    return [note.replace("Bold: the", "* The", 1) for note in notes]


def shortened(name: str) -> str:
    if len(name) <= LONGEST_NAME:
        return name
    half = LONGEST_NAME // 2
    return f"{name[:half]}…{name[-half:]}"


def _figure(value: float, digits: int) -> str:
    """With its trailing zeros, and as 1.23e-4 if it is very small or very large."""
    if not value:
        return f"{value:.0f}"
    if not 1e-3 <= abs(value) < 1e6:
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits - 1}e}")
    rounded = float(f"{value:.{digits}g}")
    places = digits - 1 - math.floor(math.log10(abs(rounded)))
    return f"{value:.{max(places, 0)}f}"


def _percentage(fraction: float) -> str:
    digits = 2 if fraction < 0.1 else 3
    return f"{100 * fraction:.{digits}g}"


def rate_cell(rate: Estimate) -> TypesetCell:
    return TypesetCell(_percentage(rate.value), f"[{_percentage(rate.low)}, {_percentage(rate.high)}]")


def without_noise(mean: Estimate, noise: float) -> Estimate:
    """Zero, if the mean and its interval are only rounding."""
    sizes = np.abs([mean.value, mean.low, mean.high])
    if not mean.count or np.nanmax(sizes) >= noise:
        return mean
    end = 0.0 if mean.count > 1 else math.nan
    return Estimate(0.0, end, end, mean.count)


def unit_exponent(means: Iterable[Estimate]) -> int:
    """The power of ten, a multiple of 3, that suits a row of these means."""
    sizes = [abs(mean.value) for mean in means if mean.count and mean.value]
    if not sizes:
        return 0
    if max(sizes) > ROUND_OFF:
        sizes = [size for size in sizes if size > ROUND_OFF]
    middle = statistics.median_low(sizes)
    if 0.1 <= middle < 1e4:
        return 0
    return 3 * math.floor(math.log10(10 * middle) / 3)


def mean_cell(mean: Estimate, exponent: int, draws: int, is_estimated: bool, bold: bool) -> TypesetCell:
    """In units of 10 to the `exponent`, with enough digits to show its interval."""
    if not mean.count:
        return TypesetCell("–")
    unit = 10.0**exponent
    value = mean.value / unit
    low = mean.low / unit
    high = mean.high / unit
    digits = DIGITS + sum(0 < high - low < share * abs(value) for share in NARROW)
    details = []
    if mean.count > 1:
        details.append(f"[{_figure(low, digits)}, {_figure(high, digits)}]")
    if mean.count < draws:
        details.append(f"n = {mean.count}")
    if is_estimated:
        details.append("estimate")
    return TypesetCell(_figure(value, digits), ", ".join(details), bold)
