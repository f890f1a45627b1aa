"""A verdict and a growth rate, measured from a run's own error.

A linear model x_{k+1} = A x_k is fitted to evenly spaced samples of x = (e, ė), and is trusted only if it reproduces
them. The growth rate is the real part of its slowest mode that is visible in the data. An error that is also driven
(by a wrong model, a held torque, a push) gets a polynomial in time beside the modes; such a fit counts only if its
modes are too quick to be mistaken for that polynomial.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Verdict = Literal["stable", "unstable", "undecided"]

NOISE_FLOOR = 1e-8  # an error that stays below this is the integrator's
SLIGHT = 1e-5  # m or rad: a driven error that stays below this is not searched for modes
LINEAR_RANGE = 0.05  # m or rad: a growing error is fitted up to here
EXACT = 1e-4  # a misfit below this shows that the error is free motion and nothing else
ACCEPTABLE = 0.03
VISIBLE = 0.05  # of the error at some time: a smaller mode is ignored
FAINT = 0.02  # of the largest error: a slow mode that is smaller cannot be told from a drive
FEWEST_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class ErrorTrace:
    spacing: float
    values: np.ndarray  # samples × (e, ė)

    @property
    def size(self) -> np.ndarray:
        return np.linalg.norm(self.values[:, : self.values.shape[1] // 2], axis=1)


@dataclass(frozen=True)
class Growth:
    verdict: Verdict
    rate: float | None = None
    exact: bool = False  # whether the error was free motion of a linear system, to within EXACT


@dataclass(frozen=True)
class _Fit:
    pole: complex
    misfit: float  # relative to the modes' part of the data
    span: float  # seconds fitted
    modes: int  # that are visible

    @property
    def exact(self) -> bool:
        """Enough modes can mimic any smooth drive, so only one pair that fits closely shows free motion."""
        return self.misfit < EXACT and self.modes <= 2


def _fit(values: np.ndarray, spacing: float, degree: int = -1) -> _Fit | None:
    count, half = len(values), values.shape[1] // 2
    if count < FEWEST_SAMPLES + 2 * (degree + 1):
        return None
    error, rate = np.linalg.norm(values[:, :half]), np.linalg.norm(values[:, half:])
    if not error > 0:
        return None
    x = values * np.repeat([1.0, error / max(rate, error / (count * spacing))], half)
    size = np.linalg.norm(x, axis=1, keepdims=True)
    weight = 1 / (size + 0.01 * size.max())
    drive = np.vander(np.linspace(-1, 1, count), degree + 1)
    before, after = x[:-1] * weight[:-1], x[1:] * weight[:-1]
    if degree >= 0:
        basis = np.linalg.qr(drive[:-1] * weight[:-1])[0]
        before, after = before - basis @ (basis.T @ before), after - basis @ (basis.T @ after)
    U, strengths, Vt = np.linalg.svd(before, full_matrices=False)
    if strengths[0] < 1e-3:
        return None
    order = min(np.count_nonzero(strengths > 3e-5 * strengths[0]), count // 3)
    multipliers = np.linalg.eigvals(U[:, :order].T @ after @ Vt[:order].T / strengths[:order, None])
    logs = np.log(np.where(np.abs(multipliers) > 1e-12, multipliers, 1e-12).astype(complex))
    modes = np.exp(np.outer(np.arange(count), logs) - np.maximum(logs.real, 0) * (count - 1))
    columns, target = np.hstack([modes, drive]) * weight, x * weight
    amplitudes = np.linalg.lstsq(columns, target, rcond=1e-12)[0]
    sizes = np.linalg.norm(amplitudes[:order], axis=1)
    visible = np.abs(columns[:, :order]).max(axis=0) * sizes > VISIBLE
    visible &= (np.abs(logs) * count > 2) | (sizes > FAINT * size.max())
    if not visible.any():
        return None
    slowest = max(logs[visible], key=lambda value: value.real)
    if slowest.real < -3:  # gone within a sample: a finer trace has to tell
        return None
    misfit = np.linalg.norm(columns @ amplitudes - target) / np.linalg.norm(columns[:, :order] @ amplitudes[:order])
    return _Fit(slowest / spacing, float(misfit), (count - 1) * spacing, int(visible.sum()))


def _useful(trace: ErrorTrace) -> np.ndarray:
    """The samples before the error leaves the linear range, or sinks into rounding."""
    size = trace.size
    beyond = np.flatnonzero(size > max(LINEAR_RANGE, 5 * size[:FEWEST_SAMPLES].max()))
    size = size[: beyond[0]] if len(beyond) else size
    above = np.flatnonzero(size > max(1e-6 * size.max(), 1e-11))
    return trace.values[: above[-1] + 1 if len(above) else 0]


def _log_slope(size: np.ndarray, spacing: float) -> float | None:
    if len(size) < 2 or not size.all():
        return None
    return float(np.polyfit(np.arange(len(size)) * spacing, np.log(size), 1)[0])


def _rise(traces: Sequence[ErrorTrace]) -> float | None:
    """The slope of the error's envelope over its last three decades, leaving out the nonlinear end if it can."""
    for trace in traces:
        envelope = np.maximum.accumulate(trace.size)
        for top in (LINEAR_RANGE, math.inf):
            kept = envelope[envelope <= top]
            kept = kept[kept > max(1e-3 * kept.max(initial=0), 1e-13)]
            if len(kept) > 2 and kept[-1] > 3 * kept[0]:
                return _log_slope(kept[max(np.count_nonzero(kept == kept[0]) - 1, 0) :], trace.spacing)
    return None


