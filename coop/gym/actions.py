"""From an action between −1 and 1 to a command.

By default a whole command of 1 stands for the coordinate's torque limit. With no limit, it stands for twice the torque
that holds the team still at the start, plus that for 10 m/s² or rad/s². For a position servo it is 1 m or rad from the
joint's start, and for a velocity servo 1 m/s or rad/s. A residual of 1 is a tenth of those.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coop.errors import InputError, choices
from coop.model.model import Model
from coop.model.parameters.drives import loaded_inertia
from coop.scenario.scenario import Scenario

KINDS = ("residual", "torque")
USUAL_RATE = 100.0  # Hz: of actions, if the law has no rate
BRISK = 10.0  # m/s² or rad/s²: what a motor with no known limit is taken to be able to give
RESIDUAL_SHARE = 0.1


def with_actions(scenario: Scenario, kind: str, rate: float | None) -> tuple[Scenario, float]:
    """The scenario that is run, and the rate of the actions."""
    if kind not in KINDS:
        raise InputError(f"action = {kind!r}: {choices(kind, KINDS)}")
    rate = (scenario.controller.rate or USUAL_RATE) if rate is None else rate
    if isinstance(rate, bool) or not (isinstance(rate, int | float | np.number) and 0 < rate <= 1e6):
        raise InputError(f"rate = {rate!r}: must be above 0, and at most 1e6 Hz")
    changes: dict[str, Any] = {"simulation.judge": False, "simulation.implicit": bool(scenario.simulation.implicit)}
    if kind == "torque":
        changes["controller.rate"] = float(rate)
    return scenario.replace(changes), float(rate)


def check_ticks(scenario: Scenario, rate: float) -> None:
    """A sampled law takes up an action only at a tick."""
    if (own := scenario.controller.rate) and abs(own / rate - max(round(own / rate), 1)) > 1e-9:
        raise InputError(f"controller.rate = {own:g} must be a whole multiple of the actions' rate, {rate:g} Hz")


@dataclass(frozen=True, eq=False)
class Commands:
    """from_start · the joints' start + scale · action"""

    from_start: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, model: Model, kind: str, scale: ArrayLike | None) -> "Commands":
        team = model.team
        drives = model.parameters.plant.drives
        n = len(model.actuators)
        by_position = drives.by_position if drives else np.zeros(n)
        from_start = by_position * (kind == "torque")
        if scale is None:
            full = np.where(np.isfinite(team.torque_limit), team.torque_limit, _enough(model))
            full = np.where(by_position + drives.by_velocity, 1.0, full) if drives else full
            return cls(from_start, full * (RESIDUAL_SHARE if kind == "residual" else 1.0))
        given = np.asarray(scale)
        if (
            given.dtype.kind not in "fiu"
            or given.shape not in ((), (n,))
            or not (np.isfinite(given) & (given >= 0)).all()
        ):
            raise InputError(f"action_scale = {scale!r}: needs one number or {n}, none of them negative")
        return cls(from_start, np.broadcast_to(given, n).astype(float))


def _enough(model: Model) -> np.ndarray:
    """Twice the torque that holds the team still, and that for a brisk acceleration."""
    team = model.team
    coupling = team.coupling()
    holding = coupling.gravity
    if team.bodies:
        holding = holding + coupling.jacobian.T @ np.linalg.pinv(coupling.grasp_matrix.T) @ coupling.object_gravity
    return 2 * np.abs(holding) + BRISK * np.concatenate([loaded_inertia(team, i) for i in range(len(team.robots))])
