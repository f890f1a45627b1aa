"""The time loop, over a group of runs. Each has its own time and step, and one run is a group of one.

In a round, each run does what is due at its instant and tries one step. Runs that come to the same passage go through
its traced code together; the general kernel serves the rest. A set of runs is an int, with a bit for each lane.
"""

from coop.kernel.constants import INSTANT
from coop.kernel.control.reference import seek_reference
from coop.kernel.integrate import run as one
from coop.kernel.integrate.closed_loop import derivative
from coop.kernel.integrate.lanes import Station, attempt, read_out, unseat
from coop.kernel.integrate.passages import Passage
from coop.kernel.integrate.run import Phase, Run
from coop.kernel.integrate.status import Status
from coop.kernel.integrate.stepper import estimate_error, move_to_stage
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Flag, Record
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.vectors import copy

MOST_STAGES = 7
NO_STATION = -1


class Group(Record):
    runs: list[Run]
    stations: list[Station]  # by Passage
    waits_for_all: Flag  # as for loops that are closed from outside; or else `advance` returns once any run has stopped
    newcomers: int  # the lanes whose runs Python has had in hand since the last call
    # The two routines below, which are compiled once, and their arguments
    go_through: Routine
    read_lane: Routine
    passage: int
    lanes: int
    lane: int


@Routine
def read_lane(group: Group) -> int:
    read_out(group.stations[group.passage], group.lane)
    return 1


@Routine
def go_through(group: Group) -> int:
    lanes = attempt(group.stations[group.passage], group.lanes)
    for lane, run in enumerate(group.runs):
        if lanes >> lane & 1:
            run.lapsed = True
            run.unread = group.passage
        elif group.lanes >> lane & 1 and run.unread == group.passage:
            run.unread = NO_STATION
    return lanes


@inlined
def traced(group: Group, passage: Passage, lanes: int) -> int:
    """Returns those of the lanes that its traced code has served."""
    if not lanes:
        return 0
    group.passage = passage.value
    group.lanes = lanes
    return invoke(group.go_through, group)


@inlined
def by_general_kernel(run: Run) -> None:
    run.lapsed = False
    run.unread = NO_STATION


@kernel
def fetch_outputs(group: Group, lane: int) -> None:
    run = group.runs[lane]
    if run.unread != NO_STATION:
        group.passage = run.unread
        group.lane = lane
        invoke(group.read_lane, group)
        run.unread = NO_STATION


@kernel
def _release(group: Group, lanes: int) -> None:
    """Bring home the Kept numbers of runs that are not to leap again."""
    station = group.stations[Passage.LEAP.value]
    for lane in range(len(group.runs)):
        if (lanes & station.keeping) >> lane & 1:
            fetch_outputs(group, lane)
    station.keeping &= ~lanes


@kernel
def _observe(group: Group, lane: int, watched: bool) -> None:
    """Watch and save the instant that a run is evaluated at, and stop it if it has reached a limit or its end."""
    run = group.runs[lane]
    t = run.stepper.t
    is_traced = one.is_due(run.trace.clock, t)
    if not watched and (run.watching or is_traced):
        fetch_outputs(group, lane)
        seek_reference(run.loop.context.reference, t)
        if not invoke(run.monitor.watch, run.monitor):
            one.stop(run, Status.NOT_FINITE)
            return
    status = one.check_limits(run)
    if (one.rings(run.output, t) or status != Status.PAUSED) and run.saving:
        fetch_outputs(group, lane)
        invoke(run.monitor.save, run.monitor)
    if is_traced:
        fetch_outputs(group, lane)
        one.add_to_trace(run)
    run.phase = Phase.STEPPING.value
    if status != Status.PAUSED:
        one.stop(run, status)


@kernel
def _arrive(group: Group) -> None:
    """Do what is due in each run that is at the end of a step."""
    due = 0
    asking = 0
    for lane, run in enumerate(group.runs):
        if run.phase == Phase.ARRIVED:
            one.ring_clocks(run)
        elif run.phase == Phase.ARRIVING and one.pauses_at(run, run.stepper.t):
            one.stop(run, Status.PAUSED)
        elif run.phase == Phase.ARRIVING and one.ring_clocks(run):
            loop = run.loop
            loop.controlling = loop.continuous or run.ticking
            copy(loop.x, run.stepper.x)
            invoke(loop.look_up, loop)
            due |= 1 << lane
            asking |= loop.controlling << lane
    served = traced(group, Passage.ARRIVE, asking)
    for lane, run in enumerate(group.runs):
        if run.phase != Phase.ARRIVING and run.phase != Phase.ARRIVED:
            continue
        loop = run.loop
        watched = run.phase == Phase.ARRIVED or served >> lane & 1 != 0
        answered = 1
        if due >> lane & 1 and not watched:
            loop.placed = not (run.stale or run.lapsed)
            answered = invoke(loop.respond, loop)
            loop.placed = False
            by_general_kernel(run)
        loop.controlling = loop.continuous
        run.stale = False
        if not answered:
            one.stop(run, Status.LAW_FAILED)
            continue
        if not watched:
            copy(run.stepper.rate, loop.rate)
        one.send_command(run)
        _observe(group, lane, watched)


