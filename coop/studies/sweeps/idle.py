"""The keys that do nothing in a sweep. They are sought once, at a few of its points, and not by each point."""

import numpy as np

from coop.scenario.scenario import Scenario
from coop.studies.idle_keys.search import idle_at
from coop.studies.rows.row import was_cut_short
from coop.studies.sweeps.table import Sweep

MOST_WORDS = 16  # values of one key that are not numbers, each of which is visited
MOST_POINTS = 16  # throughout the sweep, at which a key must also do nothing before it is named


def _points_that_ran(table: Sweep) -> np.ndarray:
    return np.flatnonzero(~np.isin(table["status"], ("failed", "pending")))


def _scattered_points(table: Sweep) -> list[int]:
    """All that ran, if they are few. Otherwise they are drawn, since an even stride may keep to one edge of a grid."""
    ran = _points_that_ran(table)
    return np.random.default_rng(0).choice(ran, min(len(ran), MOST_POINTS), replace=False).tolist()


def _representative_points(table: Sweep) -> list[int]:
    """Among those that ran: the first and the last, one for each end of a range, and one for each word of a list."""
    ran = _points_that_ran(table)
    if not len(ran):
        return []
    chosen = [ran[0], ran[-1]]
    for axis in table.plan.axes:
        values = table[axis.key][ran]
        if axis.numeric:
            chosen += [ran[values.argmin()], ran[values.argmax()]]
        else:
            last_with_value = {repr(value): index for index, value in zip(ran, values)}
            chosen += list(last_with_value.values())[:MOST_WORDS]
    return list(dict.fromkeys(map(int, chosen)))


def _most_different_neighbours(table: Sweep, key: str) -> list[int]:
    """The two points, alike but for a grid's `key`, whose rows differ the most. It is empty if no such rows differ."""
    if table.plan.random or key not in table.keys:
        return []
    axis = table.keys.index(key)
    points = np.arange(len(table)).reshape([len(own.values) for own in table.plan.axes])
    before = np.delete(points, -1, axis).ravel()
    after = np.delete(points, 0, axis).ravel()
    differences = np.zeros(len(before))
    for metric in table.metrics:
        column = np.where(np.isfinite(table[metric]), table[metric], np.nan)
        if size := np.nanmax(np.abs(column), initial=0.0):
            differences += np.nan_to_num(np.abs(column[after] - column[before]) / size)
    if not differences.any():
        return []
    most = differences.argmax()
    return [int(before[most]), int(after[most])]


def _acts_where_rows_differ(scenario: Scenario, table: Sweep, key: str) -> bool:
    """A key may act only in the middle of a grid. Rows may also differ by rounding alone, so it is tried there."""
    points = [table.plan.changes(index) for index in _most_different_neighbours(table, key)]
    return bool(points) and not idle_at(scenario, points, [key])


def idle_in_table(scenario: Scenario, table: Sweep) -> tuple[list[str], int]:
    """Of a finished sweep of the `scenario`, and at how many points they were tried.

    They are sought in this process, so not if a point killed its own.
    """
    failed = table["status"] == "failed"
    if any(was_cut_short({"status": "failed", "reason": reason}) for reason in table["reason"][failed]):
        return [], 0
    tried = dict.fromkeys([*_representative_points(table), *_scattered_points(table)])
    suspects = idle_at(scenario, [table.plan.changes(index) for index in tried], table.keys, given=True)
    return [key for key in suspects if not _acts_where_rows_differ(scenario, table, key)], len(tried)
