"""A robot's own servo, for an arm that reaches for its grasp pose or backs away from it.

The arm's joints follow a cubic Bézier curve, which was laid out for the object at its start. Before taking hold, the
tool's motion along that curve is carried along with the object, wherever that now is. If a plan gives the motion, the
joints follow that in the place of the curve.
"""

from coop.kernel.dynamics.rigid import outward
from coop.kernel.dynamics.system import Body, Member, Robot, Tool, heading, remove_sideways
from coop.kernel.jit.compiler import kernel
from coop.kernel.jit.record import Fixed, Flag, Floats, Index, Record, Table, Work
from coop.kernel.jit.routine import Routine
from coop.kernel.math.elementary import atan2
from coop.kernel.math.polynomial import PiecewisePolynomial
from coop.kernel.math.rotations import about_z, log, wrapped
from coop.kernel.math.scalars import minimum
from coop.kernel.math.symmetric import Symmetric, add_gram6, factor6, solve6
from coop.kernel.math.vectors import (
    REST,
    UP,
    Mat3,
    Spatial,
    Spatials,
    Vec3,
    compose,
    cross,
    point_acceleration,
    read_vector,
    transpose,
    twist_at,
    write_vector,
)

DAMPING = 1e-4  # of the inverse of J Jᵀ


class Reach(Record):
    arm: Index
    active: Flag
    following: Flag  # the object
    planned: Flag  # whether it follows the servo's `plan`, and not its curve
    offset: Fixed[Floats]  # of the robot's joints from that plan
    owned: Fixed[Floats]  # 1 for each joint that it drives
    points: Fixed[Table]  # the curve's four
    end: Fixed[float]  # the time at which it gets there, having set out at zero
    rate: Fixed[float]  # 1/s: the servo's double pole


class Servo(Record):
    drive: Routine
    active: Flag  # whether any of its reaches is
    t: Work[float]
    member: Member
    body: Body
    start_position: Fixed[Vec3]  # the object's
    start_rotation: Fixed[Mat3]
    reaches: list[Reach]
    plan: PiecewisePolynomial  # of the whole team's joints
    guide: Robot  # on the curves
    driven: Work[Floats]  # 1 for each joint whose torque it has set
    columns: Work[Spatials]
    gram: Symmetric


@kernel
def _follow_curve(reach: Reach, guide: Robot, t: float) -> None:
    """From rest to rest, with a quintic in time."""
    P = reach.points
    u = minimum(t / reach.end, 1.0)
    bump = u * (1.0 - u)
    s = u * u * u * (10.0 - 15.0 * u + 6.0 * u * u)
    speed = 30.0 * bump * bump / reach.end
    change = 60.0 * bump * (1.0 - 2.0 * u) / (reach.end * reach.end)
    for i in range(len(guide.q)):
        if reach.owned[i]:
            a = 3.0 * (P[1, i] - P[0, i])
            b = 3.0 * (P[2, i] - 2.0 * P[1, i] + P[0, i])
            c = P[3, i] - P[0, i] - a - b
            slope = a + s * (2.0 * b + 3.0 * s * c)
            guide.q[i] = P[0, i] + s * (a + s * (b + s * c))
            guide.v[i] = slope * speed
            guide.a[i] = slope * change + (2.0 * b + 6.0 * s * c) * speed * speed


@kernel
def _follow_plan(servo: Servo, reach: Reach) -> None:
    guide = servo.guide
    start = servo.member.robot.start
    for i in range(len(reach.owned)):
        if reach.owned[i]:
            guide.q[i] = servo.plan.value[start + i] + reach.offset[i]
            guide.v[i] = servo.plan.rate[start + i]
            guide.a[i] = servo.plan.acceleration[start + i]


