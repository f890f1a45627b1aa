"""The plant behind its robots' drivers. It knows nothing of messages, or of the wall clock."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from coop.analysis.verdict.outcome import Verdict, unjudged
from coop.kernel.constants import INSTANT
from coop.kernel.integrate.status import Status
from coop.model.model import Model, build
from coop.result import Result
from coop.ros.drivers import TIMEOUT, ArmDriver, BaseDriver, Driver
from coop.ros.grippers import Grippers, without_timetable
from coop.ros.names import name_team
from coop.ros.servo import check_servo_can_hold, servo_bandwidth, servo_commands
from coop.scenario.scenario import Scenario
from coop.simulation.stepping import failure
from coop.studies.plant import OwnLoop, Plant
from coop.studies.run import collect
from coop.wording import enumerated

USUAL_RATE = 250.0  # Hz
NOT_JUDGED = "a controller over ROS cannot be run again with a disturbance"
CHANGES = {
    "controller.model": None,  # the law's beliefs: the robots' own servo knows the true team
    "simulation.trace": False,  # tracing would stop the clock for a second in mid-run
}


class RosController(OwnLoop):
    """Stands for the user's node."""


class DrivenPlant(Plant):
    """Give commands to its `arms`, `bases` and `grippers`, and `tick` until it is `done`. It makes one run.

    Attributes:
        robots: The names of each robot.
        arms: The driver of each arm that has joints, by its namespace. `bases` is alike.
        notes: Of the names that had to change, and the scenario's times that it ignores.

    Raises:
        InputError: The scenario is not valid, or the drivers cannot hold its robots still.
    """

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.replace(CHANGES), scenario.controller.rate or USUAL_RATE)
        simulator = self._simulator
        self.team = simulator.model.team
        self.robots, self.notes = name_team(self.team)
        self.notes += _ignored_times(self.scenario)
        check_servo_can_hold(simulator.model)
        self._bandwidth = servo_bandwidth(simulator.model, 1 / self.rate)
        simulator.run.max_distance = math.inf
        simulator.run.max_angle = math.inf
        self.grippers = Grippers(simulator)
        simulator.measure()

        s = self.observe()
        self.arms: dict[str, ArmDriver] = {}
        self.bases: dict[str, BaseDriver] = {}
        for robot in self.robots:
            if robot.model.mobile:
                base = BaseDriver(robot.namespace, robot.model, robot.base_coordinates, s, 1 / self.rate)
                self.bases[robot.namespace] = base
            for arm in robot.arms:
                if arm.joints:
                    self.arms[arm.namespace] = ArmDriver(arm.namespace, arm.joints, arm.coordinates, s)
        self._drivers: list[Driver] = [*self.arms.values(), *self.bases.values()]
        self._rehearse()

    def _build(self) -> Model:
        return _at_rest(without_timetable(build(self.scenario, RosController)))

    def _rehearse(self) -> None:
        """A first tick loads the compiled code, for which the clock must not wait."""
        self._simulator.loop.context.command[:] = self._commands()  # so that the motors are seen to hold the team
        start = self._simulator.data()
        self.tick()
        self._simulator.restore(start)
        self._simulator.measure()
        self._steps = 0

    @property
    def t(self) -> float:
        return self._simulator.t

    @property
    def has_failed(self) -> bool:
        """Whether it has diverged, so that its state is nothing to publish."""
        return self._simulator.status not in (Status.PAUSED, Status.FINISHED)

    @property
    def true_q(self) -> np.ndarray:
        return self._simulator.x[self._simulator.loop.layout["q"]]

    @property
    def torque(self) -> np.ndarray:
        """What the motors give, n."""
        return self._simulator.loop.actuators.torque

    @property
    def takes_torques(self) -> bool:
        """Whether some driver passes torques on, so that a loop outside must keep the team up."""
        by_torque = self.observe().servos.by_torque
        return any(driver.direct is not None and by_torque[driver.coordinates].any() for driver in self._drivers)

    @property
    def follows_trajectory(self) -> bool:
        return any(arm.is_on_trajectory(self.t) for arm in self.arms.values())

    def tick(self) -> list[str]:
        """Advance by one period. Returns a warning for each driver whose command has gone stale."""
        warnings = self._stop_stale_drivers()
        self.grippers.share_load()
        self.step(self._commands())
        for base in self.bases.values():
            base.advance()
        return warnings

    def _commands(self) -> np.ndarray:
        return servo_commands(self.observe(), self._drivers, 1 / self.rate, self._bandwidth)

    def _stop_stale_drivers(self) -> list[str]:
        """Every base brakes in the time that the slowest would need, so bases that stop together keep formation."""
        t = self.t
        arms = [arm for arm in self.arms.values() if arm.stale_at <= t + INSTANT]
        bases = [base for base in self.bases.values() if base.stale_at <= t + INSTANT]
        for arm in arms:
            arm.stop()
        if bases:
            braking_time = max(base.braking_time() for base in self.bases.values())
            for base in bases:
                base.stop(t, braking_time)
        stale = f"has had no command for {TIMEOUT:g} s, so it stops"
        return [
            *(f"the arm of {arm.namespace} {stale}" for arm in arms),
            *(f"the base of {base.namespace} {stale}" for base in bases),
        ]

    def finish(self, warnings: Sequence[str], fault: str | None = None) -> Result:
        """The Result of the run so far, with more `warnings`. A `fault` says why it could not go on."""
        simulator = self._simulator
        verdict = Verdict("undecided", "stopped", reason=fault) if fault else unjudged(simulator, NOT_JUDGED)
        if not self.has_failed:
            failure.save_last_instant(simulator.loop, simulator.run, simulator.take_steps)
        found = collect(simulator, verdict, repeatable=False)
        found.summary.warnings[:0] = warnings
        found.summary.notes[:0] = self.notes
        return Result(found.scenario.replace(self.grippers.keys_as_run()), found.summary, found.arrays)


def _at_rest(model: Model) -> Model:
    """A team waits for its controller standing still, unless `[start]` itself gives it a velocity."""
    given = model.team.scenario.start
    if given and (any(given.twist) or given.joint_rates):
        return model
    moving = model.parameters.start
    still = dataclasses.replace(moving, v=0 * moving.v, twist=np.zeros(6), mode_rates=0 * moving.mode_rates)
    return dataclasses.replace(model, parameters=dataclasses.replace(model.parameters, start=still))


def _ignored_times(scenario: Scenario) -> list[str]:
    timed = [name for name, grasp in scenario.grasps.items() if grasp.time or grasp.release_time is not None]
    if not timed:
        return []
    return [f"grasp.time and grasp.release_time are ignored for {enumerated(timed)}: the topic grip decides"]
