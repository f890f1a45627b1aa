"""The Scenario: loading, changing and writing it."""

import dataclasses
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import Field, PrivateAttr, field_validator, model_validator

from coop.errors import InputError, choices, located
from coop.formats import files
from coop.formats.resources import Resources
from coop.formats.validation import Section, plain, validate
from coop.scenario import keys
from coop.scenario.control import ControllerSpec, NetworkSpec
from coop.scenario.fields import ORIGIN
from coop.scenario.paths import file_keys, tables
from coop.scenario.plant import PlantSpec, SimulationSpec
from coop.scenario.reference import GoalSpec, PlanSpec, ReferenceSpec
from coop.scenario.robots import BaseSpec, GraspSpec, RobotSpec
from coop.scenario.run import VECTORS, MetricsSpec, StartSpec
from coop.scenario.world import SITES, ObjectSpec, ObstacleSpec

FORMAT_VERSION = 1
MAX_ROBOTS = 1000
MAX_OBSTACLES = 1000


@dataclasses.dataclass(frozen=True)
class Origin:
    """Where a scenario came from, which is no part of its file."""

    name: str = "scenario"  # what messages call it
    folder: Path = dataclasses.field(default_factory=Path.cwd)
    resources: Resources = dataclasses.field(default_factory=Resources)
    inherited: frozenset[str] = frozenset()  # parameters left from another law, which a law may ignore
    overrides: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)  # changed since it was read

    def localised(self, message: str) -> str:
        """A message about the scenario, to be stored: without its name, and with paths from its folder."""
        message = message.removeprefix(f"{self.name}: ")
        return re.sub(rf"(?<![\w/.]){re.escape(f'{self.folder}/')}", "", message)

    def after(self, changes: Mapping[str, Any], inherited: frozenset[str]) -> "Origin":
        earlier = {key: value for key, value in self.overrides.items() if key not in changes}
        return dataclasses.replace(self, inherited=inherited, overrides=earlier | plain(changes))


