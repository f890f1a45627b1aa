"""One experiment, run again and again on the compiled plant with other parameters."""

import math

import numpy as np

from coop.control.open_loop import schedule
from coop.kernel import run as kernel
from coop.kernel.run import Clock
from coop.robot.robot import Robot
from coop.scenario.scenario import Scenario
from coop.simulation import export
from coop.simulation.engine import Engine
from coop.simulation.loop import Loop
from coop.simulation.recording import make_monitor

MOST_STEPS = 2000  # for each sample: a trial that needs more has absurd parameters


class Replay:
    """A scenario's one robot under recorded inputs, sampled at the record's times, which begin at zero."""

    def __init__(self, scenario: Scenario, times: np.ndarray, inputs: np.ndarray, interpolation: str) -> None:
        self.times = np.ascontiguousarray(times)
        self.loop = Loop(scenario.replace({"duration": times[-1], "simulation.output_step": times[-1]}))
        law = self.loop.law.record
        law.corners, law.table = schedule(times, inputs, interpolation)
        self.engine = Engine(self.loop)
        self.engine.run.monitor = self.engine.monitor = make_monitor(self.loop, len(times) + 1)
        self.engine.run.traces = []

    def run(self, robot: Robot, q: np.ndarray, v: np.ndarray) -> np.ndarray:
        """q and then v, a row for each time; NaN from where the motion ran away."""
        loop, engine, samples = self.loop, self.engine, self.engine.monitor.samples
        export.reweigh(loop.plant.grasps[0].robot, robot)
        loop.drives.viscous[:], loop.drives.coulomb[:] = map(robot.drives, ("viscous_friction", "coulomb_friction"))
        loop.law.record.constants[:] = robot.drives("motor_constant", 1.0)
        engine.run.output = Clock(times=self.times, rings=len(self.times))
        engine.restart(np.r_[q, v])
        while engine.status == kernel.PAUSED and engine.run.steps < MOST_STEPS * len(self.times):
            engine.advance_chunk(math.inf)
        count = samples.count if engine.status == kernel.FINISHED else max(samples.count - 1, 0)
        states = np.full((len(self.times), 2 * len(q)), np.nan)
        states[:count] = np.hstack([samples.q[:count], samples.v[:count]])
        return states
