"""Tuning one law on a batch."""

import itertools
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from coop.errors import InputError
from coop.studies.batch.runner import Batch
from coop.studies.idle_keys.search import idle_at
from coop.studies.idle_keys.wording import warnings_for
from coop.studies.laws import variants
from coop.studies.laws.beliefs import hidden_from_law
from coop.studies.rows.metrics import check_metrics
from coop.studies.rows.row import Changes, Row, was_cut_short
from coop.studies.tuning import search
from coop.studies.tuning.candidate import Candidate, assess
from coop.studies.tuning.objective import Objective
from coop.studies.tuning.ranges import Range
from coop.studies.tuning.result import Tuning

PREFLIGHT_POINTS = 20  # that may fail to be set up, before a law is given up
SEEKING_SHARE = 0.5  # of the budget: if no candidate is on target by then, the rest goes to the metric alone
JUDGED = {"simulation.judge": True}  # a candidate is admissible only by its verdict

Listener = Callable[[Tuning], None]
Numbers = tuple[float, ...]  # one for each range


class Tuner:
    """Searches the `ranges` of one law, which the changes `law` make of the batch's scenario."""

    def __init__(self, batch: Batch, law: Changes, ranges: list[Range], objective: Objective) -> None:
        self._batch = batch
        self._law = law | JUDGED
        self._ranges = ranges
        self._objective = objective
        given = variants.variant(batch.given, law)
        check_metrics("--minimise", [objective.metric], [given])
        check_metrics("--at-most", objective.at_most, [given])

        tuned_keys = [own.key for own in ranges]
        self._draws: list[Changes] = [{}]
        if objective.draws:
            plan = hidden_from_law(objective.draws, given, tuned_keys)
            self._draws = [plan.changes(index) for index in range(len(plan))]
        for key in tuned_keys:
            if key in self._draws[0]:
                raise InputError(f"{key} cannot be both tuned and random")

        self._any_on_target = False
        self._cut_short = False
        draw_count = len(objective.draws) if objective.draws else 0
        self.tuning = Tuning(given, objective.metric, ranges, objective.at_most, draw_count, objective.admit_undecided)

    def preflight(self) -> None:
        """Raise the first candidate's problem if none of a random few can be set up."""
        places = np.random.default_rng(0).random((PREFLIGHT_POINTS, len(self._ranges)))
        points = []
        for place, draw in zip(places, itertools.cycle(self._draws)):
            points.append(self._law | draw | self._values(self._numbers(place)))
        choices = self._objective.draws.file_choices() if self._objective.draws else ()
        self._batch.preflight(points, choices)

    def run(self, after_run: Callable[[], None], listener: Listener | None = None, alone: bool = False) -> Tuning:
        """Spend the budget.

        Args:
            after_run: Is called after each run.
            listener: Is given the Tuning so far, after each generation.
            alone: Whether it is in no comparison, and so also warns of keys that do nothing and are not tuned.
        """
        tuning = self.tuning

        def evaluate(generation: list[Numbers]) -> list[Candidate]:
            candidates = self._evaluate(generation, after_run)
            tuning.candidates += candidates
            self._any_on_target |= any(each.admissible and each.on_target for each in candidates)
            if listener:
                listener(tuning)
            return candidates

        objective = self._objective
        search.minimise(
            self._numbers, evaluate, len(self._ranges), objective.budget, objective.seed, self._start(), self._cost
        )
        idle = warnings_for(self._idle_keys(alone), "at the first candidate or the best")
        tuning.input_warnings = idle + tuning.input_warnings
        return tuning

    def _numbers(self, place: np.ndarray) -> Numbers:
        """Of a place in the unit cube."""
        return tuple(own.number(float(fraction)) for own, fraction in zip(self._ranges, place))

    def _values(self, numbers: Numbers) -> Changes:
        return {own.key: own.value(number) for own, number in zip(self._ranges, numbers)}

    def _start(self) -> np.ndarray | None:
        """The place of the scenario's own values, if all are within their ranges."""
        place = []
        for own in self._ranges:
            if own.given is None or not own.low <= own.given <= own.high:
                return None
            place.append(own.fraction(own.given))
        return np.array(place)

    def _cost(self, candidate: Candidate) -> tuple[float, float, float]:
        is_early = len(self.tuning.candidates) < SEEKING_SHARE * self._objective.budget
        return candidate.steering_cost if is_early or self._any_on_target else candidate.cost

    def _evaluate(self, generation: list[Numbers], after_run: Callable[[], None]) -> list[Candidate]:
        """Run each candidate on every draw. Its rows are kept only until it has them all."""
        tuning = self.tuning
        count = len(self._draws)
        values = [self._values(numbers) for numbers in generation]

        def point(index: int) -> Changes:
            member, draw = divmod(index, count)
            return self._law | self._draws[draw] | values[member]

        waiting: dict[int, dict[int, Row]] = defaultdict(dict)
        assessed = {}
        for index, row in self._batch.rows(point, count * len(generation)):
            member, draw = divmod(index, count)
            waiting[member][draw] = row
            if len(waiting[member]) == count:
                by_draw = waiting.pop(member)
                rows = [by_draw[number] for number in range(count)]
                assessed[member] = assess(generation[member], values[member], rows, self._objective, tuning.given)
                if not tuning.input_warnings:
                    tuning.input_warnings = rows[0].get("warnings", [])
            self._cut_short |= was_cut_short(row)
            after_run()
        return [assessed[member] for member in range(len(generation))]

    def _idle_keys(self, alone: bool) -> list[str]:
        """At the first candidate and the best. They are sought in this process, so not if any point killed its own."""
        if self._cut_short:
            return []
        asked = [own.key for own in self._ranges]
        if alone and self._objective.draws:
            asked += [axis.key for axis in self._objective.draws.axes]
        first = self._draws[0] | self.tuning.candidates[0].values
        best = self._draws[-1] | self.tuning.nearest.values
        return idle_at(variants.variant(self._batch.scenario, self._law), [first, best], asked, given=alone)
