"""How kernel code is compiled, and where the machine code is kept.

Numba's cache does not notice a change in a callee that lives in another file. So the cache folder is named after a
hash of all compiled source: after an edit or an upgrade the old folder is simply never opened.
"""

import contextlib
import ctypes
import functools
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}
_PACKAGE = Path(__file__).parent.parent


def kernel(function: F) -> F:
    """Compile a function that only other compiled code calls. It cannot allocate, so it counts no references."""
    return numba.njit(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)


def inlined(function: F) -> F:
    """A `kernel` function that is small enough to be expanded at every call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(function, _nrt=False, **options, **OPTIONS)


@functools.cache
def source_hash() -> str:
    """Identifies everything that the machine code depends on."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__}".encode())
    for folder in ("kernel", "control"):
        for path in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def cache_folder() -> Path:
    """The first writable one of the chosen folder, the user's cache, and a folder that lasts for this process."""
    chosen = os.environ.get("COOP_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    with contextlib.suppress(OSError, RuntimeError):
        root = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "coop")
        folder = root / f"kernel-{source_hash()}"
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    return Path(_scratch_folder().name)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="coop-")


@contextlib.contextmanager
def _own_settings() -> Iterator[None]:
    """Numba's settings for our code, which leave a user's own Numba code as it was.

    Straight-line code is vectorised, and loops are not. A vectorised loop keeps a scalar copy for when its arrays lie
    close together, and the two fuse multiplications differently: a run's last bits would depend on memory addresses.
    """
    ours = {"CACHE_DIR": str(cache_folder()), "SLP_VECTORIZE": 1, "LOOP_VECTORIZE": 0}
    usual = {name: getattr(numba.config, name) for name in ours}
    vars(numba.config).update(ours)
    try:
        yield
    finally:
        vars(numba.config).update(usual)


class _OwnCopies(Compiler):
    """Makes the functions that a routine calls private to it.

    Otherwise the linker takes whichever copy the process loaded first. Copies are optimised apart and round
    differently, so the last bits of a run would depend on what was compiled or run before it.
    """

    def compile_extra(self, function: Any) -> Any:
        result = super().compile_extra(function)
        library, optimise = result.library, result.library._optimize_final_module

        def hide_and_optimise() -> None:
            for callee in library._final_module.functions:
                if callee.linkage.name == "linkonce_odr":
                    callee.linkage = "internal"
            optimise()

        library._optimize_final_module = hide_and_optimise
        return result


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all that Numba needs to compile, which takes a quarter of a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class Routine:
    """A compiled entry point, int f(record), which Python and compiled code both call through `invoke`.

    Routines reach each other by address, so each compiles alone, and only when a run first needs it.
    """

    def __init__(self, function: Callable[[Any], int], record: Any = None, cached: bool = True, **options: Any) -> None:
        self._function = function
        self._record = record or next(iter(inspect.get_annotations(function).values()))
        self._cached = cached
        self._options = {"_nrt": False, **OPTIONS, **options}

    @functools.cached_property
    def _compiled(self) -> Any:
        compiled = CFunc(self._function, ((self._record.numba_type,), numba.int64), {}, self._options, _OwnCopies)
        with _own_settings():
            if self._cached:  # a routine has one signature, and files are renamed into place: no race can mix them up
                compiled._cache = _QuickCache(self._function)
            compiled.compile()
        return compiled

    @functools.cached_property
    def address(self) -> int:
        return self._compiled.address

    @functools.cached_property
    def call(self) -> Callable[[int], int]:
        return ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(self.address)


class Callback(Routine):
    """A Python function that stands where compiled code expects a routine. It must not raise."""

    def __init__(self, function: Callable[[Any], int]) -> None:
        self._pointer = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(function)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0


def invoke(routine: Routine, record: Any) -> int:
    """Run a routine on a record."""
    return routine.call(record.address)


@intrinsic
def _call_address(_: Any, address: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(ir.IntType(64), [arguments[1].type])
        return builder.call(builder.inttoptr(arguments[0], prototype.as_pointer()), [arguments[1]])

    return numba.int64(address, record), generate


@overload(invoke, jit_options={"forceinline": True}, strict=False)
def _invoke(routine: Any, record: Any) -> Any:
    return lambda routine, record: _call_address(routine, record)


@intrinsic(prefer_literal=True)
def registers(_: Any, size: Any) -> Any:
    """A scratch array of constant size on the stack. It ends up in registers once the loops over it are unrolled."""
    array_type = numba.float64[::1]

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        block = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), size.literal_value))
        data, word = builder.bitcast(block, ir.DoubleType().as_pointer()), cgutils.intp_t(8)
        array = context.make_array(array_type)(context, builder)
        shape = [cgutils.intp_t(size.literal_value)]
        context.populate_array(array, data=data, shape=shape, strides=[word], itemsize=word, meminfo=None)
        return array._getvalue()

    return array_type(size), generate


@contextlib.contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever Numba starts to compile, as opposed to loading from the cache."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            notify()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
