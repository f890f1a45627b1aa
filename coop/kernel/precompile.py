"""The first compile, on two cores: a second process puts the controller's half of the kernel into the cache."""

import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

from coop.kernel.control.call import ask
from coop.kernel.control.computed_torque import accelerate, share
from coop.kernel.control.posture import set_posture
from coop.kernel.control.reference import look_up as look_up_reference
from coop.kernel.control.resolution import find_singular_values, is_regular, resolve
from coop.kernel.dynamics.constrained import forward_dynamics
from coop.kernel.dynamics.rigid import rigid_dynamics
from coop.kernel.integrate.closed_loop import look_up, respond
from coop.kernel.integrate.group import advance, go_through, read_lane
from coop.kernel.integrate.probe import probe_loop
from coop.kernel.integrate.saving import save
from coop.kernel.integrate.stepper import find_fastest_pole
from coop.kernel.integrate.watching import watch
from coop.kernel.jit import cache
from coop.kernel.jit.routine import Routine

HERE = (rigid_dynamics, respond, forward_dynamics, advance)
THERE = (
    *(resolve, set_posture, is_regular, find_singular_values, accelerate, share, ask),
    *(look_up, look_up_reference, watch, save, go_through, read_lane, find_fastest_pole, probe_loop),
)


def compile_other_half() -> None:
    for routine in THERE:
        _ = routine.address


@functools.cache
def precompile(follow: Routine) -> None:
    """Only a head start. Whatever the second process fails to leave in the cache is compiled when it is needed."""
    if (os.cpu_count() or 1) < 2 or not cache.is_wanting(f"{resolve.name}.o"):
        return
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as p; p.compile_other_half()"
    command = [sys.executable, "-P", "-c", code, str(Path(__file__).parents[2])]
    quiet = subprocess.DEVNULL
    with contextlib.suppress(OSError), subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as other:
        try:
            for routine in (*HERE, follow):
                _ = routine.address
            other.wait()
        finally:
            other.kill()
