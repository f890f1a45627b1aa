"""What is kept of a run: extremes over every step, the saved samples, and evenly spaced traces of the error."""

import math

from coop.kernel.actuation import copy
from coop.kernel.belief import Reach, measure_error
from coop.kernel.closed_loop import ClosedLoop, follow_reference
from coop.kernel.compiler import Routine, inlined, kernel
from coop.kernel.record import Floats, Record, Table
from coop.kernel.resolution import find_singular_values, is_regular
from coop.kernel.sharing import share_out
from coop.kernel.system import Grasp, System, heading
from coop.kernel.vectors import REST, Spatial, norm, read_vector, wrench_from, write_spatial, write_vector

SETTLING_BAND = 0.02  # of the largest error
SETTLING_FLOOR = 1e-9


class Watch(Record):
    """For each of several quantities: its largest value, and when it first passed its limit (NaN if never)."""

    limit: Floats
    peak: Floats
    passed: Floats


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
    signals: Table


class Monitor(Record):
    loop: ClosedLoop
    watch: Routine
    save: Routine
    error: Floats  # the true error, which noise does not touch
    error_rate: Floats
    distance: float  # its size in position, or the largest joint error
    angle: float
    t: float
    power: float  # Σ τ²
    # Over every step
    max_distance: float
    max_angle: float
    square_error: float  # ∫ distance² dt
    effort: float  # ∫ Σ τ² dt
    settling_time: float
    upper: Watch  # q, for each coordinate
    lower: Watch  # −q
    speed: Watch
    torque: Watch
    demand: Watch
    gap: Watch  # for each robot
    grasp_force: Watch
    internal_force: Watch
    internal_moment: Watch
    tipping: Watch  # minus the tip-over margin
    bending: Watch  # for each beam, its largest deflection
    peak_deflection: float  # of any tip
    footprints: Table  # half the length and width of each base; zero where unknown
    margins: Floats
    # Over the saved samples
    singularity: Watch  # minus the smallest singular value, where it is past the limit
    reaches: list[Reach]
    signals: Floats
    samples: Samples


@inlined
def _note(watch: Watch, i: int, value: float, t: float) -> None:
    if value > watch.peak[i]:
        if value > watch.limit[i] >= watch.peak[i]:
            watch.passed[i] = t
        watch.peak[i] = value


@kernel
def _tip_margin(grasp: Grasp, half_length: float, half_width: float) -> float:
    """The distance from the centre of pressure under a base to the nearest edge of its footprint."""
    robot = grasp.robot
    ground = robot.support + wrench_from(grasp.wrench - grasp.push, robot.tool_position - robot.origin)
    for i in range(len(robot.q)):
        ground = ground + robot.momentum[i] * robot.a[i]
    if ground.linear.z <= 0.0:
        return -min(half_length, half_width)
    x, y, (c, s) = -ground.angular.y / ground.linear.z, ground.angular.x / ground.linear.z, heading(robot)
    return min(half_length - abs(c * x + s * y), half_width - abs(c * y - s * x))


@kernel
def _watch_error(monitor: Monitor, plant: System, t: float) -> None:
    follow_reference(monitor.loop.belief, t)
    measure_error(plant, monitor.loop.belief.trajectory, monitor.error, monitor.error_rate)
    distance = 0.0
    if plant.has_load:
        distance, monitor.angle = norm(read_vector(monitor.error, 0)), norm(read_vector(monitor.error, 3))
    else:
        for e in monitor.error:
            distance = max(distance, abs(e))
    monitor.square_error += 0.5 * (distance * distance + monitor.distance * monitor.distance) * (t - monitor.t)
    monitor.distance = distance
    monitor.max_distance, monitor.max_angle = max(monitor.max_distance, distance), max(monitor.max_angle, monitor.angle)
    if max(distance, monitor.angle) > max(SETTLING_BAND * max(monitor.max_distance, monitor.max_angle), SETTLING_FLOOR):
        monitor.settling_time = t


