"""When a flexible team takes the implicit method's long steps without being asked to.

Beams have fast poles, which hold an explicit method to short steps long after their ringing has become faint. Long
steps damp that ringing, even if it should grow. So they are for runs that get no verdict, and only for as long as no
fast mode grows and they save time.

They also need continuous control with no delay, noise, network or contact; at most 200 states; and an `output_step`
over 4.5 times the fastest time constant. The choice is reviewed eight times in a run.
"""

import math

import numpy as np

from coop.kernel.integrate.run import Run
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.stepping.integrator import DORMAND_PRINCE

LOOSER = 10.0  # times the tolerance that `simulation.implicit` would have
ACCELERATION_ERROR = 1e-3  # of the largest at the start, or of 1 per s²
REVIEWS = 8
DEARER = 1.5  # times an explicit step
MOST_STATES = 200  # beyond this, the factors cost more than the steps that they save
UNRESOLVED = 0.5  # rad in a step


def first_review(loop: ClosedLoop, fastest: float) -> float | None:
    """When to look again whether long steps suit the run. None if they do not from the start."""
    solver = loop.parameters.solver
    control = loop.parameters.control
    left_open = solver.implicit is None and solver.step is None and not solver.judge
    smooth = not (control.rate or control.delay or loop.parameters.plant.noisy or loop.networked)
    flexible = loop.layout.sizes["modes"] and loop.layout.size <= MOST_STATES and not loop.record.touching
    pays = solver.output_step * fastest > 2 * DEARER * DORMAND_PRINCE.reach
    return solver.output_step if left_open and smooth and flexible and pays else None


def set_tolerance(run: Run, loop: ClosedLoop, fastest: float) -> None:
    """An error in a speed is one in acceleration, times the fastest pole."""
    tolerance = run.stepper.tolerance
    speeds = loop.layout.velocities
    usual = max(np.abs(run.stepper.rate[speeds]).max(), 1.0)
    tolerance *= LOOSER
    tolerance[speeds] = np.minimum(tolerance[speeds], ACCELERATION_ERROR * usual / fastest)


def next_review(run: Run, fastest: float) -> float | None:
    """None if the explicit method is to take over."""
    t = run.stepper.t
    spacing = run.output.period
    jacobian = run.stepper.jacobian[:, :-1]
    slow = run.steps * DEARER > max(t, run.duration / 2) * fastest / DORMAND_PRINCE.reach  # a start may be dear
    if slow or not np.isfinite(jacobian).all():
        return None
    poles = np.linalg.eigvals(jacobian)
    if (poles.real[np.abs(poles) * spacing > UNRESOLVED] * run.duration > 1).any():
        return None
    return t + spacing * math.ceil(run.duration / REVIEWS / spacing)
