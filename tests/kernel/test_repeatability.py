"""A run gives the same bits wherever its arrays happen to lie in memory."""

import numpy as np
import pytest

import coop
from coop.kernel.jit.record import Record
from coop.model.model import build
from coop.simulation.simulator import Simulator


def records_under(root):
    found, waiting = {}, [root]
    while waiting:
        record = waiting.pop()
        if isinstance(record, list):
            waiting += record
        elif isinstance(record, Record) and id(record) not in found:
            found[id(record)] = record
            waiting += [vars(record).get(name) for name in record.numba_type.slots]
    return list(found.values())


def owner(array):
    return owner(array.base) if isinstance(array.base, np.ndarray) else array


def pack_at_random(root, random):
    """Move the small arrays that the records point to end to end, in a random order. Views stay views."""
    records = records_under(root)
    fields = [(r, name, vars(r).get(name)) for r in records for name in r.numba_type.slots]
    fields = [(r, name, array) for r, name, array in fields if isinstance(array, np.ndarray) and array.size]
    blocks = {id(owner(array)): owner(array) for *_, array in fields if owner(array).nbytes <= 4096}
    for record in records:
        blocks.pop(id(record.memory), None)
    order = random.permutation(list(blocks)).tolist()
    arena = bytearray(b"".join(blocks[key].tobytes("A") for key in order))
    starts = dict(zip(order, np.cumsum([0] + [blocks[key].nbytes for key in order]).tolist()))
    for record, name, array in fields:
        if (key := id(owner(array))) in blocks:
            start = starts[key] + array.ctypes.data - blocks[key].ctypes.data
            setattr(record, name, np.ndarray(array.shape, array.dtype, arena, start))
    return len(blocks)


@pytest.mark.parametrize(
    "name, changes, layouts",
    [
        ("paper_carry", {}, 300),
        ("panel_three", {"controller.rate": 1000, "controller.delay": 0.002}, 100),
        ("wheeled_corner", {}, 100),
        ("flexible_five_link", {"simulation.implicit": True}, 100),
    ],
)
@pytest.mark.exhaustive
def test_the_order_of_arrays_in_memory_changes_no_bit(name, changes, layouts):
    scenario, random, states = coop.load_scenario(name, changes), np.random.default_rng(0), set()
    for layout in range(layouts):
        simulator = Simulator(build(scenario))
        simulator.begin()
        if layout:
            assert pack_at_random(simulator.run, random) > 30
        simulator.advance(0.3)
        assert simulator.t == pytest.approx(0.3)
        states.add(simulator.stepper.x.tobytes())
    assert len(states) == 1
