"""The motion that a stream of twists stands for.

A twist carries no acceleration. A servo that is given a quick stream as a staircase lags behind it, and jerks at each
step. So each twist is taken as the mean over its period of a straight line, whose slope is the least of the latest
changes (the minmod reconstruction of finite volumes). A lone step, or noise, then has no slope.
"""

import collections
import math
import statistics
from dataclasses import dataclass, field

import numpy as np

from coop.kernel.constants import INSTANT
from coop.model.parameters.drives import SERVO_FREQUENCY

RESPONSE_TIME = 1 / SERVO_FREQUENCY  # s: a base does follow the steps of a stream with a longer period
TIMED_MESSAGES = 64  # over which the jitter of their arrival is averaged out
PAUSE = 0.1  # s: a slope bridges a silence of this long. After it the twist is held, and a new stream begins


@dataclass(frozen=True, eq=False)
class TwistRamp:
    """It is `twist` at the time `at`, and changes by `slope` until `end`. From then on it is `twist` again."""

    twist: np.ndarray
    slope: np.ndarray = field(default_factory=lambda: np.zeros(3))
    at: float = 0.0
    end: float = -math.inf

    def __call__(self, t: float) -> tuple[np.ndarray, np.ndarray]:
        """The twist and its rate."""
        if t >= self.end - INSTANT:
            return self.twist, np.zeros(3)
        return self.twist + self.slope * (t - self.at), self.slope


class TwistStream:
    def __init__(self) -> None:
        self._times: collections.deque[float] = collections.deque(maxlen=TIMED_MESSAGES)
        self._twists: collections.deque[np.ndarray] = collections.deque(maxlen=TIMED_MESSAGES)

    def take(self, twist: np.ndarray, t: float) -> TwistRamp:
        """What a twist that arrives at t asks for."""
        if self._times and t - self._times[-1] > PAUSE:
            self._times.clear()
            self._twists.clear()
        self._times.append(t)
        self._twists.append(twist)
        count = len(self._times)
        if count < 2:
            return TwistRamp(twist)
        period, due = self._timing()
        if not INSTANT < period <= RESPONSE_TIME:
            return TwistRamp(twist)
        steps = max(2, math.floor(RESPONSE_TIME / period))
        if count <= steps and count < TIMED_MESSAGES:
            return TwistRamp(twist)
        changes = np.diff(list(self._twists)[-steps - 1 :], axis=0)
        slope = _minmod(changes) * (twist != 0) / period  # a zero means stand still, not reverse
        return TwistRamp(twist, slope, due + period / 2, t + PAUSE)

    def _timing(self) -> tuple[float, float]:
        """The stream's period, and when its last message was due. Medians pass over a burst of late messages."""
        times = list(self._times)
        span = len(times) // 2
        period = statistics.median(later - earlier for earlier, later in zip(times, times[span:])) / span
        return period, statistics.median(time + age * period for age, time in enumerate(reversed(times)))


def _minmod(rows: np.ndarray) -> np.ndarray:
    """In each column the entry that is nearest to zero, or zero if they differ in sign."""
    return rows.min(axis=0).clip(min=0) + rows.max(axis=0).clip(max=0)
