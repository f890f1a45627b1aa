"""coop list"""

import json
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coop.cli import options
from coop.cli.printing import print_json, print_table, print_text, print_warnings
from coop.errors import InputError
from coop.formats import files

if TYPE_CHECKING:
    from coop.robot.description import Joint

ARGUMENT = "An argument of a xacro file; repeatable."
PACKAGE = "A ROS package, or a folder that holds some; repeatable."
JOINT_LIMITS = ("lower", "upper", "speed_limit", "torque_limit")
COMMENT_BY_KEY = {
    "base": "a placeholder: give your base's own",
    "inertias": "placeholders: the file has none for these links",
}


def list_(
    robot: Annotated[str | None, typer.Argument(metavar="[ROBOT]", help="A robot file or a built-in robot.")] = None,
    as_json: options.Json = False,
    arguments: Annotated[list[str] | None, typer.Option("--arg", metavar="NAME=VALUE", help=ARGUMENT)] = None,
    packages: Annotated[list[str] | None, typer.Option("--package", metavar="[NAME=]DIR", help=PACKAGE)] = None,
) -> None:
    """Show the built-in robots, scenarios, problems and controllers; or a robot's joints, limits and tool frames."""
    if robot is None:
        if arguments or packages:
            raise InputError("--arg and --package are for a robot file: name one")
        content = _built_ins()
    else:
        content = _describe(robot, _read_packages(packages or []), _read_xacro_arguments(arguments or []))
    if as_json:
        print_json(content)
    elif robot is None:
        _print_built_ins(content)
    else:
        _print_robot(content)


def _built_ins() -> dict[str, Any]:
    """Of each kind, the names and their titles."""
    from coop.control.registry import BUILT_IN

    titles = {}
    for kind in ("robots", "scenarios", "problems"):
        titles[kind] = {name: files.read_toml(path).get("title", "") for name, path in files.built_in(kind).items()}
    titles["controllers"] = {name: str(BUILT_IN[name].__doc__).splitlines()[0] for name in BUILT_IN}
    return titles


def _print_built_ins(titles: dict[str, Any]) -> None:
    for kind, entries in titles.items():
        print(f"{kind.capitalize()}:")
        print_table(list(entries.items()))


def _read_xacro_arguments(texts: list[str]) -> dict[str, str]:
    """Also as ROS writes them, NAME:=VALUE. A value stays the text that was typed."""
    arguments = {}
    for text in texts:
        name, equals, value = text.partition("=")
        name = name.strip(": ")
        if not name or not equals:
            raise InputError(f"--arg {text}: must look like NAME=VALUE, for example ur_type=ur5e")
        arguments[name] = value
    return arguments


def _read_packages(texts: list[str]) -> dict[str, str]:
    packages: dict[str, Path] = {}
    for text in texts:
        packages |= _packages_named_by(text)
    return {name: str(folder) for name, folder in packages.items()}


def _packages_named_by(text: str) -> dict[str, Path]:
    """NAME=DIR; or DIR, which holds packages or else is one."""
    from coop.robot.readers.urdf.packages import packages_under

    name = ""
    typed_folder = text
    if not os.path.isdir(text):  # a folder's own name may have an equals sign
        name, _, typed_folder = text.rpartition("=")
    folder = Path(files.absolute(typed_folder, Path.cwd()))
    if not folder.is_dir():
        raise InputError(f"--package {text}: {folder} is not a folder")
    if name:
        return {name: folder}
    inside = packages_under(folder)
    if inside:
        return inside
    return {folder.name: folder}


def _describe(model: str, packages: dict[str, str], xacro_args: dict[str, str]) -> dict[str, Any]:
    from coop.formats.resources import Resources
    from coop.robot.loading import load_description, unused_arguments
    from coop.robot.suggestion import suggest_table

    is_file = bool(Path(model).suffix)
    given: dict[str, Any] = {"model": files.absolute(model, Path.cwd()) if is_file else model}
    if packages:
        given["packages"] = packages
    if xacro_args:
        given["xacro_args"] = xacro_args
    resources = Resources()
    description = load_description(given["model"], given.get("packages"), given.get("xacro_args"), resources)

    warnings = [*description.warnings, *unused_arguments(xacro_args, description)]
    table = None
    try:
        table = _robots_table(suggest_table(given, resources))
    except InputError as error:
        warnings.append(f"it does not run as it is: {error}")

    moving = [joint for joint in description.joints if joint.kind != "fixed" and joint.locked_at is None]
    tools = {tool: [joint.name for joint in description.coordinates(tool)] for tool in description.tool_candidates()}
    return {
        "root": description.root,
        "mass": float(sum(link.straight.mass for link in description.links.values())),
        "beams": [name for name, link in description.links.items() if link.beam],
        "joints": [_describe_joint(joint) for joint in moving],
        "tools": tools,
        "xacro_args": description.xacro_args,
        "table": table,
        "warnings": warnings,
    }


def _describe_joint(joint: "Joint") -> dict[str, Any]:
    leader = joint.mimic.leader if joint.mimic else None
    described: dict[str, Any] = {"name": joint.name, "type": joint.kind, "mimics": leader}
    for name in JOINT_LIMITS:
        limit = float(getattr(joint, name))
        described[name] = limit if math.isfinite(limit) else None
    return described


def _robots_table(table: dict[str, Any]) -> str:
    """A [[robots]] table in TOML, a line for each key."""
    lines = ["[[robots]]"]
    for key, value in table.items():
        line = f"{key} = {_inline_toml(value)}"
        if key in COMMENT_BY_KEY:
            line += f"  # {COMMENT_BY_KEY[key]}"
        lines.append(line)
    return "\n".join(lines)


def _inline_toml(value: Any) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    entries = []
    for key, item in value.items():
        needs_quotes = not (key.isascii() and key.isidentifier())
        entries.append(f"{_inline_toml(key) if needs_quotes else key} = {_inline_toml(item)}")
    return "{ " + ", ".join(entries) + " }"


def _print_robot(robot: dict[str, Any]) -> None:
    heading = f"Root link {robot['root']}, mass {robot['mass']:.4g} kg"
    if robot["mass"] == 0:
        heading += " (it has no inertias: give them with `inertias` in the scenario)"
    print_text(heading)
    print("Joints, in rad, rad/s and N·m (a prismatic one in m, m/s and N):")
    rows = [[_cell(value) for value in joint.values()] for joint in robot["joints"]]
    print_table([["name", "type", "mimics", "lower", "upper", "speed", "torque"], *rows])
    if robot["beams"]:
        print_text(f"Links that are beams: {', '.join(robot['beams'])}")
    print("Candidate tool frames, and the joints that q then lists:")
    print_table([(tool, ", ".join(joints)) for tool, joints in robot["tools"].items()])
    if robot["xacro_args"]:
        print("Its xacro arguments, and their values:")
        print_table([(name, value if value else '""') for name, value in robot["xacro_args"].items()])
    print_warnings(robot["warnings"])
    if robot["table"]:
        print(f"For a scenario:\n\n{robot['table']}")


def _cell(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if value else "-"
