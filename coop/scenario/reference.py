"""The tables that say how the object should move."""

import copy
import itertools
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from coop.formats.validation import (
    Angles,
    NotNegative,
    Number,
    Positive,
    Section,
    Vector,
    length,
)
from coop.scenario.fields import ORIGIN, Formula, Formulas, Typed, three_formulas

MAX_VIAS = 100


class ReferenceSpec(Typed):
    keys_of: ClassVar = {
        "joints": ("polynomials", "formulas", "until"),
        "formula": ("position", "rpy"),
        "waypoints": ("times", "positions", "rpy"),
        "table": ("file", "topic", "smoothing", "relative"),
        "plan": ("motion",),
    }
    required: ClassVar = ("times", "positions", "file", "motion")
    type: Literal["hold", "joints", "formula", "waypoints", "table", "plan"] = "hold"
    polynomials: dict[str, Annotated[list[Number], Field(min_length=1, max_length=40)]] | None = None
    formulas: dict[str, Formula] | None = None
    until: Positive | None = None
    position: Formulas | None = None
    times: Annotated[list[NotNegative], Field(min_length=1)] | None = None
    positions: list[Vector] | None = None
    rpy: list[Angles] | None = None
    file: str | None = None
    topic: str | None = None
    smoothing: NotNegative | None = None
    relative: bool | None = None
    motion: str | None = None
    offset: Vector = ORIGIN
    offset_rpy: Angles = ORIGIN

    @field_validator("rpy", mode="wrap")
    @classmethod
    def _read_rpy(cls, value: Any, rows: Any, info: ValidationInfo) -> Any:
        """A row for each waypoint, or three formulas."""
        return three_formulas(value) if info.data.get("type") == "formula" and value is not None else rows(value)

    @field_serializer("rpy")
    def _write_rpy(self, value: Any) -> Any:
        return copy.deepcopy(value)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "joints" and self.polynomials is None and self.formulas is None:
            raise ValueError("type = 'joints' needs the key polynomials, or formulas")
        if self.type == "formula" and self.position is None and self.rpy is None:
            raise ValueError("type = 'formula' needs the key position, or rpy")
        if self.formulas and self.until:
            raise ValueError("until is for polynomials alone; to stop a formula, write min(t, 2) for its t")
        if self.times is not None:
            if any(later - earlier < 1e-6 for earlier, later in itertools.pairwise(self.times)):
                raise ValueError(f"times = {self.times} must increase, by at least 1e-6 s each")
            for key, rows in (("positions", self.positions), ("rpy", self.rpy)):
                if rows is not None and len(rows) != len(self.times):
                    raise ValueError(f"{key} has {len(rows)} rows, but needs one for each of {len(self.times)} times")
        return self


class ViaSpec(Section):
    """A pose that the object's frame must pass on the way to its goal."""

    position: Vector
    rpy: Angles | None = None  # by default, any


class GoalSpec(Section):
    """Where `coop plan` must bring the object's frame, in the world."""

    position: Vector
    rpy: Angles | None = None  # by default, as at the start
    via: Annotated[list[ViaSpec], Field(max_length=MAX_VIAS)] | None = None


class GraspPoint(Section):
    """A place where an arm may hold the object. Without `rpy`, the arm's own `grasp.rpy` holds."""

    position: Vector
    rpy: Angles | None = None


class PlanSpec(Section):
    """The settings of `coop plan`. docs/planning.md describes them."""

    seed: Annotated[int, Field(ge=0)] = 0
    time_limit: Annotated[float, Field(gt=0, le=1e6)] = 60.0
    clearance: Annotated[float, Field(ge=0, le=100)] = 0.05
    margin: Annotated[float, Field(ge=0, le=0.99)] = 0.02
    jerk_limit: Annotated[float, Field(ge=1e-3, le=1e9)] | None = None
    bounds: Annotated[list[Number], length(4, "least x, least y, most x, most y")] | None = None
    grasps: dict[str, Annotated[list[GraspPoint], Field(min_length=1)]] | None = None
    postures: Annotated[int, Field(ge=0, le=1000)] = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bounds and not (self.bounds[0] < self.bounds[2] and self.bounds[1] < self.bounds[3]):
            raise ValueError(f"bounds = {self.bounds}: must be the least x and y, and then the most x and y")
        return self
