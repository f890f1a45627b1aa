"""Frames that a sensor lost, and wrote as blanks, NaN, zeros, nines or its last reading.

A frame is lost if a cell is blank, NaN, NA, #N/A, null, None or infinite; if its quaternion is zero; or if it leaps to
exactly zero faster than the motion around it could. A pose is also lost if it freezes during a motion and then catches
up, or leaps to a mark such as 9999 or −999 on all three axes.

- A reference's spline bridges lost poses, and a gap of over 10 steps and 0.25 s is reported. If the first frames are
  lost, the first pose is held from t = 0.
- A partly lost pose counts as lost, and is refused if that lasts over 0.5 s.
- Identification leaves lost measurements out of the fit. An object's fit also leaves out six times `smoothing` beside a
  loss of over twice `smoothing`.
- An input is interpolated over up to 5 rows, or over 0.25 s in `open_loop` and `max_gap` in identification. A longer
  loss is refused.

A column that a slower sensor fills in only some rows is read at its own rate.
"""

import dataclasses

import numpy as np

from coop.errors import InputError
from coop.formats.logs.samples import GAP, ONE_TURN, SPARSE, LogSamples, differ, is_dense, is_log, stretches, usual_step

NEIGHBOURS = 5  # steps on each side of some zeros, which show how fast the signal moves there
LEAP = 3.0  # times what that speed would cover
LEAST_LEAP = 0.02  # in SI units
CATCH_UP = 1.5  # times the speed on either side: the jump with which a frozen tracker catches up
LONGEST_PARTIAL = 0.5  # s for which part of a pose may be missing; the rest of it is then left out too
LONG_GAP = 10  # steps
MOST_LOST_INPUTS = 5  # in a row
MOST_ZEROS_AT_AN_END = 5  # a longer stretch of a signal is a state of rest

POSITION = slice(0, 3)
ORIENTATION = slice(3, None)


def without_lost_poses(samples: LogSamples, has_quaternion: bool) -> LogSamples:
    """The poses that were measured, with notes of the others and of long gaps.

    Args:
        samples: The position, and then a quaternion, some angles or nothing.
        has_quaternion: Whether it is a quaternion.

    Raises:
        InputError: A value is missing from a table that is no log, or one column stays empty for long.
    """
    missing = np.isnan(samples.values)
    if not is_log(samples.times):
        if missing.any():
            raise _no_value(samples, *np.argwhere(missing)[0])
        return samples

    at_origin = (samples.values[:, POSITION] == 0).all(axis=1)
    no_rotation = has_quaternion & (samples.values[:, ORIENTATION] == 0).all(axis=1)
    blank = missing[:, POSITION].all(axis=1)
    zeros = (at_origin & no_rotation) | _dropped_to_origin(samples.times, samples.values[:, POSITION])
    nines = _marked_with_nines(samples.times, samples.values[:, POSITION])
    partial = (missing.any(axis=1) | no_rotation) & ~blank & ~zeros & ~nines
    lost = blank | zeros | nines | partial
    for start, stop in stretches(partial):
        if samples.times[stop - 1] - samples.times[start] > LONGEST_PARTIAL:
            raise _no_pose(samples, start, f"stays so for over {LONGEST_PARTIAL:g} s")
    if (~lost).sum() < 2:
        raise _no_pose(samples, int(lost.argmax()), "fewer than two rows have a whole pose")

    samples = samples.noting(blank | partial, "lost frames, with no whole pose, which are bridged")
    samples = samples.noting(nines, "lost frames, written as nines, which are bridged")
    samples = samples.noting(zeros, "lost frames, written as zeros, which are bridged").take(~lost)
    frozen = _frozen(samples)
    samples = samples.noting(frozen, "lost frames, which repeat the last pose, and are bridged").take(~frozen)
    return _noting_gaps(samples)


