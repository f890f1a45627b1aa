"""What is kept of a run: extremes over every step, the saved samples, and evenly spaced traces of the error."""

import math

from coop.kernel.control.context import measure_error
from coop.kernel.control.helpers import Redundancy
from coop.kernel.dynamics.payload import find_loads
from coop.kernel.dynamics.sharing import share_evenly
from coop.kernel.dynamics.system import Member, System, heading
from coop.kernel.dynamics.traction import wheel_speed, wheel_torque
from coop.kernel.integrate.closed_loop import LoopRecord, follow_reference
from coop.kernel.integrate.contact_log import ContactLog
from coop.kernel.integrate.metrics import Metrics, add_step
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Fixed, Flag, Floats, Index, Indices, Kept, Output, Record, Table
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.elementary import tanh
from coop.kernel.math.scalars import hypot, is_finite, likely, maximum, minimum, select, surely
from coop.kernel.math.vectors import (
    REST,
    Spatial,
    Vec3,
    copy,
    norm,
    plus_multiple,
    read_vector,
    wrench_from,
    write_spatial,
    write_vector,
)

SETTLING_BAND = 0.02  # of the largest error
SETTLING_FLOOR = 1e-9
TINY = 1e-300  # stands for a divisor that is zero
SHORTEST_LIFT = 1e-3  # m: a base that is lifted off the floor has a margin of at most minus this


class Watch(Record):
    """For each of several quantities: its largest value and when, and when it first passed its limit (NaN if never)."""

    limit: Fixed[Floats]
    peak: Kept[Floats]
    peak_time: Kept[Floats]
    passed: Kept[Floats]


class Excuse(Record):
    """The part of an error that the start or the reference has made, and that the plant has not made by moving away."""

    error: Kept[float]  # its size at the last step
    now: Kept[float]
    most: float


class Follower(Record):
    """A mimic joint, at gear · q[coordinate] + shift."""

    coordinate: Index
    gear: Fixed[float]
    shift: Fixed[float]


class Footprint(Record):
    """A convex polygon in the base's frame. A point p is inside where n · p ≤ d, for each edge's row (n, d)."""

    edges: Fixed[Table]  # none, if it is not known


class Samples(Record):
    count: int
    t: Floats
    q: Table
    v: Table
    a: Table
    tau: Table
    error: Table
    error_rate: Table
    object_position: Table
    object_quaternion: Table
    object_twist: Table
    object_acceleration: Table
    wrench: Table
    internal_wrench: Table
    grasp_gap: Table
    tip_margin: Table
    modes: Table
    mode_rates: Table
    tip_deflection: Table
    joint_deflection: Table
    odometry: Table
    signals: Table
    effect_signals: Table
    contact: Table


class Monitor(Record):
    loop: LoopRecord
    watch: Routine
    save: Routine
    brief: Flag  # whether it watches only the error, which can end a run that is to have no result
    error: Output[Floats]  # the true error, which noise does not touch
    error_rate: Output[Floats]
    distance: float  # its size in position, or the largest joint error
    angle: float
    t: float
    # Over every step
    max_distance: Kept[float]
    max_angle: Kept[float]
    excused_distance: Excuse
    excused_angle: Excuse
    metrics: Metrics
    settling_time: Kept[float]
    late_start: Fixed[float]  # of the run's last tenth, which decides whether it is on target
    late_error: Kept[Floats]  # the largest since then: the distance and the angle, or with no object each joint's error
    bases: Indices  # the x coordinate of each mobile base
    base_force_square: Kept[float]  # the largest that the motors of any of them gave, in the plane
    upper: Watch  # q, for each coordinate and then for each of `followers`
    lower: Watch  # −q
    speed: Watch
    followers: list[Follower]
    bounded: Indices  # the coordinates that have a limit of acceleration
    acceleration: Watch  # for each of those
    torque: Watch  # |τ| as the motors give it, for each coordinate
    dry_friction: Fixed[Floats]  # of each coordinate, where the limits allow for it but the plant lacks it; or empty
    demand: Watch  # what is held against the limit: that, or under saturation what is asked, with the dry friction
    uneven: Indices  # the coordinates whose range of torque is not symmetric
    upper_torque: Watch  # the demand for each of those, with its sign
    lower_torque: Watch  # minus that
    base_speed: Watch  # for each robot, if its base has any limit
    base_acceleration: Watch
    base_force: Watch  # this and the two torques are demands
    base_yaw_speed: Watch
    base_yaw_acceleration: Watch
    base_yaw_torque: Watch
    base_wheel_speed: Watch
    base_wheel_torque: Watch
    gap: Watch  # for each grasp
    grasp_force: Watch
    internal_force: Watch
    payload: Watch  # the load that the arm bears. This and the next three leave out rigid impacts
    gripper_force: Watch
    gripper_torque: Watch
    object_force: Watch  # the internal one
    tipping: Watch  # for each robot, minus its tip-over margin
    bending: Watch  # for each beam, its largest deflection
    peak_deflection: float  # of any tip
    footprints: list[Footprint]
    margins: Output[Floats]
    contact: ContactLog  # it has no readings if nothing can touch
    # Over the saved samples
    singularity: Watch  # minus the smallest singular value, where it is past the limit
    redundancies: list[Redundancy]
    signals: Floats
    samples: Samples


