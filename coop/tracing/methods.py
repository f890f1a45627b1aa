"""Tracing one method of a law, as it is written, on the view that it is given."""

import dis
import functools
import math
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numba import types

from coop.kernel.control.call import Call
from coop.kernel.jit.lowering import Role
from coop.kernel.jit.record import Record, fill
from coop.kernel.jit.routine import invoke
from coop.kernel.math.scalars import is_finite
from coop.tracing.arrays import Tensor, cells
from coop.tracing.branches import Explorer, Refusal
from coop.tracing.copies import Copier, Proxy
from coop.tracing.graph import Symbol, Untraceable
from coop.tracing.programs import LawProgram, Recorder
from coop.tracing.shadows import Array, Shadow
from coop.tracing.surroundings import Surroundings
from coop.tracing.survey import WORD_BYTES, Word

_PACKAGE = str(Path(__file__).parents[1])
_VIEW = 1  # among the roots of the Surroundings


@dataclass(frozen=True)
class LawMethod:
    """What is to be traced. `call.result` takes what it returns, and `call.signals` those of its attributes."""

    name: str
    signals: Mapping[str, tuple[int, ...]]  # that it may set, with their shapes
    changing: Collection[str]  # attributes that another method sets
    parameters: Collection[str]
    buffers: Collection[str]  # paths from the view to the arrays that the law writes into
    call: Callable[[Any, Any], Any] | None = None  # of the law and the view, if the method takes more than the view
    optional_size: str | None = None  # if it may return None: the path from the view to the size of any other result


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of a trace. It holds for every law with the same `surroundings`."""

    surroundings: Surroundings
    program: LawProgram | None
    reason: str | None = None  # why there is none
    only_for: np.ndarray | None = None  # the parameters, if the reason may depend on them


class _RecordProxy(Proxy):
    """Stands for a record as Python sees it."""

    def __init__(self, copier: Copier, shadow: Shadow, access: int) -> None:
        super().__init__(copier, shadow.record_, access)
        vars(self).update(shadow_=shadow, fields_={})
        copier.known[id(shadow.record_)] = self

    def __getattr__(self, name: str) -> Any:
        slot = self.real_.numba_type.slots.get(name)
        if slot is None:
            return super().__getattr__(name)
        value = getattr(self.shadow_, name)
        if isinstance(value, Array):
            return self.shadow_.memory_.array(value)
        if isinstance(value, tuple):
            array = cells(value).view(Tensor)
            return array.T if slot.by_columns else array.ravel()
        if isinstance(value, Shadow):
            return self._part(value, name, lambda record: vars(record).get(name))
        if isinstance(value, list):
            return [self._part(item, (name, k), functools.partial(_listed, name, k)) for k, item in enumerate(value)]
        if slot.shape is None:  # a routine
            return Word(self.shadow_.piece_, WORD_BYTES * slot.start, Role.FIXED, True)
        return value

    def _part(self, shadow: Shadow, key: Any, fetch: Any) -> "_RecordProxy":
        if id(shadow.record_) not in self.copier_.known:
            access = self.copier_.surroundings.note(self.access_, key, fetch, fetch(self.real_), False)
            _RecordProxy(self.copier_, shadow, access)
        return self.copier_.known[id(shadow.record_)]

    def __setattr__(self, name: str, value: Any) -> None:
        slot = self.real_.numba_type.slots.get(name)
        if slot is not None and slot.type == types.int64 and slot.role is not Role.FIXED:
            setattr(self.shadow_, name, value)
        else:
            super().__setattr__(name, value)


def _listed(name: str, k: int, record: Any) -> Any:
    """Entry k of a record's list of records, or None."""
    entries = vars(record).get(name, ())
    return entries[k] if k < len(entries) else None


def _fill(record: _RecordProxy, name: str, source: Any) -> None:
    recorder: Any = record.shadow_.memory_
    words = recorder.words(getattr(record.shadow_, name))
    for word, value in zip(words, cells(source).ravel(), strict=True):
        recorder.store(word, value)


def _invoke(routine: Word, record: _RecordProxy) -> None:
    recorder: Any = record.shadow_.memory_
    recorder.flush()
    recorder.call(routine, record.shadow_.piece_)


