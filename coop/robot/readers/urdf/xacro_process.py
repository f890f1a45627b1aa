"""The process that expands a xacro file, and works out which arguments a file that fails is waiting for."""

import contextlib
import functools
import glob
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import xacro
import xacrodoc

from coop.formats.xmlfile import read_xml, xml_source
from coop.robot.readers.urdf.packages import Packages
from coop.robot.readers.wording import listed

MARK = "xacro_argument"  # a value whose place in a path can be seen
ADVICE = "give them as xacro_args in a scenario, or as --arg NAME=VALUE to coop list"
_ABSENT = re.compile(r"package://([^/\s'\"]+)")  # what $(find) gives for a package that is not found


class _Arguments(dict[str, str]):
    """xacro adds the defaults to it. It notes each name that the file declares or asks for."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.known: dict[str, None] = {}
        self.undefined: str | None = None

    def __contains__(self, name: Any) -> bool:
        self.known[name] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.undefined = None if name in self else name
        return super().__getitem__(name)


class _Attempt:
    """One expansion. An argument that is used before its default is declared, as in <robot name>, gets that default."""

    def __init__(self, path: Path, given: dict[str, str]) -> None:
        defaults = {arg.get("name"): arg.get("default") for arg in read_xml(path).findall("xacro:arg")}
        self.needed: list[str] = []
        while True:
            self.arguments = _Arguments(given)
            self.urdf = ""
            self.error = None
            xacro.init_stacks(str(path))
            try:
                source: Any = xacro.xml.dom.minidom.parseString(xml_source(path))
                document = xacrodoc.XacroDoc.from_string(source, subargs=self.arguments, resolve_packages=False)
                self.urdf = document.dom.toxml()
            except Exception as error:
                self.error = error
            name = self.arguments.undefined
            if self.error is None or name is None or name in given:
                return
            default = defaults.get(name)
            if default is None or "$" in default:
                self.needed.append(name)
                default = "1"  # a stand-in, so as to find the others that it needs
            given = given | {name: default}

    @property
    def missing_file(self) -> str:
        error: Any = self.error
        while error and not isinstance(error, FileNotFoundError):
            error = getattr(error, "exc", None) or error.__context__
        return str(error.filename) if error else ""


def _choices(path: Path, given: dict[str, str], failed: _Attempt) -> dict[str, list[str]]:
    """For each argument that is part of a missing file's path, the values for which there is such a file."""
    found = {}
    for name, value in failed.arguments.items():
        if failed.missing_file and value in failed.missing_file and os.sep not in value:
            pattern = _Attempt(path, given | {name: MARK}).missing_file
            matches = glob.glob(glob.escape(pattern).replace(MARK, "*")) if MARK in pattern else []
            reader = re.escape(pattern).replace(MARK, "([^/]*)", 1).replace(MARK, r"\1")
            found[name] = sorted({match[1] for file in matches if (match := re.fullmatch(reader, file))})
    return {name: values for name, values in found.items() if values}


def _explain(path: Path, given: dict[str, str], failed: _Attempt) -> str:
    if failed.needed:
        return f"it needs a value for {', '.join(failed.needed)}; {ADVICE}"
    if absent := _ABSENT.search(failed.missing_file):
        where = f'packages = {{ {absent[1]} = "its folder" }} in a scenario, or --package FOLDER to coop list'
        return f"the package {absent[1]!r} is not found; give {where}"
    if choices := _choices(path, given, failed):
        wanted = "; ".join(
            f"{name} (now {failed.arguments[name]!r}): one of {listed(values, 40)}" for name, values in choices.items()
        )
        return f"there is no file {failed.missing_file}\n  It needs other arguments: {wanted}; {ADVICE}"
    reason = " ".join((str(failed.error) or type(failed.error).__name__).split())[:600]
    values = [f"{name} = {failed.arguments.get(name)!r}" for name in failed.arguments.known]
    if not values:
        return reason
    return f"{reason}\n  Its arguments are {listed(values, most=60)}; {ADVICE}"


def main() -> None:
    """Reads the file's name, the packages and the arguments from stdin, and answers on stdout, both in JSON."""
    name, given_packages, given = json.load(sys.stdin)
    path = Path(name)
    packages = Packages(path.parent, given_packages)
    read: list[str] = []
    patterns: list[str] = []

    @functools.cache
    def find(package: str) -> str:
        return str(packages.find(package) or f"package://{package}")  # which matters only if a file of it is read

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "glob.glob":
            patterns.append(os.path.abspath(arguments[0]))
        elif event == "open" and sys._getframe(1).f_globals is vars(xacro):  # noqa: SLF001 (documented)
            read.append(os.path.abspath(arguments[0]))

    xacrodoc.packages._finder.finder_funcs.insert(0, (find, ()))  # noqa: SLF001 (xacrodoc has no public hook)
    sys.addaudithook(watch)  # which ends with this process, and so never reaches the user's
    with contextlib.chdir(path.parent), contextlib.redirect_stdout(sys.stderr):
        attempt = _Attempt(path, given)
        answer: dict[str, Any] = {"files": list(read)}
        if attempt.error or attempt.needed:
            answer["problem"] = _explain(path, given, attempt)
        else:
            absent = [file for file in read if not os.path.exists(file)]
            absent += [pattern for pattern in dict.fromkeys(patterns) if not glob.glob(pattern)]
            answer["warnings"] = [f"left out: the xacro include {file}, which is not found" for file in absent]
            answer["arguments"] = {name: attempt.arguments.get(name, "") for name in attempt.arguments.known}
            answer["urdf"] = attempt.urdf
    json.dump(answer, sys.stdout)
