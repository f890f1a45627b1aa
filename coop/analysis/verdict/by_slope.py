"""The verdict of one twin that is followed until its rate of growth is known: a Lyapunov exponent."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from coop.analysis.linear.linearise import SWITCHES
from coop.analysis.linear.poles import describe
from coop.analysis.verdict.character import Character
from coop.analysis.verdict.outcome import CHATTER, Verdict, undecided
from coop.analysis.verdict.trend import SWELL, Trend, amplitude, swings_steadily
from coop.analysis.verdict.twins import AMPLIFIED, LINEAR, LONG, NEUTRAL, NOISE, POSITIONS, SHRUNK, SMALL, Leg, Twins
from coop.simulation.branching import rescaled
from coop.simulation.data import Data

FIRST_HORIZON = LONG / 32  # s. The evidence is weighed then, and each time that the time has doubled
LONGEST = 32 * LONG  # s, in which a rate of 0.003 changes a twin e-fold
MOST_STEPS = 30_000  # of twins, which take seconds. Under sampling a step is cheaper, and three times as many are taken
MOST_WORK = 3e6  # likewise of steps times states, for a large loop
OVERTIME = 4  # times those limits, for a loop that is still undecided at them
SURE = 1e12  # growth or decay by so many times gives its rate well enough, steady or not
GONE = 1e-50  # no later phase of a loop that varies is waited for, to undo such a decay
FINITE = CHATTER / SHRUNK  # m or rad: a twin that has shrunk from this size is within the chatter of a usable law
OWN_MOTION = 50.0  # times the error: joints that differ by more are not just following the object


class NotLinear(Exception):
    """A smaller disturbance does not do proportionally less, as under sign()."""


@dataclass(frozen=True, eq=False)
class _Evidence:
    """All that a twin has shown up to the end of a leg."""

    leg: Leg
    trends: dict[str, Trend]  # of each part of its difference from the run, and of each axis of the error
    long: bool  # whether it has been followed for LONG
    last: bool  # whether it is time to decide, on the evidence that there is

    def needs_patience(self, character: Character) -> bool:
        """Whether the loop may yet change, before it has been watched for long enough."""
        return character.varying and not (self.long or self.last)


async def by_slope(twins: Twins, start: Data, character: Character) -> Verdict:
    """With a small twin, on each side of the run if they differ. If the law switches, with a finite one."""
    try:
        found = await _by_small_twin(twins, start, character, SMALL)
        if found.verdict != "stable" or await twins.is_symmetric(start, max(FIRST_HORIZON, twins.shortest_leg)):
            return found
        mirrored = await _by_small_twin(twins, start, character, -SMALL)
    except NotLinear:
        finite = await by_finite_twin(twins, start, character, FINITE)
        found = undecided("the law is not smooth") if finite is None else finite
        return dataclasses.replace(found, no_poles=SWITCHES)
    if mirrored.verdict != "stable":
        return mirrored
    return max(found, mirrored, key=lambda verdict: verdict.growth_rate or -math.inf)


async def _by_small_twin(twins: Twins, start: Data, character: Character, size: float) -> Verdict:
    follower = _Follower(twins, start, size)
    evidence = None
    try:
        while latest := await follower.next_evidence():
            evidence = latest
            if clear := _weigh(twins, evidence, character):
                return clear
            if twins.period and evidence.long and _is_stuck(evidence.trends):
                finite = await by_finite_twin(twins, start, character, FINITE)
                return _unclear(evidence) if finite is None else finite
    except NotLinear:
        if evidence is None or not evidence.trends["error"].has_rebounded:
            raise
        # The law is smooth, but phases of growth have taken the run itself away, from its rounding errors.
        if grown := _growth(twins, dataclasses.replace(evidence, last=True), patient=False):
            return grown
    if evidence is None:
        return undecided("a perturbed run ends at once")
    return _unclear(evidence)


def _weigh(twins: Twins, evidence: _Evidence, character: Character) -> Verdict | None:
    patient = evidence.needs_patience(character)
    if grown := _growth(twins, evidence, patient):
        return grown
    if decayed := _decay(twins, evidence, patient):
        return decayed
    return _fate(twins, evidence, character)


async def by_finite_twin(twins: Twins, start: Data, character: Character, size: float) -> Verdict | None:
    """A small twin shows only the chatter of a law that switches, so a large one must come down to that.

    None if a twin of that size, in m or rad, cannot be followed.
    """
    follower = _Follower(twins, start, size)
    while evidence := await follower.next_evidence():
        error = evidence.trends["error"]
        patient = evidence.needs_patience(character)
        if error.now > 1 / SHRUNK and error.is_rising and not patient:
            return Verdict("unstable", "growing", grows=_what_grows(twins, evidence), no_poles=SWITCHES)
        growing = any(trend.now > SHRUNK and trend.may_grow for trend in evidence.trends.values())
        calm = character.driven or amplitude(evidence.leg.twin.trajectory) < CHATTER
        if error.now < SHRUNK and calm and not growing and not patient:
            return Verdict("stable", "settled", error.decay, growth_rate_estimated=True, no_poles=SWITCHES)
        if found := _fate(twins, evidence, character):
            return found
        if evidence.last and evidence.leg.whole:
            return _unclear(evidence)
    return None


def _unclear(evidence: _Evidence) -> Verdict:
    return undecided(f"in {evidence.trends['error'].t[-1]:.3g} s a disturbance neither grows nor dies away clearly")


class _Follower:
    """A twin of some size, leg by leg. A SMALL one is kept small, and raises NotLinear if it does not act as such."""

    def __init__(self, twins: Twins, start: Data, size: float) -> None:
        self._twins = twins
        self._start = start
        self._small = abs(size) == SMALL
        self._base = start
        self._twin = twins.disturbed(start, size)
        self._most_steps = min(MOST_STEPS * (3 if twins.period else 1), MOST_WORK / len(start.x))
        self._first_step = twins.steps
        self._units: dict[str, float] = {}
        self._rows: list[dict[str, np.ndarray]] = []
        self._scale = 1.0
        self._span = self._horizon = max(FIRST_HORIZON, twins.shortest_leg)
        self._last_leg: Leg | None = None
        self._has_ended = False

    async def next_evidence(self) -> _Evidence | None:
        """At the next horizon, or sooner if there is cause. None once the twin is followed no further."""
        while not self._has_ended:
            if self._last_leg:
                self._go_on_from(self._last_leg)
            self._last_leg = leg = await self._next_leg()
            if leg is None:
                break
            if evidence := self._review(leg):
                return evidence
        return None

    async def _next_leg(self) -> Leg | None:
        twins = self._twins
        is_first = not self._rows
        if self._small:
            leg = await _leg_in_range(twins, self._base, self._twin, self._span, self._units)
        else:
            leg = await twins.pair(self._base, self._twin, self._span)
        if is_first and len(leg.t) < 2:
            return None
        if is_first:
            self._units = leg.units()
        is_in_doubt = is_first or leg.peaks(self._units).max() > LINEAR / 10
        if self._small and is_in_doubt and not await twins.is_linear(leg, self._units):
            raise NotLinear
        self._rows.append(_row(leg, self._units, self._start.t, self._scale))
        return leg

    def _elapsed(self, leg: Leg) -> float:
        return self._base.t + len(leg.t) * leg.base.interval - self._start.t

    def _is_at_horizon(self, leg: Leg) -> bool:
        return self._elapsed(leg) > self._horizon - leg.base.interval

    def _review(self, leg: Leg) -> _Evidence | None:
        at_horizon = self._is_at_horizon(leg)
        long = self._elapsed(leg) > LONG - leg.base.interval
        cost = 2 * (self._twins.steps - self._first_step) / self._most_steps  # by the next horizon
        is_lost = not leg.whole or self._twins.has_run_away(leg) or self._scale < GONE
        ended = is_lost or (at_horizon and self._horizon >= LONGEST)
        self._has_ended = ended or (at_horizon and self._horizon >= 2 * LONG and cost > OVERTIME)
        if at_horizon or ended or not 1 / SURE < self._scale < SURE:
            return _Evidence(leg, _trends(self._rows), long, ended or (at_horizon and long and cost > 1))
        return None

    def _go_on_from(self, leg: Leg) -> None:
        assert leg.base.end is not None and leg.twin.end is not None
        if self._is_at_horizon(leg):
            self._horizon *= 2
        time_left = self._horizon - self._elapsed(leg)
        self._base = leg.base.end
        self._twin = leg.twin.end
        legs = 1
        if self._small:
            peaks = leg.peaks(self._units)
            self._twin = rescaled(self._twins.simulator, self._base, self._twin, 1 / peaks[-1])
            self._scale *= peaks[-1]
            pace = math.log(peaks.max() / peaks.min()) / (len(leg.t) * leg.base.interval)
            legs = max(math.ceil(time_left * pace / math.log(LINEAR / 10)), 1)
        self._span = max(time_left / legs, self._twins.shortest_leg)


async def _leg_in_range(twins: Twins, base: Data, twin: Data, span: float, units: dict[str, float]) -> Leg:
    """Shortened until the twin stays linear and above the noise, and its error does not vanish in a few instants."""
    while True:
        leg = await twins.pair(base, twin, span)
        usable = leg.twin.end is not None or leg.base.end is None
        if usable and len(leg.t) > 1:
            peaks = leg.peaks(units if units else leg.units())
            errors = leg.size("error")
            grown = peaks.max() > LINEAR or leg.distance().max() > LINEAR * max(leg.distance()[0], SMALL)
            vanished = errors[0] > NOISE * SMALL and errors[len(errors) // 2 :].max() < NOISE * errors[0]
            usable = not (grown or vanished or peaks.min() < NOISE)
        if usable or span <= twins.shortest_leg:
            return leg
        span = max(span / 4, twins.shortest_leg)


def _row(leg: Leg, units: dict[str, float], since: float, scale: float) -> dict[str, np.ndarray]:
    row = {name: scale * leg.size(name) / unit for name, unit in units.items()}
    for axis, values in enumerate(leg.parts["error"].T):  # in their norm, one that grows slowly would be hidden
        row[f"error {axis}"] = scale * np.abs(values) / units["error"]
    return row | {"t": leg.t - since, "scale": np.full(len(leg.t), scale)}


def _trends(rows: list[dict[str, np.ndarray]]) -> dict[str, Trend]:
    columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    t = columns.pop("t")
    scale = columns.pop("scale")
    return {name: Trend(t, size, scale) for name, size in columns.items()}


def _growth(twins: Twins, evidence: _Evidence, patient: bool) -> Verdict | None:
    """Some part grows steadily, or has grown so far that it does not matter how."""
    growing = []
    for name, trend in evidence.trends.items():
        watched = evidence.long or (trend.now > AMPLIFIED and not patient)
        shown = evidence.last or (watched and trend.e_folds > 1)  # less could be the start of linear growth
        steady = shown and trend.is_rising and trend.is_steady(roughly=evidence.last)
        amplified = trend.now > (AMPLIFIED if evidence.last else SURE) and trend.share > NOISE
        if steady or (amplified and (name in POSITIONS or trend.is_rising)):
            growing.append(trend)
    if not growing:
        return None
    rate = max(growing, key=lambda trend: trend.now).late_slope
    name = _what_grows(twins, evidence)
    return Verdict("unstable", "growing", rate if rate > 0 else None, name, growth_rate_estimated=True)


def _what_grows(twins: Twins, evidence: _Evidence) -> str:
    """The first part that is rising. Forces and the law's state count only if nothing moves."""
    peaks = {name: np.abs(part).max(axis=0, initial=0) for name, part in evidence.leg.parts.items()}
    names = ["error", "q", "modes", "sensors", "law"]
    if peaks["q"].max() > OWN_MOTION * peaks["error"].max():
        names.remove("error")
    if peaks["modes"].max(initial=0) > peaks["error"].max():
        names.insert(0, "modes")
    name = next((name for name in names if name in evidence.trends and evidence.trends[name].is_rising), "error")
    return describe(twins.team, name, peaks[name])


