"""The episodes of one or many environments: drawing each one's scenario, and stepping them together."""

import copy
import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from coop.errors import InputError, located
from coop.gym.actions import Commands, check_ticks, with_actions
from coop.gym.signals import usual_observation, usual_reward
from coop.kernel.integrate.status import Status
from coop.model.model import Model, build
from coop.scenario import keys
from coop.scenario.control import ControllerSpec
from coop.scenario.scenario import Scenario, as_scenario
from coop.simulation.ensemble import Ensemble, Passive
from coop.studies.laws.beliefs import beliefs_for
from coop.studies.sampling.plan import NOISE_SEED, make_plan
from coop.wording import counted

Signal = Callable[[SimpleNamespace], ArrayLike]
LARGEST = 1e6  # of an observation: only a run that has diverged comes near it
MOST_ENVIRONMENTS = 16384
PAUSED, FINISHED, STALLED = map(int, (Status.PAUSED, Status.FINISHED, Status.STALLED))  # NumPy is slow with an enum


class Episodes:
    def __init__(
        self,
        count: int,
        scenario: Scenario | str | os.PathLike[str] = "unknown_payload",
        action: str = "residual",
        rate: float | None = None,
        action_scale: ArrayLike | None = None,
        reward: Signal = usual_reward,
        observation: Signal = usual_observation,
        randomise: Mapping[str, str | Sequence[Any]] | None = None,
    ) -> None:
        if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_ENVIRONMENTS):
            raise InputError(f"num_envs = {count!r}: must be a whole number from 1 to {MOST_ENVIRONMENTS}")
        self.count = count
        self._reward = reward
        self._observation = observation
        self._randomise = dict(randomise or {})
        self._law = Passive if action == "torque" else None
        self.scenario, self.rate = with_actions(as_scenario(scenario), action, rate)
        for key in self._randomise if self._law else ():
            table, name, *_ = (*keys.split(key), None)
            if table == "controller" and name not in (None, *ControllerSpec.model_fields):
                raise InputError(f"randomise: {key} would do nothing, since action = 'torque' takes the law's place")
        self._beliefs = beliefs_for(self.scenario, self._randomise)
        self._model = self._build(self.scenario)
        self.commands = Commands.of(self._model, action, action_scale)
        self._draw(np.random.default_rng(0))  # a bad key is refused before the work begins
        self.ensemble = Ensemble(self._model, count, 1 / self.rate)
        self.draws: list[dict[str, Any]] = [{} for _ in range(count)]
        self._action = np.zeros((count, len(self.commands.scale)))
        self._centre = self._action + self.commands.from_start * self._model.parameters.start.q
        self._width: int | None = None
        self.action_space = spaces.Box(-1.0, 1.0, self._action.shape[1:], np.float32)
        self.observation_space = spaces.Box(-LARGEST, LARGEST, self.observe().shape[1:], np.float32)

    def _build(self, scenario: Scenario) -> Model:
        """With the wrench sensors, even if the law does not read them."""
        check_ticks(scenario, self.rate)
        model = build(scenario, self._law)
        sensors = 6 * len(model.team.grasps) * bool(model.bodies)
        return dataclasses.replace(model, layout=model.layout.resized(sensors=sensors))

    def _draw(self, random: np.random.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
        """An episode's changes to the scenario, and the arguments of its reset."""
        seed = int(random.integers(1 << 40))
        if not self._randomise:
            return {NOISE_SEED: seed}, {"seed": seed}
        changes = copy.deepcopy(self._beliefs) | make_plan(self._randomise, 1, seed).changes(0)
        with located(f"the random sample {changes}"):
            scenario = self.scenario.replace(changes)
            check_ticks(scenario, self.rate)
            moved = scenario.start != self.scenario.start
            if not (moved and scenario.reference != self.scenario.reference):
                parameters = self._model.parameters_for(scenario.model_copy(update={"start": self.scenario.start}))
                if parameters:
                    state = self._model.start_for(scenario) if moved else None
                    return changes, {"model": self._model, "parameters": parameters, "state": state}
            model = self._build(scenario)
            if (model.team.joint_names, model.team.grasp_names) != (self.joint_names, self._model.team.grasp_names):
                raise InputError("has other joints or arms than the scenario, so the spaces would not fit it")
            return changes, {"model": model, "parameters": model.parameters}

    @property
    def joint_names(self) -> list[str]:
        return self._model.team.joint_names

    def reset(self, k: int, random: np.random.Generator) -> None:
        self.draws[k], arguments = self._draw(random)
        start = arguments.get("state") or arguments.get("parameters", self._model.parameters).start
        self._action[k] = 0.0
        self._centre[k] = self.commands.from_start * start.q
        self.ensemble.reset(k, **arguments)

    def _seen(self) -> SimpleNamespace:
        return SimpleNamespace(**self.ensemble.readings, t=self.ensemble.t, action=self._action)

    def observe(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            rows = np.array(self._observation(self._seen()), np.float32)
        if rows.ndim != 2 or rows.shape != (self.count, self._width or rows.shape[1]):
            raise InputError(
                f"observation() must give {counted(self.count, 'row')}, always as long, not the shape {rows.shape}"
            )
        self._width = rows.shape[1]
        if not (rows.min() >= -LARGEST and rows.max() <= LARGEST):
            if np.isnan(rows[self.ensemble.status <= FINISHED]).any():
                raise InputError("observation() gave NaN for a run that has not diverged")
            rows = np.nan_to_num(rows).clip(-LARGEST, LARGEST)
        return rows

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rewards, and which episodes have been terminated and which truncated."""
        given = np.asarray(actions)
        if given.shape != self._action.shape or given.dtype.kind not in "fiub" or not np.isfinite(given).all():
            each = f"{self._action.shape[1]} finite numbers"
            if self.count > 1:
                each += f" for each of {self.count}"
            raise InputError(f"an action needs {each}, not {actions!r:.200}")
        np.clip(given, -1.0, 1.0, out=self._action)
        self.ensemble.step(self._centre + self.commands.scale * self._action)
        status = self.ensemble.status
        truncated = (status == FINISHED) | (status == STALLED)
        terminated = (status != PAUSED) & ~truncated
        with np.errstate(all="ignore"):
            rewards = np.array(self._reward(self._seen()), float)
        if rewards.shape != (self.count,):
            raise InputError(
                f"reward() must give a number for each of {counted(self.count, 'row')}, not shape {rewards.shape}"
            )
        if not (finite := np.isfinite(rewards)).all():
            if not (finite | terminated).all():
                raise InputError("reward() gave NaN or infinity for a run that has not diverged")
            rewards[~finite] = 0.0
        return rewards, terminated, truncated
