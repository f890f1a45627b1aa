"""The verdict of the frozen linear model, where twins bear that model out. Its rate is then exact, however slow."""

import math

import numpy as np

from coop.analysis.linear.linearise import with_internal
from coop.analysis.linear.network_delay import linearise_networked
from coop.analysis.linear.poles import Spectrum, spectrum
from coop.analysis.verdict.outcome import Verdict, undecided
from coop.analysis.verdict.trend import FEWEST, slope
from coop.analysis.verdict.twins import AMPLIFIED, LINEAR, LONG, NEUTRAL, NOISE, SHRUNK, SMALL, Leg, Twins
from coop.errors import CoopError
from coop.simulation.branching import moved
from coop.simulation.data import Data

MOST_STATES = 600  # beyond this, poles take longer than twins alone
MISS = 0.1  # a twin may miss the model by this share of its size, and by this share of the rate
MISS_ON_THE_WAY = 0.25  # likewise where the pose is another than the model's
ROUGHLY = 1.0  # likewise in what only follows the error, of which the size counts and not the phase
TRANSIENT = 4.0  # e-folds, after which the run's own transient can no longer take it elsewhere
GROWN = math.log(AMPLIFIED)  # e-folds
WAY_NOISE = 100 * NOISE  # the twins of the way have only the run's own tolerance
STILL = 1e-7  # per second, of every state: the loop is at rest, so that its poles are exact
DRIFTING = 10 * NEUTRAL  # 1/s: so far a neutral pole may lie off the axis while a team is not quite at rest
RESTING = 100 * NEUTRAL  # rad/s: rounding splits a double pole at the origin by less
MOST_INSTANTS = 4096  # at which a growing oscillation is compared


async def by_poles(twins: Twins, start: Data, varying: bool, way: list[Leg], shown: bool) -> Verdict | None:
    """None if there is no such model, or a twin belies it. In a `varying` loop, the twins of the `way` may too."""
    poles = _frozen_model(twins, start)
    if poles is None:
        return None
    twins.simulator.restore(start)
    still = not varying and np.abs(twins.loop.evaluate(start.t, start.x)).max() < STILL
    if not still:
        poles = poles.blurred(NEUTRAL)
    on_the_way = {"error": MISS_ON_THE_WAY, "q": ROUGHLY, "sensors": ROUGHLY}
    if varying and not all(_follows(leg, poles, on_the_way, WAY_NOISE) for leg in way if leg.t.size >= FEWEST):
        return None
    if poles.growing:
        found = await _growth(twins, start, poles, shown)
        poles = poles.blurred(DRIFTING)
        if found or poles.growing:
            return found
    for span in _spans(poles, varying, still):
        leg = await twins.pair(start, twins.disturbed(start, SMALL), span)
        if not _follows(leg, poles, _allowed_misses(poles, span), NOISE):
            return None
    marginal = _marginal_mode(twins, leg, poles)
    if marginal is None:
        return Verdict("stable", "settled", poles.decay if poles.decay < 0 else None, growth_rate_estimated=False)
    if still or abs(poles.poles[marginal].imag) > NEUTRAL:
        name = poles.describe(marginal, twins.team)
        return undecided(f"{name} neither grows nor dies away", growth_rate_estimated=False)
    return None  # the run may yet drift to where the loop is another


async def growth_by_poles(twins: Twins, start: Data, shown: bool) -> Verdict | None:
    """Likewise, but only of a mode that grows."""
    poles = _frozen_model(twins, start)
    if poles is None or not poles.blurred(DRIFTING).growing:
        return None
    return await _growth(twins, start, poles.blurred(DRIFTING), shown)


def _frozen_model(twins: Twins, start: Data) -> Spectrum | None:
    if len(start.x) > MOST_STATES:
        return None
    loop = twins.loop
    control = loop.parameters.control
    try:
        directions = with_internal(loop, twins.directions(start))
        with np.errstate(all="ignore"), loop.law.rewinding():
            linear = linearise_networked(loop, start.t, start.x, control.network, directions)
            return spectrum(linear, control.rate, control.delay)
    except (np.linalg.LinAlgError, ValueError, CoopError):
        return None


