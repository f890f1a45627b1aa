"""A sweep never returns a stale point, and its workers run what this process read."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import coop
from coop import folders
from coop.errors import Notice
from coop.studies.batch import identity
from tests.project import NUMBERED, OPEN_LOOP, edit, write_project
from tests.support import CASES

VARY = {"duration": [0.1, 0.2]}
MASSES = {"robots[0].xacro_args.mass": [1, 2.5]}


@pytest.mark.parametrize("name", NUMBERED)
def test_an_edit_to_any_file_is_seen_by_the_next_run_and_refuses_the_resume(tmp_path, name):
    scenario = coop.load_scenario(write_project(tmp_path), OPEN_LOOP if name == "inputs.csv" else {})
    before = coop.simulate(scenario).q
    coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)
    edit(tmp_path, name)
    assert not np.allclose(coop.simulate(scenario).q, before, rtol=1e-6, atol=0)
    with pytest.raises(coop.InputError, match=rf"controller files \({os.path.basename(name)}\)"):
        coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)


def test_a_moved_project_resumes_in_another_process_and_its_folder_stands_alone(tmp_path, cli):
    table = coop.sweep(write_project(tmp_path / "here"), VARY, out=tmp_path / "out", jobs=1)
    journal = (tmp_path / "out/points.jsonl").read_text()
    (tmp_path / "here").rename(tmp_path / "there")
    cli("sweep", "there/scenario.toml", "--vary", "duration=0.1,0.2", "--out", "out", "--no-report", env={})
    assert (tmp_path / "out/points.jsonl").read_text() == journal
    shutil.rmtree(tmp_path / "there")
    again = coop.sweep(coop.load_sweep(tmp_path / "out").scenario, VARY, jobs=1)
    assert np.array_equal(again["effort"], table["effort"])


def test_an_include_that_only_one_xacro_argument_reaches_counts(tmp_path):
    path, arm = write_project(tmp_path), tmp_path / "robots/arm.xacro"
    extra = '<xacro:if value="${$(arg mass) > 2}"><xacro:include filename="heavy.xacro"/></xacro:if><link name="root"/>'
    arm.write_text(arm.read_text().replace('<link name="root"/>', extra))
    (tmp_path / "robots/heavy.xacro").write_text("<robot/>")
    for _ in range(2):
        assert not coop.sweep(path, MASSES, out=tmp_path / "out", jobs=1).counts["failed"]
    (tmp_path / "robots/heavy.xacro").write_text("<robot> </robot>")
    with pytest.raises(coop.InputError, match=r"heavy\.xacro"):
        coop.sweep(path, MASSES, out=tmp_path / "out", jobs=1)


def test_the_points_of_another_build_are_put_aside_and_run_again(tmp_path, carry, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(identity, "coop_build", lambda: "0.0.1")
        coop.sweep(carry, VARY, out=tmp_path, jobs=1)
    points = (tmp_path / "points.jsonl").read_text()
    with pytest.raises(coop.InputError, match=r"coop 0\.0\.1, with other points"):
        coop.sweep(carry, {"duration": [0.3]}, out=tmp_path, jobs=1)
    with pytest.warns(Notice, match=r"earlier\.1.*coop 0\.0\.1"):
        coop.sweep(carry, VARY, out=tmp_path, jobs=1)
    assert (tmp_path / "earlier.1/points.jsonl").read_text() == points
    assert (tmp_path / "points.jsonl").read_text().count("\n") == 2


def test_a_topic_is_no_path_and_counts_whole(carry):
    left, right = (
        carry.replace({"reference": {"type": "table", "file": "log.bag", "topic": topic}})
        for topic in ("/left/pose", "/right/pose")
    )
    assert identity.scenario_digest(left) != identity.scenario_digest(right)


def test_which_robot_has_which_of_two_files_of_one_name_counts():
    def digest(*folders):
        robots = [{"model": f"{folder}/arm.urdf"} for folder in folders]
        return identity.scenario_digest(coop.load_scenario({"duration": 1.0, "robots": robots}))

    assert digest("light", "light", "heavy") != digest("light", "heavy", "heavy")
    assert digest("light", "light", "heavy") == digest("moved/light", "moved/light", "moved/heavy")


@pytest.mark.no_cover
def test_dask_needs_none_of_the_files(tmp_path):
    from distributed import LocalCluster

    path, vary = write_project(tmp_path / "ours"), MASSES | {"controller.gain": [1.0, 2.0]}
    expected = coop.sweep(path, vary, jobs=1)
    assert len(set(expected["max_error"])) > 2
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster, pytest.MonkeyPatch.context() as patch:
        from coop.studies.batch import workers

        send = workers.Cluster
        patch.setattr(workers, "Cluster", lambda *given: shutil.rmtree(tmp_path / "ours") or send(*given))
        table = coop.sweep(path, vary, scheduler=cluster.scheduler_address)
    assert table["reason"].tolist() == expected["reason"].tolist()
    assert np.array_equal(table["effort"], expected["effort"])


@pytest.mark.no_cover
def test_a_point_whose_worker_died_is_run_again_and_the_old_page_goes(tmp_path, monkeypatch):
    (tmp_path / "law.py").write_text(
        "import os, coop\n"
        "class Law(coop.Controller):\n"
        "    def torque(self, s):\n"
        "        if s.t > 0.15 and 'FRAGILE' in os.environ: os._exit(1)\n"
        "        return -s.v\n"
    )
    unjudged = {"simulation.judge": False}  # the judge asks a law about times past the run's end
    scenario = coop.load_scenario("two_link_free", {"controller": {"type": f"{tmp_path}/law.py:Law"}, **unjudged})
    monkeypatch.setenv("FRAGILE", "1")
    assert coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=2)["status"].tolist() == ["completed", "failed"]
    monkeypatch.delenv("FRAGILE")
    with folders.adding(tmp_path / "out", folders.SWEEP) as out:
        out.write_text("report.html", "one point failed")
    coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)
    assert coop.load_sweep(tmp_path / "out")["status"].tolist() == ["completed"] * 2
    assert (tmp_path / "out/points.jsonl").read_text().count("\n") == 3
    assert not (tmp_path / "out/report.html").exists()


@pytest.mark.no_cover
def test_a_script_with_no_guard_sweeps_a_law_that_uses_threads(tmp_path):
    (tmp_path / "law.py").write_text(
        "import multiprocessing, os, numba, numpy, coop\n"
        "@numba.njit(parallel=True)\n"
        "def doubled(v): return 2 * v\n"
        "class Law(coop.Controller):\n"
        "    def torque(self, s):\n"
        "        assert not multiprocessing.parent_process() or os.environ['OPENBLAS_NUM_THREADS'] == '1'\n"
        "        return -doubled(numpy.array(s.v))\n"
    )
    (tmp_path / "script.py").write_text(
        "import multiprocessing, coop\n"
        "multiprocessing.set_start_method('spawn')\n"
        "scenario = coop.load_scenario('two_link_free', {'controller': {'type': 'law.py:Law'}})\n"
        f"print(*coop.sweep(scenario, {VARY}, jobs=2)['status'])\n"
    )
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=env) == b"completed completed\n"


@pytest.mark.no_cover
@pytest.mark.parametrize("points", [0, 2])
def test_ctrl_c_ends_quietly_and_leaves_no_worker(tmp_path, points):
    """With no point finished, the workers are still starting."""
    command = [sys.executable, "-m", "coop", "sweep", CASES / "side_by_side.toml", "--jobs=2", "--out", tmp_path]
    process = psutil.Popen([*command, "--vary=controller.kd=1:9:5000"], stderr=subprocess.PIPE, start_new_session=True)
    journal = tmp_path / "points.jsonl"
    while process.poll() is None and (len(process.children()) < 4 or journal.read_bytes().count(b"\n") < points):
        time.sleep(0.02)
    children = process.children()
    time.sleep(0.2)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate()[1].decode()
    assert process.returncode == 130
    assert "Interrupted" in errors and "Traceback" not in errors
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(children, timeout=5)[1])
