"""Arms that take hold and let go during a run. All that this changes is in the kernel's records, and so in the Data."""

import math

import numpy as np

from coop.control.interface import pose_error
from coop.kernel.constants import INSTANT
from coop.kernel.control.helpers import Helpers, Redundancy
from coop.kernel.dynamics import reach as kernel
from coop.kernel.dynamics.actuation import HOLD_RATE, Actuators
from coop.kernel.dynamics.system import System
from coop.kernel.jit.record import assign
from coop.kernel.math.symmetric import new_symmetric
from coop.model import records
from coop.model.links import robot_record
from coop.model.model import Model
from coop.model.motion.reaching import Approach, backed_off, free_joints, has_planned_retreat, outward, own_joints
from coop.model.motion.reference import nominal_joints, polynomial_record
from coop.model.parts import State
from coop.robot.held import held_rows

REACH_RATE = 40.0  # 1/s
MISSED = 5e-3, 0.05  # m and rad: a tool that is further from its grasp pose takes no hold


class Grasping:
    def __init__(
        self, model: Model, plant: System, helpers: Helpers, actuators: Actuators, redundancies: list[Redundancy]
    ) -> None:
        self.model = model
        self.plant = plant
        self.helpers = helpers
        self.actuators = actuators
        self.redundancies = redundancies
        self.on_command = False  # whether only `switch` opens and closes the grasps
        self.servos = dict[int, kernel.Servo]()
        team = model.team
        self.reaches = dict[int, kernel.Reach]()
        if model.reference.servo_joints is not None:
            assign(actuators, planned=True, plan=polynomial_record(model.reference.servo_joints))
        self._approaches = {approach.grasp: approach for approach in model.handling.reaches}
        for i, (grasp, record) in enumerate(zip(team.grasps, plant.grasps)):
            assign(record, held_at=math.inf, ended_at=math.inf)
            if i in self._approaches or grasp.spec.retreat or has_planned_retreat(team, grasp):
                self.reaches[i] = self._reach(i)
        for number in dict.fromkeys(team.grasps[i].robot for i in self.reaches):
            self.servos[number] = self._servo(number)
        actuators.servos = list(self.servos.values())

    def _reach(self, i: int) -> kernel.Reach:
        """Of an arm that holds from the start, it drives no joint as yet."""
        team = self.model.team
        grasp = team.grasps[i]
        holding = team.start.q[team.slices[grasp.robot]]
        approach = self._approaches.get(i) or Approach(i, np.zeros(len(holding), bool), np.tile(holding, (4, 1)))
        return kernel.Reach(
            arm=grasp.arm,
            planned=approach.is_planned,
            offset=np.zeros(len(holding)),
            owned=approach.owned * 1.0,
            points=approach.points.copy(),
            end=grasp.spec.time or 1.0,
        )

    def _servo(self, number: int) -> kernel.Servo:
        team = self.model.team
        robot = self.model.robots[number]
        state = np.zeros((3, robot.size))
        state[0] = team.start.q[team.slices[number]]
        guide = robot_record(robot, None, state)
        return kernel.Servo(
            drive=kernel.drive_reaches,
            member=self.plant.members[number],
            body=self.plant.body,
            start_position=team.start.position,
            start_rotation=team.start.rotation,
            reaches=[reach for i, reach in self.reaches.items() if team.grasps[i].robot == number],
            plan=self.actuators.plan,
            guide=guide,
            driven=np.zeros(robot.size),
            columns=np.zeros((robot.size, 6)),
            gram=new_symmetric(),
        )

    def leave_to_commands(self) -> None:
        """From now on the grasps keep no timetable, and a robot that holds nothing still obeys its commands."""
        self.on_command = True
        for i in self.reaches:
            self._steer(i, active=False)
        for member in self.plant.members:
            member.released = False

    def switch(self, i: int, holding: bool, t: float, state: State) -> None:
        """Close or open a grasp, on command."""
        if holding:
            self.plant.grasps[i].held_at = t
        else:
            self.plant.grasps[i].ended_at = t
        self._set(i, holding, state)

    def due(self, t: float) -> list[int]:
        """The grasps that are not as they should be from t on."""
        if self.on_command:
            return []
        handling = self.model.handling
        return [
            i
            for i, (record, start, end) in enumerate(zip(self.plant.grasps, handling.starts, handling.ends))
            if start < math.inf
            and record.ended_at == math.inf
            and (end <= t + INSTANT or (record.held_at == math.inf and (start <= t + INSTANT or record.rows)))
        ]

    def update(self, i: int, t: float, state: State) -> None:
        record = self.plant.grasps[i]
        start = self.model.handling.starts[i]
        end = self.model.handling.ends[i]
        if end <= t + INSTANT:
            record.held_at = min(record.held_at, start)
            self.let_go(i, end, state)
        elif t + INSTANT < start:
            self._set(i, False, self.model.team.start)
            self._steer(i, active=True, following=not self.reaches[i].planned, rate=REACH_RATE)
        elif t > start + INSTANT or not start or self.has_arrived(i, state):
            record.held_at = start
            self._set(i, True, state)
            self._steer(i, active=False)
        else:
            self.let_go(i, start, state, failed=True)

    def let_go(self, i: int, t: float, state: State, failed: bool = False) -> None:
        team = self.model.team
        grasp = self.model.couplings[i]
        assign(self.plant.grasps[i], ended_at=t, failed=failed)
        self._set(i, False, state)
        self._steer(i, active=False)
        if failed:
            return
        if has_planned_retreat(team, grasp):
            self._retreat_as_planned(i, t, state)
        elif grasp.spec.retreat:
            self._back_off(i, grasp.spec.retreat, state)

    def _retreat_as_planned(self, i: int, t: float, state: State) -> None:
        """The robot sets out from where it is, and keeps that offset from the plan."""
        team = self.model.team
        number = team.grasps[i].robot
        planned = nominal_joints(self.model.reference, np.array([t]))[0]
        holding = [grasp.arm for grasp in team.grasps_of(number) if grasp.holds_at(t)]
        self.reaches[i].offset[:] = (state.q - planned)[team.slices[number]]
        self.reaches[i].owned[:] = free_joints(team.robots[number], holding)
        self._steer(i, active=True, planned=True, following=False, rate=HOLD_RATE)

    def _back_off(self, i: int, distance: float, state: State) -> None:
        team = self.model.team
        grasp = team.grasps[i]
        robot = team.robots[grasp.robot]
        span = team.slices[grasp.robot]
        q = self.actuators.hold[span] if self.plant.members[grasp.robot].released else state.q[span]
        self.reaches[i].points[:] = backed_off(robot, grasp, q, distance * state.rotation @ outward(team, grasp))
        self.reaches[i].owned[:] = own_joints(robot, grasp.arm)
        self._steer(i, active=True, planned=False, following=False, rate=HOLD_RATE)

    def has_arrived(self, i: int, state: State) -> bool:
        team = self.model.team
        grasp = self.model.couplings[i]
        R = state.rotation
        tool = team.robots[grasp.robot].tool_pose(state.q[team.slices[grasp.robot]], grasp.arm)
        miss = pose_error(state.position + R @ grasp.position, R @ grasp.rotation, tool.translation, tool.rotation)
        H = held_rows(grasp.spec, R @ grasp.rotation)
        return bool((np.linalg.norm((H.T @ H @ miss).reshape(2, 3), axis=1) < MISSED).all())

    def _steer(self, i: int, **fields: float) -> None:
        if i in self.reaches:
            assign(self.reaches[i], **fields)
            servo = self.servos[self.model.couplings[i].robot]
            servo.active = any(reach.active for reach in servo.reaches)

    def _set(self, i: int, holding: bool, state: State) -> None:
        """While no arm of a robot holds, its own servo keeps its joints, and brakes its base without backing up."""
        grasp = self.model.couplings[i]
        number = grasp.robot
        robot = self.model.robots[grasp.robot]
        span = self.model.team.slices[grasp.robot]
        if self.plant.grasps[i].rows != grasp.rows * holding:
            self.plant.grasps[i].rows = self.helpers.system.grasps[i].rows = grasp.rows * holding
            for redundancy in (self.redundancies[number], self.helpers.redundancies[number]):
                records.count_rows(redundancy, robot)
        self.plant.members[number].released = released = not (self.redundancies[number].rows or self.on_command)
        if released:
            self.actuators.hold[span] = state.q[span]
            self.actuators.hold[span][: robot.arm.start] += state.v[span][: robot.arm.start] / HOLD_RATE