def _free_fit(traces: Sequence[ErrorTrace]) -> _Fit | None:
    """From the coarsest trace that resolves the motion. If need be without its head, where a delay is filling up."""
    for trace in traces:
        values = _useful(trace)
        fit = _fit(values, trace.spacing)
        if fit is not None:
            fit = fit if fit.misfit < ACCEPTABLE else _fit(values[len(values) // 8 :], trace.spacing)
            return fit if fit is not None and fit.misfit < ACCEPTABLE else None
    return None


def _driven_fits(traces: Sequence[ErrorTrace]) -> Iterator[_Fit]:
    """Over ever shorter heads of each trace, in which a polynomial is ever nearer to the drive."""
    for trace in traces:
        values = _useful(trace)
        while len(values) >= 2 * FEWEST_SAMPLES:
            for degree in (0, 2):
                fit = _fit(values, trace.spacing, degree)
                if fit and fit.misfit < ACCEPTABLE and abs(fit.pole) * fit.span > (0.5 if fit.exact else 4):
                    yield fit
            values = values[: len(values) // 3]


def _shown(size: np.ndarray) -> Verdict:
    """What the whole run would bear out, were a fit to a part of it to say so."""
    quarter = max(len(size) // 4, 1)
    first, last = size[:quarter].max(), size[-quarter:].max()
    settled = last < 1.1 * size[-2 * quarter : -quarter].max(initial=0) and size.max() < 3 * first
    return "unstable" if last > 3 * first else "stable" if last < 0.5 * size[0] or settled else "undecided"


def _decide(fit: _Fit) -> Growth:
    """A rate too small to show over the run, beside the misfit, decides nothing."""
    rate, exact = fit.pole.real, fit.exact
    if abs(rate) * fit.span < max(0.02, 10 * fit.misfit):
        return Growth("undecided", rate, exact)
    return Growth("stable" if rate < 0 else "unstable", rate, exact)


def _ringing(trace: ErrorTrace, free: bool) -> Growth | None:
    """By the strength of ė in four parts of the second half; None if it is gone by then.

    Flexible links give more modes than a fit can tell apart, and the one that grows may begin as the faintest.
    """
    rates = trace.values[:, trace.values.shape[1] // 2 :]
    part = len(rates) // 8
    if part < FEWEST_SAMPLES:
        return Growth("undecided")
    tail = rates[-4 * part :]
    strengths = np.sqrt(np.square(tail).reshape(4, -1).sum(axis=1) / part)
    if strengths[-1] < max(1e-5 * np.abs(rates).max(), NOISE_FLOOR):
        return None
    changes = np.diff(np.log(np.maximum(strengths, 1e-300)))
    rate, span = float(changes[1:].mean() / (part * trace.spacing)), part * trace.spacing
    swinging = strengths[-1] * span > 3 * np.linalg.norm(np.ptp(trace.values[-part:, : rates.shape[1]], axis=0))
    if (changes[1:] > 0.05).all() and (free or swinging):
        return Growth("unstable", rate)
    if (changes < 0).all() and changes[-1] < min(0.4 * changes[-2], -0.1):  # and not levelling out
        return Growth("stable", rate)
    return Growth("undecided", rate if free else None)


def measure_growth(
    traces: Sequence[ErrorTrace], diverged: bool = False, free: bool = False, flexible: bool = False
) -> Growth:
    """`traces` are coarse first. `free` promises that nothing drives the error, as in the difference of two runs."""
    traces = [trace for trace in traces if len(trace.values)]
    if not diverged and max((trace.size.max() for trace in traces), default=0) < NOISE_FLOOR:
        return Growth("undecided")
    if flexible and not diverged and (ringing := _ringing(traces[0], free)):
        return ringing
    good = _free_fit(traces)
    if diverged:
        return Growth("unstable", good.pole.real if good and good.pole.real > 0 else _rise(traces), True)
    size = traces[0].size
    shown = _shown(size)
    if good and free:
        return _decide(good)
    if good and abs(good.pole) * good.span > (0.02 if good.exact else 2):
        unmistakable = size[0] > NOISE_FLOOR and (good.exact or abs(good.pole.imag) * good.span > 2)
        if unmistakable or _decide(good).verdict == shown:
            return _decide(good)
    if shown != "undecided" and not free and (shown == "unstable" or size.max() > SLIGHT):
        for driven in _driven_fits(traces):
            if _decide(driven).verdict == shown:
                return Growth(shown, driven.pole.real)
    return _by_envelope(traces, free)


def _by_envelope(traces: Sequence[ErrorTrace], free: bool) -> Growth:
    """No linear model fits, so only a clear rise or fall counts."""
    size, spacing = traces[0].size, traces[0].spacing
    quarter = max(len(size) // 4, 1)
    envelope = np.maximum.accumulate(size[::-1])[::-1][size.argmax() :]
    if size[-quarter:].max() < (0.3 if free else 0.1) * size.max() and (free or len(envelope) > quarter):
        falling = envelope[: np.count_nonzero(envelope > max(2 * envelope[-quarter], 1e-4 * envelope[0])) + 1]
        plateau = np.count_nonzero(falling > 0.5 * falling[0]) - 1  # as under a steady push
        return Growth("stable", _log_slope(falling[min(plateau, max(len(falling) - 2, 0)) :], spacing))
    if free and size[-quarter:].max() > 10 * size[0] and size[-quarter:].max() > 1.5 * size[:-quarter].max(initial=0):
        return Growth("unstable", _rise(traces))
    return Growth("undecided")
