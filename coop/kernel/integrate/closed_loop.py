"""The closed loop as a differential equation, ẋ = f(t, x)."""

import math

import numpy as np

from coop.kernel.constants import INSTANT
from coop.kernel.control.context import Context, measure_error
from coop.kernel.control.reference import follow_reference, seek_reference
from coop.kernel.dynamics.actuation import Actuators, actuate
from coop.kernel.dynamics.contact.dynamics import Contacts
from coop.kernel.dynamics.delay import DelayLine, recall
from coop.kernel.dynamics.drives import Drives
from coop.kernel.dynamics.odometry import add_odometry_error, turn_wrenches, update_odometer
from coop.kernel.dynamics.pushes import Pushes, apply_pushes
from coop.kernel.dynamics.system import System, update_body, update_robots
from coop.kernel.integrate.effects import Effects, take_state, tell
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.memory import constant
from coop.kernel.jit.record import Fixed, Flag, Floats, Index, Kept, Record, Table, Work
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.polynomial import evaluate
from coop.kernel.math.rotations import from_quaternion
from coop.kernel.math.scalars import is_finite, likely
from coop.kernel.math.vectors import compose, copy, cross, read_spatial, read_vector, write_spatial, write_vector

NO_NOISE = constant(np.zeros((0, 0)))
RUN_AWAY = 1e12  # the size of x


class LawCall(Record):
    """Stands for the record that a law's routine takes, whose fields only that law knows."""


class Offsets(Record):
    """Where each block of the Layout begins in x."""

    q: Index
    v: Index
    position: Index
    quaternion: Index
    twist: Index
    modes: Index
    mode_rates: Index
    deflections: Index
    deflection_rates: Index
    torques: Index
    integrals: Index
    odometry: Index
    effects: Index
    sensors: Index
    law: Index


class Sensors(Record):
    bandwidth: Fixed[float]  # 1/s; zero if no law reads them, and then they have no state
    noise: Table  # a row for each draw: q, v, position, rotation, twist, wrenches and odometry. Empty without noise
    draw: int
    drawn: Floats  # that row


class Transfer(Record):
    """How the load passes between a support and the arms. Between two `times`, each value changes along a cubic."""

    times: Floats  # empty if it never does
    values: Table  # the context's `supported` and `relaxed`, and then the share of each grasp


class LoopRecord(Record):
    t: float
    x: Kept[Floats]
    rate: Kept[Floats]
    at: Offsets
    look_up: Routine
    respond: Routine  # `rate`, from what was looked up
    respond_at_once: Routine  # the same, unless `respond` allows for a short delay
    plant: System
    forward_dynamics: Routine
    touching: Flag  # whether it has `contacts`
    contacts: Contacts
    transfer: Transfer
    actuators: Actuators
    driven: Flag  # whether it has `drives`
    drives: Drives
    sensors: Sensors
    pushes: Pushes
    affected: Flag  # whether it has `effects`
    effects: Effects
    context: Context
    own_robots: Flag  # false where the controller's robots equal the plant's, and so need no second evaluation
    law: Routine
    law_call: LawCall
    residual: Floats  # added to the law's command; usually empty
    controlling: bool  # whether this evaluation asks the law, or holds its last command
    placed: Work[bool]  # the plant's records are at `x` already, and only the torque is new
    continuous: Flag
    line: DelayLine
    delayed: bool  # whether the motors get an earlier command
    exchange: Routine  # of a network's messages; it takes `law_call`
    next_exchange: float  # infinite if there is none
    # For `respond_with_short_delay`
    short_delay: float
    kept: Table


@kernel
def place(loop: LoopRecord) -> None:
    """Put the plant at `x`."""
    plant = loop.plant
    x = loop.x
    at = loop.at
    for i in range(len(plant.q)):
        plant.q[i] = x[at.q + i]
        plant.v[i] = x[at.v + i]
    for i in range(len(plant.modes)):
        plant.modes[i] = x[at.modes + i]
        plant.mode_rates[i] = x[at.mode_rates + i]
    update_robots(plant)
    if plant.has_object:
        plant.body.position = read_vector(x, at.position)
        plant.body.rotation = from_quaternion(read_vector(x, at.quaternion), x[at.quaternion + 3])
        plant.body.twist = read_spatial(x, at.twist)
        update_body(plant)


