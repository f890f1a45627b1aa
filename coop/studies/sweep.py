"""Running a sweep."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from coop import folders
from coop.errors import InputError
from coop.model.from_python import Effects, Law, with_given
from coop.scenario.scenario import Scenario
from coop.studies.batch.point_runner import Wanted
from coop.studies.batch.runner import Batch, holding
from coop.studies.laws.beliefs import hidden_from_law
from coop.studies.sampling.axes import GRID_FORMS
from coop.studies.sampling.plan import SamplingPlan, make_plan
from coop.studies.sweeps import store
from coop.studies.sweeps.idle import idle_in_table
from coop.studies.sweeps.table import Sweep

MOST_CURVES = 200  # points of a sweep over one key, up to which each keeps its error in time


def sweep(
    scenario: Scenario | str | os.PathLike[str],
    vary: Mapping[str, str | Sequence[Any]],
    *,
    controller: Law | str | None = None,
    effects: Effects | None = None,
    out: str | os.PathLike[str] | None = None,
    random: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Sweep:
    """Simulate a scenario at every combination of some keys' values, or at random points.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        vary: For each key a list of values, or a range as `--vary` takes it: `{"controller.kd": "-5:50:32"}`.
        controller: A law in the place of the scenario's: a class, an instance such as `MyLaw(kp=5.0)`, or a type.
            A varied key wins over the instance, and that over `[controller]`.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's.
        out: A folder. Each point is stored there as it finishes, and the same call takes up an interrupted sweep.
        random: The number of random points, in place of a grid. Each has noise of its own, and the law is not told
            the masses, centres and inertias that are drawn.
        seed: The seed of the random points.
        jobs: The number of processes. By default there is one for each core.
        scheduler: The address of a Dask cluster, to use in place of those.
        progress: Is called now and then with the fraction done.

    Returns:
        The Sweep, with a row for each point. A point that cannot be run has the status `failed`.

    Raises:
        InputError: A key or a range is not valid, or `out` holds other results.
        ControllerError: The law fails at the start of every point that is tried.
    """
    if not vary:
        raise InputError(f"nothing to vary: give a key and its values, as {GRID_FORMS}")
    with with_given(scenario, controller, effects) as given:
        plan = hidden_from_law(make_plan(vary, random, seed, given.plant.seed), given)
        if jobs is None and len(plan) == 1:
            jobs = 1
        return _run(given, plan, out, jobs, scheduler, progress)


def _run(
    given: Scenario,
    plan: SamplingPlan,
    out: str | os.PathLike[str] | None,
    jobs: int | None,
    scheduler: str | None,
    progress: Callable[[float], None] | None,
) -> Sweep:
    wanted = Wanted(curves=len(plan.axes) == 1 and len(plan) <= MOST_CURVES)
    with contextlib.ExitStack() as stack:
        stack.enter_context(holding(out, folders.SWEEP))
        batch = stack.enter_context(Batch(given.unread(), wanted, jobs, scheduler))
        batch.preflight(plan.spread(), plan.file_choices())
        table = Sweep(given, plan)
        if out is not None:
            stack.enter_context(store.keeping(Path(out), table, batch))
        for done, (index, row) in enumerate(batch.rows(plan.changes, len(plan)), 1):
            table.enter(index, row)
            if progress:
                progress(done / len(plan))
    table.idle_keys, table.idle_points = idle_in_table(batch.scenario, table)
    return table
