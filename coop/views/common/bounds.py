"""The parts of a run's error, and the bounds on them in every form that a user may give."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coop.errors import InputError, choices
from coop.model.motion.formulas import formulas_record, sample
from coop.result import Result
from coop.views.common.motion import magnitude, team_of

Bound = float | str | Callable[[float], Any] | Sequence[Any] | np.ndarray

POSITION_AXES = ("x", "y", "z")
ROTATION_AXES = ("rx", "ry", "rz")
MAGNITUDES = ("position", "orientation")


class ErrorPart(NamedTuple):
    values: np.ndarray  # N
    unit: str
    column: int | None  # of `Result.error`; None for a magnitude


def error_parts(result: Result) -> dict[str, ErrorPart]:
    """By name: the magnitudes that the targets bound, and then each column of the error."""
    error = result.error
    if result.scenario.object is None:
        names = result.joint_names.tolist()
        sliding = team_of(result).sliding
    else:
        names = [*POSITION_AXES, *ROTATION_AXES]
        sliding = np.isin(names, POSITION_AXES)
    parts = {}
    for name, unit, columns in zip(MAGNITUDES, ("m", "rad"), (error[:, sliding], error[:, ~sliding])):
        if columns.size:
            size = np.abs(columns).max(axis=1) if result.scenario.object is None else magnitude(columns)
            parts[name] = ErrorPart(size, unit, None)
    for column, name in enumerate(names):
        parts[name] = ErrorPart(error[:, column], "m" if sliding[column] else "rad", column)
    return parts


def signals_of(result: Result) -> list[str]:
    return [name.removeprefix("signal_") for name in result.arrays if name.startswith("signal_")]


def sampled_bound(bound: Bound, result: Result, signals: Sequence[str]) -> np.ndarray | None:
    """N × k, at the run's times. None if it is one of the runs' `signals`, which this run lacks."""
    count = len(result.t)
    if isinstance(bound, str) and bound in signals:
        if bound not in signals_of(result):
            return None
        return result[f"signal_{bound}"].reshape(count, -1)
    if isinstance(bound, np.ndarray) and bound.ndim > 0 and len(bound) == count:
        return _numbers(bound).reshape(count, -1)
    if isinstance(bound, list | tuple | np.ndarray) and np.ndim(np.asarray(bound, object)) > 0:
        if not len(bound):
            raise InputError("is empty")
        entries = [sampled_bound(entry, result, signals) for entry in bound]
        columns = [entry for entry in entries if entry is not None]
        return np.hstack(columns) if len(columns) == len(entries) else None
    if callable(bound):
        return _numbers([bound(t) for t in result.t.tolist()]).reshape(count, -1)
    if isinstance(bound, str):
        return _formula_values(bound, result.t, signals)
    if isinstance(bound, numbers.Real | np.ndarray):
        return np.full((count, 1), _numbers(bound))
    raise InputError(f"must be a number, a formula, a function of t, a signal's name or a list of those, not {bound!r}")


def _numbers(values: Any) -> np.ndarray:
    array = np.asarray(values, object)
    if not all(isinstance(value, numbers.Real) for value in array.flat):
        raise InputError("must give numbers, and equally many at every time")
    return array.astype(float)


def _formula_values(formula: str, t: np.ndarray, signals: Sequence[str]) -> np.ndarray:
    try:
        record = formulas_record([formula])
    except InputError as error:
        if not formula.isidentifier():
            raise
        raise InputError(f"no law records a signal {formula!r}; {choices(formula, signals)}") from error
    values, _, _ = sample(record, t)
    return values
