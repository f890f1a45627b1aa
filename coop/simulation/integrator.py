"""The integration methods, and choosing one and its longest step from the loop's own dynamics."""

import math
from dataclasses import dataclass

import numpy as np

from coop.kernel.stepper import Stepper, explicit_step, implicit_step
from coop.simulation.loop import Loop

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
    return np.array([row + [0.0] * (len(rows) - len(row)) for row in rows])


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
    gamma=_lower(
        [_GAMMA],
        [-2 * _GAMMA, _GAMMA],
        [-9.0338057013044082e-01, 5.4180672388095326e-02, _GAMMA],
        [_WEIGHTS[0], _WEIGHTS[1], _WEIGHTS[2] - 1, _GAMMA],
    ),
)


def fastest_rate(loop: Loop, t: float, x: np.ndarray) -> float:
    """The size of the fastest pole, in 1/s, by power iteration on the loop itself, so that any law is covered."""
    rate, direction, growth = loop.evaluate(t, x), np.sin(np.arange(1, len(x) + 1) ** 2.0), []
    for _ in range(14):
        direction = (loop.evaluate(t, x + direction * (1e-7 / math.sqrt(direction @ direction))) - rate) * 1e7
        size = math.sqrt(direction @ direction)
        if not 0 < size < math.inf:
            return 0.0
        growth.append(math.log(size))
    friction = 0.0
    if loop.drives.coulomb.any():  # it is stiff only while a joint sticks, which may not be now
        robots = [grasp.robot for grasp in loop.plant.grasps]
        mobility = np.concatenate([np.diag(np.linalg.inv(robot.mass_matrix))[: robot.joints] for robot in robots])
        friction = float((mobility * loop.drives.coulomb).max() / loop.drives.slip_speed)
    return max(math.exp(sum(growth[4:]) / len(growth[4:])), friction)


def choose(rate: float, step: float | None, states: int, implicit: bool) -> Method:
    if implicit and states <= MAX_IMPLICIT_STATES:
        return ROSENBROCK
    if step is not None and step * rate <= RK4.reach:
        return RK4
    return ROSENBROCK if rate > STIFF and states <= MAX_IMPLICIT_STATES else DORMAND_PRINCE


def install(stepper: Stepper, method: Method, loop: Loop, fastest: float) -> None:
    size, n = len(stepper.x), len(loop.plant.q)
    stepper.a, stepper.c, stepper.error_weights = method.a, method.a.sum(axis=1), method.error_weights
    stepper.error_exponent, stepper.ends_evaluated = -1 / method.error_order, method.ends_evaluated
    stepper.stages, stepper.combination = np.zeros((len(method.a), size)), np.zeros(size)
    # Velocities are held ten times less tightly than positions, and the sensors' newtons far less.
    tolerance = np.full(size, 10 * loop.scenario.simulation.tolerance)
    tolerance[:n] /= 10
    slack, modes, first = min(max(fastest / 200, 1.0), 5.0), len(loop.plant.modes), loop.record.first_mode
    if modes and method.gamma is None:  # in a vibration, an error in speed is one in position times the frequency
        slack = min(max(fastest / 10, 1.0), 100.0)
    tolerance[n : 2 * n] *= slack  # a fast loop soon forgets a speed
    tolerance[first : first + modes] /= 10
    tolerance[first + modes : first + 2 * modes] *= slack
    if loop.plant.has_load:
        tolerance[2 * n : 2 * n + 7] /= 10
        tolerance[2 * n + 7 : 2 * n + 13] *= slack
        tolerance[first + 2 * modes : size - len(loop.belief.state)] *= 1e4
    stepper.tolerance = tolerance
    if method.gamma is None:
        stepper.attempt = explicit_step
        return
    stepper.attempt, stepper.gamma, stepper.jacobian_age = implicit_step, method.gamma, -1
    stepper.jacobian, stepper.lu = np.zeros((size, size + 1)), np.zeros((size, size))
    stepper.pivots, stepper.tolerance = np.zeros(size, np.int64), 100 * tolerance