@inlined
def _note(watch: Watch, i: int, value: float, t: float) -> None:
    peak = watch.peak[i]
    if surely(value <= peak):
        return
    passes = (value > watch.limit[i]) & (watch.limit[i] >= peak)
    watch.passed[i] = select(passes, t, watch.passed[i])
    watch.peak_time[i] = select(value > peak, t, watch.peak_time[i])
    watch.peak[i] = maximum(peak, value)


@kernel
def _tip_margin(member: Member, edges: Table) -> float:
    """The distance from the centre of pressure under a base to the nearest edge of its footprint."""
    robot = member.robot
    ground = member.robot.support
    for grasp in member.grasps:
        ground = ground + wrench_from(grasp.wrench - grasp.tool.push, grasp.tool.position - robot.origin)
    for i in range(len(robot.q)):
        ground = plus_multiple(ground, robot.momentum[i], robot.a[i])
    c, s = heading(robot)
    x = -ground.angular.y / ground.linear.z
    y = ground.angular.x / ground.linear.z
    margin = math.inf
    lift = math.inf
    for k in range(len(edges)):
        margin = minimum(margin, edges[k, 2] - edges[k, 0] * (c * x + s * y) - edges[k, 1] * (c * y - s * x))
        lift = minimum(lift, maximum(edges[k, 2], SHORTEST_LIFT))
    return select(ground.linear.z <= 0.0, -lift, margin)


@inlined
def _excuse(excuse: Excuse, error: float, retreat: float) -> None:
    """In the last step, the plant has moved `retreat` further from its reference."""
    growth = maximum(error - excuse.error - maximum(retreat, 0.0), 0.0)
    excuse.error = error
    excuse.now = minimum(excuse.now + growth, error)
    excuse.most = maximum(excuse.most, excuse.now)


@kernel
def _watch_error(monitor: Monitor, plant: System, t: float) -> None:
    follow_reference(monitor.loop.context.reference)
    measure_error(plant, monitor.loop.context.reference, monitor.error, monitor.error_rate)
    step = t - monitor.t
    distance = 0.0
    approach = 0.0  # the plant's speed towards its reference
    if plant.has_object:
        shift = read_vector(monitor.error, 0)
        turn = read_vector(monitor.error, 3)
        distance = norm(shift)
        monitor.angle = norm(turn)
        approach = (shift @ plant.body.twist.linear) / maximum(distance, TINY)
        turning = (turn @ plant.body.twist.angular) / maximum(monitor.angle, TINY)
        _excuse(monitor.excused_angle, monitor.angle, -turning * step)
    else:
        for i, e in enumerate(monitor.error):
            approach = select(abs(e) > distance, select(e > 0.0, plant.v[i], -plant.v[i]), approach)
            distance = maximum(distance, abs(e))
    _excuse(monitor.excused_distance, distance, -approach * step)
    monitor.distance = monitor.metrics.distance.now = distance
    monitor.metrics.angle.now = monitor.angle
    monitor.max_distance = maximum(monitor.max_distance, distance)
    monitor.max_angle = maximum(monitor.max_angle, monitor.angle)
    band = maximum(SETTLING_BAND * maximum(monitor.max_distance, monitor.max_angle), SETTLING_FLOOR)
    monitor.settling_time = select(maximum(distance, monitor.angle) > band, t, monitor.settling_time)
    late = monitor.late_error
    weight = select(t >= monitor.late_start, 1.0, 0.0)
    if plant.has_object:
        late[0] = maximum(late[0], weight * distance)
        late[1] = maximum(late[1], weight * monitor.angle)
    else:
        for i in range(len(late)):
            late[i] = maximum(late[i], weight * abs(monitor.error[i]))


