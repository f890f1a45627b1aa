"""The constrained dynamics of the whole team, solved for q̈, ν̇ and F in time linear in the number of robots.

    M_i q̈_i + h_i = τ_i − J_iᵀ F_i,     M_t ν̇ + h_t = Σ A_iᵀ F_i,     J_i q̈_i + J̇_i q̇_i = A_i ν̇ + Ȧ_i ν

With the mobility D_i = J_i M_i⁻¹ J_iᵀ + εI, eliminating each F_i leaves one 6 × 6 system in ν̇. Proximal passes from
F = 0 remove ε, and give the least-norm F where constraints are redundant.
"""

from coop.kernel.compiler import Routine, kernel
from coop.kernel.rotations import log
from coop.kernel.symmetric import add_outer, factor, reset, row, solve, times
from coop.kernel.system import Grasp, Load, System, heading, held_part, load_wrench
from coop.kernel.vectors import (
    REST,
    Spatial,
    compose,
    point_acceleration,
    transpose,
    twist_at,
    wrench_from,
)

EPSILON = 1e-8
PASSES = 2


@kernel
def _measure_gap(grasp: Grasp, load: Load) -> None:
    robot = grasp.robot
    turn = compose(robot.tool_rotation, transpose(compose(load.rotation, grasp.orientation)))
    grasp.gap = held_part(grasp, Spatial(robot.tool_position - load.position - grasp.lever, log(turn)))
    grasp.gap_rate = held_part(grasp, robot.tool_twist - twist_at(load.twist, grasp.lever))


@kernel
def _spring_wrench(grasp: Grasp) -> Spatial:
    force = grasp.gap.linear * grasp.stiffness + grasp.gap_rate.linear * grasp.damping
    return Spatial(force, grasp.gap.angular * grasp.angular_stiffness + grasp.gap_rate.angular * grasp.angular_damping)


@kernel
def _reduce(grasp: Grasp, system: System) -> None:
    """Factor M = L D Lᵀ, and apply L⁻¹ to Jᵀ and to the forces that are known. `factor` keeps D⁻¹ on its diagonal."""
    robot = grasp.robot
    M, L, Y, y = robot.mass_matrix, grasp.factor, grasp.reduced_jacobian, grasp.reduced_force
    outside = grasp.push - grasp.wrench
    for i in range(len(y)):
        column, pivot = robot.jacobian[i], M[i, i]
        force = system.force[robot.start + i] - robot.bias[i] + column @ outside
        for j in range(i):
            entry = M[i, j]
            for k in range(j):
                entry -= L[k, i] * L[j, k]
            multiplier = entry * L[j, j]
            L[j, i], L[i, j] = entry, multiplier
            pivot -= entry * multiplier
            column, force = column - Y[j] * multiplier, force - y[j] * multiplier
        L[i, i], Y[i], y[i] = 1.0 / pivot, column, force


@kernel
def _forbid_skid(grasp: Grasp) -> Spatial:
    """Eliminate a wheeled base's sideways reaction. Returns the tool acceleration that turning alone then adds."""
    robot, L, Y, y, axle = grasp.robot, grasp.factor, grasp.reduced_jacobian, grasp.reduced_force, grasp.reduced_axle
    c, s = heading(robot)
    centripetal = robot.v[2] * (c * robot.v[0] + s * robot.v[1])
    mobility, skid, coupling = 0.0, 0.0, REST
    for i in range(len(y)):
        axle[i] = -s if i == 0 else c if i == 1 else 0.0
        for j in range(i):
            axle[i] -= L[i, j] * axle[j]
        weight = axle[i] * L[i, i]
        mobility, skid, coupling = mobility + weight * axle[i], skid + weight * y[i], coupling + Y[i] * weight
    for i in range(len(y)):
        y[i] += axle[i] * (centripetal - skid) / mobility
        Y[i] = Y[i] - coupling * (axle[i] / mobility)
    return coupling * (centripetal / mobility)


@kernel
def _attach(grasp: Grasp, system: System, turning: Spatial) -> None:
    """Add a robot's inertia, as felt through its grasp, to the object's."""
    Y, rate = grasp.reduced_jacobian, system.stabilisation
    free = grasp.robot.tool_acceleration + turning
    reset(grasp.mobility, 0.0)
    for i in range(len(Y)):
        add_outer(grasp.mobility, grasp.factor[i, i], held_part(grasp, Y[i]))
        free = free + Y[i] * (grasp.factor[i, i] * grasp.reduced_force[i])
    closing = grasp.gap_rate * (2.0 * rate) + grasp.gap * (rate * rate)
    grasp.mismatch = free + closing - point_acceleration(system.load.twist, REST, grasp.lever)
    factor(grasp.mobility, EPSILON, 0.5 * EPSILON)
    for k in range(grasp.rows):
        add_outer(system.inertia, grasp.mobility.weights[k], wrench_from(row(grasp.mobility, k), grasp.lever))


@kernel
def _proximal_pass(system: System) -> None:
    """Correct ν̇ and F by what is left over in the equations."""
    load = system.load
    unbalanced = load.push - load_wrench(load, load.acceleration)
    for grasp in system.grasps:
        wrench = grasp.wrench
        if grasp.rows and not grasp.compliant:
            slip = grasp.mismatch - times(grasp.mobility, wrench) - twist_at(load.acceleration, grasp.lever)
            grasp.residual = slip
            wrench = wrench + solve(grasp.mobility, held_part(grasp, slip))
        unbalanced = unbalanced + wrench_from(wrench, grasp.lever)
    change = solve(system.inertia, unbalanced)
    load.acceleration = load.acceleration + change
    for grasp in system.grasps:
        if grasp.rows and not grasp.compliant:
            slip = grasp.residual - twist_at(change, grasp.lever)
            grasp.wrench = grasp.wrench + solve(grasp.mobility, held_part(grasp, slip))


@kernel
def _accelerate_robot(grasp: Grasp) -> None:
    a, L = grasp.robot.a, grasp.factor
    constraint = REST if grasp.compliant else grasp.wrench
    for i in range(len(a) - 1, -1, -1):
        value = (grasp.reduced_force[i] - grasp.reduced_jacobian[i] @ constraint) * L[i, i]
        for j in range(i + 1, len(a)):
            value -= L[j, i] * a[j]
        a[i] = value


@kernel
def _start_from_object(system: System) -> None:
    load, entries = system.load, system.inertia.entries
    load.acceleration = REST
    reset(system.inertia, load.mass)
    for i in range(3):
        for j in range(3):
            entries[3 + i, 3 + j] = load.world_inertia[i][j]


@Routine
def forward_dynamics(system: System) -> int:
    """Accelerations and grasp wrenches under `system.force`. The robots and the load must be up to date."""
    _start_from_object(system)
    for grasp in system.grasps:
        _measure_gap(grasp, system.load)
        grasp.wrench = _spring_wrench(grasp) if grasp.compliant else REST
        _reduce(grasp, system)
        turning = _forbid_skid(grasp) if grasp.robot.wheeled else REST
        if grasp.rows and not grasp.compliant:
            _attach(grasp, system, turning)
    if system.has_load:
        factor(system.inertia, 0.0, 1e-30)
        for _ in range(PASSES):
            _proximal_pass(system)
    for grasp in system.grasps:
        _accelerate_robot(grasp)
    return 1
