"""A sweep's folder: sweep.json says which sweep it is, and points.jsonl gains a line as each point finishes."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coop import as_run, folders
from coop.errors import InputError
from coop.formats import files
from coop.scenario.paths import file_keys
from coop.scenario.scenario import Scenario, load_scenario
from coop.studies.batch import identity, journal
from coop.studies.batch.runner import Batch
from coop.studies.rows.row import was_cut_short
from coop.studies.sampling.axes import SweepAxis
from coop.studies.sampling.plan import SamplingPlan
from coop.studies.sweeps.table import Sweep
from coop.wording import counted

FORMAT_VERSION = 3
MAX_HEADER_BYTES = 512 * files.MEGABYTE
HEADER = "sweep.json"
POINTS = "points.jsonl"
TABLE = "sweep.csv"


@dataclasses.dataclass(eq=False, repr=False)
class _EarlierSweep(Sweep):
    """Of format 1 or 2. Its verdicts are an earlier judge's, and some of its rows hold the numbers of two runs."""

    _RETIRED = ("peak_torque",)
    _second_runs: int = 0

    def enter(self, index: int, row: dict[str, Any]) -> None:
        super().enter(index, row)
        self._second_runs += bool(row.get("excited"))

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if self._second_runs:
            notes.append(
                f"{counted(self._second_runs, 'point')} had no start error, so the errors, efforts and curves are of a "
                "run that was given one of 0.001 (m and rad). Their commands do not add it"
            )
        return [*notes, "an earlier release decided these points by a rule that can mislead: run the sweep again"]


def _header(scenario: Scenario, plan: SamplingPlan, out: folders.Output) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **identity.Provenance(scenario).to_dict(),
        "scenario": as_run.toml_beside(scenario.to_dict(), scenario.unread(), out),
        "random": plan.random,
        "samples": plan.samples,
        "first_seed": plan.first_seed,
        "beliefs": plan.beliefs,
        "axes": [dataclasses.asdict(axis) for axis in plan.axes],
    }


def _read_header(folder: Path) -> dict[str, Any]:
    """The content of sweep.json, with its `scenario` as a Scenario, and with its `plan`."""
    text = files.read_text(folder / HEADER, MAX_HEADER_BYTES)
    try:
        header = json.loads(text)
        version = header["format_version"]
        tables = files.parse_toml(header["scenario"], folder)
        for key in file_keys(tables):
            key.point_to(files.absolute(key.path, folder))
        header["scenario"] = load_scenario(tables)
        axes = [SweepAxis(**axis) for axis in header["axes"]]
        optional = {key: header[key] for key in ("samples", "first_seed", "beliefs") if key in header}
        header["plan"] = SamplingPlan(axes, header["random"], **optional)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / HEADER}: is not a sweep that this release can read: {error}") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder / HEADER}: has format version {version}, which needs a later release of coop")
    return header


def _read_points(path: Path, sweep: Sweep) -> None:
    """A point whose worker died counts only if it has not been run since."""
    lost = {}
    for row, _, _ in journal.read_lines(path):
        with contextlib.suppress(ValueError, KeyError, IndexError, TypeError):
            if sweep["status"][row["index"]] != "pending":
                continue
            if was_cut_short(row):
                lost[row["index"]] = row
            else:
                sweep.enter(row["index"], row)
    for index, row in lost.items():
        if sweep["status"][index] == "pending":
            sweep.enter(index, row)


def load_sweep(folder: str | os.PathLike[str]) -> Sweep:
    """Read a stored sweep, finished or not.

    Args:
        folder: The folder that `coop sweep`, or `sweep` with `out`, wrote.

    Returns:
        The Sweep. A point that has not been run has the status `pending`.

    Raises:
        InputError: The folder holds no sweep, or one of a later release.
    """
    path = Path(folder)
    header = _read_header(path)
    plan = header["plan"]
    scenario = header["scenario"]
    if (path / as_run.SCENARIO).exists() and not any(axis.chooses_files for axis in plan.axes):
        scenario = load_scenario(path / as_run.SCENARIO)
    is_current = header["format_version"] == FORMAT_VERSION
    sweep = Sweep(scenario, plan) if is_current else _EarlierSweep(scenario, plan)
    if (path / POINTS).exists():
        _read_points(path / POINTS, sweep)
    return sweep


def _begin(folder: Path, scenario: Scenario, plan: SamplingPlan, why_again: str | None = None) -> None:
    """Write the header and the scenario. `why_again` is why the points that the folder has are put aside."""
    with as_run.replacing(folder, folders.SWEEP, scenario) as out:
        if why_again:
            out.copy_earlier(why_again)
            out.remove(POINTS)
        apart = scenario.with_resources(scenario.origin.resources.pinned())  # what it reads is no point's input
        as_run.write(apart, out)
        out.write_text(HEADER, json.dumps(_header(scenario, plan, out)) + "\n")


def _values_by_key(plan: SamplingPlan) -> list[tuple[str, list[Any]]]:
    return [(axis.key, axis.values) for axis in plan.axes]


def _claim(folder: Path, scenario: Scenario, plan: SamplingPlan) -> None:
    """Make the folder this sweep's. It may hold the same sweep, finished or not, but no other."""
    if not (folder / HEADER).exists():
        if (folder / POINTS).exists() and (folder / POINTS).stat().st_size:
            raise InputError(f"{folder}: holds the points of a sweep, but not its {HEADER}; choose another folder")
        _begin(folder, scenario, plan)
        return

    stored = _read_header(folder)
    is_earlier = stored["format_version"] != FORMAT_VERSION
    if is_earlier or stored.get("coop") != identity.coop_build():
        maker = "an earlier release" if is_earlier else f"coop {stored.get('coop')}"
        if _values_by_key(stored["plan"]) != _values_by_key(plan):
            raise InputError(f"{folder}: holds a different sweep, by {maker}, with other points; choose another folder")
        _begin(folder, scenario, plan, f"and its points are run again, since {maker} ran them")
        return

    provenance = stored | {"scenario": identity.scenario_digest(stored["scenario"])}
    difference = identity.Provenance(scenario).difference(provenance)
    if stored["plan"] != plan:
        difference = "other points"
    if difference:
        raise InputError(f"{folder}: holds a different sweep, with {difference}; choose another folder")


def _remove_outdated(folder: Path) -> None:
    """The table and the pictures, which would pass for those of the points that are about to be run."""
    with folders.adding(folder, folders.SWEEP) as out:
        for name in out.earlier():
            if name not in (HEADER, POINTS) and not name.startswith(f"{as_run.FOLDER}/"):
                out.remove(name)


@contextlib.contextmanager
def keeping(folder: Path, sweep: Sweep, batch: Batch) -> Iterator[None]:
    """Let the batch, after its preflight, resume from `folder`. The table is written after an interruption too."""
    _claim(folder, batch.scenario, sweep.plan)
    finished = batch.keep_in(folder, folders.SWEEP)
    is_unfinished = len(finished) < len(sweep)
    if is_unfinished:
        _remove_outdated(folder)
    try:
        yield
    except BaseException:
        if is_unfinished:
            with contextlib.suppress(InputError):  # which would hide the first error
                sweep.write_csv(folder / TABLE)
        raise
    sweep.write_csv(folder / TABLE)
