"""A robot's experiments: read from logs, or simulated.

An angle with no unit that goes beyond 2π may be in degrees. It is refused if it steps by over π in a way that no wrap
explains. It gets a warning if it moves faster than 30 rad/s, goes twice as far as the joint's limit, or fits poorly.
"""

import csv
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from coop.errors import InputError, located
from coop.estimation.problem import ESTIMATE, ProblemSpec
from coop.estimation.replay import Replay
from coop.formats.files import spreadsheet_text
from coop.formats.logs.samples import ONE_TURN
from coop.formats.logs.series import TimeSeries, read_series
from coop.formats.logs.series_columns import Column
from coop.robot.robot import RobotModel
from coop.scenario.scenario import Scenario

LEAST_ROWS = 5
FAST = 30.0  # rad/s, which is more than an arm's joint keeps up
USUAL = 0.9  # the quantile of a joint's speeds that it counts as keeping up
LEAP = 1.0  # rad: a step between samples that a wrap of the encoder does not explain


@dataclass(frozen=True, eq=False)
class RobotLog:
    """One experiment, in SI units."""

    name: str
    t: np.ndarray  # from zero
    inputs: np.ndarray  # at each time
    observed: np.ndarray  # whether there are measurements at each time
    measured: np.ndarray  # at those times
    start: np.ndarray  # q and v; NaN where it is to be estimated
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # worth saying only if the fit is poor


class ColumnMap:
    """Which column holds what. `driven` are the joints with an input, and `seen` the measured entries of (q, v)."""

    def __init__(self, problem: ProblemSpec, robot: RobotModel) -> None:
        spec = problem.columns
        n = robot.size
        inputs = spec.inputs or [f"u{j + 1}" for j in range(n)]
        positions = spec.positions or [f"q{j + 1}" for j in range(n)]
        velocities = spec.velocities or [""] * n
        for key, names in (("inputs", inputs), ("positions", positions), ("velocities", velocities)):
            if len(names) != n:
                raise InputError(f'columns.{key} = {names}: needs {n} names ({", ".join(robot.names)}); "" is none')
        states = positions + velocities
        self.driven = [j for j, name in enumerate(inputs) if name]
        self.seen = [j for j, name in enumerate(states) if name]
        if not self.seen:
            raise InputError("columns: names no position and no velocity, so there is nothing to fit")

        kinds = ["length" if sliding else "angle" for sliding in robot.sliding]
        kinds += [f"{kind}/s" for kind in kinds]
        self.columns = []
        for j in self.driven:
            joint = "" if spec.inputs else robot.joints[j].name
            self.columns.append(Column((inputs[j],), "input", joint=joint))
        for j in self.seen:
            joint = "" if spec.positions or j >= n else robot.joints[j].name
            self.columns.append(Column((states[j],), kinds[j], joint=joint))
        self.units = [kind.replace("length", "m").replace("angle", "rad") for kind in kinds]
        self.outputs = [(states[j], self.units[j]) for j in self.seen]


def _start(robot: RobotModel, q: Any, v: Any) -> np.ndarray:
    """q and then v, with NaN where they are to be estimated."""
    parts = (("q", q), ("v", v))
    return np.concatenate([robot.per_joint(key, np.nan if value == ESTIMATE else value) for key, value in parts])


def _check_efforts(series: TimeSeries, robot: RobotModel, layout: ColumnMap) -> None:
    for column, source, constant in zip(layout.columns, series.sources, robot.drives("motor_constant")[layout.driven]):
        if column.joint and source.endswith(("/effort", "/eff")) and constant != 1:
            raise InputError(
                f"{source} should be a torque or a force, but that joint's input is multiplied by its motor_constant "
                f"of {constant:g}; if it does hold the motor's input, name it in columns.inputs"
            )


