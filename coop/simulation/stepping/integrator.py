"""The integration methods, and choosing one and its longest step from the loop's own dynamics.

- By default it is Dormand-Prince 5(4), with steps of at most 1.5 times the fastest time constant.
- For a torque held for 4 ms or less, with ideal motors and a plant whose time constants are over 12 periods, it is a
  Taylor step with one evaluation, which checks its own error and falls back on the default.
- For a pole beyond 20,000 per second, `simulation.implicit` or long steps, it is the Rosenbrock-W method ROS34PW2.
- With `simulation.step`, it is Runge-Kutta 4.

The fastest pole is measured by power iteration on the loop itself, so it works for any controller, and again every 2000
steps. In a step a position may err by `simulation.tolerance`; a velocity or a controller's state by about 10 times
that; and a sensed wrench, a motor's torque or a servo's integral by 1000 times; each times 1 + its size.
"""

import math
from dataclasses import dataclass

import numpy as np

from coop.kernel.dynamics.delay import DelayLine
from coop.kernel.integrate.stepper import Stepper, find_fastest_pole, implicit_step
from coop.kernel.jit.memory import constant
from coop.kernel.jit.routine import invoke
from coop.model.layout import Layout
from coop.simulation.closed_loop import ClosedLoop

STIFF = 2e4  # 1/s: beyond this the implicit method is the faster
MAX_IMPLICIT_STATES = 1500


@dataclass(frozen=True, eq=False)
class Method:
    name: str
    a: np.ndarray  # the stages' rows, and then the new state's
    error_weights: np.ndarray
    error_order: int
    reach: float  # the largest step times |pole| that it is allowed
    ends_evaluated: bool = False
    gamma: np.ndarray | None = None


def _lower(*rows: list[float]) -> np.ndarray:
    return constant(np.array([row + [0.0] * (len(rows) - len(row)) for row in rows]))


RK4 = Method("Runge-Kutta 4", _lower([], [0.5], [0, 0.5], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]), np.zeros(4), 4, 2.5)

DORMAND_PRINCE = Method(
    "Dormand-Prince 5(4)",
    _lower(
        [],
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ),
    np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40]),
    5,
    1.5,
    ends_evaluated=True,
)

_GAMMA = 4.3586652150845900e-01
_WEIGHTS = [2.4212380706095346e-01, -1.2232505839045147e00, 1.5452602553351020e00, _GAMMA]
ROSENBROCK = Method(  # Rang and Angermann's ROS34PW2
    "Rosenbrock-W 3(2)",
    _lower([], [2 * _GAMMA], [8.4457060015369423e-01, -1.1299064236484185e-01], [0, 0, 1], _WEIGHTS),
    np.subtract(_WEIGHTS, [3.7810903145369372e-01, -9.6042292212423178e-02, 0.5, _GAMMA / 2]),
    3,
    math.inf,
    ends_evaluated=True,
    gamma=_lower(
        [_GAMMA],
        [-2 * _GAMMA, _GAMMA],
        [-9.0338057013044082e-01, 5.4180672388095326e-02, _GAMMA],
        [_WEIGHTS[0], _WEIGHTS[1], _WEIGHTS[2] - 1, _GAMMA],
    ),
)


def _measure_fastest(loop: ClosedLoop, stepper: Stepper) -> float:
    if not invoke(find_fastest_pole, stepper):
        loop.raise_failure()
    return stepper.fastest


def _fastest_without_delay(loop: ClosedLoop, stepper: Stepper) -> float:
    """A delayed command does not answer a nudge, so with the delay in place the law's gains would not count."""
    line = loop.record.line
    loop.record.line = DelayLine()
    try:
        return _measure_fastest(loop, stepper)
    finally:
        loop.record.line = line


def fastest_under_held_torque(loop: ClosedLoop, stepper: Stepper) -> float:
    """The size of the fastest pole of a sampled loop between two ticks, but for the wrench sensors' own, in 1/s."""
    sensors = loop.record.sensors
    bandwidth = sensors.bandwidth
    sensors.bandwidth = 0.0
    try:
        return fastest_rate(loop, stepper)
    finally:
        sensors.bandwidth = bandwidth


def fastest_rate(loop: ClosedLoop, stepper: Stepper) -> float:
    """The size of the fastest pole at the stepper's state, in 1/s."""
    fastest = 0.0
    if loop.record.continuous and loop.record.line.written:
        fastest = _fastest_without_delay(loop, stepper)
    fastest = max(fastest, _measure_fastest(loop, stepper))
    if not loop.actuators.coulomb.any():
        return fastest
    robots = [member.robot for member in loop.plant.members]  # friction is stiff while a joint sticks, now or later
    mobility = np.concatenate([np.diag(np.linalg.inv(robot.mass_matrix))[: robot.joints] for robot in robots])
    return max(fastest, float((mobility * loop.actuators.coulomb).max() / loop.actuators.slip_speed))


def choose(rate: float, step: float | None, states: int, implicit: bool) -> Method:
    if implicit and states <= MAX_IMPLICIT_STATES:
        return ROSENBROCK
    if step is not None and step * rate <= RK4.reach:
        return RK4
    return ROSENBROCK if rate > STIFF and states <= MAX_IMPLICIT_STATES else DORMAND_PRINCE


def install(stepper: Stepper, method: Method, layout: Layout, tolerance: float, fastest: float) -> None:
    implicit = method.gamma is not None
    stepper.a = method.a
    stepper.c = method.a.sum(axis=1)
    stepper.error_weights = method.error_weights
    stepper.error_exponent = -1 / method.error_order
    stepper.ends_evaluated = method.ends_evaluated
    stepper.stages = np.zeros((len(method.a), layout.size))
    slack = min(max(fastest / 200, 1.0), 5.0)  # a fast loop soon forgets a speed
    if (
        layout.sizes["modes"] and not implicit
    ):  # in a vibration, an error in speed is one in position times its frequency
        slack = min(max(fastest / 10, 1.0), 100.0)
    stepper.tolerance = layout.tolerances * (tolerance * (100.0 if implicit else 1.0))
    stepper.tolerance[layout.velocities] *= slack
    size = layout.size * implicit
    stepper.implicit = implicit
    stepper.jacobian_age = -1
    stepper.jacobian = np.zeros((size, size + 1))
    stepper.lu = np.zeros((size, size))
    stepper.pivots = np.zeros(size, int)
    if method.gamma is not None:
        stepper.gamma = method.gamma
        stepper.implicit_step = implicit_step