def bridge_signals(
    samples: LogSamples, angles: list[bool], hold_inputs: bool, longest: float
) -> tuple[LogSamples, np.ndarray]:
    """Fill in the values that are missing.

    Args:
        samples: Measurements and inputs.
        angles: Whether each column is an angle, which may wrap round.
        hold_inputs: Whether an input that is logged in only some rows holds between them.
        longest: The time, in s, over which an input is bridged even if more than `MOST_LOST_INPUTS` rows are lost.

    Returns:
        The samples with every value; and samples × columns, true where a lost frame was bridged. That leaves out the
        rows between the readings of a sensor that is slower than the rest.

    Raises:
        InputError: A value is missing from a table that is no log, or an input is unknown for too long.
    """
    times = samples.times
    missing = np.isnan(samples.values)
    if is_log(times):
        missing |= _dropped_to_zero(samples)
    values = samples.values.copy()
    lost = np.zeros_like(missing)
    for column in np.flatnonzero(missing.any(axis=0)).tolist():
        known = ~missing[:, column]
        lost[:, column] = _lost_frames(samples, column, known, longest)
        readings = unwrapped(values[known, column]) if angles[column] else values[known, column]
        values[:, column] = np.interp(times, times[known], readings)
        if hold_inputs and not samples.measured[column]:
            latest = np.maximum(np.cumsum(known) - 1, 0)
            values[:, column] = np.where(lost[:, column], values[:, column], readings[latest])

    samples = _noting_columns(samples, lost & samples.measured, "lost frames of {}, which are left out")
    samples = _noting_columns(samples, lost & ~samples.measured, "lost frames of {}, which are bridged")
    samples = _noting_columns(samples, missing & ~lost, "between the readings of {}, which only some rows have")
    return dataclasses.replace(samples, values=values), lost


def _noting_columns(samples: LogSamples, cells: np.ndarray, what: str) -> LogSamples:
    """With a note of some cells, whose columns' headings take the place of {} in `what`."""
    names = [samples.sheet.headings[samples.columns[column]].text for column in np.flatnonzero(cells.any(axis=0))]
    return samples.noting(np.any(cells, axis=1), what.format(", ".join(names)))


def unwrapped(angles: np.ndarray) -> np.ndarray:
    """Angles that can be interpolated, from those of an encoder that may count within one turn."""
    within_one_turn = np.ptp(angles) < ONE_TURN
    return np.unwrap(angles) if within_one_turn else angles


def _no_value(samples: LogSamples, sample: int, column: int, why: str = "") -> InputError:
    return samples.sheet.no_value(samples.rows[sample], samples.columns[column], why)


def _no_pose(samples: LogSamples, sample: int, why: str) -> InputError:
    missing = np.isnan(samples.values[sample])
    if missing.any():
        return _no_value(samples, sample, int(missing.argmax()), why)
    return InputError(f"{samples.place(sample)}: the quaternion's length is 0, not 1, and {why}")


def _zero_stretches(times: np.ndarray, values: np.ndarray) -> list[tuple[int, int, list[np.ndarray]]]:
    """Each stretch of rows that are all zero, with the values beside it from which no motion could have got there."""
    is_zero = (values == 0).all(axis=1)
    readings = np.flatnonzero(~is_zero & ~np.isnan(values).any(axis=1))
    if len(readings) < 2:
        return []
    speeds = np.linalg.norm(np.diff(values[readings], axis=0), axis=1) / np.diff(times[readings])
    found = []
    for start, stop in stretches(is_zero):
        after = int(np.searchsorted(readings, stop))
        sides = []  # the reading beside the zeros, the nearest zero, and the speeds beyond that reading
        if after > 0:
            sides.append((readings[after - 1], start, speeds[max(after - 1 - NEIGHBOURS, 0) : after - 1]))
        if after < len(readings):
            sides.append((readings[after], stop - 1, speeds[after : after + NEIGHBOURS]))
        speed = max(nearby.max(initial=0) for _, _, nearby in sides)
        leaps = []
        for reading, zero, _ in sides:
            reach = LEAP * speed * abs(times[reading] - times[zero]) + LEAST_LEAP
            if np.linalg.norm(values[reading]) > reach:
                leaps.append(values[reading])
        found.append((start, stop, leaps))
    return found


