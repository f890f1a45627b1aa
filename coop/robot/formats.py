"""From a robot's name or file to its Description."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coop import files
from coop.errors import InputError, choices
from coop.robot.description import Description
from coop.robot.dh import read_dh
from coop.robot.urdf import read_urdf
from coop.robot.xmlfile import read_xml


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
    if root.tag != "robot":
        raise InputError(f"{path}: its root element is <{root.tag}>; valid choices: <robot> (URDF)")
    return read_urdf(root, path, packages or {})
