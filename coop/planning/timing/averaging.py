"""The quickest timing of a segment whose acceleration is continuous.

The quickest s(t) switches its acceleration at once. Its moving average does not, and is later by the width of the
window. Where the average passes a limit, the limits near there are tightened and the timing is found again.
"""

import math

import numpy as np
from scipy.interpolate import BSpline
from scipy.ndimage import maximum_filter1d

from coop.planning.timing.reachability import quickest
from coop.planning.timing.segment_limits import LONGEST_STEP, MAX_KNOTS, SegmentLimits, TimeLaw

RAMP = 0.2  # s: the window of the average,
RAMP_SHARE = 0.025  # unless that is more than this share of the segment's time
WINDOW = 4  # steps of s(t)'s spline
FRICTION_PASSES = 8  # in which viscous friction's share settles
MOST_TIGHTENINGS = 10
NEAR_ENOUGH = 1.003  # the factor by which an average may be slowed as a whole, in place of more tightening


def averaged_timing(limits: SegmentLimits) -> TimeLaw:
    """The quickest of the averages that were tried, each slowed until it keeps the limits."""
    fastest = _fastest(limits)
    ramp = min(RAMP, RAMP_SHARE * _times(limits.s, fastest)[-1])
    tightening = np.ones(len(limits.s))
    tries = []
    for attempt in range(MOST_TIGHTENINGS):
        x = _solve(limits, fastest, tightening) if attempt else fastest
        law = _average(limits.s, x, ramp)
        haste, _ = limits.haste(law.motion)
        tries.append(law.slowed(haste.max()))
        if haste.max() < NEAR_ENOUGH:
            break
        near = maximum_filter1d(np.maximum(haste, 1.0), 2 * math.ceil(ramp / law.t[1]) + 1)
        tightening *= np.interp(limits.s, law.motion[0], near) ** 2
    return min(tries, key=lambda law: law.duration)


def _fastest(limits: SegmentLimits) -> np.ndarray:
    """x = ṡ² at each point."""
    x = quickest(limits.s, limits.a, limits.b + limits.d**2)
    if limits.d.any():
        for _ in range(FRICTION_PASSES):
            x = _solve(limits, x, np.ones(len(x)))
    return x


def _solve(limits: SegmentLimits, near: np.ndarray, tightening: np.ndarray) -> np.ndarray:
    """Viscous friction's d ṡ is taken as d ṡ² / ṡ₀, with ṡ₀² = `near`."""
    b = limits.b + limits.d / np.sqrt(np.maximum(near, 1e-4 * near.max()))[:, None]
    return quickest(limits.s, limits.a * tightening[:, None], b * tightening[:, None])


def _times(grid: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.r_[0.0, np.cumsum(2 * np.diff(grid) / (np.sqrt(x[1:]) + np.sqrt(x[:-1]) + 1e-12))]


def _average(grid: np.ndarray, x: np.ndarray, ramp: float) -> TimeLaw:
    """A cubic B-spline on the moving average of samples of the s(t) that has ṡ² = x on the grid."""
    times = _times(grid, x)
    count = min(math.ceil(WINDOW * times[-1] / ramp), MAX_KNOTS)
    t, step = np.linspace(0, times[-1], count + 1, retstep=True)
    i = (np.searchsorted(times, t) - 1).clip(0, len(x) - 2)
    since = t - times[i]
    s = grid[i] + since * (np.sqrt(x[i]) + since * (np.diff(x) / np.diff(grid))[i] / 4)
    width = max(round(ramp / step), 1)
    control = np.convolve(np.pad(s, width + 1, "edge"), np.full(width, 1 / width), "valid")
    spline = BSpline(step * np.arange(-3, len(control) + 1), control, 3)
    steps = len(control) - 3
    parts = max(min(math.ceil(step / LONGEST_STEP), MAX_KNOTS // steps), 2)
    t = np.linspace(0, steps * step, steps * parts + 1)
    motion = np.array([spline(t, order) for order in range(3)])
    motion[:, 0] = 0.0
    motion[:, -1] = (grid[-1], 0.0, 0.0)
    return TimeLaw(t, motion)
