"""The stability of a scenario's closed loop, from its linearisation along the motion."""

import dataclasses
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coop.analysis.linear import timing_margins
from coop.analysis.linear.input_margins import Margins, input_margins
from coop.analysis.linear.linearisation_points import SAME_TIME, LinearisationPoint, linearisation_points
from coop.analysis.linear.linearise import NoPoles
from coop.analysis.linear.network_delay import MOST_STATES
from coop.analysis.linear.poles import TINY, spectrum
from coop.analysis.linear.state_space import StateSpace
from coop.analysis.linear.sticking import build_carry
from coop.analysis.verdict.judge import run_and_judge
from coop.analysis.verdict.outcome import Verdict
from coop.errors import InputError
from coop.model.from_python import Effects, Law, with_given
from coop.model.model import build
from coop.model.parameters.parameters import ControlParameters
from coop.scenario.scenario import Scenario
from coop.simulation.simulator import Simulator

AGREED = 0.1  # of a measured rate: frozen poles that are further from it are not given
TIMES = 7  # at which the loop is linearised
TIMES_IF_LARGE = 3
LARGE = 200  # states
AS_BAD = 1e-4  # of a pole's real part, within which two times are equally bad
ANSWERS = {"stable": True, "unstable": False, "undecided": None}
Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Stability:
    """The verdict on a loop, with its poles and margins under the scenario's own control rate and delay.

    A loop whose perturbed runs contradict its frozen linear model has no poles or margins, and `notes` says why.

    Attributes:
        stable: A run's verdict, or None if that is undecided. If a time was asked for, that of the poles there.
        time: In seconds, of the `poles`: the one of the `times` at which `growth` is largest.
        poles: (m,) complex, in 1/s and slowest first.
        kinds: For each pole, whether it belongs to the object (with none, the joints), a link's bending, a
            self-motion, an actuator, a sensor or the controller.
        min_rate: The lowest stable control rate in Hz, with no delay. None if the loop is unstable anyway.
        max_delay: The longest stable delay in seconds, under continuous control. Likewise None.
        notes: What was assumed or left out, in words.
        times: In seconds, all those at which the loop was linearised. The margins hold at each.
        growth: In 1/s at each of those: the real part of the pole that grows fastest, or else of the error's slowest.
        margins: Those at the plant's input. None unless the loop is closed and stable.
        linear: The closed loop at `time` under continuous control. `A`, `B`, `C` and `D` are its matrices.
        growth_rate: In 1/s, that of a run's verdict. If a time was asked for, that of the poles there.
        growth_rate_estimated: Whether that is a measured slope, and not a pole.
    """

    stable: bool | None
    time: float
    poles: np.ndarray
    kinds: list[str]
    min_rate: float | None
    max_delay: float | None
    notes: list[str]
    times: list[float] = field(default_factory=list)
    growth: list[float] = field(default_factory=list)
    margins: Margins | None = None
    linear: StateSpace | None = field(default=None, repr=False)
    growth_rate: float | None = None
    growth_rate_estimated: bool = False

    def _state_space(self) -> StateSpace:
        if self.linear is None:
            raise InputError(f"there is no linear model: {'; '.join(self.notes)}")
        return self.linear

    @property
    def A(self) -> np.ndarray:
        """m × m, for the loop's m states."""
        return self._state_space().A

    @property
    def B(self) -> np.ndarray:
        """The columns are for the wrench on the object, force first."""
        return self._state_space().B

    @property
    def C(self) -> np.ndarray:
        """The rows are for the error."""
        return self._state_space().C

    @property
    def D(self) -> np.ndarray:
        """From the wrench straight to the error."""
        return self._state_space().D

    @property
    def damping(self) -> np.ndarray:
        """The damping ratio of each pole."""
        return -self.poles.real / np.maximum(np.abs(self.poles), TINY)

    def to_dict(self) -> dict[str, Any]:
        """The content of stability.json."""
        fields = {key: value for key, value in vars(self).items() if key != "linear"}
        fields["poles"] = [[float(pole.real), float(pole.imag)] for pole in self.poles]
        fields["damping"] = self.damping.tolist()
        fields["margins"] = None if self.margins is None else self.margins.to_dict()
        return {"format_version": 1} | fields


