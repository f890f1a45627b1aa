"""Named records that Python builds and compiled code reads and writes in place.

A record is one pointer to compiled code. That is why calls are cheap, take one argument, and compile quickly.
Declare one with annotations:

    float, int, bool        a number
    Vec3, Mat3, Spatial     a value in compiled code, and a NumPy view in Python
    Floats, Ints, Table     an array that Python owns: one-dimensional, of integers, two-dimensional
    Spatials                an array of Spatial values; n × 6 in Python
    a Record, list[Record]  other records
    Routine                 something to `invoke`

Traced code takes in and hands back every number that it uses, unless its field has a role:

    Fixed[...]              only Python sets it, so it is taken in once. Its integers, zeros and ones are built in
    Flag, Index, Indices    a Fixed bool, a Fixed int that is never negative, and Fixed Ints
    Kept[...]               the time loop itself leaves it alone, so it may stay in traced code from step to step
    Work[...]               every evaluation works it out anew, so it is not handed back
    Output[...]             likewise, but it is handed back on request
"""

import ctypes
import dataclasses
import functools
import inspect
import typing
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from numba import types

from coop.kernel.jit.lowering import RecordType, Role, Slot
from coop.kernel.jit.routine import UNSET, Callback, Routine, call_compiled, deferred

T = TypeVar("T")
CONTENTS = "_contents"  # where a Memory notes what a record points to, until a pointer is set


def outside_array(item: Any, dimensions: int = 1) -> Slot:
    return Slot(types.Array(item, dimensions, "C"), 1 + dimensions)


Fixed = Annotated[T, Role.FIXED]
Kept = Annotated[T, Role.KEPT]
Work = Annotated[T, Role.WORK]
Output = Annotated[T, Role.OUTPUT]
Floats = Annotated[np.ndarray, outside_array(types.float64)]
Ints = Annotated[np.ndarray, outside_array(types.int64)]
Table = Annotated[np.ndarray, outside_array(types.float64, 2)]
IntTable = Annotated[np.ndarray, outside_array(types.int64, 2)]
Flag = Fixed[bool]
Index = Annotated[int, Slot(types.int64, shape=(), natural=True), Role.FIXED]
Indices = Fixed[Ints]

SLOTS: dict[Any, Slot] = {  # `vectors` adds its own
    float: Slot(types.float64, shape=()),
    int: Slot(types.int64, shape=()),
    bool: Slot(types.int64, shape=()),
    Routine: Slot(types.int64, words=2, role=Role.FIXED),  # its address and its identity
}


def _slot(annotation: Any) -> Slot:
    if typing.get_origin(annotation) is list:
        return dataclasses.replace(outside_array(annotation.__args__[0].numba_type), role=Role.FIXED)
    if typing.get_origin(annotation) is not Annotated:
        return SLOTS.get(annotation) or Slot(annotation.numba_type, role=Role.FIXED)
    kind, *marks = typing.get_args(annotation)
    slot = marks[0] if isinstance(marks[0], Slot) else _slot(kind)
    if not isinstance(marks[-1], Role):
        return slot
    if marks[-1] is Role.FIXED and isinstance(slot.type, types.Array):
        slot = dataclasses.replace(slot, type=slot.type.copy(readonly=True))
    return dataclasses.replace(slot, role=marks[-1])


def _number(start: int, is_real: bool) -> property:
    def write_real(record: Any, value: float) -> None:
        record.as_floats[start] = value

    def write_integer(record: Any, value: int) -> None:
        record.as_integers[start] = value

    if is_real:
        return property(lambda record: record.as_floats[start], write_real)
    return property(lambda record: record.as_integers[start], write_integer)


