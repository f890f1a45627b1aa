"""A last guard on tracing: a law or an effect as it is written must give what its trace gives."""

from typing import Any

import numpy as np

from coop.control.binding.bound_method import SWITCHED_OFF
from coop.control.interface import is_built_in
from coop.errors import ControllerError
from coop.kernel.control.call import Call
from coop.simulation.closed_loop import ClosedLoop

AGREEMENT = 1e-7  # of the largest entry, or of 1


def own_code(loop: ClosedLoop) -> list[Any]:
    """The user's bound effects, and the user's bound law if it is traced."""
    is_checked = loop.law.is_traced and not is_built_in(loop.model.law)
    return [*loop.effects.own, loop.law] if is_checked else loop.effects.own


def _results(loop: ClosedLoop, t: float, x: np.ndarray) -> list[np.ndarray]:
    loop.record.controlling = True
    loop.evaluate(t, x)
    arrays = [loop.context.command, loop.context.state_rate, loop.law.signals]
    if loop.record.affected:
        effects = loop.effects.record
        arrays += [effects.state_rate, effects.signals, *(method.record.result for method in loop.effects.methods)]
    return [array.copy() for array in arrays]


def _agree(traced: np.ndarray, in_python: np.ndarray) -> bool:
    return np.allclose(traced, in_python, rtol=0.0, atol=AGREEMENT * np.abs(in_python).max(initial=1.0), equal_nan=True)


def _trace_agrees(loop: ClosedLoop, calls: list[Call], t: float, x: np.ndarray) -> bool:
    memories = loop.law.memories()
    try:
        traced = _results(loop, t, x)
    except ControllerError:
        return True  # that came from Python already
    finally:
        loop.law.recall(memories)
    programs = [call.program for call in calls]
    for call in calls:
        call.program = call.fallback
    try:
        with np.errstate(all="ignore"):
            return all(map(_agree, traced, _results(loop, t, x)))
    except ControllerError:
        return False
    finally:
        loop.law.recall(memories)
        for call, program in zip(calls, programs):
            call.program = program


def spot_check(loop: ClosedLoop, t: float, x: np.ndarray) -> str | None:
    """What is wrong with a trace at this state, if anything is. It leaves the records in no state to go on.

    Raises:
        ControllerError: If an effect in Python gives two results for the same plant.
    """
    for bound in loop.effects.own:
        if not bound.is_traced and bound.record.acting and np.isfinite(x).all():
            bound.check_repeats(t)
    methods = [method for bound in own_code(loop) if bound.is_traced for method in bound.methods]
    given_up = next((method.reason for method in methods if method.reason), None)
    if given_up or not methods or _trace_agrees(loop, [method.record for method in methods], t, x):
        return given_up
    return f"its compiled form gave other numbers than Python at t = {t:.6g} s"


def speed_notes(loop: ClosedLoop) -> list[str]:
    """Why a law or an effect of the user's has run as Python, if it has."""
    reasons = {type(bound.effect): bound.why_in_python for bound in loop.effects.own}
    if not is_built_in(loop.model.law):
        reasons[loop.model.law] = loop.law.why_in_python  # type: ignore[index]
    return [
        f"{kind.__name__} runs as Python, which is slower, since {reason}"
        for kind, reason in reasons.items()
        if reason not in (None, SWITCHED_OFF)
    ]
