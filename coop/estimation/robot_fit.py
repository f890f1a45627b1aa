"""A robot's parameters, by the error between its measured motion and the compiled plant's.

If a fit ends more than 5 % off, it is tried again, first on the beginning of each experiment and then on ever more of
it. If the model misses half of an output, the fit has failed.
"""

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable

import numpy as np

from coop.errors import InputError, located
from coop.estimation import parameters
from coop.estimation.identification import Identification, fits_of
from coop.estimation.parameters import SHORTEST_SCALE, Unknown
from coop.estimation.problem import ProblemSpec
from coop.estimation.replay import Replay
from coop.estimation.robot_logs import ColumnMap, RobotLog, read_logs, resting_state, simulate_logs, to_csv
from coop.estimation.solver import Experiment, solve
from coop.estimation.uncertainty import Uncertainty, assess
from coop.model.dynamics import robot_alone
from coop.model.team import Team
from coop.robot.readers.amendment import amend
from coop.robot.readers.formats import Unfolded, unfold
from coop.robot.robot import RobotModel
from coop.scenario.scenario import Scenario

OPENING = 9  # samples, through which a parabola gives the guess of a start state


def _on_fixed_base(problem: ProblemSpec) -> tuple[Scenario, RobotModel]:
    """The robot on a fixed base, in open loop."""
    keys = {key: getattr(problem, key) for key in ("tool", "packages", "xacro_args") if getattr(problem, key)}
    scenario = robot_alone(str(problem.robot), keys).replace({"controller.type": "open_loop"})
    scenario.with_origin(dataclasses.replace(scenario.origin, name=problem.source))
    team = Team(scenario)
    if team.beam_names:
        raise InputError(f"{problem.source}: only rigid robots can be fitted; give the robot's beams modes = 0")
    return scenario, team.robots[0]


def _possible(robot: RobotModel, logs: list[RobotLog]) -> list[Unknown]:
    """Every parameter that could be freed, with a natural size that suits this robot and these inputs."""
    links = robot.links.values()
    offsets = [float(np.linalg.norm(joint.placement[:3, 3])) for joint in robot.description.chain(robot.tool)]
    length = max(*offsets, SHORTEST_SCALE)
    heaviest = max(link.mass for link in links)
    mass = heaviest / 2 if heaviest else 1.0
    inertias = np.diag(robot.mass_matrix(robot.start))
    largest_inputs = np.max([np.abs(log.inputs).max(axis=0) for log in logs], axis=0)
    efforts = largest_inputs * np.abs(robot.drives("motor_constant"))
    unknowns = [unknown for link in links for unknown in parameters.body_unknowns(link, mass, length)]
    for joint, sliding, inertia, effort in zip(robot.joints, robot.sliding, inertias, np.maximum(efforts, inertias)):
        unknowns += parameters.drive_unknowns(joint.name, joint.drive, sliding, inertia, effort)
    return unknowns


def _start_unknowns(log: RobotLog, robot: RobotModel, layout: ColumnMap) -> list[Unknown]:
    """The entries of the log's initial state that are to be estimated. Its first samples give only their guesses."""
    guess = resting_state(robot)
    _, slopes, values = np.polyfit(log.t[log.observed][:OPENING], log.measured[:OPENING], 2)
    for entry, value, slope in zip(layout.seen, values, slopes):
        guess[entry] = value
        if entry < robot.size:  # a position, which guesses its velocity unless a later column measures that
            guess[entry + robot.size] = slope
    names = [f"{log.name}: {joint}.{key}" for key in "qv" for joint in robot.names]
    return [Unknown(names[j], layout.units[j], guess[j], 1.0) for j in np.flatnonzero(np.isnan(log.start))]


def _fitted_robot(source: Unfolded, links: dict, joints: dict) -> dict:
    """It extends the robot's original file, and takes in the changes of any file between the two."""
    content = {
        "format_version": 1,
        "extends": source.model,
        "packages": source.packages,
        "xacro_args": source.xacro_args,
    }
    tables: dict[str, dict] = {"links": {}, "joints": {}}
    layers = [changes for _, changes in source.layers]
    for changes in [*layers, {"links": links, "joints": joints}]:
        for key, table in tables.items():
            for name, fields in changes.get(key, {}).items():
                table[name] = table.get(name, {}) | fields
    return {key: value for key, value in (content | tables).items() if value}


