"""Running the laws of a comparison: their preflight, their tuning, and then the runs that are compared."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from coop import folders
from coop.errors import ControllerError, located
from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.studies.batch.point_runner import Wanted
from coop.studies.batch.runner import Batch, Progress, run_counter
from coop.studies.comparison.study import Comparison
from coop.studies.laws import variants
from coop.studies.laws.beliefs import hidden_from_law
from coop.studies.rows.metrics import check_metrics, shown_metrics
from coop.studies.rows.row import Changes, Row, failure, row_of
from coop.studies.sampling.plan import SamplingPlan
from coop.studies.sweeps.idle import idle_in_table
from coop.studies.sweeps.table import Sweep
from coop.studies.tuning.objective import Objective
from coop.studies.tuning.ranges import ranges_for
from coop.studies.tuning.result import Tuning
from coop.studies.tuning.tuner import PREFLIGHT_POINTS, Tuner


def run_draws(batch: Batch, law: Changes, draws: SamplingPlan, after_run: Callable[[], None]) -> Sweep:
    """Run one law on every draw. The law is not told what is drawn."""
    scenario = variants.variant(batch.given, law)
    plan = hidden_from_law(draws, scenario)
    table = Sweep(scenario, plan)
    for index, row in batch.rows(lambda index: law | plan.changes(index), len(plan)):
        table.enter(index, row)
        after_run()
    return table


def _filled_table(scenario: Scenario, plan: SamplingPlan, row: Row) -> Sweep:
    table = Sweep(scenario, plan)
    for index in range(len(plan)):
        table.enter(index, row)
    return table


class ComparisonRunner:
    """Makes one Comparison. A law that raises an error in its preflight is not run, and fails every draw."""

    def __init__(
        self,
        given: Scenario,
        laws: Mapping[str, Changes],
        minimise: str,
        metrics: Sequence[str],
        jobs: int | None,
        scheduler: str | None,
    ) -> None:
        self._given = given
        self._laws = dict(laws)  # with their tuned parameters, once they have those
        self._minimise = minimise
        self._metrics = metrics
        self._jobs = jobs
        self._scheduler = scheduler
        self._messages: dict[str, str] = {}  # of the laws that raised an error
        self._tunings: dict[str, Tuning | None] = {}

    def run(
        self,
        draws: SamplingPlan | None,
        objective: Objective | None,
        out: str | os.PathLike[str] | None,
        progress: Progress | None,
    ) -> Comparison:
        """Tune for the `objective`, if there is one, and compare on the `draws`, or else on the scenario itself.

        The runs of the tuning and of the draws are kept in `out` as they finish.
        """
        if not draws and not objective:
            return self._run_each_once(progress)

        self._given = self._given.unread()  # this study's files, and no others
        with Batch(self._given, None, self._jobs, self._scheduler) as batch:
            tuners = self._preflight(batch, draws, objective)
            if out is not None:
                batch.keep_in(Path(out), folders.COMPARISON)
            runs = 0
            if objective:
                runs += len(tuners) * objective.runs
            if draws:
                runs += len(self._working) * len(draws)
            after_run = run_counter(progress, runs)
            if objective:
                self._tune(tuners, after_run)
            if draws:
                return self._run_on_draws(batch, draws, after_run)
        return self._run_each_once(progress=None)

    @property
    def _working(self) -> list[str]:
        return [label for label in self._laws if label not in self._messages]

    def _preflight(self, batch: Batch, draws: SamplingPlan | None, objective: Objective | None) -> dict[str, Tuner]:
        """Set up each law and check the metrics. Returns a Tuner for each law that is to be tuned."""
        self._messages = {}
        tuners = {}
        for label, law in self._laws.items():
            with located(f"controller {label!r}"):
                try:
                    if draws:
                        some = itertools.islice(draws.spread(), PREFLIGHT_POINTS)
                        batch.preflight((law | draw for draw in some), draws.file_choices())
                    else:
                        batch.preflight([law])
                    if objective and (ranges := ranges_for(variants.variant(batch.given, law), label)):
                        tuner = Tuner(batch, law, ranges, objective)
                        tuner.preflight()
                        tuners[label] = tuner
                except ControllerError as error:
                    self._messages[label] = str(error)

        scenarios = [variants.variant(batch.given, self._laws[label]) for label in self._working]
        check_metrics("--minimise", [self._minimise], scenarios)
        check_metrics("--metric", self._metrics, scenarios)
        return tuners

    def _tune(self, tuners: Mapping[str, Tuner], after_run: Callable[[], None]) -> None:
        self._tunings = dict.fromkeys(self._laws)
        for label, tuner in tuners.items():
            tuning = tuner.run(after_run)
            self._tunings[label] = tuning
            self._laws[label] = self._laws[label] | tuning.nearest.values

    def _run_on_draws(self, batch: Batch, draws: SamplingPlan, after_run: Callable[[], None]) -> Comparison:
        tables = {}
        for label, law in self._laws.items():
            if label in self._messages:
                tables[label] = _filled_table(self._given, draws, failure(self._messages[label]))
            else:
                table = run_draws(batch, law, draws, after_run)
                table.idle_keys, table.idle_points = idle_in_table(variants.variant(batch.scenario, law), table)
                tables[label] = table

        own_metrics = [name for table in tables.values() for name in table.law_metrics]
        drawn = {label: table.plan.changes(0) for label, table in tables.items()}
        scenario = variants.with_compare_table(batch.scenario, self._laws, drawn)
        return Comparison(scenario, tables, self._shown(own_metrics), self._tunings)

    def _run_each_once(self, progress: Progress | None) -> Comparison:
        """The plan has one point, and each run is kept whole. The laws that raised an error come last."""
        results = self._simulate_each(progress)
        plan = SamplingPlan([])
        tables = {}
        for label, result in results.items():
            tables[label] = _filled_table(result.scenario, plan, row_of(result.summary))
        for label, message in self._messages.items():
            tables[label] = _filled_table(self._given, plan, failure(message))

        own_metrics = [name for result in results.values() for name in result.summary.law_metrics]
        scenario = variants.with_compare_table(self._given, self._laws) if self._tunings else self._given
        return Comparison(scenario, tables, self._shown(own_metrics), self._tunings, results, self._messages)

    def _simulate_each(self, progress: Progress | None) -> dict[str, Result]:
        rows: dict[int, Row] = {}

        def report(part_of_run: float) -> None:
            if progress:
                progress(min((len(rows) + part_of_run) / len(self._working), 1.0))

        with Batch(self._given, Wanted(result=True), self._jobs or 1, self._scheduler, report) as batch:
            self._preflight(batch, draws=None, objective=None)
            labels = self._working
            for index, row in batch.run(enumerate(self._laws[label] for label in labels), len(labels)):
                rows[index] = row
                report(0.0)

        results = {}
        for index, label in enumerate(labels):
            if "result" in rows[index]:
                result = rows[index]["result"]
                # It may be run again, after an edit of its files
                result.scenario = result.scenario.with_resources(self._given.origin.resources)
                results[label] = result
            else:
                self._messages[label] = rows[index]["error"]
        return results

    def _shown(self, own_metrics: Iterable[str]) -> list[str]:
        return shown_metrics(self._minimise, self._metrics, own_metrics, self._given)
