"""The posture acceleration q̈₀: what each robot would do if the object asked nothing of it.

Arm joints follow the nominal joints. A mobile base keeps its nominal place relative to the object, as seen from above.
"""

import math

from coop.kernel.belief import Belief, Reach
from coop.kernel.compiler import inlined, kernel
from coop.kernel.record import Floats
from coop.kernel.symmetric import add_outer, factor, reset, solve
from coop.kernel.system import Mechanism, heading, held_part
from coop.kernel.vectors import UP, Mat3, Spatial, Vec3, compose, cross, point_acceleration, transpose

STEERING_LENGTH = 0.15  # m: a wheeled base turns to its direction of travel over about this distance
STEERING_GAIN = 20.0  # 1/s, on the yaw rate
CRAWL = 0.02  # m/s: below this speed it stops steering
ARM_DAMPING = 1e-4


@inlined
def _flat(array: Floats, at: int) -> Vec3:
    return Vec3(array[at], array[at + 1], 0.0)


@kernel
def _object_heading(belief: Belief) -> tuple[Mat3, float]:
    """The turn about z from the object's nominal orientation to its real one."""
    E = compose(belief.system.load.rotation, transpose(belief.trajectory.nominal.rotation))
    c, s = E.x.x + E.y.y + 1e-300, E.x.y - E.y.x
    x = Vec3(c, s, 0.0) * (1.0 / math.sqrt(c * c + s * s))
    return Mat3(x, cross(UP, x), UP), math.atan2(s, c)


@kernel
def _base_target(belief: Belief, at: int, a: Spatial, R: Mat3, angle: float) -> tuple[Vec3, Vec3, Vec3]:
    """(x, y, yaw) of the nominal base carried along with the object, and its two derivatives."""
    load, nominal, joints = belief.system.load, belief.trajectory.nominal, belief.trajectory.joints
    w, alpha = load.twist.angular.z - nominal.twist.angular.z, a.angular.z - nominal.acceleration.angular.z
    r = R @ (_flat(joints.value, at) - nominal.position)
    drift = R @ (_flat(joints.rate, at) - nominal.twist.linear)
    p, v = load.position + r, load.twist.linear + drift + cross(UP, r) * w
    own = R @ (_flat(joints.acceleration, at) - nominal.acceleration.linear)
    change = a.linear + own + cross(UP, drift * (2.0 * w) + r * alpha) - r * (w * w)
    return (
        Vec3(p.x, p.y, joints.value[at + 2] + angle),
        Vec3(v.x, v.y, joints.rate[at + 2] + w),
        Vec3(change.x, change.y, joints.acceleration[at + 2] + alpha),
    )


@kernel
def _steer(belief: Belief, robot: Mechanism, p: Vec3, v: Vec3, a: Vec3) -> Vec3:
    """Drive a wheeled base after a moving point, forwards or in reverse, whichever is nearer its heading.

    Over the distance driven, the sideways error decays with a double pole at 1 / (2 · STEERING_LENGTH).
    """
    c, s = heading(robot)
    ahead, left, error = Vec3(c, s, 0.0), Vec3(-s, c, 0.0), p - _flat(robot.q, 0)
    speed, turning, square = _flat(robot.v, 0) @ ahead, robot.v[2], v.x * v.x + v.y * v.y + CRAWL * CRAWL
    pull = belief.posture_kp * (error @ ahead) + belief.posture_kd * (v @ ahead - speed)
    pace = math.sqrt(square) - CRAWL
    direction = math.tanh((v @ ahead + 0.2 * pace) / (0.1 * pace + 0.1 * CRAWL))
    aim = v @ left + pace * (error @ left) / (4.0 * STEERING_LENGTH)
    wanted = (v.x * a.y - v.y * a.x) / square + direction * aim / STEERING_LENGTH
    return ahead * (a @ ahead + pull) + left * (speed * turning) + UP * (STEERING_GAIN * (wanted - turning))


@kernel
def measure_shortfall(belief: Belief, reach: Reach, a: Spatial) -> None:
    """A a + Ȧν − J̇q̇ − J q̈₀"""
    grasp, robot = reach.grasp, reach.grasp.robot
    shortfall = point_acceleration(belief.system.load.twist, a, grasp.lever) - robot.tool_acceleration
    for i in range(len(robot.q)):
        shortfall = shortfall - robot.jacobian[i] * belief.joint_acceleration[robot.start + i]
    reach.shortfall = held_part(grasp, shortfall)


@kernel
def _let_arm_yield(belief: Belief, reach: Reach, a: Spatial) -> None:
    """Give the task to the arm first, so that its pull to the start pose does not undo the steering."""
    robot = reach.grasp.robot
    measure_shortfall(belief, reach, a)
    reset(reach.gram, 0.0)
    for i in range(3, len(robot.q)):
        add_outer(reach.gram, 1.0, held_part(reach.grasp, robot.jacobian[i]))
    factor(reach.gram, ARM_DAMPING, 0.5 * ARM_DAMPING)
    pull = solve(reach.gram, reach.shortfall)
    for i in range(3, len(robot.q)):
        belief.joint_acceleration[robot.start + i] += robot.jacobian[i] @ pull


@kernel
def set_posture(belief: Belief, a: Spatial) -> None:
    """Write q̈₀ into `joint_acceleration`, given the object acceleration that is wanted."""
    system, joints, out = belief.system, belief.trajectory.joints, belief.joint_acceleration
    kp, kd = belief.posture_kp, belief.posture_kd
    for i in range(len(out)):
        out[i] = joints.acceleration[i] + kp * (joints.value[i] - system.q[i]) + kd * (joints.rate[i] - system.v[i])
    R, angle = _object_heading(belief)
    for reach in belief.reaches:
        robot = reach.grasp.robot
        if not robot.mobile:
            continue
        p, v, change = _base_target(belief, robot.start, a, R, angle)
        if robot.wheeled:
            change = _steer(belief, robot, p, v, change)
        else:
            turn = (p.z - robot.q[2] + math.pi) % math.tau - math.pi
            error = Vec3(p.x - robot.q[0], p.y - robot.q[1], turn)
            change = change + error * kp + (v - Vec3(robot.v[0], robot.v[1], robot.v[2])) * kd
        out[robot.start], out[robot.start + 1], out[robot.start + 2] = change
        if robot.wheeled and reach.grasp.rows:
            _let_arm_yield(belief, reach, a)
