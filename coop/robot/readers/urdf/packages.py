"""Finding ROS packages and the files in them, with no ROS installed.

A package is known by the name in its package.xml, or else by its folder's. A missing file is never replaced by one of
the same name from another package. A missing package is an error only if an include or a YAML file is needed from it.
"""

import contextlib
import itertools
import os
import sys
import sysconfig
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

MOST_NEARBY = 5000  # folders searched around a description. A search path is searched whole
_IGNORED = {"CATKIN_IGNORE", "COLCON_IGNORE", "AMENT_IGNORE"}


def package_name(folder: Path) -> str | None:
    """The name that a folder's package.xml declares."""
    try:
        return (ET.parse(folder / "package.xml").findtext("{*}name") or "").strip() or None
    except (OSError, ValueError, LookupError, ET.ParseError):
        return None


def packages_under(top: Path, most: int | None = None) -> dict[str, Path]:
    """As ROS crawls: at any depth, but not into a package, a hidden folder or one that is marked to be ignored."""
    found: dict[str, Path] = {}
    queue = [top]
    seen = set()
    for folder in itertools.islice(queue, most):
        with contextlib.suppress(OSError):
            entries = {entry.name: entry for entry in os.scandir(folder)}
            real = os.path.realpath(folder)
            if real in seen or _IGNORED & entries.keys():
                continue
            seen.add(real)
            if "package.xml" in entries and (name := package_name(folder)):
                found.setdefault(name, folder)
            else:
                queue += [folder / name for name in sorted(entries) if name[0] != "." and entries[name].is_dir()]
    return found


def _search_path(variable: str) -> list[Path]:
    return [Path(os.path.abspath(entry)) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _enclosing(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if package_name(folder)), None)


class Packages:
    """The packages that a description in the folder `near` can name."""

    def __init__(self, near: Path, given: Mapping[str, str]) -> None:
        self._near = near
        self._given = given
        self._home = _enclosing(near)  # the description's own package
        self._crawled: dict[Path, dict[str, Path]] = {}

    def _under(self, top: Path, name: str, most: int | None = None) -> list[Path]:
        if top not in self._crawled:
            self._crawled[top] = packages_under(top, most)
        return [self._crawled[top][name]] if name in self._crawled[top] else []

    def _candidates(self, name: str) -> Iterator[Path]:
        around = (self._near, *self._near.parents)
        for folder in around:
            if name in (folder.name, package_name(folder)):
                yield folder
            yield folder / name
        for entry in _search_path("ROS_PACKAGE_PATH"):
            yield from self._under(entry, name)
        for entry in (*_search_path("ROS_PACKAGE_PATH"), *_search_path("AMENT_PREFIX_PATH")):
            yield from (entry / name, entry / "share" / name)
        siblings = self._home.parent if self._home else self._near
        workspaces = [folder for folder in around if folder.name == "src"]
        for top in (siblings, *workspaces[:1]):
            yield from self._under(top, name, MOST_NEARBY)
        yield Path(sys.prefix) / "share" / name
        yield Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share" / name

    def folders(self, name: str) -> Iterator[Path]:
        """Where a package may be. A folder with no package.xml goes by its own name; one with it ends the search.

        Last comes the description's own package, if its folder is so called, whatever its package.xml declares:
        example-robot-data's declares another name.
        """
        if name in self._given:
            given = Path(self._given[name])
            yield given if package_name(given) else packages_under(given, MOST_NEARBY).get(name, given)
            return
        for folder in filter(os.path.isdir, self._candidates(name)):
            declared = package_name(folder)
            if declared in (name, None):
                yield folder
                if declared:
                    return
        if self._home and self._home.name == name:
            yield self._home

    def find(self, name: str) -> Path | None:
        """The folder that declares the name, or else the first that is called so."""
        found = list(filter(os.path.isdir, self.folders(name)))
        declared = list(filter(package_name, found))
        return next(iter(declared + found), None)

    def file(self, uri: str) -> str | None:
        """The file behind a `package://`, `file://` or plain path. It is never one of another package."""
        scheme, separator, rest = uri.replace("\\", "/").rpartition("://")
        if scheme.removeprefix("file://") in ("package", "model"):
            name, _, rest = rest.partition("/")
            candidates = self._in_package(name, rest.lstrip("/"))
        elif separator and scheme != "file":
            return None
        else:
            candidates = self._beside(rest)
        return next((os.path.abspath(path) for path in candidates if os.path.isfile(path)), None)

    def _in_package(self, name: str, path: str) -> Iterator[Path]:
        folder = self.find(name)
        for place in filter(None, (folder, *self.folders(name))):
            yield place / path
            yield place / unquote(path)
        declared = folder if folder and package_name(folder) else None
        if self._home in (folder, declared):  # it is no other package than the description's own
            yield from self._copied(path)

    def _beside(self, path: str) -> Iterator[Path]:
        yield self._near / path
        yield self._near / unquote(path)
        if _enclosing(Path(os.path.abspath(self._near / path))) in (None, self._home):
            yield from self._copied(path)

    def _copied(self, path: str) -> Iterator[Path]:
        """A description that was copied along with its meshes keeps the ends of their paths."""
        parts = Path(path).parts
        for start in range(len(parts) - 1):
            for folder in (self._near, self._near.parent):
                file = folder.joinpath(*parts[start:])
                if os.path.isfile(file) and _enclosing(file.parent) == self._home:
                    yield file
