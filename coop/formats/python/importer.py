"""Running a user's Python file and their modules, without disturbing the program that called coop.

Each run of the file has a namespace of its own, in which its module `helper` is `coop_law_….helper`. So two laws may
each have a `helper`, an edited one is simply run again, and the caller's modules, search path and bytecode stay as
they are. To that end the user's modules get an `__import__` of their own. Libraries are imported as usual.

If the caller has imported a module and its files are unchanged, that module is shared, with any values set in it. In
the private copies Numba's `cache=True` has no effect. If the user's code unpickles one of its own classes, `pickle`
needs that module in `sys.modules` under its usual name, and it is left there.
"""

import ast
import builtins
import contextlib
import importlib
import importlib.util
import linecache
import marshal
import os
import sys
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from coop.errors import InputError, notify
from coop.formats.python import imports
from coop.formats.python.dependencies import Dependencies
from coop.formats.python.imports import Module

PREFIX = "coop_law_"
_BYTECODE_HEADER = 16  # bytes
_NUMBA_DECORATORS = ("jit", "njit", "vectorize", "guvectorize", "cfunc")
_STARTED = time.time()
# For each module of the caller's that was found to be up to date: its `__spec__`, which a reload replaces, and source
_sources: weakref.WeakKeyDictionary[ModuleType, tuple[object, bytes | None]] = weakref.WeakKeyDictionary()


