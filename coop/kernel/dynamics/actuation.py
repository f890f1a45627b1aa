"""From a command to the force on the joints: a released robot's servo, saturation, friction, springs."""

from coop.kernel.dynamics.reach import Servo
from coop.kernel.dynamics.system import Robot, System, heading, remove_sideways
from coop.kernel.dynamics.traction import Traction, clip_traction
from coop.kernel.jit.compiler import kernel
from coop.kernel.jit.record import Fixed, Flag, Floats, Kept, Output, Record
from coop.kernel.jit.routine import invoke
from coop.kernel.math.elementary import tanh
from coop.kernel.math.polynomial import PiecewisePolynomial
from coop.kernel.math.scalars import maximum, minimum
from coop.kernel.math.vectors import copy, read_vector

HOLD_RATE = 5.0  # 1/s: the double pole of a released robot's servo


class Actuators(Record):
    demand: Floats  # the command, once it has arrived
    asked: Output[Floats]  # the torque that it asks for. Without drives, this is `demand` itself
    limited: Kept[Floats]  # that, within the limits. Without drives, this is `torque` itself
    torque: Kept[Floats]  # what the motors give
    least: Fixed[Floats]  # the range of each torque
    most: Fixed[Floats]
    tractions: list[Traction]
    saturating: Flag
    viscous: Fixed[Floats]
    coulomb: Fixed[Floats]
    slip_speed: Fixed[float]  # Coulomb friction is coulomb · tanh(v / slip_speed)
    stiffness: Fixed[Floats]  # the springs give preload − stiffness · q. Both are empty if no joint has one
    preload: Fixed[Floats]
    hold: Fixed[Floats]  # where a released robot stays
    servos: list[Servo]  # of the robots that have an arm that reaches or backs off
    planned: Flag  # whether it has a `plan` for those servos
    plan: PiecewisePolynomial


@kernel
def _hold_posture(actuators: Actuators, robot: Robot) -> None:
    a = robot.a  # free until the plant is solved
    for i in range(robot.joints):
        a[i] = HOLD_RATE * (HOLD_RATE * (actuators.hold[robot.start + i] - robot.q[i]) - 2.0 * robot.v[i])


@kernel
def _drive(actuators: Actuators, robot: Robot, driven: Floats) -> None:
    """The torque for the robot's `a`, in the joints that are `driven`; in all, if that is empty."""
    a = robot.a
    if robot.wheeled:
        remove_sideways(robot, a, 0)
        c, s = heading(robot)
        centripetal = robot.v[2] * (c * robot.v[0] + s * robot.v[1])
        a[0], a[1] = a[0] - s * centripetal, a[1] + c * centripetal
    for i in range(robot.joints):
        if len(driven) and not driven[i]:
            continue
        actuators.torque[robot.start + i] = robot.bias[i]
        for j in range(robot.joints):
            actuators.torque[robot.start + i] += robot.mass_matrix[i, j] * a[j]
        if len(actuators.stiffness):
            at = robot.start + i
            actuators.torque[at] += actuators.stiffness[at] * robot.q[i] - actuators.preload[at]


@kernel
def actuate(actuators: Actuators, system: System, t: float) -> None:
    """Set `actuators.torque` and `system.force` from `actuators.asked`."""
    torque = actuators.torque
    v = system.v
    copy(torque, actuators.asked)
    for member in system.members:
        if member.released:
            _hold_posture(actuators, member.robot)
            _drive(actuators, member.robot, torque[:0])
    for servo in actuators.servos:
        if servo.active:
            servo.t = t
            invoke(servo.drive, servo)
            _drive(actuators, servo.member.robot, servo.driven)
    for member in system.members:
        if member.robot.wheeled:
            remove_sideways(member.robot, torque, member.robot.start)
    for traction in actuators.tractions:
        traction.demand = read_vector(torque, traction.robot.start)
        if actuators.saturating:
            clip_traction(traction, torque)
    for i in range(len(torque)):
        if actuators.saturating:
            torque[i] = maximum(minimum(torque[i], actuators.most[i]), actuators.least[i])
        system.force[i] = torque[i] - actuators.viscous[i] * v[i]
        if actuators.coulomb[i] > 0.0:
            system.force[i] -= actuators.coulomb[i] * tanh(v[i] / actuators.slip_speed)
    for i in range(len(actuators.stiffness)):
        system.force[i] += actuators.preload[i] - actuators.stiffness[i] * system.q[i]
