"""The example notebook runs in an empty folder, and shows what theory says."""

import json

import numpy as np
import pytest

from tests.notebooks import notebook_in
from tests.support import ROOT


@pytest.mark.no_cover
def test_from_a_new_law_and_a_new_effect_to_a_map_and_a_comparison(tmp_path):
    cells = json.loads((ROOT / "examples" / "07_law_and_effect.ipynb").read_text(encoding="utf-8"))["cells"]
    with notebook_in(tmp_path) as notebook:
        values = [notebook.run("".join(cell["source"])) for cell in cells if cell["cell_type"] == "code"]
        result, table, comparison = (value for value in values if value is not None)
        for value in (result, table, comparison):
            assert notebook.shown(value)["text/html"].startswith("<iframe")

    assert result.summary.verdict == "stable"
    by_routh = np.where(table["controller.ki"] < 20 * table["controller.kd"], "stable", "unstable")
    assert list(table["verdict"]) == list(by_routh)
    left = {label: run.summary.final_error for label, run in comparison.results.items()}
    assert left["Pid"] < 0.1 * left["Pid(ki=0.0)"]
