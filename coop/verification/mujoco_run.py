"""A scenario's own controller, driving MuJoCo.

MuJoCo's step is at most 0.25 ms and a tenth of the loop's fastest time constant, and its welds are the stiffest that
this step allows. If the engines disagree, the step is quartered for as long as that reduces the disagreement.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np
import pinocchio as pin

from coop.errors import InputError
from coop.model.model import Model
from coop.simulation.closed_loop import ClosedLoop
from coop.verification.mjcf import equality_names, mujoco_state, to_mjcf

WELD = int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)
FIRST_CONTACT = int(mujoco.mjtConstraint.mjCNSTR_CONTACT_FRICTIONLESS)  # the other kinds of contact follow it
BLOWN_UP = 1e5  # m/s or rad/s
SAME_TIME = 1e-9  # s


@dataclass(frozen=True, eq=False)
class MujocoMotion:
    """At the times that were asked for; NaN after MuJoCo's run has blown up."""

    x: np.ndarray  # as the Layout has it
    tau: np.ndarray
    wrench: np.ndarray


class _MujocoPlant:
    def __init__(self, loop: ClosedLoop, step: float, mjcf: str | None) -> None:
        team = loop.model.team
        start = loop.parameters.start
        try:
            self.model = mujoco.MjModel.from_xml_string(mjcf or to_mjcf(team, start))
            self.data = mujoco.MjData(self.model)
            self.data.qpos[:], self.data.qvel[:] = mujoco_state(team, start)
            self.motors = np.array([self.model.actuator(name).id for name in team.joint_names])
            self.pads = {i: self.model.geom(f"{team.grasps[i].name}/pad").bodyid for i in loop.model.touch.sliding}
            welded = [(i, grasp) for i, grasp in enumerate(team.grasps) if grasp.rows and i not in self.pads]
            self.welds = {i: [self.model.eq(name).id for name in equality_names(grasp)] for i, grasp in welded}
            self.tools = [self.model.site(f"{name}/tool").id for name in team.grasp_names]
        except (ValueError, KeyError) as error:
            raise InputError(f"the MJCF does not fit this scenario: {error}") from None
        self.model.opt.timestep = step
        self.model.eq_solref[:] = (2 * step, 1.0)
        self.model.jnt_solref[:] = (2 * step, 1.0)
        self.loop = loop
        self.R = np.zeros((3, 3))  # the object's rotation, when it was last read
        joints = self.model.actuator_trnid[self.motors, 0]
        self.q_at = self.model.jnt_qposadr[joints]
        self.v_at = self.model.jnt_dofadr[joints]
        self.scale = self.model.actuator_gear[self.motors, 0]
        self.stiffness, self.preload = np.hstack([robot.springs for robot in team.robots])
        self.q_zero = start.q - self.scale * self.data.qpos[self.q_at]
        self.x = loop.x.copy()
        self._blocks = {name: self.x[block.slice] for name, block in loop.layout.blocks.items()}
        self._has_object = loop.plant.has_object
        self._has_springs = bool(self.stiffness.any() or self.preload.any())
        self._in_weld = {i: np.isin(np.arange(self.model.neq), weld) for i, weld in self.welds.items()}

    def read(self) -> None:
        """Put MuJoCo's state into x."""
        blocks = self._blocks
        qpos = self.data.qpos
        qvel = self.data.qvel
        np.add(self.q_zero, self.scale * qpos[self.q_at], out=blocks["q"])
        np.multiply(self.scale, qvel[self.v_at], out=blocks["v"])
        if self._has_object:
            mujoco.mju_quat2Mat(self.R.ravel(), qpos[-4:])
            blocks["position"][:] = qpos[-7:-4]
            blocks["quaternion"][:3] = qpos[-3:]
            blocks["quaternion"][3] = qpos[-4]  # MuJoCo has w first
            blocks["twist"][:3] = qvel[-6:-3]
            blocks["twist"][3:] = self.R.dot(qvel[-3:])

    def switch_welds(self) -> None:
        for i, weld in self.welds.items():
            self.data.eq_active[weld] = self.loop.plant.grasps[i].rows > 0

    def step(self) -> None:
        """From the state that was last read."""
        force = self.loop.plant.force
        if self._has_springs:  # the MJCF has its own
            force = force - (self.preload - self.stiffness * self._blocks["q"])
        self.data.ctrl[self.motors] = force
        mujoco.mj_step1(self.model, self.data)
        if self.loop.parameters.plant.pushes:
            self._push()
        mujoco.mj_step2(self.model, self.data)

    def _push(self) -> None:
        model = self.model
        data = self.data
        plant = self.loop.plant
        data.qfrc_applied[:] = 0
        for site, grasp in zip(self.tools, plant.grasps):
            force, moment = np.reshape(grasp.tool.push, (2, 3))
            body = model.site_bodyid[site]
            mujoco.mj_applyFT(model, data, force, moment, data.site_xpos[site], body, data.qfrc_applied)
        if plant.has_object:
            data.xfrc_applied[model.body("object").id] = plant.body.push

    def wrenches(self) -> np.ndarray:
        """At the start of the last step, from the force that each weld or pad put on the object's six coordinates."""
        data = self.data
        is_weld = data.efc_type == WELD
        equalities = np.where(is_weld, data.efc_id, 0)
        rows = {i: is_weld & in_weld[equalities] for i, in_weld in self._in_weld.items()}
        for i, pad in self.pads.items():
            contacts = np.flatnonzero((self.model.geom_bodyid[data.contact.geom] == pad).any(axis=1))
            rows[i] = (data.efc_type >= FIRST_CONTACT) & np.isin(data.efc_id, contacts)
        wrenches = np.zeros((len(self.tools), 6))
        generalised = np.zeros(self.model.nv)
        for i, own in rows.items():
            mujoco.mj_mulJacTVec(self.model, data, generalised, data.efc_force * own)
            force = generalised[-6:-3]
            wrenches[i, :3] = force
            wrenches[i, 3:] = self.R @ generalised[-3:] - pin.skew(self.loop.plant.grasps[i].lever) @ force
        return wrenches


