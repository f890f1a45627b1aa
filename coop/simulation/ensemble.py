"""Many runs of one Model that a loop of your own steps together, in lanes where they fit."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coop.control.interface import Controller
from coop.errors import ControllerError, InputError
from coop.kernel.constants import INSTANT
from coop.kernel.integrate.group import advance, catch_up
from coop.kernel.integrate.passages import measure_next
from coop.kernel.integrate.readings import Readings
from coop.kernel.integrate.status import Status
from coop.kernel.integrate.turns import Turns, take_turns
from coop.kernel.jit.routine import invoke
from coop.model.layout import consecutive
from coop.model.model import Model
from coop.model.parameters.parameters import Parameters
from coop.model.parts import State
from coop.simulation.closed_loop import ClosedLoop
from coop.simulation.lanes.group import Lanes, lane_width
from coop.simulation.lanes.shelves import why_singly
from coop.simulation.simulator import Simulator
from coop.simulation.stepping.choice import CHUNK

OFTEN = 16  # steps between two reviews of the traced code, while some is lacking
SELDOM = 256


class Passive(Controller):
    """Asks for nothing, so that an Ensemble's residual is the whole command."""

    _stands_in = True

    def commands(self, s: Any) -> np.ndarray:
        return np.zeros(len(s.q))


def _shapes(loop: ClosedLoop) -> dict[str, tuple[int, ...]]:
    """Of the fields of the Readings."""
    motion = {"position": (3,), "rotation": (3, 3), "twist": (6,)}
    shapes: dict[str, tuple[int, ...]] = dict(motion)
    shapes |= {f"desired_{name}": shape for name, shape in motion.items()}
    shapes["desired_acceleration"] = (6,)
    shapes |= dict.fromkeys(("q", "v", "torque"), loop.plant.q.shape)
    shapes |= dict.fromkeys(("error", "error_rate", "true_error", "true_error_rate"), loop.context.error.shape)
    shapes["wrench"] = loop.context.measured_wrench.shape
    return shapes


