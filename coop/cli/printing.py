"""The forms in which commands print. Answers go to stdout, and what must also show beside --json to stderr."""

import contextlib
import json
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from coop.errors import Notice
from coop.wording import joined

INDENT = "  "
GUTTER = "  "  # between columns
NARROWEST_COLUMN = 20  # letters: a table's last column is not wrapped to fewer

# Spaces at which a line is not broken: in "t = 1.2", and between a number and its unit.
_TIGHT_SPACE = re.compile(r"(?<=\bt) (?==)|(?<=\bt =) |(?<=\d) (?=(?:%|s|ms|m|rad|N|kg|Hz)(?!\w))")
_GLUE = "\0"


def width() -> int:
    """Of the terminal; or COLUMNS if that is set, or else 80."""
    return shutil.get_terminal_size().columns


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    """Each of its lines, filled to the terminal after those indents. A path or a key is never split."""
    wrapper = textwrap.TextWrapper(width(), first, later, break_long_words=False, break_on_hyphens=False)
    filled = []
    for line in text.splitlines():
        filled.append(wrapper.fill(_TIGHT_SPACE.sub(_GLUE, line)).replace(_GLUE, " "))
        wrapper.initial_indent = later
    return "\n".join(filled) if filled else first


def print_text(text: str, stderr: bool = False) -> None:
    """A paragraph, whose later lines are indented. Where stderr goes into a log, a message keeps to its one line."""
    if stderr and not sys.stderr.isatty():
        print(text, file=sys.stderr, flush=True)
        return
    paragraphs = [_wrapped(line, later=INDENT) for line in text.splitlines()]
    print("\n".join(paragraphs), file=sys.stderr if stderr else sys.stdout)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The last column is wrapped: in its place, or if there is no room there, on a line below its row."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for *cells, last in rows:
        start = INDENT + "".join(cell.ljust(size) + GUTTER for cell, size in zip(cells, widths))
        room = width() - len(start)
        if room >= min(widths[-1], NARROWEST_COLUMN):
            print(_wrapped(last, start, " " * len(start)).rstrip())
            continue
        print(start.rstrip())
        if last:
            print(_wrapped(last, 3 * INDENT, 3 * INDENT))


def print_wide_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns that do not fit the terminal go on in a block below, which repeats the first column."""
    headings, *columns = zip(*rows)
    room = width() - len(INDENT) - max(map(len, headings))
    blocks: list[list[Sequence[str]]] = [[]]
    used = 0
    for column in columns:
        size = len(GUTTER) + max(map(len, column))
        if blocks[-1] and used + size > room:
            blocks.append([])
            used = 0
        blocks[-1].append(column)
        used += size
    for number, block in enumerate(blocks):
        if number > 0:
            print()
        print_table(list(zip(headings, *block)))


def print_warnings(texts: Sequence[str], stderr: bool = False) -> None:
    for warning in joined(texts):
        print_text(f"warning: {warning}", stderr)


def print_notes(notes: Sequence[str]) -> None:
    for note in joined(notes):
        print_text(f"note: {note}")


def print_where(sentence: str, page: Path | None = None) -> None:
    """The last lines: where the results are, and the page to open. They are not wrapped, so a path can be copied."""
    print(sentence)
    if page is not None:
        print(f"Open {page}")


@contextlib.contextmanager
def showing_notices() -> Iterator[None]:
    """Print each Notice as a note, on stderr."""
    show_warning = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *more: Any, **options: Any) -> None:
        if issubclass(category, Notice):
            print_text(f"note: {message}", stderr=True)
        else:
            show_warning(message, category, *more, **options)

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        yield
