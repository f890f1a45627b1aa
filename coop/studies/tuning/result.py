"""A finished Tuning, and its files. docs/tuning.md describes them."""

import itertools
import math
import os
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from coop import as_run, display, folders
from coop.scenario.scenario import Scenario
from coop.studies.laws import variants
from coop.studies.rows.cells import short, write_rows
from coop.studies.rows.metrics import TRACKING, metric_noise, name_of, unit_of
from coop.studies.sampling.draws import is_noisy
from coop.studies.sweeps.table import Sweep
from coop.studies.tuning.candidate import Candidate
from coop.studies.tuning.ranges import Range
from coop.wording import counted, figure

FORMAT_VERSION = 1
SCENARIO = "tuned.toml"
ON_BOUND = 0.01  # of a range
SOLVER_ERROR = 1e-7  # m or rad
FLAT = 1e-6  # of the metric: candidates that differ by less show that it does not depend on the keys
LATE_GAIN = 0.01  # of the metric, in the last quarter of a search that might have gone on gaining


class HeldOut(Protocol):
    """What a Tuning reads of the Comparison that validates its best candidate on fresh draws."""

    @property
    def laws(self) -> Mapping[str, Sweep]: ...
    @property
    def rows(self) -> list[dict[str, Any]]: ...
    def __len__(self) -> int: ...
    def in_words(self, label: str, metric: str) -> str: ...
    def warnings(self) -> list[str]: ...
    def notes(self) -> list[str]: ...


