"""What coop imports, it declares."""

import ast
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from coop.ros.environment import PACKAGES
from tests.support import ROOT

FROM_ROS = (*PACKAGES, "builtin_interfaces", "tf2_msgs")  # the user's own ROS 2 has these, and PyPI officially not
UNDER_CMEEL = {"pinocchio": ["pin"], "coal": ["coal"]}  # whose wheels keep their modules in a prefix of their own


def imported():
    for path in (ROOT / "coop").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.no_cover
def test_every_package_that_is_imported_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    (everything,) = map(Requirement, extras["all"])
    lines = [*project["dependencies"], *(line for extra in everything.extras for line in extras[extra])]
    bounded = {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, lines)
        if any(clause.operator in (">=", "==") for clause in requirement.specifier)
    }
    homes = metadata.packages_distributions() | UNDER_CMEEL
    modules = set(imported()) - sys.stdlib_module_names - {"coop", *FROM_ROS}
    assert not {module for module in modules if not bounded & set(map(canonicalize_name, homes.get(module, ())))}
