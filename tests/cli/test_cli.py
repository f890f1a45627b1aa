"""The command, as a user runs it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import coop
from tests.support import CASES, ROOT


def test_run_writes_the_documented_files(cli, tmp_path):
    done = cli("run", CASES / "side_by_side.toml", "--out", "out", "--no-report", "--json", "--set", "duration=1.005")
    assert json.loads(done.stdout) == json.loads((tmp_path / "out/summary.json").read_text())
    with np.load(tmp_path / "out/result.npz") as saved:
        assert saved["joint_names"][3] == "right/joint_1"
        assert saved["t"][-1] == 1.005
        shapes = {name: saved[name].shape[1:] for name in ("tau", "wrench", "object_quaternion", "error", "lyapunov")}
        assert shapes == {"tau": (12,), "wrench": (2, 6), "object_quaternion": (4,), "error": (6,), "lyapunov": ()}
        assert np.array_equal(coop.simulate(tmp_path / "out/scenario.toml").tau, saved["tau"])
    assert "Compiling" not in cli("run", "out/scenario.toml", "--no-report", env={}).stderr


def test_launcher_runs_the_paper_carry_with_its_report(tmp_path):
    done = subprocess.run([sys.executable, ROOT / "launch_scenario.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Stable: yes.")
    assert (tmp_path / "results/paper_carry/report.html").exists()


def test_a_diverged_run_is_a_result(cli):
    assert "diverged at t = 1.38" in cli("run", "paper_unstable", "--no-report").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["paper_cary"], "paper_carry"), (["--set", "kd"], "KEY=VALUE"), (["--set", "controller.kp=x"], "controller.kp")],
)
def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path, arguments, expected):
    done = cli("run", *arguments, "--json", code=2)
    assert expected in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_result_whole(carry, tmp_path, monkeypatch):
    result = coop.simulate(carry.replace({"duration": 0.1}))
    result.save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def full_disk(path, **_):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(coop.InputError, match="No space left"):
        result.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert coop.load_result(tmp_path).summary == result.summary


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import coop.cli", "numpy numba pinocchio pydantic"),
        ("import coop; coop.simulate('paper_unstable')", "matplotlib meshcat trimesh sympy dask mujoco"),
    ],
)
def test_imports_stay_light(code, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not set(heavy.split()) & set(loaded.split())


def test_a_key_that_is_set_again_is_set_last_and_a_changed_title_says_so(cli, tmp_path):
    changes = ["duration=0.01", "robots[*].base.mass=100", "robots[0].base.mass=150", "robots[*].base.mass=200"]
    done = cli(
        "run", "paper_carry", "--no-report", "-v", "--out", "o", *(w for text in changes for w in ("--set", text))
    )
    assert [robot.base.mass for robot in coop.load_result(tmp_path / "o").scenario.robots] == [200, 200]
    assert "changed from" in done.stdout