def _is_refusal(error: Exception) -> bool:
    """Whether it comes from a `raise` or an `assert` in code that is being traced."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_copy = type(frame.f_globals) is not dict
    return is_copy and dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"


class _Trace:
    def __init__(self, law: Any, call: Call, method: LawMethod, merges_early: bool) -> None:
        self.graph = Explorer(_is_refusal, merges_early)
        self.surroundings = Surroundings([law, call.view])
        self._method = method
        self._recorder = Recorder(call, self.graph)
        self._call = self._recorder.root
        self._parameters = self._recorder.survey.follow(
            self._call.piece_, WORD_BYTES * Call.numba_type.slots["parameters"].start, "parameters"
        )
        self._count = 0
        self._copier = copier = Copier(self.graph, self.surroundings, self._parameter)
        copier.parameter_names = method.parameters
        self._law = Proxy(copier, law, 0, settable=method.signals)
        copier.known.update({id(law): self._law, id(fill): _fill, id(invoke): _invoke})
        self._view = _RecordProxy(copier, self._call.view, _VIEW)

    def _parameter(self, value: float) -> Symbol:
        word = Word(self._parameters, WORD_BYTES * self._count, Role.FIXED, False)
        self._count += 1
        return self.graph.leaf("load", word, value, varies=False)

    def _remembered(self, name: str) -> Any:
        """What a signal holds from the last call. If the result depends on that, the law has memory."""
        shape = np.shape(getattr(self._law.real_, name))
        symbols = [self.graph.leaf("remembered", name, 0.0, varies=True) for _ in range(math.prod(shape))]
        return cells(symbols).reshape(shape).view(Tensor)[()]

    def _flagged(self, returned: Any, size_path: str) -> np.ndarray:
        """The numbers, padded and ending in 1; or zeros for None. So every path has a result of the same shape."""
        result = cells([0.0] * len(self._call.result))
        if returned is None:
            return result
        numbers = cells(returned).ravel()
        if len(numbers) != functools.reduce(getattr, size_path.split("."), self._view):
            raise Refusal  # Python answers on this path
        result[: len(numbers)] = numbers
        result[-1] = 1.0
        return result

    def _results(self) -> list[Any]:
        call = self._method.call
        returned = call(self._law, self._view) if call else getattr(self._law, self._method.name)(self._view)
        result = self._flagged(returned, self._method.optional_size) if self._method.optional_size else cells(returned)
        if result.shape != self._call.result.shape and (self._method.signals or self._method.name == "torque"):
            raise Untraceable("what it returns has the wrong shape")
        signals = [cells(getattr(self._law, name)).ravel() for name in self._method.signals]
        return [result.ravel().copy().view(Tensor), np.concatenate([cells([]), *signals]).view(Tensor)]

    def program(self) -> LawProgram:
        for name in vars(self._view.real_):  # a law may have kept one of these
            if isinstance(vars(self._view.real_)[name], Record):
                getattr(self._view, name)
        for path in self._method.buffers:
            self._recorder.add_buffer(functools.reduce(getattr, path.split("."), self._call.view))
        for name in (*self._method.signals, *self._method.changing):
            if hasattr(self._law.real_, name):
                self._law.local_[name] = self._remembered(name)
        self.graph.state.append(self._law.local_)
        result, signals = self.graph.explore(self._results)
        self._recorder.flush()
        root = _RecordProxy(self._copier, self._call, 0)
        _fill(root, "result", result)
        _fill(root, "signals", signals)
        outputs = [
            *result,
            *(cell for buffer in self.graph.state if isinstance(buffer, Tensor) for cell in buffer.flat),
        ]
        self.graph.require(is_finite(sum(map(abs, outputs), 0.0)))
        return LawProgram(self._recorder)


def _reason(error: BaseException) -> str:
    """With the last line of the user's own code that was reached."""
    problem = str(error)
    if isinstance(error, Refusal):
        problem = "it raises an exception"
    elif "read-only" in problem:
        problem = "it writes into an array that it keeps"
    elif not isinstance(error, Untraceable):
        problem = f"symbols cannot stand for its numbers ({type(error).__name__}: {problem[:80]})"
    frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if type(f.f_globals) is not dict]
    own = [(f, line) for f, line in frames if not f.f_code.co_filename.startswith(_PACKAGE)]
    theirs = [(f, line) for f, line in own if f.f_code.co_filename == own[0][0].f_code.co_filename]
    if not theirs:
        return problem
    frame, line = theirs[-1]
    return f"{problem} ({Path(frame.f_code.co_filename).name}, line {line})"


def trace_method(law: Any, call: Call, method: LawMethod) -> Outcome:
    """Nothing is changed in the law or in the records. Branches are merged early if they can be."""
    for merges_early in (True, False):
        trace = _Trace(law, call, method, merges_early)
        try:
            with np.errstate(all="ignore"):
                return Outcome(trace.surroundings, trace.program())
        except (Untraceable, Exception) as error:
            if merges_early:
                reason = _reason(error)
            if not trace.graph.has_merged:
                break
    parameters = trace.surroundings.parameters([law, call.view]) if trace.graph.settled else None
    return Outcome(trace.surroundings, None, reason, parameters)
