"""Counts, lists and numbers as every message writes them."""

import re
from collections.abc import Iterable

MIXED_UNITS = "m and rad together"  # of a figure that takes in both lengths and angles

# A message's subject is its first word; or in one such as "the base of left ...", the name after "of". It is no number.
_ABOUT_A_SUBJECT = re.compile(
    r"""(?P<before> (?:\[.*?\]\ )?   # the laws of a comparison that it holds for
                    (?:the\ [^:;]*?\ of\ )? )
        (?P<subject> [^\W\d][^\s:,]* )
        (?P<after> [\ :,].* )""",
    re.VERBOSE,
)


def counted(count: int, noun: str) -> str:
    """Such as "1 event" or "2 events"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def enumerated(names: Iterable[str]) -> str:
    """Such as "a", or "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def joint_unit(sliding: Iterable[bool], unit: str = "m") -> str:
    """Of a figure of several joints, from that of a sliding one: such as "rad/s", or "m/s and rad/s together"."""
    units = sorted({unit if slides else unit.replace("m", "rad") for slides in sliding})
    return f"{enumerated(units)} together" if len(units) > 1 else "".join(units)


def figure(value: float, noise: float = 0.0, digits: int = 3) -> str:
    """Such as 0.25, 1230 or 1.5e-5; or 0, if it is smaller than the rounding `noise`."""
    if abs(value) < noise or value == 0:
        return "0"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def joined(messages: Iterable[str]) -> list[str]:
    """Messages that differ only in the robot or the joint that they are about become one, which names the others."""
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for message in messages:
        parts = _ABOUT_A_SUBJECT.fullmatch(message)
        if parts:
            groups.setdefault((parts["before"], parts["after"]), {})[parts["subject"]] = message
        else:
            groups[message, ""] = {"": message}
    texts = []
    for by_subject in groups.values():
        first, *others = by_subject
        remark = f" (the same for {enumerated(others)})" if others else ""
        texts.append(by_subject[first] + remark)
    return texts
