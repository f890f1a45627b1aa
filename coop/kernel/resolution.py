"""Redundancy resolution: from a wanted object acceleration a to one the team can give, and the q̈ that gives it.

Each robot takes q̈ = q̈₀ + J⁺ r, with r = A a + Ȧν − J̇q̇ − J q̈₀. Damping is applied to the team, not to each robot,
so that the arms never fight: the object yields. The acceleration a′ that is used minimises

    |a′ − a|² + Σ (λ_j / σ_j²) (u_jᵀ r)²,     λ_j = DAMPING · σ₀² (1 − σ_j² / σ₀²)²

over every robot's singular values σ_j below the threshold σ₀, with u_j their directions. Where σ_j is zero, this is
the projection on the team's free directions.
"""

import math

from coop.kernel.belief import Belief, Reach
from coop.kernel.compiler import Routine, inlined, kernel
from coop.kernel.posture import measure_shortfall, set_posture
from coop.kernel.symmetric import add_outer, diagonalise, factor, inverse_trace, reset, row, solve, times
from coop.kernel.system import Grasp, heading, held_part, load_wrench
from coop.kernel.vectors import (
    IDENTITY,
    REST,
    ZERO,
    Spatial,
    Vec3,
    read_spatial,
    twist_at,
    wrench_from,
    write_spatial,
)

DAMPING = 0.4
RIGIDITY = 1e8  # the weight of a direction in which a tool cannot move at all
_SKEW = Spatial(Vec3(0.31, -0.47, 0.23), Vec3(0.59, 0.41, -0.37))  # along no axis: starts the inverse iteration


@kernel
def column(grasp: Grasp, i: int) -> Spatial:
    """A column of J in the rows that hold. A wheeled base's x and y columns keep only their forward part."""
    robot = grasp.robot
    if robot.wheeled and i < 2:
        c, s = heading(robot)
        return held_part(grasp, (robot.jacobian[0] * c + robot.jacobian[1] * s) * (c if i == 0 else s))
    return held_part(grasp, robot.jacobian[i])


@kernel
def _form_gram(reach: Reach) -> None:
    reset(reach.gram, 0.0)
    for i in range(reach.grasp.robot.joints):
        add_outer(reach.gram, 1.0, column(reach.grasp, i))
    for k in range(reach.grasp.rows, 6):
        reach.gram.entries[k, k] = 1.0


@kernel
def is_regular(reach: Reach, threshold: float) -> bool:
    """Whether every singular value that is not zero by structure is above `threshold`. If so, `gram` is factored.

    The directions of the zero ones are noted as weak, and given the value 1 in `gram`. They are found by inverse
    iteration, unless the last ones still serve.
    """
    gram = reach.gram
    _form_gram(reach)
    reach.weak_count = reach.grasp.rows - reach.rank
    for k in range(reach.weak_count):
        u = reach.weak[k]
        if not (u @ u > 0.5 and times(gram, u) @ times(gram, u) < 1e-29):
            factor(gram, 1e-13, 1e-14)
            u = solve(gram, solve(gram, _SKEW))
            u = u * (1.0 / math.sqrt(u @ u))
            if not u @ times(gram, u) < 1e-13:
                return False
        reach.weak[k], reach.weak_weight[k] = u, RIGIDITY
        add_outer(gram, 1.0, u)
    if factor(gram, 0.0, 1e-30) and inverse_trace(gram) * threshold * threshold < 1.0:  # Σ 1/σ² bounds each 1/σ²
        return True
    return factor(gram, -threshold * threshold, 1e-30) and factor(gram, 0.0, 1e-30)


@kernel
def find_singular_values(reach: Reach) -> None:
    """Leave the squares of J's singular values in `gram.weights`, and their directions in `gram.rows`."""
    _form_gram(reach)
    diagonalise(reach.gram)


@kernel
def invert_jacobian(reach: Reach, threshold: float) -> None:
    """Make `gram` solve with (J Jᵀ)⁺, and list the weak directions."""
    if is_regular(reach, threshold):
        return
    find_singular_values(reach)
    reach.weak_count, most = 0, DAMPING * threshold * threshold
    for k in range(6):
        square = reach.gram.weights[k]
        reach.gram.weights[k] = 1.0 / (square + most / RIGIDITY)
        if square < threshold * threshold:
            reach.weak[reach.weak_count] = row(reach.gram, k)
            reach.weak_weight[reach.weak_count] = most * (1.0 - square / threshold**2) ** 2 * reach.gram.weights[k]
            reach.weak_count += 1


@inlined
def _momentum(belief: Belief, twist: Spatial) -> Spatial:
    return load_wrench(belief.system.load, twist) - load_wrench(belief.system.load, REST)


@kernel
def _find_loose(belief: Belief) -> int:
    """The object motions that no grasp resists, orthonormal under M_t. Ball grasps on one line leave one."""
    for grasp in belief.system.grasps:
        if grasp.rows == 6:
            return 0
    reset(belief.freedom, 0.0)
    for grasp in belief.system.grasps:
        for k in range(grasp.rows):
            add_outer(belief.freedom, 1.0, wrench_from(Spatial(IDENTITY[k], ZERO), grasp.lever))
    diagonalise(belief.freedom)
    count = 0
    for k in range(6):
        if belief.freedom.weights[k] < 1e-9:
            n = row(belief.freedom, k)
            for other in range(count):
                n = n - belief.loose[other] * (belief.loose[other] @ _momentum(belief, n))
            belief.loose[count] = n * (1.0 / math.sqrt(n @ _momentum(belief, n)))
            count += 1
    return count


@kernel
def _let_swing(belief: Belief, count: int, a: Spatial) -> Spatial:
    """Along the loose motions, put the object's own dynamics in the place of what was wanted."""
    for k in range(count):
        a = a - belief.loose[k] * (belief.loose[k] @ load_wrench(belief.system.load, a))
    return a


@kernel
def _yield_object(belief: Belief, a: Spatial) -> Spatial:
    """a′ − a"""
    reset(belief.freedom, 1.0)
    pull, constrained = REST, False
    for reach in belief.reaches:
        if reach.grasp.rows:
            measure_shortfall(belief, reach, a)
            invert_jacobian(reach, belief.damping_threshold)
            for k in range(reach.weak_count):
                direction, constrained = wrench_from(reach.weak[k], reach.grasp.lever), True
                add_outer(belief.freedom, reach.weak_weight[k], direction)
                pull = pull - direction * (reach.weak_weight[k] * (reach.weak[k] @ reach.shortfall))
    if not constrained:
        return REST
    factor(belief.freedom, 0.0, 0.5)
    return solve(belief.freedom, pull)


@Routine
def resolve(belief: Belief) -> int:
    """Replace `acceleration` by a′, and write `joint_acceleration`."""
    loose = _find_loose(belief)
    a = _let_swing(belief, loose, read_spatial(belief.acceleration, 0))
    set_posture(belief, a)
    change = _yield_object(belief, a)
    for reach in belief.reaches:
        grasp = reach.grasp
        if grasp.rows:
            pull = solve(reach.gram, reach.shortfall + held_part(grasp, twist_at(change, grasp.lever)))
            for i in range(len(grasp.robot.q)):
                belief.joint_acceleration[grasp.robot.start + i] += column(grasp, i) @ pull
    write_spatial(belief.acceleration, 0, _let_swing(belief, loose, a + change))
    return 1
