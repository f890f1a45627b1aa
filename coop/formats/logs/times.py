"""Times that increase, from stamps that are unset, repeated, stale or coarse. The evidence is the rows' own rate.

- A row that repeats the one before, time and all, counts once. Rows with neither a time nor values are left out.
- Rows whose time stands still are spread over a gap beside them that has just the room.
- A blank or zero time is rebuilt from the rate, if its neighbours leave just the room or the clock was not yet set.
- Of two measurements at one time with no room, the later wins, as an estimator's revision does. They are refused if
  they are over 3 times as far apart as any other two rows. Two inputs at one time are a step.
- If a tenth or more of the stamps repeat, the clock is coarse, and the rows are spaced evenly between its ticks. That
  is refused if a tick of 0.25 s or more has 20 % more or fewer rows than usual.
- Stamps rounded by a tenth of a step or more are spaced evenly, if that makes the measurements twice as smooth.

Refused: a time that goes back, three or more different rows at one time with no room, and rows of several bodies in
turn.
"""

import re

import numpy as np

from coop.errors import InputError
from coop.formats.logs.samples import (
    GAP,
    SAME_TIME,
    SPARSE,
    LogSamples,
    continued,
    differ,
    is_dense,
    is_log,
    stretches,
    usual_step,
)

DATE = 1e8  # s: a larger time counts from 1970
LONG_WAIT = 60.0  # s
JITTER = 0.5  # of a step: how far a stamp may lie from its place
DRIFT = 0.05  # of a stretch: how far its rate may be from the usual one
COARSE_SHARE = 0.1  # of the stamps: if so many are repeated, the clock ticks more slowly than the rows come
UNEVEN = 0.2  # how far the number of rows in a long tick may be from the usual one
STEP_TIME = 1e-6  # s, which an input takes for a step
FAR = 3.0  # times the largest ordinary step of a signal
SLIGHT = 0.01  # in SI units: samples that differ by less may be of one thing
ROUNDED_SHARE = 0.1  # of a step: rounding that is finer does no harm
LEAST_ROUNDED_ROWS = 20
_FEW_DIGITS = re.compile(r"\d([.,]\d{1,6})?e\+\d+", re.IGNORECASE)  # as a spreadsheet shows a large number


def repair_times(samples: LogSamples, column: int, keep_steps: bool = False) -> LogSamples:
    """The samples, with times that increase.

    Args:
        samples: With the times as they are written.
        column: Of the times, in the sheet.
        keep_steps: Where two rows at one time make an input step, keep both, a microsecond apart.

    Raises:
        InputError: A time is missing or out of order, and the rows around it do not show what it should be.
    """
    samples = _place_unset(samples, column)
    _check_order(samples, least_step=-SAME_TIME)
    if (np.diff(samples.times) < SAME_TIME).any():
        samples = _resolve_repeats(samples, column, keep_steps)
    else:
        samples = _undo_rounding(samples)
    _check_order(samples, least_step=SAME_TIME)
    return samples


def check_one_source(samples: LogSamples) -> None:
    """Refuse rows that share their times because they are of several bodies in turn."""
    repeats = stretches(np.diff(samples.times) < SAME_TIME)
    if not repeats:
        return
    period = int(np.median([stop - start for start, stop in repeats])) + 1
    if len(samples) < 2 * period:
        return
    values = np.nan_to_num(samples.values[:, samples.measured])
    to_next_row = np.median(np.abs(np.diff(values, axis=0)), axis=0)
    to_next_time = np.median(np.abs(values[period:] - values[:-period]), axis=0)
    if (to_next_row > FAR * to_next_time + SLIGHT).any():
        raise InputError(
            f"{samples.place(repeats[0][0] + 1)}: the rows that share a time seem to be of {period} different things "
            "in turn; keep the rows of one"
        )


def _out_of_order(samples: LogSamples, sample: int, why: str = "") -> InputError:
    digits = 16 if samples.origin else 6
    before, after = (f"{time + samples.origin:.{digits}g}" for time in samples.times[sample - 1 : sample + 1])
    return InputError(f"{samples.place(sample)}: t = {after} does not come after t = {before}{why}")


def _check_order(samples: LogSamples, least_step: float) -> None:
    early = np.flatnonzero(np.diff(samples.times) < least_step)
    if len(early):
        raise _out_of_order(samples, early[0] + 1)


def _fits(duration: float, steps: int, usual: float) -> bool:
    """Whether so many steps at the usual rate take that time."""
    return abs(duration / usual - steps) <= JITTER + DRIFT * steps


# Stamps that were never set


