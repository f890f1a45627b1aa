"""What a solution is worth: standard deviations, and what the data does not determine.

A parameter is not identifiable if it has no effect, if others can make up for it, or if its standard deviation exceeds
its natural size. Where parameters really act as a product, a linear combination of them holds only near the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coop.estimation.parameters import ParameterEstimate, Unknown
from coop.estimation.solver import QUIET, Experiment, Solution, separate

INVOLVED = 2e-5  # a parameter's part in a null direction: less is the error of differencing
CORRELATED = 0.3  # between one residual and the next
RANK_TOLERANCE = 1e-8  # of the largest singular value
SIGNIFICANT = 3  # standard deviations from zero, beyond which an estimate says something whatever its scale
ON_BOUND = 1e-6  # of a parameter's scale
ROUNDING = 100 * QUIET  # of the largest measurement: residuals below it are no noise, of any colour
MOST_MISSED = 0.5  # of an output's own spread
NEGLIGIBLE = 0.1  # of the largest spread among the outputs of one unit


@dataclass(frozen=True, eq=False)
class Uncertainty:
    estimates: list[ParameterEstimate]
    combinations: list[ParameterEstimate]
    warnings: list[str]
    poor: bool  # the fit failed, left a parameter in the noise, or ended on a bound


def _correlation_length(solution: Solution, experiments: Sequence[Experiment]) -> float:
    """How many residuals in a row count as one: 1 + 2 Σ ρ, up to the first ρ that is not positive."""
    blocks = [
        (predicted - experiment.measured) / solution.noise
        for predicted, experiment in zip(solution.predicted, experiments)
    ]
    longest = max(map(len, blocks))
    spectra = sum((np.abs(np.fft.rfft(block, 2 * longest, axis=0)) ** 2).sum(axis=1) for block in blocks)
    covariance = np.fft.irfft(spectra)[:longest]
    rho = np.r_[covariance[1:] / max(covariance[0], np.finfo(float).tiny), 0.0]
    if rho[0] < CORRELATED:
        return 1.0
    first_not_positive = np.argmax(rho <= 0)
    return 1 + 2 * float(rho[:first_not_positive].sum())


def _determined_rows(null: np.ndarray) -> np.ndarray:
    """A basis of what is orthogonal to `null`, in reduced echelon form, so that each row has few entries."""
    _, _, Vt = np.linalg.svd(null)
    rows = Vt[np.linalg.matrix_rank(null, INVOLVED) :]
    done = 0
    for column in range(rows.shape[1]):
        if done < len(rows) and np.abs(rows[done:, column]).max() > INVOLVED:
            best = done + np.abs(rows[done:, column]).argmax()
            rows[[done, best]] = rows[[best, done]]
            pivot = rows[done] / rows[done, column]
            rows -= np.outer(rows[:, column], pivot)
            rows[done] = pivot
            done += 1
    return rows[:done]


def _formula(weights: np.ndarray, names: Sequence[str]) -> str:
    terms = [f"{'-' if weight < 0 else '+'} {abs(weight):.5g} {name}" for weight, name in zip(weights, names)]
    return " ".join(terms).replace("+ 1 ", "+ ").replace("- 1 ", "- ").removeprefix("+ ")


class _Covariance:
    """That of the estimates, R Rᵀ, widened for residuals of some `correlation_length`.

    Three masks mark the unknowns that the data does not determine: those with `no_effect`, those that act only
    `in_combination` with others, and those that are `lost_in_noise`.
    """

    def __init__(self, unknowns: Sequence[Unknown], solution: Solution, correlation_length: float) -> None:
        self._unknowns = unknowns
        self._values = solution.values
        self._scale = np.array([unknown.scale for unknown in unknowns])
        jacobian, self._null = separate(solution.jacobian)
        sizes = np.linalg.norm(solution.jacobian, axis=0)
        self._to_unit = np.where(sizes > 0, sizes, 1) / self._scale  # a change of θ, in units of its column's effect
        triangle = np.linalg.qr(jacobian / (self._to_unit * self._scale), mode="r")
        self._R = np.linalg.pinv(triangle, RANK_TOLERANCE) / self._to_unit[:, None] * correlation_length**0.5
        self._std = np.linalg.norm(self._R, axis=1)

        self.no_effect = sizes == 0
        self.in_combination = (np.linalg.norm(self._null, axis=0) > INVOLVED) & ~self.no_effect
        is_uncertain = self._std > np.maximum(self._scale, np.abs(self._values) / SIGNIFICANT)
        self.lost_in_noise = is_uncertain & ~self.in_combination

    def estimates(self) -> list[ParameterEstimate]:
        undetermined = self.no_effect | self.in_combination | self.lost_in_noise
        estimates = []
        for j, unknown in enumerate(self._unknowns):
            if undetermined[j]:
                estimates.append(ParameterEstimate(unknown.name, None, None, unknown.unit))
            else:
                estimates.append(
                    ParameterEstimate(unknown.name, float(self._values[j]), float(self._std[j]), unknown.unit)
                )
        return estimates

    def combinations(self) -> list[ParameterEstimate]:
        """The weighted sums of undetermined unknowns that the data does determine."""
        places = np.flatnonzero(self.in_combination)
        if not len(places):
            return []
        combinations = []
        for row in _determined_rows(self._null[:, places]):
            is_involved = np.abs(row) > INVOLVED
            involved = places[is_involved]
            weights = row[is_involved] * self._to_unit[involved]
            weights /= weights[0]
            value = float(weights @ self._values[involved])
            std = float(np.linalg.norm(weights @ self._R[involved]))
            if std < np.abs(weights) @ self._scale[involved]:
                formula = _formula(weights, [self._unknowns[j].name for j in involved])
                combinations.append(ParameterEstimate(formula, value, std, self._unknowns[involved[0]].unit))
        return combinations

    def warnings(self, fit_failed: bool) -> list[str]:
        names = np.array([unknown.name for unknown in self._unknowns])
        cause = "misfit" if fit_failed else "noise; excite it more"
        reasons = (
            (self.no_effect, "no effect on these experiments"),
            (self.in_combination, "the data determines only combinations of them"),
            (self.lost_in_noise, f"the effect is lost in the {cause}"),
        )
        return [f"not identifiable: {', '.join(names[mask])}: {reason}" for mask, reason in reasons if mask.any()]


def _unexplained(outputs: Sequence[tuple[str, str]], measured: np.ndarray, noise: np.ndarray) -> list[str]:
    """The outputs of which the model misses much, and that are not small beside the others of their unit."""
    spreads = measured.std(axis=0)
    units = np.array([unit for _, unit in outputs])
    return [
        name
        for (name, unit), miss, spread in zip(outputs, noise, spreads)
        if miss > max(MOST_MISSED * spread, NEGLIGIBLE * spreads[units == unit].max())
    ]


def _bound_warnings(unknowns: Sequence[Unknown], estimates: Sequence[ParameterEstimate]) -> list[str]:
    return [
        f"{unknown.name} ended on its bound, {bound:g}, where its standard deviation is only a rough guide"
        for unknown, estimate in zip(unknowns, estimates)
        for bound in (unknown.lower, unknown.upper)
        if estimate.value is not None and abs(estimate.value - bound) < ON_BOUND * unknown.scale
    ]


def assess(
    unknowns: Sequence[Unknown],
    experiments: Sequence[Experiment],
    solution: Solution,
    outputs: Sequence[tuple[str, str]],
    filtered: bool = False,
) -> Uncertainty:
    """`filtered` says that we smoothed the data ourselves, which is enough to correlate the residuals."""
    correlation_length = _correlation_length(solution, experiments)
    covariance = _Covariance(unknowns, solution, correlation_length)
    estimates = covariance.estimates()

    measured = np.vstack([experiment.measured for experiment in experiments])
    is_coloured = correlation_length > 1 and solution.noise.max() > ROUNDING * np.abs(measured).max()
    unexplained = _unexplained(outputs, measured, solution.noise) if is_coloured else []
    on_bounds = _bound_warnings(unknowns, estimates)

    warnings = []
    if unexplained:
        advice = "check the data's signs, units and axes, the values that are not free, and the guesses"
        warnings.append(f"THE FIT FAILED: the model does not reproduce {', '.join(unexplained)}; {advice}")
    warnings += covariance.warnings(fit_failed=bool(unexplained))
    warnings += on_bounds
    if is_coloured and not unexplained and not filtered:
        warnings.append(
            "the residuals are not white noise: the model may lack something, or the data was filtered. "
            f"The standard deviations are widened {correlation_length**0.5:.2g} times for that"
        )
    if not solution.converged:
        warnings.append("the search stopped before it converged; try these estimates as the guesses")
    is_poor = bool(unexplained or on_bounds or covariance.lost_in_noise.any())
    return Uncertainty(estimates, covariance.combinations(), warnings, is_poor)
