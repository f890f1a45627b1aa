"""Named records that Python builds and compiled code reads and writes in place.

A record is one pointer to compiled code. That is why calls are cheap, take one argument, and compile quickly.
Declare one with annotations:

    float, int, bool        a number
    Vec3, Mat3, Spatial     a value in compiled code; Python sees a NumPy view (a Mat3's rows are its columns)
    Floats, Ints, Table     an array that Python owns: one-dimensional, of integers, two-dimensional
    Spatials                an array of Spatial values; n × 6 in Python
    Square6                 a 6 × 6 array inside the record
    a Record, list[Record]  other records
    Routine                 something to `invoke`

With `class R(Record, shared=True)`, the methods and properties of R work in compiled code too.
"""

import ctypes
import inspect
import math
import typing
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_attribute,
    overload_method,
    register_model,
)

from coop.kernel.compiler import OPTIONS, Routine
from coop.kernel.vectors import MAT3, SPATIAL, VEC3, Mat3, Spatial, Vec3


@dataclass(frozen=True)
class Slot:
    """How a field is stored: its type in compiled code, and its place among the record's 8-byte words."""

    type: Any
    words: int = 1
    shape: tuple[int, ...] | None = None  # of numbers stored in the record itself
    start: int = 0


def inline_array(*shape: int) -> Slot:
    return Slot(types.Array(types.float64, len(shape), "C"), math.prod(shape), shape)


def _outside_array(item: Any, dimensions: int = 1) -> Slot:
    return Slot(types.Array(item, dimensions, "C"), 1 + dimensions)


Floats = Annotated[np.ndarray, _outside_array(types.float64)]
Ints = Annotated[np.ndarray, _outside_array(types.int64)]
Table = Annotated[np.ndarray, _outside_array(types.float64, 2)]
Spatials = Annotated[np.ndarray, _outside_array(SPATIAL)]
Square6 = Annotated[np.ndarray, inline_array(6, 6)]

_SLOTS = {
    float: Slot(types.float64),
    int: Slot(types.int64),
    bool: Slot(types.int64),
    Routine: Slot(types.int64),
    Vec3: Slot(VEC3, 3, (3,)),
    Mat3: Slot(MAT3, 9, (3, 3)),
    Spatial: Slot(SPATIAL, 6, (6,)),
}


def _slot(annotation: Any) -> Slot:
    if typing.get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if typing.get_origin(annotation) is list:
        return _outside_array(annotation.__args__[0].numba_type)
    return _SLOTS.get(annotation) or Slot(annotation.numba_type)


class RecordType(types.Type):
    """The type of a record in compiled code."""

    def __init__(self, name: str, slots: dict[str, Slot]) -> None:
        self.slots = slots
        super().__init__(name)


register_model(RecordType)(models.OpaqueModel)


def _number(view: str, start: int) -> property:
    def write(record: Any, value: float) -> None:
        getattr(record, view)[start] = value

    return property(lambda record: getattr(record, view)[start], write)


def _address(array: np.ndarray) -> int:
    """`array.ctypes.data`, which is five times slower, and would be much of the cost of setting up a run."""
    return (
        ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
        if array.size and array.flags.writeable
        else array.ctypes.data
    )


class _Inline:
    """Numbers in the record's own memory, which Python reads as a view and writes by copying."""

    def __init__(self, name: str, slot: Slot) -> None:
        self.name, self.span, self.shape = name, slice(slot.start, slot.start + slot.words), slot.shape

    def __get__(self, record: Any, _: type) -> np.ndarray:
        view = record.__dict__.get(self.name)
        if view is None:
            view = record.__dict__[self.name] = record.memory[self.span].reshape(self.shape)
        return view

    def __set__(self, record: Any, value: Any) -> None:
        record.memory[self.span].reshape(self.shape)[...] = value


class _Pointer:
    """Something elsewhere in memory. The record keeps it alive, and Python reads it back as it was given."""

    def __init__(self, name: str, slot: Slot) -> None:
        self.name, self.start, self.dimensions = name, slot.start, getattr(slot.type, "ndim", 0)
        self.dtype = np.dtype(np.int64 if self.dimensions and slot.type.dtype == types.int64 else np.float64)

    def __set__(self, record: Any, value: Any) -> None:
        words = record._integers
        vars(record)[self.name] = value
        if not self.dimensions:
            words[self.start] = value.address
            return
        if isinstance(value, list):
            value = vars(record)[f"_{self.name}_addresses"] = np.array([item.address for item in value], np.int64)
        elif value.dtype != self.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.name} needs a contiguous array of {self.dtype}")
        words[self.start] = _address(value)
        for axis in range(self.dimensions):
            words[self.start + 1 + axis] = value.shape[axis]