class _TimedLaw:
    """The law's side of the loop, with its rate and its delay."""

    def __init__(self, loop: ClosedLoop) -> None:
        self._loop = loop
        self._ticks = 0
        self._sent: list[float] = []  # when each of the commands was
        self._commands: list[np.ndarray] = []

    def act(self, t: float, x: np.ndarray) -> None:
        loop = self._loop
        control = loop.parameters.control
        loop.exchange(t, x)
        is_tick = control.rate is None or t + SAME_TIME >= self._ticks / control.rate
        loop.record.controlling = is_tick
        loop.evaluate(t, x)
        if is_tick:
            self._ticks += 1
        if not control.delay:
            return
        if is_tick:
            self._sent.append(t)
            self._commands.append(loop.context.command.copy())
        arrived = bisect.bisect(self._sent, t - control.delay + SAME_TIME)
        loop.actuators.demand[:] = self._commands[max(arrived - 1, 0)]
        loop.record.controlling = False
        loop.evaluate(t, x)


def run_on_mujoco(
    model: Model, times: np.ndarray, step: float, mjcf: str | None, progress: Callable[[float], None] | None
) -> MujocoMotion:
    """The law is asked at each of its ticks, or at every step. Its state and the sensors advance by Euler's method."""
    loop = ClosedLoop(model)
    plant = _MujocoPlant(loop, step, mjcf)
    law = _TimedLaw(loop)
    x = plant.x
    record = loop.record
    if model.handling.reaches:  # the motors start at rest under the arms' own servos, as they do in a Simulator
        loop.apply_events(0.0, x)
        loop.settle_drives(0.0, x)
    record.touching = False  # only the law's side of this loop is used
    sensors = loop.layout["sensors"]
    states = loop.layout.indices("torques", "integrals", "odometry", "law")
    events = [0.0, *loop.event_times()]
    rows = {round(t / step): row for row, t in enumerate(times)}
    motion = MujocoMotion(
        x=np.full((len(times), len(x)), np.nan),
        tau=np.full((len(times), len(plant.motors)), np.nan),
        wrench=np.full((len(times), len(plant.tools), 6), np.nan),
    )
    for k in range(max(rows) + 1):
        t = k * step
        plant.read()
        velocities = x[loop.layout.velocities]
        if not velocities.dot(velocities) < BLOWN_UP**2:
            break
        while events and events[0] <= t + SAME_TIME:
            loop.apply_events(events.pop(0), x)
            plant.switch_welds()
        law.act(t, x)
        plant.step()
        if k in rows:
            row = rows[k]
            motion.x[row] = x
            motion.tau[row] = loop.actuators.torque
            motion.wrench[row] = plant.wrenches()
            if progress:
                progress(row / len(times))
        if record.sensors.bandwidth:
            x[sensors] += (plant.wrenches().ravel() - x[sensors]) * -math.expm1(-step * record.sensors.bandwidth)
        if len(states):
            x[states] += step * record.rate[states]
    return motion
