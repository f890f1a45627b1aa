"""The API pages list every public name, and its docstring describes every argument."""

import inspect
import re

import coop
from tests import api_pages

ANNOTATIONS = {"Gain", "JointGain", "Formula"}  # which the classes that use them describe
ALIASES = {"MonteCarlo"}


def test_every_public_name_has_an_entry():
    assert set(api_pages.options_by_name()) == set(coop.__all__) - ANNOTATIONS - ALIASES


def test_every_argument_is_described():
    lacking = []
    for name, thing, called in api_pages.entries():
        text = api_pages.description(thing)
        arguments = set(inspect.signature(thing).parameters) - {"self"} if called else set()
        missing = [word for word in arguments if not re.search(rf"`{word}\b|\b{word}`|\b{word}:", text)]
        if missing or not text:
            lacking.append((name, missing))
    assert lacking == []