class _RobotFamily:
    """The robot for any values of its `free` parameters, which are the first of a fit's unknowns."""

    def __init__(self, robot: RobotModel, free: list[Unknown]) -> None:
        self._robot = robot
        self._names = [unknown.name for unknown in free]
        self._rebuilt = functools.lru_cache(maxsize=4)(self._rebuild)

    def tables(self, values: Iterable[float]) -> tuple[dict, dict]:
        """The `links` and the `joints` of a file that extends the robot."""
        return parameters.as_tables(dict(zip(self._names, values)), self._robot.links)

    def _rebuild(self, values: tuple[float, ...]) -> RobotModel:
        return self._robot.refitted(amend(self._robot.description, *self.tables(values)))

    def robot(self, values: np.ndarray) -> RobotModel:
        return self._rebuilt(tuple(values[: len(self._names)]))


def _predictor(
    family: _RobotFamily, replay: Replay, log: RobotLog, layout: ColumnMap, start_places: list[int]
) -> Callable[[np.ndarray], np.ndarray]:
    """From all the unknowns to this log's outputs. Those at `start_places` are of its initial state."""

    def predict(values: np.ndarray) -> np.ndarray:
        start = log.start.copy()
        start[np.isnan(start)] = values[start_places]
        q, v = np.split(start, 2)
        states = replay.run(family.robot(values), q, v)
        return states[log.observed][:, layout.seen]

    return predict


def _warnings(
    fitted: RobotModel, fitted_links: Collection[str], logs: list[RobotLog], uncertainty: Uncertainty
) -> list[str]:
    has_negative_inertia = any(np.linalg.eigvalsh(fitted.links[name].inertia)[0] < 0 for name in fitted_links)
    warnings: list[str] = []
    for log in logs:
        warnings += log.notes
        if uncertainty.poor or has_negative_inertia:
            warnings += log.doubts
    warnings += uncertainty.warnings
    for name in fitted_links:
        warnings += parameters.unphysical(fitted.links[name], uncertainty.estimates)
    if rubbing := [name for name, friction in zip(fitted.names, fitted.drives("file_friction")) if friction]:
        warnings.append(
            f"the fit leaves out the dry friction that the file gives {', '.join(rubbing)}; "
            f"to fit that too, list {rubbing[0]}.coulomb_friction among the parameters"
        )
    try:
        fitted.check_mass_matrix(fitted.start)
    except InputError as error:
        warnings.append(f"the estimates are not physical, and the fitted robot will not run: {error}")
    return warnings


def fit_robot(problem: ProblemSpec, progress: Callable[[float], None] | None) -> Identification:
    scenario, robot = _on_fixed_base(problem)
    with located(problem.source):
        layout = ColumnMap(problem, robot)
    if problem.experiments:
        logs = read_logs(problem, robot, layout)
        simulated_files = {}
    else:
        logs = simulate_logs(problem, scenario, robot, layout)
        simulated_files = {log.name: to_csv(log, problem, layout) for log in logs}
    with located(problem.source):
        free = parameters.choose(problem.parameters, _possible(robot, logs), {"payload": f"{robot.tool}.mass"})
    family = _RobotFamily(robot, free)

    unknowns = [dataclasses.replace(unknown, name=spec.name) for unknown, spec in zip(free, problem.parameters)]
    experiments = []
    for log in logs:
        starts = _start_unknowns(log, robot, layout)
        start_places = list(range(len(unknowns), len(unknowns) + len(starts)))
        unknowns += starts
        replay = Replay(scenario, log.t, log.inputs, problem.interpolation)
        predict = _predictor(family, replay, log, layout, start_places)
        uses = [*range(len(free)), *start_places]
        experiments.append(Experiment(log.name, log.t[log.observed], log.measured, predict, uses))
    with located(problem.source):
        solution = solve(unknowns, experiments, progress)
    uncertainty = assess(unknowns, experiments, solution, layout.outputs)

    links, joints = family.tables(solution.values)
    source = unfold(str(problem.robot), problem.packages, problem.xacro_args)
    log_files = [str(path) for experiment in problem.experiments for path in experiment.paths]
    return Identification(
        parameters=uncertainty.estimates[: len(free)],
        combinations=uncertainty.combinations,
        start_states=uncertainty.estimates[len(free) :],
        outputs=layout.outputs,
        fits=fits_of(experiments, solution),
        simulated_data=not problem.experiments,
        warnings=_warnings(family.robot(solution.values), links, logs, uncertainty),
        _files=simulated_files,
        _inputs=(str(source.path), problem.source, *log_files),
        _robot=_fitted_robot(source, links, joints),
    )
