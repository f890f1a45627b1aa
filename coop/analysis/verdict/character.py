"""What a loop depends on besides its state, which decides how long it must be watched."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from coop.analysis.verdict.twins import LONG, SMALL, Twins
from coop.control.interface import is_built_in
from coop.errors import ControllerError
from coop.model.motion.formulas import formulas_record, sample
from coop.simulation.branching import moved
from coop.simulation.data import Data

FAR_AHEAD = 60.0  # s past the end: a path or a push that goes on for longer is taken to go on for ever
FORGOTTEN = 1e-9  # of the command that a disturbance causes: a warm start of a solver changes less
CALLS = 16  # of a law, in which a filter or an integral takes up a disturbance
NUDGE = 1e-3  # m or rad, by which the team is moved to see whether a law's state answers
DEAF = 0.01  # of a state's own motion, for each unit of that: an integral of any error under 1 answers with more than 1
STEPS = 32  # into which a line of states is cut, in the search for a jump of the command
ZOOMS = 3  # after which a continuous command hardly changes in one step
JUMP = 0.1  # of the command's change over the line. An encoder's counts make less
UNREPEATABLE = "the law does not repeat itself: it remembers, or draws random numbers, outside its own attributes"
NEEDS_A_RATE = (
    "the law has memory in its attributes, and under continuous control it is called at the solver's trial times: "
    "give it a controller.rate, or keep that memory in the state that setup() returns"
)


@dataclass(frozen=True)
class Character:
    varying: bool  # the loop may go on changing with time
    driven: bool  # likewise, or noise keeps it moving
    quiet_from: float  # the time up to which the way is followed
    hidden_memory: bool  # the law's command depends on what it remembers outside its state
    objection: str | None  # why it cannot be judged


@dataclass(frozen=True)
class _MemoryTest:
    changes: bool = False  # the law's attributes do
    hidden: bool = False  # and they shape its commands
    objection: str | None = None


async def character_of(twins: Twins, start: Data) -> Character:
    simulator = twins.simulator
    end = twins.end
    built_in = is_built_in(simulator.model.law)
    memory = await _try_memory(twins, start) if end.memories else _MemoryTest()
    blocks = [] if built_in else ["law"]
    if twins.loop.effects.own:
        blocks.append("effects")
    keeps_time = False
    for block in blocks:
        keeps_time = keeps_time or await _keeps_time(twins, start, block)
    simulator.restore(end)
    last_event = max(twins.loop.event_times(), default=0.0)
    endless = last_event > end.t + FAR_AHEAD
    reads_clock = (twins.loop.context.clock_read and not built_in) or bool(twins.loop.effects.record.clock_read)
    reference_goes_on = _formulas_go_on(twins) or _coasts(twins, freely=built_in)
    network = simulator.parameters.control.network
    delay_varies = bool(network and network.delay_formula)
    varying = memory.changes or keeps_time or reads_clock or endless or reference_goes_on or delay_varies
    driven = varying or simulator.parameters.plant.noisy or bool(network and network.loss)
    quiet_from = 0.0 if endless else last_event
    if varying:
        quiet_from = max(quiet_from, LONG)
    objection = memory.objection or _effect_that_remembers(twins, start)
    return Character(varying, driven, quiet_from, memory.hidden, objection)


def _effect_that_remembers(twins: Twins, start: Data) -> str | None:
    """A disturbance of what it keeps in its attributes would not be seen."""
    for bound, first, last in zip(twins.loop.effects.bound, start.effect_memories, twins.end.effect_memories):
        if first and last and first.differs(last, bound.signal_shapes):
            name = type(bound.effect).__name__
            return f"the effect {name} has memory in its attributes: keep that in the state that setup() returns"
    return None


async def _keeps_time(twins: Twins, start: Data, block: str) -> bool:
    """Whether some of a block of the state moves whatever the team does, as a timer or an oscillator does."""
    own = twins.loop.layout[block]
    if not twins.loop.layout.sizes[block]:
        return False
    span = CALLS * (twins.period or twins.interval)
    nudged = moved(start, NUDGE * twins.disturbance(start, only_positions=True))
    run, twin = await twins.branches([start, nudged], span, span)
    if run.end is None or twin.end is None:
        return False
    own_motion = np.abs(run.end.x[own] - start.x[own])
    answer = np.abs(twin.end.x[own] - run.end.x[own]) / NUDGE
    return bool(((own_motion > SMALL) & (answer < DEAF * own_motion)).any())


def command_jumps(twins: Twins, data: Data, reach: float) -> bool:
    """Whether the law's command is discontinuous on a line of states through this one, `reach` long each way."""
    direction = reach * twins.disturbance(data)
    places = np.linspace(-1, 1, STEPS + 1)
    changes = []
    for _ in range(ZOOMS):
        twins.simulator.restore(data)
        try:
            with twins.loop.law.rewinding():
                probe = twins.loop.probe(data.t, data.x + np.outer(places, direction), np.zeros(1))
        except ControllerError:  # the line leaves the law's domain
            return False
        changes.append(np.linalg.norm(np.diff(probe.commands, axis=0), axis=1))
        largest = changes[-1].argmax()
        places = np.linspace(places[largest], places[largest + 1], STEPS + 1)
    dither = STEPS * np.median(changes[-1])
    return bool(changes[-1].max() > max(JUMP * changes[0].sum(), dither))


