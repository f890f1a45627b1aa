"""A rigid serial chain: Newton-Euler outward, composite bodies inward.

Everything is in world axes and about the point under the base, so no precision is lost far from the world's origin.
"""

import math

from coop.kernel.compiler import Routine, inlined, kernel
from coop.kernel.system import Link, Mechanism
from coop.kernel.vectors import (
    IDENTITY,
    NOTHING,
    REST,
    UP,
    ZERO,
    Mat3,
    Spatial,
    Vec3,
    compose,
    cross,
    point_acceleration,
    point_inertia,
    rotate_inertia,
    twist_at,
    wrench_from,
)
from coop.kernel.world import GRAVITY


@inlined
def weigh_link(link: Link, p: Vec3, R: Mat3, twist: Spatial, acceleration: Spatial) -> None:
    """The inertia of a link's body, and the wrench that its motion and weight need."""
    r = R @ link.centre
    inertia = rotate_inertia(R, link.inertia)
    force = (point_acceleration(twist, acceleration, r).linear + UP * GRAVITY) * link.mass
    moment = inertia @ acceleration.angular + cross(twist.angular, inertia @ twist.angular)
    link.wrench = wrench_from(Spatial(force, moment), p + r)
    link.first_moment = (p + r) * link.mass
    link.second_moment = inertia + point_inertia(link.mass, p + r)


@inlined
def start_at_base(robot: Mechanism, accelerating: bool) -> tuple[Vec3, Mat3, Spatial, Spatial]:
    """A mobile base's two slides carry no body, so the links begin at its yaw."""
    if not robot.mobile:
        return ZERO, IDENTITY, REST, REST
    robot.origin, twist = Vec3(robot.q[0], robot.q[1], 0.0), Spatial(Vec3(robot.v[0], robot.v[1], 0.0), ZERO)
    return ZERO, IDENTITY, twist, Spatial(Vec3(robot.a[0], robot.a[1], 0.0), ZERO) if accelerating else REST


@inlined
def move_joint(
    robot: Mechanism, link: Link, p: Vec3, R: Mat3, twist: Spatial, acceleration: Spatial, accelerating: bool
) -> tuple[Vec3, Mat3, Spatial, Spatial]:
    """From the frame before a joint to the one after it."""
    q, v = link.gear * robot.q[link.coordinate] + link.shift, link.gear * robot.v[link.coordinate]
    a = link.gear * robot.a[link.coordinate] if accelerating else 0.0
    r, R = R @ link.offset, compose(R, link.orientation)
    axis, w = R.z, twist.angular
    if link.prismatic:
        r = r + axis * q
        link.motion = Spatial(axis, ZERO)
        own_twist, own_acceleration = Spatial(axis * v, ZERO), Spatial(axis * a + cross(w, axis) * (2.0 * v), ZERO)
    else:
        c, s = math.cos(q), math.sin(q)
        R = Mat3(R.x * c + R.y * s, R.y * c - R.x * s, axis)
        link.motion = Spatial(cross(p + r, axis), axis)
        own_twist, own_acceleration = Spatial(ZERO, axis * v), Spatial(ZERO, axis * a + cross(w, axis) * v)
    return p + r, R, twist_at(twist, r) + own_twist, point_acceleration(twist, acceleration, r) + own_acceleration


@inlined
def place_tool(robot: Mechanism, p: Vec3, R: Mat3, twist: Spatial, acceleration: Spatial) -> None:
    r = R @ robot.tool_offset
    robot.tool_position = robot.origin + p + r
    robot.tool_rotation = compose(R, robot.tool_orientation)
    robot.tool_twist = twist_at(twist, r)
    robot.tool_acceleration = point_acceleration(twist, acceleration, r)


@kernel
def outward(robot: Mechanism, accelerating: bool) -> None:
    """From the root to the tool, with q̈ = 0; or, if `accelerating`, the kinematics alone with q̈ = `robot.a`."""
    p, R, twist, acceleration = start_at_base(robot, accelerating)
    for link in robot.links:
        p, R, twist, acceleration = move_joint(robot, link, p, R, twist, acceleration, accelerating)
        if not accelerating and (link.mass > 0.0 or link.inertia.x.x + link.inertia.y.y > 0.0):
            weigh_link(link, p, R, twist, acceleration)
    place_tool(robot, p, R, twist, acceleration)


@inlined
def add_slides(robot: Mechanism, mass: float, first: Vec3, wrench: Spatial) -> None:
    """The entries of a mobile base's x and y, from the whole robot's mass, first moment and wrench."""
    M = robot.mass_matrix
    for i in range(2 * robot.mobile):
        slide = Spatial(IDENTITY[i], ZERO)
        robot.bias[i], robot.jacobian[i] = wrench.linear[i], slide
        robot.momentum[i] = Spatial(slide.linear * mass, cross(first, slide.linear))
        for j in range(i, len(robot.q)):
            M[i, j] = M[j, i] = robot.momentum[j].linear[i] if j > 1 else mass * (i == j)


@inlined
def momentum_of(mass: float, first: Vec3, second: Mat3, motion: Spatial) -> Spatial:
    linear, angular = motion
    return Spatial(linear * mass + cross(angular, first), second @ angular + cross(first, linear))


@inlined
def clear(robot: Mechanism) -> None:
    M, armature = robot.mass_matrix, robot.armature
    for i in range(len(robot.q)):
        robot.bias[i], robot.jacobian[i], robot.momentum[i] = 0.0, REST, REST
        for j in range(len(robot.q)):
            M[i, j] = armature[i, j] if len(armature) else 0.0


@inlined
def _inward(robot: Mechanism) -> None:
    links, M, tool = robot.links, robot.mass_matrix, robot.tool_position - robot.origin
    mass, first, second, wrench = 0.0, ZERO, NOTHING, REST
    for k in range(len(links) - 1, -1, -1):
        link = links[k]
        mass, wrench = mass + link.mass, wrench + link.wrench
        first, second = first + link.first_moment, second + link.second_moment
        i, motion = link.coordinate, link.motion * link.gear
        momentum = momentum_of(mass, first, second, motion)
        robot.bias[i] += motion @ wrench
        robot.jacobian[i] = robot.jacobian[i] + twist_at(motion, tool)
        robot.momentum[i] = robot.momentum[i] + momentum
        M[i, i] += motion @ momentum
        for inner in range(k):
            j, entry = links[inner].coordinate, links[inner].gear * (links[inner].motion @ momentum)
            M[i, j] += entry
            M[j, i] += entry
    robot.support = wrench
    add_slides(robot, mass, first, wrench)


@Routine
def rigid_dynamics(robot: Mechanism) -> int:
    outward(robot, False)
    clear(robot)
    _inward(robot)
    return 1
