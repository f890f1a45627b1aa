"""The Model: all that a scenario says, read once. What comes after it never sees the Scenario."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from coop.control.interface import Controller, is_built_in
from coop.control.registry import find_law
from coop.errors import located
from coop.kernel.precompile import precompile
from coop.model.contact.touch import Touch, read_touch, squeeze_warnings
from coop.model.layout import Layout
from coop.model.motion.handling import Handling, read_handling
from coop.model.motion.reference import follower, read_reference
from coop.model.motion.start import settled_start
from coop.model.parameters.drives import check_commands, structure_of
from coop.model.parameters.parameters import Parameters
from coop.model.parameters.reading import parameters_of, read_gains
from coop.model.parts import ArmGrasp, RigidBody, State
from coop.model.team import Team
from coop.model.world.object_mass import object_centre
from coop.reference.paths import ReferenceMotion
from coop.robot.robot import RobotModel
from coop.scenario.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Actuator:
    """What drives one coordinate."""

    name: str
    motor_constant: float  # torque per unit of input


@dataclass(frozen=True, eq=False)
class Model:
    """What stays the same from run to run, and the scenario's own `parameters`. `team` holds its mechanics."""

    name: str  # what messages call it
    team: Team
    actuators: list[Actuator]
    reference: ReferenceMotion
    law: type[Controller]
    law_is_named: bool  # by the scenario, and not put in the place of its own
    layout: Layout  # the law's state is empty until the law is set up
    parameters: Parameters
    start_warnings: list[str]
    touch: Touch
    handling: Handling

    @property
    def robots(self) -> list[RobotModel]:
        return self.team.robots

    @property
    def bodies(self) -> list[RigidBody]:
        return self.team.bodies

    @property
    def couplings(self) -> list[ArmGrasp]:
        return self.team.grasps

    def stuck(self, parameters: Parameters) -> "Model | None":
        """The carry alone: each pad is welded to its face, nothing else touches, and nothing is picked up or put down.

        It ends when the last arm lets go. While the pads stick and the object is clear, a small disturbance does the
        same in both. None if the object changes hands on a table.
        """
        handling = self.handling.carrying
        if handling is None:
            return None
        last_release = handling.ends[handling.starts < math.inf].max(initial=0)
        if self.touch.supports and 0 < last_release < math.inf:
            ends = np.where(handling.ends == last_release, math.inf, handling.ends)
            handling = dataclasses.replace(handling, ends=ends)
            duration = min(parameters.duration, last_release)
            parameters = dataclasses.replace(parameters, duration=duration, output_times=None)
        if self.handling.reaches:
            holding, _ = settled_start(self.team, self.reference)
            parameters = dataclasses.replace(parameters, start=handling.start(self.team, holding))
        touch = dataclasses.replace(self.touch, welded=True)
        return dataclasses.replace(self, touch=touch, handling=handling, parameters=parameters)

    def start_for(self, scenario: Scenario) -> State:
        """Of a scenario that differs from this Model's in its `[start]` alone."""
        with located(self.name):
            holding, _ = settled_start(self.team.reweighed(scenario), self.reference)
            return self.handling.start(self.team, holding)

    @functools.cached_property
    def _own_structure(self) -> tuple[Any, ...]:
        return _structure(self.team.scenario, bool(self.team.mode_names))

    def serves(self, scenario: Scenario) -> bool:
        """Whether another scenario differs from this Model's only in what Parameters can stand for."""
        own = self.team.scenario
        goes_elsewhere = (scenario.duration, scenario.reference) != (own.duration, own.reference)
        if goes_elsewhere and self.touch.follows_reference:
            return False
        return _structure(scenario, bool(self.team.mode_names)) == self._own_structure

    def with_gains_of(self, scenario: Scenario, before: Scenario, parameters: Parameters) -> Parameters | None:
        """A short cut to `parameters_for`, from those of a scenario that differs only in a built-in law's gains.

        A law of one's own might read its gains from the scenario of its `team`, which stays the earlier one.
        """
        if not is_built_in(self.law) or _without_gains(scenario) != _without_gains(before):
            return None
        with located(self.name):
            return dataclasses.replace(parameters, gains=read_gains(scenario, self.law, self.law_is_named))

    def parameters_for(self, scenario: Scenario) -> Parameters | None:
        """Those under which this Model runs another scenario; None if that one needs a Model of its own."""
        if not self.serves(scenario):
            return None
        with located(self.name):
            team = self.team.reweighed(scenario)
            gains = read_gains(scenario, self.law, self.law_is_named)
            warnings = self.start_warnings + squeeze_warnings(team, self.touch)
            return parameters_of(team, self.law, gains, self.parameters.start, warnings)