def _formulas_go_on(twins: Twins) -> bool:
    simulator = twins.simulator
    end = twins.end.t
    formulas = [*simulator.model.reference.formulas.values(), *twins.loop.effects.lasting_formulas(end)]
    for push in simulator.parameters.plant.pushes:
        if push.end is None or push.end > end:
            formulas += [entry for entry in push.entries if isinstance(entry, str)]
    if twins.loop.observation.gap_finder.is_asked:
        formulas += [entry for each in twins.team.obstacles if each.motion for entry in each.motion.formulas]
    if not formulas:
        return False
    values = sample(formulas_record(formulas), end + np.geomspace(0.01, FAR_AHEAD, 200))[0]
    return not np.ptp(values, axis=0).max() < SMALL


def _coasts(twins: Twins, freely: bool) -> bool:
    """Whether polynomials go on changing the pose. With `freely`, the place on the floor does not count."""
    team = twins.team
    joints = twins.loop.context.reference.joints
    rates = joints.rate.copy() if joints.coasting else np.zeros(len(joints.rate))
    for robot, span in zip(team.robots, team.slices):
        if robot.mobile and freely:
            rates[span.start : span.start + 2] = 0.0
    return bool(np.abs(rates).max() > SMALL)


async def _try_memory(twins: Twins, start: Data) -> _MemoryTest:
    span = CALLS * (twins.period or twins.interval)
    disturbed = twins.disturbed(start, SMALL)  # in a run with no error, an integral stays at zero
    run, again, twin = await twins.branches([start, start, disturbed], span, span)
    if run.end is None or again.end is None or twin.end is None:
        return _MemoryTest(changes=True)
    if not np.array_equal(run.end.x, again.end.x):
        return _MemoryTest(changes=True, hidden=True, objection=UNREPEATABLE)
    law = twins.loop.law
    outputs = {*law.signal_shapes, *law.controller.signals}
    _command(twins, twins.end, twins.end)
    draws = twins.end.memories[0].has_drawn()
    pairs = [*zip(start.memories, twins.end.memories), *zip(run.end.memories, twin.end.memories)]
    if not (draws or any(ours.differs(theirs, outputs) for ours, theirs in pairs)):
        return _MemoryTest()
    hidden = _is_reminded(twins, run.end, twin.end)
    if twins.period and not hidden:  # it may act on what it has gathered only now and then
        run, twin = await twins.branches([start, disturbed], LONG / 2, twins.spacing(LONG / 2))
        hidden = run.end is None or twin.end is None or _is_reminded(twins, run.end, twin.end)
    objection = NEEDS_A_RATE if hidden and not twins.period else None
    return _MemoryTest(changes=True, hidden=hidden, objection=objection)


def _is_reminded(twins: Twins, run: Data, twin: Data) -> bool:
    """Whether the twin's memory alone changes the run's command."""
    plain = _command(twins, run, run)
    by_state = np.linalg.norm(_command(twins, twins.disturbed(run, SMALL), run) - plain)
    by_memory = np.linalg.norm(_command(twins, run, twin) - plain)
    return bool(by_memory > FORGOTTEN * by_state)


def _command(twins: Twins, state: Data, memory: Data) -> np.ndarray:
    """What the law says at one state, with the memory that it has at another."""
    twins.simulator.restore(dataclasses.replace(state, memories=memory.memories))
    probe = twins.loop.probe(state.t, state.x[None], np.zeros(1))
    return np.hstack([probe.commands[0], probe.state_rates[0]])
