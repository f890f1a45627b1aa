"""Comparing laws."""

import os
from collections.abc import Mapping, Sequence

from coop import folders
from coop.errors import InputError
from coop.model.from_python import Effects, FromPython
from coop.scenario.scenario import Scenario, as_scenario
from coop.studies.batch.runner import Progress, holding
from coop.studies.comparison.folder import needed_names
from coop.studies.comparison.runner import ComparisonRunner
from coop.studies.comparison.study import Comparison
from coop.studies.laws import variants
from coop.studies.sampling.draws import COMPARED, TUNING, Draws, make_draws
from coop.studies.tuning.objective import Objective

BUDGET = 200  # candidates of each law
TUNING_DRAWS = 8  # of each candidate


def compare(
    scenario: Scenario | str | os.PathLike[str],
    controllers: variants.GivenLaws = None,
    progress: Progress | None = None,
    *,
    effects: Effects | None = None,
    random: int | None = None,
    vary: Draws | None = None,
    seed: int = 0,
    minimise: str = "rms_error",
    metrics: Sequence[str] = (),
    tune: bool = False,
    budget: int | None = None,
    tune_draws: int | None = None,
    at_most: Mapping[str, float] | None = None,
    admit_undecided: bool = False,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Run a scenario under each of several control laws: once, or on the same Monte Carlo samples.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        controllers: A list of laws, each a type, a class or an instance. Or for each label, such a law or the keys of
            `[controller]` that it changes. By default it is the scenario's `[compare]` table, or else its own law and
            the baselines.
        progress: Is called now and then with the fraction done.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's. Every law meets them.
        random: The number of Monte Carlo samples. By default each law runs once, on the scenario itself.
        vary: The keys to sample besides the noise, as for a random sweep. No law is told the masses, centres and
            inertias that are sampled.
        seed: The seed of the samples and of the tuning.
        minimise: The metric by which the laws are ranked and tuned.
        metrics: The other metrics of the table.
        tune: Whether to tune each law first.
        budget: The number of candidates for each law; 200 by default.
        tune_draws: The samples per candidate, none of which is among those compared; 8 by default.
        at_most: Ceilings on the candidates' metrics, as in `coop.tune`.
        admit_undecided: Whether a candidate counts if its stability or feasibility is undecided.
        out: A folder. The Comparison is saved there, and the same call resumes an interrupted one.
        jobs: The number of processes. By default there is one for each core, or just one for single runs.
        scheduler: The address of a Dask cluster, to use in place of those.

    Returns:
        The Comparison. A law that raises an exception is listed in it as failed.

    Raises:
        InputError: A law, a key, a metric or an option is not valid, or `out` holds other results.
    """
    with FromPython(as_scenario(scenario)) as from_python:
        from_python.add_effects(effects)
        laws = variants.given_laws(from_python, controllers)
        given = from_python.scenario
        draws = make_draws(given, vary, random, seed, COMPARED, "--vary")
        if not tune and (budget is not None or tune_draws is not None or at_most or admit_undecided):
            raise InputError("--budget, --tune-draws, --at-most and --admit-undecided need --tune")
        if tune_draws is not None and not (draws and tune_draws >= 1):
            raise InputError(f"--tune-draws {tune_draws}: must be 1 or more, and needs --random N")

        objective = None
        if tune:
            variants.check_tune_labels(given, laws)
            if budget is None:
                budget = BUDGET
            if draws and tune_draws is None:
                tune_draws = TUNING_DRAWS
            tuning_draws = make_draws(given, vary, tune_draws, seed, TUNING, "--vary")
            objective = Objective(minimise, dict(at_most or {}), budget, tuning_draws, seed, admit_undecided)

        with holding(out, folders.COMPARISON, needed_names(laws, random=draws is not None, tuned=tune)):
            runner = ComparisonRunner(given, laws, minimise, metrics, jobs, scheduler)
            comparison = runner.run(draws, objective, out, progress)
            if out is not None:
                comparison.save(out)
    return comparison
