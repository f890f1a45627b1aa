"""The node's life: it waits for a first command, steps the plant by the clock, and ends with a Result."""

import math
import os
import threading
import time
from dataclasses import dataclass

import rclpy
from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from coop.errors import ControllerError
from coop.result import Result
from coop.ros.environment import confine_discovery
from coop.ros.node.commands import command_topics
from coop.ros.node.inbox import Inbox
from coop.ros.node.sensors import SensorTopics
from coop.ros.node.transforms import TransformTopics, has_transforms, publish_descriptions
from coop.ros.node.warning_log import WarningLog
from coop.ros.pacing import SLACK, Pacer
from coop.ros.plant import DrivenPlant

NODE_NAME = "coop"
WAITING_PERIOD = 0.02  # s between two messages, while the clock stands
POLLING_PERIOD = 5e-4  # s, in lockstep, at first
POLLING_SHARE = 0.25  # of the wait so far: a slow controller should not lose its CPU to the node's polling
SLACK_UNDER_TRAJECTORIES = 5.0  # s: a slip of the clock would set the arms back against a stream for the bases
SLACK_UNDER_TORQUES = 2  # periods: the controller has no chance to answer while the node catches up


@dataclass(frozen=True)
class NodeOptions:
    speed: float  # simulated seconds for each second of the wall clock
    wait: float  # s: the longest wait for a first command, and in lockstep for each answer
    lockstep: bool
    unstamped: bool


def serve(plant: DrivenPlant, options: NodeOptions, stop: threading.Event) -> Result | None:
    """Run the plant as a node, to its duration or until `stop` is set. None if that comes before the first step.

    Raises:
        ControllerError: An effect failed. The error's `result` is the run up to then.
    """
    notice = confine_discovery(os.environ)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        no_service = Parameter("start_type_description_service", value=False)  # nothing spins, to answer any service
        node = Node(NODE_NAME, start_parameter_services=False, parameter_overrides=[no_service])
        try:
            if notice:
                node.get_logger().warning(notice)
            return PlantNode(node, plant, options, stop).run()
        finally:
            node.destroy_node()
    finally:
        rclpy.shutdown()


class PlantNode:
    def __init__(self, node: Node, plant: DrivenPlant, options: NodeOptions, stop: threading.Event) -> None:
        self._plant = plant
        self._options = options
        self._stop = stop
        self._logger = node.get_logger()
        self._log = WarningLog(node)
        for note in plant.notes:
            self._logger.warning(note)
        self._inbox = Inbox(node, command_topics(plant, options.unstamped), self._log)
        publish_descriptions(node, plant)
        self._outputs: list[SensorTopics | TransformTopics] = [SensorTopics(node, plant)]
        if has_transforms():
            self._outputs.append(TransformTopics(node, plant))
        else:
            self._logger.info("tf2_msgs is not installed, so no transforms are published")

    def run(self) -> Result | None:
        plant = self._plant
        pacer = Pacer(self._options.speed, self._await_first_command())
        try:
            while not plant.done and self._await_period(pacer):
                self._step()
        except ControllerError as error:
            error.result = plant.finish(self._warnings(pacer), str(error).splitlines()[0])
            raise
        if not (plant.t or plant.done):
            return None
        warnings = self._warnings(pacer)
        if not plant.done:
            warnings.insert(0, f"the run was interrupted at t = {plant.t:.3f} s of {plant.scenario.duration:g} s")
        return plant.finish(warnings)

    def _warnings(self, pacer: Pacer) -> list[str]:
        warnings = self._log.warnings()
        if self._inbox.first_arrival is None:
            warnings.append("no command was obeyed, so the robots only held still")
        if self._is_paced and (complaint := pacer.complaint(self._plant.t)):
            warnings.append(complaint)
        return warnings

    @property
    def _is_paced(self) -> bool:
        """Whether it has promised to keep up with the wall clock."""
        return not self._options.lockstep and self._options.speed < math.inf

    def _await_first_command(self) -> float:
        """Returns when, on the wall clock, t = 0 is due."""
        wait = self._options.wait
        self._logger.info(f"ready at {self._plant.rate:g} Hz, and waiting up to {wait:g} s for a first command")
        deadline = time.monotonic() + wait
        self._publish()
        while time.monotonic() < deadline and not self._stop.is_set():
            time.sleep(WAITING_PERIOD)
            if (arrival := self._inbox.deliver_first()) is not None:
                self._logger.info("a command has come, and the clock starts")
                return arrival + 0.5 / self._plant.rate / self._options.speed  # what came with it shares its period
            self._publish()
        if not self._stop.is_set():
            self._logger.info("the clock starts with no command")
        return time.monotonic()

    def _await_period(self, pacer: Pacer) -> bool:
        """Wait until the next period is due, and obey the commands for it. Returns whether the run goes on."""
        plant = self._plant
        t = plant.t
        if self._options.lockstep:
            self._await_answers()
        pacer.sleep_until(t, self._stop)
        if not self._is_paced:
            pacer.give_up_lag(t, 0.0)
            self._inbox.deliver(t)
            return not self._stop.is_set()
        pacer.give_up_lag(t, self._slack())
        if complaint := pacer.new_complaint(t):
            self._logger.warning(complaint)
        if plant.takes_torques:
            self._inbox.deliver(t)
        else:
            self._inbox.deliver_nearest(t, 1 / plant.rate, pacer)
        return not self._stop.is_set()

    def _slack(self) -> float:
        """The simulated seconds on which a late node catches up."""
        if self._plant.takes_torques:
            return SLACK_UNDER_TORQUES / self._plant.rate
        return SLACK_UNDER_TRAJECTORIES if self._plant.follows_trajectory else SLACK

    def _await_answers(self) -> None:
        """The first state is repeated, since an answer to it may be lost to discovery."""
        t = self._plant.t
        start = time.monotonic()
        deadline = start + self._options.wait
        self._inbox.deliver(t)
        while self._inbox.unanswered() and time.monotonic() < deadline and not self._stop.is_set():
            if t:
                waited = time.monotonic() - start
                time.sleep(min(POLLING_PERIOD + POLLING_SHARE * waited, WAITING_PERIOD))
            else:
                self._publish()
                time.sleep(WAITING_PERIOD)
            self._inbox.deliver(t)

    def _step(self) -> None:
        t = self._plant.t
        if self._options.lockstep:
            self._inbox.end_period(t)
        for warning in self._plant.tick():
            self._log.warn(warning, t)
        if not self._plant.has_failed:
            self._publish()

    def _publish(self) -> None:
        seconds, nanoseconds = divmod(round(self._plant.t * 1e9), 10**9)
        stamp = Time(sec=seconds, nanosec=nanoseconds)
        for output in self._outputs:
            output.publish(stamp)