class PrivateImporter:
    """Imports for one run of a user's file.

    A module that the caller has imported is shared, since they may have set values in it, unless it has been edited.
    """

    def __init__(self, dependencies: Dependencies) -> None:
        self._dependencies = dependencies
        self._namespace = PREFIX + uuid.uuid4().hex[:12]
        self._modules: dict[str, ModuleType] = {}  # by their usual names, with "" for the file itself
        self._is_private: dict[str, bool] = {}  # by top-level name
        self._callers: dict[str, object] = {}  # for each of the user's own, `_callers_spec` when it was imported
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(import_module=self._import_module, __getattr__=importlib.__getattribute__)

    def run(self) -> ModuleType:
        """Run the file itself. Whatever it raises is passed on."""
        module = self._new_module("", self._dependencies.path, [])
        self._execute(module, self._dependencies.source)
        return module

    def is_outdated(self) -> bool:
        """Whether the caller has imported or reloaded one of its modules since."""
        return any(_callers_spec(top) is not spec for top, spec in self._callers.items())

    def withdraw(self) -> None:
        """Take its namespace out of sys.modules, so that the memory can be freed."""
        for module in self._modules.values():
            sys.modules.pop(module.__name__, None)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> ModuleType:
        """In the place of `builtins.__import__`."""
        name = self._usual_name("." * level + name, globals["__package__"] if level else None)
        top = name.partition(".")[0]
        if not self._takes(top):
            module = builtins.__import__(name, globals, locals, fromlist or ())
            return self._importlib if module is importlib else module

        module = self._load(name)
        if fromlist == [] and _callers_spec(name) is None:  # `pickle` asks so, and then looks under the usual name
            sys.modules[name] = module
        if not fromlist:
            return self._load(top)
        if "*" in fromlist:
            fromlist = getattr(module, "__all__", ())
        for item in fromlist or ():
            if not hasattr(module, item) and any(imports.locate(item, getattr(module, "__path__", []), False)):
                self._load(f"{name}.{item}")
        return module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        """In the place of `importlib.import_module`."""
        name = self._usual_name(name, package)
        if self._takes(name.partition(".")[0]):
            return self._load(name)
        return importlib.import_module(name)

    def _usual_name(self, name: str, package: str | None) -> str:
        """Absolute, and outside the namespace."""
        return importlib.util.resolve_name(name, package).removeprefix(f"{self._namespace}.")

    def _takes(self, top: str) -> bool:
        """Whether a top-level name is imported here, and not by Python."""
        if top not in self._is_private:
            file, folders = imports.locate(top, self._dependencies.search_path, is_top_level=True)
            places = [file] if file else folders
            if not places and top not in sys.modules:
                return False  # for now: the search path may yet grow
            is_own = bool(places) and not any(map(imports.is_installed, places))
            if is_own and file:
                self._dependencies.include(Module(top, file))
            self._is_private[top] = is_own and not self._share(top)
            if is_own:
                self._callers[top] = _callers_spec(top)
        return self._is_private[top]

    def _share(self, top: str) -> bool:
        """Whether to use the caller's module of this name. Compiled code needs its usual name, and is imported so."""
        reached = self._dependencies.reached_from(top)
        loaded = [module for module in reached if _callers_spec(module.name)]
        is_same = all(_is_from(sys.modules[module.name], module.path) for module in loaded)
        edited = [module.path for module in loaded if is_same and is_edited(sys.modules[module.name], module.path)]

        if any(module.top == top and not module.path.endswith(".py") for module in reached):
            if edited or not is_same:
                raise InputError(f"another version of {top} is loaded, and it has compiled code; restart Python")
            with _searching(self._dependencies.search_path):
                importlib.import_module(top)
            return True
        if not is_same or not any(module.top == top for module in loaded):
            return False
        if edited:
            notify(
                f"{edited[0]} may have changed since your program imported it, so the law has a new copy of {top}, "
                "without any values that your program has set there"
            )
        return not edited

    def _load(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        owner = self._load(parent) if parent else None
        if name in self._modules:
            return self._modules[name]
        places = getattr(owner, "__path__", []) if owner else self._dependencies.search_path
        file, folders = imports.locate(child, places, is_top_level=owner is None)
        if not (file or folders):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

        module = self._new_module(name, file, folders)
        if file:
            self._dependencies.include(Module(name, file))
            try:
                content = self._dependencies.contents[file] or Path(file).read_bytes()
                self._execute(module, importlib.util.decode_source(content))
            except BaseException:
                del self._modules[name], sys.modules[module.__name__]
                raise
        if owner:
            setattr(owner, child, module)
        return module

    def _new_module(self, name: str, file: str | None, folders: list[str]) -> ModuleType:
        """It is in sys.modules, where dataclasses and type hints look for a class's module."""
        module = ModuleType(f"{self._namespace}.{name}" if name else self._namespace)
        module.__file__ = file
        module.__package__ = name if folders else name.rpartition(".")[0]
        if folders:
            module.__path__ = folders
        vars(module)["__builtins__"] = self._builtins
        self._modules[name] = module
        sys.modules[module.__name__] = module
        return module

    def _execute(self, module: ModuleType, source: str) -> None:
        """What it adds to sys.path becomes a part of its own search path."""
        path = str(module.__file__)
        linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
        code = compile(_without_numba_cache(ast.parse(source, path)), path, "exec", dont_inherit=True)
        earlier = list(sys.path)
        try:
            exec(code, vars(module))
        finally:
            added = [folder for folder in sys.path if sys.path.count(folder) > earlier.count(folder)]
            is_appended = sys.path[: len(earlier)] == earlier
            sys.path[:] = earlier
        if added and is_appended:
            self._dependencies.extend_search_path([], added)
        elif added:
            self._dependencies.extend_search_path(added, [])


def _without_numba_cache(tree: ast.Module) -> ast.Module:
    """Numba's `cache=True` would record the namespace's name, and miss an edit of any other file."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _NUMBA_DECORATORS:
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "cache"]
    return tree


@contextlib.contextmanager
def _searching(folders: list[str]) -> Iterator[None]:
    earlier = list(sys.path)
    sys.path[:] = folders
    try:
        yield
    finally:
        sys.path[:] = earlier


def _callers_spec(name: str) -> object:
    """The `__spec__` of the caller's module of this name. None if they have none."""
    return getattr(sys.modules.get(name), "__spec__", None)


def _is_from(module: ModuleType, path: str) -> bool:
    return os.path.realpath(getattr(module, "__file__", None) or "") == os.path.realpath(path)


def is_edited(module: ModuleType, path: str) -> bool:
    """Whether a file has changed since the caller imported it."""
    source = Path(path).read_bytes()
    spec, known = _sources.get(module, (None, None))
    if spec is module.__spec__:
        return source != known
    if _differs_from_import(path, source):
        return True
    _sources[module] = (module.__spec__, source)
    return False


def _differs_from_import(path: str, source: bytes) -> bool:
    """The bytecode that Python kept shows what was imported. Without that, go by the time of the file."""
    if path.endswith(".py") and not sys.dont_write_bytecode:
        with contextlib.suppress(OSError, EOFError, ValueError):
            bytecode = Path(importlib.util.cache_from_source(path)).read_bytes()
            return marshal.loads(bytecode[_BYTECODE_HEADER:]) != compile(source, path, "exec", dont_inherit=True)
    return os.path.getctime(path) >= _STARTED
