"""Sweeps: verdicts against the closed form, and the same table however the points are run."""

import csv
import gc
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import coop
from coop.studies.batch.point_runner import PointRunner, Wanted
from coop.studies.sampling.plan import make_plan
from coop.views.sweep import plot_stability_map
from tests.support import CASES

GRID = {"controller.kp": "1:20:8", "controller.kd": "-2:5:8"}


def slowest_pole(kp, kd):
    return np.roots([1, kp + kd, 1 + kp * kd]).real.max()


@pytest.mark.no_cover
@pytest.mark.exhaustive
def test_every_cell_of_the_readmes_map_and_its_drawn_boundary_agree_with_the_closed_form():
    table = coop.sweep("paper_carry", {"controller.kp": "-2:6:32", "controller.kd": "-3:3:32"}, jobs=1)
    poles = np.array([slowest_pole(kp, kd) for kp, kd in zip(table["controller.kp"], table["controller.kd"])])
    assert np.count_nonzero(poles < 0) == 457
    assert (table["verdict"] == np.where(poles < 0, "stable", "unstable")).all()
    np.testing.assert_allclose(table["growth_rate"], poles, rtol=0.03)
    (boundary,) = [line for line in plot_stability_map(table).lines if "boundary" in line.get_label()]
    points = boundary.get_xydata()[np.isfinite(boundary.get_xydata()).all(axis=1)]
    assert np.ptp(points[:, 0]) > 4
    assert max(abs(slowest_pole(kp, kd)) for kp, kd in points if abs(kp + kd) + abs(1 + kp * kd) > 0.1) < 0.005


@pytest.mark.parametrize(
    "changes", [{}, {"controller.rate": 1000}, {"controller.model.object_mass": 19.9}, {"plant.noise.position": 1e-4}]
)
def test_slow_poles_are_judged_rightly_whatever_drives_the_error(carry, changes):
    table = coop.sweep(carry.replace({"controller.kp": 1, **changes}), {"controller.kd": [-0.5, -0.6, -1.15]}, jobs=1)
    assert list(table["verdict"]) == ["stable", "stable", "unstable"]
    assert table["growth_rate"] == pytest.approx([slowest_pole(1, kd) for kd in (-0.5, -0.6, -1.15)], abs=0.05)


def test_a_marginal_loop_is_undecided(carry):
    assert list(coop.sweep(carry.replace({"controller.kp": 0.5}), {"controller.kd": [-0.5]})["verdict"]) == [
        "undecided"
    ]


def test_free_robots_can_be_swept():
    table = coop.sweep(coop.load_scenario("paper_single", {"duration": 2}), {"controller.kd": [-100, 7500]}, jobs=1)
    assert list(table["verdict"]) == ["unstable", "stable"]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    coop.sweep(CASES / "side_by_side.toml", GRID, out=folder, jobs=1)
    return (folder / "sweep.csv").read_text()


@pytest.mark.no_cover
def test_a_finished_point_leaves_nothing_for_the_collector(carry):
    """The command collects garbage only rarely, so cycles would pile up over a long sweep."""
    runner = PointRunner(carry.replace({"duration": 0.05}), Wanted(curves=True))
    list(runner.run_all([(0, {"controller.kd": 1.0})]))
    gc.collect()
    assert dict(runner.run_all([(1, {"controller.kd": 2.0})]))[1]["status"] == "completed"
    assert gc.collect() < 20


@pytest.mark.no_cover
def test_killed_parallel_sweep_resumes_to_the_same_table(tmp_path, serial, cli):
    arguments = ["sweep", CASES / "side_by_side.toml", "--out", tmp_path, "--no-report", "--jobs", "2"]
    arguments += [f"--vary={key}={values}" for key, values in GRID.items()]
    process, journal = (
        psutil.Popen([sys.executable, "-m", "coop", *arguments], stdout=subprocess.DEVNULL),
        tmp_path / "points.jsonl",
    )
    while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") > 5):
        time.sleep(0.005)
    children = process.children()
    workers = [child for child in children if "LokyProcess" in " ".join(child.cmdline())]
    process.kill()
    process.wait()
    kept = journal.read_bytes()
    assert 5 < kept.count(b"\n") < 64
    journal.write_bytes(kept + b'{"index": 63, "sta')
    assert json.loads(cli(*arguments, "--json").stdout)["points"] == 64
    assert journal.read_bytes().startswith(kept)
    assert journal.read_bytes().count(b"\n") == 65
    assert (tmp_path / "sweep.csv").read_text() == serial
    assert len(workers) == 2
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(children, timeout=5)[1])
    assert coop.load_sweep(tmp_path).counts["pending"] == 0


@pytest.mark.no_cover
def test_dask_gives_the_same_table_without_our_files_and_with_a_worker_killed(tmp_path, serial):
    from distributed import LocalCluster

    shutil.copytree(CASES, tmp_path / "ours")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        "threads_per_worker": 1,
    }
    with LocalCluster(n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options) as cluster:
        victims = [psutil.Process(cluster.workers[0].pid)]

        def sabotage(fraction):
            shutil.rmtree(tmp_path / "ours", ignore_errors=True)
            if fraction > 0.3 and victims:
                victims.pop().kill()

        address = cluster.scheduler_address
        coop.sweep(
            tmp_path / "ours/side_by_side.toml", GRID, out=tmp_path / "out", scheduler=address, progress=sabotage
        )
    assert not victims
    assert (tmp_path / "out/sweep.csv").read_text() == serial


