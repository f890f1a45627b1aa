"""The passages of the time loop that are traced. Each begins after `look_up`, and counts on no earlier evaluation.

The general kernel does the same work in `group`, a part at a time.
"""

import enum

from coop.kernel.control.context import measure_error
from coop.kernel.integrate.closed_loop import measure, place, sense_effects
from coop.kernel.integrate.readings import take_readings
from coop.kernel.integrate.run import Run, take_state
from coop.kernel.jit.routine import Routine, invoke
from coop.kernel.math.vectors import copy


class Passage(enum.IntEnum):
    """Those that save the most come first."""

    LEAP = 0
    EVALUATE = 1
    EXTRAPOLATE = 2
    ARRIVE = 3
    OBSERVE = 4


def _forget(run: Run) -> None:
    run.loop.placed = False
    run.loop.context.reference.followed = False


def _ask_and_watch(run: Run) -> int:
    loop = run.loop
    loop.controlling = True
    answered = invoke(loop.respond, loop)
    loop.controlling = loop.continuous
    copy(run.stepper.rate, loop.rate)
    return answered and invoke(run.monitor.watch, run.monitor)


def evaluate(run: Run) -> int:
    """A stage of a Runge-Kutta step."""
    _forget(run)
    return invoke(run.loop.respond, run.loop)


def extrapolate(run: Run) -> int:
    _forget(run)
    return invoke(run.extrapolator.attempt, run.extrapolator)


def arrive(run: Run) -> int:
    """Ask the law at the end of a step, and watch the result."""
    _forget(run)
    return _ask_and_watch(run)


def leap(run: Run) -> int:
    """Extrapolate to a tick and arrive there, with the same kinematics and factors for both."""
    if not extrapolate(run):
        return 0
    take_state(run)
    if run.loop.delayed:
        copy(run.loop.actuators.demand, run.arriving)
    run.loop.placed = True
    return _ask_and_watch(run)


@Routine
def measure_next(run: Run) -> int:
    """Fill the run's `readings` with what the law will be given next."""
    loop = run.loop
    if not loop.placed:
        place(loop)
    sense_effects(loop, True)
    measure(loop)
    measure_error(loop.plant, loop.context.reference, run.monitor.error, run.monitor.error_rate)
    take_readings(run.readings, run.monitor)
    return 1


def observe(run: Run) -> int:
    _forget(run)
    return invoke(measure_next, run)


SOURCES = (leap, evaluate, extrapolate, arrive, observe)  # by Passage
