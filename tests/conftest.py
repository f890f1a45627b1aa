import compileall
import contextlib
import dataclasses
import gc
import io
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

import coop
from coop.analysis.verdict.judge import job_to_judge, judge
from coop.cli import GC_THRESHOLD, main
from coop.simulation.lanes import shelves
from coop.simulation.together import do_alone

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

UNWRAPPED = 1000  # columns: on so wide a terminal, a phrase that a test looks for stays on one line
CASES = Path(__file__).parent / "cases"
TOO_LONG_TO_FOLLOW = ("tests/kernel/", "tests/tracing/", "tests/test_guides.py")
WORTH_TRACING = 400_000  # calls of a passage

# A worker takes a file at a time. The longest come first, so that the workers end together.
FIRST_FILES = (
    "tests/kernel/test_routines.py",  # one worker compiles the kernel,
    "tests/geometry/",  # while the other runs tests that need little of it
    "tests/formats/",
    "tests/symbolic/",
    "tests/kernel/test_safety.py",
    "tests/analysis/verdict/test_random_loops.py",
    "tests/views/pages/",
    "tests/test_guides.py",
    "tests/test_pairs.py",
    "tests/verification/",
    "tests/studies/",
)


def pytest_configure():
    """The workers, and the processes that tests start, inherit the environment and find the bytecode."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_THRESHOLD)
    compileall.compile_dir(Path(coop.__file__).parent, quiet=1)


def _turn_of(item):
    return next((turn for turn, path in enumerate(FIRST_FILES) if item.nodeid.startswith(path)), len(FIRST_FILES))


def pytest_collection_modifyitems(items):
    """Coverage slows Python, so `--cov` follows only the first case of each test. Its figures are lower bounds."""
    items.sort(key=_turn_of)
    seen = set()
    for item in items:
        test, _, _ = item.nodeid.partition("[")
        if test in seen or test.startswith(TOO_LONG_TO_FOLLOW):
            item.add_marker(pytest.mark.no_cover)
        seen.add(test)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests last to the end, so the collector need not look at them again


def pytest_unconfigure():
    gc.unfreeze()  # or OMPL's bindings would report themselves as leaked


@pytest.fixture(scope="session", autouse=True)
def tracing_only_where_it_pays():
    """A user's third run is a sign of many more, and a test's is not. `tests/traced.py` traces the shortest run."""
    with mock.patch.multiple(shelves, BREAK_EVEN=WORTH_TRACING, IF_REPEATED=WORTH_TRACING):
        yield


@pytest.fixture
def motion_only(monkeypatch):
    """For a test that reads no verdict and no warning, which often cost more than the run.

    `simulate` takes the same steps, but does not judge the run or look for keys that do nothing.
    """

    def run_unjudged(simulator, progress):
        job = job_to_judge(simulator)
        job.do_alone(progress)
        return do_alone(judge(dataclasses.replace(job, pauses=())))

    monkeypatch.setattr("coop.studies.run.run_and_judge", run_unjudged)
    monkeypatch.setattr("coop.studies.run.IdleKeySearch", lambda *_: mock.Mock(idle=lambda keys: []))


@pytest.fixture
def carry():
    return coop.load_scenario(CASES / "side_by_side.toml")


def _in_this_process(words, folder, columns):
    stdout = io.StringIO()
    stderr = io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        mock.patch("coop.cli._prepare_process"),
        mock.patch.dict(os.environ, COLUMNS=str(columns)),
        pytest.raises(SystemExit) as ended,
    ):
        main(words)
    return subprocess.CompletedProcess(words, ended.value.code or 0, stdout.getvalue(), stderr.getvalue())


def _in_a_new_process(words, folder, env):
    command = [sys.executable, "-m", "coop", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | env)


@pytest.fixture
def cli(tmp_path):
    """Run the command in a scratch folder. With an `env`, even an empty one, it gets a process, which costs seconds."""

    def run(*arguments, code=0, env=None, columns=UNWRAPPED):
        words = list(map(str, arguments))
        if env is None:
            done = _in_this_process(words, tmp_path, columns)
        else:
            done = _in_a_new_process(words, tmp_path, {"COLUMNS": str(columns)} | env)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