@kernel
def _may_leap(run: Run) -> bool:
    """Whether its step ends on a tick, with nothing between the two that the traced code lacks."""
    t = run.stepper.end
    goes_on = run.step_budget > 1 and not one.pauses_at(run, t)
    return goes_on and one.is_due(run.tick, t) and run.loop.next_exchange > t + INSTANT


@kernel
def _extrapolate(group: Group, lanes: int) -> int:
    """Try the step with one evaluation. Returns the lanes in which it stands."""
    leaping = 0
    for lane, run in enumerate(group.runs):
        if lanes >> lane & 1:
            loop = run.loop
            loop.t = run.stepper.end
            if _may_leap(run):
                leaping |= 1 << lane
                loop.controlling = True
                one.foresee_noise(run, loop.t)
                if loop.line.written:
                    copy(run.arriving, loop.actuators.demand)
                    one.take_arrival(run, loop.t, run.arriving)
            invoke(loop.look_up, loop)
            loop.controlling = False
    _release(group, ~leaping)
    leapt = traced(group, Passage.LEAP, leaping)
    good = leapt | traced(group, Passage.EXTRAPOLATE, lanes & ~leapt)
    for lane, run in enumerate(group.runs):
        if not lanes >> lane & 1:
            continue
        if not good >> lane & 1:
            good |= invoke(run.extrapolator.attempt, run.extrapolator) << lane
            by_general_kernel(run)
        one.note_forecast(run.extrapolator, good >> lane & 1 != 0)
        if leapt >> lane & 1:
            one.end_step(run)
            run.phase = Phase.ARRIVED.value
        elif good >> lane & 1:
            one.take_state(run)
            one.end_step(run)
    return good


@kernel
def _runge_kutta(group: Group, lanes: int) -> int:
    """Try an explicit step. Returns the lanes in which the law has answered at every stage."""
    for stage in range(1, MOST_STAGES):
        wanted = 0
        for lane, run in enumerate(group.runs):
            stepper = run.stepper
            if lanes >> lane & 1 and stage < len(stepper.c):
                copy(stepper.stages[stage - 1], stepper.rate if stage == 1 else run.loop.rate)
                move_to_stage(stepper, stage)
                if stage < len(stepper.c) - 1 or stepper.ends_evaluated:
                    invoke(run.loop.look_up, run.loop)
                    wanted |= 1 << lane
        wanted &= ~traced(group, Passage.EVALUATE, wanted)
        for lane, run in enumerate(group.runs):
            if wanted >> lane & 1:
                by_general_kernel(run)
                if not invoke(run.loop.respond, run.loop):
                    lanes ^= 1 << lane
    for lane, run in enumerate(group.runs):
        if lanes >> lane & 1:
            copy(run.stepper.stages[-1], run.loop.rate)
            estimate_error(run.stepper)
    return lanes


@kernel
def _try_steps(group: Group) -> None:
    stepping = 0
    forecasting = 0
    implicit = 0
    for lane, run in enumerate(group.runs):
        if run.phase == Phase.STEPPING:
            one.aim(run)
            stepping |= 1 << lane
            implicit |= run.stepper.implicit << lane
            if run.extrapolating and run.extrapolator.rest:
                run.extrapolator.rest -= 1
            elif run.extrapolating:
                forecasting |= 1 << lane
    stepping &= ~_extrapolate(group, forecasting)
    if not stepping:
        return
    answered = _runge_kutta(group, stepping & ~implicit)
    for lane, run in enumerate(group.runs):
        if not stepping >> lane & 1:
            continue
        if run.stepper.implicit:
            by_general_kernel(run)
            answered |= invoke(run.stepper.implicit_step, run.stepper) << lane
        if not answered >> lane & 1:
            one.retry_shorter(run)
        elif one.control_error(run):
            one.take_state(run)
            one.end_step(run)


@kernel
def _count_going(group: Group) -> int:
    count = 0
    for run in group.runs:
        count += run.phase != Phase.STOPPED
    return count


@kernel
def _unseat_newcomers(group: Group) -> None:
    for station in group.stations:
        for lane in range(len(group.runs)):
            if group.newcomers >> lane & 1:
                unseat(station, lane)
    group.newcomers = 0


@kernel
def _is_evaluated_anew(run: Run) -> bool:
    """Whether a run that has paused in a loop that is closed from outside will have no use for its last outputs."""
    if run.unread == NO_STATION or run.unread == Passage.LEAP or run.status != Status.PAUSED:
        return False
    return run.loop.continuous or one.is_due(run.tick, run.stepper.t)


@Routine
def advance(group: Group) -> int:
    """Each run that has stopped has a `status`. The others go on from where they are at the next call."""
    _unseat_newcomers(group)
    fewest = 1 if group.waits_for_all else max(_count_going(group), 1)
    while _count_going(group) >= fewest:
        _arrive(group)
        _try_steps(group)
    for lane, run in enumerate(group.runs):
        if group.waits_for_all and _is_evaluated_anew(run):
            run.unread = NO_STATION
        fetch_outputs(group, lane)
    group.stations[Passage.LEAP.value].keeping = 0
    return 1


@Routine
def catch_up(run: Run) -> int:
    """Bring the `Work` fields up to date after traced code, for whoever reads the records. It changes no step."""
    loop = run.loop
    if run.lapsed:
        kept = loop.kept[0]
        copy(kept, loop.rate)
        derivative(loop)
        copy(loop.rate, kept)
        by_general_kernel(run)
    return 1
