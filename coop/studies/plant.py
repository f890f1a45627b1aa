"""The plant, stepped by a loop of the user's own."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coop.analysis.verdict.outcome import unjudged
from coop.control.interface import Controller
from coop.control.observation import Observation
from coop.errors import InputError
from coop.kernel.integrate.status import Status
from coop.model.model import Model, build
from coop.model.motion.start import check_state
from coop.model.parts import State
from coop.result import Result
from coop.scenario.scenario import Scenario, as_scenario
from coop.simulation.closed_loop import NO_LAW
from coop.simulation.simulator import Simulator
from coop.studies.run import collect
from coop.wording import figure

DEFAULT_RATE = 1000.0  # Hz
LARGEST_GAP = 1e-4  # m or rad, or per second: of a grasp in a State that is given
NO_GAP = 1e-9  # likewise: rounding


class OwnLoop(Controller):
    """Stands for the user's loop, which writes the command itself."""

    _stands_in = True

    def commands(self, s: Observation) -> np.ndarray:
        return np.zeros(len(s.q))


class Plant:
    """A scenario without its controller: `reset`, then `step` with torques until `done`.

    The scenario's delay, noise, friction, saturation, pushes and releases all apply.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        rate: Steps per second, in Hz. By default it is the scenario's `controller.rate`, or else 1000.

    Raises:
        InputError: The scenario or the rate is not valid.
    """

    def __init__(self, scenario: Scenario | str | os.PathLike[str], rate: float | None = None) -> None:
        scenario = as_scenario(scenario)
        if rate is None:
            rate = scenario.controller.rate or DEFAULT_RATE
        self.rate = rate
        self.scenario = scenario.replace({"controller.rate": self.rate})
        self._simulator = Simulator(self._build())
        self.reset()

    def _build(self) -> Model:
        return build(self.scenario, OwnLoop)

    def reset(self, state: State | Mapping[str, Any] | None = None, seed: int | None = None) -> Observation:
        """Go back to t = 0.

        Args:
            state: A whole State that keeps the grasps, or a dictionary with the keys of `[start]`. By default it is
                the scenario's start.
            seed: The seed of the noise. By default it is the scenario's.

        Returns:
            The Observation at t = 0.

        Raises:
            InputError: The state has the wrong size, is off a grasp, or moves a wheeled base sideways.
        """
        model = self._simulator.model
        changes: dict[str, Any] = {}
        if seed is not None:
            changes["plant.seed"] = seed
        if isinstance(state, Mapping):
            changes["start"] = dict(state)
        scenario = self.scenario.replace(changes) if changes else self.scenario
        if isinstance(state, Mapping):
            state = model.start_for(scenario)
        elif state is not None:
            state = check_state(model.team, state)
        try:
            self._simulator.reset(state=state, seed=scenario.plant.seed)
            if state is not None:
                self._check_constraints()
        except InputError:
            self.reset()
            raise
        self._as_run = scenario
        self._steps = 0
        self._simulator.loop.record.law = NO_LAW
        self._simulator.measure()
        return self.observe()

    def _check_constraints(self) -> None:
        loop = self._simulator.loop
        team = self._simulator.model.team
        probe = loop.probe(0.0, loop.x[None], np.zeros(1), controlling=False)
        if np.abs(probe.skids).max() > LARGEST_GAP:
            raise InputError("state.v: a wheeled base cannot move sideways")
        for grasp, gaps in zip(team.grasps, probe.gaps.reshape(-1, 2, 6)):
            sizes = np.linalg.norm(gaps.reshape(4, 3), axis=1)
            if sizes.max() > LARGEST_GAP:
                distance, angle, speed, turning = (figure(size, NO_GAP) for size in sizes)
                raise InputError(
                    f"state: {grasp.name} is {distance} m and {angle} rad off its grasp, "
                    f"and leaves it at {speed} m/s and {turning} rad/s; "
                    'to have the team assembled, give the keys of [start], as in {"offset": [0.01, 0, 0]}'
                )

    def observe(self) -> Observation:
        """What a law would be given now. It is one object, which each step brings up to date."""
        return self._simulator.loop.observation

    @property
    def done(self) -> bool:
        """Whether the scenario's duration is over, or the run has diverged."""
        return self._simulator.status != Status.PAUSED

    def step(self, torque: ArrayLike) -> Observation:
        """Advance by one control period, 1 / `rate` seconds.

        Args:
            torque: The generalised forces to hold for that period, shape (n,), in N·m or N.

        Returns:
            The Observation after it.

        Raises:
            InputError: The run is `done`, or the torques are not n finite numbers.
        """
        simulator = self._simulator
        command = self._simulator.loop.context.command
        if self.done:
            raise InputError(
                f"the run ended at t = {simulator.t:g} s: call reset(), or give the scenario more duration"
            )
        if np.shape(torque) != command.shape or not np.isfinite(torque).all():
            raise InputError(f"at t = {simulator.t:g} s: needs {len(command)} finite torques, not {torque!r}")
        command[:] = torque
        self._steps += 1
        simulator.advance(self._steps / self.rate)
        simulator.measure()
        return self.observe()

    def result(self) -> Result:
        """The run so far.

        Returns:
            Its Result, whose verdict is undecided: a loop of your own cannot be run again with a disturbance.

        Raises:
            InputError: No step has been taken.
        """
        if not self._steps:
            raise InputError("there is no result before the first step")
        verdict = unjudged(self._simulator, "a loop of your own cannot be run again with a disturbance")
        found = collect(self._simulator, verdict, repeatable=False)
        update = {"start": self._as_run.start, "plant": self._as_run.plant}
        return Result(found.scenario.model_copy(update=update), found.summary, found.arrays)
