"""When an effect fails: the simulated time, and the line of the user's own code."""

import contextlib
import inspect
import linecache
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from coop.control import state
from coop.effects.hooks import CALLS, WrongResult
from coop.effects.interface import Effect
from coop.effects.view import PlantView
from coop.errors import ControllerError, InputError


def effect_error(effect: Effect, method: str, t: float, problem: str, line: int | None = None) -> ControllerError:
    code = _code(effect, method)
    line = line or code.co_firstlineno
    where = f"{code.co_filename}, line {line}:\n    {linecache.getline(code.co_filename, line).strip()}"
    message = f"the effect {type(effect).__name__} failed at t = {t:.6g} s: {problem}\n  {where}"
    if state.is_refused_write(problem):
        message += "\np.state cannot be written: the simulator integrates it from p.state_rate."
    return ControllerError(message)


def _code(effect: Effect, method: str) -> types.CodeType:
    return inspect.unwrap(getattr(effect, method)).__code__


def _own_line(effect: Effect, method: str, error: BaseException) -> int | None:
    own = _code(effect, method).co_filename
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame.lineno for frame in frames if frame.filename == own), None)


@contextlib.contextmanager
def guard(effect: Effect, method: str, t: float) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        problem = f"{type(error).__name__}: {error}"
        raise effect_error(effect, method, t, problem, _own_line(effect, method, error)) from error


@contextlib.contextmanager
def _noting_returns(code: types.CodeType) -> Iterator[list[int]]:
    lines = [code.co_firstlineno]

    def note(frame: types.FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code is code:
            lines.append(frame.f_lineno)

    if sys.getprofile() is not None:  # a profiler such as cProfile could not be put back
        yield lines
        return
    sys.setprofile(note)
    try:
        yield lines
    finally:
        sys.setprofile(None)


def checked_call(effect: Effect, method: str, p: PlantView, t: float) -> np.ndarray:
    """The result of a method, which is called in Python.

    Raises:
        ControllerError: If it raises an exception, or gives a wrong shape, NaN or infinity.
    """
    problem = None
    with guard(effect, method, t), _noting_returns(_code(effect, method)) as lines, np.errstate(all="ignore"):
        try:
            result = CALLS[method](effect, p).astype(float)
        except WrongResult as error:
            problem = str(error)
    if problem:
        raise effect_error(effect, method, t, problem, lines[-1])
    if np.isfinite(result).all() and np.isfinite(p.state_rate).all():
        return result
    subject = "its state rate is" if np.isfinite(result).all() else f"{method}() gave"
    line = _first_invalid_line(effect, method, p) or lines[-1]
    raise effect_error(effect, method, t, f"{subject} NaN or infinity", line)


def _first_invalid_line(effect: Effect, method: str, p: PlantView) -> int | None:
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            CALLS[method](effect, p)
    except Exception as error:
        return _own_line(effect, method, error)
    return None
