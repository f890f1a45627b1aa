"""The parts of a step of a Runge-Kutta method, explicit or linearly implicit, with its error estimate.

A step leaves the new state in `loop.x`; or, if the law fails at one of its stages, leaves the loop there.
"""

import math

from coop.kernel.integrate.closed_loop import LoopRecord, derivative
from coop.kernel.jit.compiler import inlined, kernel
from coop.kernel.jit.record import Fixed, Flag, Floats, Ints, Kept, Record, Table
from coop.kernel.jit.routine import Routine
from coop.kernel.math.scalars import fma
from coop.kernel.math.vectors import copy, plus_multiple, read_spatial, write_spatial

JACOBIAN_NUDGE = 1e-8  # of a forward difference: about the square root of a double's precision
POLE_NUDGE = 1e-7  # the length of the disturbance with which the fastest pole is sought
SETTLING_ITERATIONS = 4  # of the power iteration, before its growth counts
COUNTED_ITERATIONS = 10


class Stepper(Record):
    loop: LoopRecord
    implicit: Flag
    implicit_step: Routine
    # The method. The last row of `a` gives the new state
    a: Table
    c: Floats
    error_weights: Floats
    error_exponent: float
    ends_evaluated: bool  # whether its last stage is at the new state
    gamma: Table
    # The step
    t: float
    x: Kept[Floats]
    rate: Kept[Floats]
    h: float
    end: float  # t + h, but exactly the time of any event that the step lands on
    stages: Table
    tolerance: Fixed[Floats]
    error: float  # in tolerances
    # For the implicit method
    jacobian: Table  # the last column is ∂f/∂t
    jacobian_age: int  # steps since it was taken; negative asks for a new one
    lu: Table
    pivots: Ints
    factored_step: float
    combination: Floats
    fastest: float  # 1/s: the size of the loop's fastest pole


@inlined
def _combine(stepper: Stepper, weights: Floats, count: int, out: Floats) -> None:
    """out += h Σ weights_j k_j"""
    sixes = len(out) - len(out) % 6  # these are taken as Spatials, of which the compiler makes vectors
    for j in range(count):
        weight = stepper.h * weights[j]
        if not weight:
            continue
        stage = stepper.stages[j]
        for i in range(0, sixes, 6):
            write_spatial(out, i, plus_multiple(read_spatial(out, i), read_spatial(stage, i), weight))
        for i in range(sixes, len(out)):
            out[i] = fma(weight, stage[i], out[i])


@inlined
def _norm(x: Floats) -> float:
    square = 0.0
    for value in x:
        square += value * value
    return math.sqrt(square)


@kernel
def move_to_stage(stepper: Stepper, stage: int) -> None:
    is_last = stage == len(stepper.c) - 1
    stepper.loop.t = stepper.end if is_last else stepper.t + stepper.c[stage] * stepper.h
    copy(stepper.loop.x, stepper.x)
    _combine(stepper, stepper.a[stage], stage, stepper.loop.x)


@kernel
def estimate_error(stepper: Stepper) -> None:
    difference = stepper.combination
    x = stepper.loop.x
    worst = 0.0
    total = 0.0
    for i in range(len(x)):
        difference[i] = 0.0
    _combine(stepper, stepper.error_weights, len(stepper.error_weights), difference)
    for i in range(len(x)):
        worst = max(worst, abs(difference[i]) / (stepper.tolerance[i] * (1.0 + abs(x[i]))))
        total += x[i] + difference[i]
    stepper.error = worst if math.isfinite(total) else math.inf


@kernel
def _nudge_within_domain(stepper: Stepper, nudge: Floats) -> bool:
    """Evaluate the loop at x + nudge, less those entries of the nudge that would leave the law's domain."""
    loop = stepper.loop
    for i in range(len(nudge)):
        loop.x[i] = stepper.x[i] + nudge[i]
    if derivative(loop):
        return True
    copy(loop.x, stepper.x)
    for i in range(len(nudge)):
        loop.x[i] += nudge[i]
        if not derivative(loop):
            loop.x[i] = stepper.x[i]
    return derivative(loop) != 0


@Routine
def find_fastest_pole(stepper: Stepper) -> int:
    """By power iteration on the loop itself, so that any law is covered. Returns 0 if the law fails at x itself."""
    loop = stepper.loop
    direction = stepper.combination
    stepper.fastest = 0.0
    loop.t = stepper.t
    copy(loop.x, stepper.x)
    if not derivative(loop):
        return 0
    copy(stepper.rate, loop.rate)
    for i in range(len(direction)):
        direction[i] = math.sin((i + 1.0) * (i + 1.0))  # no mode is likely to be at right angles to this
    size = _norm(direction)
    growth = 0.0
    for iteration in range(SETTLING_ITERATIONS + COUNTED_ITERATIONS):
        for i in range(len(direction)):
            direction[i] *= POLE_NUDGE / size
        if not _nudge_within_domain(stepper, direction):
            return 0
        for i in range(len(direction)):
            direction[i] = (loop.rate[i] - stepper.rate[i]) * (1.0 / POLE_NUDGE)
        size = _norm(direction)
        if not 0.0 < size < math.inf:
            return 1
        if iteration >= SETTLING_ITERATIONS:
            growth += math.log(size)
    stepper.fastest = math.exp(growth / COUNTED_ITERATIONS)
    return 1


