"""Control in each tool's own space, from that robot's state and the shared reference alone."""

from coop.kernel.belief import Belief
from coop.kernel.compiler import Routine, invoke, kernel
from coop.kernel.posture import measure_shortfall, set_posture
from coop.kernel.resolution import column, invert_jacobian
from coop.kernel.rotations import log
from coop.kernel.symmetric import solve
from coop.kernel.system import System, held_part, update_load
from coop.kernel.vectors import Mat3, Spatial, Vec3, compose, read_spatial, transpose, twist_at, write_spatial


@Routine
def compare_tools(belief: Belief) -> int:
    desired = belief.trajectory.desired
    for i, grasp in enumerate(belief.system.grasps):
        robot, r = grasp.robot, desired.rotation @ grasp.offset
        turn = compose(compose(desired.rotation, grasp.orientation), transpose(robot.tool_rotation))
        error = Spatial(desired.position + r - robot.tool_position, log(turn))
        write_spatial(belief.tool_error, 6 * i, held_part(grasp, error))
        write_spatial(belief.tool_error_rate, 6 * i, held_part(grasp, twist_at(desired.twist, r) - robot.tool_twist))
    return 1


@kernel
def _put_load(system: System, position: Vec3, rotation: Mat3, twist: Spatial) -> None:
    system.load.position, system.load.rotation, system.load.twist = position, rotation, twist
    update_load(system)


@Routine
def drive_tools(belief: Belief) -> int:
    """`torque` from `tool_feedback`. Meanwhile the model's object is put where the reference is."""
    system, desired = belief.system, belief.trajectory.desired
    if not system.has_load:
        return 0
    position, rotation, twist = system.load.position, system.load.rotation, system.load.twist
    _put_load(system, desired.position, desired.rotation, desired.twist)
    set_posture(belief, desired.acceleration)
    for i, reach in enumerate(belief.reaches):
        grasp = reach.grasp
        if grasp.rows:
            measure_shortfall(belief, reach, desired.acceleration)
            invert_jacobian(reach, belief.damping_threshold)
            wanted = reach.shortfall + held_part(grasp, read_spatial(belief.tool_feedback, 6 * i))
            for k in range(reach.weak_count):  # with no team to yield, each robot damps its own weak directions
                wanted = wanted - reach.weak[k] * ((reach.weak[k] @ wanted) / (1.0 + 1.0 / reach.weak_weight[k]))
            pull = solve(reach.gram, wanted)
            for j in range(len(grasp.robot.q)):
                belief.joint_acceleration[grasp.robot.start + j] += column(grasp, j) @ pull
    write_spatial(belief.acceleration, 0, desired.acceleration)
    invoke(belief.weigh, belief)
    invoke(belief.share, belief)
    invoke(belief.invert, belief)
    _put_load(system, position, rotation, twist)
    return 1
