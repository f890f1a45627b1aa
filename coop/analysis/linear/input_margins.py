"""Gain, phase and disk margins of a stable loop, at the plant's input. docs/linear.md says what each promises.

- Gain: the poles are computed at gains a factor of 1.4 apart, and a root search finds the edge. A narrower window of
  instability can be missed.
- Phase: from the frequencies at which an eigenvalue of the loop gain L has magnitude 1.
- Disk: 1 / max μ(S − I/2), with S = (I + L)⁻¹, over 16 frequencies a decade and the resonances, refined at the peak. μ
  is bounded from above by diagonal scaling, so the true margin may be larger, and the torques' units do not matter.

A sampled loop's margins are those of the discrete-time loop, up to the Nyquist frequency. The break does not affect the
controller's own state: an observer still sees the torque that was asked for.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from coop.analysis.linear.poles import FINEST, TINY, Spectrum, growth
from coop.analysis.linear.sensitivity import Sensitivity, balancing_scales, best_scales, frequency_grid, scaled_norm
from coop.analysis.linear.timing_margins import safe_crossing

WIDEST = 100.0  # gains are tried up to this factor, and down to its inverse
GAIN_STEP = 1.4
PER_DECADE = 16  # frequencies
MOST_SCALINGS = 6  # that are optimised at each time
ROUGH_PHASE = 0.02  # rad, by which a phase margin on the grid may be above the exact one
SAME_PHASE = 1e-4  # of a margin


@dataclass(frozen=True, eq=False)
class Margins:
    """Margins at the plant's input. Each is the tightest over the times at which the loop was linearised.

    Attributes:
        gain_low: The loop stays stable if the feedback to all torques is multiplied by one factor down to this. None
            is no limit.
        gain_high: Likewise up to this.
        phase_degrees: Likewise if that feedback is turned by less than this.
        crossover: In rad/s, at which the phase margin is taken.
        disk: The loop stays stable if each torque has a complex factor of its own, (2 + δ) / (2 − δ), with |δ| below
            this.
        disk_frequency: In rad/s, at which that is tightest.
        joint_disks: By joint, the bound on |δ| if that torque alone has a factor.
        rate: The scenario's control rate in Hz, under which they hold. None is continuous control.
        delay: The scenario's delay in seconds.
        time: In seconds, of the least phase margin.
        frequencies: (F,) in rad/s.
        loop_gains: (F, n), the complex eigenvalues of the loop gain L at that time and those frequencies.
    """

    gain_low: float | None
    gain_high: float | None
    phase_degrees: float | None
    crossover: float | None
    disk: float
    disk_frequency: float
    joint_disks: dict[str, float]
    rate: float | None
    delay: float
    time: float
    frequencies: np.ndarray = field(repr=False)
    loop_gains: np.ndarray = field(repr=False)

    @property
    def disk_gains(self) -> tuple[float, float]:
        """The least and the greatest real factor in the disk."""
        least = max((2 - self.disk) / (2 + self.disk), 0.0)
        return least, 1 / least if least else math.inf

    @property
    def disk_phase_degrees(self) -> float:
        """The greatest turn in the disk, at a gain of one."""
        return math.degrees(2 * math.atan(self.disk / 2))

    @property
    def timing(self) -> str:
        """The rate and the delay, in words."""
        words = f"control at {self.rate:g} Hz" if self.rate else "continuous control"
        if self.delay > 0:
            words += f" with a delay of {1000 * self.delay:g} ms"
        return words

    def to_dict(self) -> dict[str, Any]:
        """All but the arrays, as in stability.json."""
        return {key: value for key, value in vars(self).items() if not isinstance(value, np.ndarray)}


def _gain_limit(found: Spectrum, rate: float | None, delay: float, furthest: float) -> float:
    """The first factor on the way from 1 to `furthest` at which a pole grows, or else `furthest`."""

    def excess(factor: float) -> float:
        return growth(found.loop.with_gain(factor), rate, delay, found.fixed_poles) - FINEST

    factors = np.geomspace(1, furthest, math.ceil(abs(math.log(furthest, GAIN_STEP))) + 1)
    for safe, factor in itertools.pairwise(factors.tolist()):
        if excess(factor) > 0:
            return safe_crossing(excess, safe, factor)
    return furthest


def _phase_margin(
    sensitivity: Sensitivity, omegas: np.ndarray, eigenvalues: np.ndarray, known: float
) -> tuple[float, float] | None:
    """The least turn that takes an eigenvalue of L to −1, and its frequency; None unless that is less than `known`.

    L has the eigenvalue (1 − 2m) / (1 + 2m) where S − I/2 has m, so its size is 1 where m is imaginary.
    """

    def at(omega: float, k: int) -> complex:
        return np.sort(np.linalg.eigvals(sensitivity(omega)))[k]

    def turn(m: Any) -> Any:
        return math.pi - np.abs(np.angle((1 - 2 * m) * np.conj(1 + 2 * m)))

    below_one = eigenvalues.real > 0
    guesses = {}
    for step, k in np.argwhere(below_one[1:] != below_one[:-1]):
        guess = turn(eigenvalues[step : step + 2, k]).min()
        guesses[step, round(guess, 4)] = (guess, step, k)  # equal robots cross together
    found = None
    for guess, step, k in sorted(guesses.values()):
        if guess >= known + ROUGH_PHASE:
            break
        omega = brentq(lambda w, k=k: at(w, k).real, omegas[step], omegas[step + 1], rtol=1e-5)
        margin = float(turn(at(omega, k)))
        if margin < known * (1 - SAME_PHASE):
            known = margin
            found = (margin, float(omega))
    return found


class _Maximum(NamedTuple):
    height: float
    frequency: float


def _maximum(size: Callable[[float], float], omegas: np.ndarray, k: int) -> _Maximum:
    """The one beside the grid's point k."""
    bounds = (omegas[max(k - 1, 0)], omegas[min(k + 1, len(omegas) - 1)])
    best = minimize_scalar(lambda omega: -size(omega), bounds=bounds, options={"xatol": 0.005 * np.ptp(bounds)})
    between = _Maximum(-float(best.fun), float(best.x))
    on_grid = _Maximum(size(omegas[k]), float(omegas[k]))
    return max(between, on_grid, key=lambda maximum: maximum.height)


