"""When a law fails: the simulated time, and the line of the user's own code."""

import contextlib
import linecache
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from coop.control import state
from coop.control.agent_view import AgentView
from coop.control.interface import Controller
from coop.control.observation import Observation
from coop.errors import ControllerError, InputError


def _error(controller: Controller, t: float, problem: str, line: int | None) -> ControllerError:
    code = type(controller).torque.__code__
    line = line or code.co_firstlineno
    where = f"{code.co_filename}, line {line}:\n    {linecache.getline(code.co_filename, line).strip()}"
    message = f"the controller {type(controller).__name__} failed at t = {t:.6g} s: {problem}\n  {where}"
    if state.is_refused_write(problem):
        message += f"\n{state.ADVICE}."
    return ControllerError(message)


def _own_line(controller: Controller, error: BaseException) -> int | None:
    own = type(controller).torque.__code__.co_filename
    return next((f.lineno for f in reversed(traceback.extract_tb(error.__traceback__)) if f.filename == own), None)


def _raised(controller: Controller, t: float, error: BaseException) -> ControllerError:
    return _error(controller, t, f"{type(error).__name__}: {error}", _own_line(controller, error))


@contextlib.contextmanager
def guard(controller: Controller, s: Observation | AgentView) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise _raised(controller, s.t, error) from error


def diagnose(controller: Controller, s: Observation, error: BaseException | None) -> ControllerError:
    """Explain a failed call. If it raised nothing, call it again in Python, and watch where it returns."""
    code = type(controller).torque.__code__
    lines = [code.co_firstlineno]

    def note_return(frame: types.FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code is code:
            lines.append(frame.f_lineno)

    is_profiled = sys.getprofile() is not None  # a profiler such as cProfile could not be put back
    if not is_profiled:
        sys.setprofile(note_return)
    try:
        with np.errstate(all="ignore"):
            torque = controller.torque(s)
    except (Exception, SystemExit) as again:
        return _raised(controller, s.t, error or again)
    finally:
        if not is_profiled:
            sys.setprofile(None)
    if error is not None and _own_line(controller, error):
        return _raised(controller, s.t, error)
    try:
        array = np.asarray(torque)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "fiub" or array.shape != s.q.shape:
        whose = "robot" if isinstance(s, AgentView) else "team"
        what = f"an array of shape {array.shape}" if array.dtype.kind in "fiub" else repr(torque)[:60]
        return _error(controller, s.t, f"it returned {what}, but the {whose} needs shape {s.q.shape}", lines[-1])
    if error is not None:
        return _error(controller, s.t, f"its signals changed size: {error}", lines[-1])
    names = s.joint_names if isinstance(s, AgentView) else s.team.joint_names
    bad = [name for name, value in zip(names, array) if not np.isfinite(value)]
    problem = f"it returned NaN or infinity for {', '.join(bad[:4])}" if bad else "its state rate is NaN or infinite"
    if not bad and np.isfinite(s.state_rate).all():
        problem = "it gave NaN, a wrong shape or an exception, but not when called again with the same input"
    return _error(controller, s.t, problem, _first_invalid_line(controller, s) or lines[-1])


def _first_invalid_line(controller: Controller, s: Observation) -> int | None:
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            controller.torque(s)
    except Exception as error:
        return _own_line(controller, error)
    return None
