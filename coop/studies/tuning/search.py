"""Minimising over the unit cube: a space-filling sample, and then CMA-ES from its best points.

A quarter of the budget goes to a Sobol sample, which includes the corners if there are few and the scenario's own
values if they lie inside. Whenever CMA-ES converges, it starts again at the next best point of that sample.

An inadmissible candidate ranks behind all admissible ones, by how far it falls short, which leads the search into even
a small admissible region. Likewise one that is off target ranks behind those on it. If none is on target after half the
budget, the metric alone ranks them.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

Point = TypeVar("Point", bound=Hashable)
POPULATION = 8  # or more, with many keys; never the number of workers, on which a result must not depend
MARGIN = 0.1  # beyond each face, where a point counts as on the face: so a bound itself can be found
CONVERGED = 2e-4  # the spread of a generation
SAMPLE_DIVISOR = 4  # the first sample takes a quarter of the budget, and the corners at most a quarter of that
FIRST_STEP = 0.6  # σ at a start of CMA-ES, in spacings of the sample
LARGEST_FIRST_STEP = 0.25  # of the cube
SEEDS = 1 << 31
MOST_IDLE = 30  # generations in a row with no new point, after which there is none left to try


class _Trials(Generic[Point]):
    """Evaluates each point once, within the budget."""

    def __init__(
        self,
        snap: Callable[[np.ndarray], Point],
        evaluate: Callable[[list[Point]], Sequence[Any]],
        budget: int,
        cost: Callable[[Any], Any],
    ) -> None:
        self._snap = snap
        self._evaluate = evaluate
        self._budget = budget
        self._cost = cost
        self._outcomes: dict[Point, Any] = {}
        self.idle = 0  # generations in a row with no new point

    @property
    def spent(self) -> bool:
        return len(self._outcomes) >= self._budget or self.idle >= MOST_IDLE

    def ranked(self, places: np.ndarray) -> np.ndarray:
        """The best first; of equal ones, the least outside the cube. Those beyond the budget are left out."""
        inside = places.clip(0, 1)
        points = list(map(self._snap, inside))
        outside = np.abs(places - inside).sum(axis=1)
        new = [point for point in dict.fromkeys(points) if point not in self._outcomes]
        del new[self._budget - len(self._outcomes) :]
        if new:
            self._outcomes.update(zip(new, self._evaluate(new)))
        self.idle = 0 if new else self.idle + 1
        known = [i for i, point in enumerate(points) if point in self._outcomes]
        known.sort(key=lambda i: (self._cost(self._outcomes[points[i]]), outside[i]))
        return places[known]


def _sample(size: int, count: int, seed: int) -> np.ndarray:
    """A Sobol sample. With few keys it has the corners, where the best of a monotonic cost lies."""
    from scipy.stats import qmc

    corners = list(itertools.product((0.0, 1.0), repeat=size)) if 2**size <= count / SAMPLE_DIVISOR else []
    spread = qmc.Sobol(size, seed=seed).random_base2(math.ceil(math.log2(count)))[: count - len(corners)]
    return np.vstack([spread * (1 + MARGIN) - MARGIN / 2, *corners])


def _starts(ranked: np.ndarray, apart: float) -> Iterator[np.ndarray]:
    """The best points, but for those near an earlier one; and then all of them, again and again."""
    taken: list[np.ndarray] = []
    for place in ranked:
        if all(np.linalg.norm(place - other) > apart for other in taken):
            taken.append(place)
            yield place
    yield from itertools.cycle(ranked)


def minimise(
    snap: Callable[[np.ndarray], Point],
    evaluate: Callable[[list[Point]], Sequence[Any]],
    size: int,
    budget: int,
    seed: int,
    start: np.ndarray | None = None,
    cost: Callable[[Any], Any] = lambda outcome: outcome,
) -> None:
    """Call `evaluate` on lists of points, `budget` distinct ones in all, of which `start` is the first.

    `snap` gives the point at a place in the cube. `cost` turns what `evaluate` gives for a point into anything that can
    be sorted, since CMA-ES needs only ranks. It is asked anew at each ranking.
    """
    from cmaes import CMA

    trials = _Trials(snap, evaluate, budget, cost)
    random = np.random.default_rng(seed)
    count = max(budget // SAMPLE_DIVISOR, min(budget, POPULATION))
    sample = _sample(size, count, int(random.integers(SEEDS)))
    if start is not None:
        sample[0] = start
    ranked = trials.ranked(sample)
    spacing = count ** (-1 / size)
    population = max(POPULATION, 4 + int(3 * math.log(size)))  # CMA-ES's usual size
    bounds = np.tile([-MARGIN, 1 + MARGIN], (size, 1))
    for mean in _starts(ranked, 2 * spacing):
        sigma = min(FIRST_STEP * spacing, LARGEST_FIRST_STEP)
        own_seed = int(random.integers(SEEDS))
        strategy = CMA(mean.copy(), sigma, bounds, seed=own_seed, population_size=population)
        while True:
            generation = trials.ranked(np.array([strategy.ask() for _ in range(population)]))
            if trials.spent:
                return
            if trials.idle or np.ptp(generation.clip(0, 1), axis=0).max() < CONVERGED:
                break
            strategy.tell([(place, float(rank)) for rank, place in enumerate(generation)])
