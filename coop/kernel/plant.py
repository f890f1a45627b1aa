"""The constrained dynamics of the whole team, solved for q̈, ν̇ and F in time linear in the number of robots.

    M_i q̈_i + h_i = τ_i − J_iᵀ F_i,     M_t ν̇ + h_t = Σ A_iᵀ F_i,     J_i q̈_i + J̇_i q̇_i = A_i ν̇ + Ȧ_i ν

With the mobility D_i = J_i M_i⁻¹ J_iᵀ + εI, eliminating each F_i leaves one 6 × 6 system in ν̇. Proximal passes from
F = 0 remove ε, and give the least-norm F where constraints are redundant.
"""

from coop.kernel.compiler import Routine, kernel
from coop.kernel.rotations import log
from coop.kernel.symmetric import add_outer, factor, reset, row, solve, times
from coop.kernel.system import Grasp, Load, System, heading, held_part, load_wrench, scatter_accelerations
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
def _reduce(grasp: Grasp) -> None:
    """Factor M = L D Lᵀ, and apply L⁻¹ to Jᵀ. `factor` keeps D⁻¹ on its diagonal."""
    M, L, Y = grasp.robot.mass_matrix, grasp.factor, grasp.reduced_jacobian
    for i in range(len(Y)):
        column, pivot = grasp.robot.jacobian[i], M[i, i]
        for j in range(i):
            entry = M[i, j]
            for k in range(j):
                entry -= L[k, i] * L[j, k]
            multiplier = entry * L[j, j]
            L[j, i], L[i, j] = entry, multiplier
            pivot, column = pivot - entry * multiplier, column - Y[j] * multiplier
        L[i, i], Y[i] = 1.0 / pivot, column


@kernel
def _forbid_skid(grasp: Grasp) -> Spatial:
    """Eliminate a wheeled base's sideways reaction. Returns the tool acceleration that turning alone then adds."""
    robot, L, Y, axle = grasp.robot, grasp.factor, grasp.reduced_jacobian, grasp.reduced_axle
    (c, s), mobility, coupling = heading(robot), 0.0, REST
    for i in range(len(Y)):
        axle[i] = -s if i == 0 else c if i == 1 else 0.0
        for j in range(i):
            axle[i] -= L[i, j] * axle[j]
        mobility, coupling = mobility + axle[i] * axle[i] * L[i, i], coupling + Y[i] * (axle[i] * L[i, i])
    for i in range(len(Y)):
        Y[i] = Y[i] - coupling * (axle[i] / mobility)
    grasp.axle_mobility, grasp.centripetal = mobility, robot.v[2] * (c * robot.v[0] + s * robot.v[1])
    return coupling * (grasp.centripetal / mobility)


@kernel
def _attach(grasp: Grasp, system: System, turning: Spatial) -> None:
    """Add a robot's inertia, as felt through its grasp, to the object's."""
    Y, rate = grasp.reduced_jacobian, system.stabilisation
    reset(grasp.mobility, 0.0)
    for i in range(len(Y)):
        add_outer(grasp.mobility, grasp.factor[i, i], held_part(grasp, Y[i]))
    closing = grasp.gap_rate * (2.0 * rate) + grasp.gap * (rate * rate)
    grasp.drift = (
        grasp.robot.tool_acceleration + turning + closing - point_acceleration(system.load.twist, REST, grasp.lever)
    )
    factor(grasp.mobility, EPSILON, 0.5 * EPSILON)
    for k in range(grasp.rows):
        add_outer(system.inertia, grasp.mobility.weights[k], wrench_from(row(grasp.mobility, k), grasp.lever))


@kernel
def _apply_forces(grasp: Grasp, system: System) -> None:
    """Apply L⁻¹ to the forces that are known, and find how far the tool would then accelerate off its grasp."""
    robot, L, y = grasp.robot, grasp.factor, grasp.reduced_force
    grasp.wrench = _spring_wrench(grasp) if grasp.compliant else REST
    outside, mismatch = grasp.push - grasp.wrench, grasp.drift
    for i in range(len(y)):
        force = (
            (system.force[robot.start + i] if i < robot.joints else 0.0) - robot.bias[i] + robot.jacobian[i] @ outside
        )
        for j in range(i):
            force -= y[j] * L[i, j]
        y[i] = force
    if robot.wheeled:
        skid = -grasp.centripetal
        for i in range(len(y)):
            skid += grasp.reduced_axle[i] * L[i, i] * y[i]
        for i in range(len(y)):
            y[i] -= grasp.reduced_axle[i] * skid / grasp.axle_mobility
    for i in range(len(y)):
        mismatch = mismatch + grasp.reduced_jacobian[i] * (L[i, i] * y[i])
    grasp.mismatch = mismatch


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
def _factorise(system: System) -> None:
    """All that does not depend on the forces."""
    load = system.load
    reset(system.inertia, load.mass)
    for i in range(3):
        for j in range(3):
            system.inertia.entries[3 + i, 3 + j] = load.world_inertia[i][j]
    for grasp in system.grasps:
        _measure_gap(grasp, load)
        _reduce(grasp)
        turning = _forbid_skid(grasp) if grasp.robot.wheeled else REST
        if grasp.rows and not grasp.compliant:
            _attach(grasp, system, turning)
    if system.has_load:
        factor(system.inertia, 0.0, 1e-30)


@Routine
def forward_dynamics(system: System) -> int:
    """Accelerations and grasp wrenches under `system.force`. The robots and the load must be up to date."""
    if not system.factorised:
        _factorise(system)
    system.factorised, system.load.acceleration = True, REST
    for grasp in system.grasps:
        _apply_forces(grasp, system)
    for _ in range(PASSES if system.has_load else 0):
        _proximal_pass(system)
    for grasp in system.grasps:
        _accelerate_robot(grasp)
        if grasp.robot.joints < len(grasp.robot.q):
            scatter_accelerations(system, grasp.robot)
    return 1
