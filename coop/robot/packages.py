"""Finding the files that a robot description names, with no ROS installed."""

import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote


def package_folders(name: str, near: Path, given: Mapping[str, str]) -> Iterator[Path]:
    """Where a ROS package may be: as given, around the description, or on the usual search paths."""
    if name in given:
        yield Path(given[name])
    for folder in (near, *near.parents):
        if folder.name == name or _declares(folder, name):
            yield folder
        yield folder / name
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield from (Path(entry) / name, Path(entry) / "share" / name)
    yield Path(sys.prefix) / "share" / name
    yield Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share" / name


def _declares(folder: Path, name: str) -> bool:
    try:
        return f"<name>{name}</name>" in (folder / "package.xml").read_text(errors="replace")
    except OSError:
        return False


def find_file(uri: str, near: Path, packages: Mapping[str, str]) -> str | None:
    """The file behind a `package://`, `file://` or plain path, or None."""
    scheme, separator, rest = uri.replace("\\", "/").rpartition("://")
    if scheme in ("package", "model"):
        name, _, rest = rest.partition("/")
        candidates = [folder / rest for folder in package_folders(name, near, packages)]
    elif separator and scheme != "file":
        return None
    else:
        candidates = [near / rest, near / unquote(rest)]
    # A description that was copied along with its meshes keeps the end of their paths.
    parts = Path(rest).parts
    candidates += [base.joinpath(*parts[i:]) for i in range(len(parts) - 1) for base in (near, near.parent)]
    return next((os.path.abspath(path) for path in candidates if os.path.isfile(path)), None)
