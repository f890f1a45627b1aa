"""What the points of a batch depend on: their scenario, its files, and coop itself.

That is every key but `title`, `[compare]` and `[tune]`; the content of every robot file, mesh, map, world and table,
for each varied value; a controller's modules and data files, with the versions of the packages that it imports; and
coop's version and code. Files are read before the first point, so an edit during a study changes no point.
"""

import functools
import hashlib
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coop.formats.python import imports
from coop.formats.python.program import Program
from coop.formats.resources import Reading, Resources, digest
from coop.robot.description import Description
from coop.robot.readers.flattened import flatten
from coop.scenario.paths import file_keys
from coop.scenario.scenario import Scenario
from coop.version import __version__

NOT_RUN = ("title", "compare", "tune")  # keys that no run reads: a study makes points of the last two


@functools.cache
def coop_build() -> str:
    """The version, and a digest of the code that computes, since a checkout may be edited under one version."""
    package = Path(imports.COOP)
    total = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in ("cli", "views"):
            total.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} ({total.hexdigest()[:8]})"


def describe_inputs(resources: Resources) -> list[dict[str, Any]]:
    """For each robot, mesh, table and law, the digests of its files by their paths from its own folder.

    So a project that has been moved is still the same. A robot's numbers count too, as xacro can read the environment.
    """
    return [_describe(reading) for reading in resources.readings()]


def _describe(reading: Reading) -> dict[str, Any]:
    value = reading.value
    entry: dict[str, Any] = {"name": os.path.basename(reading.path)}
    paths = list(value.contents if isinstance(value, Program) else reading.stamps)
    folder = os.path.dirname(paths[0]) if paths else ""
    entry["files"] = {os.path.relpath(path, folder): digest(path) for path in paths if os.path.exists(path)}
    if isinstance(value, Program):
        for path, content in value.held.items():
            entry["files"][os.path.relpath(path, folder)] = hashlib.sha256(content).hexdigest()
        entry["packages"] = {name: imports.installed_version(name) for name in sorted(value.installed)}
        if value.doubt:
            entry["doubt"] = value.doubt
    if isinstance(value, Description):
        text = flatten(value, os.path.basename, digits=10)
        entry["numbers"] = hashlib.sha256(text.encode()).hexdigest()
    return entry


def changed_inputs(stored: list[dict[str, Any]], resources: Resources) -> list[str]:
    """The names of what differs from when `describe_inputs` gave `stored`.

    A file that was read only then, or only now, belongs to other points, and so does not count.
    """
    readings = resources.readings()
    changed = []
    for name in dict.fromkeys(entry["name"] for entry in stored):
        then = [entry for entry in stored if entry["name"] == name]
        now = [reading for reading in readings if os.path.basename(reading.path) == name]
        if len(then) == len(now):
            changed += [file for entry, reading in zip(then, now) for file in _changed_files(entry, reading)]
        elif now:
            changed.append(name)
    return list(dict.fromkeys(map(os.path.basename, changed)))


def _changed_files(then: dict[str, Any], reading: Reading) -> list[str]:
    now = _describe(reading)
    versions = now.get("packages", {})
    upgraded = [name for name, old in then.get("packages", {}).items() if versions.get(name) != old]
    if upgraded:
        return upgraded
    old_digests = list(then["files"].values())
    changed = [name for name, new in now["files"].items() if new not in old_digests]
    if changed:
        return changed
    is_same = old_digests == list(now["files"].values()) and then.get("numbers") == now.get("numbers")
    return [] if is_same else [now["name"]]


def doubt_about_files(resources: Resources) -> str | None:
    """Why a law may read files that are not known, so that no one can tell whether they have changed."""
    programs = [reading.value for reading in resources.readings() if isinstance(reading.value, Program)]
    return next((program.doubt for program in programs if program.doubt), None)


def scenario_digest(scenario: Scenario) -> str:
    """Of the keys that a run depends on. Files are known by their contents, so the project may move."""
    keys = {key: value for key, value in scenario.to_dict().items() if key not in NOT_RUN}
    namesakes: dict[str, list[str]] = defaultdict(list)  # the distinct files of each name, in order of first use
    for key in file_keys(keys):
        path = os.path.realpath(key.path)
        name = os.path.basename(key.path)
        if path not in namesakes[name]:
            namesakes[name].append(path)
        key.point_to(f"{namesakes[name].index(path)}/{name}")
    return hashlib.sha256(repr(keys).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Provenance:
    """What the rows of a study depend on, besides their points. `scenario` holds all that they read from files."""

    scenario: Scenario

    def to_dict(self) -> dict[str, Any]:
        inputs = describe_inputs(self.scenario.origin.resources)
        return {"coop": coop_build(), "scenario": scenario_digest(self.scenario), "inputs": inputs}

    def difference(self, stored: dict[str, Any]) -> str | None:
        """In words, how the provenance that `to_dict` gave as `stored` is not this one. None if it is."""
        if stored.get("coop") != coop_build():
            return f"coop {stored.get('coop')}, where this is {coop_build()}"
        if stored.get("scenario") != scenario_digest(self.scenario):
            return "another scenario"
        if changed := changed_inputs(stored.get("inputs", []), self.scenario.origin.resources):
            return f"other robot, table or controller files ({', '.join(changed)})"
        doubts = [doubt_about_files(self.scenario.origin.resources)]
        doubts += [entry.get("doubt") for entry in stored.get("inputs", [])]
        for doubt in filter(None, doubts):
            return f"a law whose files may have changed ({doubt})"
        return None
