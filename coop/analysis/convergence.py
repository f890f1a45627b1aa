"""Whether a run's peak forces are the mechanism's, or the solver's."""

import dataclasses
import math

import numpy as np

from coop.control.interface import gives_commands
from coop.kernel.integrate.status import Status
from coop.simulation.simulator import Simulator

SPIKE = 10.0  # times the usual force
MISSED = 1.2  # times the largest saved force: a higher peak fell between the samples
AGREED = 0.1  # of a peak
TIGHTEST = 1e-14  # tolerance
MOST_STEPS = 10  # times those of the run, and SPARE_STEPS more
SPARE_STEPS = 20_000


def _peaks(simulator: Simulator) -> np.ndarray:
    """Of the grasp forces, and of the torques."""
    return np.array([simulator.monitor.grasp_force.peak.max(), simulator.monitor.torque.peak.max()])


def _saved(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Likewise, a row for each sample."""
    forces = np.linalg.norm(arrays["wrench"][..., :3], axis=2).max(axis=1)
    torques = np.abs(arrays["tau"]).max(axis=1)
    return np.column_stack([forces, torques])


def _has_spike(peaks: np.ndarray, saved: np.ndarray, singular: bool) -> bool:
    trusted = saved[0] if singular else saved.max(axis=0)
    return bool(((peaks > SPIKE * np.median(saved, axis=0)) & (peaks > MISSED * trusted)).any())


def _run_more_finely(simulator: Simulator) -> Simulator:
    solver = simulator.parameters.solver
    tighter = {"tolerance": max(solver.tolerance / 100, TIGHTEST)}
    if solver.step:
        tighter["step"] = solver.step / 3
    parameters = dataclasses.replace(simulator.parameters, solver=solver.model_copy(update=tighter))
    again = Simulator(dataclasses.replace(simulator.model, parameters=parameters), saving=False)
    while again.status == Status.PAUSED and again.run.steps < MOST_STEPS * simulator.run.steps + SPARE_STEPS:
        again.advance_chunk(math.inf)
    return again


def unconverged_peaks(simulator: Simulator, arrays: dict[str, np.ndarray]) -> list[str]:
    """A spike that falls between the samples, or comes with a singularity, is run again with a tighter tolerance."""
    if "wrench" not in arrays or simulator.status not in (Status.FINISHED, Status.STALLED):
        return []
    peaks = _peaks(simulator)
    singular = not np.isnan(simulator.monitor.singularity.passed).all()
    saved = _saved(arrays)
    if not _has_spike(peaks, saved, singular):
        return []
    if singular and (peaks > SPIKE * saved.max(axis=0)).any():  # such peaks have no bound, but two may agree by chance
        return [
            f"the peak forces are the solver's, at a singularity: the largest grasp force and torque are "
            f"{peaks[0]:.3g} N and {peaks[1]:.3g}, far above every sample; do not rely on either"
        ]
    if not gives_commands(simulator.model.law):  # a loop outside the simulator cannot be run again
        return []
    others = _peaks(_run_more_finely(simulator))
    if (np.abs(others - peaks) <= AGREED * peaks).all():
        return []
    where = ", at a singularity" if singular else ""
    return [
        f"the peak forces did not converge{where}: the largest grasp force and torque are "
        f"{peaks[0]:.3g} N and {peaks[1]:.3g}, but {others[0]:.3g} N and {others[1]:.3g} with a tighter tolerance; "
        "do not rely on either"
    ]