@kernel
def _carry_base(servo: Servo, reach: Reach, R: Mat3) -> None:
    """The base keeps its place beside the object, as seen from above."""
    robot = servo.member.robot
    guide = servo.guide
    body = servo.body
    rate = reach.rate
    angle = atan2(R.x.y - R.y.x, R.x.x + R.y.y)
    w = body.twist.angular.z
    Z = about_z(angle)
    r = Z @ (Vec3(guide.q[0], guide.q[1], 0.0) - servo.start_position)
    p = body.position + r
    v = body.twist.linear + cross(UP, r) * w + Z @ read_vector(guide.v, 0)
    turn = wrapped(guide.q[2] + angle - robot.q[2])
    error = Vec3(p.x - robot.q[0], p.y - robot.q[1], turn)
    slip = Vec3(v.x, v.y, guide.v[2] + w) - read_vector(robot.v, 0)
    write_vector(robot.a, 0, Z @ read_vector(guide.a, 0) + (error * rate + slip * 2.0) * rate)


@kernel
def _wanted(servo: Servo, reach: Reach, R: Mat3, tool: Tool) -> Spatial:
    """The tool's acceleration."""
    body = servo.body
    planned = servo.guide.tools[reach.arm]
    r = R @ (planned.position - servo.start_position)
    own = Spatial(R @ planned.twist.linear, R @ planned.twist.angular)
    error = Spatial(
        body.position + r - tool.position, log(compose(compose(R, planned.rotation), transpose(tool.rotation)))
    )
    coriolis = Spatial(cross(body.twist.angular, own.linear) * 2.0, cross(body.twist.angular, own.angular))
    ahead = Spatial(R @ planned.acceleration.linear, R @ planned.acceleration.angular) + coriolis
    feedback = (error * reach.rate + (twist_at(body.twist, r) + own - tool.twist) * 2.0) * reach.rate
    return point_acceleration(body.twist, REST, r) + ahead + feedback


@kernel
def _correct(servo: Servo, reach: Reach, R: Mat3) -> None:
    robot = servo.member.robot
    J = servo.columns
    tool = robot.tools[reach.arm]
    shortfall = _wanted(servo, reach, R, tool) - tool.acceleration
    for i in range(len(J)):
        J[i] = tool.jacobian[i]
        shortfall = shortfall - tool.jacobian[i] * robot.a[i]
    if robot.wheeled:
        c, s = heading(robot)
        forward = J[0] * c + J[1] * s
        J[0] = forward * c
        J[1] = forward * s
    add_gram6(servo.gram, J, reach.owned, 0.0)
    factor6(servo.gram, DAMPING, 0.5 * DAMPING)
    pull = solve6(servo.gram, shortfall)
    for i in range(len(J)):
        robot.a[i] += reach.owned[i] * (J[i] @ pull)


@Routine
def drive_reaches(servo: Servo) -> int:
    """Set the robot's `a` in the joints that are `driven`. In the others it is the posture servo's, or zero."""
    robot = servo.member.robot
    guide = servo.guide
    R = compose(servo.body.rotation, transpose(servo.start_rotation))
    for i in range(robot.joints):
        servo.driven[i], robot.a[i] = (1.0, robot.a[i]) if servo.member.released else (0.0, 0.0)
    for reach in servo.reaches:
        if reach.planned:
            _follow_plan(servo, reach)
        else:
            _follow_curve(reach, guide, servo.t)
    outward(guide, True)
    for reach in servo.reaches:
        for i in range(robot.joints if reach.active else 0):
            if reach.owned[i]:
                feedback = (reach.rate * (guide.q[i] - robot.q[i]) + 2.0 * (guide.v[i] - robot.v[i])) * reach.rate
                servo.driven[i] = 1.0
                robot.a[i] = guide.a[i] + feedback
        if reach.active and reach.following and robot.mobile and reach.owned[0]:
            _carry_base(servo, reach, R)
    if robot.wheeled:
        remove_sideways(robot, robot.a, 0)
    for reach in servo.reaches:
        if reach.active and reach.following:
            _correct(servo, reach, R)
    return 1
