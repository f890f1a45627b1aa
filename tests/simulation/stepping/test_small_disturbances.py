"""The solver must not change the rate of a disturbance, even of one that is far below its tolerance.

Each loop is linear and near the edge of stability, and its slowest pole is known in closed form.
"""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special

import coop
from coop.simulation.stepping.integrator import DORMAND_PRINCE, RK4, ROSENBROCK
from coop.simulation.stepping.step_limit import amplification
from tests.support import ROOT

FORCE_LOOP = ROOT / "tests" / "faults" / "verdicts" / "force_loop.toml"
SENSOR = 0.01  # s: the default time constant
TINY = 1e-11  # m: a hundredth of the tolerance


def measured_rate(t, y):
    """Of the one oscillation that is left in the second half of a signal: y₊ = a y + b y₋ has |z|² = −b."""
    y = y[len(y) // 2 :]
    _, b = np.linalg.lstsq(np.column_stack([y[1:-1], y[:-2]]), y[2:], rcond=None)[0]
    return np.log(-b) / 2 / (t[1] - t[0])


def tapped_rate(tap, changes):
    push = {"on": "left", "force": [0, tap, 0], "start": 0.1, "end": 0.11}
    quiet = {"controller.ramp": 0, "simulation.judge": False, "plant.pushes": [push], "duration": 4.0}
    result = coop.simulate(coop.load_scenario(FORCE_LOOP, quiet | changes))
    return measured_rate(result.t, np.diff(result.internal_wrench[:, 0, 1]))


@pytest.mark.parametrize(("tap", "delay"), [(100.0, 0.01221), (1.0, 0.01221), (1e-4, 0.01221), (1e-4, 0.012)])
def test_a_delayed_force_loop(tap, delay):
    """(T s + 1) + gain exp(−s delay) = 0, which Lambert's function solves."""
    pole = scipy.special.lambertw(-2.0 * delay / SENSOR * np.exp(delay / SENSOR)) / delay - 1 / SENSOR
    assert tapped_rate(tap, {"controller.delay": delay}) == pytest.approx(pole.real, rel=0.02)


@pytest.mark.parametrize(("rate", "ticks", "gain"), [(250, 2, 2.31), (1000, 12, 1.99)])
def test_a_sampled_force_loop(rate, ticks, gain):
    """y₊ = a y − (1 − a) gain y, with the last y from some ticks before."""
    a = np.exp(-1 / (rate * SENSOR))
    poles = np.roots([1, -a, *np.zeros(ticks - 1), (1 - a) * gain])
    changes = {"controller.rate": rate, "controller.delay": ticks / rate, "controller.gain": gain}
    found = tapped_rate(1e-4, changes | {"simulation.output_step": 0.008})
    assert found == pytest.approx(rate * np.log(np.abs(poles).max()), rel=0.02)


class Spring(coop.Controller):
    reads_wrench = False
    k = 0.0
    c = 0.0

    def torque(self, s):
        return s.model.mass_matrix @ (self.k * s.error + self.c * s.error_rate) + s.model.bias


class Steering(coop.Controller):
    reads_wrench = False
    k = 0.0

    def set_points(self, s):
        return self.k * s.error


def slide(law, controller, actuators, duration=2.0):
    """The rate of a slide that starts TINY off, and the method's name."""
    robot = {"model": "pp", "base": {"type": "fixed"}, "q": [0.0, 0.0], "actuators": actuators}
    scenario = {
        "duration": duration,
        "robots": [robot],
        "controller": controller,
        "start": {"joints": {"joint_1": TINY}},
        "simulation": {"judge": False},
    }
    result = coop.simulate(coop.load_scenario(scenario), controller=law)
    return measured_rate(result.t, result.q[:, 0]), result.summary.method


def slowest(A, B, K, rate):
    """The largest real part of the poles of ẋ = A x + B u under u = −K x, which may be held between ticks."""
    if rate is None:
        return np.linalg.eigvals(np.subtract(A, np.outer(B, K))).real.max()
    n = len(B)
    step = scipy.linalg.expm(np.vstack([np.column_stack([A, B]), np.zeros(n + 1)]) / rate)
    return rate * np.log(np.abs(np.linalg.eigvals(step[:n, :n] - np.outer(step[:n, n], K))).max())


def tuned(rate_at, wanted, low, high):
    return scipy.optimize.brentq(lambda value: rate_at(value) - wanted, low, high)


@pytest.mark.parametrize("wanted", [-0.1, 0.1])
@pytest.mark.parametrize(
    ("lag", "frequency", "rate", "other_lag"),
    [
        (0.02, 285, None, 0.02),
        (0.02, 50, None, 1e-5),
        (0.01, 100, 250, 0.01),
        (0.055, 60, 250, 0.055),
        (0.013, 200, 1000, 0.013),
        (0.2, 30, 250, 0.2),
    ],
)
def test_a_motor_that_lags(lag, frequency, rate, other_lag, wanted):
    """T s³ + s² + c s + k = 0. A lag of 10 µs on the other joint calls for the implicit method."""
    A = [[0, 1, 0], [0, 0, 1], [0, 0, -1 / lag]]
    B = [0, 0, 1 / lag]
    c = lag * frequency**2
    k = tuned(lambda k: slowest(A, B, [k, c, 0], rate), wanted, 0.05 * frequency**2, 2 * frequency**2)
    found, method = slide(Spring, {"k": k, "c": c, "rate": rate}, {"lag": [lag, other_lag]})
    assert ("Rosenbrock" in method) == (other_lag < 1e-4)
    assert found == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("wanted", [-0.1, 0.1])
@pytest.mark.parametrize(("kp", "kd", "rate"), [(1.5e4, 40, None), (1e3, 10, 1000), (1e3, 10, 250), (200, 5, 250)])
def test_a_velocity_servo_with_its_integral(kp, kd, rate, wanted):
    """m s³ + (kd s + kp)(s + k) = 0."""
    servo = {"mode": "velocity", "kp": kp, "kd": kd}
    mass = 2.0  # of both slides
    A = [[0, 1, 0], [0, -kd / mass, 1 / mass], [0, -kp, 0]]
    B = [0, kd / mass, kp]
    k = tuned(lambda k: slowest(A, B, [k, 0, 0], rate), wanted, 0.5, 40)
    found, _ = slide(Steering, {"k": k, "rate": rate}, servo, duration=8.0)
    assert found == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("delay", [0.0064, 0.00655])
def test_a_delayed_spring(delay):
    """s² + (c s + k) exp(−s delay) = 0."""
    pole = scipy.optimize.newton(lambda s: s * s + (200 * s + 1e4) * np.exp(-s * delay), 200j)
    found, _ = slide(Spring, {"k": 1e4, "c": 200, "delay": delay}, {})
    assert found == pytest.approx(pole.real, rel=0.02)


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("delay", [0.0037, 0.06])
def test_a_jump_of_the_command_arrives_whole_and_on_time(delay, implicit):
    """Until the feedback arrives, two delays later, a step of the reference gives a constant acceleration."""
    reference = {"type": "joints", "formulas": {"joint_1": "0.1*step(t - 0.0503) + 0.2*step(t - 0.0521)"}}
    scenario = {
        "duration": 0.0503 + 2 * delay,
        "robots": [{"model": "pp", "base": {"type": "fixed"}}],
        "reference": reference,
        "controller": {"k": 25.0, "delay": delay},
        "simulation": {"judge": False, "implicit": implicit},
    }
    result = coop.simulate(coop.load_scenario(scenario), controller=Spring)
    since = np.maximum(result.t[:, None] - delay - [0.0503, 0.0521], 0)
    assert result.q[:, 0] - result.q[0, 0] == pytest.approx(25 * since**2 / 2 @ [0.1, 0.2], abs=1e-10)


@pytest.mark.parametrize(("method", "order"), [(RK4, 4), (DORMAND_PRINCE, 5), (ROSENBROCK, 3)])
def test_a_stability_function_has_its_methods_order(method, order):
    z = np.array([0.04, 0.02]) * np.exp(2j)
    errors = np.abs(amplification(method, z) - np.exp(z))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.1)
