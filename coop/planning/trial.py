"""The simulation that a timed motion must pass.

A law that lags or overshoots asks more than the timing does. So each part in which a limit is passed is slowed for as
long as that helps, and then quickened again by bisection.
"""

import atexit
import functools
import hashlib
import math
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop.formats import files
from coop.kernel.constants import INSTANT
from coop.planning.budget import WorkBudget
from coop.planning.failure import NoPlan
from coop.planning.job.request import Request
from coop.planning.job.timeline import CARRYING, Timeline, Timings, lay_out
from coop.planning.plan import MOTION, is_only_reported
from coop.result import Result
from coop.scenario.scenario import Scenario
from coop.studies.run import simulate
from coop.summary import NOTHING_TO_CHECK, Check

SLOWER_RUNS = 6  # at most
QUICKER_RUNS = 3
CLOSE = 1.1  # the ratio between a slowing that passes and one that fails, at which the bisection ends
LEAST_PATIENCE = 180.0  # s of CPU time that one simulation may take, if the time limit is less
NO_BETTER = 0.98  # slowing has not helped if it leaves more than this share of the excess

# Factors by which a motion that fails is slowed
UNMEASURED_CHECK = 1.3  # for a check that does not tell by how much it fails
OFF_TARGET = 1.5
SPARE = 1.01  # on top of what the checks ask
ESCALATION = 1.1  # on top of that, for each slower run that has failed already
MOST_AT_ONCE = 2.0


class PlanTrial(NamedTuple):
    slowing: dict[str, float]  # of each part that is slowed
    timeline: Timeline
    scenario: Scenario  # which follows it
    result: Result

    @property
    def failed(self) -> list[Check]:
        checks = self.result.summary.checks
        return [check for check in checks if not check.ok and not is_only_reported(check, self.scenario)]

    @property
    def miss(self) -> float:
        """The distance or the angle, whichever is larger, between the ends of the run and of the plan."""
        turn = np.linalg.norm(self.result.error[-1, 3:]) if self.scenario.object else 0.0
        return max(self.result.summary.final_error, float(turn))

    @property
    def off_target_by(self) -> float:
        """How far its error passes the target over the last tenth of the run, in m or rad. In open loop too."""
        summary = self.result.summary
        errors = (summary.late_error or 0.0, summary.late_angle_error or 0.0)
        return max(0.0, *(error - bound for error, bound in zip(errors, summary.target_bounds or ())))

    @property
    def fault(self) -> str | None:
        """Why it does not pass."""
        summary = self.result.summary
        failed = self.failed
        if summary.verdict == "unstable":
            return f"the loop is unstable, and {failed[0].sentence()}" if failed else "the loop is unstable"
        if failed:
            return self._in_part(failed[0].time) + failed[0].sentence()
        if summary.status != "completed":
            return f"{self._in_part(summary.end_time)}the run {summary.status} at t = {summary.end_time:.2f} s"
        if summary.feasible is None and summary.feasible_caveat != NOTHING_TO_CHECK:
            return f"it cannot be told whether every limit is kept, since {summary.feasible_caveat}"
        if self.off_target_by:
            return f"it is not on target: {summary.target_miss()}"
        return None

    def part_at(self, time: float) -> str:
        """An instant between two parts belongs to the earlier, and any after the end to the last."""
        parts = self.timeline.parts
        return next((part for part in parts if time <= part.end + INSTANT), parts[-1]).name

    def _in_part(self, time: float) -> str:
        return f"in the {self.part_at(time)}, " if len(self.timeline.parts) > 1 else ""

    def causes(self) -> dict[str, "_Cause"]:
        """By the name of each part that might pass if it were slower. None might if the loop itself is at fault."""
        summary = self.result.summary
        carrying = [part.name for part in self.timeline.parts if part.name in CARRYING]
        checks: dict[str, list[Check]] = {}
        for check in sorted(self.failed, key=lambda check: check.time):
            name = self.part_at(check.time)
            if name == "grasp":
                break  # nothing has moved the object yet, and what fails later follows from this
            checks.setdefault(carrying[-1] if name == "release" else name, []).append(check)
        if self.failed:
            return {name: _cause(own) for name, own in checks.items()}
        only_lags = summary.verdict != "unstable" and summary.status == "completed" and self.off_target_by
        return dict.fromkeys(carrying, _Cause(OFF_TARGET, self.off_target_by)) if only_lags else {}


