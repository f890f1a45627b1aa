"""A user's Python file, as a scenario holds it: its files as they were read, and the module that they give."""

import atexit
import collections
import shutil
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from coop.errors import InputError
from coop.formats import files
from coop.formats.python.dependencies import Dependencies
from coop.formats.python.importer import PrivateImporter
from coop.formats.resources import Resources

MOST_RUNS = 16  # of one file, whose namespaces stay in sys.modules

_programs: dict[str, "Program"] = {}  # the latest of each path, so that a compiled law is compiled once
_importers: dict[str, collections.deque[PrivateImporter]] = collections.defaultdict(collections.deque)


class Program(Dependencies):
    """It is pickled with its files, and so runs on a machine that lacks them."""

    def __init__(self, path: str, held: Mapping[str, bytes] | None = None) -> None:
        super().__init__(path, held or {})
        self._module: ModuleType | None = None
        self._importer: PrivateImporter | None = None

    def is_stale(self) -> bool:
        """Whether running it again might give another module. It might if not all its files are known."""
        if self._importer and (self.doubt or self._importer.is_outdated()):
            return True
        return self.has_changed()

    def module(self) -> ModuleType:
        """Run it, the first time. If its files are not there as they were read, it runs from a copy of them.

        Raises:
            InputError: It raises an exception. The message has the line.
        """
        if self._module is None:
            program = self if self.are_on_disk() else self._temporary_copy()
            self._module = program._run()  # noqa: SLF001 (a copy is not checked, since a file may never stop changing)
        return self._module

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_module": None, "_importer": None}

    def _temporary_copy(self) -> "Program":
        folder = Path(tempfile.mkdtemp(prefix="coop-law-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        main, tree = self.copy()
        files.write_tree(folder, tree)
        return Program(str(folder / main))

    def _run(self) -> ModuleType:
        self._importer = PrivateImporter(self)
        importers = _importers[self.path]
        importers.append(self._importer)
        if len(importers) > MOST_RUNS:
            importers.popleft().withdraw()
        try:
            return self._importer.run()
        except SyntaxError as error:
            where = f"{error.filename or self.path}, line {error.lineno}"
            raise InputError(f"{where}: {error.msg}\n    {(error.text or '').strip()}") from None
        except (Exception, SystemExit) as error:
            problem = f"{type(error).__name__}: {error}"
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            if not frames:
                raise InputError(f"{self.path}: {problem}") from None
            raise InputError(f"{self.path}, line {frames[-1].lineno}: {problem}\n    {frames[-1].line}") from None


def load_program(path: str, resources: Resources) -> Program:
    """Read the Python file at an absolute path, and those that it depends on. Nothing is run yet."""

    def read() -> Program:
        if path not in _programs or _programs[path].is_stale():
            _programs[path] = Program(path)
        return _programs[path]

    return resources.get(path, read, is_stale=Program.is_stale)
