"""A linear loop under sampling and delay: its poles, its lowest control rate, and its longest delay."""

import math

import numpy as np
from scipy.linalg import expm
from scipy.optimize import brentq

from coop.analysis.linearise import LinearLoop

MARGINAL = 2e-3  # 1/s: finite differences cannot tell a pole this near the imaginary axis from one on it
MAX_AUGMENTED = 1500
DELAY_NODES = 14


def _hold(loop: LinearLoop, duration: float) -> tuple[np.ndarray, np.ndarray]:
    """Φ and Γ of z(duration) = Φ z + Γ u."""
    size, inputs = loop.B.shape
    both = expm(np.block([[loop.A, loop.B], [np.zeros((inputs, size + inputs))]]) * duration)
    return both[:size, :size], both[:size, size:]


def sampled_matrix(loop: LinearLoop, period: float, delay: float = 0.0) -> np.ndarray:
    """The map from one tick to the next, of z and then the torques still on their way, newest first."""
    (transition, drive), n, size = _hold(loop, period), loop.torques, len(loop.A)
    if not delay:
        return transition + drive @ loop.K
    whole, part = divmod(delay + 1e-12 * period, period)
    queued, late = int(whole) + 1, _hold(loop, period - part)[1][:, :n]
    matrix = np.eye(size + n * queued, k=-n)
    matrix[: size + n] = 0.0
    matrix[:size, :size], matrix[size : size + n, :size] = transition + drive[:, n:] @ loop.K[n:], loop.K[:n]
    matrix[:size, -n:] += drive[:, :n] - late
    if whole:
        matrix[:size, -2 * n : -n] += late
    else:
        matrix[:size, :size] += late @ loop.K[:n]
    return matrix


def delayed_matrix(loop: LinearLoop, delay: float) -> np.ndarray:
    """The generator of z and the torque's history, collocated at Chebyshev points."""
    A, B, K = loop.split()
    nodes = np.cos(np.pi * np.arange(DELAY_NODES + 1) / DELAY_NODES)
    weights = np.r_[2, np.ones(DELAY_NODES - 1), 2] * (-1.0) ** np.arange(DELAY_NODES + 1)
    D = np.outer(weights, 1 / weights) / (nodes[:, None] - nodes + np.eye(len(nodes)))
    D = (D - np.diag(D.sum(axis=1))) * 2 / delay
    oldest = np.kron(np.eye(DELAY_NODES)[-1:], B)
    return np.block([[A, oldest], [np.kron(D[1:, :1], K), np.kron(D[1:, 1:], np.eye(len(K)))]])


def modes(loop: LinearLoop, rate: float | None, delay: float) -> tuple[np.ndarray, list[str]]:
    """The poles, slowest first, and for each the kind of state that takes the largest part in it.

    A sampled loop's poles are log(z) / T. A delay adds poles without end; as many are kept as the loop has states.
    """
    if rate and delay * rate * loop.torques > MAX_AUGMENTED:
        delay, rate = delay + 0.5 / rate, None
    if rate:
        multipliers, vectors = np.linalg.eig(sampled_matrix(loop, 1 / rate, delay))
        poles = np.log(np.where(np.abs(multipliers) > 1e-300, multipliers, 1e-300).astype(complex)) * rate
    else:
        poles, vectors = np.linalg.eig(delayed_matrix(loop, delay) if delay else loop.closed)
    participation = np.abs(vectors * np.linalg.pinv(vectors, 1e-300).T)[: len(loop.A)]
    names = list(dict.fromkeys(loop.kinds))
    votes = np.array([participation[np.array(loop.kinds) == name].sum(axis=0) for name in names])
    order = np.lexsort((-poles.imag, -poles.real))[: len(loop.A)]
    return poles[order].astype(complex), [names[i] for i in votes.argmax(axis=0)[order]]


def lowest_rate(loop: LinearLoop) -> float:
    """In Hz: at every higher rate, without delay, the loop is stable. Zero if a period of 100 s still is."""

    def excess(period: float) -> float:
        with np.errstate(all="ignore"):
            matrix = sampled_matrix(loop, period)
        radius = np.abs(np.linalg.eigvals(matrix)).max() if np.isfinite(matrix).all() else 1e300
        return math.log(max(radius, 1e-300)) - MARGINAL * period - 1e-9

    period = 1e-3 / max(np.abs(np.linalg.eigvals(loop.closed)).max(), 1.0)
    while excess(period) > 0 and period > 1e-12:
        period /= 10
    while period < 100:
        if excess(1.15 * period) > 0:
            return 1 / brentq(excess, period, 1.15 * period, xtol=1e-7 * period) if excess(period) <= 0 else 1 / period
        period *= 1.15
    return 0.0


def longest_delay(loop: LinearLoop) -> float | None:
    """In seconds, under continuous control; None if no delay makes it unstable.

    A pole crosses at jω when an eigenvalue μ of the loop gain K (jωI − A)⁻¹ B has |μ| = 1, at the delay arg(μ) / ω.
    """
    A, B, K = loop.split()

    def gains(omega: float) -> np.ndarray:
        values = np.linalg.eigvals(K @ np.linalg.solve(1j * omega * np.eye(len(A)) - A, B))
        return values[np.argsort(np.abs(values))]

    poles = np.concatenate([np.linalg.eigvals(matrix) for matrix in (loop.closed, A)])
    top, resonances = 10 * np.abs(poles).max(initial=1.0), poles.imag[poles.imag > 0.1]  # too narrow for a grid
    omegas = np.union1d(np.geomspace(0.02, top, int(40 * math.log10(top / 0.02))), 1.000001 * resonances)
    above, delays = np.array([np.abs(gains(omega)) > 1 for omega in omegas]), []
    for step, k in np.argwhere(above[1:] != above[:-1]):
        omega = brentq(lambda omega, k=k: abs(gains(omega)[k]) - 1, omegas[step], omegas[step + 1], rtol=1e-8)
        delays.append(np.angle(gains(omega)[k]) % math.tau / omega)
    return float(min(delays)) if delays else None
