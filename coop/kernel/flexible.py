"""A chain of joints and beams, by spatial operators: one pass out for the motion, and one pass in for the forces.

    V(k) = Φ*(k) V(k − 1) + H*(k) χ(k),     f(k) = Φ(k + 1) f(k + 1) + M(k) α(k) + b(k),     T(k) = H(k) f(k)

χ(k) is a joint's rate or a beam's modal rates, and H* has a column for each. Forces are in world axes and about one
point, so Φ is the identity on the way in. A segment with no modes is a rigid link.
"""

from coop.kernel.beam import bend_tip, weigh_beam
from coop.kernel.chain import add_slides, clear, momentum_of, move_joint, place_tool, start_at_base, weigh_link
from coop.kernel.compiler import Routine, inlined, kernel
from coop.kernel.system import Beam, Link, Mechanism
from coop.kernel.vectors import (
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
    transpose,
    twist_at,
    wrench_from,
)
from coop.kernel.world import GRAVITY


@inlined
def _turned(R: Mat3, x: Spatial) -> Spatial:
    return Spatial(R @ x.linear, R @ x.angular)


@kernel
def _cross_beam(
    link: Link, beam: Beam, p: Vec3, R: Mat3, twist: Spatial, acceleration: Spatial, accelerating: bool
) -> tuple[Vec3, Mat3, Spatial, Spatial]:
    """From the frame before a beam to its tip."""
    r, R = R @ link.offset, compose(R, link.orientation)
    p, twist, acceleration, w = p + r, twist_at(twist, r), point_acceleration(twist, acceleration, r), twist.angular
    felt = _turned(transpose(R), acceleration + Spatial(UP * GRAVITY, ZERO))
    wrench, first, second = weigh_beam(beam, transpose(R) @ w, felt, accelerating)
    centre = R @ first * (1.0 / beam.total)
    beam.wrench, beam.first_moment = wrench_from(_turned(R, wrench), p), (p + centre) * beam.total
    own = rotate_inertia(R, second) + point_inertia(-beam.total, centre)
    beam.second_moment = own + point_inertia(beam.total, p + centre)
    tip, turn, bending, change = bend_tip(beam, accelerating)
    r, bending = R @ tip, _turned(R, bending)
    for k in range(len(beam.q)):
        beam.motions[k] = twist_at(_turned(R, beam.partials[k]), (p + r) * -1.0)
        beam.momentum[k] = wrench_from(_turned(R, beam.momentum[k]), p)
    coriolis = Spatial(cross(w, bending.linear) * 2.0, cross(w, bending.angular))
    acceleration = point_acceleration(twist, acceleration, r) + coriolis + _turned(R, change)
    return p + r, compose(R, turn), twist_at(twist, r) + bending, acceleration


@kernel
def _outward(robot: Mechanism, accelerating: bool) -> None:
    p, R, twist, acceleration = start_at_base(robot, accelerating)
    for link in robot.links:
        if link.flexible:
            p, R, twist, acceleration = _cross_beam(link, link.beam, p, R, twist, acceleration, accelerating)
        else:
            p, R, twist, acceleration = move_joint(robot, link, p, R, twist, acceleration, accelerating)
        weigh_link(link, p, R, twist, acceleration)
    place_tool(robot, p, R, twist, acceleration)


@Routine
def inverse_dynamics(robot: Mechanism) -> int:
    """`bias` becomes the force that gives `a`, with the wrench `support` acting on the tool. Rotors are left out."""
    _outward(robot, True)
    wrench, force = wrench_from(robot.support, robot.tool_position - robot.origin) * -1.0, robot.bias
    for i in range(len(force)):
        force[i] = 0.0
    for k in range(len(robot.links) - 1, -1, -1):
        link = robot.links[k]
        wrench = wrench + link.wrench
        if link.flexible:
            for mode in range(len(link.beam.q)):
                force[link.coordinate + mode] = link.beam.force[mode] + link.beam.motions[mode] @ wrench
            wrench = wrench + link.beam.wrench
        else:
            force[link.coordinate] += link.gear * (link.motion @ wrench)
    for i in range(2 * robot.mobile):
        force[i] = wrench.linear[i]
    return 1


@inlined
def _couple(robot: Mechanism, i: int, j: int, entry: float) -> None:
    robot.mass_matrix[i, j] += entry
    robot.mass_matrix[j, i] += entry


@kernel
def _add_column(robot: Mechanism, k: int, i: int, motion: Spatial, momentum: Spatial) -> None:
    """A coordinate of segment k: its column of J, and its entries of M with all the segments before."""
    robot.jacobian[i] = robot.jacobian[i] + twist_at(motion, robot.tool_position - robot.origin)
    robot.momentum[i] = robot.momentum[i] + momentum
    for inner in range(k):
        link = robot.links[inner]
        if link.flexible:
            for mode in range(len(link.beam.q)):
                _couple(robot, i, link.coordinate + mode, link.beam.motions[mode] @ momentum)
        else:
            _couple(robot, i, link.coordinate, link.gear * (link.motion @ momentum))


@Routine
def flexible_dynamics(robot: Mechanism) -> int:
    """What `rigid_dynamics` gives, over the joints and then the modes."""
    _outward(robot, False)
    clear(robot)
    mass, first, second, wrench = 0.0, ZERO, NOTHING, REST
    for k in range(len(robot.links) - 1, -1, -1):
        link = robot.links[k]
        mass, wrench, i = mass + link.mass, wrench + link.wrench, link.coordinate
        first, second = first + link.first_moment, second + link.second_moment
        if not link.flexible:
            motion = link.motion * link.gear
            momentum = momentum_of(mass, first, second, motion)
            robot.bias[i] += motion @ wrench
            robot.mass_matrix[i, i] += motion @ momentum
            _add_column(robot, k, i, motion, momentum)
            continue
        beam = link.beam
        for mode in range(len(beam.q)):
            momentum = momentum_of(mass, first, second, beam.motions[mode])
            robot.bias[i + mode] = beam.force[mode] + beam.motions[mode] @ wrench
            for other in range(mode + 1):
                entry = beam.mass[mode, other] + beam.motions[other] @ momentum
                robot.mass_matrix[i + mode, i + other] = robot.mass_matrix[i + other, i + mode] = entry
            _add_column(robot, k, i + mode, beam.motions[mode], momentum + beam.momentum[mode])
        mass, wrench = mass + beam.total, wrench + beam.wrench
        first, second = first + beam.first_moment, second + beam.second_moment
    robot.support = wrench
    add_slides(robot, mass, first, wrench)
    return 1
