"""The quickest timing of a segment under a limit on the jerk of some of its coordinates, p(s).

A start from rest with bounded jerk has s ~ t³, so ṡ² is no smooth function of s. The segment is therefore
parametrised anew by s = φ(σ) = L (10σ³ − 15σ⁴ + 6σ⁵), which rests at both ends whatever σ̇ is. The unknown is
z(σ) = σ̇², a cubic spline, and with primes for derivatives by σ:

    ṡ² = φ′² z,     s̈ = φ″ z + ½ φ′ z′,     d³p/dt³ = √z (p‴ z + ³⁄₂ p″ z′ + ½ p′ z″),     T = ∫ dσ / √z

`interior_point` finds the least T that keeps the limits at the spline's knots and half way between them. The timing is
then checked at other points, and slowed as a whole by the little that it needs there.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Polynomial
from scipy.interpolate import BSpline
from scipy.special import betaincinv, expit, logit

from coop.planning.timing.interior_point import Inequalities, least_time
from coop.planning.timing.segment_limits import LONGEST_STEP, MAX_KNOTS, SegmentLimits, TimeLaw

Curve = Callable[[np.ndarray, int], np.ndarray]  # from s and an order to that derivative of p, as points × coordinates

SMOOTHSTEP = Polynomial([0, 0, 0, 10, -15, 6])  # φ / L. It is the incomplete beta function I(3, 3)
GRADING = 0.1  # the longest interval of z's spline, as a share of the distance in σ to the nearer end
END_ZONE = 0.02  # of σ, which is added to that distance so that the intervals at the ends do not vanish
LEAST_PARTS = 3  # of each interval of the spline, in the timing that is returned
QUADRATURE = np.polynomial.legendre.leggauss(6)
SPEED_RESERVE = 2.0  # ṡ² stays under this many times the greatest that it has without the jerk limit


def jerk_limited_timing(limits: SegmentLimits, curve: Curve, jerk_limit: float, unlimited: TimeLaw) -> TimeLaw:
    """The quickest s(t) that keeps the limits, and |d³p/dt³| ≤ `jerk_limit` at the points where that is imposed.

    `unlimited` is the timing without the jerk limit. s̈ changes no faster than it does there, so that the joints move
    smoothly even where p stands still.
    """
    phi = SMOOTHSTEP * limits.s[-1]
    knots = _knots(limits.s)
    sigma = _subdivided(knots, np.full(len(knots) - 1, 2))
    _, speed, change = unlimited.motion
    path_jerk_limit = np.abs(np.diff(change) / np.diff(unlimited.t)).max()

    along_path = _jerk_rows(*(phi.deriv(order)(sigma)[:, None] for order in (1, 2, 3)))
    jerks = [_jerk_rows_of(curve, phi, sigma) / jerk_limit, along_path / path_jerk_limit]
    inequalities = _inequalities(limits, phi, sigma, SPEED_RESERVE * speed.max() ** 2)
    z = least_time(knots, sigma, inequalities, jerks)

    law = _time_law(z, phi, _subdivided(knots, _parts(z, knots)))
    haste, _ = limits.haste(law.motion)
    return law.slowed(max(1.0, haste.max()))


def _knots(grid: np.ndarray) -> np.ndarray:
    """σ at the points of a grid in s, and at more towards the ends, where z falls steeply."""
    count = min(len(grid), MAX_KNOTS // LEAST_PARTS)
    chosen = np.linspace(0, len(grid) - 1, count).round().astype(int)
    sigma = betaincinv(3, 3, grid[chosen] / grid[-1])
    width = 1 + 2 * END_ZONE
    stretched = logit((sigma + END_ZONE) / width)
    parts = np.ceil(np.diff(stretched) / GRADING).astype(int)
    knots = width * expit(_subdivided(stretched, parts)) - END_ZONE
    knots[[0, -1]] = (0.0, 1.0)
    return knots


def _subdivided(points: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each interval is cut into its number of equal parts."""
    places = np.r_[0, np.cumsum(parts)]
    return np.interp(np.arange(places[-1] + 1), places, points)