class _Cause(NamedTuple):
    asked: float  # the slowing: the largest share of a limit that was used, which is enough for a speed's
    excess: float  # how badly the part fails; infinite if that cannot be measured, as for a pad that slips


def _cause(checks: list[Check]) -> _Cause:
    asked = max(check.used if check.used and check.used > 1 else UNMEASURED_CHECK for check in checks)
    excesses = [_excess(check) for check in checks]
    return _Cause(asked, max(excesses) if min(excesses) > 0 else math.inf)


def _excess(check: Check) -> float:
    """The share beyond a limit, or the depth of a collision."""
    if check.used is not None:
        return check.used - 1
    return -(check.clearance or 0.0)


@functools.cache
def _scratch() -> Path:
    """Where a motion lies until it is saved, since a scenario names it as a file."""
    folder = tempfile.mkdtemp(prefix="coop-plan-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _following(scenario: Scenario, timeline: Timeline) -> Scenario:
    content = timeline.motion.to_bytes()
    path = files.make_folder(_scratch() / hashlib.sha256(content).hexdigest()[:16]) / MOTION
    path.write_bytes(content)
    offsets = {key: list(getattr(scenario.reference, key)) for key in ("offset", "offset_rpy")}
    reference = {"type": "plan", "motion": str(path), **offsets}
    changes: dict[str, Any] = {"reference": reference} | timeline.changes
    if scenario.metrics and scenario.metrics.start >= changes["duration"]:
        changes["metrics"] = scenario.metrics.model_dump(exclude={"start", "end"}, exclude_defaults=True) or None
    return scenario.replace(changes)


def _simulate(scenario: Scenario, budget: WorkBudget) -> Result:
    began = time.process_time()
    limit = max(budget.limit, LEAST_PATIENCE)

    def report(share: float) -> None:
        budget.report(share)
        if share < 1 and time.process_time() > began + limit:
            raise NoPlan(
                f"its simulation under {scenario.controller.type} had got to t = {share * scenario.duration:.3g} s "
                f"after {limit:g} s; raise plan.time_limit beyond that, or give a law that jumps a controller.rate"
            )

    return simulate(scenario.replace({"simulation.judge": True}), progress=report)


def try_out(scenario: Scenario, timings: Timings, request: Request, budget: WorkBudget) -> tuple[PlanTrial, PlanTrial]:
    """The first trial; and the quickest that passes, or else the last."""

    def attempt(slowing: dict[str, float]) -> PlanTrial:
        budget.begin("Simulating the plan more slowly" if slowing else "Simulating the plan")
        timeline = lay_out(timings, request, slowing)
        planned = _following(scenario, timeline)
        return PlanTrial(slowing, timeline, planned, _simulate(planned, budget))

    first = attempt({})
    last = first
    failing: dict[str, float] = {}  # of each part, the largest slowing that is known to fail
    excesses: dict[str, list[float]] = {}  # by which it has failed, in turn
    for _ in range(SLOWER_RUNS):
        causes = last.causes() if last.fault else {}
        if not causes or any(_is_no_better(cause, excesses.get(name, [])) for name, cause in causes.items()):
            break
        slowing = dict(last.slowing)
        for name, cause in causes.items():
            failing[name] = slowing.get(name, 1.0)
            factor = SPARE * cause.asked * ESCALATION ** len(excesses.setdefault(name, []))
            slowing[name] = failing[name] * min(factor, MOST_AT_ONCE)
            excesses[name].append(cause.excess)
        last = attempt(slowing)
    if last.fault:
        return first, last

    for _ in range(QUICKER_RUNS):
        loose = [name for name, factor in last.slowing.items() if factor > CLOSE * failing[name]]
        if not loose:
            break
        middle = attempt(last.slowing | {name: math.sqrt(failing[name] * last.slowing[name]) for name in loose})
        if middle.fault:
            failing |= {name: middle.slowing[name] for name in set(loose) & set(middle.causes()) or loose}
        else:
            last = middle
    return first, last


def _is_no_better(cause: _Cause, before: list[float]) -> bool:
    """Whether to go slower did not help last time."""
    return bool(before) and NO_BETTER * before[-1] < cause.excess < math.inf
