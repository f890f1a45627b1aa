"""Whether a run is on target: near its reference at every step of its last tenth. docs/results.md gives the rule."""

from dataclasses import dataclass

from coop.kernel.integrate.status import Status
from coop.simulation.recording.metrics import finite
from coop.simulation.simulator import Simulator


@dataclass(frozen=True)
class Arrival:
    """These are the Summary's fields of the same names."""

    on_target: bool | None
    late_error: float | None
    late_angle_error: float | None
    target_bounds: list[float]


def _late_errors(simulator: Simulator) -> tuple[float, float]:
    """In m and in rad: the object's, or else those of the worst sliding and the worst turning coordinate."""
    peaks = simulator.monitor.late_error
    if simulator.loop.plant.has_object:
        return finite(peaks[0]), finite(peaks[1])
    sliding = simulator.model.team.sliding
    return finite(peaks[sliding].max(initial=0)), finite(peaks[~sliding].max(initial=0))


def judge_arrival(simulator: Simulator, status: str) -> Arrival:
    """Of a run with that `status`. One that ended early is off target, and one still under way has no answer."""
    target, target_angle = simulator.parameters.target
    distance = None
    angle = None
    if status != "completed":
        on_target = False
    elif simulator.status == Status.FINISHED:
        distance, angle = _late_errors(simulator)
        on_target = distance <= target and angle <= target_angle
    else:
        on_target = None
    return Arrival(None if simulator.loop.open else on_target, distance, angle, [target, target_angle])
