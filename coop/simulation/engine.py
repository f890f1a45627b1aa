"""The Engine: a loop advanced in time, in chunks short enough for progress reports and Ctrl-C."""

import collections
import math
from collections.abc import Callable

import numpy as np

from coop.errors import ControllerError, InputError, located
from coop.kernel import run as kernel
from coop.kernel.actuation import DelayLine
from coop.kernel.compiler import invoke
from coop.kernel.extrapolation import Extrapolator, extrapolate
from coop.kernel.run import Clock, Run, Trace
from coop.kernel.stepper import Stepper
from coop.kernel.world import INSTANT
from coop.simulation import integrator
from coop.simulation.loop import NO_LAW, Loop
from coop.simulation.recording import make_monitor

ENDLESS = 1 << 62
MAX_STEPS = 1e9
MAX_QUEUE = 1e6  # delayed commands
CHUNK = 2000  # steps; the method and its step are chosen anew after each
STALL_CHUNKS, STALL_STEP = 4, 3e-7  # so many chunks with a shorter mean step, in seconds, are a stall
NOISE_RATE = 1000.0  # Hz, under continuous control
NOISE_BLOCK = 512
SHORT_PERIOD = 0.004  # s: up to this, a held torque's steps are tried with one evaluation each
HISTORY = 1024  # commands kept for a delay under continuous control
COARSE_TRACE, FINE_TRACE = 512, 128