@dataclass(eq=False, repr=False)
class Tuning:
    """What `coop.tune` gives. If it is `found`, `scenario` has the `best` parameters; otherwise it is as given.

    Attributes:
        metric: The name of the metric that was minimised.
        ranges: The bounds of each tuned key.
        at_most: The ceilings on other metrics.
        draws: The Monte Carlo samples per candidate; 0 if the scenario was run as it is.
        candidates: Every set of parameters, in the order tried.
        held_out: With Monte Carlo samples, a Comparison of the best candidate alone, on fresh samples.
    """

    given: Scenario
    metric: str
    ranges: list[Range]
    at_most: dict[str, float]
    draws: int
    admit_undecided: bool = False
    candidates: list[Candidate] = field(default_factory=list)
    held_out: HeldOut | None = None
    input_warnings: list[str] = field(default_factory=list)

    @property
    def nearest(self) -> Candidate:
        """The best, or else the nearest to being admissible."""
        return min(self.candidates, key=lambda candidate: candidate.cost)

    @property
    def found(self) -> bool:
        """Whether any candidate was admissible."""
        return self.nearest.admissible

    @property
    def best(self) -> dict[str, Any] | None:
        """Each varied key's best value."""
        return self.nearest.values if self.found else None

    @property
    def value(self) -> float | None:
        """The best metric. A mean over the samples that it was tuned on flatters it: see `held_out`."""
        return self.nearest.value if self.found else None

    @property
    def runs(self) -> int:
        """How many simulations the search took."""
        return len(self.candidates) * max(self.draws, 1)

    @property
    def scenario(self) -> Scenario:
        """With the best parameters, if they were found."""
        return self.given.replace(self.nearest.values) if self.found else self.given

    def best_so_far(self) -> list[float]:
        """After each candidate; NaN until one is admissible. It may rise at the first that is on target."""
        costs = itertools.accumulate((candidate.cost for candidate in self.candidates), min)
        return [math.nan if violation else value for violation, _, value in costs]

    def on_bounds(self) -> dict[str, str]:
        """The keys whose best lies at the `lower` or the `upper` end of their range."""
        ends = {}
        for own, number in zip(self.ranges, self.nearest.numbers):
            fraction = own.fraction(number)
            if fraction <= ON_BOUND:
                ends[own.key] = "lower"
            elif 1 - fraction <= ON_BOUND:
                ends[own.key] = "upper"
        return ends

    def amount(self, candidate: Candidate) -> str:
        """The value of a `candidate`, with its unit."""
        assert candidate.value is not None
        size = figure(candidate.value, metric_noise(self.metric, self.given), digits=4)
        text = f"{size} {unit_of(self.metric, self.given)}".rstrip()
        return f"{text} (an estimate)" if candidate.estimated else text

    def parameters(self) -> str:
        """The values of the `nearest` candidate, in words."""
        values = self.nearest.values.items()
        return ", ".join(f"{key.removeprefix('controller.')} = {short(value)}" for key, value in values)

    def sentence(self) -> str:
        """The outcome in words."""
        tried = counted(len(self.candidates), "candidate")
        name = name_of(self.metric)
        if not self.found:
            return f"None of {tried} is admissible. The nearest, {self.parameters()}, {self.nearest.problem}."
        text = f"The best of {tried} is {self.parameters()}: {name} {self.amount(self.nearest)}"
        if self.draws:
            text += f", as a mean over the {counted(self.draws, 'random sample')} that it was tuned on"
        text += "."
        if self.nearest.on_target is False:
            text += " No admissible candidate is on target."
        if self._began_as_given():
            text += f" As given, it {self._fate(self.candidates[0])}."
        if self.held_out:
            (label,) = self.held_out.laws
            fresh = counted(len(self.held_out), "fresh sample")
            text += f" On {fresh}: {self.held_out.in_words(label, self.metric)}."
        return text

    def _began_as_given(self) -> bool:
        """Whether the first candidate has the scenario's own values."""
        pairs = zip(self.candidates[0].numbers, self.ranges)
        return all(own.given is not None and math.isclose(number, own.given) for number, own in pairs)

    def _fate(self, candidate: Candidate) -> str | None:
        if not candidate.admissible:
            return candidate.problem
        if candidate.on_target is False:
            return f"was {self.amount(candidate)}, and off target"
        return f"was {self.amount(candidate)}"

    def __repr__(self) -> str:
        return f"<Tuning: {self.sentence()}>"

    def _repr_html_(self) -> str:
        return display.renderers["tuning"](self)

    def warnings(self) -> list[str]:
        """What speaks against the best candidate, and what is wrong with the input."""
        found = list(self.input_warnings)
        if self.found:
            found += self._doubts_about_best()
            found += self._doubts_about_metric()
        problems = [candidate.problem for candidate in self.candidates if candidate.problem]
        failed = [problem for problem in problems if problem.startswith("fails")]
        if failed:
            found.append(f"{counted(len(failed), 'candidate')} could not be run; the first {failed[0]}")
        if self.held_out:
            found += self.held_out.warnings()
        return list(dict.fromkeys(found))

    def _doubts_about_best(self) -> list[str]:
        found = []
        spans = {own.key: own for own in self.ranges}
        for key, end in self.on_bounds().items():
            found.append(f"the best {key} lies on the {end} bound of its range ({spans[key]}); a better may lie beyond")
        if self.nearest.on_target is False:
            found.append("the best is not on target: widen the ranges, or raise metrics.target or .target_angle")
        if self.nearest.doubt:
            found.append(f"the best {self.nearest.doubt}")
        return found

    def _doubts_about_metric(self) -> list[str]:
        values = [candidate.cost[-1] for candidate in self.candidates if candidate.admissible]
        if self.metric in TRACKING and statistics.median_high(values) < SOLVER_ERROR:
            cure = "give the scenario a start error, a push, noise or a wrong model"
            return [f"{self.metric} is only the solver's own error, so this best means nothing: {cure}"]
        if len(values) > 1 and max(values) - min(values) <= FLAT * abs(max(values)):
            return [f"{self.metric} does not depend on these keys, so this best means nothing"]
        return []

    def _was_still_gaining(self) -> bool:
        course = self.best_so_far()
        earlier = course[3 * len(course) // 4]
        return math.isnan(earlier) or abs(earlier - course[-1]) > LATE_GAIN * abs(course[-1])

    def notes(self) -> list[str]:
        """How the search went."""
        good = sum(candidate.admissible for candidate in self.candidates)
        terms = "neither unstable nor infeasible" if self.admit_undecided else "stable and feasible"
        terms += "".join(f", with {name} at most {most:g}" for name, most in self.at_most.items())
        if self.draws:
            terms += " on every sample"
        if off := sum(candidate.admissible and candidate.on_target is False for candidate in self.candidates):
            terms += f", but {off} of those were off target"
        found = [f"{good} of {len(self.candidates)} candidates were {terms}; {counted(self.runs, 'run')}"]
        if undecided := sum(candidate.only_undecided for candidate in self.candidates):
            found.append(f"{undecided} were left out only for being undecided; --admit-undecided lets them count")
        if self.found and self._was_still_gaining():
            found.append("the best gained over 1 % in the last quarter of the search; a larger budget may do better")
        if not self.draws and is_noisy(self.given):
            found.append("it was tuned on one sample of the noise; --random N tunes on N, and checks on others")
        if not self.given.simulation.judge:
            found.append("every run was checked for stability and feasibility, though simulation.judge is false")
        if self.held_out:
            found += self.held_out.notes()
        return found

    def table(self) -> list[list[str]]:
        """A header, and a row for each tuned key, for a person to read."""
        on_bounds = self.on_bounds()
        rows = [["key", "given", "best" if self.found else "nearest", "range", ""]]
        for own, number in zip(self.ranges, self.nearest.numbers):
            remark = "on its bound" if own.key in on_bounds else ""
            rows.append([own.key, short(own.given) or "-", short(number), str(own), remark])
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The content of tune.json."""
        return {
            "format_version": FORMAT_VERSION,
            "found": self.found,
            "best": self.best,
            "value": self.value,
            "metric": self.metric,
            "at_most": self.at_most,
            "draws": self.draws,
            "runs": self.runs,
            "on_target": self.nearest.on_target if self.found else None,
            "admit_undecided": self.admit_undecided,
            "candidates": len(self.candidates),
            "nearest": None if self.found else {"values": self.nearest.values, "problem": self.nearest.problem},
            "ranges": {own.key: {"low": own.low, "high": own.high, "log": own.log} for own in self.ranges},
            "on_bounds": self.on_bounds() if self.found else {},
            "held_out": self.held_out.rows[0] if self.held_out else None,
            "warnings": self.warnings(),
            "notes": self.notes(),
        }

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write tune.json, candidates.csv, and tuned.toml if it is found.

        Args:
            folder: Where to write them.

        Returns:
            The folder.

        Raises:
            InputError: The folder holds other results, or cannot be written.
        """
        with as_run.replacing(folder, folders.TUNING, self.given) as out:
            self.write_into(out)
        return Path(folder)

    def write_into(self, out: folders.Output) -> None:
        """The files of `save`, for a folder that is open already."""
        if self.found:
            out.write_text(SCENARIO, variants.scenario_text(self.scenario, out))
        self._write_candidates(out.scratch("candidates.csv"))
        out.write_json("tune.json", self.to_dict())

    def _write_candidates(self, path: Path) -> None:
        header = ["candidate", *(own.key for own in self.ranges), self.metric, "admissible", "problem", "on_target"]
        if self.metric == "growth_rate":
            header.append("growth_rate_estimated")
        rows = []
        for number, own in enumerate(self.candidates):
            row = [number, *own.values.values(), own.value, own.admissible, own.problem, own.on_target]
            if self.metric == "growth_rate":
                row.append(own.estimated)
            rows.append(row)
        write_rows(path, header, rows)