class Record:
    """The base of all records. Fields that are not given start as zero, or empty."""

    numba_type: ClassVar[RecordType]
    _numba_class: ClassVar[type]
    _words: ClassVar[int]

    def __init_subclass__(cls, shared: bool = False) -> None:
        slots, cls._words = {}, 0
        for name, annotation in inspect.get_annotations(cls).items():
            slot = _slot(annotation)
            slots[name] = slot = Slot(slot.type, slot.words, slot.shape, cls._words)
            cls._words += slot.words
            if annotation in (float, int, bool):
                setattr(cls, name, _number("_floats" if annotation is float else "_integers", slot.start))
            else:
                setattr(cls, name, (_Inline if slot.shape else _Pointer)(name, slot))
        cls._numba_class = _share_methods(cls) if shared else RecordType
        cls.numba_type = cls._numba_class(cls.__name__, slots)

    def __init__(self, **fields: Any) -> None:
        self.memory = np.zeros(self._words or 1)
        self.address = _address(self.memory)
        self._floats, self._integers = self.memory.data, self.memory.view(np.int64).data
        for name, value in fields.items():
            if name not in self.numba_type.slots:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            setattr(self, name, value)


def _share_methods(cls: type) -> type:
    """Make a Numba type on which the methods and properties of `cls` compile when they are first used."""
    location = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}._numba_class"}
    numba_class = type("RecordType", (RecordType,), location)
    register_model(numba_class)(models.OpaqueModel)
    for name, member in vars(cls).items():
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) and not name.startswith("__") and function.__module__ != __name__:
            register = overload_attribute if isinstance(member, property) else overload_method
            register(numba_class, name, jit_options=OPTIONS, strict=False)(_always(function))
    return numba_class


def _always(function: Any) -> Any:
    def choose(*_: Any, **__: Any) -> Any:
        return function

    choose.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return choose


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.slots[name].type if name in record.slots else None


def _word(builder: Any, record: Any, index: int, holding: Any) -> Any:
    words = builder.bitcast(record, ir.IntType(64).as_pointer())
    return builder.bitcast(cgutils.gep_inbounds(builder, words, index), holding.as_pointer())


def _load_fixed(builder: Any, word: Any) -> Any:
    """A pointer or a length. Only Python sets those, between calls, so no store to an array need reload them."""
    value = builder.load(word)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(RecordType)
def _read(context: Any, builder: Any, record_type: RecordType, record: Any, name: str) -> Any:
    slot = record_type.slots[name]
    if not isinstance(slot.type, types.Array):
        word = _word(builder, record, slot.start, context.get_value_type(slot.type))
        return _load_fixed(builder, word) if isinstance(slot.type, RecordType) else builder.load(word)
    item, index = context.get_data_type(slot.type.dtype), cgutils.intp_t
    if slot.shape:
        data, shape = _word(builder, record, slot.start, item), [index(size) for size in slot.shape]
    else:
        data = _load_fixed(builder, _word(builder, record, slot.start, item.as_pointer()))
        shape = [_load_fixed(builder, _word(builder, record, slot.start + 1 + k, index)) for k in range(slot.type.ndim)]
    strides = [index(context.get_abi_sizeof(item))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(slot.type)(context, builder)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _copy(target: np.ndarray, source: np.ndarray) -> None:
    if target.size != source.size:
        raise ValueError("the array has the wrong size")
    for i in range(target.size):
        target.flat[i] = source.flat[i]


@lower_setattr_generic(RecordType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (record_type, value_type), (record, value) = signature.args, arguments
    slot = record_type.slots[name]
    if isinstance(slot.type, types.Array):
        target = _read(context, builder, record_type, record, name)
        context.compile_internal(builder, _copy, types.none(slot.type, value_type), (target, value))
    else:
        value = context.cast(builder, value, value_type, slot.type)
        builder.store(value, _word(builder, record, slot.start, value.type))