@kernel
def _add_noise(context: Context, noise: Floats) -> None:
    model = context.system
    body = model.body
    n = len(model.q)
    for i in range(n):
        model.q[i] += noise[i]
        model.v[i] += noise[n + i]
    body.position = body.position + read_vector(noise, 2 * n)
    body.rotation = compose(from_quaternion(read_vector(noise, 2 * n + 3), 2.0), body.rotation)
    body.twist = body.twist + read_spatial(noise, 2 * n + 6)
    for i in range(len(context.measured_wrench)):
        context.measured_wrench[i] += noise[2 * n + 12 + i]


@kernel
def _update_odometers(loop: LoopRecord) -> None:
    for odometer in loop.drives.odometers:
        update_odometer(odometer, loop.sensors.drawn, len(loop.sensors.noise) > 0)


@kernel
def _transfer_load(loop: LoopRecord) -> None:
    times = loop.transfer.times
    values = loop.transfer.values
    context = loop.context
    k = 0
    while k < len(times) - 2 and times[k + 1] <= loop.t + INSTANT:
        k += 1
    u = min(max((loop.t - times[k]) / (times[k + 1] - times[k]), 0.0), 1.0)
    before = values[k]
    after = values[k + 1]
    weight = u * u * (3.0 - 2.0 * u)
    context.helpers.supported = before[0] + (after[0] - before[0]) * weight
    context.helpers.relaxed = before[1] + (after[1] - before[1]) * weight
    for i, grasp in enumerate(context.system.grasps):
        grasp.share = loop.plant.grasps[i].share = before[2 + i] + (after[2 + i] - before[2 + i]) * weight


@Routine
def look_up(loop: LoopRecord) -> int:
    """All that is read from a table or a formula at `t`. No trace has this part, which is all branches."""
    context = loop.context
    if loop.controlling:
        seek_reference(context.reference, loop.t)
        if context.scheduled:
            evaluate(context.schedule, loop.t)
        if len(loop.sensors.noise):
            copy(loop.sensors.drawn, loop.sensors.noise[loop.sensors.draw])
        if len(loop.transfer.times):
            _transfer_load(loop)
    if loop.actuators.planned:
        evaluate(loop.actuators.plan, loop.t)
    loop.delayed = loop.line.written > 0
    if loop.continuous and loop.delayed:
        recall(loop.line, loop.t, loop.actuators.demand)
    if loop.pushes.acting:
        loop.pushes.formulas.t = loop.t
        invoke(loop.pushes.look_up, loop.pushes)
    if loop.affected:
        loop.effects.t = loop.t
        invoke(loop.effects.look_up, loop.effects)
    return 1


@kernel
def sense_effects(loop: LoopRecord, is_measuring: bool) -> int:
    """Before `measure`. Returns 0 if an effect failed."""
    if not loop.affected:
        return 1
    effects = loop.effects
    take_state(effects, loop.x[loop.at.effects :], loop.x[loop.at.sensors : loop.at.law])
    if len(effects.senses) and (is_measuring or effects.always_sensing):
        return invoke(effects.sense, effects)
    return 1


@kernel
def measure(loop: LoopRecord) -> None:
    """Bring the context up to date with the plant, as the sensors see it."""
    context = loop.context
    plant = loop.plant
    model = loop.context.system
    sensors = loop.sensors
    context.t = loop.t
    context.has_matrices = False
    context.has_rates = False
    context.has_coupling = False
    model.body.position = plant.body.position
    model.body.rotation = plant.body.rotation
    model.body.twist = plant.body.twist
    if sensors.bandwidth > 0.0:
        copy(context.measured_wrench, loop.x[loop.at.sensors :])
    else:
        for i in range(len(context.measured_wrench)):
            context.measured_wrench[i] = 0.0
    for i in range(len(context.state)):
        context.state[i] = loop.x[loop.at.law + i]
    if loop.own_robots:
        copy(model.q, plant.q)
        copy(model.v, plant.v)
        if loop.affected and len(loop.effects.senses):
            tell(loop.effects, context)
        _update_odometers(loop)
        for odometer in loop.drives.odometers:
            add_odometry_error(odometer, model.q, model.v)
            turn_wrenches(odometer, context.measured_wrench)
        if len(sensors.noise):
            _add_noise(context, sensors.drawn)
        update_robots(model)
    update_body(model)
    follow_reference(context.reference)
    measure_error(model, context.reference, context.error, context.error_rate)


