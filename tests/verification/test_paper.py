"""coop paper"""

import importlib.util
import json

import numpy as np
import pytest

import coop
from coop.verification import paper
from coop.verification.verify import verify


@pytest.mark.no_cover
def test_the_figures_are_drawn_and_other_engines_agree(cli, tmp_path, monkeypatch):
    verified = []

    def verify_and_keep(scenario, progress):
        verified.append(verify(scenario, progress=progress))
        return verified[-1]

    monkeypatch.setattr(paper, "verify", verify_and_keep)
    figures = json.loads(cli("paper", "--out", "out", "--json").stdout)["figures"]
    single, carry = verified
    for found in (single, carry):
        assert [check for check in found.checks if not check.passed] == []
        assert len({check.witness for check in found.checks}) == 3
        assert any("moment x" in note for note in found.unchecked) == (found is carry)
    assert [(own["figure"], own["agrees"]) for own in figures] == [(2, True), (5, True), (6, True), (7, True)]
    assert "MuJoCo" in figures[0]["found"]
    for number in (2, 5, 6, 7):
        assert (tmp_path / f"out/figure_{number}.png").exists()
        assert b"/Type3" not in (tmp_path / f"out/figure_{number}.pdf").read_bytes()
    assert "1.428" in (tmp_path / "out/report.html").read_text()


def test_without_mujoco_the_weaker_witness_is_named(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "mujoco" else find(name))
    found = paper.replicate()
    assert all(own.agrees for own in found.findings)
    assert "weaker" in found.notes[-1]
    t = found.curves[5].result.t
    cubic = np.pi / 4 * (3 * t**2 / 25 - 2 * t**3 / 125)
    np.testing.assert_allclose(found.curves[5].ours, np.c_[cubic, -cubic], atol=1e-8)
    assert found.curves[7].result.summary.growth_rate == pytest.approx(4.999005, rel=1e-3)


def test_joints_that_track_do_not_count_as_figure_7():
    assert not paper._divergence(paper._angles(coop.simulate("paper_unstable"))).agrees