def stability(
    scenario: Scenario | str | os.PathLike[str],
    time: float | None = None,
    progress: Callable[[float], None] | None = None,
    *,
    controller: Law | str | None = None,
    effects: Effects | None = None,
) -> Stability:
    """Test stability as `simulate` does, and linearise the loop along the motion for its poles and margins.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        time: In seconds: linearise there alone, with time frozen. A singular pose is passed over for the first regular
            one after it.
        progress: Called now and then with the fraction done.
        controller: A law in the place of the scenario's: a class, an instance such as `MyLaw(kp=5.0)`, or a type.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's.

    Returns:
        The answer, with those poles and margins that perturbed runs do not contradict.

    Raises:
        InputError: `time` is outside the run, or the loop cannot be linearised as its pads roll or slip.
    """
    with with_given(scenario, controller, effects) as given:
        return _analyse(given, time, progress)


def _analyse(scenario: Scenario, time: float | None, progress: Progress | None) -> Stability:
    if time is not None and not 0 <= time <= scenario.duration:
        raise InputError(f"time = {time}: must be from 0 to the duration, {scenario.duration:g} s")
    build_carry(scenario)  # refuses what cannot be linearised, before the work
    simulator = Simulator(build(scenario.replace({"simulation.judge": True})), saving=False)
    verdict = run_and_judge(simulator, _stage(progress, 0.0, 0.2))
    if verdict.no_poles:
        refusal = f"so {simulator.model.law.__name__} has no linear model"
        return _without_poles(verdict, time, [verdict.no_poles, refusal])
    try:
        points, notes = _linearise_along(scenario, simulator, time, _stage(progress, 0.2, 0.5))
    except (NoPoles, np.linalg.LinAlgError) as error:
        return _without_poles(verdict, time, [str(error)])

    answer = ANSWERS[verdict.verdict]
    borne_out = verdict.growth_rate_estimated is False or simulator.loop.open
    if time is not None and not verdict.driven:  # at one instant, a loop that nothing drives is what its poles say
        borne_out = True
    belied = [point for point in points if not point.stable]
    if borne_out and answer and belied and time is None:
        notes.append(f"poles frozen at t = {_times(belied)} s would not be stable, but perturbed runs are")
        points = [point for point in points if point.stable]
        borne_out = False
        if not points:
            return _without_poles(verdict, time, notes)
    elif borne_out and (time is not None or answer is None):
        if answer is False and not belied:
            notes.append("the run as a whole is unstable, which the poles at this time do not show")
        answer = not belied
    elif not _agrees(points, verdict):
        return _without_poles(verdict, time, [_why_no_poles(verdict)])

    worst = _worst(points)
    found = Stability(
        stable=answer,
        time=worst.t,
        poles=worst.spectrum.poles,
        kinds=worst.spectrum.kinds,
        min_rate=None,
        max_delay=None,
        notes=worst.notes + notes + _remarks(simulator, worst, points),
        times=[point.t for point in points],
        growth=[point.slowest for point in points],
        linear=worst.linear,
        growth_rate=verdict.growth_rate if time is None else worst.slowest,
        growth_rate_estimated=bool(verdict.growth_rate_estimated) and time is None,
    )
    if simulator.loop.open:
        return found
    if answer and not borne_out:
        doubt = "the loop changes along the motion, so margins of the frozen loop might not be safe"
        return dataclasses.replace(found, notes=[*found.notes, doubt])
    worst_first = [worst, *(point for point in points if point is not worst)]
    return _with_margins(found, worst_first, simulator.parameters.control, simulator.model.team.joint_names, progress)


def _stage(progress: Progress | None, start: float, end: float) -> Progress:
    """Reports the share of one stage of the work, as a share of the whole between these two."""

    def report(share: float) -> None:
        if progress is not None:
            progress(start + (end - start) * share)

    return report


def _without_poles(verdict: Verdict, time: float | None, notes: list[str]) -> Stability:
    return Stability(
        stable=ANSWERS[verdict.verdict],
        time=0.0 if time is None else time,
        poles=np.zeros(0, complex),
        kinds=[],
        min_rate=None,
        max_delay=None,
        notes=notes,
        growth_rate=verdict.growth_rate,
        growth_rate_estimated=True,
    )


def _with_margins(
    found: Stability,
    points: list[LinearisationPoint],
    control: ControlParameters,
    joints: list[str],
    progress: Progress | None,
) -> Stability:
    """An unstable loop may still have a lowest rate and a longest delay, if it is those that make it so."""
    min_rate, max_delay = _rate_and_delay(points, _stage(progress, 0.5, 0.7))
    margins = None
    if found.stable:
        spectra = {point.t: point.spectrum for point in points}
        margins = input_margins(spectra, joints, control.rate, control.delay, _stage(progress, 0.7, 1.0))
    return dataclasses.replace(found, min_rate=min_rate, max_delay=max_delay, margins=margins)


