"""The times of ROS messages. Each has two, its stamp and its arrival, and the second can mend the first.

Bags, `rostopic echo -p` and PlotJuggler record arrivals. A stamp that is zero, stale or coarse is taken from its
arrival, calibrated against the good stamps so that a simulator's clock keeps its pace. So is a stamp that is off the
others' clock by over 5 steps and 0.25 s, as after a latched message. Messages that overtook each other are sorted, and
a copy counts once.
"""

import numpy as np

from coop.formats.logs.samples import SAME_TIME, SPARSE, LogSamples, continued, differ, usual_step
from coop.formats.logs.times import check_one_source
from coop.formats.tables.sheet import ARRIVAL, STAMP, Sheet

STALLING_SHARE = 0.1  # of the repeated stamps: if so many have new values, the others are stale too, and no copies
COARSE_SHARE = 0.25  # of the messages
JUMP = 5  # steps, or SPARSE if that is longer: a smaller disorder is the network's
REAL_TIME = (0.8, 1.25)  # the pace of stamps against arrivals; a simulator's clock may have any other
NOTABLE_LAG = 0.05  # s, between two topics
OTHER_CLOCK = 1.0  # s, likewise


def repair_stamps(samples: LogSamples) -> LogSamples:
    """Take zero, stale and jumping stamps from the arrival times, count copies once, and sort by the stamps."""
    arrivals = samples.sheet.clock(ARRIVAL).since(samples.origin)
    has_arrivals = (np.diff(arrivals) >= 0).all() and not np.array_equal(arrivals, samples.times)
    if has_arrivals:
        samples = _mend(samples, arrivals)
    return _sort(samples)


def share_a_clock(topics: dict[str, Sheet]) -> tuple[bool, list[str]]:
    """Whether the topics' stamps can be set against each other; and a note, if that is in doubt."""
    if not all(sheet.topic and sheet.topic.stamped for sheet in topics.values()):
        return False, []
    if len(topics) == 1:
        return True, []
    lags = {name: _usual_lag(sheet) for name, sheet in topics.items()}
    latest = max(lags, key=lags.__getitem__)
    earliest = min(lags, key=lags.__getitem__)
    difference = lags[latest] - lags[earliest]
    if not difference > NOTABLE_LAG:
        return True, []
    shared = difference < OTHER_CLOCK
    note = (
        f"{latest} arrives {difference:.3g} s longer after its stamps than {earliest} does, so their clocks may "
        f"differ; {'the stamps' if shared else 'the times of arrival'} are used"
    )
    return shared, [note]


def _usual_lag(sheet: Sheet) -> float:
    arrivals, stamps = sheet.numbers([ARRIVAL, STAMP], ["time", "time"]).T
    _, firsts = np.unique(stamps, return_index=True)
    fresh = firsts[np.nan_to_num(stamps[firsts]) != 0]
    return float(np.median((arrivals - stamps)[fresh])) if len(fresh) else np.nan


def _mend(samples: LogSamples, arrivals: np.ndarray) -> LogSamples:
    stamps = samples.times
    unset = _unset(stamps + samples.origin, arrivals)
    _, firsts, inverse = np.unique(stamps, return_index=True, return_inverse=True)
    first_with_stamp = firsts[inverse]
    repeated = ~unset & (first_with_stamp != np.arange(len(samples)))
    stale = repeated & differ(samples.values, samples.values[first_with_stamp])
    if stale.sum() >= STALLING_SHARE * repeated.sum():
        stale = repeated
    if stale.any():
        check_one_source(samples.take(~unset))

    trusted = ~unset & ~repeated
    if stale[first_with_stamp == 0].any() and trusted[1:].any():
        stale = stale.copy()
        stale[0] = True  # its stamp may have stood still since before the recording
        trusted[0] = False
    if not trusted.any():
        return samples.at(arrivals)
    jumped = _jumped(stamps, arrivals, trusted)
    trusted &= ~jumped

    mended = unset | stale | jumped
    if mended.any():
        is_coarse = stale.mean() > COARSE_SHARE
        estimates = _stamps_by_arrival(arrivals, stamps, trusted, is_coarse)
        samples = samples.at(estimates if is_coarse else np.where(mended, estimates, stamps))
    samples = samples.noting(unset, "the stamp is zero, so the time of arrival is used")
    samples = samples.noting(stale, "the stamp is stale or coarse, so the time of arrival is used")
    samples = samples.noting(jumped, "the stamp is far from the others' clock, so the time of arrival is used")
    is_copy = repeated & ~stale
    return samples.noting(is_copy, "a copy of an earlier message, which counts once").take(~is_copy)


def _unset(stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """Blank stamps, and zeros other than the start of a simulator's clock."""
    unset = np.nan_to_num(stamps) == 0
    if stamps[0] == 0 and not unset.all():
        first_set = unset.argmin()
        expected = arrivals[first_set] - arrivals[0]
        if np.isfinite(step := usual_step(stamps[~unset])):
            expected = max(expected, step)
        unset[0] = stamps[first_set] > 2 * expected
    return unset


def _jumped(stamps: np.ndarray, arrivals: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The stamps that are off the clock of most, if the clock ever jumps.

    A late arrival is no jump: a network stalls, and a simulator pauses. But stamps do not go back, and do not run
    ahead of the least lag so far.
    """
    jumped = np.zeros(len(stamps), bool)
    step = usual_step(stamps[trusted])
    wait = usual_step(arrivals[trusted])
    if np.isinf(wait) or not REAL_TIME[0] < step / wait < REAL_TIME[1]:
        return jumped
    tolerance = max(JUMP * step, SPARSE)
    lags = (arrivals - stamps)[trusted]
    goes_back = np.diff(stamps[trusted]) < -tolerance
    runs_ahead = lags[1:] < np.minimum.accumulate(lags)[:-1] - tolerance
    if goes_back.any() or runs_ahead.any():
        jumped[trusted] = np.abs(lags - np.quantile(lags, 0.5, method="lower")) > tolerance
    return jumped


def _stamps_by_arrival(arrivals: np.ndarray, stamps: np.ndarray, trusted: np.ndarray, is_coarse: bool) -> np.ndarray:
    """What the stamps' clock showed at each arrival, but for the usual lag."""
    known_arrivals = arrivals[trusted]
    known_stamps = stamps[trusted]
    lags = known_arrivals - known_stamps
    keeps_pace = np.ptp(lags) <= usual_step(known_stamps)
    if np.ptp(known_arrivals) < SAME_TIME or (is_coarse and keeps_pace):
        return arrivals - np.median(lags)
    pace = 1.0 if keeps_pace else np.ptp(known_stamps) / np.ptp(known_arrivals)
    return continued(arrivals, known_arrivals, known_stamps, pace)


def _sort(samples: LogSamples) -> LogSamples:
    """Messages may overtake each other on their way. A larger disorder is left as it is, to be refused."""
    behind = np.fmax.accumulate(samples.times) - samples.times
    tolerance = max(JUMP * usual_step(samples.times), SPARSE)
    if not (behind <= tolerance).all():
        return samples
    samples = samples.noting(behind >= SAME_TIME, "arrived out of order, and put in the order of the stamps")
    return samples.take(np.argsort(samples.times, kind="stable"))
