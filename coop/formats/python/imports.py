"""Which files Python source imports, found without running it."""

import ast
import contextlib
import functools
import importlib.machinery
import importlib.metadata
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

COOP = str(Path(__file__).parents[2])
PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


class Module(NamedTuple):
    """A module's dotted name, and its file."""

    name: str
    path: str

    @property
    def top(self) -> str:
        """The first part of its name."""
        return self.name.partition(".")[0]

    @property
    def is_package(self) -> bool:
        return Path(self.path).stem == "__init__"

    @property
    def package(self) -> str:
        """What its relative imports start from."""
        return self.name if self.is_package else self.name.rpartition(".")[0]

    @property
    def root(self) -> str:
        """The entry of sys.path under which it has its name."""
        depth = len(self.package.split(".")) if self.package else 0
        return str(Path(self.path).parents[depth])


@functools.cache
def _installations() -> tuple[str, ...]:
    """The folders of installed code, each ending in a slash."""
    folders = [sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), COOP]
    found = []
    for folder in folders:
        if folder not in (sys.prefix, sys.base_prefix):
            found.append(os.path.join(os.path.abspath(folder), ""))
            found.append(os.path.join(os.path.realpath(folder), ""))
    return tuple(found)


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to coop, and so is not the user's own.

    PYTHONPATH or a .pth file may add another installation's packages, as ROS's setup.bash does.
    """
    return path.startswith(_installations()) or not PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def imported_names(tree: ast.Module, package: str) -> Iterator[str]:
    """What any import may import, in a function too. In `from a import b`, b may be a module."""
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                if stem := ".".join(filter(None, (above, node.module))):
                    yield from (f"{stem}.{alias.name}" for alias in node.names)
            case ast.Call(args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(node.func).endswith(("import_module", "__import__")):
                    yield package + name if name.startswith(".") else name


def locate(name: str, places: Sequence[str], is_top_level: bool) -> tuple[str | None, list[str]]:
    """The file of the module `name`, which has no dots, and the folders of its submodules.

    A package with no __init__.py has only folders, and a module that is not found has neither.
    """
    if is_top_level and name in (*sys.builtin_module_names, "coop", "__main__"):
        return None, []
    spec = importlib.machinery.PathFinder.find_spec(name, list(places))
    if spec is None and is_top_level:  # an editable install may have a finder of its own
        finders = [finder for finder in sys.meta_path if finder is not importlib.machinery.PathFinder]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
    if spec is not None and spec.has_location and spec.origin:
        return os.path.abspath(spec.origin), list(spec.submodule_search_locations or ())
    if spec is None or not name:
        return None, []
    folders = [os.path.join(place, name) for place in places]
    return None, list(filter(os.path.isdir, folders))


def find_modules(name: str, search_path: Sequence[str]) -> Iterator[Module]:
    """The files that importing `name` runs, outermost first. An installed package ends the search."""
    parts = name.split(".")
    places = search_path
    for count, part in enumerate(parts, 1):
        file, places = locate(part, places, is_top_level=count == 1)
        if file:
            yield Module(".".join(parts[:count]), file)
        if not places or (file and is_installed(file)):
            return


def installed_version(name: str) -> str:
    """Of the distribution that gives a top-level module."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(name)
    distributions = importlib.metadata.packages_distributions().get(name, ())
    return ", ".join(map(importlib.metadata.version, distributions))
