"""What the API pages show: their `::: coop.NAME` entries, and the members that each entry's options list."""

import dataclasses
import inspect
import re

import yaml

import coop
from tests.support import ROOT

ENTRY = re.compile(r"^::: coop\.(\w+)$(?:\n +options: (.*))?", re.M)
INTERNAL = ("numba_type", "held_blocks")  # which the filters in mkdocs.yml hide


def options_by_name():
    text = "\n".join(page.read_text(encoding="utf-8") for page in sorted((ROOT / "docs/api").glob("*.md")))
    return {name: yaml.safe_load(options) or {} for name, options in ENTRY.findall(text) if name in coop.__all__}


def entries():
    """The dotted name of each, the thing itself, and whether users call it."""
    for name, options in options_by_name().items():
        thing = getattr(coop, name)
        yield f"coop.{name}", thing, options.get("merge_init_into_class", True)
        own = [key for key, value in vars(thing).items() if key[0] != "_" and hasattr(value, "__get__")]
        for member in options.get("members", [key for key in own if key not in INTERNAL]):
            value = inspect.getattr_static(thing, member)
            yield f"{name}.{member}", value, inspect.isfunction(value)


def description(thing):
    documented = [thing]
    if inspect.isclass(thing) and not dataclasses.is_dataclass(thing):
        documented.append(vars(thing).get("__init__"))
    return "\n\n".join(inspect.cleandoc(own.__doc__) for own in documented if own and own.__doc__)


def as_markdown():
    """Each entry's name as code, with brackets if users call it, and then its docstring."""
    return "\n".join(f"`{name}{'()' if called else ''}` {description(thing)}" for name, thing, called in entries())