def _unset(samples: LogSamples) -> np.ndarray:
    """Blank times, and zeros that cannot be the start of the clock."""
    times = samples.times + samples.origin
    is_zero = times == 0
    unset = np.isnan(times) | (is_zero & (np.cumsum(times > 0) > 0))
    others = times[~unset & ~is_zero]
    if len(others) > 1:
        start = others[0]
        is_far = start > max(10 * np.ptp(others), LONG_WAIT)
        if is_far and (start > DATE or is_dense(others)):
            unset |= is_zero
    return unset


def _place_unset(samples: LogSamples, column: int) -> LogSamples:
    unset = _unset(samples)
    if not unset.any():
        return samples
    known = np.flatnonzero(~unset)
    times = samples.times
    if not is_log(times[known]):
        raise samples.sheet.no_value(samples.rows[unset.argmax()], column)

    usual = usual_step(np.where(unset, np.nan, times))
    is_empty = ~np.nan_to_num(samples.values).any(axis=1)
    dropped = np.zeros(len(samples), bool)
    for start, stop in stretches(unset):
        at_an_end = start == 0 or stop == len(samples)
        if not at_an_end and _fits(times[stop] - times[start - 1], stop - start + 1, usual):
            continue
        if is_empty[start:stop].all():
            dropped[start:stop] = True
            continue
        if not at_an_end or np.isnan(times[start:stop]).any() or np.isinf(usual):
            raise samples.sheet.no_value(samples.rows[start], column, "the rows around it do not show its time")

    samples = samples.at(continued(np.arange(len(samples)), known, times[known], usual))
    samples = samples.noting(unset & ~dropped, "the time is zero or missing, and is taken from the rate of the rest")
    samples = samples.noting(dropped, "left out, with neither a time nor values")
    return samples.take(~dropped)


# Stamps that are repeated


def _resolve_repeats(samples: LogSamples, column: int, keep_steps: bool) -> LogSamples:
    repeated = np.diff(samples.times, prepend=-np.inf) < SAME_TIME
    runs = [(start - 1, stop) for start, stop in stretches(repeated)]  # of rows that share a stamp
    first = int(repeated.argmax())
    if samples.origin and _FEW_DIGITS.fullmatch(str(samples.sheet.cell(samples.rows[first], column))):
        raise _out_of_order(samples, first, "; a spreadsheet has rounded these times, so use the original file")
    if _is_sampled(samples, runs):
        check_one_source(samples)
        signals = samples.values[:, samples.measured] if samples.measured.any() else samples.values
        changed = np.r_[False, differ(signals[1:], signals[:-1])]
        moving = [(start, stop) for start, stop in runs if changed[start + 1 : stop].any()]
        spread = _spread_into_gaps(samples.times, runs if moving else [])
        left = len(stretches(np.diff(spread) < SAME_TIME))
        if moving and left >= max(2, COARSE_SHARE * (~repeated).sum()):
            return _refine_coarse(samples, repeated)
        spread = _spread_into_gaps(samples.times, moving)
        samples = samples.noting(spread != samples.times, "the time is stale, and is taken from the rate of the rest")
        samples = samples.at(spread)
    return _merge_instants(samples, keep_steps)


def _is_sampled(samples: LogSamples, runs: list[tuple[int, int]]) -> bool:
    """Whether the rows come at a rate, and are not the corners of a curve."""
    if samples.measured.any():
        return is_log(samples.times)
    if not is_dense(samples.times):
        return False
    are_pairs = all(stop - start == 2 for start, stop in runs)
    changes = differ(samples.values[1:], samples.values[:-1])
    is_staircase = are_pairs and not (changes & (np.diff(samples.times) >= SAME_TIME)).any()
    return not is_staircase


def _spread_into_gaps(times: np.ndarray, runs: list[tuple[int, int]]) -> np.ndarray:
    """A run of equal stamps is spread over a gap after it or before it, if the gap has just the room."""
    usual = usual_step(times)
    spread = times.copy()
    for start, stop in runs:
        count = stop - start
        for first in (start, start - 1):
            last = first + count
            if first >= 0 and last < len(times) and _fits(spread[last] - spread[first], count, usual):
                spread[first : last + 1] = np.linspace(spread[first], spread[last], count + 1)
                break
    return spread


