"""The machine code of a traced law."""

import numpy as np

from coop.model.model import build
from coop.simulation.closed_loop import ClosedLoop
from coop.tracing import blocks, programs


def test_a_program_that_is_cut_into_blocks_gives_the_same_bits(carry, monkeypatch):
    loop = ClosedLoop(build(carry.replace({"reference.offset": [0.01, 0, 0]})))
    expected = loop.evaluate(0.5, loop.x)
    call = loop.law.record
    monkeypatch.setattr(programs, "MOST_STORES", 0)
    call.program = blocks._LoadedCode(call.program.object_file())
    loop.context.command[:] = 0.0
    np.testing.assert_array_equal(loop.evaluate(0.5, loop.x), expected)