@kernel
def _watch_grasps(monitor: Monitor, plant: System, t: float) -> None:
    total = REST
    largest = 0.0
    for grasp in plant.grasps:
        total = total + wrench_from(grasp.wrench, grasp.lever)
    share_evenly(plant, total)
    find_loads(plant)
    for i, grasp in enumerate(plant.grasps):
        internal: Spatial = grasp.wrench - grasp.shared
        _note(monitor.gap, i, norm(grasp.gap.linear), t)
        _note(monitor.grasp_force, i, norm(grasp.wrench.linear), t)
        is_spring = grasp.compliant and not grasp.pad  # no impact passes through that
        if is_spring or not monitor.contact.impact:
            _note(monitor.payload, i, grasp.load, t)
            _note(monitor.gripper_force, i, norm(grasp.wrench.linear), t)
            _note(monitor.gripper_torque, i, norm(grasp.wrench.angular), t)
            _note(monitor.object_force, i, norm(internal.linear), t)
        _note(monitor.internal_force, i, norm(internal.linear), t)
        largest = maximum(largest, norm(internal.linear))
    monitor.metrics.internal_force.now = largest
    for i, member in enumerate(plant.members):
        if len(monitor.footprints[i].edges):
            monitor.margins[i] = _tip_margin(member, monitor.footprints[i].edges)
            if not monitor.contact.impact:
                _note(monitor.tipping, i, -monitor.margins[i], t)


@inlined
def _watch_joint(monitor: Monitor, i: int, q: float, v: float, t: float) -> None:
    _note(monitor.upper, i, q, t)
    _note(monitor.lower, i, -q, t)
    _note(monitor.speed, i, abs(v), t)


@inlined
def _rubbing(monitor: Monitor, i: int) -> float:
    """The torque that a coordinate would lose to the dry friction that is not simulated."""
    if not len(monitor.dry_friction):
        return 0.0
    return monitor.dry_friction[i] * tanh(monitor.loop.plant.v[i] / monitor.loop.actuators.slip_speed)


@inlined
def _demands(monitor: Monitor, i: int) -> tuple[float, float]:
    """The least and the most torque. As in a plan, friction counts only where it adds to the load."""
    actuators = monitor.loop.actuators
    torque = actuators.asked[i] if actuators.saturating else actuators.torque[i]
    rubbing = _rubbing(monitor, i)
    return torque + minimum(rubbing, 0.0), torque + maximum(rubbing, 0.0)


@kernel
def _watch_torques(monitor: Monitor, t: float) -> None:
    for i, torque in enumerate(monitor.loop.actuators.torque):
        least, most = _demands(monitor, i)
        _note(monitor.torque, i, abs(torque), t)
        _note(monitor.demand, i, maximum(abs(least), abs(most)), t)
    for k, coordinate in enumerate(monitor.uneven):
        least, most = _demands(monitor, coordinate)
        _note(monitor.upper_torque, k, most, t)
        _note(monitor.lower_torque, k, -least, t)


@kernel
def _watch_bases(monitor: Monitor, t: float) -> None:
    for traction in monitor.loop.actuators.tractions:
        i = traction.number
        robot = traction.robot
        _note(monitor.base_speed, i, hypot(robot.v[0], robot.v[1]), t)
        _note(monitor.base_yaw_speed, i, abs(robot.v[2]), t)
        if robot.wheeled:
            _note(monitor.base_wheel_speed, i, wheel_speed(traction), t)
        if not monitor.contact.impact:
            _note(monitor.base_acceleration, i, hypot(robot.a[0], robot.a[1]), t)
            _note(monitor.base_yaw_acceleration, i, abs(robot.a[2]), t)
        x = robot.start
        rubbing = Vec3(_rubbing(monitor, x), _rubbing(monitor, x + 1), _rubbing(monitor, x + 2))
        for demand in (traction.demand, traction.demand + rubbing):
            _note(monitor.base_force, i, hypot(demand.x, demand.y), t)
            _note(monitor.base_yaw_torque, i, abs(demand.z), t)
            if robot.wheeled:
                _note(monitor.base_wheel_torque, i, wheel_torque(traction, demand), t)


