"""A Plan, and its files. docs/planning.md describes them."""

import dataclasses
import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from coop import as_run, folders
from coop.model.team import Team
from coop.planning.grasp_choice import GraspChoice
from coop.planning.tight_places import PlanClearances, clearances_of
from coop.planning.timing.timing import Binding, peak_jerk
from coop.reference.planned_motion import PlannedMotion
from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.summary import Check
from coop.wording import joint_unit

FORMAT_VERSION = 1
SCENARIO = "planned.toml"
MOTION = "motion.npz"
SUMMARY = "plan.json"


def is_only_reported(check: Check, scenario: Scenario) -> bool:
    """The cone of a grasp that cannot slip is no limit of a plan."""
    return check.kind == "friction" and scenario.grasps[check.subject].type != "friction"


class Part(NamedTuple):
    """A stretch of a plan, such as its approach or its carry. The times are in seconds."""

    name: str
    start: float
    end: float


@dataclass(eq=False, repr=False)
class Plan:
    """What `coop.plan` gives. If it is `found`, `scenario` follows it; otherwise that is the scenario as given."""

    scenario: Scenario
    trajectory: PlannedMotion | None = None
    binding: list[Binding] = field(default_factory=list)  # which limit sets the pace when
    parts: list[Part] = field(default_factory=list)
    result: Result | None = None  # of the last simulation, even one that failed
    reason: str | None = None  # why there is no plan
    choice: GraspChoice | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    given: Scenario = field(init=False)  # the scenario that was to be planned

    def __post_init__(self) -> None:
        self.given = self.scenario

    @property
    def found(self) -> bool:
        """Whether there is a motion whose simulation keeps every limit."""
        return self.trajectory is not None

    @property
    def duration(self) -> float | None:
        """Of the motion, in seconds. Its scenario runs a little longer."""
        return self.trajectory.duration if self.trajectory else None

    @property
    def clearance(self) -> float | None:
        """The least distance from an obstacle in the simulation, in m. None if there is no obstacle or simulation."""
        if self.result is None:
            return None
        names = [obstacle.name for obstacle in self.scenario.obstacles or ()]
        checks = [check for check in self.result.summary.checks if check.is_with_any(names)]
        return min((check.clearance for check in checks if check.clearance is not None), default=None)

    @functools.cached_property
    def clearances(self) -> PlanClearances | None:
        """Where its simulation is nearest to the obstacles. None if there is no plan, or no obstacle is near."""
        if self.trajectory is None or self.result is None:
            return None
        return clearances_of(self.result, self.trajectory)

    @property
    def peak_jerk(self) -> float | None:
        """Of the object, in m/s³; with no object, of the joints together."""
        if self.trajectory is None:
            return None
        motion = self.trajectory
        acceleration = motion.joints[2] if motion.pose is None else motion.pose[2, :, :3]
        return peak_jerk(motion.t, acceleration)

    @property
    def jerk_unit(self) -> str:
        return "m/s³" if self.scenario.object else joint_unit(Team(self.scenario).sliding, "m/s³")

    def binding_times(self) -> dict[tuple[str, str], float]:
        """For how long each kind and subject binds, the longest first."""
        times: dict[tuple[str, str], float] = {}
        for start, end, kind, subject in self.binding:
            times[kind, subject] = times.get((kind, subject), 0.0) + end - start
        return dict(sorted(times.items(), key=lambda entry: -entry[1]))

    def sentence(self) -> str:
        """The outcome in words."""
        if self.trajectory is None:
            return f"No plan: {self.reason}."
        but = ""
        if self.result and self.result.summary.feasible is False:
            but = " but the friction of a grasp that cannot slip"
        return f"Found a plan of {self.duration:.2f} s, whose simulation keeps every limit{but}."

    def __repr__(self) -> str:
        return f"<Plan: {self.sentence()}>"

    def to_dict(self) -> dict[str, Any]:
        keys = ("found", "duration", "reason", "clearance", "peak_jerk", "notes", "warnings")
        least = self.clearances.least if self.clearances else None
        on_the_way = self.clearances.on_the_way if self.clearances else None
        return {
            "format_version": FORMAT_VERSION,
            **{key: getattr(self, key) for key in keys},
            "binding": [entry._asdict() for entry in self.binding],
            "parts": [part._asdict() for part in self.parts],
            "choice": dataclasses.asdict(self.choice) if self.choice else None,
            "tightest": least._asdict() if least else None,
            "tightest_on_the_way": on_the_way._asdict() if on_the_way else None,
        }

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write plan.json; planned.toml and motion.npz if it is found; and the result of its simulation.

        An earlier plan is removed if there is none now, unless that is the scenario which was to be planned.

        Args:
            folder: Where to write. It is made if need be.

        Returns:
            The folder's path.

        Raises:
            InputError: The folder holds another kind of result, or a file of yours under one of those names.
        """
        with as_run.replacing(folder, folders.PLAN, self.scenario) as out:
            if self.trajectory is not None:
                data = self.scenario.to_dict()
                data["reference"]["motion"] = MOTION
                out.scratch(MOTION).write_bytes(self.trajectory.to_bytes())
                out.write_text(SCENARIO, as_run.toml_beside(data, self.scenario, out))
            if self.result is not None:
                self.result.write_into(out)
            out.write_json(SUMMARY, self.to_dict())
        return Path(folder)