@kernel
def _difference(stepper: Stepper, column: int, nudge: float) -> bool:
    """One column of the Jacobian. False if the law fails at the nudged state."""
    loop = stepper.loop
    size = len(stepper.x)
    loop.t = stepper.t
    copy(loop.x, stepper.x)
    if column < size:
        nudge *= 1.0 + abs(stepper.x[column])
        loop.x[column] += nudge
    else:
        loop.t += nudge
    if not derivative(loop):
        return False
    for i in range(size):
        stepper.jacobian[i, column] = (loop.rate[i] - stepper.rate[i]) / nudge
    return True


@kernel
def _differentiate(stepper: Stepper) -> None:
    """At the edge of the law's domain the difference is taken inwards. A W-method can do without a column."""
    size = len(stepper.x)
    for column in range(size + 1):
        if _difference(stepper, column, JACOBIAN_NUDGE) or _difference(stepper, column, -JACOBIAN_NUDGE):
            continue
        for i in range(size):
            stepper.jacobian[i, column] = 0.0
    stepper.jacobian_age = 0
    stepper.factored_step = 0.0


@Routine
def differentiate(stepper: Stepper) -> int:
    """Fill in the `jacobian` at `x`, where `rate` is up to date."""
    _differentiate(stepper)
    return 1


@kernel
def _factor(stepper: Stepper) -> None:
    """L U of I − γ h W, with partial pivoting."""
    lu = stepper.lu
    size = len(stepper.x)
    scale = stepper.gamma[0, 0] * stepper.h
    for i in range(size):
        for j in range(size):
            lu[i, j] = (1.0 if i == j else 0.0) - scale * stepper.jacobian[i, j]
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(lu[i, k]) > abs(lu[best, k]):
                best = i
        stepper.pivots[k] = best
        for j in range(size):
            lu[k, j], lu[best, j] = lu[best, j], lu[k, j]
        for i in range(k + 1, size):
            lu[i, k] = multiplier = lu[i, k] / lu[k, k]
            if multiplier != 0.0:
                target = lu[i, k + 1 :]
                source = lu[k, k + 1 :]
                for j in range(len(target)):
                    target[j] -= multiplier * source[j]
    stepper.factored_step = stepper.h


@kernel
def _solve(stepper: Stepper, b: Floats) -> None:
    lu = stepper.lu
    for i in range(len(b)):
        b[i], b[stepper.pivots[i]] = b[stepper.pivots[i]], b[i]
    for i in range(len(b)):
        value = b[i]
        for j in range(i):
            value -= lu[i, j] * b[j]
        b[i] = value
    for i in range(len(b) - 1, -1, -1):
        value = b[i]
        for j in range(i + 1, len(b)):
            value -= lu[i, j] * b[j]
        b[i] = value / lu[i, i]


@Routine
def implicit_step(stepper: Stepper) -> int:
    """A Rosenbrock W-method, which keeps its order with an old Jacobian W."""
    loop = stepper.loop
    size = len(stepper.x)
    earlier = stepper.combination
    if not 0 <= stepper.jacobian_age < 50:
        _differentiate(stepper)
    if abs(stepper.factored_step - stepper.h) > 1e-9 * stepper.h:
        _factor(stepper)
    gamma = stepper.gamma
    last = len(stepper.c) - 1
    for stage in range(last):
        move_to_stage(stepper, stage)
        if stage and not derivative(loop):
            return 0
        # (I − γhW) k = f + W d + ..., with d = h Σ γ_j k_j, is solved for k + d / γh, which saves the product W d.
        k = stepper.stages[stage]
        time_weight = 0.0
        for j in range(stage + 1):
            time_weight += stepper.h * gamma[stage, j]
        for i in range(size):
            earlier[i] = 0.0
        _combine(stepper, gamma[stage], stage, earlier)
        for i in range(size):
            earlier[i] /= gamma[0, 0] * stepper.h
            k[i] = (loop.rate[i] if stage else stepper.rate[i]) + time_weight * stepper.jacobian[i, size] + earlier[i]
        _solve(stepper, k)
        for i in range(size):
            k[i] -= earlier[i]
    move_to_stage(stepper, last)
    estimate_error(stepper)
    return derivative(loop)  # the new state must be in the law's domain too