@Routine
def watch(monitor: Monitor) -> int:
    """Take in the instant that the loop was last evaluated at, after `seek_reference`. Returns whether it is finite."""
    plant = monitor.loop.plant
    actuators = monitor.loop.actuators
    t = monitor.loop.t
    total = 0.0
    for rate in monitor.loop.rate:
        total += rate
    if not likely(is_finite(total)):
        return 0
    _watch_error(monitor, plant, t)
    if monitor.brief:
        monitor.t = t
        return 1
    if len(monitor.contact.readings):
        log = monitor.contact
        log.t = t
        log.step = t - monitor.t
        log.supported = monitor.loop.context.helpers.supported
        invoke(log.watch, log)
    _watch_grasps(monitor, plant, t)
    _watch_torques(monitor, t)
    for i in range(len(plant.q)):
        _watch_joint(monitor, i, plant.q[i], plant.v[i], t)
    if not monitor.contact.impact:
        for k, coordinate in enumerate(monitor.bounded):
            _note(monitor.acceleration, k, abs(plant.a[coordinate]), t)
    for x in monitor.bases:
        square = actuators.torque[x] * actuators.torque[x] + actuators.torque[x + 1] * actuators.torque[x + 1]
        monitor.base_force_square = maximum(monitor.base_force_square, square)
    for k, follower in enumerate(monitor.followers):
        q = plant.q[follower.coordinate]
        v = plant.v[follower.coordinate]
        _watch_joint(monitor, len(plant.q) + k, follower.gear * q + follower.shift, follower.gear * v, t)
    if len(actuators.tractions):
        _watch_bases(monitor, t)
    for i, beam in enumerate(plant.beams):
        _note(monitor.bending, i, beam.largest, t)
        monitor.peak_deflection = maximum(monitor.peak_deflection, hypot(beam.deflection.y, beam.deflection.z))
    add_step(monitor.metrics, monitor.t, t, actuators.torque, monitor.signals, monitor.loop.continuous)
    monitor.t = t
    return 1


@kernel
def _watch_singularity(monitor: Monitor, i: int) -> None:
    redundancy = monitor.redundancies[i]
    if redundancy.rows and not invoke(redundancy.is_regular, redundancy):
        invoke(redundancy.find_singular_values, redundancy)
        squares = redundancy.gram.weights
        structural = redundancy.rows - redundancy.rank
        smallest = math.inf
        for square in squares:
            not_above = 0
            for other in squares:
                not_above += other <= square
            if not_above > structural:
                smallest = min(smallest, square)
        _note(monitor.singularity, i, -math.sqrt(smallest), monitor.t)


@Routine
def save(monitor: Monitor) -> int:
    """Append the instant last watched to the samples."""
    samples = monitor.samples
    loop = monitor.loop
    plant = monitor.loop.plant
    k = samples.count
    samples.count += 1
    samples.t[k] = loop.t
    copy(samples.q[k], plant.q)
    copy(samples.v[k], plant.v)
    copy(samples.a[k], plant.a)
    copy(samples.tau[k], loop.actuators.torque)
    copy(samples.error[k], monitor.error)
    copy(samples.error_rate[k], monitor.error_rate)
    copy(samples.tip_margin[k], monitor.margins)
    copy(samples.signals[k], monitor.signals)
    copy(samples.effect_signals[k], loop.effects.signals)
    copy(samples.contact[k], monitor.contact.readings)
    copy(samples.joint_deflection[k], loop.x[loop.at.deflections :])
    copy(samples.odometry[k], loop.x[loop.at.odometry :])
    copy(samples.modes[k], plant.modes)
    copy(samples.mode_rates[k], plant.mode_rates)
    for i, beam in enumerate(plant.beams):
        samples.tip_deflection[k, 2 * i] = beam.deflection.y
        samples.tip_deflection[k, 2 * i + 1] = beam.deflection.z
    if plant.has_object:
        write_vector(samples.object_position[k], 0, plant.body.position)
        copy(samples.object_quaternion[k], loop.x[loop.at.quaternion :])
        write_spatial(samples.object_twist[k], 0, plant.body.twist)
        write_spatial(samples.object_acceleration[k], 0, plant.body.acceleration)
        for i, grasp in enumerate(plant.grasps):
            write_spatial(samples.wrench[k], 6 * i, grasp.wrench)
            write_spatial(samples.internal_wrench[k], 6 * i, grasp.wrench - grasp.shared)
            samples.grasp_gap[k, i] = norm(grasp.gap.linear)
        for i in range(len(plant.members)):
            _watch_singularity(monitor, i)
    return 1