class Scenario(Section):
    """A checked scenario, whose attributes are the keys of its file. It does not change: `replace` gives a new one."""

    format_version: int = FORMAT_VERSION
    title: str | None = None
    duration: Annotated[float, Field(ge=1e-6, le=1e7)]
    object: ObjectSpec | None = None
    robots: Annotated[list[RobotSpec], Field(min_length=1, max_length=MAX_ROBOTS)]
    obstacles: Annotated[list[ObstacleSpec], Field(max_length=MAX_OBSTACLES)] | None = None
    reference: ReferenceSpec = Field(default_factory=ReferenceSpec)
    start: StartSpec | None = None
    goal: GoalSpec | None = None
    plan: PlanSpec | None = None
    controller: ControllerSpec = Field(default_factory=ControllerSpec)
    network: NetworkSpec | None = None
    plant: PlantSpec = Field(default_factory=PlantSpec)
    simulation: SimulationSpec = Field(default_factory=SimulationSpec)
    metrics: MetricsSpec | None = None
    compare: dict[str, dict[str, Any]] | None = None
    tune: dict[str, dict[str, Any]] | None = None

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        return self._origin

    def with_origin(self, origin: Origin) -> Self:
        self._origin = origin
        return self

    def with_resources(self, resources: Resources) -> Self:
        """A copy that reads its files through these."""
        return self.model_copy().with_origin(dataclasses.replace(self.origin, resources=resources))

    def unread(self) -> Self:
        """A copy that reads its files anew, and so comes to know of no files but those that it needs."""
        return self.with_resources(self.origin.resources.unread())

    @property
    def grasps(self) -> dict[str, GraspSpec]:
        """Of every arm, by name, in the order written."""
        return {name: arm.grasp for robot in self.robots for name, arm in robot.named_arms.items()}

    @field_validator("format_version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this release of coop reads version {FORMAT_VERSION}; a later one needs a later release")
        return version

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_names()
        self._check_obstacles()
        self._check_pushes()
        self._check_run()
        self._check_shares()
        if self.object is None:
            self._check_free_robots()
        return self

    def _check_names(self) -> None:
        names: list[str] = []
        for i, robot in enumerate(self.robots):
            name = str(robot.name)
            if name in names:
                raise ValueError(f"robots[{i}].name = {name!r}: duplicate name; each robot needs its own")
            if "/" in name or name == "object":
                raise ValueError(f"robots[{i}].name = {name!r}: a name cannot hold '/' or be 'object'")
            names.append(name)
        if self.network:
            self.network.check_names(names)
        taken = {*names, "object", "floor"}
        for i, obstacle in enumerate(self.obstacles or ()):
            if obstacle.name in taken:
                raise ValueError(f"obstacles[{i}].name = {obstacle.name!r}: that name is taken; each needs its own")
            taken.add(str(obstacle.name))

    def _check_obstacles(self) -> None:
        for i, obstacle in enumerate(self.obstacles or ()):
            if self.plant.contact and obstacle.moves:
                raise ValueError(f"obstacles[{i}] ({obstacle.name}) moves, but plant.contact takes only fixed ones")

    def _check_pushes(self) -> None:
        for i, push in enumerate(self.plant.pushes):
            targets = list(self.grasps)
            if self.object is not None:
                targets.append("object")
            if push.on_joint and push.on in targets:
                raise ValueError(f"plant.pushes[{i}]: on {push.on!r}, a force or a torque needs 3 numbers or formulas")
            if not push.on_joint and push.on not in targets:
                joint = "; on a joint, give a single force or torque"
                raise ValueError(f"plant.pushes[{i}].on = {push.on!r}: {choices(push.on, targets)}{joint}")

    def _check_run(self) -> None:
        if self.start and self.start.moves_joints and self.object:
            raise ValueError("start.joints and joint_rates are for robots with no [object]; use offset and twist")
        if self.start and self.start.moves_object and not self.object:
            raise ValueError("start.offset, offset_rpy and twist need an [object]; use start.joints and joint_rates")
        if self.metrics and self.metrics.start >= self.duration:
            raise ValueError(f"metrics.start = {self.metrics.start:g} must come before duration = {self.duration:g}")

    def _check_shares(self) -> None:
        shares = self.controller.shares
        if shares is None:
            return
        robots = len(self.robots)
        arms = len(self.grasps)
        if len(shares) not in (robots, arms) or not any(shares):
            needed = f"{robots} numbers, one per robot"
            if arms > robots:
                needed += f" (or {arms}, one per arm)"
            raise ValueError(f"controller.shares = {shares}: needs {needed}, not all zero")

    def _check_free_robots(self) -> None:
        reference = self.reference
        if self.plant.contact:
            raise ValueError("plant.contact needs an [object]: robots' links only report their collisions")
        if reference.type in ("waypoints", "table"):
            raise ValueError(f"reference.type = {reference.type!r} needs an [object]; valid choices: hold, joints")
        if reference.type == "formula":
            raise ValueError("reference.type = 'formula' needs an [object]; type = 'joints' takes the key formulas")
        if any(reference.offset) or any(reference.offset_rpy):
            raise ValueError("reference.offset needs an [object]; for a joint, give its polynomial a constant term")
        for i, robot in enumerate(self.robots):
            for k, arm in enumerate(robot.named_arms.values()):
                if arm.grasp not in (GraspSpec(), GraspSpec(type="free")):
                    table = f"robots[{i}].arms[{k}]" if robot.arms else f"robots[{i}]"
                    raise ValueError(f"{table}.grasp needs an [object]")

    def replace(self, changes: Mapping[str, Any]) -> "Scenario":
        """A copy with some keys changed.

        Args:
            changes: Values by dotted key, as `--set` takes them: `{"controller.kd": -5}`. None removes a key.
                Changing a `type` drops the keys that only the old type had.

        Returns:
            The new scenario. This one stays as it is.

        Raises:
            InputError: A key is unknown, or its value is not allowed.
        """
        if changes and (gains := _as_gains(changes)):  # nothing here checks those: the law does
            origin = self.origin.after(changes, self.origin.inherited.difference(gains))
            return self.model_copy(update={"controller": self.controller.model_copy(update=gains)}).with_origin(origin)
        data = self.to_dict()
        if self.object is not None and not self.object.has_com:  # the changes may give it a mesh
            data["object"].pop("com", None)
        with located(self.origin.name):
            return _build(data, changes, self.origin)

    def to_dict(self) -> dict[str, Any]:
        """Every key, with defaults filled in and paths made absolute."""
        data = self.model_dump(exclude_none=True)
        for robot in data["robots"]:
            if "arms" in robot:
                del robot["grasp"]
        return data

    def to_toml(self) -> str:
        """The text of a scenario file with the keys of `to_dict`."""
        return tomli_w.dumps(self.to_dict())


def load_scenario(
    source: str | os.PathLike[str] | Mapping[str, Any], changes: Mapping[str, Any] | None = None
) -> Scenario:
    """Read and check a scenario.

    Args:
        source: A built-in name, a TOML file, or a dictionary with the same keys.
        changes: Values by dotted key, as `Scenario.replace` takes them.

    Returns:
        The scenario. The files that it names are read when they are first needed.

    Raises:
        InputError: There is no such scenario, a key is unknown, or a value is not allowed.
    """
    if isinstance(source, Mapping):
        data = plain(source)
        origin = Origin()
    else:
        data, origin = _read(os.fspath(source))
    with located(origin.name):
        try:
            scenario = _build(data, {}, origin)
        except InputError:
            if not changes:
                raise
            return _build(data, changes, origin)  # they may be what mends it
    return scenario.replace(changes) if changes else scenario


