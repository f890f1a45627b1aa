"""Monte Carlo draws of a scenario's keys and of its noise, for comparing and tuning laws."""

from collections.abc import Mapping, Sequence
from typing import Any

from coop.errors import InputError
from coop.model.parameters.noise import has_noise
from coop.scenario.scenario import Scenario
from coop.studies.sampling.plan import SamplingPlan, make_plan

Draws = Mapping[str, str | Sequence[Any]]  # as for a random sweep
COMPARED, TUNING, FRESH = range(3)  # independent streams of one seed: nothing is judged on what it was tuned on


def is_noisy(scenario: Scenario) -> bool:
    """Whether its seed matters."""
    loses_messages = bool(scenario.network and scenario.network.loss)
    return loses_messages or has_noise(scenario)


def make_draws(
    scenario: Scenario, vary: Draws | None, count: int | None, seed: int, stream: int, option: str
) -> SamplingPlan | None:
    """A random plan of `count` draws; None without a count. `option` is what messages call `vary`."""
    vary = vary or {}
    if count is None:
        if vary:
            raise InputError(f"{option} needs --random N, the number of samples")
        return None
    if not vary and not is_noisy(scenario):
        raise InputError(f"every sample would be the same: give {option} KEY=A:B, or give the scenario [plant.noise]")
    if "controller" in vary or "controller.type" in vary:
        raise InputError(f"{option} controller.type: the law cannot be random; name it with --controller")
    return make_plan(vary, count, seed, scenario.plant.seed, stream)
