"""What a loop that is closed from outside sees of a run."""

from coop.kernel.integrate.monitor import Monitor
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Floats, Record
from coop.kernel.math.vectors import Mat3, copy, transpose, write_spatial, write_vector


class Readings(Record):
    """What a law would be given; then the torque of the last step, and the error without noise."""

    position: Floats
    rotation: Floats  # row by row
    twist: Floats
    desired_position: Floats
    desired_rotation: Floats
    desired_twist: Floats
    desired_acceleration: Floats
    q: Floats
    v: Floats
    error: Floats
    error_rate: Floats
    wrench: Floats
    torque: Floats
    true_error: Floats
    true_error_rate: Floats


@inlined
def _write_rows(array: Floats, matrix: Mat3) -> None:
    rows = transpose(matrix)
    write_vector(array, 0, rows.x)
    write_vector(array, 3, rows.y)
    write_vector(array, 6, rows.z)


@kernel
def take_readings(readings: Readings, monitor: Monitor) -> None:
    """Once the loop has been measured."""
    context = monitor.loop.context
    body = context.system.body
    desired = context.reference.desired
    write_vector(readings.position, 0, body.position)
    _write_rows(readings.rotation, body.rotation)
    write_spatial(readings.twist, 0, body.twist)
    write_vector(readings.desired_position, 0, desired.position)
    _write_rows(readings.desired_rotation, desired.rotation)
    write_spatial(readings.desired_twist, 0, desired.twist)
    write_spatial(readings.desired_acceleration, 0, desired.acceleration)
    copy(readings.q, context.system.q)
    copy(readings.v, context.system.v)
    copy(readings.error, context.error)
    copy(readings.error_rate, context.error_rate)
    copy(readings.wrench, context.measured_wrench)
    copy(readings.torque, monitor.loop.actuators.torque)
    copy(readings.true_error, monitor.error)
    copy(readings.true_error_rate, monitor.error_rate)
