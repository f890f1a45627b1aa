"""Keeping a quintic spline between its points.

A piece's `band` is the least and the greatest value that it should take.

Where the spline would leave its band by over 1 % of the coordinate's range, the velocities and accelerations at the
piece's ends are changed to keep it inside. The acceleration stays continuous.
"""

import numpy as np

from coop.reference.quintics import states_of, through

SHARE = 0.01  # of a coordinate's range: a spline that passes its points by less is left as it is
ROUNDING = 1e-12  # of a coordinate's size
PROBES = 65  # times at which each piece is checked
PROBES_IF_LONG = 9
LONG = 1000  # pieces
ROUNDS = 20  # in which more states are freed, after which all are
SWEEPS = 40  # of Gauss and Seidel's method


def probes(breaks: np.ndarray) -> np.ndarray:
    """The times at which a curve is checked, piece by piece."""
    count = PROBES if len(breaks) < LONG else PROBES_IF_LONG
    return np.linspace(breaks[:-1], breaks[1:], count, axis=1).ravel()


def bands(breaks: np.ndarray, times: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """The least and the greatest of the points on each piece, or within `reach` of it: 2 × piece × channel."""
    starts = np.searchsorted(times, breaks[:-1] - reach)
    stops = np.searchsorted(times, breaks[1:] + reach, "right")
    spans = np.column_stack([starts, stops]).ravel()
    padded = np.vstack([points, points[-1]])  # so that the last stop is an index
    return np.stack([extreme.reduceat(padded, spans)[::2] for extreme in (np.minimum, np.maximum)])


def excess(probed: np.ndarray, band: np.ndarray) -> np.ndarray:
    """How far the values at the probes leave the band: piece × channel."""
    values = probed.reshape(band.shape[1], -1, band.shape[2])
    return np.maximum(band[0] - values.min(axis=1), values.max(axis=1) - band[1])


def allowance(points: np.ndarray) -> np.ndarray:
    """By how much each channel may pass its points."""
    return SHARE * np.ptp(points, axis=0) + ROUNDING * (1 + np.abs(points).max(axis=0))


def confine(
    breaks: np.ndarray, coefficients: np.ndarray, band: np.ndarray, allowed: np.ndarray, marks: np.ndarray
) -> np.ndarray:
    """The spline, with new states at both ends of each piece that leaves its band by more than is allowed.

    A new state has the value in `marks` (break × channel), or where that is NaN, the nearest to its own in the bands.
    """
    coefficients = coefficients.copy()
    times = probes(breaks)
    for channel in range(coefficients.shape[1]):
        own = coefficients[:, channel : channel + 1]  # a view
        own_band = band[:, :, channel : channel + 1]
        states = states_of(breaks, own, breaks)
        free = np.zeros(len(breaks), bool)
        for attempt in range(ROUNDS + 1):
            outside = excess(states_of(breaks, own, times)[0], own_band)[:, 0] > allowed[channel]
            if not outside.any():
                break
            free[:-1] |= outside
            free[1:] |= outside
            if attempt == ROUNDS:
                free[:] = True
            np.copyto(states[0, :, 0], marks[:, channel], where=free & ~np.isnan(marks[:, channel]))
            _relax(np.diff(breaks), states[:, :, 0], own_band[:, :, 0], np.flatnonzero(free))
            changed = free[:-1] | free[1:]
            own[changed] = through(breaks, states)[changed]
    return coefficients


def _relax(spans: np.ndarray, states: np.ndarray, band: np.ndarray, free: np.ndarray) -> None:
    """Move one channel's free states towards the least ∫ f‴² dt that keeps their Bézier points inside the bands.

    A quintic lies within its six Bézier points. On a piece of length h, a state (p, v, a) sets three of them:
    p, p ± v h/5 and p ± 2 v h/5 + a h²/20. So each break has bounds of its own, and rest always meets them.
    """
    p, v, a = states
    last = len(spans)
    before = band[:, np.maximum(free - 1, 0)]
    after = band[:, np.minimum(free, last - 1)]
    p[free] = np.clip(p[free], np.maximum(before[0], after[0]), np.minimum(before[1], after[1]))

    for end, piece, sign in ((0, 0, 1), (last, last - 1, -1)):
        if end in free:  # an end keeps what it can of its motion
            h = spans[piece]
            room = band[:, piece] - p[end]
            v[end] = sign * np.clip(sign * v[end], *(2.5 * room / h))
            a[end] = np.clip(a[end], *(20 * room / h**2 - 8 * sign * v[end] / h))

    inner = free[(free > 0) & (free < last)]
    even = inner[inner % 2 == 0]
    odd = inner[inner % 2 == 1]
    for _ in range(SWEEPS):
        _relax_between_neighbours(spans, states, band, even)
        _relax_between_neighbours(spans, states, band, odd)


def _relax_between_neighbours(spans: np.ndarray, states: np.ndarray, band: np.ndarray, k: np.ndarray) -> None:
    """Give the breaks k, of which no two are neighbours, the best rate and acceleration within their bounds."""
    p, v, a = states
    l = spans[k - 1]  # the piece on the left
    r = spans[k]
    rise_l = p[k] - p[k - 1]
    rise_r = p[k + 1] - p[k]

    # The jerk's integral is least where [[vv, va], [va, aa]] (v, a) = (pull_v, pull_a).
    vv = 192 * (l**-3 + r**-3)
    va = 36 * (r**-2 - l**-2)
    aa = 9 * (1 / l + 1 / r)
    pull_v = (360 * rise_l / l - 168 * v[k - 1] - 24 * a[k - 1] * l) / l**3
    pull_v += (360 * rise_r / r - 168 * v[k + 1] + 24 * a[k + 1] * r) / r**3
    pull_a = (-60 * rise_l / l + 24 * v[k - 1] + 3 * a[k - 1] * l) / l**2
    pull_a += (60 * rise_r / r - 24 * v[k + 1] + 3 * a[k + 1] * r) / r**2

    room_l = band[:, k - 1] - p[k]
    room_r = band[:, k] - p[k]
    a_from_rest_l = 20 * room_l / l**2
    a_from_rest_r = 20 * room_r / r**2
    leaves_an_acceleration = (a_from_rest_r - a_from_rest_l[::-1]) / (8 / l + 8 / r)
    best_v = (aa * pull_v - va * pull_a) / (vv * aa - va**2)
    v[k] = _within_all(best_v, [-2.5 * room_l[::-1] / l, 2.5 * room_r / r, leaves_an_acceleration])
    best_a = (pull_a - va * v[k]) / aa
    a[k] = _within_all(best_a, [a_from_rest_l + 8 * v[k] / l, a_from_rest_r - 8 * v[k] / r])


def _within_all(values: np.ndarray, ranges: list[np.ndarray]) -> np.ndarray:
    """Each range is a row of lower bounds and a row of upper ones."""
    lower, upper = np.stack(ranges, axis=1)
    return np.clip(values, lower.max(axis=0), upper.min(axis=0))
