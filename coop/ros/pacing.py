"""Keeping simulated time in step with the wall clock."""

import threading
import time

LONGEST_NAP = 0.05  # s, so that Ctrl-C is heard at any speed
NOTICEABLE = 0.1  # s of the wall clock
SLACK = 0.2  # simulated seconds, on which a late node catches up without a word
ADVICE = "lower --speed or controller.rate, or use --lockstep"


class Pacer:
    """Simulated time t is due at `start` + t / `speed`. What it cannot catch up on, it gives up as `lost`."""

    def __init__(self, speed: float, start: float) -> None:
        self.speed = speed
        self.lost = 0.0  # s of the wall clock
        self._most_lag = 0.0  # simulated seconds, of those that it did not give up
        self._start = start
        self._reported = 0.0

    def due(self, t: float) -> float:
        """On the wall clock."""
        return self._start + self.lost + t / self.speed

    def sleep_until(self, t: float, stop: threading.Event) -> None:
        """Or until `stop` is set. That is polled, since a signal handler that sets it must not meet its lock."""
        while (remaining := self.due(t) - time.monotonic()) > 0 and not stop.is_set():
            time.sleep(min(remaining, LONGEST_NAP))

    def give_up_lag(self, t: float, slack: float) -> None:
        """If t is overdue by more than `slack` simulated seconds."""
        lag = time.monotonic() - self.due(t)
        if lag > slack / self.speed:
            self.lost += lag
        else:
            self._most_lag = max(self._most_lag, lag * self.speed)

    def complaint(self, t: float) -> str | None:
        """What the run up to t has lost, if that is noticeable."""
        if self.lost < NOTICEABLE:
            return self._lag_complaint()
        reached = t / (self.due(t) - self._start)
        return (
            f"the node could not keep pace: by t = {t:.3g} s it had lost {self.lost:.3g} s to the wall clock, for a "
            f"speed of {reached:.3g} and not {self.speed:g}; {ADVICE}"
        )

    def _lag_complaint(self) -> str | None:
        if self._most_lag <= SLACK:
            return None
        return (
            f"the node ran up to {self._most_lag:.2g} s late. That does no harm to a bag, but it delays a controller's "
            f"feedback as much; {ADVICE}"
        )

    def new_complaint(self, t: float) -> str | None:
        """Only each time that the loss has doubled."""
        if self.lost < max(NOTICEABLE, 2 * self._reported):
            return None
        self._reported = self.lost
        return self.complaint(t)
