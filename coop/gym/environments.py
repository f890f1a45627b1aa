"""Gymnasium's two interfaces to the same Episodes."""

import math
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from coop.errors import InputError
from coop.gym.episodes import FINISHED, Episodes
from coop.kernel.integrate.status import Status


class _Described:
    _episodes: Episodes

    @property
    def joint_names(self) -> list[str]:
        """Of the entries of an action."""
        return self._episodes.joint_names

    @property
    def action_scale(self) -> np.ndarray:
        """The command that an action of 1 stands for."""
        return self._episodes.commands.scale.copy()

    @property
    def rate(self) -> float:
        """Steps in a simulated second."""
        return self._episodes.rate


def _refuse_options(options: dict[str, Any] | None, *known: str) -> None:
    if unknown := set(options or ()) - set(known):
        raise InputError(f"reset() has no option {unknown.pop()!r}; to vary the scenario, give make() a randomise")


class _NoRendering(InputError, TypeError):
    """Stable-Baselines3 asks for pictures unbidden, and does without them only after a TypeError."""


def _refuse_rendering(options: dict[str, Any]) -> None:
    if (mode := options.pop("render_mode", None)) is not None:
        raise _NoRendering(f"render_mode = {mode!r}: coop/Carry-v0 draws nothing")


def _step_limit(max_episode_steps: int | None) -> float:
    """As in `gymnasium.make`, None and −1 are no limit."""
    if max_episode_steps is None or max_episode_steps == -1:
        return math.inf
    if not (isinstance(max_episode_steps, int | np.integer) and max_episode_steps >= 1):
        raise InputError(f"max_episode_steps = {max_episode_steps!r}: must be a whole number of 1 or more")
    return max_episode_steps


class CarryEnv(_Described, gymnasium.Env[np.ndarray, np.ndarray]):
    """A scenario in which each step holds an action for 1 / `rate` seconds. docs/gym.md has the arguments."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        _refuse_rendering(options)
        self._episodes = Episodes(1, *arguments, **options)
        self._running = False
        self.action_space = self._episodes.action_space
        self.observation_space = self._episodes.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        _refuse_options(options)
        super().reset(seed=seed)
        self._running = False
        self._episodes.reset(0, self.np_random)
        self._running = True
        return self._episodes.observe()[0], {"draw": dict(self._episodes.draws[0])}

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no episode is under way: call reset()")
        (reward,), (terminated,), (truncated,) = self._episodes.step(np.asarray(action)[None])
        self._running = not (terminated or truncated)
        reason = Status(self._episodes.ensemble.status[0]).message
        info = {"reason": reason} if reason else {}
        return self._episodes.observe()[0], float(reward), bool(terminated), bool(truncated), info


class CarryVectorEnv(_Described, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Many of them, in the processor's lanes. With the seed s, the k-th is a CarryEnv with the seed s + k."""

    def __init__(
        self, num_envs: int = 1, *arguments: Any, max_episode_steps: int | None = None, **options: Any
    ) -> None:
        _refuse_rendering(options)
        self._step_limit = _step_limit(max_episode_steps)
        self._episodes = episodes = Episodes(num_envs, *arguments, **options)
        self.num_envs = num_envs
        self.metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_action_space = episodes.action_space
        self.single_observation_space = episodes.observation_space
        self.action_space = batch_space(episodes.action_space, num_envs)
        self.observation_space = batch_space(episodes.observation_space, num_envs)
        self._randoms: dict[int, np.random.Generator] = {}
        self._ended = np.zeros(num_envs, bool)
        self._warned = False
        self._steps = np.zeros(num_envs, int)  # of each episode

    @property
    def draws(self) -> list[dict[str, Any]]:
        """The changes to the scenario in each environment's present episode."""
        return [dict(draw) for draw in self._episodes.draws]

    @property
    def singly(self) -> str | None:
        """Why some environments are stepped one by one and not in lanes, if any are."""
        return self._episodes.ensemble.singly

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """The option `reset_mask` picks those to reset."""
        _refuse_options(options, "reset_mask")
        count = self.num_envs
        mask = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs), bool)
        seeds = seed if isinstance(seed, list) else [None if seed is None else int(seed) + k for k in range(count)]
        if len(seeds) != count or mask.shape != (count,):
            raise InputError(f"a list of seeds, or a reset_mask, needs an entry for each of {count} environments")
        super().reset(seed=seeds[0])
        for k in np.flatnonzero(mask).tolist():
            if seeds[k] is not None or k not in self._randoms:
                self._randoms[k] = seeding.np_random(seeds[k])[0]
            self._episodes.reset(k, self._randoms[k])
            self._ended[k] = False
            self._steps[k] = 0
        return self._episodes.observe(), {}

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """One whose episode ended at the last step is reset by this one, which ignores its action."""
        if len(self._randoms) < self.num_envs:
            raise ResetNeeded("call reset() first")
        rewards, terminated, truncated = self._episodes.step(actions)
        self._steps = np.where(self._ended, 0, self._steps + 1)
        truncated |= self._steps >= self._step_limit
        for k in np.flatnonzero(self._ended).tolist():
            self._episodes.reset(k, self._randoms[k])
            rewards[k] = 0.0
            terminated[k] = False
            truncated[k] = False
        self._ended = terminated | truncated
        if self.singly and not self._warned:
            self._warned = True
            warnings.warn(f"environments are stepped one at a time, which is slower: {self.singly}", stacklevel=2)
        return self._episodes.observe(), rewards, terminated, truncated, self._reasons()

    def _reasons(self) -> dict[str, Any]:
        status = self._episodes.ensemble.status
        if not (early := status > FINISHED).any():
            return {}
        return {"reason": np.array([Status(each).message or None for each in status], object), "_reason": early}
