"""The Simulator: a Model advanced in time, in chunks short enough for progress reports and Ctrl-C."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from coop.errors import located
from coop.kernel.constants import INSTANT
from coop.kernel.control.helpers import Redundancy
from coop.kernel.control.matrices import Matrices
from coop.kernel.dynamics.contact.dynamics import Contacts
from coop.kernel.dynamics.system import Grasp, System
from coop.kernel.integrate import closed_loop
from coop.kernel.integrate.group import catch_up
from coop.kernel.integrate.monitor import Samples
from coop.kernel.integrate.readings import Readings
from coop.kernel.integrate.run import Phase, Trace
from coop.kernel.integrate.status import Status
from coop.kernel.jit.memory import Memory
from coop.kernel.jit.record import assign
from coop.kernel.jit.routine import invoke
from coop.model.model import Model
from coop.model.parameters.parameters import Parameters
from coop.model.parts import State
from coop.simulation.closed_loop import NO_LAW, ClosedLoop
from coop.simulation.data import Beginning, Data, Progress, Trajectory
from coop.simulation.lanes.group import Lanes
from coop.simulation.lanes.shelves import Build, build_of
from coop.simulation.lanes.spot_check import own_code, spot_check
from coop.simulation.recording import samples as recording
from coop.simulation.recording.metrics import begin_metrics
from coop.simulation.records.loop import needs_own_robots
from coop.simulation.records.noise_and_delay import NOISE_BLOCK, NoiseSource
from coop.simulation.records.run import new_run, set_clocks, set_limits, set_noise_and_delay, start_trace
from coop.simulation.stepping import choice, failure, long_steps
from coop.simulation.stepping.choice import CHUNK

TRACE_LENGTH = 512
SPARE_SAMPLES = 3  # for the first instant, the last, and rounding


class Simulator:
    """`reset`, and then `advance`. `data()` copies where a run has got to, and `restore` goes back there.

    `trace_length` is about how many evenly spaced instants it keeps. Without `saving` it keeps no samples, but
    takes the same steps.
    """

    def __init__(self, model: Model, trace_length: int = TRACE_LENGTH, saving: bool = True) -> None:
        self.model = model
        self._trace_length = trace_length
        self._saving = saving
        self.build: Build | None = None
        self._lanes = Lanes(1)
        self._steps_before = 0  # the present chunk
        with located(model.name):
            self.loop = ClosedLoop(model)
            self._wire()
            self._restart(Beginning(model.parameters, None, model.parameters.seed))

    @property
    def t(self) -> float:
        return self.stepper.t

    @property
    def x(self) -> np.ndarray:
        return self.stepper.x

    @property
    def status(self) -> Status:
        return self.progress.status

    @property
    def beginning(self) -> Beginning:
        return self._beginning

    @property
    def parameters(self) -> Parameters:
        return self._beginning.parameters

    def reset(self, parameters: Parameters | None = None, state: State | None = None, seed: int | None = None) -> None:
        """Go back to t = 0, exactly as a new Simulator would start.

        The defaults are the last parameters, with their own start and seed. The records are made anew only if the
        law's state changes size, or the controller's robots come to differ from the plant's or cease to.
        """
        parameters = parameters or self.parameters
        self._start(Beginning(parameters, state, parameters.seed if seed is None else seed))

    def _start(self, beginning: Beginning) -> None:
        parameters = beginning.parameters
        with located(self.model.name):
            if needs_own_robots(self.model, parameters) != self.loop.record.own_robots:
                self.loop = ClosedLoop(self.model, parameters)
            self.loop.reset(parameters, beginning.state, beginning.untraced)
            if self.loop.record is not self.run.loop or self.loop.layout.size != len(self.x):
                self._wire()
            self._restart(beginning)

    def _wire(self) -> None:
        self.run = new_run(self.loop, self._trace_length, self._saving)
        self.stepper = self.run.stepper
        self.monitor = self.run.monitor
        shared_with_loop = (closed_loop.LoopRecord, Redundancy, System, Grasp, Contacts)
        self._own_memory = Memory([self.run], without=(*shared_with_loop, Trace))
        self._blank = self._own_memory.save()
        self._sample_shape: tuple[int, int] | None = None

    def _restart(self, beginning: Beginning) -> None:
        loop = self.loop
        run = self.run
        parameters = beginning.parameters
        self._beginning = beginning
        self._own_memory.load(self._blank)
        self._memory: tuple[np.ndarray, Memory] | None = None
        self.progress = Progress(loop.event_times())
        self.period = 1 / parameters.control.rate if parameters.control.rate else None
        self.x[:] = loop.x
        set_limits(run, loop)
        set_clocks(run, loop, self.period)
        begin_metrics(self.monitor, loop)
        count = (len(run.output.times) or int(run.duration / run.output.period)) if self._saving else 0
        self._make_room(count + SPARE_SAMPLES)
        self.monitor.samples.count = 0
        is_continuous = self.period is None
        assign(loop.record, continuous=is_continuous, controlling=is_continuous, respond=closed_loop.respond)
        loop.apply_events(0.0, loop.x)
        loop.law.begin(beginning.seed)
        if self.model.handling.reaches:  # their own servos have only now taken over
            loop.settle_drives(0.0, self.x)
        self._noise = NoiseSource(loop, beginning.seed) if parameters.plant.noisy else None
        set_noise_and_delay(run, loop, self.period, self._noise.table if self._noise else None)

    def _make_room(self, count: int) -> None:
        """For the samples. The last run's arrays serve, unless a result has taken them."""
        if self._sample_shape != (count, len(self.monitor.signals)):
            self.monitor.samples = recording.new_samples(self.loop, count)
            self._sample_shape = count, len(self.monitor.signals)

    def arrays(self) -> dict[str, np.ndarray]:
        """The samples so far, by the names of a result's arrays. No later run writes over them."""
        self._sample_shape = None
        return recording.read_arrays(self.loop, self.monitor.samples)

    def begin(self) -> None:
        """Choose the method for the first steps, if that is still to do, and refuse a run that would never end."""
        if self.progress.method is not None:
            return
        self.choose_method()
        self.build = build_of(self.loop)
        choice.shorten_delay(self.run, self.loop, self.progress)
        start_trace(self.run, self.loop, self.progress, self._trace_length)
        choice.refuse_endless(self.run, self.model.name)

    def choose_method(self) -> None:
        choice.choose_method(self.run, self.loop, self.progress)

    def trace(self) -> Trajectory:
        """The run so far, at evenly spaced instants."""
        return Trajectory.of(self.run.trace)

    def next_pause(self) -> float:
        """Do what is due now, and return when something next is."""
        events = self.progress.events
        draw = self.run.draw
        while events and events[0] <= self.t + INSTANT:
            self.loop.apply_events(events.pop(0), self.x)
            self.run.stale = self.run.after_event = True
        if (review := self.progress.review) and review <= self.t + INSTANT:
            review = self.progress.review = long_steps.next_review(self.run, self.progress.fastest)
            if not review:
                self.choose_method()
        pause = min(events[0] if events else math.inf, review or math.inf)
        if self._noise:
            if self.t + INSTANT >= draw.rings * draw.period:
                self._noise.draw()
                draw.rings += NOISE_BLOCK
            pause = min(pause, draw.rings * draw.period)
        return pause

    def measure(self) -> None:
        """Take the measurement that the next tick will take, without calling the law."""
        record = self.loop.record
        self.begin()
        self.next_pause()
        if self._noise:
            record.sensors.draw = self.run.draw.count % NOISE_BLOCK
        law = record.law
        record.law = NO_LAW
        record.controlling = True
        self.loop.evaluate(self.t, self.x)
        record.law = law
        record.controlling = record.continuous
        self.run.stale = True

    def advance_chunk(self, until: float) -> None:
        self.begin_chunk(until)
        self.take_steps()
        self.end_chunk()

    def begin_chunk(self, until: float) -> None:
        """Get the run ready for the kernel's time loop."""
        self.begin()
        run = self.run
        run.until = min(until, run.duration, self.next_pause())
        run.step_budget = CHUNK - run.steps % CHUNK
        run.phase = Phase.ARRIVING
        self._steps_before = run.steps

    def take_steps(self) -> None:
        self._lanes.seat(0, self.run, self.build)
        self._lanes.advance()

    def end_chunk(self) -> None:
        """Follow up the kernel's steps, once the run has stopped."""
        run = self.run
        self.progress.status = Status(run.status)
        if run.lapsed:
            invoke(catch_up, run)
        if self.status == Status.LAW_FAILED:
            failure.report(self.loop, run)
        self.loop.raise_interrupt()
        if self.build and self.status != Status.PAUSED and run.watching:
            self.build.runs += 1
        is_full = not run.step_budget
        if (is_full or self.status != Status.PAUSED) and self._restarts_in_python():
            return
        if self.status == Status.PAUSED and self.loop.record.contacts.lost and run.steps > self._steps_before:
            self.loop.let_go_of_lost_pads(self.t, self.x)
            run.stale = True
        if self.status == Status.PAUSED and is_full:
            self.choose_method()
            choice.check_pace(run, self.loop, self.progress)

    def _restarts_in_python(self) -> bool:
        """It does if a user's traced code has turned out to need that. A branch, or a loop of one's own, goes on."""
        loop = self.loop
        if not (own_code(loop) and self.run.watching and not len(loop.record.residual)):
            return False
        saved = self._all_memory().save()
        reason = spot_check(loop, self.t, self.x)
        self._all_memory().load(saved)
        loop.forget_matrices()
        if reason:
            self._start(dataclasses.replace(self._beginning, untraced=reason))
        return reason is not None

    def advance(self, until: float = math.inf, progress: Callable[[float], None] | None = None) -> None:
        """Run up to a time, or to the end. `status` then says why it stopped."""
        while self.status == Status.PAUSED and (until >= self.run.duration or self.t < until - INSTANT):
            self.advance_chunk(until)
            if progress:
                progress(self.t / self.run.duration)

    @contextlib.contextmanager
    def set_aside(self, data: Data) -> Iterator[None]:
        """Inside, the run may be restored and branched. It is then back at `data`, with the samples that it had."""
        samples = self.monitor.samples
        shape = self._sample_shape
        traced = self.run.trace.clock.count
        count = samples.count
        self._sample_shape = (len(samples.t), len(self.monitor.signals))
        try:
            yield
        finally:
            self.restore(data)
            samples.count = count
            self._sample_shape = shape
            self.run.trace.clock.count = traced

    def _all_memory(self) -> Memory:
        """It is found anew when a change of method has replaced the stepper's arrays."""
        if self._memory is None or self._memory[0] is not self.stepper.stages:
            self._memory = self.stepper.stages, Memory([self.run], without=(Samples, Matrices, Trace, Readings))
        return self._memory[1]

    def data(self, samples: bool = True) -> Data:
        """A copy. Without its `samples` it is small, and a run that goes on from it saves only the later ones."""
        self.begin()
        saved = self.monitor.samples
        names = ("t", *recording.sample_widths(self.loop))
        return Data(
            self.t,
            self.x.copy(),
            self._beginning,
            self.progress.copy(),
            self._all_memory().save(),
            {name: getattr(saved, name)[: saved.count].copy() for name in names} if samples else None,
            self.trace() if samples else None,
            self._noise and self._noise.random.bit_generator.state,
            self.loop.law.memories(),
            self.loop.effects.memories(),
        )

    def restore(self, data: Data) -> None:
        if data.beginning is not self._beginning:
            self._start(data.beginning)
        self.begin()
        assert data.progress.method is not None
        choice.use_method(self.run, self.loop, self.progress, data.progress.method)
        self._all_memory().load(data.numbers)
        self.x[:] = data.x
        self.progress = data.progress.copy()
        self.loop.forget_matrices()
        self.loop.law.recall(data.memories)
        self.loop.effects.recall(data.effect_memories)
        if self._noise:
            self._noise.random.bit_generator.state = data.random
        trace = self.run.trace
        trace.clock.count = math.ceil((self.t - INSTANT) / (trace.clock.period or math.inf))
        if data.trace:
            trace.clock.count = count = len(data.trace.t)
            trace.errors[:count] = data.trace.errors
            trace.states[:count] = data.trace.states
        self._make_room(len(self.monitor.samples.t))
        self.monitor.samples.count = len(data.samples["t"]) if data.samples else 0
        for name, rows in (data.samples or {}).items():
            getattr(self.monitor.samples, name)[: len(rows)] = rows
