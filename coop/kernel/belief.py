"""What a controller knows: its own model at the measured state, the reference, and the error between them."""

from coop.kernel.compiler import Routine, kernel
from coop.kernel.record import Floats, Record, Spatials
from coop.kernel.reference import Trajectory
from coop.kernel.rotations import angular_acceleration, log, log_rate
from coop.kernel.sharing import share_out
from coop.kernel.symmetric import Symmetric
from coop.kernel.system import Grasp, System, held_part, load_wrench
from coop.kernel.vectors import (
    REST,
    ZERO,
    Spatial,
    compose,
    cross,
    norm,
    read_spatial,
    read_vector,
    transpose,
    wrench_from,
    write_spatial,
    write_vector,
)


class Reach(Record):
    """A robot's part in redundancy resolution."""

    grasp: Grasp
    rank: int  # of J's held rows, at a general pose
    gram: Symmetric  # J Jᵀ
    weak_count: int  # the directions in which the tool cannot move, or hardly can
    weak: Spatials
    weak_weight: Floats
    shortfall: Spatial  # the tool acceleration that the posture acceleration does not give


class Belief(Record):
    t: float
    revision: int  # counts the measurements
    system: System
    trajectory: Trajectory
    error: Floats
    error_rate: Floats
    measured_wrench: Floats
    modes: Floats  # the plant's own, which the model above lacks
    mode_rates: Floats
    # What the law writes
    command: Floats
    state: Floats
    state_rate: Floats
    # Settings of the helpers
    posture_kp: float
    posture_kd: float
    damping_threshold: float
    squeeze: float
    # The helpers, with their arguments and results
    accelerate: Routine
    resolve: Routine
    weigh: Routine
    share: Routine
    invert: Routine
    separate: Routine
    compare_tools: Routine
    drive_tools: Routine
    acceleration: Floats
    joint_acceleration: Floats
    object_wrench: Floats
    grasp_wrench: Floats
    torque: Floats
    tool_error: Floats
    tool_error_rate: Floats
    tool_feedback: Floats
    # Work space
    reaches: list[Reach]
    freedom: Symmetric
    loose: Spatials


@kernel
def measure_error(system: System, trajectory: Trajectory, error: Floats, rate: Floats) -> None:
    """e = desired − actual, and ė. The angular part is log(R_d Rᵀ). With no object, the joints' error."""
    if not system.has_load:
        for i in range(len(error)):
            error[i], rate[i] = trajectory.joints.value[i] - system.q[i], trajectory.joints.rate[i] - system.v[i]
        return
    load, desired = system.load, trajectory.desired
    E = compose(desired.rotation, transpose(load.rotation))
    e = log(E)
    write_vector(error, 0, desired.position - load.position)
    write_vector(error, 3, e)
    write_vector(rate, 0, desired.twist.linear - load.twist.linear)
    write_vector(rate, 3, log_rate(e, transpose(E) @ desired.twist.angular - load.twist.angular))


@Routine
def accelerate(belief: Belief) -> int:
    """Turn `acceleration` from a wanted ë into the ν̇ that gives it, exactly at any angle (with no object, the q̈)."""
    a, load, desired = belief.acceleration, belief.system.load, belief.trajectory.desired
    if not belief.system.has_load:
        for i in range(len(a)):
            a[i] = belief.trajectory.joints.acceleration[i] - a[i]
        return 1
    back = compose(load.rotation, transpose(desired.rotation))
    carried = back @ desired.acceleration.angular + cross(load.twist.angular, back @ desired.twist.angular)
    own = angular_acceleration(read_vector(belief.error, 3), read_vector(belief.error_rate, 3), read_vector(a, 3))
    write_vector(a, 0, desired.acceleration.linear - read_vector(a, 0))
    write_vector(a, 3, carried - own)
    return 1


@kernel
def _add_squeeze(system: System, squeeze: float) -> None:
    """Forces towards the centroid of the grasp points, of mean size `squeeze`. They add up to no wrench."""
    centre, count, spread = ZERO, 1e-300, 0.0
    for grasp in system.grasps:
        if grasp.rows:
            centre, count = centre + grasp.lever, count + 1.0
    centre = centre * (1.0 / count)
    for grasp in system.grasps:
        if grasp.rows:
            spread += norm(grasp.lever - centre) / count
    for grasp in system.grasps:
        if grasp.rows and spread > 1e-9:
            grasp.shared = grasp.shared + Spatial((centre - grasp.lever) * (squeeze / spread), ZERO)


@Routine
def share(belief: Belief) -> int:
    """`grasp_wrench` from `object_wrench`, with the commanded squeeze."""
    share_out(belief.system, read_spatial(belief.object_wrench, 0))
    if belief.squeeze != 0.0:
        _add_squeeze(belief.system, belief.squeeze)
    for i, grasp in enumerate(belief.system.grasps):
        write_spatial(belief.grasp_wrench, 6 * i, grasp.shared)
    return 1


@Routine
def separate(belief: Belief) -> int:
    """Replace `grasp_wrench` by its internal part, F − S Aᵀ F, in the rows that hold."""
    total = REST
    for i, grasp in enumerate(belief.system.grasps):
        total = total + wrench_from(held_part(grasp, read_spatial(belief.grasp_wrench, 6 * i)), grasp.lever)
    share_out(belief.system, total)
    for i, grasp in enumerate(belief.system.grasps):
        internal = held_part(grasp, read_spatial(belief.grasp_wrench, 6 * i)) - grasp.shared
        write_spatial(belief.grasp_wrench, 6 * i, internal)
    return 1


@Routine
def weigh(belief: Belief) -> int:
    """`object_wrench` = M_t ν̇ + C_t ν + G_t, from `acceleration`."""
    write_spatial(belief.object_wrench, 0, load_wrench(belief.system.load, read_spatial(belief.acceleration, 0)))
    return 1


@Routine
def invert(belief: Belief) -> int:
    """`torque` = M̄ q̈ + C̄ q̇ + Ḡ + Jᵀ F, from `joint_acceleration` and `grasp_wrench`."""
    for index, grasp in enumerate(belief.system.grasps):
        robot, wrench = grasp.robot, read_spatial(belief.grasp_wrench, 6 * index)
        for i in range(len(robot.q)):
            torque = robot.bias[i] + robot.jacobian[i] @ wrench
            for j in range(len(robot.q)):
                torque += robot.mass_matrix[i, j] * belief.joint_acceleration[robot.start + j]
            belief.torque[robot.start + i] = torque
    return 1
