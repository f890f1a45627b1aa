"""What the monitor does at every step: extremes, limits and the metrics' integrals."""

import math

from coop.kernel.control.context import measure_error
from coop.kernel.control.reference import follow_reference
from coop.kernel.dynamics.payload import find_loads
from coop.kernel.dynamics.sharing import share_evenly
from coop.kernel.dynamics.system import Member, System, heading
from coop.kernel.dynamics.traction import wheel_speed, wheel_torque
from coop.kernel.integrate.metrics import add_step
from coop.kernel.integrate.monitor import Excuse, Monitor, note
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Table
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.elementary import tanh
from coop.kernel.math.scalars import hypot, is_finite, likely, maximum, minimum, select
from coop.kernel.math.vectors import REST, Spatial, Vec3, norm, plus_multiple, read_vector, wrench_from

SETTLING_BAND = 0.02  # of the largest error
SETTLING_FLOOR = 1e-9
TINY = 1e-300  # stands for a divisor that is zero
SHORTEST_LIFT = 1e-3  # m: a base that is lifted off the floor has a margin of at most minus this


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
        note(monitor.gap, i, norm(grasp.gap.linear), t)
        note(monitor.grasp_force, i, norm(grasp.wrench.linear), t)
        is_spring = grasp.compliant and not grasp.pad  # no impact passes through that
        if is_spring or not monitor.contact.impact:
            note(monitor.payload, i, grasp.load, t)
            note(monitor.gripper_force, i, norm(grasp.wrench.linear), t)
            note(monitor.gripper_torque, i, norm(grasp.wrench.angular), t)
            note(monitor.object_force, i, norm(internal.linear), t)
        note(monitor.internal_force, i, norm(internal.linear), t)
        largest = maximum(largest, norm(internal.linear))
    monitor.metrics.internal_force.now = largest
    for i, member in enumerate(plant.members):
        if len(monitor.footprints[i].edges):
            monitor.margins[i] = _tip_margin(member, monitor.footprints[i].edges)
            if not monitor.contact.impact:
                note(monitor.tipping, i, -monitor.margins[i], t)


@inlined
def _watch_joint(monitor: Monitor, i: int, q: float, v: float, t: float) -> None:
    note(monitor.upper, i, q, t)
    note(monitor.lower, i, -q, t)
    note(monitor.speed, i, abs(v), t)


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
        note(monitor.torque, i, abs(torque), t)
        note(monitor.demand, i, maximum(abs(least), abs(most)), t)
    for k, coordinate in enumerate(monitor.uneven):
        least, most = _demands(monitor, coordinate)
        note(monitor.upper_torque, k, most, t)
        note(monitor.lower_torque, k, -least, t)


@kernel
def _watch_bases(monitor: Monitor, t: float) -> None:
    for traction in monitor.loop.actuators.tractions:
        i = traction.number
        robot = traction.robot
        note(monitor.base_speed, i, hypot(robot.v[0], robot.v[1]), t)
        note(monitor.base_yaw_speed, i, abs(robot.v[2]), t)
        if robot.wheeled:
            note(monitor.base_wheel_speed, i, wheel_speed(traction), t)
        if not monitor.contact.impact:
            note(monitor.base_acceleration, i, hypot(robot.a[0], robot.a[1]), t)
            note(monitor.base_yaw_acceleration, i, abs(robot.a[2]), t)
        x = robot.start
        rubbing = Vec3(_rubbing(monitor, x), _rubbing(monitor, x + 1), _rubbing(monitor, x + 2))
        for demand in (traction.demand, traction.demand + rubbing):
            note(monitor.base_force, i, hypot(demand.x, demand.y), t)
            note(monitor.base_yaw_torque, i, abs(demand.z), t)
            if robot.wheeled:
                note(monitor.base_wheel_torque, i, wheel_torque(traction, demand), t)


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
            note(monitor.acceleration, k, abs(plant.a[coordinate]), t)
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
        note(monitor.bending, i, beam.largest, t)
        monitor.peak_deflection = maximum(monitor.peak_deflection, hypot(beam.deflection.y, beam.deflection.z))
    add_step(monitor.metrics, monitor.t, t, actuators.torque, monitor.signals, monitor.loop.continuous)
    monitor.t = t
    return 1