def _decay(twins: Twins, evidence: _Evidence, patient: bool) -> Verdict | None:
    """The error must die away. The rest may stay, as an estimate does, but must not grow."""
    trends = evidence.trends
    names = ["error_rate"] if twins.may_rest_away else ["error", "error_rate"]
    dead = [name for name, trend in trends.items() if trend.now < NOISE or (evidence.last and trend.is_dying)]
    if patient or not set(names) <= set(dead):
        return None
    if not all(_is_harmless(trend, evidence.last) for trend in trends.values()):
        return None
    if trends["error"].has_rebounded and not (evidence.last and all(map(_stays_down, trends.values()))):
        return None  # a later phase of growth may outweigh the decay
    error = trends["error" if "error" in dead else "error_rate"]
    if not (evidence.last or error.share < NOISE or error.now < 1 / SURE or error.is_steady()):
        return None  # its rate is not yet known
    return Verdict("stable", "settled", error.decay, growth_rate_estimated=True)


def _is_harmless(trend: Trend, last: bool) -> bool:
    if trend.now < NOISE or trend.share < NOISE:
        return True
    if last:
        return not trend.may_grow
    return trend.slopes[0] < NEUTRAL and trend.is_steady(roughly=True)


def _stays_down(trend: Trend) -> bool:
    """Whether its peaks are no higher in the second half of the time than in the first."""
    return trend.share < NOISE or trend.peak(1 / 2, 1) < SWELL * trend.peak(0, 1 / 2)


def _is_stuck(trends: dict[str, Trend]) -> bool:
    """Whether the twin has stopped beside the run, as it does within the chatter of a switch that it cannot flip."""
    is_beside = trends["error_rate"].now < NOISE < trends["error"].now
    return is_beside and not any(trend.may_grow for trend in trends.values())


def _fate(twins: Twins, evidence: _Evidence, character: Character) -> Verdict | None:
    """Of the twin itself: it runs away, or with nothing to drive it swings on at an amplitude that stays the same."""
    run = evidence.leg.twin.trajectory
    if twins.has_run_away(evidence.leg):
        return Verdict("unstable", "growing", reason=f"and runs away by t = {run.t[-1]:.3g} s")
    if character.driven or not evidence.long or amplitude(run) < (CHATTER if twins.period else LINEAR * SMALL / 10):
        return None
    if swings_steadily(run, 10 * NEUTRAL if evidence.last else NEUTRAL):
        return Verdict("unstable", "limit_cycle", oscillation=amplitude(run))
    return None
