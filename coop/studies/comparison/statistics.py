"""Means and rates over random draws, with 95 % confidence intervals.

Student's interval falls short on the side of a long tail, so each end is found on its own. The weight of that side's
tail is the mean excess over the median, in median absolute deviations. The tail is taken to be that of the heaviest
shifted lognormal (σ up to 3) that would look so light in a quarter of its samples. The end lies as many standard errors
away as that distribution needs, and never nearer than Student's. With under 8 distinct values it is Student's.

Over 10,000 simulated sets of 20 values, from the distributions in tests/studies/test_statistics.py:

    distribution                                    coverage   median width over Student's
    normal                                          97 %       1.2
    lognormal, σ = 1                                96 %       1.9
    lognormal, σ = 2                                93 %       6.9
    exponential                                     97 %       1.5
    Pareto, α = 2                                   93 %       2.4
    paired differences under one lognormal scale    94 %       9.4
    differences of independent lognormals, σ = 2    95 %       4.8
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

TAIL = 0.025  # the probability beyond each end of an interval
FEWEST_VALUES = 8  # distinct ones, from which the weight of a tail can be told
SHAPES = np.linspace(0.01, 3.0, 13)  # σ of the lognormal distributions that a tail is likened to: normal to very heavy
DOUBT = 0.25  # the chance that a tail is heavier than it is taken to be. Most samples miss a heavy tail's far end
SIMULATED = 4000  # samples of each shape
LARGEST_SIMULATED = 1000  # values in one. More values are treated as so many, which errs on the wide side


@dataclass(frozen=True)
class Estimate:
    """A mean or a rate, with its 95 % confidence interval. The `value` needs one draw and the interval two, or is NaN.

    Attributes:
        value: The estimate, in the metric's unit, or as a fraction for a rate.
        low: The lower end of the interval.
        high: The upper end.
        count: The number of draws that it rests on.
    """

    value: float
    low: float
    high: float
    count: int

    def to_dict(self) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in vars(self).items()}


def rate(events: int, count: int) -> Estimate:
    """Clopper and Pearson's exact interval, which holds for no events too."""
    low = special.betaincinv(events, count - events + 1, TAIL) if events else 0.0
    high = special.betaincinv(events + 1, count - events, 1 - TAIL) if events < count else 1.0
    return Estimate(events / count, float(low), float(high), count)


def mean(values: np.ndarray) -> Estimate:
    """The mean of the values that are not NaN.

    Errors and efforts have long tails, and Student's interval then falls short on the long side. So each end lies as
    many standard errors away as a lognormal with a tail of that side's weight would need, and no nearer than Student's.
    """
    x = values[~np.isnan(values)]
    n = len(x)
    if n < 2:
        return Estimate(float(x[0]) if n else math.nan, math.nan, math.nan, n)
    size = float(np.abs(x).max()) if x.any() else 1.0
    x = x / size  # whose squares cannot overflow
    centre = x.mean()
    error = x.std(ddof=1) / math.sqrt(n)
    low = centre - _standard_errors_above(-x) * error
    high = centre + _standard_errors_above(x) * error
    return Estimate(float(centre * size), float(low * size), float(high * size), n)


def _standard_errors_above(x: np.ndarray) -> float:
    """How far the interval reaches above the mean of x, whose largest size is 1."""
    students = float(special.stdtrit(len(x) - 1, 1 - TAIL))
    distinct = np.unique(x.round(10))  # ties, as in a count, would pass for the crowded foot of a heavy tail
    if len(distinct) < FEWEST_VALUES:
        return students
    weights, _ = _lognormal_quantiles(min(len(distinct), LARGEST_SIMULATED))
    _, reaches = _lognormal_quantiles(min(len(x), LARGEST_SIMULATED))
    reach = np.exp(np.interp(np.log(_tail_weight(distinct)), np.log(weights), np.log(reaches)))
    return max(students, float(reach))


def _tail_weight(x: np.ndarray) -> np.ndarray:
    """Along the last axis: the mean excess over the median, in median absolute deviations."""
    deviations = x - np.median(x, axis=-1, keepdims=True)
    return deviations.clip(min=0).mean(axis=-1) / np.median(np.abs(deviations), axis=-1)


@functools.lru_cache(maxsize=256)
def _lognormal_quantiles(n: int) -> tuple[np.ndarray, np.ndarray]:
    """For samples of n values of each of the SHAPES, by a seeded simulation.

    Returns the tail weight that all but DOUBT of them exceed, and the number of standard errors by which all but TAIL
    of them come within the true mean. Neither depends on a shift or a scale.
    """
    normal = np.random.default_rng(0).standard_normal((SIMULATED, n))
    weights = []
    reaches = []
    for sigma in SHAPES:
        x = np.exp(sigma * normal)
        shortfall = (math.exp(sigma**2 / 2) - x.mean(axis=1)) / (x.std(axis=1, ddof=1) / math.sqrt(n))
        weights.append(np.quantile(_tail_weight(x), DOUBT))
        reaches.append(np.quantile(shortfall, 1 - TAIL))
    return np.array(weights), np.array(reaches)
