"""The finished Sweep, and its table."""

import os
import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from coop import display, folders
from coop.scenario.scenario import Scenario
from coop.studies.idle_keys.wording import warnings_for
from coop.studies.laws.beliefs import notes_on_draws
from coop.studies.rows.cells import write_rows
from coop.studies.rows.row import COLUMNS, FLAGS, METRICS, WORDS
from coop.studies.sampling.plan import SamplingPlan
from coop.wording import counted

MOST_CAVEATS = 8  # that are shown
MOST_COUNTED_CAVEATS = 100  # distinct ones: each point may have its own, with its own numbers


@dataclass(eq=False)
class Sweep:
    """A table with a row for each point. `sweep[name]` is a column, of shape (points,).

    The name is a varied key, or one of the columns of sweep.csv. A metric that has no value is NaN. `on_target`,
    `feasible` and `growth_rate_estimated` are True, False or None. A point that has not been run yet has the status
    `pending`.

    Attributes:
        scenario: The scenario that each point changes.
        plan: The points.
    """

    _RETIRED: ClassVar[tuple[str, ...]] = ()  # metrics that only a stored sweep of an earlier release has

    scenario: Scenario
    plan: SamplingPlan
    _columns: dict[str, np.ndarray] = field(default_factory=dict)
    curves: dict[int, list[list[float]]] = field(default_factory=dict)  # by point: times, and the size of its error
    responses: dict[int, list[list[float]]] = field(default_factory=dict)  # likewise, to a disturbance of size 1
    idle_keys: list[str] = field(default_factory=list)  # that do nothing, varied or not
    idle_points: int = 0  # at how many points those were tried
    _singly: Counter[str] = field(default_factory=Counter)
    _caveats: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        for name in (*COLUMNS, *self._RETIRED):
            if name in WORDS:
                self._columns[name] = np.full(len(self), "", object)
            elif name in FLAGS:
                self._columns[name] = np.full(len(self), None, object)
            else:
                self._columns[name] = np.full(len(self), np.nan)
        self._columns["status"][:] = "pending"
        self._columns["verdict"][:] = "undecided"

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.plan.own_noise:
            return self.plan.first_seed + np.arange(len(self))
        if name in self.plan.beliefs:
            beliefs = np.empty(len(self), object)
            beliefs.fill(self.plan.beliefs[name])
            return beliefs
        if name not in self.keys:
            return self._columns[name]
        values = np.empty(len(self), object)
        for index in range(len(self)):
            values[index] = self.plan.point(index)[name]
        return values.astype(float) if self.plan.axes[self.keys.index(name)].numeric else values

    @property
    def keys(self) -> list[str]:
        """The varied keys."""
        return [axis.key for axis in self.plan.axes]

    @property
    def law_metrics(self) -> list[str]:
        """The columns that the law added."""
        return sorted(self._columns.keys() - {*COLUMNS, *self._RETIRED})

    @property
    def metrics(self) -> list[str]:
        """The columns of numbers, with the law's own."""
        return [*METRICS, *self._RETIRED, *self.law_metrics]

    @property
    def counts(self) -> dict[str, int]:
        """How many points are stable, unstable, undecided, failed and pending."""
        status = self["status"]
        verdict = self["verdict"]
        outcome = np.where((status == "failed") | (status == "pending"), status, verdict)
        return {name: int((outcome == name).sum()) for name in ("stable", "unstable", "undecided", "failed", "pending")}

    @property
    def target_counts(self) -> dict[str, int]:
        """How many points are on target and off target. The others are in open loop, or were not run."""
        found = Counter(self["on_target"])
        return {"on_target": found[True], "off_target": found[False]}

    @property
    def feasible_counts(self) -> dict[str, int]:
        """How many points are feasible and infeasible. The others were not checked, or cannot be told."""
        found = Counter(self["feasible"])
        return {"feasible": found[True], "infeasible": found[False]}

    @property
    def warnings(self) -> list[str]:
        """Of the keys that do nothing. They head the `notes` too."""
        where = f"at the {self.idle_points} of {len(self)} points where it was tried"
        return warnings_for(self.idle_keys, where if self.idle_points < len(self) else "")

    def _keys_with_equal_rows(self) -> list[str]:
        """Those of a finished grid along which no column changes."""
        if self.plan.random or self.counts["failed"] or self.counts["pending"]:
            return []
        shape = [len(axis.values) for axis in self.plan.axes]
        grids = [column.reshape(shape) for column in self._columns.values()]

        def is_constant(grid: np.ndarray, axis: int) -> bool:
            first = np.broadcast_to(grid.take([0], axis), shape)
            return np.array_equal(grid, first, equal_nan=grid.dtype.kind == "f")

        varied = [(axis, key) for axis, key in enumerate(self.keys) if shape[axis] > 1]
        return [key for axis, key in varied if all(is_constant(grid, axis) for grid in grids)]

    @property
    def notes(self) -> list[str]:
        """What a reader of the table should know: idle keys, failed points and the commonest caveats."""
        notes = self.warnings
        failed = np.flatnonzero(self["status"] == "failed")
        for key in self._keys_with_equal_rows():
            if key not in self.idle_keys:
                notes.append(f"these values of {key} all give the same row")
        if self.plan.random and "controller.type" in self.keys:
            notes.append("each point has one law, so the laws met different samples; coop compare --random pairs them")
        notes += notes_on_draws(self.plan)
        for why, count in self._singly.items():
            notes.append(f"{counted(count, 'point')} could not run in batches, which is slower, since {why}")
        if len(failed):
            notes.append(f"{counted(len(failed), 'point')} failed; the first: {self['reason'][failed[0]]}")
        for caveat, count in self._caveats.most_common(MOST_CAVEATS):
            notes.append(f"{counted(count, 'point')}: {caveat}")
        return notes

    @property
    def caveats(self) -> list[str]:
        """The commonest, each with the number of its points unless that is all."""
        common = self._caveats.most_common(MOST_CAVEATS)
        return [f"{caveat} ({count} of {len(self)})" if count < len(self) else caveat for caveat, count in common]

    def __repr__(self) -> str:
        return f"<Sweep: {self.sentence()}>"

    def _repr_html_(self) -> str:
        return display.renderers["sweep"](self)

    def sentence(self) -> str:
        """How many points are stable, how many on target, and how many feasible."""
        parts = (self.stability_sentence(), self.target_sentence(), self.feasibility_sentence())
        return " ".join(part for part in parts if part)

    def stability_sentence(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.counts.items() if count)
        return f"{counted(len(self), 'point')}: {counts}."

    def target_sentence(self) -> str:
        """Empty if no point has that answer."""
        on, off = self.target_counts.values()
        unstable = np.count_nonzero(self["on_target"].astype(bool) & (self["verdict"] == "unstable"))
        caveat = f" ({unstable} of them unstable)" if unstable else ""
        if off:
            return f"{on} on target{caveat}, {off} off target."
        return f"{on} on target{caveat}." if on else ""

    def feasibility_sentence(self) -> str:
        good, bad = self.feasible_counts.values()
        if not (good or bad):
            return "Feasibility is undecided."
        parts = [f"{good} feasible"]
        if bad:
            parts.append(f"{bad} not feasible")
        undecided = len(self) - good - bad - self.counts["failed"] - self.counts["pending"]
        if undecided:
            parts.append(f"{undecided} undecided")
        return f"{', '.join(parts)}."

    def enter(self, index: int, row: dict[str, Any]) -> None:
        """Put in the row of a finished point."""
        for name in (*COLUMNS, *self._RETIRED):
            if row.get(name) is not None:  # a stored point lacks the columns that came after it
                value = row[name]
                self._columns[name][index] = sys.intern(value) if isinstance(value, str) else value
        for name, value in row.get("law_metrics", {}).items():
            if name not in self._columns:
                self._columns[name] = np.full(len(self), np.nan)
            self._columns[name][index] = np.nan if value is None else value
        if "singly" in row:
            self._singly[row["singly"]] += 1
        has_room = len(self._caveats) < MOST_COUNTED_CAVEATS
        for caveat in (*row.get("caveats", ()), *row.get("warnings", ())):
            if has_room or caveat in self._caveats:
                self._caveats[caveat] += 1
        if "curve" in row:
            self.curves[index] = row["curve"]
        if "response" in row:
            self.responses[index] = row["response"]

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the finished points, as sweep.csv has them.

        Args:
            path: The file to write.

        Raises:
            InputError: The file cannot be written.
        """
        columns = [*COLUMNS, *self._RETIRED, *self.law_metrics, *self.plan.beliefs, *self.plan.own_noise]
        arrays = [self[name].tolist() if name in self.plan.own_noise else self[name] for name in columns]
        finished = np.flatnonzero(self["status"] != "pending").tolist()
        rows = ([*self.plan.point(i).values(), *(array[i] for array in arrays)] for i in finished)
        with folders.single_file(path) as scratch:
            write_rows(scratch, [*self.keys, *columns], rows)
