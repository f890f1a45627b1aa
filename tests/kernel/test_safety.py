"""The kernel cannot take the process down."""

import os
import subprocess
import sys

import numpy as np
import pytest

import coop
from coop.kernel.control.helpers import Helpers
from coop.kernel.control.reference import Motion
from coop.kernel.integrate.run import Clock
from coop.kernel.integrate.stepper import find_fastest_pole
from coop.kernel.jit.memory import Memory
from coop.kernel.jit.routine import invoke
from coop.laws import Backstepping
from coop.model.model import build
from coop.simulation.simulator import Simulator
from tests.support import ROOT

CHECKED = """
import gc, sys
from coop.cli import GC_THRESHOLD
gc.set_threshold(GC_THRESHOLD)

import numpy as np
import coop
from coop.formats import files
from coop.kernel.control.helpers import Helpers
from coop.kernel.control.computed_torque import newton_euler
from coop.kernel.dynamics.system import Body, System
from coop.kernel.jit.routine import invoke
from tests import traced

faults = []
sys.unraisablehook = lambda fault: faults.append(fault.exc_type.__name__)
invoke(newton_euler, Helpers(system=System(body=Body()), acceleration=np.zeros(6), object_wrench=np.zeros(5)))
assert faults.pop() == "IndexError", "bounds are not being checked"
rough = {"controller.rate": 500, "controller.delay": 0.003, "plant.noise.q": 1e-5, "plant.coulomb_friction": 0.01}
runs = [(name, {}) for name in files.built_in("scenarios")] + [
    ("two_arm_carry", {"controller.type": "decentralised", "robots[0].base.type": "differential"}),
    ("two_arm_carry", {"robots[0].arms[0].grasp.release_time": 0.05, "controller.delay": 0.002}),
    ("two_arm_carry", {"robots[0].arms[*].grasp.type": "ball", "controller.type": "qp"}),
    ("two_arm_carry", {"controller.damping_threshold": 0.5, **rough}),
    ("flexible_pair", {"simulation.implicit": True}),
    ("lost_grasp", {"robots[*].grasp.release_time": 0.05}),
]
with traced.never():  # traced code has no indices
    for name, changes in runs:
        assert coop.simulate(coop.load_scenario(name, {"duration": 0.1, **changes})).summary.end_time > 0.09, name
    assert coop.stability("mixed_team", 0.0).stable
with traced.eagerly() as widths:  # but the kernel's calls of it do
    for changes in ({}, {"controller.rate": 1000}):
        traced.in_lanes([coop.load_scenario("two_link_free", {"duration": end, **changes}) for end in (3, 4, 5)], 2)
assert widths == {2}
assert not faults, faults
"""


@pytest.mark.exhaustive
def test_no_index_is_out_of_bounds():
    """It compiles the kernel once more, with bounds checks on. A fault in a routine comes out as unraisable."""
    env = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, "-c", CHECKED], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_subclass_can_call_helpers_that_its_parent_never_does(carry):
    class Derived(Backstepping):
        def torque(self, s):
            error, rate = s.tool_errors()
            return s.tool_torque(101 * error + 20 * rate)

    scenario = carry.replace({"reference.offset": [0.01, 0, 0], "duration": 1})
    expected = coop.simulate(scenario.replace({"controller.type": "decentralised"}))
    np.testing.assert_allclose(coop.simulate(scenario, controller=Derived).error, expected.error, atol=1e-9)


def test_a_law_can_print(carry, capsys):
    class Printing(Backstepping):
        def torque(self, s):
            print("error", s.t, s.error)
            return s.computed_torque(s.acceleration_for(-s.error))

    coop.simulate(carry.replace({"duration": 0.01}), controller=Printing)
    assert "error 0.0 [" in capsys.readouterr().out


def test_a_routine_that_was_never_set_is_an_exception(carry):
    simulator = Simulator(build(carry))
    word = type(simulator.loop.record).numba_type.slots["forward_dynamics"].start
    simulator.loop.record.as_integers[word] = Helpers().as_integers[Helpers.numba_type.slots["share"].start]
    with pytest.raises(RuntimeError, match="never set"):
        invoke(find_fastest_pole, simulator.stepper)


def test_a_matrix_reads_in_python_as_it_was_written():
    matrix = np.arange(9.0).reshape(3, 3)
    motion = Motion(rotation=matrix)
    assert np.array_equal(motion.rotation, matrix)
    assert motion.memory[3:6].tolist() == matrix[:, 0].tolist()  # compiled code has the columns


def test_memory_follows_a_pointer_that_is_set_anew():
    clock = Clock(times=np.zeros(2))
    Memory([clock])
    clock.times = np.ones(3)
    memory = Memory([clock])
    saved = memory.save()
    clock.times[:] = 5.0
    memory.load(saved)
    assert clock.times.tolist() == [1.0, 1.0, 1.0]
