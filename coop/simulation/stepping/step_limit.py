"""The longest step under which a small disturbance still grows or decays at its true rate.

Error control cannot see a disturbance that is smaller than its tolerance. Such a disturbance follows the method's own
recurrence, x ← R(hλ) x for each pole λ, so the step is limited by the poles and by any delay, whatever the amplitude.

The stability function must give each pole's real part to within 2 % of it plus 1e-4 of the pole's size. The implicit
method does so for poles that grow, and for those below 1000 rad/s that decay at less than 2 per second; under
`simulation.implicit` and long steps, for none.

Under continuous control a delayed command is a cubic through those of four steps. A step is at most an eighth of the
delay or of the fastest time constant, whichever is longer, and at most half the delay. A delay below 0.002 of that time
constant is simulated to first order instead.
"""

import math

import numpy as np

from coop.kernel.integrate.stepper import Stepper, differentiate
from coop.kernel.jit.routine import invoke
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.stepping.integrator import DORMAND_PRINCE, RK4, STIFF, Method, fastest_under_held_torque
from coop.simulation.threads import one_thread

LONGEST_STEP = 0.05  # s
RATE_ERROR = 0.02  # of a pole's real part
DAMPING_ERROR = 1e-4  # of its size: what is allowed besides, since a pole may have no real part
SAFE_REACH = 1.1  # step × |pole| up to which Dormand-Prince keeps every pole within those errors
MOST_STATES = 300  # beyond this, an explicit run's eigenvalues cost more than the steps that they could save
SHORTER = 0.9  # from one step that is tried to the next
LINGERING = -2.0  # 1/s: an oscillation that decays more slowly than this can set a loop's rate
FASTEST_LINGERING = 1e3  # rad/s: the implicit method is there to step over faster ones, unless they grow
STEPS_IN_DELAY = 8
SHORT_PERIOD = 0.004  # s: up to this, a held torque's steps are tried with one evaluation each
EXTRAPOLATION_REACH = 0.08  # period × |pole| beyond which a step from the last steps' trend is too rough


def longest_step(method: Method, loop: ClosedLoop, stepper: Stepper, fastest: float, long_steps: bool) -> float:
    """In seconds, at the stepper's state, where the `fastest` pole (1/s) has just been measured.

    With `long_steps`, as under `simulation.implicit`, fast oscillations are knowingly left unresolved.
    """
    solver = loop.parameters.solver
    longest = solver.step or math.inf
    if loop.record.continuous and loop.record.line.delay:
        longest = min(longest, _delay_limit(loop.record.line.delay, fastest))
    if method is RK4:
        return longest
    if method is DORMAND_PRINCE:
        spacing = min(longest, solver.output_step, _period(loop))
        return min(longest, _explicit_limit(method, stepper, fastest, spacing))
    if long_steps or solver.implicit:
        return min(longest, LONGEST_STEP)
    return min(longest, _implicit_limit(method, stepper))


def may_extrapolate(method: Method, loop: ClosedLoop, stepper: Stepper) -> bool:
    """Whether a held torque's steps are first tried with one evaluation each.

    Such a step takes the jerk from the last steps. A lagging motor or a servo changes the jerk at every tick.
    """
    period = _period(loop)
    if method is not DORMAND_PRINCE or period > SHORT_PERIOD or loop.record.driven:
        return False
    return period * fastest_under_held_torque(loop, stepper) <= EXTRAPOLATION_REACH


def _period(loop: ClosedLoop) -> float:
    rate = loop.parameters.control.rate
    return 1 / rate if rate else math.inf


def amplification(method: Method, z: np.ndarray) -> np.ndarray:
    """The stability function R(z): what one step multiplies the solution of ẋ = λ x by, for each z = h λ."""
    stages = len(method.a) - 1
    table = method.a[:stages, :stages]
    if method.gamma is not None:
        table = table + method.gamma
    slopes = np.zeros((stages, len(z)), complex)
    for i in range(stages):
        slopes[i] = z * (1 + table[i, :i] @ slopes[:i]) / (1 - z * table[i, i])
    return 1 + method.a[stages, :stages] @ slopes


def step_for_poles(method: Method, poles: np.ndarray, longest: float, shortest: float) -> float:
    """The longest step between two bounds, in seconds, under which `method` keeps the real part of each pole."""
    allowed = RATE_ERROR * np.abs(poles.real) + DAMPING_ERROR * np.abs(poles)
    step = longest
    while step > shortest:
        rates = np.log(np.abs(amplification(method, step * poles))) / step
        if (np.abs(rates - poles.real) <= allowed).all():
            return step
        step *= SHORTER
    return shortest


def _poles(stepper: Stepper) -> np.ndarray:
    """Those at the stepper's state, but for the ones that are too slow to limit any step."""
    size = len(stepper.x)
    own = stepper.jacobian
    stepper.jacobian = jacobian = np.zeros((size, size + 1))
    try:
        invoke(differentiate, stepper)
    finally:
        stepper.jacobian = own
        stepper.jacobian_age = -1
    with one_thread():
        poles = np.linalg.eigvals(np.nan_to_num(jacobian[:, :size], posinf=0.0, neginf=0.0))
    return poles[np.abs(poles) > 1.0]


def _explicit_limit(method: Method, stepper: Stepper, fastest: float, spacing: float) -> float:
    """For Dormand-Prince, whose steps end at least every `spacing` seconds anyway. `fastest` is in 1/s."""
    longest = min(method.reach / max(fastest, 1.0), LONGEST_STEP)
    safe = min(SAFE_REACH / max(fastest, 1.0), LONGEST_STEP)
    if min(longest, spacing) <= safe or len(stepper.x) > MOST_STATES:
        return safe
    return step_for_poles(method, _poles(stepper), longest, safe)


def _implicit_limit(method: Method, stepper: Stepper) -> float:
    """For the implicit method, which damps every oscillation that its steps do not resolve."""
    poles = _poles(stepper)
    growing = poles.real > DAMPING_ERROR * np.abs(poles)
    lingering = (poles.real > LINGERING) & (np.abs(poles) < FASTEST_LINGERING)
    return step_for_poles(method, poles[growing | lingering], LONGEST_STEP, 1 / STIFF)


def _delay_limit(delay: float, fastest: float) -> float:
    """The delayed command is a cubic through those of four steps, which loses 3 (ω h)⁴ / 128 of an oscillation.

    A delay destabilises a loop at a frequency ω below π / delay, and of the order of the `fastest` pole at most. So a
    step is an eighth of the longer of those two times. It is never over half the delay, so that the four are past.
    """
    return min(max(delay, 1 / max(fastest, 1.0)) / STEPS_IN_DELAY, delay / 2)
