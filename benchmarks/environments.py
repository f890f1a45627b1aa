"""A step of 256 Gymnasium environments against MuJoCo's bare rollout, on one core: `run.py environments`.

Both sides take the job's whole 5 s. Our steps include the observations and the rewards, but no reset.
"""

import functools

import gymnasium
import numpy as np
import peers
from timing import CARRY, HELD, best, report

import coop.gym

COUNT = 256
EPISODES = 3  # the first also traces the kernel
CASES = {  # the kind of action, the size of its random part, and its rate
    "given torques": ("torque", 0, 1000),
    "a zero residual": ("residual", 0, 1000),
    "a random residual": ("residual", 1, 1000),
    "a random residual that is held": ("residual", 1, 50),
}


def _episode(envs: coop.gym.CarryVectorEnv, actions: np.ndarray) -> None:
    for action in actions:
        _, _, terminated, _, _ = envs.step(action)
        assert not terminated.any()


def environments() -> None:
    scenario = CARRY.replace(HELD)
    rollout = peers.bare_rollout(scenario)
    torques = peers.recorded_torques(scenario)
    for name, (kind, size, rate) in CASES.items():
        envs = gymnasium.make_vec("coop/Carry-v0", COUNT, scenario=scenario, action=kind, rate=rate)
        steps = round(scenario.duration * rate)
        actions = np.random.default_rng(0).uniform(-size, size, (steps, *envs.action_space.shape))
        if kind == "torque":
            actions += torques[:, None] / envs.action_scale
        turns = []
        for _ in range(EPISODES):
            envs.reset(seed=0)
            turns.append((best(functools.partial(_episode, envs, actions), 1) / COUNT, best(rollout)))
        ours, theirs = np.min(turns, axis=0) / len(torques)
        detail = f"{1e6 * ours:.2f} µs against {1e6 * theirs:.1f} µs for each ms"
        report(f"{COUNT} environments with {name} at {rate} Hz, times the bare rollout", theirs / ours, "≥ 4", detail)
