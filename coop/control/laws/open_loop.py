"""Inputs that are given in advance."""

import functools
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from coop.control.believed_team import BelievedTeam
from coop.control.interface import Controller
from coop.control.observation import Observation
from coop.errors import InputError, located
from coop.formats.logs.series import TimeSeries, read_series
from coop.formats.logs.series_columns import Column
from coop.kernel.jit.memory import constant
from coop.kernel.math.polynomial import PiecewisePolynomial

EDGE = 1e-8  # s: a held input changes over this time, so that it is one function of t on both sides of a step
LONGEST_BRIDGE = 0.25  # s, over the lost frames of a logged input


def schedule(times: np.ndarray, values: np.ndarray, interpolation: str) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the piecewise linear input, and its values there."""
    if interpolation == "hold":
        times = np.column_stack([times - EDGE, times]).ravel()[1:]
        values = np.repeat(values, 2, axis=0)[:-1]
    changes = np.diff(values, axis=0).any(axis=1)
    kept = np.r_[True, changes] | np.r_[changes, False]
    return np.ascontiguousarray(times[kept]), np.ascontiguousarray(values[kept])


def _piecewise_linear(times: np.ndarray, values: np.ndarray) -> PiecewisePolynomial:
    """The kernel looks this up at each instant, as it does the reference."""
    times = np.append(times, times[-1] + 1.0)
    slopes = np.diff(values, axis=0, append=values[-1:]) / np.diff(times)[:, None]
    n = values.shape[1]
    return PiecewisePolynomial(
        breaks=constant(times),
        coefficients=constant(np.column_stack([slopes.ravel(), values.ravel()])),
        moving=constant(np.arange(n)),
        value=values[0].copy(),
        rate=np.zeros(n),
        acceleration=np.zeros(n),
    )


def _motor_constants(team: BelievedTeam) -> np.ndarray:
    return np.concatenate([robot.drives("motor_constant", 1.0) for robot in team.robots])


def read_inputs(team: BelievedTeam, file: str, interpolation: str) -> TimeSeries:
    short = [name.partition("/")[2] for name in team.joint_names]
    columns = []
    for number, (name, own) in enumerate(zip(team.joint_names, short), 1):
        headings = [f"u{number}", name]
        if short.count(own) == 1:
            headings.append(own)
        columns.append(Column(tuple(headings), "input"))
    read = functools.partial(read_series, Path(file), columns, between=interpolation, longest_bridge=LONGEST_BRIDGE)
    with located("controller.file"):
        variant = (*columns, interpolation)
        table = team.resources.get(file, read, variant)
        for source, factor in zip(table.sources, _motor_constants(team)):
            if source.endswith("/effort") and factor != 1:
                raise InputError(
                    f"{file}: {source} is a torque or a force, but that joint's input is multiplied by its "
                    f"motor_constant of {factor:g}; give a table of the motor's inputs, or set the constant to 1"
                )
    return table


class OpenLoop(Controller):
    """No feedback: constant inputs, or inputs from a table.

        τ = motor_constant · (inputs + the table's u(t))

    So they are volts for a robot whose file gives motor constants, and otherwise torques and forces. The table's time
    counts from its first row, and its last row is held. Nothing is tracked, so no error ends the run by default.
    """

    reads_wrench = False
    recorded: ClassVar[tuple[np.ndarray, np.ndarray] | None] = None  # a `schedule`, in the place of a file

    inputs: np.ndarray = 0.0  # type: ignore[assignment]
    file: str | None = None
    interpolation: Literal["hold", "linear"] = "hold"

    def setup(self, s: Observation) -> None:
        n = len(s.q)
        given = np.ravel(self.inputs)
        if np.ndim(self.inputs) > 1 or (np.ndim(self.inputs) and len(given) not in (n, n / len(s.team.robots))):
            names = ", ".join(s.team.joint_names)
            raise InputError(f"controller.inputs = {given.tolist()}: needs one number, or {n} ({names})")
        times = np.zeros(1)
        values = np.zeros((1, n))
        if self.file is not None:
            table = read_inputs(s.team, self.file, self.interpolation)
            times = table.times - table.times[0]
            values = table.values
        self.inputs = np.resize(given, n).astype(float)
        self.corners, rows = self.recorded or schedule(times, values, self.interpolation)
        self.constants: np.ndarray = _motor_constants(s.team)
        s.context.schedule = _piecewise_linear(self.corners, rows)
        s.context.scheduled = True

    def torque(self, s: Observation) -> np.ndarray:
        return self.constants * (self.inputs + s.context.schedule.value)