def _jerk_rows(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Points × coordinates × 3: G, such that the jerk is √z G (z, z′, z″). From a curve's derivatives by σ."""
    return np.stack([third, 1.5 * second, 0.5 * first], axis=-1)


def _jerk_rows_of(curve: Curve, phi: Polynomial, sigma: np.ndarray) -> np.ndarray:
    """Of p(φ(σ)), by the chain rule."""
    p1, p2, p3 = (curve(phi(sigma), order) for order in (1, 2, 3))
    s1, s2, s3 = (phi.deriv(order)(sigma)[:, None] for order in (1, 2, 3))
    return _jerk_rows(p1 * s1, p2 * s1**2 + p1 * s2, p3 * s1**3 + 3 * p2 * s1 * s2 + p1 * s3)


def _inequalities(limits: SegmentLimits, phi: Polynomial, sigma: np.ndarray, most: float) -> Inequalities:
    """At each σ, ṡ² ≤ `most`, and the rows of the grid's points on either side that can bind below that."""
    can_bind = _can_bind(limits, most)
    before = limits.interval_of(phi(sigma))
    point, side, row = np.nonzero(np.stack([can_bind[before], can_bind[before + 1]], axis=1))
    chosen = before[point] + side, row

    zeros = np.zeros(len(sigma))
    a = np.r_[limits.a[chosen], zeros]
    b = np.r_[limits.b[chosen], zeros + 1 / most]
    d = np.r_[limits.d[chosen], zeros]
    point = np.r_[point, np.arange(len(sigma))]
    slope, bend = (phi.deriv(order)(sigma)[point] for order in (1, 2))
    return Inequalities(point, of_z=a * bend + b * slope**2, of_slope=0.5 * a * slope, of_root=d * slope)


def _can_bind(limits: SegmentLimits, most: float) -> np.ndarray:
    """Points × rows: false where a row holds all over a box in ṡ² ≤ `most` and s̈ that the other rows imply."""
    a, b, d = limits.a, limits.b, limits.d
    x = np.minimum(most, 1 / np.where(a == 0, b, 0).max(axis=1, keepdims=True, initial=1 / most))
    steepness = a / (1 - np.minimum(b, 0) * x)  # s̈ · steepness ≤ 1
    forwards = np.maximum(steepness.max(axis=1, keepdims=True), 1e-300)
    backwards = np.minimum(steepness.min(axis=1, keepdims=True), -1e-300)
    greatest = a / np.where(a > 0, forwards, backwards) + np.maximum(b, 0) * x + d * np.sqrt(x)
    return greatest >= 1 - 1e-9


def _durations(z: BSpline, sigma: np.ndarray) -> np.ndarray:
    """∫ dσ / √z over each interval."""
    nodes, weights = QUADRATURE
    half = np.diff(sigma) / 2
    inside = sigma[:-1, None] + half[:, None] * (1 + nodes)
    return half * (z(inside) ** -0.5 @ weights)


def _parts(z: BSpline, knots: np.ndarray) -> np.ndarray:
    """Into how many steps of the timing each interval is cut."""
    durations = _durations(z, knots)
    step = max(LONGEST_STEP, math.fsum(durations) / MAX_KNOTS)
    return np.maximum(np.ceil(durations / step).astype(int), LEAST_PARTS)


def _time_law(z: BSpline, phi: Polynomial, sigma: np.ndarray) -> TimeLaw:
    s, slope, bend = (phi.deriv(order)(sigma) for order in range(3))
    motion = np.array([s, slope * np.sqrt(z(sigma)), bend * z(sigma) + 0.5 * slope * z(sigma, 1)])
    motion[1:, -1] = 0.0
    return TimeLaw(np.r_[0.0, np.cumsum(_durations(z, sigma))], motion)
