"""Programs written against a release keep working. Each exception here has its line in CHANGELOG.md."""

import json
from pathlib import Path

import pytest

import coop
from tests.released import surface

RELEASES = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*/surface.json"))
}
RAW_MEMORY = {"address", "memory", "numba_type"}  # recorded for 0.1, whose manual never showed them
BY_NAME = {"KEYWORD_ONLY", "VAR_KEYWORD"}  # which must remain, but have no place that a caller can rely on
REMOVED = {"peak_torque", "compiled"}
MADE_BY_COOP = {"coop.Comparison"}  # whose arguments were recorded for 0.1, though its manual never showed them
NEW_DEFAULTS = {("coop.stability", "time"): "None"}


@pytest.mark.parametrize("release", RELEASES)
def test_names_flags_and_keys_remain(release):
    promised = RELEASES[release]
    assert set(promised["names"]) <= set(coop.__all__)
    assert set(promised["keys"]) <= set(surface.keys())
    assert set(promised.get("built_ins", ())) <= set(surface.built_ins())
    now = surface.flags()
    for command, flags in promised["flags"].items():
        assert set(flags) <= set(now[command])


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in RELEASES for name in RELEASES[release]["arguments"] if name not in MADE_BY_COOP],
)
def test_arguments_keep_their_places_and_defaults(release, name):
    now = surface.arguments(surface.callables()[name])
    promised = [
        [key, kind, NEW_DEFAULTS.get((name, key), default)]
        for key, kind, default in RELEASES[release]["arguments"][name]
        if key not in REMOVED
    ]
    positional = [argument for argument in promised if argument[1] not in BY_NAME]
    assert now[: len(positional)] == positional
    assert all(argument in now for argument in promised)
    added = [argument for argument in now if argument not in promised]
    assert all(default is not None or kind == "VAR_KEYWORD" for _, kind, default in added)


@pytest.mark.no_cover
@pytest.mark.parametrize("release", RELEASES)
def test_attributes_remain(release):
    for name, attributes in RELEASES[release]["attributes"].items():
        thing = surface.instances()[name]
        assert not [key for key in set(attributes) - RAW_MEMORY - REMOVED if not hasattr(thing, key)], name


def test_files_keep_their_names_keys_and_columns():
    now = surface.file_keys()
    for promised in RELEASES.values():
        for name, keys in promised.get("files", {}).items():
            assert set(keys) - REMOVED <= set(now[name]), name


def test_the_changelog_names_each_exception():
    changelog = (surface.CHECKOUT / "CHANGELOG.md").read_text(encoding="utf-8")
    for name in (*REMOVED, *MADE_BY_COOP, *(function for function, _ in NEW_DEFAULTS)):
        assert f"`{name}`" in changelog
