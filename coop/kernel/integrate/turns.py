"""One turn of many loops that are closed from outside: steps up to a time, and then what the sensors see there."""

from coop.kernel.integrate.group import NO_STATION, Group, traced
from coop.kernel.integrate.passages import Passage
from coop.kernel.integrate.run import Phase, foresee_noise
from coop.kernel.jit.compiler import kernel
from coop.kernel.jit.record import Floats, Index, Ints, Record, Table
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.vectors import copy


class Turns(Record):
    """Every array has an entry or a row for each run."""

    groups: list[Group]
    width: Index  # the runs in each but the last
    advance: Routine
    measure_next: Routine
    chunk: Index  # a run stops whenever its count of steps is a multiple of this
    stepping: Ints  # 1 for those that are to step, and to be observed
    observing: Ints  # likewise, for those that are only to be observed
    until: Floats
    residual: Table
    # Results, besides each run's `readings`
    t: Floats
    status: Ints
    budget: Ints  # the steps that are left of its chunk


@kernel
def _observe(turns: Turns, group: Group, first: int, lanes: int) -> None:
    """No later step is changed by this."""
    for lane, run in enumerate(group.runs):
        if lanes >> lane & 1:
            loop = run.loop
            loop.t = run.stepper.t
            copy(loop.x, run.stepper.x)
            foresee_noise(run, loop.t)
            loop.controlling = True
            invoke(loop.look_up, loop)
            loop.controlling = loop.continuous
    served = traced(group, Passage.OBSERVE, lanes)
    for lane, run in enumerate(group.runs):
        if not lanes >> lane & 1:
            continue
        if not served >> lane & 1:
            run.loop.placed = not (run.stale or run.lapsed)
            invoke(turns.measure_next, run)
            run.loop.placed = False
        run.unread = NO_STATION  # the passage has no outputs
        turns.t[first + lane] = run.stepper.t


@Routine
def take_turns(turns: Turns) -> int:
    for number, group in enumerate(turns.groups):
        first = number * turns.width
        stepping = 0
        observing = 0
        for lane, run in enumerate(group.runs):
            k = first + lane
            observing |= turns.observing[k] << lane
            if turns.stepping[k]:
                stepping |= 1 << lane
                copy(run.loop.residual, turns.residual[k])
                run.stale |= run.loop.continuous  # its command changes at once
                run.until = turns.until[k]
                run.step_budget = turns.chunk - run.steps % turns.chunk
                run.phase = Phase.ARRIVING.value
        if stepping or group.newcomers:
            invoke(turns.advance, group)
        for lane, run in enumerate(group.runs):
            if stepping >> lane & 1:
                turns.status[first + lane] = run.status
                turns.budget[first + lane] = run.step_budget
        _observe(turns, group, first, stepping | observing)
    return 1
