"""What a command shows while it works."""

import sys
from types import SimpleNamespace

import pytest
import typer

from coop.cli import progress


def test_the_log_tells_the_time_left_in_each_stage_now_and_then(monkeypatch, capsys):
    times = iter([100, 101, 104, 105, 200, 210])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(times)))
    log = progress.ProgressLog()
    log.begin("Tuning")
    log.detail = "best 3"
    for fraction in (0.1, 0.2, 0.3, 0.4):
        log(fraction)
    log.begin("Drawing")
    for fraction in (0.0, 0.5):
        log(fraction)
    assert capsys.readouterr() == ("", "Tuning (best 3): 30%, about 14 s left\nDrawing: 50%, about 10 s left\n")


def test_compiling_is_said_once_and_a_laws_prints_stay_off_stdout(capsys):
    with progress.working("Simulating") as display:
        display.compiling(progress.COMPILING_ALL)
        display.compiling(progress.COMPILING_ALL)
        print("from a law")
    assert capsys.readouterr() == ("", f"{progress.COMPILING_ALL}\nfrom a law\n")


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.working("Sweeping") as display:
        display.detail = "2 stable"
        display(0.5)
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert "Sweeping (2 stable)" in stderr and "50%" in stderr


def test_only_a_study_that_keeps_its_points_says_that_it_can_go_on(capsys):
    with pytest.raises(KeyboardInterrupt), progress.resumable(keeps_points=False):
        raise KeyboardInterrupt
    assert capsys.readouterr().err == ""
    with pytest.raises(typer.Exit) as ended, progress.resumable():
        raise KeyboardInterrupt
    assert ended.value.exit_code == 130
    assert "the same command goes on" in capsys.readouterr().err
