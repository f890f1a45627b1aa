"""One run's part in the time loop: steps that land on every control tick and output time, under error control."""

import enum
import math

from coop.kernel.constants import INSTANT
from coop.kernel.dynamics.delay import next_arrival, pass_jump, record, remember
from coop.kernel.integrate.closed_loop import LoopRecord
from coop.kernel.integrate.extrapolation import Extrapolator, note_trend
from coop.kernel.integrate.monitor import Monitor
from coop.kernel.integrate.readings import Readings
from coop.kernel.integrate.status import FOLDED, Status
from coop.kernel.integrate.stepper import Stepper
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Flag, Floats, Record, Table
from coop.kernel.jit.routine import invoke
from coop.kernel.math.scalars import maximum
from coop.kernel.math.vectors import copy

SHORTEST_STEP = 1e-10
RETRY = 0.25  # of a step that left the law's domain
SHORTEST_RETRY = 1e-8  # s: a law that fails within a step this short fails on the motion itself
YOUNG = 20
FAR_OFF = 4.0  # steps, and tolerances: a near miss is not blamed on a young Jacobian
OVERSHOOT = 2.0  # a run may swing to so many times an error that its start or its reference has made
LONGEST_REST = 64  # steps without extrapolation, after several forecasts have missed
SPEED_LIMIT = 1e5  # m/s or rad/s: a joint this fast has run away, whatever the object does


class Clock(Record):
    """Rings at offset + count · period, or at the `times` if there are any, `rings` times in all."""

    times: Floats
    offset: float
    period: float
    count: int
    rings: int


class Trace(Record):
    """The run at evenly spaced instants."""

    clock: Clock
    errors: Table  # e, then ė
    states: Table  # x


class Phase(enum.IntEnum):
    STOPPED = 0
    ARRIVING = 1  # at the end of a step
    ARRIVED = 2  # there, and the loop has been evaluated and watched too
    STEPPING = 3


class Run(Record):
    phase: int
    status: int  # why it has stopped
    loop: LoopRecord
    stepper: Stepper
    monitor: Monitor
    readings: Readings  # only in a loop that is closed from outside
    tick: Clock  # of a sampled controller
    arrival: Clock  # of its delayed commands
    draw: Clock  # of new noise
    corner: Clock  # of an input that is given in advance
    output: Clock
    opening: Clock  # of the first steps, which stay within the fastest time constant
    trace: Trace
    watching: bool  # at every step; if not, only at the trace's instants
    saving: bool
    duration: float
    until: float  # pause here, before anything that happens at this time
    step_budget: int  # or after this many steps
    adaptive: bool
    extrapolating: Flag  # whether each step first tries the cheap way
    extrapolator: Extrapolator
    longest_step: float
    shortest_step: float  # one as short as this stands whatever its error, since contact can switch in an instant
    next_step: float
    target: float  # the next event
    ticking: bool  # whether the controller ticks at the present instant
    arriving: Floats  # the delayed command from the end of a leap on
    stale: bool  # whether the loop must be evaluated again at the present state
    lapsed: bool  # whether traced code made the last evaluation, and so has left the `Work` fields out of date
    unread: int  # the Station that still holds the `Output` and `Kept` fields of that evaluation, or −1
    after_event: bool  # whether a push, a grasp or the reference has just changed, so that the command may jump
    steps: int
    retries: int  # trial steps that left the law's domain
    max_distance: float
    max_angle: float
    top_speed: float  # of any joint, after the last step


@inlined
def next_ring(clock: Clock) -> float:
    if clock.count >= clock.rings:
        return math.inf
    return clock.times[clock.count] if len(clock.times) else clock.offset + clock.count * clock.period


@inlined
def is_due(clock: Clock, t: float) -> bool:
    return next_ring(clock) <= t + INSTANT


@inlined
def rings(clock: Clock, t: float) -> bool:
    due = is_due(clock, t)
    clock.count += due
    return due


@inlined
def stop(run: Run, status: Status) -> None:
    run.phase = Phase.STOPPED.value
    run.status = status.value


@inlined
def pauses_at(run: Run, t: float) -> bool:
    return run.until - INSTANT <= t < run.duration - INSTANT


@inlined
def take_arrival(run: Run, t: float, command: Floats) -> None:
    """Replace a command by the delayed one that is due, if one is."""
    line = run.loop.line
    if is_due(run.arrival, t):
        copy(command, line.commands[run.arrival.count % len(line.times)])


@inlined
def foresee_noise(run: Run, t: float) -> None:
    if is_due(run.draw, t):
        run.loop.sensors.draw = run.draw.count % len(run.loop.sensors.noise)


@kernel
def ring_clocks(run: Run) -> bool:
    """Do what is due at the present time. Returns whether the loop must then be evaluated."""
    loop = run.loop
    t = run.stepper.t
    changed = pass_jump(loop.line, t)
    foresee_noise(run, t)
    changed |= rings(run.draw, t)
    take_arrival(run, t, loop.actuators.demand)
    changed |= rings(run.arrival, t)
    loop.t = t
    if loop.next_exchange <= t + INSTANT:
        run.stale = True
        copy(loop.x, run.stepper.x)
        if not invoke(loop.exchange, loop.law_call):
            stop(run, Status.LAW_FAILED)
            return False
    rings(run.corner, t)
    rings(run.opening, t)
    run.ticking = rings(run.tick, t)
    return changed or run.ticking or run.stale


