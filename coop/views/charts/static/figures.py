"""Matplotlib figures: how they are made, styled and saved, and how a user's text goes into one."""

import atexit
import contextlib
import contextvars
import functools
import io
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from fontTools import subset
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from coop.folders import Output
from coop.views.common.colours import GREY, GRID
from coop.views.common.symbols import SUBSCRIPT, SYMBOL
from coop.views.common.wording import abridge

DPI = 120
TRUETYPE = 42  # publishers refuse Matplotlib's usual Type 3 fonts

FULL_FONT = "DejaVu Sans"
SMALL_FONT = "coop sans"
SMALL_FONT_NAMES = {1: SMALL_FONT, 2: "Regular"}  # its family and style, by their IDs in a font's table of names
SMALL_FONT_LETTERS = [*range(0x20, 0x7F), *map(ord, "−·°±×…²³")]

_off_screen = contextvars.ContextVar("off_screen", default=False)


def plain(text: object) -> str:
    """A user's text as Matplotlib must be given it: not read as mathematics, nor left out of a legend."""
    printable = "".join(letter if letter.isprintable() or letter in ("\n", SUBSCRIPT) else " " for letter in str(text))
    escaped = SYMBOL.sub(r"$\1_\2$", printable.replace("$", r"\$"))
    if escaped.startswith("_"):
        return f" {escaped}"
    return escaped


def shorten(text: object, most: int = 24) -> str:
    """`plain` text of at most `most` letters."""
    return plain(abridge(text, most))


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **subplots_kw: Any
) -> tuple[Figure, np.ndarray]:
    """A figure, and its rows × columns array of axes. `size` is in inches."""
    if size is None:
        size = (3.0 + 3.5 * columns, 1.6 + 2.0 * rows)
    if _off_screen.get():
        figure = Figure(figsize=size, dpi=DPI, layout="constrained")
        FigureCanvasAgg(figure)
    else:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=size, dpi=DPI, layout="constrained")
    axes = np.asarray(figure.subplots(rows, columns, squeeze=False, **subplots_kw))
    for ax in axes.flat:
        style_axes(ax)
    return figure, axes


def style_axes(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(labelsize=9, color=GREY)
    ax.grid(True, color=GRID, linewidth=0.7)
    ax.set_axisbelow(True)


@contextlib.contextmanager
def off_screen() -> Iterator[None]:
    """Keep new figures from pyplot. One that only goes into a file must open no window, and not outlive its use."""
    token = _off_screen.set(True)
    try:
        with matplotlib.rc_context({"font.family": _font_family()}):
            yield
    finally:
        _off_screen.reset(token)


def save_figure(figure: Figure, out: Output, name: str) -> list[Path]:
    """Write name.png and name.pdf. The first fixes the figure's layout, which is most of the cost of drawing it."""
    paths = []
    for kind in ("png", "pdf"):
        drawn = io.BytesIO()
        render(figure, drawn, kind)
        file_name = out.free_name(f"{name}.{kind}")
        out.scratch(file_name).write_bytes(drawn.getvalue())
        paths.append(out.folder / file_name)
    return paths


@off_screen()
def save_plot(out: Output, name: str, plot: Callable[..., Any], *arguments: Any) -> None:
    """`save_figure` for what a plot function draws."""
    axes = np.ravel(plot(*arguments))
    save_figure(axes[0].figure, out, name)


def render(figure: Figure, target: Any, kind: str = "png") -> None:
    """Draw a figure into a path or a binary file, and keep the layout that this gives it."""
    with warnings.catch_warnings(), matplotlib.rc_context({"savefig.bbox": "standard", "pdf.fonttype": TRUETYPE}):
        warnings.filterwarnings("ignore", message="Glyph .* missing from")  # one for each letter that the font lacks
        _freeze_layout(figure)
        figure.savefig(target, format=kind, dpi=DPI, facecolor="white")


def _freeze_layout(figure: Figure) -> None:
    """With any layout engine, even an idle one, savefig would draw the figure twice."""
    engine = figure.get_layout_engine()
    if engine is None:
        return
    engine.execute(figure)
    figure.set_layout_engine("none")
    with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def _font_family() -> list[str]:
    """The small font, with the full one for any other letter. A font that the user has chosen stays."""
    chosen = matplotlib.rcParams["font.family"]
    is_default = chosen == ["sans-serif"] and matplotlib.rcParams["font.sans-serif"][0] == FULL_FONT
    if is_default and _add_small_font():
        return [SMALL_FONT, FULL_FONT]
    return chosen


@functools.cache
def _add_small_font() -> bool:
    """Give Matplotlib a subset of its font, and return whether that could be done.

    Each PDF takes a subset of its TrueType font anew, which is slow with the full font's 6,000 glyphs.
    """
    try:
        folder = tempfile.mkdtemp(prefix="coop-font-")
    except OSError:
        return False
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = str(Path(folder, "small.ttf"))

    options = subset.Options(layout_features=[], legacy_kern=True, glyph_names=True, recommended_glyphs=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=SMALL_FONT_LETTERS)
    with subset.load_font(font_manager.findfont(FULL_FONT), options) as font:
        subsetter.subset(font)
        for record in font["name"].names:
            record.string = SMALL_FONT_NAMES.get(record.nameID, record.string)
        font.save(path)
    font_manager.fontManager.addfont(path)
    return True
