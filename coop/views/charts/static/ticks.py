"""Where an axis has its ticks, and how their numbers are written."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

ROUND_STEPS = [1, 2, 5, 10]  # between the ticks of a linear axis
MANTISSAS = ((1, 2, 5), (1, 3), (1,))  # of a logarithmic axis's ticks, the densest first
NARROW_RATIO = 6  # a logarithmic axis whose ends differ by less has the ticks of a linear one
MOST_INTERVALS = 9


class RoundLogLocator(Locator):
    """As many round numbers as have room on a logarithmic axis. Matplotlib's own labels collide on a short one."""

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        intervals = int(np.clip(self.axis.get_tick_space(), 2, MOST_INTERVALS))
        if high < NARROW_RATIO * low:
            ticks = MaxNLocator(max(intervals // 2, 2), steps=ROUND_STEPS).tick_values(low, high)
        else:
            ticks = _round_logarithmic(math.log10(low), math.log10(high), intervals)
        return [tick for tick in ticks if low <= tick <= high]


def _round_logarithmic(start: float, end: float, intervals: int) -> list[float]:
    """Between these powers of ten."""
    least_gap = (end - start) / intervals  # decades
    powers = range(math.floor(start), math.ceil(end) + 1)
    for mantissas in MANTISSAS:
        if np.diff(np.log10([*mantissas, 10])).min() >= least_gap:
            return [float(f"{mantissa}e{power}") for power in powers for mantissa in mantissas]
    return [float(f"1e{power}") for power in powers if power % math.ceil(least_gap) == 0]


def use_round_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(RoundLogLocator())
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(format_number))


def distinct_numbers(ticks: Sequence[float]) -> list[str]:
    """With as few digits as tell them apart."""
    for digits in (3, 6):
        texts = [format_number(float(f"{tick:.{digits}g}")) for tick in ticks]
        if len(set(texts)) == len(texts):
            return texts
    return [str(tick) for tick in ticks]


def format_number(value: float, _position: object = None) -> str:
    """Such as 0.25 or −1.5e−4."""
    text, _, exponent = f"{value:.6g}".partition("e")
    if not exponent and value != 0 and not 1e-3 <= abs(value) < 1e5:
        text, _, exponent = f"{value:.4e}".partition("e")
        text = text.rstrip("0").rstrip(".")
    if exponent:
        text += f"e{int(exponent)}"
    return text.replace("-", "−")