def _read(name: str) -> tuple[dict[str, Any], Origin]:
    """A file or else a built-in scenario. Paths that a user sets in a built-in one are from the working directory."""
    known = files.built_in("scenarios")
    path = Path(name)
    if name in known and not os.path.isfile(name):
        path = known[name]
    elif not os.path.exists(name):
        raise InputError(f"{name}: no such file or built-in scenario; {choices(name, known)}")
    data = files.read_toml(path)
    if path not in known.values():
        return data, Origin(name, path.absolute().parent)
    for own in file_keys(data):
        own.point_to(files.absolute(own.path, path.parent))
    return data, Origin(name, Path.cwd())


def as_scenario(source: Scenario | str | os.PathLike[str]) -> Scenario:
    return source if isinstance(source, Scenario) else load_scenario(source)


def _as_gains(changes: Mapping[str, Any]) -> dict[str, Any] | None:
    """By their own names, if all are plain numbers for a law's own parameters."""
    gains = {}
    for key, value in changes.items():
        table, _, name = key.partition(".")
        is_parameter = table == "controller" and name.isidentifier() and name not in ControllerSpec.model_fields
        if not is_parameter or type(value) not in (int, float):
            return None
        gains[name] = value
    return gains


def _build(data: dict[str, Any], changes: Mapping[str, Any], origin: Origin) -> Scenario:
    inherited = origin.inherited
    for key, value in sorted(changes.items(), key=lambda change: not change[0].endswith(".type")):
        if key == "controller.type" and value != data.get("controller", {}).get("type"):
            inherited = frozenset(data.get("controller", ())) - set(ControllerSpec.model_fields)
        elif key.startswith("controller."):
            inherited -= {keys.split(key)[1]}
        _write_default_vector(data, key)
        if key == "reference.type":
            _drop_foreign_rpy(data, value)
        keys.assign(data, key, plain(value))
        if key.endswith(".type"):
            _drop_foreign_keys(data)
    _complete(data, origin.folder)
    return validate(Scenario, data).with_origin(origin.after(changes, inherited))


def _write_default_vector(data: dict[str, Any], key: str) -> None:
    """`to_dict` leaves out some vectors that were not written. If `key` is an entry of one, put that vector in."""
    if ".base.mount[" in key:
        keys.assign(data, key.rpartition("[")[0], ORIGIN, overwrite=False)
    if keys.split(key)[:-1] == ["object", "com"] and not _is_mesh(data.get("object")):
        keys.assign(data, "object.com", ORIGIN, overwrite=False)
    if key.startswith("start.") and (name := keys.split(key)[1]) in VECTORS:
        keys.assign(data, f"start.{name}", VECTORS[name], overwrite=False)


def _drop_foreign_rpy(data: dict[str, Any], new_type: Any) -> None:
    """A reference by formula and one by waypoints each have an `rpy` of their own kind."""
    for table in tables(data.get("reference")):
        if {str(new_type), str(table.get("type"))} == {"formula", "waypoints"}:
            table.pop("rpy", None)


def _is_mesh(table: Any) -> bool:
    return isinstance(table, dict) and "mesh" in table and table.get("shape", "mesh") == "mesh"


def _drop_foreign_keys(data: dict[str, Any]) -> None:
    robots = tables(data.get("robots"))
    arms = robots + [arm for robot in robots for arm in tables(robot.get("arms"))]
    for spec, found in (
        (ReferenceSpec, tables(data.get("reference"))),
        (BaseSpec, tables([robot.get("base") for robot in robots])),
        (GraspSpec, tables([arm.get("grasp") for arm in arms])),
    ):
        for table in found:
            own = spec.keys_of.get(str(table.get("type")), ())
            for key in {key for owned in spec.keys_of.values() for key in owned} - set(own):
                table.pop(key, None)


def _complete(data: dict[str, Any], folder: Path) -> None:
    """Name the robots, arms and obstacles that have no name, and make every path absolute."""
    for number, robot in enumerate(tables(data.get("robots")), 1):
        robot.setdefault("name", f"robot_{number}")
        for k, arm in enumerate(tables(robot.get("arms")), 1):
            arm.setdefault("name", f"arm_{k}")
    for number, obstacle in enumerate(tables(data.get("obstacles")), 1):
        obstacle.setdefault("name", f"obstacle_{number}")
        if obstacle.get("shape") in SITES:
            obstacle.setdefault("position", [0.0, 0.0, 0.0])
    for table in (*tables(data.get("object")), *tables(data.get("obstacles"))):
        if "mesh" in table:
            table.setdefault("shape", "mesh")
    for key in file_keys(data):
        key.point_to(files.absolute(key.path, folder))