def _dropped_to_origin(times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The zeros that are lost frames, and not the origin of displacements or a step that was meant."""
    readings = positions[np.nan_to_num(positions).any(axis=1)]
    moves = differ(readings[1:], readings[:-1])
    is_continuous = (moves[1:] & moves[:-1]).any()
    dropped = np.zeros(len(times), bool)
    for start, stop, leaps in _zero_stretches(times, positions):
        on_several_axes = any(np.count_nonzero(leap) > 1 for leap in leaps)
        if is_continuous:
            dropped[start:stop] = on_several_axes or len(leaps) == 2
        else:
            dropped[start:stop] = on_several_axes and positions[0].any()
    return dropped


def _marked_with_nines(times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The rows that leap to a mark such as 9999 or −999.9, in any unit, on all three axes."""
    on_diagonal = np.ptp(positions, axis=1) == 0
    marked = np.zeros(len(times), bool)
    for mark in np.unique(positions[on_diagonal, 0]):
        if f"{abs(mark):e}".startswith("9.99"):
            for start, stop, leaps in _zero_stretches(times, positions - mark):
                marked[start:stop] = bool(leaps)
    return marked


def _dropped_to_zero(samples: LogSamples) -> np.ndarray:
    """Samples × columns. An input may well step to zero, so it is lost only along with a measurement."""
    dropped = np.zeros(samples.values.shape, bool)
    if not samples.measured.any():
        return dropped
    for column, signal in enumerate(samples.values.T):
        levels = np.unique(signal[~np.isnan(signal)])
        resolution = np.diff(levels).min() if len(levels) > 2 else np.inf
        for start, stop, leaps in _zero_stretches(samples.times, signal[:, None]):
            at_an_end = start == 0 or stop == len(samples)
            if at_an_end and stop - start > MOST_ZEROS_AT_AN_END:
                continue
            if samples.measured[column]:
                leaps = [leap for leap in leaps if abs(leap[0]) > LEAP * resolution]
            dropped[start:stop, column] = len(leaps) == (1 if at_an_end else 2)

    has_lost_measurement = np.any(dropped[:, samples.measured], axis=1)
    is_zero = samples.values == 0
    whole_row = has_lost_measurement & is_zero.all(axis=1)
    dropped[:, ~samples.measured] &= has_lost_measurement[:, None]
    dropped[whole_row] = True
    return dropped


def _frozen(samples: LogSamples) -> np.ndarray:
    """The rows that repeat a pose in the midst of a motion, which then goes on as if it had never stopped."""
    times = samples.times
    positions = samples.values[:, POSITION]
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) / np.diff(times)
    repeats = np.r_[False, (samples.values[1:] == samples.values[:-1]).all(axis=1)]
    frozen = np.zeros(len(samples), bool)
    for start, stop in stretches(repeats):
        if start < 2 or stop >= len(speeds):
            continue
        slower, faster = sorted([speeds[start - 2], speeds[stop]])
        mean_speed = np.linalg.norm(positions[stop] - positions[start - 1]) / (times[stop] - times[start - 1])
        catches_up = speeds[stop - 1] > CATCH_UP * faster
        frozen[start:stop] = slower > 0 and catches_up and mean_speed < LEAP * faster
    return frozen


def _noting_gaps(samples: LogSamples) -> LogSamples:
    steps = np.diff(samples.times)
    is_gap = steps > max(LONG_GAP * usual_step(samples.times), SPARSE)
    is_gap &= differ(samples.values[1:], samples.values[:-1])
    longest = steps[is_gap].max(initial=0)
    note = f"the first pose after a gap of up to {longest:.3g} s, over which the motion is not known and is bridged"
    return samples.noting(np.r_[False, is_gap], note)


def _lost_frames(samples: LogSamples, column: int, known: np.ndarray, longest: float) -> np.ndarray:
    """Of the rows in which a column has no value, those in which it should have had one."""
    times = samples.times
    first_missing = int(known.argmin())
    step = usual_step(times[known])
    is_sampled = is_log if samples.measured[column] else is_dense  # typed inputs may have many rows
    if not is_sampled(times[known]):
        raise _no_value(samples, first_missing, column)

    padded = np.r_[times[0] - step, times, times[-1] + step]
    lost = np.zeros(len(times), bool)
    for start, stop in stretches(~known):
        duration = padded[stop + 1] - padded[start]  # from the reading before to the one after
        at_an_end = start == 0 or stop == len(times)
        lost[start:stop] = at_an_end or duration > GAP * step
        if not samples.measured[column] and duration > max((MOST_LOST_INPUTS + 1.5) * step, longest):
            raise _no_value(samples, start, column, f"the input is unknown for {duration:.3g} s, too long to bridge")
    return lost