@kernel
def _watch_grasps(monitor: Monitor, plant: System, t: float) -> None:
    total = REST
    for grasp in plant.grasps:
        total = total + wrench_from(grasp.wrench, grasp.lever)
    share_out(plant, total)
    for i, grasp in enumerate(plant.grasps):
        internal: Spatial = grasp.wrench - grasp.shared
        _note(monitor.gap, i, norm(grasp.gap.linear), t)
        _note(monitor.grasp_force, i, norm(grasp.wrench.linear), t)
        _note(monitor.internal_force, i, norm(internal.linear), t)
        _note(monitor.internal_moment, i, norm(internal.angular), t)
        if monitor.footprints[i, 0] > 0.0:
            monitor.margins[i] = _tip_margin(grasp, monitor.footprints[i, 0], monitor.footprints[i, 1])
            _note(monitor.tipping, i, -monitor.margins[i], t)


@Routine
def watch(monitor: Monitor) -> int:
    """Take in the instant that the loop was last evaluated at. Returns whether it is finite."""
    plant, drives, t, power, total = monitor.loop.plant, monitor.loop.drives, monitor.loop.t, 0.0, 0.0
    for rate in monitor.loop.rate:
        total += rate
    if not math.isfinite(total):
        return 0
    _watch_error(monitor, plant, t)
    _watch_grasps(monitor, plant, t)
    for i in range(len(plant.q)):
        _note(monitor.upper, i, plant.q[i], t)
        _note(monitor.lower, i, -plant.q[i], t)
        _note(monitor.speed, i, abs(plant.v[i]), t)
        _note(monitor.torque, i, abs(drives.torque[i]), t)
        _note(monitor.demand, i, abs(drives.demand[i]), t)
        power += drives.torque[i] * drives.torque[i]
    for i, beam in enumerate(plant.beams):
        _note(monitor.bending, i, beam.largest, t)
        monitor.peak_deflection = max(monitor.peak_deflection, math.hypot(beam.deflection.y, beam.deflection.z))
    monitor.effort += (0.5 * (power + monitor.power) if monitor.loop.continuous else monitor.power) * (t - monitor.t)
    monitor.t, monitor.power = t, power
    return 1


@kernel
def _watch_singularity(monitor: Monitor, i: int) -> None:
    reach = monitor.reaches[i]
    if reach.grasp.rows and not is_regular(reach, -monitor.singularity.limit[i]):
        find_singular_values(reach)
        squares, structural, smallest = reach.gram.weights, reach.grasp.rows - reach.rank, math.inf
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
    samples, loop, plant, k = monitor.samples, monitor.loop, monitor.loop.plant, monitor.samples.count
    samples.t[k], samples.count = loop.t, k + 1
    copy(samples.q[k], plant.q)
    copy(samples.v[k], plant.v)
    copy(samples.a[k], plant.a)
    copy(samples.tau[k], loop.drives.torque)
    copy(samples.error[k], monitor.error)
    copy(samples.error_rate[k], monitor.error_rate)
    copy(samples.tip_margin[k], monitor.margins)
    copy(samples.signals[k], monitor.signals)
    copy(samples.modes[k], plant.modes)
    copy(samples.mode_rates[k], plant.mode_rates)
    for i, beam in enumerate(plant.beams):
        samples.tip_deflection[k, 2 * i], samples.tip_deflection[k, 2 * i + 1] = beam.deflection.y, beam.deflection.z
    if plant.has_load:
        write_vector(samples.object_position[k], 0, plant.load.position)
        copy(samples.object_quaternion[k], loop.x[2 * len(plant.q) + 3 :])
        write_spatial(samples.object_twist[k], 0, plant.load.twist)
        write_spatial(samples.object_acceleration[k], 0, plant.load.acceleration)
        for i, grasp in enumerate(plant.grasps):
            write_spatial(samples.wrench[k], 6 * i, grasp.wrench)
            write_spatial(samples.internal_wrench[k], 6 * i, grasp.wrench - grasp.shared)
            samples.grasp_gap[k, i] = norm(grasp.gap.linear)
            _watch_singularity(monitor, i)
    return 1
