"""The desired motion at a time: polynomials of the joints, or a piecewise polynomial path of the object."""

import math

from coop.kernel.chain import outward
from coop.kernel.compiler import Routine, kernel
from coop.kernel.record import Floats, Ints, Record, Table
from coop.kernel.rotations import about_z, from_quaternion
from coop.kernel.system import Mechanism
from coop.kernel.vectors import (
    UP,
    Mat3,
    Spatial,
    Vec3,
    compose,
    cross,
    point_acceleration,
    read_vector,
    twist_at,
)


class Motion(Record):
    position: Vec3
    rotation: Mat3
    twist: Spatial
    acceleration: Spatial


class Curve(Record):
    """Piecewise polynomials for several channels, held constant after the last break."""

    breaks: Floats
    coefficients: Table  # a row for each piece and channel, highest power first
    moving: Ints  # the channels that are not constant
    piece: int
    value: Floats
    rate: Floats
    acceleration: Floats


class Trajectory(Record):
    follow: Routine
    t: float
    joints: Curve  # q, q̇ and q̈ of the nominal motion; the start pose if the reference is the object's
    path: Curve  # a position, then roll, pitch and yaw or a quaternion
    guide: Mechanism  # the robot whose tool, on the nominal joints, says where the object should be
    object_offset: Vec3  # the object in that tool's frame
    object_orientation: Mat3
    has_load: bool
    shift: Vec3  # from the nominal pose to the desired one
    turn: Mat3
    nominal: Motion  # where the object is when the robots are on the nominal joints
    desired: Motion


@kernel
def _evaluate(curve: Curve, t: float) -> None:
    breaks, coefficients, piece, channels = curve.breaks, curve.coefficients, curve.piece, len(curve.value)
    while piece > 0 and t < breaks[piece]:
        piece -= 1
    while piece < len(breaks) - 2 and t > breaks[piece + 1]:
        piece += 1
    curve.piece = piece
    s, moving = min(t, breaks[-1]) - breaks[piece], 1.0 if t <= breaks[-1] else 0.0
    for channel in curve.moving:
        value, rate, half_acceleration = 0.0, 0.0, 0.0
        for power in range(coefficients.shape[1]):
            half_acceleration = half_acceleration * s + rate
            rate = rate * s + value
            value = value * s + coefficients[piece * channels + channel, power]
        curve.value[channel], curve.rate[channel] = value, rate * moving
        curve.acceleration[channel] = 2.0 * half_acceleration * moving


@kernel
def _desire(trajectory: Trajectory, position: Vec3, rotation: Mat3, twist: Spatial, acceleration: Spatial) -> None:
    desired, turn = trajectory.desired, trajectory.turn
    desired.position, desired.rotation = position + trajectory.shift, compose(turn, rotation)
    desired.twist = Spatial(twist.linear, turn @ twist.angular)
    desired.acceleration = Spatial(acceleration.linear, turn @ acceleration.angular)


@Routine
def follow_joints(trajectory: Trajectory) -> int:
    _evaluate(trajectory.joints, trajectory.t)
    if trajectory.has_load:
        guide, nominal = trajectory.guide, trajectory.nominal
        outward(guide, True)
        r = guide.tool_rotation @ trajectory.object_offset
        nominal.position = guide.tool_position + r
        nominal.rotation = compose(guide.tool_rotation, trajectory.object_orientation)
        nominal.twist = twist_at(guide.tool_twist, r)
        nominal.acceleration = point_acceleration(guide.tool_twist, guide.tool_acceleration, r)
        _desire(trajectory, nominal.position, nominal.rotation, nominal.twist, nominal.acceleration)
    return 1


@kernel
def _from_angles(path: Curve) -> tuple[Mat3, Vec3, Vec3]:
    """R, ω and ω̇ from roll, pitch and yaw."""
    angle, rate, change = read_vector(path.value, 3), read_vector(path.rate, 3), read_vector(path.acceleration, 3)
    yawed = about_z(angle.z)
    x = yawed.x * math.cos(angle.y) - UP * math.sin(angle.y)
    y = yawed.y * math.cos(angle.x) + cross(x, yawed.y) * math.sin(angle.x)
    yawing, pitching, rolling = UP * rate.z, yawed.y * rate.y, x * rate.x
    alpha = UP * change.z + yawed.y * change.y + x * change.x
    alpha = alpha + cross(yawing, pitching) + cross(yawing + pitching, rolling)
    return Mat3(x, y, cross(x, y)), yawing + pitching + rolling, alpha


@kernel
def _from_quaternion(path: Curve) -> tuple[Mat3, Vec3, Vec3]:
    """R, ω and ω̇ from a quaternion that need not have unit length."""
    v, dv, ddv = read_vector(path.value, 3), read_vector(path.rate, 3), read_vector(path.acceleration, 3)
    w, dw, ddw = path.value[6], path.rate[6], path.acceleration[6]
    scale = 2.0 / (v @ v + w * w)
    omega = (dv * w - v * dw + cross(v, dv)) * scale
    return from_quaternion(v, w), omega, (ddv * w - v * ddw + cross(v, ddv) - omega * (v @ dv + w * dw)) * scale


@Routine
def follow_path(trajectory: Trajectory) -> int:
    """The path is a displacement and a turn from the start, in world axes."""
    path, start = trajectory.path, trajectory.nominal
    _evaluate(path, trajectory.t)
    R, omega, alpha = _from_angles(path) if len(path.value) == 6 else _from_quaternion(path)
    twist, acceleration = Spatial(read_vector(path.rate, 0), omega), Spatial(read_vector(path.acceleration, 0), alpha)
    _desire(trajectory, start.position + read_vector(path.value, 0), compose(R, start.rotation), twist, acceleration)
    return 1