class Engine:
    def __init__(self, loop: Loop, trace_length: int = COARSE_TRACE) -> None:
        self.loop, scenario = loop, loop.scenario
        spec, duration = scenario.simulation, scenario.duration
        self.period = 1 / scenario.controller.rate if scenario.controller.rate else None
        self.status = kernel.PAUSED
        self._marks: collections.deque[float] = collections.deque(maxlen=STALL_CHUNKS + 1)
        self.method: integrator.Method | None = None
        self.stepper = Stepper(loop=loop.record, x=loop.x.copy(), rate=np.zeros(len(loop.x)))
        corners, limit = (loop.law.record.corners, math.inf) if loop.open else (np.zeros(0), 1.0)
        with located(scenario._source):
            self.monitor = make_monitor(loop, int(duration / spec.output_step) + 3)
            self.run = Run(
                loop=loop.record,
                stepper=self.stepper,
                monitor=self.monitor,
                tick=Clock(period=self.period or 0.0, rings=ENDLESS if self.period else 0),
                arrival=Clock(),
                draw=Clock(),
                corner=Clock(times=corners, rings=len(corners)),
                output=Clock(period=spec.output_step, rings=ENDLESS),
                duration=duration,
                step_budget=CHUNK,
                next_step=math.inf,
                max_distance=spec.max_error or limit,
                max_angle=spec.max_angle or limit,
            )
            self._check_start_error()
            loop.record.continuous = loop.record.controlling = self.period is None
            self._events = loop.event_times()
            loop.apply_events(0.0, loop.x)
            if self.period:
                trend, change = np.zeros((2, len(loop.x)))
                self.run.extrapolator = Extrapolator(
                    attempt=extrapolate, stepper=self.stepper, trend=trend, change=change
                )
            self._plan()
            self._add_delay()
            self._add_noise()
            self._add_traces(trace_length)
            self._check_work()

    @property
    def t(self) -> float:
        return self.stepper.t

    def _check_start_error(self) -> None:
        error, run = self.loop.belief.error, self.run
        sizes = np.linalg.norm(error.reshape(2, 3), axis=1) if self.loop.plant.has_load else (np.abs(error).max(), 0)
        for size, limit, key in zip(sizes, (run.max_distance, run.max_angle), ("max_error", "max_angle")):
            if size > limit:
                raise InputError(
                    f"the reference starts {size:.4g} away, beyond simulation.{key} = {limit:g}, at which a run counts "
                    "as diverged; raise that, or start nearer"
                )

    def _check_work(self) -> None:
        step = min(self.run.longest_step, self.period or math.inf)
        if self.run.duration / step > MAX_STEPS:
            raise InputError(
                f"duration = {self.run.duration:g} needs more than the limit of {MAX_STEPS:g} steps of {step:.3g} s; "
                "shorten it, or ease simulation.step, controller.rate or controller.delay"
            )

    def _plan(self) -> None:
        loop, run, step = self.loop, self.run, self.loop.scenario.simulation.step
        self.fastest = integrator.fastest_rate(loop, self.t, self.stepper.x)
        implicit = loop.scenario.simulation.implicit
        method = integrator.choose(self.fastest, step, len(loop.x), implicit)
        if step is not None and not implicit and method is not integrator.RK4 and self.method in (None, integrator.RK4):
            loop.warnings.append(
                f"simulation.step = {step:g} s is too long for a pole of {self.fastest:.3g} per second, and would "
                f"fake an instability: from t = {self.t:.3g} s the step is chosen automatically"
            )
        elif step is not None and self.method not in (None, integrator.RK4):
            method = integrator.choose(self.fastest, None, len(loop.x), implicit)
        if method is not self.method:
            self.method = method
            integrator.install(self.stepper, method, loop, self.fastest)
        delay = 0.0 if self.period else loop.scenario.controller.delay
        run.adaptive, run.stale = method is not integrator.RK4, True
        run.longest_step = min(step or math.inf, method.reach / max(self.fastest, 1.0), delay / 2 or math.inf, 0.05)
        run.extrapolating = method is integrator.DORMAND_PRINCE and (self.period or math.inf) <= SHORT_PERIOD
        if not run.adaptive:
            run.longest_step = min(step or math.inf, delay / 2 or math.inf)

    def _add_delay(self) -> None:
        delay = min(self.loop.scenario.controller.delay, 2 * self.run.duration)
        if not delay:
            return
        size = math.ceil(delay / self.period) + 2 if self.period else HISTORY
        if size > MAX_QUEUE:
            raise InputError(f"controller.delay = {delay:g} spans more than the limit of {MAX_QUEUE:g} control periods")
        commands = np.zeros((size, len(self.loop.plant.q)))
        self.loop.record.line = DelayLine(delay=delay, times=np.zeros(size), commands=commands)
        if self.period:
            self.run.arrival = Clock(offset=max(delay, 2 * INSTANT), period=self.period, rings=ENDLESS)

    def _add_noise(self) -> None:
        if not self.loop.noisy:
            return
        plant, n, l = self.loop.scenario.plant, len(self.loop.plant.q), len(self.loop.plant.grasps)
        noise, self._random = plant.noise, np.random.default_rng(plant.seed)
        self._deviations = np.r_[
            np.repeat([noise.q, noise.v], n),
            np.repeat([noise.position, noise.orientation, noise.velocity, noise.angular_velocity], 3),
            np.tile(np.repeat([noise.force, noise.torque], 3), l),
        ]
        self.loop.record.sensors.noise = np.zeros((NOISE_BLOCK, len(self._deviations)))
        self.run.draw = Clock(period=self.period or 1 / NOISE_RATE)

    def _add_traces(self, length: int) -> None:
        """One over the whole run, and one over its first instants if the loop is too fast for that one."""
        duration, output_step = self.run.duration, self.run.output.period
        if self.loop.scenario.simulation.implicit:  # long steps were asked for
            fine = coarse = output_step * math.ceil(duration / length / output_step)
        elif self.period or not self.run.adaptive:  # on instants that the steps land on anyway
            fine = self.period or output_step / math.ceil(output_step / self.run.longest_step - 1e-6)
            coarse = fine * math.ceil(duration / fine / length)
        else:
            coarse = output_step * 2.0 ** math.ceil(math.log2(duration / length / output_step))
            fine = coarse / 2 ** max(math.ceil(math.log2(coarse * max(self.fastest, 1.0))), 0)
        spacings = [(coarse, length + 2)] + [(fine, FINE_TRACE)] * (1e-8 < fine < coarse)
        width = 2 * len(self.loop.belief.error)
        self.run.traces = [Trace(clock=Clock(period=dt, rings=n), values=np.zeros((n, width))) for dt, n in spacings]

    def _next_pause(self) -> float:
        """Do what is due now, and return when something next is."""
        while self._events and self._events[0] <= self.t + INSTANT:
            self.loop.apply_events(self._events.pop(0), self.stepper.x)
            self.run.stale = True
        draw, pause = self.run.draw, self._events[0] if self._events else math.inf
        if self.loop.noisy:
            if self.t + INSTANT >= draw.rings * draw.period:
                block = self.loop.record.sensors.noise
                block[:] = self._random.standard_normal(block.shape) * self._deviations
                draw.rings += NOISE_BLOCK
            pause = min(pause, draw.rings * draw.period)
        return pause

    def measure(self) -> None:
        """Take the measurement that the next tick will take, without calling the law."""
        record = self.loop.record
        self._next_pause()
        if self.loop.noisy:
            record.sensors.draw = self.run.draw.count % NOISE_BLOCK
        law, record.law, record.controlling = record.law, NO_LAW, True
        self.loop.evaluate(self.t, self.stepper.x)
        record.law, record.controlling, self.run.stale = law, record.continuous, True

    def restart(self, x: np.ndarray) -> None:
        """Begin again from another state. It is for replays: events, delay, noise and extremes are not wound back."""
        self._marks.clear()
        replan = self.run.steps >= CHUNK or self.loop.drives.coulomb.any()
        self.status, self.stepper.t, self.stepper.x[:], self.stepper.jacobian_age = kernel.PAUSED, 0.0, x, -1
        self.run.corner.count = self.run.output.count = self.run.steps = self.monitor.samples.count = 0
        self.run.next_step, self.run.stale = math.inf, True
        if replan:
            self._plan()

    def advance_chunk(self, until: float) -> None:
        run = self.run
        run.until, before = min(until, run.duration, self._next_pause()), run.steps
        self.status = invoke(kernel.advance, run)
        if self.status == kernel.LAW_FAILED:
            self.loop.law.raise_failure()
        self.loop.law.raise_interrupt()
        if self.status == kernel.PAUSED and run.steps // CHUNK > before // CHUNK:
            self._plan()
            self._check_pace()

    def _check_pace(self) -> None:
        """Error control cannot cross a torque that keeps jumping, or a singularity: it would crawl for ever."""
        self._marks.append(self.t)
        crawling = len(self._marks) > STALL_CHUNKS and self.t - self._marks[0] < STALL_CHUNKS * CHUNK * STALL_STEP
        if not (crawling and self.run.adaptive and (self.period or 1.0) > 10 * STALL_STEP):
            return
        law = type(self.loop.law.controller)
        if self.period or law.__module__.startswith("coop."):
            self.status = kernel.RUNAWAY
            return
        raise ControllerError(
            f"{law.__name__}, at t = {self.t:.6g} s: the steps have shrunk below {STALL_STEP:g} s. The law looks "
            "discontinuous, as with sign(): give it a controller.rate, or smooth it, as with tanh()"
        )

    def advance(self, until: float = math.inf, progress: Callable[[float], None] | None = None) -> None:
        """Run up to a time, or to the end. `status` then says why it stopped."""
        while self.status == kernel.PAUSED and (until >= self.run.duration or self.t < until - INSTANT):
            self.advance_chunk(until)
            if progress:
                progress(self.t / self.run.duration)
