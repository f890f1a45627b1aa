"""What happened in a run, in the order of time: its events, its warnings, and how it ended."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from coop.analysis.events import MOST_PUSHES
from coop.result import Result
from coop.summary import Summary
from coop.views.common.remarks import remarks_on
from coop.wording import joined

_TIME_OF_WARNING = re.compile(r"\b(?:at|from) t = (\d+(?:\.\d+)?(?:e[+-]\d+)?) s\b")  # as every warning words it
_AT_A_TIME = re.compile(r" at t = [\d.e+-]+ s\b")


@dataclass(frozen=True)
class TimelineEntry:
    time: float
    text: str
    kind: Literal["event", "warning", "end"]


def timeline(result: Result) -> list[TimelineEntry]:
    summary = result.summary
    entries = [*_events(summary), *_ends_of_pushes(result), *_warnings(result), *_self_collisions(summary)]
    entries.sort(key=lambda entry: entry.time)
    if summary.status != "completed":
        entries.append(TimelineEntry(summary.end_time, f"the run {summary.status}: {summary.reason}", "end"))
    return entries


def time_of(warning: str) -> float | None:
    """The time that a warning names, if it names one."""
    found = _TIME_OF_WARNING.search(warning)
    return float(found[1]) if found else None


def _events(summary: Summary) -> Iterator[TimelineEntry]:
    warnings = set(summary.warnings)
    for event in summary.events:
        yield TimelineEntry(event.time, event.text, "warning" if event.sentence() in warnings else "event")


def _ends_of_pushes(result: Result) -> Iterator[TimelineEntry]:
    for push in result.scenario.plant.pushes[:MOST_PUSHES]:
        if push.end is not None and push.end < result.summary.end_time:
            target = "the object" if push.on == "object" else push.on
            yield TimelineEntry(push.end, f"the push on {target} ends", "event")


def _warnings(result: Result) -> Iterator[TimelineEntry]:
    """Those that have a time, and are not events too."""
    summary = result.summary
    events = {event.sentence() for event in summary.events}
    warnings, _ = remarks_on(result.scenario, summary.warnings, summary.notes)
    for warning in joined(text for text in warnings if text not in events):
        time = time_of(warning)
        if time is not None:
            yield TimelineEntry(time, _without_time(warning), "warning")


def _self_collisions(summary: Summary) -> Iterator[TimelineEntry]:
    """The failed collision checks that no warning tells of, as when a robot hits itself."""
    for check in summary.checks:
        if check.kind != "collision" or check.ok:
            continue
        names = check.subject.replace(" and ", "/").split("/")
        has_warning = any(all(name in warning for name in names) for warning in summary.warnings)
        if not has_warning:
            yield TimelineEntry(check.time, _without_time(check.sentence()), "warning")


def _without_time(sentence: str) -> str:
    return _AT_A_TIME.sub("", sentence, count=1)
