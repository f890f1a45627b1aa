"""One method of a law as the kernel calls it: traced if it can be, and otherwise as Python."""

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from coop.kernel.control.call import Answer, Call
from coop.kernel.jit.memory import constant
from coop.kernel.jit.routine import Callback, catching, invoke
from coop.tracing.methods import LawMethod, Outcome, trace_method
from coop.tracing.programs import LawProgram

MOST_TRACES = 256  # that are kept of one method
SWITCHED_OFF = "simulation.trace is false"
CHANGEABLE = "what it reads is not the same from one moment to the next"


@functools.lru_cache(maxsize=64)
def _outcomes(key: Hashable) -> list[Outcome]:
    """Of the traces of one method so far, the latest to be used first."""
    return []


_programs = weakref.WeakValueDictionary[str, LawProgram]()  # so that equal ones share their machine code


class BoundMethod:
    """`reason` says why it runs as Python, and `failure` is what it last raised there."""

    def __init__(
        self, law: Any, call: Call, method: LawMethod, in_python: Callable[[], int], reason: str | None
    ) -> None:
        """`in_python` is a method of whatever owns this. Given a `reason`, no trace is tried."""
        self.record = call
        self.reason = reason
        self.failure: BaseException | None = None
        self._law = law
        self._method = method
        self._in_python = weakref.WeakMethod(in_python)
        self._outcomes = _outcomes((type(law), method.name, len(call.result), *method.signals.items()))
        self._python = call.program = call.fallback = _callback(weakref.proxy(self))
        if reason is None and not any(map(self._take, self._ranked())):
            self._trace()

    def _ranked(self) -> list[Outcome]:
        return sorted(self._outcomes, key=lambda outcome: outcome.program is None)

    def _take(self, outcome: Outcome) -> bool:
        """If it is one for this law."""
        parameters = outcome.surroundings.parameters([self._law, self.record.view])
        if parameters is None or (outcome.only_for is not None and not np.array_equal(outcome.only_for, parameters)):
            return False
        self.reason = outcome.reason
        self._surroundings = outcome.surroundings
        self.record.parameters = constant(parameters)
        self.record.program = (
            _programs.setdefault(outcome.program.name, outcome.program) if outcome.program else self._python
        )
        if outcome is not self._outcomes[0]:
            self._outcomes[:] = [outcome, *(other for other in self._outcomes if other is not outcome)]
        return True

    def _trace(self) -> None:
        outcome = trace_method(self._law, self.record, self._method)
        self._outcomes[:] = [outcome, *self._outcomes][:MOST_TRACES]
        if not self._take(outcome):
            self.give_up(CHANGEABLE)

    def give_up(self, reason: str) -> None:
        self.reason = reason
        self.record.program = self._python

    def raise_interrupt(self) -> None:
        """Raise a Ctrl-C that landed inside it."""
        failure = self.failure
        if isinstance(failure, KeyboardInterrupt):
            self.failure = None
            raise failure

    def update(self) -> None:
        """After the law's attributes have been changed from outside."""
        if self.reason is None and not any(map(self._take, self._ranked())):
            self._trace()

    def _try(self) -> int:
        return Answer.UNSURE if self.reason else invoke(self.record.program, self.record)

    def _has_changed(self) -> bool:
        """Whether anything that its present trace has read from outside is other than it was."""
        parameters = self._surroundings.parameters([self._law, self.record.view])
        return parameters is None or not np.array_equal(parameters, self.record.parameters, equal_nan=True)

    def _refit(self, prepare: Callable[[], None]) -> int:
        """Find or make the LawProgram for the present flags, and give its Answer."""
        prepare()
        if self._has_changed():  # as a global may have, in the setup of another run
            self.give_up(CHANGEABLE)
            return Answer.UNSURE
        for outcome in self._ranked():
            prepare()
            if self._take(outcome) and (answer := self._try()) != Answer.MISFIT:
                return answer
        prepare()
        self._trace()
        return self._try()

    def answer(self) -> int:
        """What the kernel's callback gives."""
        in_python: Any = self._in_python()
        is_misfit = self.record.answer == Answer.MISFIT
        self.record.answer = Answer.DONE
        if is_misfit and self._refit(in_python.__self__.prepare) == Answer.DONE:
            return 1
        in_python.__self__.prepare()
        return in_python()


def _callback(method: BoundMethod) -> Callback:
    """The solver tries a failed call again with a shorter step, so after a Ctrl-C every call must fail."""

    def answer(_: int) -> int:
        if isinstance(method.failure, KeyboardInterrupt):
            return 0
        method.failure = None
        return method.answer()

    return Callback(catching(answer, functools.partial(setattr, method, "failure")))