def _refine_coarse(samples: LogSamples, repeated: np.ndarray) -> LogSamples:
    """Space the rows evenly between the ticks of a coarse clock. The first row with a new stamp marks a tick."""
    firsts = np.flatnonzero(~repeated)
    tick = usual_step(samples.times)
    after_gap = np.diff(samples.times[firsts], prepend=-np.inf) > GAP * tick
    whole = ~after_gap[:-1] & ~after_gap[1:]  # the ticks that were seen both to begin and to end
    if not whole.any():
        raise _out_of_order(samples, int(repeated.argmax()), "; the clock ticks too seldom to show a rate")
    counts = np.diff(firsts)[whole]
    step = np.diff(samples.times[firsts])[whole].sum() / counts.sum()

    usual_count = np.median(counts)
    uneven = np.abs(counts - usual_count) > max(1, UNEVEN * usual_count)
    if tick >= SPARSE and uneven.any():
        first = firsts[:-1][whole][uneven][0]
        raise InputError(
            f"{samples.place(first)}: the clock ticks every {tick:g} s, and this tick has {counts[uneven][0]} rows "
            f"where most have {usual_count:g}, so their times are not known; log a finer time"
        )

    times = np.empty(len(samples))
    for own in np.split(firsts, np.flatnonzero(after_gap)[1:]):
        stop = np.searchsorted(samples.times, samples.times[own[-1]] + SAME_TIME)
        rows = np.arange(own[0], stop)
        ticks = own[1:] if len(own) > 1 else own
        times[rows] = _through_ticks(rows, ticks, samples.times[ticks], step)
    note = f"the clock ticks only every {tick:.3g} s, so the rows are taken to be evenly spaced, {step:.3g} s apart"
    return samples.noting(np.ones(len(samples), bool), note).at(times)


def _through_ticks(rows: np.ndarray, ticks: np.ndarray, tick_times: np.ndarray, step: float) -> np.ndarray:
    """At one rate if that explains every tick, and otherwise from tick to tick."""
    if len(ticks) > 1:
        line = np.polyfit(ticks, tick_times, 1)
        if np.abs(np.polyval(line, ticks) - tick_times).max() <= step:
            return np.polyval(line, rows)
    return continued(rows, ticks, tick_times, step)


def _merge_instants(samples: LogSamples, keep_steps: bool) -> LogSamples:
    """Rows that still share a time are of one instant: copies, a revised measurement, or a step of an input."""
    same_time = np.diff(samples.times, prepend=-np.inf) < SAME_TIME
    is_copy = same_time & np.r_[False, ~differ(samples.values[1:], samples.values[:-1])]
    samples = samples.noting(is_copy, "a copy of the row before, which counts once").take(~is_copy)

    same_time = np.diff(samples.times) < SAME_TIME
    for start, stop in stretches(same_time):
        if stop - start > 1:
            why = f"; {stop - start + 1} different rows have this time, and the rows around them leave no room"
            raise _out_of_order(samples, start + 1, why)

    measured = samples.values[:, samples.measured]
    is_revised = same_time & differ(measured[1:], measured[:-1])
    _check_revisions(samples, is_revised)
    is_step = same_time & ~is_revised
    samples = samples.noting(
        np.r_[False, is_revised], "the time of the row before, with other values, which replace it"
    )
    samples = samples.noting(np.r_[False, is_step], "the time of the row before, so the input steps there")
    if keep_steps:
        samples = samples.at(samples.times - STEP_TIME * np.r_[is_step, False])
        return samples.take(~np.r_[is_revised, False])
    return samples.take(~np.r_[same_time, False])


def _check_revisions(samples: LogSamples, is_revised: np.ndarray) -> None:
    """A second measurement of an instant must be in a log, and near the first."""
    if not is_revised.any():
        return
    if not is_log(samples.times):
        raise _out_of_order(samples, int(is_revised.argmax()) + 1)
    changes = np.nan_to_num(np.abs(np.diff(samples.values[:, samples.measured], axis=0)))
    is_near_one = np.convolve(is_revised, np.ones(3))[1:-1] > 0
    ordinary = changes[~is_near_one].max(axis=0, initial=0)
    is_far = is_revised & (changes > FAR * ordinary + SLIGHT).any(axis=1)
    if is_far.any():
        raise _out_of_order(samples, int(is_far.argmax()) + 1, "; the two rows are far apart, so remove one")


# Stamps that are rounded


def _undo_rounding(samples: LogSamples) -> LogSamples:
    """Space the rows evenly if the stamps are an even rate but for rounding, and the measurements bear that out."""
    times = samples.times
    if len(samples) < LEAST_ROUNDED_ROWS or not is_dense(times):
        return samples
    rows = np.arange(len(samples))
    step, start = np.polyfit(rows, times, 1)
    even = start + step * rows
    resolution = np.ptp(np.diff(times))
    if resolution < ROUNDED_SHARE * step or np.abs(times - even).max() > min(resolution, step):
        return samples
    measured = samples.values[:, samples.measured]
    if not _roughness(even, measured) < _roughness(times, measured) / 2:
        return samples
    note = (
        f"the times are good to only {resolution:.2g} s, so the rows are taken to be evenly spaced, {step:.4g} s apart"
    )
    return samples.noting(np.ones(len(samples), bool), note).at(even)


def _roughness(times: np.ndarray, values: np.ndarray) -> float:
    """How much the signals' rates change from one step to the next, leaving out the largest tenth."""
    rates = np.diff(np.nan_to_num(values), axis=0) / np.diff(times)[:, None]
    return float(np.quantile(np.linalg.norm(np.diff(rates, axis=0), axis=1), 0.9))
