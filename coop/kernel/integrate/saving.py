"""What the monitor does at every output time: a sample, and a check for a singularity."""

import math

from coop.kernel.integrate.monitor import Monitor, note
from coop.kernel.jit.compiler import kernel
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.vectors import copy, norm, write_spatial, write_vector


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
        note(monitor.singularity, i, -math.sqrt(smallest), monitor.t)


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
