"""Every routine of the kernel compiles, whether or not a run of some other test needs it."""

import importlib
import pkgutil

import coop.kernel
from coop.kernel.jit.routine import Routine


def test_every_routine_compiles_to_code_of_its_own():
    names = [found.name for found in pkgutil.walk_packages(coop.kernel.__path__, "coop.kernel.")]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    routines = dict.fromkeys(value for value in values if type(value) is Routine)
    addresses = {routine.address for routine in routines}
    assert 0 not in addresses
    assert len(addresses) == len({routine.name for routine in routines}) == len(routines) > 0