@kernel
def send_command(run: Run) -> None:
    """Once the loop is evaluated at the present time, put its command on the way."""
    loop = run.loop
    if loop.line.delay > 0.0 and loop.continuous:
        record(loop.line, loop.t, loop.context.command, run.after_event)
        run.after_event = False
    elif loop.line.delay > 0.0 and run.ticking:
        remember(loop.line, loop.t, loop.context.command)


@kernel
def check_limits(run: Run) -> Status:
    monitor = run.monitor
    plant = run.loop.plant
    too_far = monitor.distance > max(run.max_distance, OVERSHOOT * monitor.excused_distance.most)
    if too_far or monitor.angle > max(run.max_angle, OVERSHOOT * monitor.excused_angle.most):
        return Status.ERROR_LIMIT
    for beam in plant.beams:
        if beam.largest > FOLDED * beam.places[len(beam.weights)]:
            return Status.BENT
    if run.top_speed > SPEED_LIMIT:
        return Status.RUNAWAY
    return Status.FINISHED if run.stepper.t >= run.duration - INSTANT else Status.PAUSED


@kernel
def add_to_trace(run: Run) -> None:
    trace = run.trace
    errors = trace.errors[trace.clock.count]
    size = len(run.monitor.error)
    copy(trace.states[trace.clock.count], run.stepper.x)
    copy(errors[:size], run.monitor.error)
    copy(errors[size:], run.monitor.error_rate)
    trace.clock.count += 1


@kernel
def aim(run: Run) -> None:
    """Choose the next step, one of equal steps to the next event."""
    stepper = run.stepper
    target = min(run.until, next_arrival(run.loop.line), run.loop.next_exchange)
    for clock in (run.tick, run.arrival, run.draw, run.corner, run.output, run.opening, run.trace.clock):
        target = min(target, next_ring(clock))
    run.target = stepper.end = target
    stepper.h = target - stepper.t
    longest = min(run.next_step, run.longest_step)
    if stepper.h > longest * (1.0 + 1e-6):
        stepper.h /= math.ceil(stepper.h / longest - 1e-6)
        stepper.end = stepper.t + stepper.h


@kernel
def note_forecast(forecast: Extrapolator, good: bool) -> None:
    forecast.misses = 0 if good else forecast.misses + 1
    forecast.rest = min(forecast.misses * forecast.misses, LONGEST_REST)


@kernel
def retry_shorter(run: Run) -> None:
    """After a step in which the law has failed."""
    stepper = run.stepper
    if not run.adaptive or stepper.h <= SHORTEST_RETRY:
        stop(run, Status.LAW_FAILED)
        return
    run.next_step = RETRY * stepper.h
    run.retries += 1
    if stepper.jacobian_age > 0:
        stepper.jacobian_age = -1


@kernel
def control_error(run: Run) -> bool:
    """Choose the length of the next step, from this one's error. Returns whether this one stands."""
    stepper = run.stepper
    if not run.adaptive:
        if stepper.error == math.inf:
            stop(run, Status.NOT_FINITE)
        return stepper.error != math.inf
    change = min(max(0.9 * (stepper.error + 1e-30) ** stepper.error_exponent, 0.1), 4.0)
    if 1.0 < stepper.error < math.inf and stepper.h <= run.shortest_step:
        return True
    if stepper.error <= 1.0:
        if change < 1.0 or (change > 1.3 and stepper.h * change > run.next_step):
            run.next_step = max(stepper.h * change, 0.99 * run.shortest_step)
        return True
    run.next_step = max(stepper.h * change, min(0.99 * run.shortest_step, 0.9 * stepper.h))
    if stepper.jacobian_age > YOUNG or (stepper.jacobian_age > 0 and stepper.error > FAR_OFF):
        stepper.jacobian_age = -1
    if run.next_step < SHORTEST_STEP:
        stop(run, Status.STALLED)
    return False


@kernel
def take_state(run: Run) -> None:
    """That of a step which stands."""
    if run.extrapolating:
        note_trend(run.extrapolator)
    loop = run.loop
    copy(run.stepper.x, loop.x)
    top_speed = 0.0
    for i in range(len(loop.plant.v)):
        top_speed = maximum(top_speed, abs(loop.x[loop.at.v + i]))
    run.top_speed = top_speed


@kernel
def end_step(run: Run) -> None:
    """After `take_state`."""
    stepper = run.stepper
    loop = run.loop
    stepper.t = stepper.end
    if loop.line.delay > 0.0 and loop.continuous and stepper.ends_evaluated:
        record(loop.line, stepper.t, loop.context.command, False)
    stepper.jacobian_age += 1
    run.stale = not stepper.ends_evaluated
    run.steps += 1
    run.step_budget -= 1
    run.phase = Phase.ARRIVING.value
    if not run.step_budget or (loop.touching and loop.contacts.lost):
        stop(run, Status.PAUSED)