@kernel
def _write_rate(loop: LoopRecord) -> None:
    plant = loop.plant
    x = loop.x
    rate = loop.rate
    sensors = loop.sensors
    at = loop.at
    for i in range(len(plant.q)):
        rate[at.q + i] = plant.v[i]
        rate[at.v + i] = plant.a[i]
    for i in range(len(plant.modes)):
        rate[at.modes + i] = plant.mode_rates[i]
        rate[at.mode_rates + i] = plant.mode_accelerations[i]
    if plant.has_object:
        v = read_vector(x, at.quaternion)
        w = x[at.quaternion + 3]
        omega = plant.body.twist.angular
        write_vector(rate, at.position, plant.body.twist.linear)
        write_vector(rate, at.quaternion, (omega * w + cross(omega, v)) * 0.5)
        rate[at.quaternion + 3] = -0.5 * (omega @ v)
        write_spatial(rate, at.twist, plant.body.acceleration)
    if sensors.bandwidth > 0.0:
        for i, grasp in enumerate(plant.grasps):
            write_spatial(
                rate, at.sensors + 6 * i, (grasp.wrench - read_spatial(x, at.sensors + 6 * i)) * sensors.bandwidth
            )
    if loop.affected:
        for i in range(len(loop.effects.state_rate)):
            rate[at.effects + i] = loop.effects.state_rate[i]
    for i in range(len(loop.context.state_rate)):
        rate[at.law + i] = loop.context.state_rate[i]


@kernel
def _size(x: Floats) -> float:
    total = 0.0
    for value in x:
        total += abs(value)
    return total


@kernel
def _has_run_away(loop: LoopRecord) -> bool:
    """Then a failure is no fault of the law's, or of an effect's."""
    return not _size(loop.x) < RUN_AWAY


@Routine
def respond(loop: LoopRecord) -> int:
    """`rate` from `x`, after `look_up`. Every record is left describing that instant. Returns 0 if the law or an
    effect failed."""
    if not loop.placed:
        place(loop)
    if not sense_effects(loop, loop.controlling) and not _has_run_away(loop):
        return 0
    if loop.controlling:
        measure(loop)
        answered = invoke(loop.law, loop.law_call)
        if not (answered and likely(is_finite(_size(loop.context.command) + _size(loop.context.state_rate)))):
            if not _has_run_away(loop):
                return 0
            loop.context.command[0] = math.nan
        for i in range(len(loop.residual)):
            loop.context.command[i] += loop.residual[i]
        if not loop.delayed:
            copy(loop.actuators.demand, loop.context.command)
    if loop.driven:
        _update_odometers(loop)
        invoke(loop.drives.run_servos, loop.drives)
    actuate(loop.actuators, loop.plant, loop.t)
    if loop.driven:
        invoke(loop.drives.transmit, loop.drives)
    apply_pushes(loop.pushes, loop.plant)
    if loop.affected and not invoke(loop.effects.act, loop.effects):
        if not _has_run_away(loop):
            return 0
        loop.plant.force[0] = math.nan
    invoke(loop.forward_dynamics, loop.plant)
    if loop.touching:
        invoke(loop.contacts.solve, loop.contacts)
    if loop.driven:
        invoke(loop.drives.finish, loop.drives)
    _write_rate(loop)
    return 1


@inlined
def derivative(loop: LoopRecord) -> int:
    """`rate` from `t` and `x`. Returns 0 if the law failed."""
    invoke(loop.look_up, loop)
    return invoke(loop.respond, loop)


@inlined
def undelayed_derivative(loop: LoopRecord) -> int:
    """The same, with no allowance for a short delay."""
    invoke(loop.look_up, loop)
    return invoke(loop.respond_at_once, loop)
