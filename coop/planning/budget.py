"""The search's budget. It counts work, and not the clock, so that a seed gives one plan however busy the machine is."""

import contextlib
from collections.abc import Callable, Iterator

Progress = Callable[[str, float], None]  # what is going on, and the share of it that is done

WORK_PER_SECOND = 2500.0  # about what one core does. The unit of work is the check of one pose of a small team


class WorkBudget:
    """`limit` is in nominal seconds. It also passes on the reports of progress."""

    def __init__(self, limit: float, progress: Progress | None = None) -> None:
        self.limit = limit
        self.work = 0.0
        self.whole = limit * WORK_PER_SECOND
        self._free = 0.0  # of the work: what does not count towards the limit
        self._progress = progress
        self._stage = ""

    def spend(self, work: float) -> None:
        self.work += work

    @contextlib.contextmanager
    def not_counted(self) -> Iterator[None]:
        """For work that has a bound of its own."""
        before = self.work
        yield
        self._free += self.work - before

    def begin(self, stage: str) -> None:
        self._stage = stage
        self.report(0.0)

    def report(self, share: float) -> None:
        if self._progress:
            self._progress(self._stage, min(share, 1.0))

    def is_up(self) -> bool:
        share = (self.work - self._free) / self.whole
        self.report(share)
        return share >= 1.0
