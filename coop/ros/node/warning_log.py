"""Warnings that go to ROS's log as they happen, and into the result at the end."""

import math
import re
import time
from dataclasses import dataclass

from rclpy.node import Node

QUIET_TIME = 1.0  # s, for which a warning is not logged again
MOST_KEPT = 40
NUMBER = r"(?<= )-?\d[\d.e+-]*"


@dataclass
class _Entry:
    text: str
    t: float
    count: int = 0
    logged_at: float = -math.inf


class WarningLog:
    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._entries: dict[str, _Entry] = {}

    def warn(self, text: str, t: float) -> None:
        """At the simulated time t. Texts that differ only in their numbers count as one."""
        kind = re.sub(NUMBER, "", text)
        entry = self._entries.setdefault(kind, _Entry(text, t))
        entry.count += 1
        if time.monotonic() >= entry.logged_at + QUIET_TIME:
            entry.logged_at = time.monotonic()
            self._logger.warning(text)

    def warnings(self) -> list[str]:
        """The first of each kind."""
        texts = []
        for entry in list(self._entries.values())[:MOST_KEPT]:
            repeats = f" ({entry.count} times in all)" if entry.count > 1 else ""
            texts.append(f"at t = {entry.t:.3f} s {entry.text}{repeats}")
        if len(self._entries) > MOST_KEPT:
            texts.append(f"ROS's log has {len(self._entries) - MOST_KEPT} more kinds of warning")
        return texts
