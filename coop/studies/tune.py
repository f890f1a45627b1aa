"""Tuning a law."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from coop import folders
from coop.errors import InputError
from coop.model.from_python import Effects, FromPython, Law
from coop.scenario.scenario import Scenario, as_scenario
from coop.studies.batch.runner import Batch, holding, run_counter
from coop.studies.comparison.runner import run_draws
from coop.studies.comparison.study import Comparison
from coop.studies.laws import variants
from coop.studies.rows.row import Changes
from coop.studies.sampling.draws import FRESH, TUNING, Draws, make_draws
from coop.studies.tuning.objective import Objective
from coop.studies.tuning.ranges import Range, ranges_for, read_ranges
from coop.studies.tuning.result import Tuning
from coop.studies.tuning.tuner import JUDGED, Listener, Tuner

BUDGET_PER_KEY = 100  # candidates
LARGEST_DEFAULT_BUDGET = 600
FEWEST_FRESH = 30  # draws on which the best is validated


def tune(
    scenario: Scenario | str | os.PathLike[str],
    vary: Mapping[str, str | Sequence[Any]] | None = None,
    minimise: str = "rms_error",
    *,
    controller: Law | str | None = None,
    effects: Effects | None = None,
    at_most: Mapping[str, float] | None = None,
    admit_undecided: bool = False,
    budget: int | None = None,
    random: int | None = None,
    draw: Draws | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    listener: Listener | None = None,
) -> Tuning:
    """Find the parameters with the least of a metric, among those that are stable, feasible and within `at_most`.

    A candidate that is on target beats any that is not.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        vary: The bounds of each key to tune: `"1:100:log"`, or `(1, 100)`. By default it is the law's table in
            `[tune]`, or else each of its positive parameters.
        minimise: The name of the metric.
        controller: The law, as a class, an instance, a type or a label of `[compare]`. By default it is the scenario's.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's.
        at_most: Ceilings on metrics, by name and in each metric's unit.
        admit_undecided: Whether a candidate counts if its stability or feasibility is undecided.
        budget: The number of candidates. By default it is 100 for each key, and at most 600.
        random: Monte Carlo samples per candidate. The winner is validated on fresh samples.
        draw: The keys to sample besides the noise, as for a random sweep. The law is not told the masses,
            centres and inertias that are sampled.
        seed: The seed of the search and of the samples.
        out: A folder. The Tuning is saved there, and the same call takes up an interrupted one.
        jobs: The number of processes. By default there is one for each core.
        scheduler: The address of a Dask cluster, to use in place of those.
        progress: Is called now and then with the fraction done.
        listener: Is given the Tuning so far, after each generation.

    Returns:
        The Tuning. It is not `found` if no candidate was admissible.

    Raises:
        InputError: A key, a range or a metric is not valid, there is nothing to tune, or `out` holds other results.
        ControllerError: The law fails at the start of every candidate that is tried.
    """
    with FromPython(as_scenario(scenario)) as from_python:
        from_python.add_effects(effects)
        label, law = _chosen_law(from_python, controller)
        given = from_python.scenario.unread()
        ranges = _ranges(variants.variant(given, law), label, vary)
        if budget is None:
            budget = min(BUDGET_PER_KEY * len(ranges), LARGEST_DEFAULT_BUDGET)
        draws = make_draws(given, draw, random, seed, TUNING, "--draw")
        objective = Objective(minimise, dict(at_most or {}), budget, draws, seed, admit_undecided)
        runs = objective.runs
        fresh = None
        if draws:
            fresh_count = max(len(draws), FEWEST_FRESH)
            fresh = make_draws(given, draw, fresh_count, seed, FRESH, "--draw")
            runs += fresh_count
        after_run = run_counter(progress, runs)

        with holding(out, folders.TUNING), Batch(given, None, jobs, scheduler) as batch:
            tuner = Tuner(batch, law, ranges, objective)
            tuner.preflight()
            if out is not None:
                batch.keep_in(Path(out), folders.TUNING)
            tuning = tuner.run(after_run, listener, alone=True)
            if fresh and tuning.best:
                table = run_draws(batch, law | JUDGED | tuning.best, fresh, after_run)
                tuning.held_out = Comparison(tuning.scenario, {label: table}, [minimise])
            if out is not None:
                tuning.save(out)
    return tuning


def _chosen_law(given: FromPython, controller: Law | str | None) -> tuple[str, Changes]:
    """Its label, and the changes that make it of the scenario."""
    if controller:
        ((label, law),) = variants.given_laws(given, [controller]).items()
    else:
        label = variants.own_label(given.scenario)
        law = {}
    variants.check_tune_labels(given.scenario, [label])
    return label, law


def _ranges(scenario: Scenario, label: str, vary: Mapping[str, str | Sequence[Any]] | None) -> list[Range]:
    ranges = read_ranges(scenario, vary) if vary else ranges_for(scenario, label)
    if not ranges:
        example = "--vary controller.kp=1:100:log"
        raise InputError(f"{label} has no parameter to tune by default; name some, as in {example}")
    return ranges
