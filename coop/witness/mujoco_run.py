"""A scenario's own controller, driving MuJoCo."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np

from coop.errors import InputError
from coop.scenario.scenario import Scenario
from coop.simulation.loop import Loop
from coop.witness.mjcf import mujoco_state, to_mjcf


@dataclass(frozen=True, eq=False)
class Motion:
    """At the times that were asked for; NaN after MuJoCo's run has blown up."""

    x: np.ndarray  # the mechanical state, packed as Loop has it
    tau: np.ndarray
    wrench: np.ndarray


class _Plant:
    def __init__(self, loop: Loop, step: float, mjcf: str | None) -> None:
        team, start = loop.team, loop.unpack(loop.x)
        try:
            self.model = mujoco.MjModel.from_xml_string(mjcf or to_mjcf(team, start))
            self.data = mujoco.MjData(self.model)
            self.data.qpos[:], self.data.qvel[:] = mujoco_state(team, start)
            self.motors = [self.model.actuator(name).id for name in team.joint_names]
            self.welds = [self.model.eq(robot.name).id for robot in team.robots if team.body is not None]
            self.tools = [self.model.site(f"{robot.name}/tool").id for robot in team.robots]
        except (ValueError, KeyError) as error:
            raise InputError(f"the MJCF does not fit this scenario: {error}") from None
        self.model.opt.timestep, self.model.eq_solref[:] = step, (2 * step, 1.0)
        self.loop, self.n, self.R = loop, len(self.motors), np.zeros(9)
        joints = self.model.actuator_trnid[self.motors, 0]
        self.q_at, self.v_at = self.model.jnt_qposadr[joints], self.model.jnt_dofadr[joints]
        self.scale = self.model.actuator_gear[self.motors, 0]
        self.q_zero = start.q - self.scale * self.data.qpos[self.q_at]

    def read(self, x: np.ndarray) -> None:
        n, qpos, qvel = self.n, self.data.qpos, self.data.qvel
        x[:n], x[n : 2 * n] = self.q_zero + self.scale * qpos[self.q_at], self.scale * qvel[self.v_at]
        if self.welds:
            mujoco.mju_quat2Mat(self.R, qpos[-4:])
            x[2 * n : 2 * n + 3], x[2 * n + 3 : 2 * n + 6], x[2 * n + 6] = qpos[-7:-4], qpos[-3:], qpos[-4]
            x[2 * n + 7 : 2 * n + 10], x[2 * n + 10 : 2 * n + 13] = qvel[-6:-3], self.R.reshape(3, 3) @ qvel[-3:]

    def step(self) -> None:
        model, data, plant = self.model, self.data, self.loop.plant
        data.ctrl[self.motors] = plant.force
        mujoco.mj_step1(model, data)
        if self.loop.scenario.plant.pushes:
            data.qfrc_applied[:] = 0
            for site, grasp in zip(self.tools, plant.grasps):
                push, place = np.reshape(grasp.push, (2, 3)), (data.site_xpos[site], model.site_bodyid[site])
                mujoco.mj_applyFT(model, data, *push, *place, data.qfrc_applied)
            if self.welds:
                data.xfrc_applied[model.body("object").id] = plant.load.push
        mujoco.mj_step2(model, data)

    def wrenches(self) -> np.ndarray:
        """At the start of the last step, from the force that each weld put on the object's six coordinates."""
        data, wrenches, force = self.data, np.zeros((len(self.tools), 6)), np.zeros(self.model.nv)
        for wrench, weld, grasp in zip(wrenches, self.welds, self.loop.plant.grasps):
            mujoco.mj_mulJacTVec(self.model, data, force, data.efc_force * (data.efc_id == weld))
            wrench[:3], wrench[3:] = (
                force[-6:-3],
                self.R.reshape(3, 3) @ force[-3:] - np.cross(grasp.lever, force[-6:-3]),
            )
        return wrenches


def run_on_mujoco(
    scenario: Scenario, times: np.ndarray, step: float, mjcf: str | None, progress: Callable[[float], None] | None
) -> Motion:
    """The law is asked at each of its ticks, or at every step. Its state and the sensors advance by Euler's method."""
    loop = Loop(scenario)
    plant, x, record, spec = _Plant(loop, step, mjcf), loop.x.copy(), loop.record, scenario.controller
    size, states = len(loop.pack(loop.team.start)), len(loop.belief.state)
    wanted = {round(t / step): row for row, t in enumerate(times)}
    motion = Motion(*(np.full((len(times), *shape), np.nan) for shape in ((size,), (plant.n,), (len(plant.tools), 6))))
    events, sent, commands, ticks = [0.0, *loop.event_times()], [], [], 0
    for k in range(max(wanted) + 1):
        t = k * step
        plant.read(x)
        if not np.abs(x[:size]).max() < 1e5:
            break
        while events and events[0] <= t + 1e-9:
            loop.apply_events(events.pop(0), x)
            plant.data.eq_active[plant.welds] = [grasp.rows > 0 for grasp in loop.plant.grasps[: len(plant.welds)]]
        record.controlling = spec.rate is None or t + 1e-9 >= ticks / spec.rate
        loop.evaluate(t, x)
        ticks += record.controlling
        if spec.delay:
            if record.controlling:
                sent.append(t)
                commands.append(loop.belief.command.copy())
            loop.drives.demand[:] = commands[max(bisect.bisect(sent, t - spec.delay + 1e-9) - 1, 0)]
            record.controlling = False
            loop.evaluate(t, x)
        plant.step()
        if k in wanted:
            row = wanted[k]
            motion.x[row], motion.tau[row], motion.wrench[row] = x[:size], loop.drives.torque, plant.wrenches()
            if progress:
                progress(row / len(times))
        if record.sensors.bandwidth:
            sensed = x[size : len(x) - states]
            sensed += (plant.wrenches().ravel() - sensed) * -math.expm1(-step * record.sensors.bandwidth)
        if states:
            x[-states:] += step * loop.belief.state_rate
    return motion
