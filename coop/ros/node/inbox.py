"""Taking messages from the command topics, each at the simulated time at which it arrived."""

import math
import time
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from coop.errors import InputError
from coop.ros.node.commands import CommandTopic
from coop.ros.node.strays import stray_warnings
from coop.ros.node.warning_log import WarningLog
from coop.ros.pacing import Pacer

DEPTH = 1000  # messages
SURVEY_PERIOD = 0.1  # s between two looks at who publishes


@dataclass(frozen=True, eq=False)
class _Received:
    time: float  # of time.monotonic
    topic: CommandTopic
    message: Any


class Inbox:
    """It polls its subscriptions, since an executor would cost more than the physics does."""

    def __init__(self, node: Node, topics: list[CommandTopic], log: WarningLog) -> None:
        self.first_arrival: float | None = None  # of a command that was obeyed
        self._node = node
        self._log = log
        self._subscriptions = {topic: self._subscribe(topic, ReliabilityPolicy.RELIABLE) for topic in topics}
        self._waiting: list[_Received] = []
        self._surveyed_at = -math.inf
        self._published: set[CommandTopic] = set()  # the streams that have a publisher
        self._faults: set[str] = set()  # of the graph, at the last survey
        self._answered: set[CommandTopic] = set()
        self._silent: set[CommandTopic] = set()

    def _subscribe(self, topic: CommandTopic, reliability: ReliabilityPolicy) -> Any:
        profile = QoSProfile(depth=DEPTH, reliability=reliability)
        return self._node.create_subscription(topic.message_type, topic.name, lambda _: None, profile)

    def deliver(self, t: float) -> None:
        """Obey or refuse all that has come, as of the simulated time t."""
        self._collect(t)
        while self._waiting:
            self._obey(self._waiting.pop(0), t, arrival=t)

    def deliver_nearest(self, t: float, period: float, pacer: Pacer) -> None:
        """Only what had come when t was due. The `pacer` runs half a period late, so t is the tick nearest to each."""
        self._collect(t)
        while self._waiting and (early := pacer.due(t) - self._waiting[0].time) >= 0:
            self._obey(self._waiting.pop(0), t, arrival=t + period / 2 - min(early * pacer.speed, period))

    def deliver_first(self) -> float | None:
        """At t = 0, up to the first command that is obeyed. Returns when that arrived, if there is one."""
        self._collect(0.0)
        while self._waiting and self.first_arrival is None:
            self._obey(self._waiting.pop(0), 0.0, arrival=0.0)
        if self.first_arrival is not None:
            self._survey(0.0)
        return self.first_arrival

    def _collect(self, t: float) -> None:
        for topic, subscription in self._subscriptions.items():
            for _ in range(DEPTH):
                with subscription.handle:
                    taken = subscription.handle.take_message(topic.message_type, False)
                if taken is None:
                    break
                message, info = taken
                received = info["received_timestamp"]  # which some middlewares leave at zero
                age = max(time.time_ns() - received, 0) / 1e9 if received else 0.0
                self._waiting.append(_Received(time.monotonic() - age, topic, message))
        self._waiting.sort(key=lambda waiting: waiting.time)
        if time.monotonic() >= self._surveyed_at + SURVEY_PERIOD:
            self._survey(t)

    def _obey(self, received: _Received, t: float, arrival: float) -> None:
        topic = received.topic
        self._answered.add(topic)
        self._silent.discard(topic)
        try:
            warnings = topic.obey(received.message, arrival)
        except InputError as error:
            self._log.warn(f"{topic.name} refused a message: {error}", t)
            return
        for warning in warnings or ():
            self._log.warn(f"{topic.name}: {warning}", t)
        if self.first_arrival is None:
            self.first_arrival = received.time

    def _survey(self, t: float) -> None:
        """ROS drops in silence what comes on another topic, with another type, or less reliably than asked for."""
        self._surveyed_at = time.monotonic()
        self._published.clear()
        faults = stray_warnings(self._node, [topic.name for topic in self._subscriptions])
        for topic, subscription in self._subscriptions.items():
            wanted = f"{topic.message_type.__module__.partition('.')[0]}/msg/{topic.message_type.__name__}"
            for publisher in self._node.get_publishers_info_by_topic(topic.name):
                if publisher.topic_type != wanted:
                    advice = "; --unstamped chooses between them" if "Twist" in publisher.topic_type else ""
                    faults.append(f"{topic.name} takes {wanted}, and cannot hear {publisher.topic_type}{advice}")
                    continue
                if topic.is_stream:
                    self._published.add(topic)
                best_effort = ReliabilityPolicy.BEST_EFFORT
                if publisher.qos_profile.reliability == best_effort != subscription.qos_profile.reliability:
                    self._node.destroy_subscription(subscription)
                    self._subscriptions[topic] = subscription = self._subscribe(topic, best_effort)
        for fault in faults:
            if fault not in self._faults:
                self._log.warn(fault, t)
        self._faults = set(faults)

    # In lockstep

    def unanswered(self) -> set[CommandTopic]:
        """The streams that have a publisher, and no message in this period."""
        return self._published - self._answered - self._silent

    def end_period(self, t: float) -> None:
        """A stream that has not answered is not waited for until it does, even if it gains a publisher."""
        for topic in self.unanswered():
            self._log.warn(f"{topic.name} has a publisher that does not answer, so the node goes on without it", t)
        self._silent = set(self._subscriptions) - self._answered
        self._answered.clear()
