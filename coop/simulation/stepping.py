"""The plant, stepped by a loop of the user's own."""

import os

import numpy as np
from numpy.typing import ArrayLike

from coop.control.interface import Controller
from coop.control.observation import Observation
from coop.errors import InputError
from coop.kernel import run as kernel
from coop.result import Result
from coop.scenario.scenario import Scenario, as_scenario
from coop.simulation.engine import Engine
from coop.simulation.loop import NO_LAW, Loop
from coop.simulation.simulate import collect


class _Outside(Controller):
    """Stands for the user's loop, which writes the command itself."""

    def torque(self, s: Observation) -> np.ndarray:
        return np.zeros(len(s.q))


class Plant:
    """A scenario without its controller: `reset`, then `step` with torques until `done`.

    Each step holds the torques for 1 / `rate` seconds. The rate is by default the scenario's `controller.rate`, or
    1 kHz. The scenario's delay, noise, friction, saturation, pushes and releases all apply.
    """

    def __init__(self, scenario: Scenario | str | os.PathLike[str], rate: float | None = None) -> None:
        scenario = as_scenario(scenario)
        self.rate = (scenario.controller.rate or 1000.0) if rate is None else rate
        self.scenario = scenario.replace({"controller.rate": self.rate})
        self.reset()

    def reset(self) -> Observation:
        """Go back to the start. The noise starts again from its seed."""
        self._engine, self._steps = Engine(Loop(self.scenario, _Outside)), 0
        self._engine.loop.record.law = NO_LAW
        self._engine.measure()
        return self.observe()

    def observe(self) -> Observation:
        """What a law would be given now. It is one object, which each step brings up to date."""
        return self._engine.loop.observation

    @property
    def done(self) -> bool:
        """Whether the scenario's duration is over, or the run has diverged."""
        return self._engine.status != kernel.PAUSED

    def step(self, torque: ArrayLike) -> Observation:
        engine, command = self._engine, self._engine.loop.belief.command
        if self.done:
            raise InputError(f"the run ended at t = {engine.t:g} s: call reset(), or give the scenario more duration")
        if np.shape(torque) != command.shape or not np.isfinite(torque).all():
            raise InputError(f"at t = {engine.t:g} s: needs {len(command)} finite torques, not {torque!r}")
        command[:], self._steps = torque, self._steps + 1
        engine.advance(self._steps / self.rate)
        engine.measure()
        return self.observe()

    def result(self) -> Result:
        """The run so far."""
        if not self._steps:
            raise InputError("there is no result before the first step")
        return collect(self._engine)
