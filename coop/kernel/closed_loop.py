"""The closed loop as a differential equation, ẋ = f(t, x).

x holds q and v; then the object's position, quaternion and twist; the beams' modes and their rates; the wrench
sensors; and the controller's state.
"""

import math

from coop.kernel.actuation import DelayLine, Drives, actuate, copy, recall
from coop.kernel.belief import Belief, measure_error
from coop.kernel.compiler import Routine, invoke, kernel
from coop.kernel.record import Floats, Record, Table
from coop.kernel.rotations import from_quaternion
from coop.kernel.system import System, update_load, update_robots
from coop.kernel.vectors import compose, cross, read_spatial, read_vector, write_spatial, write_vector


class LawCall(Record):
    """Stands for the record that a law's routine takes, whose fields only that law knows."""


class Sensors(Record):
    start: int  # of the wrench sensors in x
    bandwidth: float  # 1/s; zero if no law reads them, and then they have no state
    noise: Table  # a row for each draw: q, v, position, rotation, twist, wrenches. Empty without noise
    draw: int


class ClosedLoop(Record):
    t: float
    x: Floats
    rate: Floats
    first_mode: int  # in x
    derivative: Routine
    plant: System
    forward_dynamics: Routine
    drives: Drives
    sensors: Sensors
    belief: Belief
    own_model: bool  # false where the controller's robots equal the plant's, and so need no second evaluation
    law: Routine
    law_call: LawCall
    controlling: bool  # whether this evaluation asks the law, or holds its last command
    placed: bool  # the plant's records are at `x` already, and only the torque is new
    continuous: bool
    line: DelayLine


@kernel
def _place(loop: ClosedLoop) -> None:
    plant, x, n = loop.plant, loop.x, len(loop.plant.q)
    for i in range(n):
        plant.q[i], plant.v[i] = x[i], x[n + i]
    for i in range(len(plant.modes)):
        plant.modes[i], plant.mode_rates[i] = x[loop.first_mode + i], x[loop.first_mode + len(plant.modes) + i]
    update_robots(plant)
    if plant.has_load:
        plant.load.position = read_vector(x, 2 * n)
        plant.load.rotation = from_quaternion(read_vector(x, 2 * n + 3), x[2 * n + 6])
        plant.load.twist = read_spatial(x, 2 * n + 7)
        update_load(plant)


@kernel
def _add_noise(belief: Belief, noise: Floats) -> None:
    model, n = belief.system, len(belief.system.q)
    for i in range(n):
        model.q[i] += noise[i]
        model.v[i] += noise[n + i]
    load = model.load
    load.position = load.position + read_vector(noise, 2 * n)
    load.rotation = compose(from_quaternion(read_vector(noise, 2 * n + 3), 2.0), load.rotation)
    load.twist = load.twist + read_spatial(noise, 2 * n + 6)
    for i in range(len(belief.measured_wrench)):
        belief.measured_wrench[i] += noise[2 * n + 12 + i]


@kernel
def follow_reference(belief: Belief, t: float) -> None:
    if belief.trajectory.t != t:
        belief.trajectory.t = t
        invoke(belief.trajectory.follow, belief.trajectory)


@kernel
def _measure(loop: ClosedLoop) -> None:
    belief, plant, model, sensors = loop.belief, loop.plant, loop.belief.system, loop.sensors
    belief.t, belief.revision = loop.t, belief.revision + 1
    model.load.position, model.load.rotation = plant.load.position, plant.load.rotation
    model.load.twist = plant.load.twist
    if sensors.bandwidth > 0.0:
        for i in range(len(belief.measured_wrench)):
            belief.measured_wrench[i] = loop.x[sensors.start + i]
    for i in range(len(belief.state)):
        belief.state[i] = loop.x[len(loop.x) - len(belief.state) + i]
    if loop.own_model:
        copy(model.q, plant.q)
        copy(model.v, plant.v)
        if len(sensors.noise):
            _add_noise(belief, sensors.noise[sensors.draw])
        update_robots(model)
    update_load(model)
    follow_reference(belief, loop.t)
    measure_error(model, belief.trajectory, belief.error, belief.error_rate)


@kernel
def _write_rate(loop: ClosedLoop) -> None:
    plant, x, rate, sensors, n = loop.plant, loop.x, loop.rate, loop.sensors, len(loop.plant.q)
    for i in range(n):
        rate[i], rate[n + i] = plant.v[i], plant.a[i]
    for i in range(len(plant.modes)):
        at = loop.first_mode + i
        rate[at], rate[at + len(plant.modes)] = plant.mode_rates[i], plant.mode_accelerations[i]
    if plant.has_load:
        v, w, omega = read_vector(x, 2 * n + 3), x[2 * n + 6], plant.load.twist.angular
        write_vector(rate, 2 * n, plant.load.twist.linear)
        write_vector(rate, 2 * n + 3, (omega * w + cross(omega, v)) * 0.5)
        rate[2 * n + 6] = -0.5 * (omega @ v)
        write_spatial(rate, 2 * n + 7, plant.load.acceleration)
    if sensors.bandwidth > 0.0:
        for i, grasp in enumerate(plant.grasps):
            at = sensors.start + 6 * i
            write_spatial(rate, at, (grasp.wrench - read_spatial(x, at)) * sensors.bandwidth)
    for i in range(len(loop.belief.state_rate)):
        rate[len(rate) - len(loop.belief.state_rate) + i] = loop.belief.state_rate[i]


@kernel
def _size(x: Floats) -> float:
    total = 0.0
    for value in x:
        total += abs(value)
    return total


@Routine
def derivative(loop: ClosedLoop) -> int:
    """`rate` from `t` and `x`. Every record is left describing that instant. Returns 0 if the law failed."""
    if not loop.placed:
        _place(loop)
    if loop.controlling:
        _measure(loop)
        answered = invoke(loop.law, loop.law_call)
        if not (answered and math.isfinite(_size(loop.belief.command) + _size(loop.belief.state_rate))):
            if _size(loop.x) < 1e12:
                return 0
            loop.belief.command[0] = math.nan  # the state had run away, which is not the law's fault
        if loop.line.delay == 0.0 or not loop.line.written:
            copy(loop.drives.demand, loop.belief.command)
    if loop.continuous and loop.line.written:
        recall(loop.line, loop.t, loop.drives.demand)
    actuate(loop.drives, loop.plant)
    invoke(loop.forward_dynamics, loop.plant)
    _write_rate(loop)
    return 1
