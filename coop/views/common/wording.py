"""A scenario as a page tells it: briefly, and with no path of the machine that it ran on."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from coop.errors import CoopError
from coop.formats import files
from coop.formats.validation import plain
from coop.scenario import keys
from coop.scenario.control import ControllerSpec
from coop.scenario.paths import file_keys
from coop.scenario.scenario import Scenario
from coop.studies.laws.variants import law_fields
from coop.wording import enumerated

MOST_LISTED = 3
LONGEST_VALUE = 80  # letters, of a law's parameter
LONGEST_INLINE_TABLE = 120  # columns
LAW_UNITS = {"rate": " Hz", "delay": " s"}
NOT_PATHS = ("topic", "title")  # keys whose values may begin with a slash

# The folders of an absolute path within a sentence. They may hold spaces only if a name with a suffix follows.
_WORD = r"""[^/\s"']+"""
_FOLDERS_WITH_SPACES = rf"(?:{_WORD}(?: {_WORD}){{0,3}}/){{2,}}(?=[^/\s]+\.[A-Za-z])"
_FOLDERS_WITHOUT_SPACES = rf"(?:{_WORD}/){{2,}}(?=[^/\s])"
_START_OF_PATH = r"""(?<![^\s"'(\[=,])/"""
_ANY_FOLDERS = re.compile(rf"{_START_OF_PATH}(?:{_FOLDERS_WITH_SPACES}|{_FOLDERS_WITHOUT_SPACES})")


def abridge(text: object, most: int = 24) -> str:
    """On one line of at most `most` letters, with the middle of a long name left out."""
    name = " ".join(str(text).split())
    if len(name) <= most:
        return name
    head = most // 2
    tail = (most - 1) // 2
    return f"{name[:head]}…{name[-tail:]}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c". More keys than that are only counted."""
    if len(names) > MOST_LISTED:
        return f"{len(names)} keys"
    return enumerated(names)


def with_local_paths(value: Any, scenario: Scenario, key: str = "") -> Any:
    """With each absolute path cut to its part within the scenario's folder, or else to the file's name."""
    if isinstance(value, Mapping):
        return {name: with_local_paths(item, scenario, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_local_paths(item, scenario, key) for item in value]
    is_path = isinstance(value, str) and os.path.isabs(value) and key.rpartition(".")[2] not in NOT_PATHS
    if not is_path:
        return value
    path = Path(value)
    folder = scenario.origin.folder
    if path.is_relative_to(folder) and not Path.home().is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return path.name


def folder_remover(scenario: Scenario) -> Callable[[str], str]:
    """A function that takes the folders out of a message about this scenario, which may name any file."""
    folders = {Path(key.path).parent for key in file_keys(scenario.to_dict())}
    folders |= {scenario.origin.folder, Path.home()}
    patterns = [re.escape(f"{folder}/") for folder in folders if folder.name]
    patterns.sort(key=len, reverse=True)
    alternatives = "|".join(patterns) if patterns else "(?!)"  # which matches nothing
    known_folders = re.compile(rf"(?<![\w/.])(?:{alternatives})")

    def remove(text: str) -> str:
        return _ANY_FOLDERS.sub("", known_folders.sub("", text))

    return remove


def assignments(changes: Mapping[str, Any], scenario: Scenario) -> list[str]:
    """KEY=VALUE texts, as `--set` takes them."""
    return [f"{key}={keys.format_value(value)}" for key, value in with_local_paths(changes, scenario).items()]


def overrides_of(scenario: Scenario) -> list[str]:
    """The overrides that change a run."""
    changes = {key: value for key, value in scenario.origin.overrides.items() if key not in ("title", "compare")}
    return assignments(changes, scenario)


def heading_of(scenario: Scenario, given: str = "") -> tuple[str, str]:
    """A heading, and a line for under it. A title speaks of its file, so it does not head a scenario that differs."""
    overrides = overrides_of(scenario)
    changed = bool(overrides) and "title" not in scenario.origin.overrides
    if not scenario.title:
        return given or _kind_of_run(scenario), ""
    if not changed:
        return (given, f"Scenario: “{scenario.title}”") if given else (scenario.title, "")
    source = f"Changed from “{scenario.title}”"
    if given:
        return given, source
    change = abridge(overrides[0], 40) if len(overrides) == 1 else f"{len(overrides)} overrides"
    return f"{_kind_of_run(scenario)}, with {change}", source


def _kind_of_run(scenario: Scenario) -> str:
    count = len(scenario.robots)
    robots = "one robot" if count == 1 else f"{count} robots"
    return f"A run of {robots}" if scenario.object is None else f"A carry by {robots}"


def with_gains(scenario: Scenario) -> Scenario:
    """With every parameter of its law, as a run's scenario has, and none that is left over from another law."""
    try:
        fields = law_fields(scenario)
    except CoopError:
        return scenario
    spec = scenario.controller
    defaults = {name: plain(field.default) for name, field in fields.items() if not field.is_required()}
    given = {name: value for name, value in (spec.model_extra or {}).items() if name in fields}
    common = {key: getattr(spec, key) for key in ControllerSpec.model_fields}
    return scenario.model_copy(update={"controller": ControllerSpec(**common, **(defaults | given))})


def law_of(scenario: Scenario, omitted: Collection[str] = ()) -> list[str]:
    """Its type, its own parameters, its timing, and the common keys that are not at their defaults.

    `omitted` has dotted keys, such as those that a sweep varies.
    """
    spec = scenario.controller
    settings = {key: value for key, value in (spec.model_extra or {}).items() if value is not None}
    settings |= spec.model_dump(exclude_defaults=True, exclude_none=True)
    for key, value in settings.pop("model", {}).items():
        settings[f"model.{key}"] = value

    parts = []
    if "controller.type" not in omitted:
        parts.append(with_local_paths(spec.type, scenario))
    for key, value in with_local_paths(settings, scenario).items():
        if key != "type" and f"controller.{key}" not in omitted:
            parts.append(f"{key} = {_brief(value)}{LAW_UNITS.get(key, '')}")
    if spec.rate is None and "controller.rate" not in omitted:
        parts.append("continuous control")
    return parts


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        return abridge(f"[{', '.join(map(_brief, value))}]", LONGEST_VALUE)
    return abridge(keys.format_value(value), LONGEST_VALUE)


def built_in_name(scenario: Scenario) -> str | None:
    """The name of the built-in scenario that this one was loaded from, if any."""
    name = scenario.origin.name
    if name in files.built_in("scenarios") and not (scenario.origin.folder / name).is_file():
        return name
    return None


def compact_toml(scenario: Scenario) -> str:
    """The same scenario, without the keys that are at their defaults."""
    data = scenario.model_dump(exclude_defaults=True, exclude_none=True)
    data["controller"] = {"type": scenario.controller.type, **data.get("controller", {})}
    for robot, table in zip(scenario.robots, data["robots"]):
        if robot.base.has_mount:
            table.setdefault("base", {})["mount"] = robot.base.mount
    lines = _toml_lines(with_local_paths(data, scenario), "")
    return "\n".join(lines).strip() + "\n"


def _toml_lines(table: dict[str, Any], path: str) -> list[str]:
    """A table within another is written on one line, if it fits."""
    values = []
    sections = []
    for key, value in table.items():
        name = keys.quoted(key)
        line = f"{name} = {keys.inline(value)}"
        dotted = f"{path}.{name}" if path else name
        needs_section = not path or len(line) > LONGEST_INLINE_TABLE
        if needs_section and isinstance(value, dict):
            sections += ["", f"[{dotted}]", *_toml_lines(value, dotted)]
        elif needs_section and _is_array_of_tables(value):
            for item in value:
                sections += ["", f"[[{dotted}]]", *_toml_lines(item, dotted)]
        else:
            values.append(line)
    return values + sections


def _is_array_of_tables(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and all(isinstance(item, dict) for item in value)
