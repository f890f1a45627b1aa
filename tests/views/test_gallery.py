"""The gallery shows every built-in scenario. `python docs/make_pictures.py NAME` draws a new one."""

import re

from tests.support import ROOT


def test_each_built_in_scenario_has_one_entry_and_its_picture():
    scenarios = sorted(path.stem for path in (ROOT / "scenarios").glob("*.toml"))
    entries = re.findall(r"images/gallery/(\w+)\.png", (ROOT / "docs/gallery.md").read_text(encoding="utf-8"))
    pictures = [path.stem for path in (ROOT / "docs/images/gallery").glob("*.png")]
    assert sorted(entries) == sorted(pictures) == scenarios