def address_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, which is five times slower, and would be much of the cost of setting up a run."""
    return (
        ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
        if array.size and array.flags.writeable
        else array.ctypes.data
    )


class _Inline:
    """Numbers in the record's own memory, which Python reads as a view and writes by copying."""

    def __init__(self, name: str, slot: Slot) -> None:
        self.name = name
        self.slot = slot

    def __get__(self, record: Any, _: type | None = None) -> np.ndarray:
        view = record.__dict__.get(self.name)
        if view is None:
            view = record.memory[self.slot.start : self.slot.start + self.slot.words].reshape(self.slot.shape)
            view = record.__dict__[self.name] = view.T if self.slot.by_columns else view
        return view

    def __set__(self, record: Any, value: Any) -> None:
        self.__get__(record)[...] = value


class _Pointer:
    """Something elsewhere in memory. The record keeps it alive, and Python reads it back as it was given."""

    def __init__(self, name: str, slot: Slot) -> None:
        self.name = name
        self.start = slot.start
        self.dimensions = getattr(slot.type, "ndim", 0)
        self.dtype = np.dtype(np.int64 if isinstance(getattr(slot.type, "dtype", None), types.Integer) else np.float64)

    def __set__(self, record: Any, value: Any) -> None:
        words = record.as_integers
        fields = vars(record)
        fields[self.name] = value
        fields.pop(CONTENTS, None)
        if not self.dimensions:
            words[self.start] = value.address
            if isinstance(value, Routine):
                words[self.start + 1] = value.identity
            return
        if isinstance(value, list):
            value = fields[f"_{self.name}_addresses"] = np.array([item.address for item in value], np.int64)
        elif value.dtype != self.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.name} needs a contiguous array of {self.dtype}")
        words[self.start] = address_of(value)
        for axis in range(self.dimensions):
            words[self.start + 1 + axis] = value.shape[axis]


class Record:
    """The base of all records. Fields that are not given start as zero, empty or UNSET.

    Its numbers come first in `memory`, in the order declared, and then its pointers.
    """

    numba_type: ClassVar[RecordType]
    number_words: ClassVar[int]
    pointer_fields: ClassVar[list[str]]  # the fields that lead to arrays and to other records
    _blank: ClassVar[np.ndarray]

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls)
        slots = {}
        words = 0
        for name in sorted(annotations, key=lambda name: _slot(annotations[name]).shape is None):
            slots[name] = slot = dataclasses.replace(_slot(annotations[name]), start=words)
            words += slot.words
            if slot.shape == ():
                setattr(cls, name, _number(slot.start, slot.type == types.float64))
            else:
                setattr(cls, name, (_Inline if slot.shape else _Pointer)(name, slot))
        routines = [name for name in slots if annotations[name] is Routine]
        cls.number_words = sum(slot.words for slot in slots.values() if slot.shape is not None)
        cls.pointer_fields = [name for name, slot in slots.items() if slot.shape is None and name not in routines]
        cls._blank = np.zeros(words or 1)
        cls._blank.view(np.int64)[[slots[name].start for name in routines]] = UNSET.address
        cls.numba_type = RecordType(f"{cls.__module__}.{cls.__name__}", slots)

    def __init__(self, **fields: Any) -> None:
        self.memory = self._blank.copy()
        self.address = address_of(self.memory)
        self.as_floats = self.memory.data
        self.as_integers = self.memory.view(np.int64).data
        assign(self, **fields)

    def run_routine(self, routine: Routine) -> int:
        return call_compiled(routine, self.address)

    @classmethod
    @functools.cache
    def when_needed(cls, field: str, routine: Routine) -> Callback:
        """A value for a field, whose routine takes this same record and is compiled only if it is ever called."""
        return deferred(routine, cls.numba_type.slots[field].start)


def fill(record: Record, name: str, source: Any) -> None:
    """Copy into a field's flat array from an array of any shape with as many numbers."""
    target = getattr(record, name)
    source = np.ravel(source)
    if source.size != target.size:
        raise ValueError(f"expected {target.size} numbers, not {source.size}")
    target[:] = source


def assign(record: Record, /, **fields: Any) -> None:
    """Set fields from Python, where arrays stand for Vec3, Mat3 and Spatial."""
    for name, value in fields.items():
        if name not in record.numba_type.slots:
            raise TypeError(f"{type(record).__name__} has no field {name}")
        setattr(record, name, value)
