"""Running the points of a batch in one process."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from coop.analysis.feasibility.assessment import MOST_SAMPLES, Feasibility, judge_feasibility
from coop.analysis.verdict.judge import job_to_judge, judge
from coop.analysis.verdict.outcome import Verdict
from coop.errors import CoopError
from coop.geometry.meshes import packed_meshes
from coop.model.contact.collision_scene import CollisionScene
from coop.model.model import Model, build
from coop.model.parameters.parameters import Parameters
from coop.scenario.scenario import Scenario
from coop.simulation.lanes.group import lane_width
from coop.simulation.lanes.shelves import why_singly
from coop.simulation.simulator import Simulator
from coop.simulation.together import advance_together
from coop.studies.rows.row import Changes, Row, failure, row_of
from coop.studies.run import scene_to_check, simulate, status_of, summarise

MOST_MODELS = 2  # that are kept
CURVE_POINTS = 200

Task = tuple[int, Changes]  # a point, with a number by which its row is known


@dataclasses.dataclass(frozen=True)
class Wanted:
    """What a row is to hold. By default, the verdicts and metrics that `coop run` gives."""

    curves: bool = False  # of its error, and of the error's response to the judge's disturbance
    result: bool = False  # the whole Result, and nothing else


@dataclasses.dataclass(eq=False)
class _Stock:
    """A Model, and its Simulators that are not in use."""

    model: Model
    latest: tuple[Scenario, Parameters]  # of the last point. Points that share a plant and a start are reset sooner
    idle: list[Simulator] = dataclasses.field(default_factory=list)

    def simulator_for(self, scenario: Scenario) -> Simulator | None:
        """One that is ready to run the scenario. None unless that differs from the Model's only in its Parameters."""
        saving = _is_saved(scenario)
        self.idle = [simulator for simulator in self.idle if simulator.run.saving == saving]
        parameters = self.model.with_gains_of(scenario, *self.latest) or self.model.parameters_for(scenario)
        if parameters is None:
            return None
        self.latest = scenario, parameters
        if self.idle:
            simulator = self.idle.pop()  # so that one whose reset fails is not used again
            simulator.reset(parameters)
            return simulator
        return self.new_simulator(parameters, saving)

    def new_simulator(self, parameters: Parameters, saving: bool) -> Simulator:
        return Simulator(dataclasses.replace(self.model, parameters=parameters), saving=saving)


class PointRunner:
    """A point is one run. Its row holds the numbers that `coop run` gives for it, from the very same steps.

    `progress` follows each run that gives a whole Result.
    """

    def __init__(self, base: Scenario, wanted: Wanted, progress: Callable[[float], None] | None = None) -> None:
        self.base = base
        self.wanted = wanted
        self.width = 1 if wanted.result else lane_width()  # so many points can take their steps at once
        self._progress = progress
        self._stocks: list[_Stock] = []  # the latest to be used first
        self._scene_key: tuple[Any, ...] = ()
        self._scene: CollisionScene | None = None

    def run_all(self, tasks: Iterable[Task]) -> Iterator[tuple[int, Row]]:
        """Each point's number and row, in any order. Whatever goes wrong in a point becomes its row's reason."""
        if self.wanted.result:
            rows = ((index, self._whole_result(changes)) for index, changes in tasks)
        else:
            rows = advance_together(itertools.starmap(self._run_point, tasks), self.width)
        with contextlib.closing(rows):
            while finished := self._next_of(rows):
                yield finished

    def _next_of(self, rows: Iterator[tuple[int, Row]]) -> tuple[int, Row] | None:
        with packed_meshes(self.base.origin.resources):
            return next(rows, None)

    def _failure(self, error: Exception) -> Row:
        if isinstance(error, CoopError):
            return failure(self.base.origin.localised(str(error)))
        return failure(f"{type(error).__name__}: {error}")

    def _whole_result(self, changes: Changes) -> Row:
        try:
            result = simulate(self.base.replace(changes), progress=self._progress)
        except Exception as error:
            return self._failure(error)
        return {"status": result.summary.status, "result": result}

    async def _run_point(self, index: int, changes: Changes) -> tuple[int, Row]:
        try:
            scenario = self.base.replace(changes)
            with self._simulator_for(scenario) as simulator:
                verdict = await judge(job_to_judge(simulator), with_response=self.wanted.curves)
                return index, self._row(simulator, scenario, verdict)
        except Exception as error:
            return index, self._failure(error)

    @contextlib.contextmanager
    def _simulator_for(self, scenario: Scenario) -> Iterator[Simulator]:
        """One that is ready to run it, and that later points may use if this one has not failed."""
        for stock in self._stocks:
            if simulator := stock.simulator_for(scenario):
                break
        else:
            model = build(scenario)
            stock = _Stock(model, (scenario, model.parameters))
            simulator = stock.new_simulator(model.parameters, _is_saved(scenario))
        others = (other for other in self._stocks if other is not stock)
        self._stocks = [stock, *others][:MOST_MODELS]
        yield simulator
        stock.idle.append(simulator)

    def _scene_of(self, simulator: Simulator, scenario: Scenario) -> CollisionScene | None:
        """Points that share a Model may still differ in the object's shape."""
        key = simulator.model.team, scenario.object, scenario.plant.contact, scenario.simulation.judge
        if key != self._scene_key:
            self._scene = scene_to_check(simulator.model.team.reweighed(scenario))
            self._scene_key = key
        return self._scene

    def _row(self, simulator: Simulator, scenario: Scenario, verdict: Verdict) -> Row:
        scene = self._scene_of(simulator, scenario)
        feasibility = _feasibility(simulator, status_of(verdict), scene)
        row = row_of(summarise(simulator, verdict, feasibility))
        caveats = list(scene.omissions) if scene else []
        if feasibility.feasible is None:
            caveats.append(f"feasibility is undecided, since {feasibility.feasible_caveat}")
        if not feasibility.checks:
            row["unchecked"] = True
        if caveats:
            row["caveats"] = caveats
        if simulator.parameters.warnings:
            row["warnings"] = simulator.parameters.warnings  # about its input
        if self.width > 1 and (reason := why_singly(simulator.loop)):
            row["singly"] = reason
        if self.wanted.curves:
            trace = simulator.trace()
            row["curve"] = _envelope(trace.t, np.linalg.norm(trace.error, axis=1))
            if verdict.response is not None:
                row["response"] = _envelope(*verdict.response)
        return row


def _is_saved(scenario: Scenario) -> bool:
    """Whether a point keeps its samples, for the checks."""
    return scenario.duration / scenario.simulation.output_step <= MOST_SAMPLES


def _feasibility(simulator: Simulator, status: str, scene: CollisionScene | None) -> Feasibility:
    """The quick search finds any one collision, and no clearance. Where that could change a row, the full one runs."""
    found = judge_feasibility(simulator, status, scene, quick=True)
    if not found.checks or any(check.kind == "collision" and not check.ok for check in found.checks):
        return judge_feasibility(simulator, status, scene)
    return found


def _envelope(t: np.ndarray, size: np.ndarray) -> list[list[float]]:
    """At most CURVE_POINTS of the times, and from each the largest size until the next."""
    finite = np.isfinite(size)
    t = t[finite]
    size = size[finite]
    if not len(t):
        return [[], []]
    starts = np.arange(0, len(t), math.ceil(len(t) / CURVE_POINTS))
    return [t[starts].tolist(), np.maximum.reduceat(size, starts).tolist()]