@pytest.mark.no_cover
def test_on_dask_only_the_point_that_kills_its_worker_fails(tmp_path):
    """Dask blames every task that a dead worker had been given, whether or not it had begun."""
    import dask
    from distributed import LocalCluster

    (tmp_path / "law.py").write_text(
        "import os, coop\n"
        "class Law(coop.Controller):\n"
        "    mode = 0\n"
        "    def torque(self, s):\n"
        f"        if self.mode == 1 and os.getpid() != {os.getpid()}: os._exit(1)\n"
        "        return -s.v\n"
    )
    changes = {"controller": {"type": f"{tmp_path}/law.py:Law"}, "duration": 0.02, "simulation.judge": False}
    scenario = coop.load_scenario("two_link_free", changes)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),  # each death costs a worker's start
        LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
    ):
        table = coop.sweep(scenario, {"controller.mode": [0, 1, 2, 3]}, scheduler=cluster.scheduler_address)
    assert table["status"].tolist() == ["completed", "failed", "completed", "completed"]
    assert "died" in table["reason"][1]


def test_a_folder_with_another_sweep_is_refused(tmp_path):
    shutil.copytree(CASES, tmp_path / "in")
    scenario, out, vary = (
        coop.load_scenario(tmp_path / "in/side_by_side.toml"),
        tmp_path / "out",
        {"controller.kd": [1]},
    )
    coop.sweep(scenario, vary, out=out)
    with pytest.raises(coop.InputError, match="other points"):
        coop.sweep(scenario, {"controller.kd": [2]}, out=out)
    with pytest.raises(coop.InputError, match="another scenario"):
        coop.sweep(scenario.replace({"object.mass": 3}), vary, out=out)
    urdf = tmp_path / "in/probe_arm.urdf"
    urdf.write_text(urdf.read_text().replace('"90"', '"95"'))
    with pytest.raises(coop.InputError, match="other robot"):
        coop.sweep(scenario, vary, out=out)


@pytest.mark.no_cover
def test_failing_and_crashing_points_are_rows(carry, tmp_path):
    (tmp_path / "law.py").write_text(
        "import os, coop\n"
        "class Law(coop.Controller):\n"
        "    mode = 0\n"
        "    def torque(self, s):\n"
        "        if self.mode == 1 and s.t > 0.05: os._exit(1)\n"
        "        return s.computed_torque(s.acceleration_for(-s.error - s.error_rate))\n"
    )
    scenario = carry.replace({"controller.type": f"{tmp_path}/law.py:Law", "duration": 0.1})
    coop.sweep(scenario, {"object.mass": [-1, 5], "controller.mode": [0, 1, 2]}, out=tmp_path / "out", jobs=2)
    rows = list(csv.DictReader((tmp_path / "out/sweep.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["failed"] * 3 + ["completed", "failed", "completed"]
    assert "object.mass = -1" in rows[0]["reason"]
    assert "died" in rows[4]["reason"]
    assert coop.load_sweep(tmp_path / "out")["status"].tolist() == [row["status"] for row in rows]


@pytest.mark.no_cover
def test_each_random_point_has_noise_of_its_own_which_its_row_gives(carry, tmp_path):
    noisy = carry.replace({"plant.noise.position": 1e-4, "reference.offset[0]": 1e-4, "duration": 0.1})
    table = coop.sweep(noisy, {"object.mass": "20:20"}, random=4, jobs=1, out=tmp_path)
    assert len(set(table["chattering"])) == 4
    last = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))[-1]
    assert int(last["plant.seed"]) == coop.load_sweep(tmp_path)["plant.seed"][-1]
    again = coop.simulate(noisy.replace({"plant.seed": int(last["plant.seed"])}))
    assert again.summary.chattering == pytest.approx(float(last["chattering"]), rel=1e-9)


def test_random_points_follow_their_seed():
    vary = {"a": "1:100:log", "b": "normal:5:2", "c": "x,y"}
    first, again, other = (make_plan(vary, 2000, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert np.median(first.axes[0].values) == pytest.approx(10, rel=0.15)
    assert np.std(first.axes[1].values) == pytest.approx(2, rel=0.1)
    assert set(first.axes[2].values) == {"x", "y"}


@pytest.mark.parametrize(
    ("vary", "expected"),
    [
        ("controller.kp=1:2", "A:B:N"),
        ("controller.kp=1:2:0", "whole number"),
        ("controller.kp=1:2:1e12", "1,000,000"),
        ("controller.kp=-1:2:5:log", "cross zero"),
        ("controller.kp=1,,2", "empty"),
        ("controller.kp=1,nan", "finite"),
        ("controller.kpp=1,2", "unknown key"),
    ],
)
def test_bad_ranges_are_refused_before_any_work(carry, tmp_path, vary, expected):
    with pytest.raises(coop.InputError, match=expected):
        coop.sweep(carry, dict([vary.split("=")]), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.no_cover
@pytest.mark.parametrize(
    ("arguments", "pictures"),
    [
        (["--vary", "controller.kp=-10:-0.1:3:log", "--vary", "controller.kd=1:100:3:log"], ["peak_arm_torque"]),
        (["--vary", "controller.kd=-2,1,5"], ["error_curves", "growth_rate"]),
        (["--vary", "object.mass=5:30", "--vary", "controller.kd=-1,3", "--random", "6"], ["peak_arm_torque"]),
    ],
)
def test_sweep_draws_its_pictures(cli, tmp_path, arguments, pictures):
    cli("sweep", CASES / "side_by_side.toml", *arguments, "--metric", "peak_arm_torque", "--out", "out", "--jobs", 1)
    for name in ["stability_map", *pictures]:
        assert (tmp_path / f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
