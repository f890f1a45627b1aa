"""What a linearisation found, in words and tables, for the terminal and the page alike."""

import math
from collections import Counter

from coop.analysis.linear.input_margins import WIDEST, Margins
from coop.analysis.linear.poles import SAME_POLE
from coop.analysis.stability import Stability

Rows = list[tuple[str, ...]]  # the first is the header

# A pole whose imaginary part is within these tolerances of zero is shown as real.
REAL_POLE_RELATIVE = 1e-4
REAL_POLE_ABSOLUTE = 1e-5  # rad/s
SLOWEST_WITH_DAMPING = 2e-3  # rad/s: nearer to the origin, a damping ratio is only rounding


def sentence(found: Stability) -> str:
    reply = {True: "yes", False: "no", None: "undecided"}[found.stable]
    return f"Stable: {reply}. {explanation(found)}"


def explanation(found: Stability) -> str:
    """What follows the answer: the growth rate, and when the poles were found."""
    growth = ""
    if found.growth_rate:
        about = "about " if found.growth_rate_estimated else ""
        change = "A disturbance grows" if found.growth_rate > 0 else "After a disturbance the error dies away"
        growth = f"{change} at {about}{abs(found.growth_rate):.4g} per second. "
    if not len(found.poles):
        return f"{growth}No poles or margins: {'; '.join(found.notes)}."
    when = f"at t = {found.time:g} s"
    if len(found.times) > 1:
        when += f", the worst of {len(found.times)} times along the motion"
    return f"{growth}The poles are {when}.{_slower_mode(found)}"


def _slower_mode(found: Stability) -> str:
    """The growth rate is the error's, so the table may begin with a slower pole: a self-motion's, or another time's."""
    if not found.stable or not found.growth_rate:
        return ""
    for pole, kind in zip(found.poles, found.kinds):
        is_decaying = pole.real < -SLOWEST_WITH_DAMPING  # a note tells of those on the axis
        if is_decaying and pole.real > (1 - SAME_POLE) * found.growth_rate:
            return f" There the slowest mode ({kind}) dies away at {-pole.real:.4g} per second."
    return ""


def real_part(pole: complex) -> float:
    """Without rounding noise, and never a negative zero."""
    return round(pole.real, 6) + 0


def pole_rows(found: Stability) -> Rows:
    """A conjugate pair has one row, and so have poles that read the same."""
    rows = []
    for pole, damping, kind in zip(found.poles, found.damping, found.kinds):
        is_complex = abs(pole.imag) > REAL_POLE_RELATIVE * abs(pole) + REAL_POLE_ABSOLUTE
        if is_complex and pole.imag < 0:
            continue
        text = f"{real_part(pole):.5g}"
        if is_complex:
            text += f" ± {pole.imag:.4g}i"
        ratio = f"{damping:.3f}" if abs(pole) > SLOWEST_WITH_DAMPING else "-"
        rows.append((kind, text, ratio))
    counted = [(*row, str(count)) for row, count in Counter(rows).items()]
    return [("mode", "pole (1/s)", "damping", "count"), *counted]


def timing_limits(found: Stability) -> list[tuple[str, str]]:
    if found.min_rate is None:
        return []
    delay = "no limit" if found.max_delay is None else f"{1000 * found.max_delay:.4g} ms"
    return [("Lowest control rate", f"{found.min_rate:.4g} Hz"), ("Longest delay", delay)]


def no_margins(found: Stability) -> str:
    reason = "open, or changes with time" if found.stable else "not stable"
    return f"No margins: the loop is {reason}."


def margin_rows(margins: Margins) -> Rows:
    low = f"below {1 / WIDEST:g}" if margins.gain_low is None else _gain(margins.gain_low)
    high = f"above {WIDEST:g}" if margins.gain_high is None else _gain(margins.gain_high)
    phase = "no limit"
    if margins.phase_degrees is not None:
        phase = f"{margins.phase_degrees:.3g}° at {margins.crossover:.4g} rad/s"
    least, most = margins.disk_gains
    disk = f"{margins.disk:.3g}: gains from {least:.3g} to {most:.3g}, or ±{margins.disk_phase_degrees:.3g}°"
    weakest_joint, joint_disk = min(margins.joint_disks.items(), key=lambda item: item[1])
    return [
        ("margin", "what varies", "size"),
        ("gain", "all torques alike", f"from {low} to {high}"),
        ("phase", "all torques alike", phase),
        ("disk", "each torque its own way", disk),
        ("disk", "one torque alone", f"{joint_disk:.3g}, at {weakest_joint}"),
    ]


def _gain(factor: float) -> str:
    return f"{factor:.3g} ({20 * math.log10(factor):+.1f} dB)"