class Ensemble:
    """`count` runs, each of which a `step` takes `period` seconds further, with a residual added to its law's command.

    With the law `Passive`, the residual is the command. A run takes the steps that a Simulator would, bit for bit,
    whatever the others do. One that has ended stays where it is until it is `reset`. No peaks or metrics are kept.
    """

    def __init__(self, model: Model, count: int, period: float, width: int | None = None) -> None:
        if count < 1 or not 1e-6 <= period < math.inf:
            raise InputError(
                f"count = {count}, period = {period}: needs at least one run, and a period of 1e-6 s or more"
            )
        self.count = count
        self.period = period
        self._simulators = [Simulator(model, trace_length=0, saving=False) for _ in range(count)]
        self._width = min(width or lane_width(), count)
        self._groups = [Lanes(self._width, waits_for_all=True) for _ in range(0, count, self._width)]
        self._taken, self._pause, self._duration = np.zeros((3, count))
        self._steps_to_review = 0
        seats = len(self._groups) * self._width
        self._turns = turns = Turns(
            groups=[group.record for group in self._groups],
            width=self._width,
            advance=advance,
            measure_next=measure_next,
            chunk=CHUNK,
            residual=np.zeros((seats, len(model.actuators))),
        )
        turns.stepping, turns.observing, turns.status, turns.budget = np.zeros((4, seats), np.int64)
        turns.until, turns.t = np.zeros((2, seats))
        self._lay_out_readings()
        for k in range(count):
            self.reset(k)

    def _lay_out_readings(self) -> None:
        """As one table, with a row for each run."""
        shapes = _shapes(self._simulators[0].loop)
        sizes = list(map(math.prod, shapes.values()))
        spans = dict(zip(shapes, consecutive(sizes)))
        rows = np.zeros((self.count, sum(sizes)))
        self._readings = {name: rows[:, span].reshape(self.count, *shapes[name]) for name, span in spans.items()}
        self._rows = [Readings(**{name: row[span] for name, span in spans.items()}) for row in rows]

    @property
    def t(self) -> np.ndarray:
        self._observe()
        return self._turns.t[: self.count].copy()

    @property
    def status(self) -> np.ndarray:
        """Each run's Status, as a number. It is PAUSED until the run has finished or diverged."""
        return self._turns.status[: self.count].copy()

    @property
    def readings(self) -> dict[str, np.ndarray]:
        """A row for each run. They are views, which the next step writes over."""
        self._observe()
        return self._readings

    @property
    def singly(self) -> str | None:
        """Why the runs' steps are not taken in lanes, if that is known."""
        return why_singly(self._simulators[0].loop)

    def simulator(self, k: int) -> Simulator:
        """Run k's. Only read it."""
        invoke(catch_up, self._simulators[k].run)
        return self._simulators[k]

    def reset(
        self,
        k: int,
        parameters: Parameters | None = None,
        state: State | None = None,
        seed: int | None = None,
        model: Model | None = None,
    ) -> None:
        """Put run k back to t = 0, as `Simulator.reset` does. If that raises, the run has ended.

        It goes on with another `model` if one is given, which needs the same joints and arms.
        """
        self._turns.status[k] = Status.FINISHED
        self._turns.observing[k] = 0
        if model and model is not self._simulators[k].model:
            self._simulators[k] = Simulator(model, trace_length=0, saving=False)
        simulator = self._simulators[k]
        simulator.loop.record.residual = np.zeros(0)
        simulator.reset(parameters, state, seed)
        simulator.loop.record.residual = np.zeros(self._turns.residual.shape[1])
        simulator.monitor.brief = True
        simulator.begin()
        if simulator.build:
            simulator.build.runs += 1
        self._taken[k] = 0
        self._duration[k] = simulator.parameters.duration
        self._take_in(k)

    def step(self, residual: ArrayLike) -> dict[str, np.ndarray]:
        """`residual` has a row for each run, which is held throughout the step. Returns the `readings`.

        If the law fails in a run, that run has ended, and its error is raised once the others have taken their step.
        """
        turns = self._turns
        given = np.asarray(residual)
        shape = (self.count, turns.residual.shape[1])
        if given.shape != shape or given.dtype.kind not in "fiub" or not np.isfinite(given).all():
            raise InputError(f"a step needs {shape[0]} × {shape[1]} finite numbers, not {residual!r:.200}")
        own = slice(self.count)
        running = turns.status[own] == Status.PAUSED
        self._taken += running
        turns.residual[own] = given
        turns.until[own] = np.minimum(self._taken * self.period, self._duration)
        turns.stepping[own] = plain = running & (self._pause > turns.until[own] + INSTANT)  # nothing is due in Python
        self._take_turns()
        unfinished = running & ~(plain & (turns.status[own] == Status.PAUSED) & (turns.budget[own] > 0))
        failures = [self._finish_step(k, plain[k]) for k in np.flatnonzero(unfinished).tolist()]
        self._review()
        for failure in filter(None, failures):
            raise failure
        return self.readings

    def _take_turns(self) -> None:
        invoke(take_turns, self._turns)
        self._turns.stepping[:] = 0
        self._turns.observing[:] = 0

    def _observe(self) -> None:
        if self._turns.observing.any():
            self._take_turns()

    def _finish_step(self, k: int, has_begun: bool) -> ControllerError | None:
        """In Python, where a chunk has ended or an event is due."""
        simulator = self._simulators[k]
        try:
            if has_begun:
                simulator.end_chunk()
            else:
                simulator.loop.record.residual[:] = self._turns.residual[k]
                simulator.run.stale |= simulator.loop.record.continuous
            simulator.advance(self._turns.until[k])
        except ControllerError as error:
            self._turns.status[k] = Status.LAW_FAILED
            return error
        self._take_in(k)
        return None

    def _take_in(self, k: int) -> None:
        """A run that Python has had in hand."""
        simulator = self._simulators[k]
        turns = self._turns
        self._pause[k] = simulator.next_pause() if simulator.status == Status.PAUSED else math.inf
        if simulator.loop.record.touching:  # a pad can be lost at any step
            self._pause[k] = 0.0
        simulator.run.readings = self._rows[k]
        turns.status[k] = simulator.status
        turns.observing[k] = 1
        self._groups[k // self._width].seat(k % self._width, simulator.run, simulator.build)

    def _review(self) -> None:
        """Every few steps, see to the traced code of all groups."""
        self._steps_to_review -= 1
        if self._steps_to_review > 0:
            return
        lacking = [group.report_misfits() for group in self._groups]
        for group in self._groups:
            group.take_blocks()
        self._steps_to_review = OFTEN if any(lacking) else SELDOM