def _read_outputs(series: TimeSeries, robot: RobotModel, layout: ColumnMap) -> tuple[np.ndarray, list[str], list[str]]:
    """The measurements, with angles unwrapped; notes of columns that look like degrees; and of those that may be."""
    first = len(layout.driven)
    measured = series.values[series.observed, first:]
    times = series.times[series.observed]
    lines = np.array(series.lines)[series.observed]
    likely = []
    possible = []
    for k, (joint, (_, unit)) in enumerate(zip(layout.seen, layout.outputs)):
        values = measured[:, k]
        name = series.sources[first + k]
        unitless = series.unitless[first + k]
        degrees = unit.replace("rad", "deg")
        advice = f"this looks like degrees; call the column '{name} ({degrees})', or '{name} ({unit})' if it is not"
        note = f"{name} runs from {values.min():.4g} to {values.max():.4g}: {advice}"
        peak = float(np.abs(values).max())
        if unit == "rad/s" and unitless and peak > FAST:
            likely.append(note)
        if unit != "rad":
            continue

        unwrapped = np.unwrap(values)  # an encoder may count within one turn
        leaps = (np.abs(np.diff(values)) > np.pi) & (np.abs(np.diff(unwrapped)) > LEAP)
        if np.ptp(values) < ONE_TURN or not leaps.any():
            values[:] = unwrapped
        elif unitless:
            row = int(leaps.argmax()) + 1
            raise InputError(f"row {lines[row]}: {name} steps by {values[row] - values[row - 1]:.3g}: {advice}")

        if unitless and peak > ONE_TURN:
            is_fast = np.quantile(np.abs(np.diff(values) / np.diff(times)), USUAL) > FAST
            if is_fast or peak > 2 * max(-robot.lower[joint], robot.upper[joint]):
                likely.append(note)
            else:
                possible.append(note)
    return measured, likely, possible


def read_logs(problem: ProblemSpec, robot: RobotModel, layout: ColumnMap) -> list[RobotLog]:
    file_names = [spec.paths[0].name for spec in problem.experiments]
    logs = []
    for number, (spec, file_name) in enumerate(zip(problem.experiments, file_names), 1):
        series = read_series(
            spec.paths, layout.columns, problem.columns.time, LEAST_ROWS, problem.interpolation, problem.max_gap or 0
        )
        with located(spec.paths[0]):
            series.refuse_gaps(problem.max_gap)
            _check_efforts(series, robot, layout)
            measured, likely, possible = _read_outputs(series, robot, layout)
        inputs = np.zeros((len(series.times), robot.size))
        inputs[:, layout.driven] = series.values[:, : len(layout.driven)]

        q = problem.start.q if spec.q is None else spec.q
        v = problem.start.v if spec.v is None else spec.v
        with located(f"{problem.source}: the start of {file_name}"):
            start = _start(robot, q, v)
        name = f"{file_name} ({number})" if file_names.count(file_name) > 1 else file_name
        notes = tuple(f"{name}: {note}" for note in likely + series.notes)
        doubts = tuple(f"{name}: {note}" for note in possible)
        t = series.times - series.times[0]
        logs.append(RobotLog(name, t, inputs, series.observed, measured, start, notes, doubts))
    return logs


def resting_state(robot: RobotModel) -> np.ndarray:
    """q and then v, at rest in the robot's start pose."""
    return np.r_[robot.start, np.zeros(robot.size)]


def simulate_logs(problem: ProblemSpec, scenario: Scenario, robot: RobotModel, layout: ColumnMap) -> list[RobotLog]:
    """The robot as its file has it, with white noise on each output."""
    random = np.random.default_rng(problem.seed)
    logs = []
    for i, spec in enumerate(problem.simulated):
        t = spec.step * np.arange(round(spec.duration / spec.step) + 1)
        with located(f"{problem.source}: simulated[{i}]"):
            start = _start(robot, problem.start.q, problem.start.v)
            inputs = np.zeros((len(t), robot.size))
            inputs[:, layout.driven] = robot.per_joint("inputs", spec.inputs)[layout.driven]
            q, v = np.split(np.where(np.isnan(start), resting_state(robot), start), 2)
            outputs = Replay(scenario, t, inputs, "hold").run(robot, q, v)[:, layout.seen]
            if np.isnan(outputs).any():
                raise InputError("under these inputs the motion runs away")
        measured = random.normal(outputs, spec.noise)
        logs.append(RobotLog(f"simulated_{i + 1}.csv", t, inputs, np.ones(len(t), bool), measured, start))
    return logs


def to_csv(log: RobotLog, problem: ProblemSpec, layout: ColumnMap) -> str:
    text = io.StringIO()
    header = [problem.columns.time or "t", *(column.names[0] for column in layout.columns)]
    rows = np.column_stack([log.t.round(9), log.inputs[:, layout.driven], log.measured]).tolist()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([map(spreadsheet_text, header), *rows])
    return text.getvalue()
