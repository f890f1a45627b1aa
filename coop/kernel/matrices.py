"""A controller's model as dense matrices, filled only when a law asks for them."""

from coop.kernel.belief import Belief
from coop.kernel.compiler import Routine
from coop.kernel.record import Floats, Record, Table
from coop.kernel.system import load_wrench
from coop.kernel.vectors import IDENTITY, REST, ZERO, Spatial, point_acceleration, twist_at, write_spatial
from coop.kernel.world import GRAVITY


class Matrices(Record):
    belief: Belief
    fill: Routine
    revision: int  # of the belief that they were filled from
    mass_matrix: Table
    bias: Floats
    gravity: Floats
    jacobian: Table
    jacobian_bias: Floats
    grasp_matrix: Table
    grasp_bias: Floats
    object_mass_matrix: Table
    object_bias: Floats


@Routine
def fill_matrices(out: Matrices) -> int:
    if out.revision == out.belief.revision:
        return 1
    out.revision, system = out.belief.revision, out.belief.system
    load, at_rest = system.load, load_wrench(system.load, REST)
    write_spatial(out.object_bias, 0, at_rest)
    for k in range(6):
        unit = Spatial(IDENTITY[k], ZERO) if k < 3 else Spatial(ZERO, IDENTITY[k - 3])
        write_spatial(out.object_mass_matrix[k], 0, load_wrench(load, unit) - at_rest)
        for index, grasp in enumerate(system.grasps):
            write_spatial(out.grasp_matrix[:, k], 6 * index, twist_at(unit, grasp.lever))
    for index, grasp in enumerate(system.grasps):
        robot, at = grasp.robot, grasp.robot.start
        write_spatial(out.jacobian_bias, 6 * index, robot.tool_acceleration)
        write_spatial(out.grasp_bias, 6 * index, point_acceleration(load.twist, REST, grasp.lever))
        for i in range(len(robot.q)):
            out.bias[at + i], out.gravity[at + i] = robot.bias[i], GRAVITY * robot.momentum[i].linear.z
            write_spatial(out.jacobian[:, at + i], 6 * index, robot.jacobian[i])
            for j in range(len(robot.q)):
                out.mass_matrix[at + i, at + j] = robot.mass_matrix[i, j]
    return 1
