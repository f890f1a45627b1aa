"""All the limits along one segment as arrays, and how far a timing s(t) is from them."""

from typing import NamedTuple

import numpy as np

from coop.planning.timing.limits import LimitName, LimitRows

LONGEST_STEP = 0.05  # s between a PlannedMotion's knots,
MAX_KNOTS = 20_000  # unless a segment would have more than these
ORDERS = np.arange(3.0)  # of a position, a velocity and an acceleration


class TimeLaw(NamedTuple):
    """s(t) along a segment, from rest to rest."""

    t: np.ndarray
    motion: np.ndarray  # 3 × times: s, ṡ and s̈

    @property
    def duration(self) -> float:
        return float(self.t[-1])

    def slowed(self, factor: float) -> "TimeLaw":
        return TimeLaw(self.t * factor, self.motion * factor ** -ORDERS[:, None])


class SegmentLimits:
    """a s̈ + b ṡ² + d ṡ ≤ 1 at the points `s`. Each array is points × rows, and `names` has an entry for each row."""

    def __init__(self, s: np.ndarray, limits: list[LimitRows]) -> None:
        self.s = s
        self.names: list[LimitName] = [rows.name for rows in limits for _ in range(rows.a.shape[1])]
        self.a = np.hstack([rows.a / rows.room for rows in limits])
        self.b = np.hstack([rows.b / rows.room for rows in limits])
        self.d = np.hstack([rows.d / rows.room for rows in limits])
        speeds = ~(self.a.any(axis=0) | self.b.any(axis=0))  # d ṡ ≤ 1 is d² ṡ² ≤ 1
        self.b[:, speeds] = self.d[:, speeds] ** 2
        self.d[:, speeds] = 0.0

    def interval_of(self, s: np.ndarray) -> np.ndarray:
        """The number of the point before each s."""
        return (np.searchsorted(self.s, s) - 1).clip(0, len(self.s) - 2)

    def haste(self, motion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each instant, by what factor time must stretch to just keep the limits; and the row that asks most."""
        s, speed, change = motion
        i = self.interval_of(s)
        along = (s - self.s[i]) / np.diff(self.s)[i]

        def factors(k: np.ndarray) -> np.ndarray:
            """The root f of A / f² + D / f = 1, for each row at the grid's points k."""
            A = self.a[k] * change[:, None] + self.b[k] * speed[:, None] ** 2
            D = self.d[k] * speed[:, None]
            return 0.5 * (D + np.sqrt(np.maximum(D * D + 4 * A, 0)))

        before = factors(i)
        after = factors(i + 1)
        haste = (1 - along) * before.max(axis=1) + along * after.max(axis=1)
        return haste, before.round(4).argmax(axis=1)
