"""What a scenario asks of a plan besides the carry: which arms take hold and let go, and where they are parked."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pinocchio as pin

from coop.errors import InputError
from coop.model.assembly.assemble import writes_joints
from coop.model.contact.scene_solids import GRIP
from coop.model.model import Model
from coop.model.motion.reaching import depth_in_object
from coop.model.parts import grasp_keys
from coop.model.team import Team
from coop.planning.paths.written import as_written
from coop.scenario.scenario import Scenario

STILL = 1e-4  # m or rad
STILLNESS_SAMPLES = 50


class Request:
    """`taking` and `leaving` are the numbers of the arms that take hold and that let go, in the order written."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.with_chosen_posture: dict[int, np.ndarray] = {}  # where each such robot is parked
        self.specs = list(scenario.grasps.values())
        self.taking = [k for k, spec in enumerate(self.specs) if spec.time]
        self.leaving = [k for k, spec in enumerate(self.specs) if spec.release_time is not None]
        holding = {k for k, spec in enumerate(self.specs) if spec.rows}
        self.picks_up = holding <= set(self.taking) and bool(holding)  # so that nothing holds the object at first
        self.puts_down = holding <= set(self.leaving) and bool(holding)

    def carry_alone(self) -> Scenario:
        """The scenario with every arm holding throughout. A robot that comes to the object has no place in it."""
        scenario = self.scenario
        if scenario.reference.motion or not (self.taking or self.leaving):
            return scenario
        changes: dict[str, Any] = {}
        for key in grasp_keys(scenario).values():
            changes |= {f"{key}.{name}": None for name in ("time", "approach", "release_time", "retreat")}
        for i, robot in enumerate(scenario.robots):
            if self.drives_up(i) and robot.base.pose is not None:
                changes[f"robots[{i}].base.pose"] = None
        return scenario.replace(changes)

    def drives_up(self, number: int) -> bool:
        """Whether the plan chooses where this robot's base stands to take hold."""
        robot = self.scenario.robots[number]
        grasps = [arm.grasp for arm in robot.named_arms.values() if arm.grasp.rows]
        is_free = bool(grasps) and all(grasp.time and grasp.position is not None for grasp in grasps)
        cargo = self.scenario.object
        return is_free and robot.base.type != "fixed" and cargo is not None and cargo.position is not None

    def parked(self, team: Team, number: int) -> np.ndarray:
        """A robot's coordinates as they are written, and NaN for those that are not."""
        if number in self.with_chosen_posture:
            return self.with_chosen_posture[number]
        robot = team.robots[number]
        q = np.full(robot.size, np.nan)
        if writes_joints(robot):
            q[robot.arm] = robot.start[robot.arm]
        pose = self.scenario.robots[number].base.pose
        if robot.mobile and (pose is not None or robot.base_is_placed):
            q[:3] = robot.start[:3] if pose is None else pose
        return q

    def check(self, model: Model) -> None:
        """Raises InputError for what a plan cannot do. `model` is of the carry alone."""
        team = model.team
        for grasp in (team.grasps[k] for k in self.taking):
            if team.flexures[grasp.robot].size:
                raise InputError(f"{grasp.name}: grasp.time cannot be used on a robot with flexible links")
            depth = depth_in_object(team, grasp)
            if grasp.spec.position is None and depth is not None and depth < -GRIP:
                raise InputError(
                    f"{grasp.name}: with no grasp.position it would hold where its tool is written, {-depth:.3g} m "
                    "from the object; say where it is to hold"
                )
        if (self.taking or self.leaving) and not self.scenario.goal:
            self._check_still(model)

    def _check_still(self, model: Model) -> None:
        """The written path must rest until each arm takes hold, and from when each lets go."""
        path = as_written(model)
        end = path.first_samples[-1]
        events = [(k, "time", 0.0) for k in self.taking] + [(k, "release_time", end) for k in self.leaving]
        for k, key, rests_until in events:
            time = getattr(self.specs[k], key)
            poses = [path.at(t).flat() for t in np.linspace(min(time, end), rests_until, STILLNESS_SAMPLES)]
            if np.ptp(poses, axis=0).max() > STILL:
                name = model.team.grasp_names[k]
                raise InputError(
                    f"{name} has grasp.{key} = {time:g}, which is on the way; a plan keeps every grasp while it moves"
                )

    def start_changes(self, team: Team, q: np.ndarray, robots: Iterable[int]) -> dict[str, Any]:
        """Of the scenario: these robots start from the team's joints q, and the grasps stay as `team` has them."""
        changes = start_keys(team, q, robots)
        if not changes or team.body is None:
            return changes
        changes["object.position"] = object_origin(team)
        for key, grasp in zip(grasp_keys(self.scenario).values(), team.grasps):
            if self.specs[team.grasps.index(grasp)].time and grasp.spec.position is None:
                changes[f"{key}.position"] = (grasp.position + team.body.centre).tolist()
                changes[f"{key}.rpy"] = pin.rpy.matrixToRpy(grasp.rotation).tolist()
        return changes

    def after_choice(self, changes: dict[str, Any], team: Team) -> "Request":
        """With the grasps and postures that these changes of the carry alone give. `team` is as it was before them.

        A robot that takes hold later stays parked where it was.
        """
        late = {team.grasps[k].robot for k in self.taking}
        moving_them = start_keys(team, team.start.q, late)
        request = Request(self.scenario.replace({key: changes[key] for key in changes if key not in moving_them}))
        if changes.keys() & moving_them:
            request.with_chosen_posture = {i: self.parked(team, i) for i in late}
        return request

    def time_changes(self, take: float, release: float) -> dict[str, Any]:
        keys = list(grasp_keys(self.scenario).values())
        changes = {f"{keys[k]}.time": take for k in self.taking}
        return changes | {f"{keys[k]}.release_time": release for k in self.leaving}


def object_origin(team: Team) -> list[float]:
    """Where the object's frame starts."""
    return (team.start.position - team.start.rotation @ team.bodies[0].centre).tolist()


def start_keys(team: Team, q: np.ndarray, robots: Iterable[int]) -> dict[str, Any]:
    """The changes of a scenario that make these robots start from the team's joints q."""
    changes: dict[str, Any] = {}
    for i in robots:
        robot = team.robots[i]
        own = q[team.slices[i]]
        changes[f"robots[{i}].q"] = own[robot.arm].tolist()
        if robot.mobile:
            changes[f"robots[{i}].base.pose"] = own[:3].tolist()
        if robot.spec.joints:
            locked = {name: value for name, value in robot.spec.joints.items() if name not in robot.names}
            changes[f"robots[{i}].joints"] = locked
    return changes
