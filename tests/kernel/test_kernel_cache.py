"""The compiled kernel's cache, and the cheap step for held torques."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import coop
from coop.kernel.control.resolution import resolve
from coop.kernel.dynamics.rigid import rigid_dynamics
from coop.kernel.integrate.closed_loop import respond
from coop.kernel.jit import cache
from coop.kernel.jit.routine import Callback
from coop.model.model import build
from coop.simulation.simulator import Simulator
from tests.support import ROOT

PROBE = """
from coop.kernel.control.helpers import Helpers
from coop.kernel.control.computed_torque import newton_euler
from coop.kernel.dynamics.system import Body, System
from coop.kernel.jit.internals import on_compile
from coop.kernel.jit.routine import invoke
import numpy as np
compiled = []
with on_compile(lambda: compiled.append(1)):
    helpers = Helpers(system=System(body=Body(mass=1.0)), acceleration=np.zeros(6), object_wrench=np.zeros(6))
    invoke(newton_euler, helpers)
print(helpers.object_wrench[2], bool(compiled))
"""


@pytest.fixture
def probe(tmp_path):
    """Start a process that uses one routine of a private copy of the package."""
    shutil.copytree(ROOT / "coop", tmp_path / "coop", ignore=shutil.ignore_patterns("__pycache__"))

    def start(cache=tmp_path / "cache", **more):
        env = {**os.environ, "COOP_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1", **more}
        return subprocess.Popen([sys.executable, "-c", PROBE], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)

    return start


def test_two_first_compiles_at_once_and_then_an_edit_to_a_callee(probe, tmp_path):
    assert [process.communicate()[0].split()[0] for process in (probe(), probe())] == ["9.81"] * 2
    assert probe().communicate()[0] == "9.81 False\n"
    callee = tmp_path / "coop/kernel/constants.py"
    callee.write_text(callee.read_text().replace("GRAVITY = 9.81", "GRAVITY = 1.62"))
    assert probe().communicate()[0] == "1.62 True\n"


@pytest.mark.exhaustive
def test_a_damaged_or_unwritable_cache_file_is_compiled_again(probe, tmp_path):
    probe().communicate()
    (file,) = (tmp_path / "cache").rglob("*.o")
    whole = file.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"", whole[:-200] + bytes(200)):
        file.write_bytes(damaged)
        assert probe().communicate()[0] == "9.81 True\n"
    assert probe().communicate()[0] == "9.81 False\n"
    file.unlink()
    file.mkdir()
    assert probe().communicate()[0] == "9.81 True\n"
    assert set(file.parent.iterdir()) == {file}


def test_code_for_another_processor_is_not_loaded(probe):
    assert probe().communicate()[0] == "9.81 True\n"
    assert probe(NUMBA_CPU_NAME="generic").communicate()[0] == "9.81 True\n"
    assert probe().communicate()[0] == "9.81 False\n"


def test_nothing_is_written_to_the_install_and_no_cache_folder_is_needed(probe, tmp_path):
    before = set(tmp_path.rglob("*"))
    assert probe(cache=tmp_path / "coop/errors.py/cannot_be_made").communicate()[0] == "9.81 True\n"
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.exhaustive
def test_a_run_that_compiles_gives_the_same_bits_as_one_that_loads(cli, tmp_path):
    """The first finds a routine missing from each half of the kernel, so it compiles in two processes."""
    coop.simulate(coop.load_scenario("paper_carry", {"duration": 0.01}))
    shared = cache._path("")
    own = tmp_path / "cache" / shared.name
    own.mkdir(parents=True)
    missing = {f"{routine.name}.o" for routine in (rigid_dynamics, resolve)}
    for file in shared.glob("coop.*.o"):
        if file.name not in missing:
            shutil.copy(file, own)
    for out in ("first", "second"):
        cli("run", "paper_carry", "--no-report", "--out", out, env={"COOP_CACHE_DIR": str(own.parent)})
        assert missing <= {file.name for file in own.iterdir()}
    assert np.array_equal(coop.load_result(tmp_path / "first").tau, coop.load_result(tmp_path / "second").tau)


@pytest.mark.parametrize("changes", [{}, {"controller.rate": 730, "controller.delay": 0.003}, {"plant.noise.q": 1e-5}])
def test_extrapolated_steps_equal_runge_kutta(changes):
    """Dormand-Prince alone needs six evaluations for a step, and one more at each tick."""
    scenario = coop.load_scenario("panel_three", {"controller.rate": 1000, **changes})
    simulator, evaluations = Simulator(build(scenario.replace({"simulation.trace": False}))), []
    simulator.loop.record.respond = Callback(lambda address: evaluations.append(1) or respond.call(address))
    simulator.advance()
    cheap, careful = simulator.arrays(), coop.simulate(scenario.replace({"simulation.step": 5e-4}))
    assert simulator.run.steps <= len(evaluations) < 6 * simulator.run.steps
    assert np.abs(cheap["q"] - careful.q).max() < 1e-7
    assert cheap["grasp_gap"].max() < 1e-8
