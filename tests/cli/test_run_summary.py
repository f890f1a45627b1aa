"""What `coop run` prints."""

import dataclasses
import re
import sys

import pytest

import coop
from coop.cli import printing, progress
from coop.cli.run_summary import print_summary
from coop.kernel.jit import cache
from coop.wording import counted, figure, joined


@pytest.fixture(scope="module")
def paper():
    return coop.simulate(coop.load_scenario("paper_carry", {"duration": 0.2}))


@pytest.fixture(scope="module")
def diverged():
    return coop.simulate("paper_unstable")


@pytest.fixture
def printed(capsys, monkeypatch):
    def lines(result, verbose=False, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        print_summary(result, verbose)
        return capsys.readouterr().out

    return lines


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_three_lines_answer_first_and_no_line_is_wider_than_the_terminal(printed, diverged, columns):
    text = printed(diverged, columns=columns)
    lines = text.splitlines()
    assert [line.partition(".")[0] for line in lines[:3]] == ["Stable: no", "On target: no", "Feasible: no"]
    assert max(map(len, lines)) <= columns
    for answer in diverged.summary.answers():
        assert all(reason in " ".join(text.split()) for reason in answer.reasons)


def test_the_papers_carry_has_no_warning_and_no_rounding_noise(printed, paper):
    text = printed(paper)
    assert "warning" not in text and text.count("singularity") == text.count("note:") == 1
    assert "no known torque limit" in text
    assert 0 < paper.summary.max_error < 1e-9
    assert not re.search(r"\de-\d|N·m or N", text + printed(paper, verbose=True))


def test_another_teams_singular_start_stays_a_warning(printed, paper):
    other = coop.Result(paper.scenario.replace({"robots[0].q": [0.1, 0.0, 0.0]}), paper.summary, paper.arrays)
    assert "warning: right is near a singularity" in printed(other)


def test_verbose_has_all_that_the_last_line_promises(printed, paper):
    summary = paper.summary
    assert f"--verbose adds {len(summary.checks)} checks, 2 notes" in printed(paper)
    text = printed(paper, verbose=True, columns=300)
    assert all(note in text for note in summary.notes)
    assert text.count("\n  ok ") == len(summary.checks)


def test_a_note_that_casts_doubt_stays_in_view(printed, paper):
    doubtful = dataclasses.replace(paper.summary, notes=["arm: hand.stl cannot be read"])
    assert "hand.stl cannot be read" in printed(coop.Result(paper.scenario, doubtful, paper.arrays))


def test_a_joints_error_has_that_joints_unit(printed):
    scenario = coop.load_scenario("paper_single", {"duration": 0.2, "simulation.judge": False})
    result = coop.simulate(scenario)
    worst = result.joint_names[abs(result.error[-1]).argmax()]
    unit = "m" if worst.endswith(("base_x", "base_y")) else "rad"
    assert f" {unit} at the end" in printed(result)


def test_only_messages_that_differ_in_their_subject_alone_are_joined():
    tips = [f"{name} would tip at t = 1 s" for name in ("a", "b/c", "d")]
    slips = [f"[pd, qp] the object slips on the pad of {name} at t = 2 s" for name in ("a", "b")]
    apart = ["e would tip at t = 2 s", "2 points: no mesh", "3 points: no mesh", "e is stable", "e is unstable"]
    assert joined([tips[0], *slips, *apart, *tips]) == [
        f"{tips[0]} (the same for b/c and d)",
        f"{slips[0]} (the same for b)",
        *apart,
    ]


def test_counts_and_figures():
    assert [counted(count, "point") for count in (0, 1, 2)] == ["0 points", "1 point", "2 points"]
    values = (-3e-12, -0.0, 2.341e-5, 1234.5, 7.2e12)
    assert [figure(value, noise=1e-7) for value in values] == ["0", "0", "2.34e-5", "1230", "7.2e12"]


def test_a_wide_table_goes_on_below_and_keeps_every_cell(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    printing.print_wide_table([["law", "backstepping", "adaptive", "qp"], ["error", "1", "2", "3"]])
    words = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert words == [["law", "backstepping"], ["error", "1"], [], ["law", "adaptive", "qp"], ["error", "2", "3"]]


def test_the_answer_is_out_before_the_figures_are_drawn(cli, monkeypatch, tmp_path):
    real_open = progress.working
    seen = {}

    def watching(stage):
        seen[stage] = sys.stdout.getvalue()
        return real_open(stage)

    monkeypatch.setattr(progress, "working", watching)
    monkeypatch.setattr("coop.views.report.write_report", lambda *_: [tmp_path / "report.html"])
    cli("run", "paper_carry", "--set", "duration=0.05")
    assert "Feasible: yes" in seen["Drawing"] and "Results are in" not in seen["Drawing"]


@pytest.mark.parametrize(
    ("line", "answer", "drawing"),
    [
        ("stability paper_carry --time 0", "Stable: yes", "coop.views.pages.stability.write_stability_report"),
        ("modes flexible_two_link", "mostly in", "coop.cli.commands.modes._draw"),
    ],
)
def test_an_analysis_is_printed_and_saved_before_it_is_drawn(line, answer, drawing, cli, monkeypatch, tmp_path):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(drawing, interrupted)
    assert answer in cli(*line.split(), "--out", tmp_path / "out", code=progress.INTERRUPTED).stdout
    assert (tmp_path / "out" / f"{line.split()[0]}.json").exists()


def test_the_figures_are_drawn_though_nobody_reads_the_answer():
    def closed_pipe():
        raise BrokenPipeError

    drawn = []
    with pytest.raises(BrokenPipeError), progress.answering_first(closed_pipe):
        drawn.append("page")
    assert drawn == ["page"]


def test_half_a_minute_is_promised_only_while_the_cache_is_empty(paper, monkeypatch, tmp_path):
    assert progress._compile_message() == progress.COMPILING_PART
    monkeypatch.setattr(cache, "_path", lambda name: tmp_path / name)
    assert progress._compile_message() == progress.COMPILING_ALL
