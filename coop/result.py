"""A run's Result, and its files. docs/results.md describes them."""

import dataclasses
import itertools
import json
import os
import platform
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

import coop
from coop import files
from coop.errors import InputError, choices
from coop.scenario.scenario import Scenario, load_scenario
from coop.team.parts import State

FORMAT_VERSION = 1


def versions() -> dict[str, str]:
    """Of the software that a result depends on."""
    import numba

    modules = {module.__name__: module.__version__ for module in (coop, np, pin, numba)}
    return {**modules, "python": platform.python_version()}


@dataclass(frozen=True)
class Summary:
    """The keys of summary.json. Peaks are over every step. With no object, errors are the largest joint error."""

    status: str  # completed or diverged
    end_time: float
    verdict: str  # stable, unstable or undecided
    growth_rate: float | None
    max_error: float
    final_error: float
    max_grasp_gap: float
    peak_torque: float
    max_angle_error: float
    rms_error: float
    settling_time: float | None
    effort: float
    peak_grasp_force: float
    peak_internal_force: float
    min_tip_margin: float | None
    peak_deflection: float  # of any beam's tip
    limit_violations: int
    reason: str | None  # why it diverged, or why a verdict is withheld
    open_loop: bool
    method: str
    steps: int
    warnings: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": self.format_version, **dataclasses.asdict(self)}

    def sentence(self) -> str:
        """The verdict in words."""
        unit = "m" if self.peak_grasp_force else "rad or m"
        rate = self.growth_rate
        if self.status == "diverged":
            growing = "" if rate is None else f", growing at {rate:.4g} per second"
            return f"Diverged at t = {self.end_time:.3f} s{growing}: {self.reason}."
        done = f"Completed {self.end_time:g} s"
        if self.open_loop:
            return f"{done} in open loop, which has no stability to judge."
        if self.verdict == "stable":
            gone = self.final_error < 0.02 * self.max_error
            change = "the error dies away" if gone else "transients die away"
            pace = "" if rate is None else f" at {-rate:.4g} per second"
            return f"{done}, stable: {change}{pace}" + (
                "." if gone else f", and an error of {self.final_error:.2g} {unit} is left."
            )
        if self.verdict == "unstable":
            return f"{done}, but unstable: the error grows" + ("." if rate is None else f" at {rate:.4g} per second.")
        if max(self.max_error, self.max_angle_error) < 1e-8:
            return f"{done} with no error to speak of, and so none to judge stability by."
        why = f", since {self.reason}" if self.reason else ""
        return f"{done} with an error of at most {self.max_error:.2g} {unit}; stability is undecided{why}."


class Result:
    """The arrays of result.npz as attributes (`result.t`, `result.wrench`), the `summary` and the `scenario`."""

    def __init__(self, scenario: Scenario, summary: Summary, arrays: dict[str, np.ndarray]) -> None:
        self.scenario, self.summary, self.arrays = scenario, summary, arrays

    def __getattr__(self, name: str) -> np.ndarray:
        arrays = vars(self).get("arrays", {})
        if name not in arrays:
            raise AttributeError(f"this result has no array {name!r}; {choices(name, arrays)}")
        return arrays[name]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.arrays]

    def __repr__(self) -> str:
        return f"<Result: {self.summary.sentence()}>"

    def _repr_html_(self) -> str:
        from coop.views.report import notebook_html

        return notebook_html(self)

    @property
    def _has_target(self) -> bool:
        """In open loop with no reference given, the error is only the distance from the start."""
        return not (self.summary.open_loop and self.scenario.reference.type == "hold")

    def state(self, sample: int) -> State:
        """The team's state at a saved sample."""
        bent = {name: self.arrays[name][sample] for name in ("modes", "mode_rates") if name in self.arrays}
        if self.scenario.object is None:
            return State(self.q[sample], self.v[sample], **bent)
        rotation = pin.Quaternion(self.object_quaternion[sample].copy()).matrix()
        body = self.object_position[sample], rotation, self.object_twist[sample]
        return State(self.q[sample], self.v[sample], *body, **bent)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write result.npz, summary.json and scenario.toml. None replaces an older file until all three are whole."""
        path = files.make_folder(folder)
        if backup := backup_path(path):
            files.write_text(backup, files.read_text(path / "scenario.toml", files.MAX_TOML_BYTES))
        with (
            files.replacing(path / "summary.json") as summary,
            files.replacing(path / "scenario.toml") as scenario,
            files.replacing(path / "result.npz") as arrays,
        ):
            np.savez(arrays, allow_pickle=False, format_version=FORMAT_VERSION, **self.arrays)
            scenario.write_text(self.scenario.to_toml(), encoding="utf-8")
            summary.write_text(json.dumps(self.summary.to_dict(), indent=2, allow_nan=False) + "\n")
        return path


def backup_path(folder: Path) -> Path | None:
    """Where a scenario.toml that is no result's is copied before the resolved one takes its place."""
    if not (folder / "scenario.toml").is_file() or (folder / "summary.json").exists():
        return None
    names = (f"scenario.original{f'_{n}' * (n > 1)}.toml" for n in itertools.count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Read a folder that `coop run` or `Result.save` wrote."""
    path = Path(folder)
    if not (path / "summary.json").exists() and (path / "report.html").exists():
        raise InputError(f"{path}: holds no single run; to see a sweep or a comparison, open its report.html")
    text = files.read_text(path / "summary.json", 16 * files.MEGABYTE)
    try:
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format version is {stored['format_version']}, and needs a later release of coop")
        summary = Summary(**{item.name: stored[item.name] for item in dataclasses.fields(Summary)})
        with np.load(path / "result.npz") as archive:
            arrays = {name: archive[name] for name in archive.files if name != "format_version"}
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is not a whole result: {type(error).__name__}: {error}") from None
    return Result(load_scenario(path / "scenario.toml"), summary, arrays)