def _structured_peak(sensitivity: Sensitivity, omegas: np.ndarray, matrices: np.ndarray, known: float) -> _Maximum:
    """Of the bound on μ(S − I/2). That is tightened only where it is above `known`."""
    scales = [balancing_scales(M) for M in matrices]
    bounds = np.array([scaled_norm(M, own) for M, own in zip(matrices, scales)])
    tightened: set[int] = set()
    k = int(bounds.argmax())
    while k not in tightened and len(tightened) < MOST_SCALINGS and bounds[k] > known:
        tightened.add(k)
        best = best_scales(matrices[k], scales[k])
        for i in np.flatnonzero(bounds > scaled_norm(matrices[k], best)):
            bound = scaled_norm(matrices[i], best)
            if bound < bounds[i]:
                bounds[i] = bound
                scales[i] = best
        k = int(bounds.argmax())
    nearby_scales = scales[max(k - 1, 0) : k + 2]

    def size(omega: float) -> float:
        M = sensitivity(omega)
        return min(scaled_norm(M, each) for each in (*nearby_scales, balancing_scales(M)))

    return _maximum(size, omegas, k)


def _joint_peaks(sensitivity: Sensitivity, omegas: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The greatest |S_ii − ½| of each joint, with a finer grid about each one's peak."""
    sizes = np.abs(np.einsum("kii->ki", matrices))
    highest = sizes.argmax(axis=0)
    steps = {*(highest - 1), *highest} & set(range(len(omegas) - 1))
    peaks = sizes.max(axis=0)
    for step in steps:
        for omega in np.linspace(omegas[step], omegas[step + 1], 5)[1:-1]:
            peaks = np.maximum(peaks, np.abs(np.diag(sensitivity(omega))))
    return peaks


def input_margins(
    spectra: Mapping[float, Spectrum],
    joints: Sequence[str],
    rate: float | None,
    delay: float,
    report: Callable[[float], None],
) -> Margins:
    """From the stable `spectra` at some times, which were found under this rate and delay."""
    gain_low = 1 / WIDEST
    gain_high = WIDEST
    phase = math.inf
    crossover = None
    peak = _Maximum(0.0, 0.0)
    joint_peaks = np.full(len(joints), 0.0 if rate else 0.5)  # S is I at infinite frequency
    nyquist = math.pi * rate if rate else None
    plotted = None
    for number, (time, found) in enumerate(spectra.items(), 1):
        gain_low = _gain_limit(found, rate, delay, gain_low)
        gain_high = _gain_limit(found, rate, delay, gain_high)

        open_loop_poles = np.linalg.eigvals(found.loop.split[0])
        omegas = frequency_grid(np.concatenate([found.poles, open_loop_poles]), PER_DECADE, nyquist)
        sensitivity = Sensitivity(found.loop, rate, delay)
        matrices = np.array([sensitivity(omega) for omega in omegas])
        eigenvalues = np.sort(np.linalg.eigvals(matrices))
        tighter = _phase_margin(sensitivity, omegas, eigenvalues, phase)
        if tighter:
            phase, crossover = tighter
        if tighter or plotted is None:
            plotted = (time, omegas, (1 - 2 * eigenvalues) / (1 + 2 * eigenvalues + TINY))

        own_peak = _structured_peak(sensitivity, omegas, matrices, peak.height)
        if own_peak.height > peak.height:
            peak = own_peak
        joint_peaks = np.maximum(joint_peaks, _joint_peaks(sensitivity, omegas, matrices))
        report(number / len(spectra))

    assert plotted is not None
    time, frequencies, loop_gains = plotted
    return Margins(
        gain_low=gain_low if gain_low > 1 / WIDEST else None,
        gain_high=gain_high if gain_high < WIDEST else None,
        phase_degrees=math.degrees(phase) if crossover else None,
        crossover=crossover,
        disk=1 / max(peak.height, float(joint_peaks.max())),
        disk_frequency=peak.frequency,
        joint_disks=dict(zip(joints, (1 / joint_peaks).tolist())),
        rate=rate,
        delay=delay,
        time=time,
        frequencies=frequencies,
        loop_gains=loop_gains,
    )