def _linearise_along(
    scenario: Scenario, simulator: Simulator, time: float | None, report: Progress
) -> tuple[list[LinearisationPoint], list[str]]:
    """The points at which every pad sticks, and notes on the times that are left out."""
    if len(simulator.x) > MOST_STATES:
        raise NoPoles(f"the loop has {len(simulator.x):,} states, and poles are found for up to {MOST_STATES:,}")
    count = TIMES if len(simulator.x) < LARGE and not simulator.loop.networked else TIMES_IF_LARGE
    times = np.linspace(0, scenario.duration, count).round(9).tolist() if time is None else [time]
    apart = len(simulator.loop.plant.modes) and len(times) > 1  # at the start alone, beams are loaded from straight
    points = []
    groups = [times[:1], times[1:]] if apart else [times]
    for group in groups:
        for point in linearisation_points(scenario, group):
            points.append(point)
            report(len(points) / len(times))
    slips = [f"the pad of {point.slipping[0]} would slip at t = {point.t:g} s" for point in points if point.slipping]
    points = [point for point in points if not point.slipping]
    if not points:
        raise InputError(f"{slips[0]}, and only a loop whose pads stick can be linearised; squeeze harder")
    if slips:
        return points, [f"{slips[0]}, so that time is left out; coop run shows what follows"]
    if points[-1].t < times[-1] - SAME_TIME:
        strays = f"the run strays from the reference after t = {points[-1].t:g} s, and no later time is looked at"
        return points, [strays]
    return points, []


def _worst(points: list[LinearisationPoint]) -> LinearisationPoint:
    """Of those that are as bad but for rounding, the first."""
    worst = points[0]
    for point in points[1:]:
        if point.stable == worst.stable:
            is_worse = point.slowest - AS_BAD * abs(point.slowest) > worst.slowest
        else:
            is_worse = worst.stable
        if is_worse:
            worst = point
    return worst


def _agrees(points: list[LinearisationPoint], verdict: Verdict) -> bool:
    """Whether the frozen poles say what twins have measured.

    A measured rate of growth is a mean over a stretch of the motion, so it may lie anywhere among the frozen ones.
    """
    worst = _worst(points)
    if verdict.verdict == "undecided" or worst.stable != (verdict.verdict == "stable"):
        return False
    if verdict.growth_rate is None or not verdict.growth_rate_estimated:
        return True
    if worst.stable:
        return bool((np.abs(worst.spectrum.poles.real / verdict.growth_rate - 1) < AGREED).any())
    rates = [point.slowest / verdict.growth_rate for point in points if not point.stable]
    return min(rates) < 1 + AGREED and max(rates) > 1 - AGREED


def _why_no_poles(verdict: Verdict) -> str:
    causes = "it changes with time, or is far from linear on this run"
    unknown = f"; {verdict.reason}" if verdict.verdict == "undecided" else ""
    return f"perturbed runs do not follow the linear model, so the loop cannot be linearised: {causes}{unknown}"


def _times(points: list[LinearisationPoint]) -> str:
    return ", ".join(f"{point.t:g}" for point in points)


def _remarks(simulator: Simulator, worst: LinearisationPoint, points: list[LinearisationPoint]) -> list[str]:
    found = worst.spectrum
    notes = []
    if simulator.loop.networked and (network := simulator.parameters.control.network):
        late = f"messages are taken to be {1000 * network.age:.3g} ms old, as they are on average if none is lost"
        notes.append(f"{late}; the lowest rate, the longest delay and the margins are those of the torques")
    drifting = np.count_nonzero(found.on_axis)
    if drifting == 1:
        notes.append("1 pole lies on the imaginary axis: that motion neither grows nor dies away")
    elif drifting:
        notes.append(f"{drifting} poles lie on the imaginary axis: those motions neither grow nor die away")
    if found.growing:
        notes.append(f"what grows fastest is {found.describe(found.fastest_growing, simulator.model.team)}")
    if not worst.stable and (stable := [point for point in points if point.stable]):
        notes.append(f"the frozen poles are stable at t = {_times(stable)} s")
    return notes


def _rate_and_delay(points: list[LinearisationPoint], report: Progress) -> tuple[float | None, float | None]:
    """The tightest over all points. Once a delay is known, a point that bears it needs no search."""
    spectra = [spectrum(point.spectrum.loop) for point in points]
    if not all(found.stable for found in spectra):
        return None, None
    rate = 0.0
    delay = math.inf
    for number, found in enumerate(spectra, 1):
        rate = timing_margins.lowest_rate(found, rate)
        if delay == math.inf or not timing_margins.bears_delay(found, delay):
            longest = timing_margins.longest_delay(found.loop)
            if longest:
                delay = min(delay, longest)
        report(number / len(spectra))
    return rate, delay if delay < math.inf else None
