"""From a robot's name or file to its Description."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coop import files
from coop.errors import InputError, choices
from coop.robot.description import Description
from coop.robot.dh import read_dh
from coop.robot.mjcf import read_mjcf
from coop.robot.urdf import read_urdf
from coop.robot.xacro import expand
from coop.robot.xmlfile import parse_xml, read_xml


def read_description(
    model: str, packages: Mapping[str, str] | None = None, xacro_args: Mapping[str, Any] | None = None
) -> Description:
    path, known = Path(model).absolute(), files.built_in("robots")
    if not path.suffix:
        if model not in known:
            raise InputError(f"{model!r} is neither a file name nor a built-in robot; {choices(model, known)}")
        path = known[model]
    if path.suffix.lower() == ".toml":
        return read_dh(path)
    root = read_xml(path)
    if root.tag == "mujoco":
        return read_mjcf(path)
    if root.tag != "robot":
        raise InputError(f"{path}: its root element is <{root.tag}>; valid choices: <robot> (URDF, xacro), <mujoco>")
    if path.suffix.lower() == ".xacro" or any(element.tag.startswith("xacro:") for element in root.iter()):
        root = parse_xml(expand(path, packages or {}, xacro_args or {}), path)
        if root.find("link") is None:
            raise InputError(f"{path}: defines macros but no links; name the file that calls them")
    return read_urdf(root, path, packages or {})
