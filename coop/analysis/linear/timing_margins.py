"""How much sampling and how much delay a linear loop can bear.

The lowest rate comes from the loop discretised with a zero-order hold, and the longest delay from its frequency
response. That delay is not always the phase margin over the crossover frequency: a faster crossover with more phase
margin may go unstable first.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from coop.analysis.linear.linearise import LinearLoop
from coop.analysis.linear.poles import TINY, Spectrum, growth
from coop.analysis.linear.sensitivity import RINGING

PER_DECADE = 16  # frequencies
ACCURACY = 1e-5  # of a limit, which is then rounded to the safe side
SHORTEST_PERIOD = 1e-12  # s
LONGEST_PERIOD = 100.0  # s
LOWEST_FREQUENCY = 0.02  # rad/s


def lowest_rate(found: Spectrum, known: float = 0.0) -> float:
    """In Hz: at every higher rate, without delay, the loop is stable. Zero if a period of 100 s still is.

    `found` is the stable spectrum under continuous control. With a `known` rate, which holds at another pose, it is the
    higher of the two.
    """

    def excess(period: float) -> float:
        return growth(found.loop, 1 / period, 0.0, found.fixed_poles)

    if known and excess(1 / known) < 0:
        return known
    fastest = max(np.abs(found.poles).max(), 1.0)
    period = 0.05 / fastest
    while excess(period) > 0 and period > SHORTEST_PERIOD:
        period /= 10
    while period < LONGEST_PERIOD:
        near_the_limit = period * fastest > 0.6  # where a band of unstable rates may be narrow
        longer = period * (1.15 if near_the_limit else 1.6)
        if excess(longer) > 0:
            return max(1 / safe_crossing(excess, period, longer), known)
        period = longer
    return known


def safe_crossing(excess: Callable[[float], float], safe: float, unsafe: float) -> float:
    """Where `excess` becomes positive, rounded towards the `safe` end."""
    if excess(safe) >= 0:
        return safe
    crossing = brentq(excess, safe, unsafe, xtol=TINY, rtol=ACCURACY)
    return float(crossing * (1 + math.copysign(2 * ACCURACY, safe - unsafe)))


def bears_delay(found: Spectrum, delay: float) -> bool:
    return growth(found.loop, None, delay, found.fixed_poles) < 0


def longest_delay(loop: LinearLoop) -> float | None:
    """In seconds, under continuous control; None if no delay makes it unstable.

    A pole crosses at jω when an eigenvalue μ of the loop gain K (jωI − A)⁻¹ B has |μ| = 1, at the delay arg(μ) / ω.
    The crossings are found on a grid, and those that may be the first are then made exact.
    """
    A, B, K = loop.split

    def gains(omega: float) -> np.ndarray:
        values = np.linalg.eigvals(K @ np.linalg.solve(1j * omega * np.eye(len(A)) - A, B))
        return values[np.argsort(np.abs(values))]

    def delay(omega: float, gain: complex) -> float:
        return float(np.angle(gain) % math.tau / omega)

    omegas = _crossover_grid(np.concatenate([np.linalg.eigvals(loop.closed), np.linalg.eigvals(A)]))
    on_grid = np.array([gains(omega) for omega in omegas])
    above_one = np.abs(on_grid) > 1
    guesses = {}
    for step, k in np.argwhere(above_one[1:] != above_one[:-1]):
        guess = min(delay(omegas[i], on_grid[i, k]) for i in (step, step + 1))
        guesses[step, round(math.log(guess + TINY), 3)] = (guess, step, k)  # equal robots cross together
    if not guesses:
        return None
    found = math.inf
    for guess, step, k in sorted(guesses.values()):
        if guess < found:
            omega = brentq(lambda w, k=k: abs(gains(w)[k]) - 1, omegas[step], omegas[step + 1], rtol=ACCURACY / 10)
            found = min(found, delay(omega, gains(omega)[k]))
    return found * (1 - 2 * ACCURACY)


def _crossover_grid(poles: np.ndarray) -> np.ndarray:
    """In rad/s, with a point just beside each resonance, at which the loop gain may be infinite."""
    highest = 4 * np.abs(poles).max(initial=1.0)
    grid = np.geomspace(LOWEST_FREQUENCY, highest, int(PER_DECADE * math.log10(highest / LOWEST_FREQUENCY)))
    ringing = poles[(poles.imag > 0.1) & (poles.imag > RINGING * np.abs(poles.real))]
    resonances = np.exp(np.unique(np.log(ringing.imag).round(4)))
    return np.union1d(grid, 1.000001 * resonances)