async def _growth(twins: Twins, start: Data, poles: Spectrum, shown: bool) -> Verdict | None:
    """One mode that grows is enough, so the twin is disturbed along that alone.

    If growth has been `shown`, one e-fold tells whether it is this mode's, before the run has strayed.
    """
    k = poles.fastest_growing
    rate = float(poles.poles[k].real)
    name = poles.describe(k, twins.team)
    if rate < NEUTRAL:
        return undecided(f"{name} may grow, but too slowly for a perturbed run to show it", growth_rate_estimated=False)
    shape = poles.loop.changes @ poles.vectors[:, k]
    in_units = shape / twins.units
    in_units[twins.loop.layout.velocities] /= max(abs(poles.poles[k]), 1.0)
    change = (shape / in_units[np.abs(in_units).argmax()]).real
    resolved = 10 * NOISE / (MISS * rate)  # the time in which the growth stands out from the noise
    span = min((1 if shown else GROWN) / rate, max(LONG, resolved))
    span = max(span, 8 * twins.period)
    interval = max(1 / abs(poles.poles[k]), span / MOST_INSTANTS)
    leg = await twins.pair(start, moved(start, SMALL * LINEAR / AMPLIFIED * change), span, interval)
    allowed = dict.fromkeys(poles.groups(k), MISS * min(rate * span, 1.0))
    measured = slope(leg.t, leg.size(*allowed))  # which holds even if a fast mode's phase is a little off
    if leg.whole and (abs(measured / rate - 1) < MISS / 2 or _follows(leg, poles, allowed, NOISE)):
        return Verdict("unstable", "growing", rate, name, growth_rate_estimated=False)
    return None


def _spans(poles: Spectrum, varying: bool, still: bool) -> list[float]:
    """For the slowest mode; and for the error, if that dies too soon to be seen in it."""
    span = min(TRANSIENT * (1 + varying) / -poles.slowest_decay, LONG)
    if len(poles.neutral) or (varying and poles.on_axis.any()):
        span = LONG
    if still:
        span = min(span, LONG / 10)
    brief = TRANSIENT / -poles.decay
    return [brief, span] if brief < span / 8 else [span]


def _allowed_misses(poles: Spectrum, span: float) -> dict[str, float]:
    """Each part of the state answers for the slowest pole that is its own."""
    allowed = dict.fromkeys(poles.loop.bases, ROUGHLY)
    allowed["error"] = allowed["error_rate"] = MISS
    for k, rate in enumerate(np.abs(poles.poles.real)):
        share = max(rate * (MISS if poles.visible[k] else 1.0), NEUTRAL) * span  # of the others, only the sign counts
        if share < MISS:
            for group in poles.groups(k):
                allowed[group] = min(allowed[group], share)
    return allowed


def _follows(leg: Leg, poles: Spectrum, allowed: dict[str, float], noise: float) -> bool:
    """The model takes its state from the twin after the leg's first eighth, when the jolt of the start has passed."""
    if len(leg.t) < FEWEST:
        return False
    first = max(len(leg.t) // 8, 1)
    measured = _coordinates(leg, poles)
    with np.errstate(all="ignore"):
        predicted = poles.predict(measured, leg.base.interval, first)
    misses = measured - predicted
    largest = max(np.abs(leg.parts[group]).max(initial=0) for group in ("error", "q"))
    for group, share in allowed.items():
        columns = poles.loop.columns(group)
        floor = noise * max(np.abs(measured[:, columns]).max(initial=0), largest)
        if group in ("q", "v"):  # the run's own last motions turn their coordinates a little
            floor *= 10
        if group == "error_rate":  # whose jolt may be over before the first instant
            floor = max(floor, noise * largest * np.nan_to_num(abs(poles.decay)))
        for rows in np.array_split(np.arange(first, len(leg.t)), 4):
            expected = np.abs(predicted[rows, columns]).max(initial=0)
            miss = np.abs(misses[rows, columns]).max(initial=0)
            if share >= ROUGHLY:  # only its size counts, and not its phase
                size = np.abs(measured[rows, columns]).max(initial=0)
                miss = 2 * (expected - size) if poles.growing and size < expected else size - expected
            if not miss <= share * expected + floor:
                return False
    return True


def _coordinates(leg: Leg, poles: Spectrum) -> np.ndarray:
    """The model's z, a row for each instant."""
    return np.hstack([leg.parts[group] @ basis for group, basis in poles.loop.bases.items()])


def _marginal_mode(twins: Twins, leg: Leg, poles: Spectrum) -> int | None:
    """A neutral mode of the error. A wheeled base's sideways place, and what friction holds, are neutral by design."""
    excused = [k for k in poles.neutral if abs(poles.poles[k].imag) < RESTING]
    if not twins.loop.has_friction:
        excused = excused[: sum(robot.wheeled for robot in twins.team.robots)]
    for k in poles.neutral:
        if k not in excused:
            return int(k)
    if not poles.on_axis.any():
        return None
    measured = _coordinates(leg, poles)  # in a chain of integrators no eigenvector shows that the error stays
    ahead = poles.predict(measured[:4], max(2 * GROWN / -poles.slowest_decay, LONG), 0)
    columns = poles.loop.columns("error_rate" if twins.may_rest_away else "error")
    stays = np.abs(ahead[1:, columns]).max(initial=0) > SHRUNK * np.abs(measured[:, columns]).max(initial=0)
    return int(poles.on_axis.argmax()) if stays else None
