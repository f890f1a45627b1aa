import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import coop

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def carry():
    return coop.load_scenario(CASES / "side_by_side.toml")


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*arguments, code=0, env=None):
        command = [sys.executable, "-m", "coop", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={**os.environ, **(env or {})})
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
