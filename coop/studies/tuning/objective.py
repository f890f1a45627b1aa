"""What a search is for, and how much it may spend."""

import math
from dataclasses import dataclass

from coop.errors import InputError
from coop.studies.sampling.plan import SamplingPlan

LARGEST_BUDGET = 100_000  # candidates
MOST_DRAWS = 1000  # of each


@dataclass(frozen=True)
class Objective:
    """The metric to minimise, the ceilings on others, and the budget. In a comparison all laws have the same."""

    metric: str
    at_most: dict[str, float]
    budget: int
    draws: SamplingPlan | None
    seed: int
    admit_undecided: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.budget, int) and 1 <= self.budget <= LARGEST_BUDGET):
            raise InputError(f"budget = {self.budget}: must be from 1 to {LARGEST_BUDGET:,} candidates")
        if self.draws and len(self.draws) > MOST_DRAWS:
            raise InputError(f"{len(self.draws):,} samples for each candidate; the limit is {MOST_DRAWS:,}")
        if self.seed < 0:
            raise InputError(f"seed = {self.seed}: must be 0 or more")
        for name, most in self.at_most.items():
            if isinstance(most, bool) or not isinstance(most, int | float) or not math.isfinite(most):
                raise InputError(f"--at-most {name}={most}: needs a finite number")

    @property
    def runs(self) -> int:
        """How many the whole search takes."""
        return self.budget * (len(self.draws) if self.draws else 1)
