"""Runs through traced code, however short they are, and the same runs through the general kernel."""

import contextlib
import math
from unittest import mock

from coop.kernel.integrate.lanes import ANSWERED
from coop.model.model import build
from coop.simulation.lanes import shelves
from coop.simulation.lanes.group import Lanes
from coop.simulation.simulator import Simulator
from coop.simulation.together import Job, advance_together
from coop.tracing import blocks
from coop.tracing.graph import Untraceable


@contextlib.contextmanager
def eagerly(optimisation=0, most_traces=math.inf):
    """Inside, a passage is traced after the first chunk of steps that has missed it, and is not put in the cache.

    Yields the widths of the groups in which traced code has answered. With no `optimisation` it compiles in a third
    of the time.
    """
    widths = set()
    advance = Lanes.advance

    traces = []

    def trace_block(*arguments, **options):
        traces.append(arguments)
        if len(traces) > most_traces:
            raise Untraceable("that is enough")
        return blocks.trace_block(*arguments, **options)

    def watched(lanes):
        advance(lanes)
        if any(station.blocks and ANSWERED in station.image[: lanes.width] for station in lanes.record.stations):
            widths.add(lanes.width)

    shelves._build.cache_clear()
    no_cache = mock.Mock(digest_of=str, read=lambda name: None)
    with (
        mock.patch.multiple(shelves, BREAK_EVEN=8, IF_REPEATED=8, cache=no_cache, trace_block=trace_block),
        mock.patch.object(blocks, "OPTIMISATION", optimisation),
        mock.patch.object(Lanes, "advance", watched),
    ):
        yield widths
    shelves._build.cache_clear()


@contextlib.contextmanager
def never():
    """Inside, laws are traced as usual, but no passage is."""
    with mock.patch("coop.simulation.simulator.build_of", lambda loop: None):
        yield


def outcome(simulator):
    found = {"status": simulator.status, "x": simulator.x.copy(), "trace": simulator.trace().states}
    return found | simulator.arrays() | {"effort": simulator.monitor.metrics.efforts.copy()}


def in_general(scenario, law=None):
    with never():
        simulator = Simulator(build(scenario, law))
        simulator.advance()
    return outcome(simulator)


async def to_its_end(simulator):
    await Job(simulator)


def in_lanes(scenarios, width, law=None):
    simulators = [Simulator(build(scenario, law)) for scenario in scenarios]
    assert len(list(advance_together(map(to_its_end, simulators), width))) == len(simulators)
    return list(map(outcome, simulators))
