"""The verdict on a run with contact.

While the pads stick and the object is clear of all else, a small disturbance does what it would with the pads welded
on. So that carry is judged, unless the run ends with contact as a part of its loop.
"""

import dataclasses
import math
from collections.abc import Awaitable, Callable

from coop.analysis.verdict.outcome import AWAY, Verdict, held_back, undecided, why_dropped
from coop.kernel.integrate.status import Status
from coop.simulation.simulator import Simulator


async def judge_with_contact(
    simulator: Simulator,
    judge: Callable[[Simulator], Awaitable[Verdict]],
    judge_as_it_is: Callable[[], Awaitable[Verdict]],
) -> Verdict:
    """Of a run that has ended."""
    model = simulator.model
    if model.bodies and all(grasp.held_at == math.inf for grasp in simulator.loop.plant.grasps):
        return undecided("no robot takes hold of the object")
    lost = why_dropped(simulator)
    welded = model.stuck(simulator.parameters)
    if lost or simulator.status != Status.FINISHED:
        carry = await judge(Simulator(welded, saving=False)) if welded else undecided("the object changes hands")
        growth = carry if carry.verdict == "unstable" else Verdict("unstable", "growing")
        return dataclasses.replace(growth, outcome="dropped", reason=lost) if lost else growth
    held = any(grasp.rows for grasp in simulator.loop.plant.grasps)
    if model.bodies and not held and max(simulator.monitor.distance, simulator.monitor.angle) > AWAY:
        return undecided("the object has been let go, and ends far from its reference")
    if slipping := _slipping(simulator):
        return undecided(f"the pad of {slipping[0]} does not stick at the end of the run")
    if welded is None or held_back(simulator) or _pads_differ_from_welds(simulator):
        return await judge_as_it_is()
    return await judge(Simulator(welded, saving=False))


def _slipping(simulator: Simulator) -> list[str]:
    model = simulator.model
    names = []
    for i, history in zip(model.touch.sliding, simulator.monitor.contact.histories):
        if simulator.loop.plant.grasps[i].rows and (history.slipping or not history.touching):
            names.append(model.team.grasp_names[i])
    return names


def _pads_differ_from_welds(simulator: Simulator) -> bool:
    """One that holds can roll on a cylinder's side, or one has lost the object while others hold on."""
    touch = simulator.model.touch
    grasps = simulator.loop.plant.grasps
    rolling = any(grasps[i].rows and not touch.pads[i].half.all() for i in touch.sliding)
    return rolling or any(grasp.failed for grasp in grasps)
