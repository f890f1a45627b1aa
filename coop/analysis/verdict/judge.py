"""The judge: whether a small disturbance of a run dies away. It measures, with twins of the run.

1. On the way, one twin measures how much a disturbance of the positions grows. Over 1000 times is unstable.
2. At the end the scenario is continued, and the loop is linearised. If twins follow that model, its poles decide.
3. If they do not, one twin is followed and rescaled until the slope of its size decides. Where the loop differs on the
   two sides of the run, so is the twin's mirror image.
4. If even a smaller twin does not do proportionally less, the law switches, and a twin of finite size decides.

Whatever none of these shows is undecided.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from coop.analysis.linear.linearise import SWITCHES
from coop.analysis.verdict.amplification import Amplification, measure_amplification, response
from coop.analysis.verdict.by_poles import by_poles, growth_by_poles
from coop.analysis.verdict.by_slope import FINITE, by_finite_twin, by_slope
from coop.analysis.verdict.character import Character, character_of, command_jumps
from coop.analysis.verdict.contact import judge_with_contact
from coop.analysis.verdict.outcome import CHATTER, REMEMBERS, Verdict, undecided, unjudged, with_outcome
from coop.analysis.verdict.trend import amplitude
from coop.analysis.verdict.twins import AMPLIFIED, LONG, SHRUNK, Leg, Twins
from coop.kernel.constants import INSTANT
from coop.kernel.integrate.status import Status
from coop.simulation.branching import Branch
from coop.simulation.data import Data
from coop.simulation.simulator import Simulator
from coop.simulation.together import Job, do_alone
from coop.wording import MIXED_UNITS

LEGS = 8  # of the way
LARGE = 400  # states of the plant, beyond which finding its free directions takes longer than a leg
REACH = 4.0  # times the largest error or rate of a swing: a line of states so long crosses any switch that it does
ROUNDED = 1e-6  # of an interval, by which a time may pass an instant of the trace


def run_and_judge(simulator: Simulator, progress: Callable[[float], None] | None = None) -> Verdict:
    """Advance a Simulator that has just been reset to its end. It is left there, as if it had not been judged."""
    job = job_to_judge(simulator)
    share = 1 / 2 if job.pauses else 1
    job.do_alone(None if progress is None else lambda done: progress(share * done))
    return do_alone(judge(job))


def job_to_judge(simulator: Simulator) -> Job:
    """The whole run. If it is to be judged, it pauses at the start of each leg, which is an instant of its trace."""
    if simulator.loop.open or not simulator.parameters.solver.judge:
        return Job(simulator)
    simulator.begin()
    interval = simulator.run.trace.clock.period
    legs = LEGS if len(simulator.x) - simulator.loop.layout.sizes["law"] < LARGE else 2
    last = math.ceil(simulator.run.duration / interval - ROUNDED) - 1
    instants = sorted({round(k * last / legs) for k in range(legs + 1)})
    return Job(simulator, pauses=[number * interval for number in instants])


async def judge(job: Job, with_response: bool = False) -> Verdict:
    """The verdict on a `job_to_judge`, which is first taken to its end. If an error ends it, that is raised."""
    await job
    simulator = job.simulator
    marks = job.marks
    if not job.pauses:
        return unjudged(simulator, None if simulator.loop.open else "simulation.judge is false")
    end = simulator.data(samples=False)
    with simulator.set_aside(end):
        twins = Twins(simulator, end)
        if simulator.model.touch.solving:
            found = await judge_with_contact(simulator, _judge_anew, functools.partial(_judge, twins, marks))
        else:
            found = await _judge(twins, marks)
        if with_response and len(twins.run.t):
            found = dataclasses.replace(found, response=await response(twins, marks[0]))
    return with_outcome(simulator, found)


async def _judge_anew(simulator: Simulator) -> Verdict:
    return await judge(job_to_judge(simulator))


async def _judge(twins: Twins, marks: list[Data]) -> Verdict:
    finished = twins.end.progress.status == Status.FINISHED
    character = await character_of(twins, marks[0])
    if character.objection:
        return dataclasses.replace(undecided(character.objection), no_poles=REMEMBERS)
    until = max(character.quiet_from, twins.end.t) if finished else None
    way = await _way(twins, marks, until)
    grown = await measure_amplification(twins, way)
    amplified = grown.gain > AMPLIFIED and grown.linear
    if finished and not amplified:
        end = marks[-1] if way[-1].end is None else way[-1].end
        found = await _after_the_end(twins, marks[0], twins.continued(end), character, grown)
    else:  # the run itself has shown growth, and only its rate is wanted
        lasts = not (finished and character.varying)
        found = await _in_the_long_run(twins, grown.since, character, [] if lasts else grown.legs, shown=lasts)
    if amplified and found.verdict == "stable" and found.no_poles == SWITCHES:
        # Small twins from the same state are not linear and a finite one dies away, so that was no gain.
        grown = dataclasses.replace(grown, linear=False)
        found = _parted(grown)
    elif amplified and found.verdict != "unstable":
        times = f"{grown.gain:.2g} times from t = {grown.since.t:.3g} to {grown.time:.3g} s"
        found = Verdict("unstable", "growing", grows="a disturbance", reason=times)
    if character.hidden_memory:
        found = dataclasses.replace(found, no_poles=REMEMBERS)
    return dataclasses.replace(found, amplification=grown.gain if grown.linear else None, driven=character.driven)


def _parted(grown: Amplification) -> Verdict:
    return undecided(f"a perturbed run jumps away near t = {grown.time:.3g} s, as at a singularity")


async def _way(twins: Twins, marks: list[Data], until: float | None) -> list[Branch]:
    """The run in legs. If it has finished, they go on from its last mark up to the time `until`."""
    way = []
    bounds = [*marks, twins.end] if until is None else marks
    for start, end in itertools.pairwise(bounds):
        rows = slice(round(start.t / twins.interval), math.ceil(end.t / twins.interval - ROUNDED))
        way.append(Branch(start, twins.run[rows], end, twins.interval, 0))
    last = twins.continued(marks[-1])
    while until is not None and last.t < until - INSTANT:
        span = min(until - last.t, LONG / LEGS)
        (base,) = await twins.branches([last], span, max(twins.spacing(span), twins.interval))
        if base.end is None or twins.counting(base.trajectory) < len(base.trajectory.t):
            return way if way else [base]
        way.append(base)
        last = base.end
    return way


async def _after_the_end(twins: Twins, start: Data, end: Data, character: Character, grown: Amplification) -> Verdict:
    """Where the end tells too little, because the run has strayed or cannot go on, its start is asked."""
    found = await _in_the_long_run(twins, end, character, grown.legs)
    if found.verdict == "stable" and not (grown.linear or found.no_poles):
        return _parted(grown)
    if found.verdict == "stable":
        if doubt := _may_cycle(twins, end, character, grown.legs):
            return doubt
        return await _unless_it_cycles(twins, end, character, found)
    if found.verdict == "undecided" and twins.stopped_looking:
        found = await _in_the_long_run(twins, start, dataclasses.replace(character, varying=True), grown.legs)
    if found.verdict == "stable" or found.growth_rate_estimated is False or character.hidden_memory:
        return found
    if found.verdict == "unstable" and character.varying and not twins.stopped_looking:
        return found
    early = await growth_by_poles(twins, twins.precise(start), shown=found.verdict == "unstable")
    if early and found.outcome == "limit_cycle":
        return dataclasses.replace(early, outcome=found.outcome, oscillation=found.oscillation)
    return found if early is None else early


async def _in_the_long_run(
    twins: Twins, start: Data, character: Character, way: list[Leg], shown: bool = False
) -> Verdict:
    """`shown` says that growth which lasts is known of already."""
    start = twins.precise(start)
    found = None if character.hidden_memory else await by_poles(twins, start, character.varying, way, shown)
    if found is None:
        return await by_slope(twins, start, character)
    return found


def _may_cycle(twins: Twins, end: Data, character: Character, way: list[Leg]) -> Verdict | None:
    """A sampled relay's limit cycle locks on to the ticks, so twins fall into step with it. If something drives the
    loop too, nothing tells that cycle from a driven error."""
    if not (twins.period and character.driven and way):
        return None
    last = way[-1].base.trajectory
    swing = amplitude(last)
    if swing <= CHATTER:
        return None
    reach = REACH * max(np.abs(last.error).max(), np.abs(last.error_rate).max())
    if command_jumps(twins, end, reach):
        return undecided(
            f"the law switches, and the error's swing of ±{swing:.2g} ({MIXED_UNITS}) may be a limit cycle"
        )
    return None


async def _unless_it_cycles(twins: Twins, end: Data, character: Character, stable: Verdict) -> Verdict:
    """A sampled switch flips at the same tick in a small twin, which therefore dies away even on a limit cycle.

    So where the error still moves, a twin as large as that motion must die away too.
    """
    swing = amplitude(twins.run[len(twins.run.t) // 2 :])
    quick = (stable.growth_rate or 0.0) * LONG < math.log(SHRUNK)
    if stable.no_poles == SWITCHES or not (twins.period and quick and swing > CHATTER):
        return stable
    found = await by_finite_twin(twins, end, dataclasses.replace(character, varying=False), min(swing, FINITE))
    if found and found.verdict == "undecided":
        return undecided(f"a small disturbance dies away, but one of {min(swing, FINITE):.2g} ({MIXED_UNITS}) does not")
    return found if found and found.outcome == "limit_cycle" else stable