def build(scenario: Scenario, law: type[Controller] | None = None) -> Model:
    """`law` stands in for the scenario's own, and passes over those of that law's parameters that it lacks."""
    team = Team(scenario)
    law_is_named = law is None
    with located(scenario.origin.name):
        if law is None:
            law = find_law(scenario.controller.type, team.resources)
        gains = read_gains(scenario, law, law_is_named)
        reference = read_reference(team)
        check_commands(team, law)
        precompile(follower(reference))
        holding, start_warnings = settled_start(team, reference)
        touch = read_touch(team, holding)
        handling = read_handling(team, reference, touch)
        start_warnings += touch.warnings + handling.warnings
        start = handling.start(team, holding)
        parameters = parameters_of(team, law, gains, start, start_warnings + squeeze_warnings(team, touch))
    motor_constants = np.concatenate([robot.drives("motor_constant", 1.0) for robot in team.robots])
    return Model(
        name=scenario.origin.name,
        team=team,
        actuators=[Actuator(name, constant) for name, constant in zip(team.joint_names, motor_constants.tolist())],
        reference=reference,
        law=law,
        law_is_named=law_is_named,
        layout=_layout(team, law, touch, parameters),
        parameters=parameters,
        start_warnings=start_warnings,
        touch=touch,
        handling=handling,
    )


def _layout(team: Team, law: type[Controller], touch: Touch, parameters: Parameters) -> Layout:
    n = len(team.joint_names)
    modes = len(team.mode_names)
    sizes = {"q": n, "v": n, "modes": modes, "mode_rates": modes}
    if team.bodies:
        sizes |= {"position": 3, "quaternion": 4, "twist": 6}
        squeezes_automatically = team.scenario.controller.squeeze == "auto" and bool(touch.sliding)
        if law.reads_wrench or squeezes_automatically:
            sizes["sensors"] = 6 * len(team.grasps)
    if drives := parameters.plant.drives:
        sizes |= {name: len(coordinates) for name, coordinates in drives.blocks.items()}
        sizes["odometry"] = 3 * len(drives.odometry)
    return Layout(sizes)


def _without_gains(scenario: Scenario) -> dict[str, Any]:
    """A law's gains are extra keys of `[controller]`, which `vars` leaves out."""
    return vars(scenario) | {"controller": vars(scenario.controller)}


def _structure(scenario: Scenario, flexible: bool) -> tuple[Any, ...]:
    """The keys that Parameters cannot stand for."""
    plant = scenario.plant
    return (
        [structure_of(robot) for robot in scenario.robots],
        _object_structure(scenario, flexible),
        _reference_structure(scenario),
        scenario.start,
        scenario.obstacles,
        [scenario.duration for obstacle in scenario.obstacles or () if obstacle.moves],  # over which it was checked
        scenario.controller.type,
        scenario.controller.squeeze == "auto",
        plant.stiffness_scale,
        plant.beams_start,
        plant.contact,
        plant.joint_stops,
        plant.joint_friction,
        [effect.type for effect in plant.effects or ()],
    )


def _object_structure(scenario: Scenario, flexible: bool) -> dict[str, Any] | None:
    """Beams' modes are shaped for the object's inertia, contact needs its shape, and assembly keeps clear of that."""
    if scenario.object is None:
        return None
    grasps = scenario.grasps.values()
    assembled = any(grasp.position is not None for grasp in grasps)
    touching = scenario.plant.contact or any(grasp.friction is not None or grasp.time for grasp in grasps)
    free = []
    if not flexible:
        free += ["mass", "inertia"]
        if not touching:
            free += ["mesh", "mesh_scale"]
        if not (touching or assembled):
            free += ["size", "shape"]
    structure = {key: value for key, value in vars(scenario.object).items() if key not in free}
    structure["com"] = object_centre(scenario.object).tolist()  # which a mesh may give
    return structure


def _reference_structure(scenario: Scenario) -> dict[str, Any]:
    """Its offsets are free, unless the start depends on them."""
    free = []
    if not scenario.start:
        free.append("offset")
        if scenario.reference.type not in ("table", "formula"):  # those may start with a spin, which a turn changes
            free.append("offset_rpy")
    return {key: value for key, value in vars(scenario.reference).items() if key not in free}
