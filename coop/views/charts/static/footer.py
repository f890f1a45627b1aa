"""The small print under a figure: its note, and the key to its numbered events."""

import textwrap

from matplotlib.figure import Figure

from coop.views.charts.chart import MOST_KEYED_EVENTS, Chart
from coop.views.charts.static.figures import plain
from coop.views.common.colours import MUTED

FONT_SIZE = 8  # points
LINE_HEIGHT = 0.14  # inches
PADDING = 0.06
LETTERS_PER_INCH = 15.5
MOST_LINES_OF_EVENT = 2


def footer_lines(chart: Chart, inches_wide: float) -> list[str]:
    letters = int(LETTERS_PER_INCH * inches_wide)
    lines = textwrap.wrap(chart.note, letters)
    for event in chart.events[:MOST_KEYED_EVENTS]:
        text = f"{event.number}: at {event.time:.3f} s, {event.text}"
        lines += textwrap.wrap(text, letters, subsequent_indent="    ", max_lines=MOST_LINES_OF_EVENT, placeholder="…")
    if len(chart.events) > MOST_KEYED_EVENTS:
        lines.append(f"Later events, marked without a number: {len(chart.events) - MOST_KEYED_EVENTS}")
    return lines


def footer_height(lines: list[str]) -> float:
    """In inches."""
    return LINE_HEIGHT * len(lines) + PADDING if lines else 0.0


def write_footer(figure: Figure, lines: list[str], left: float) -> None:
    """`left` is in inches."""
    if lines:
        width, height = figure.get_size_inches()
        text = plain("\n".join(lines))
        figure.text(left / width, PADDING / height, text, fontsize=FONT_SIZE, color=MUTED, va="bottom")
