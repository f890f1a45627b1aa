"""Quick ticks, for a figure that only goes into a file.

Matplotlib makes five artists for each tick, and lays them all out three times in every drawing. For a stack of small
panels that is over half of the cost. A Ruler draws the same ticks, numbers and grid lines straight on the renderer.
"""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Bbox, IdentityTransform
from matplotlib.typing import ColorType

ROUNDING = 1e-9  # of an axis's length, by which a tick at its end may lie outside
POINTS_PER_INCH = 72
BELOW_THE_CURVES = 0.5  # a z-order


class Ruler(Artist):
    """The major ticks of one axis, as they are now. They take their style from its first tick."""

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.set_zorder(BELOW_THE_CURVES)
        self._axis = axis
        self._along = 0 if axis is axis.axes.xaxis else 1  # the coordinate that varies along it
        self._style = axis.majorTicks[0]

        values = np.asarray(axis.get_majorticklocs(), float)
        texts = axis.get_major_formatter().format_ticks(values.tolist())
        scale = axis.get_transform()
        start, end = scale.transform(np.asarray(axis.get_view_interval()))
        fractions = (scale.transform(values) - start) / (end - start)
        is_in_view = np.abs(fractions - 0.5) <= 0.5 + ROUNDING
        self._fractions = fractions[is_in_view]
        has_numbers = self._style.label1.get_visible()
        self._texts = [text for text, shown in zip(texts, is_in_view) if shown and has_numbers]

    def depth(self, renderer: RendererBase) -> float:
        """In points: how far the ticks and their numbers reach from the frame."""
        font = self._style.label1.get_fontproperties()
        if self._along == 0:
            return self._gap + font.get_size_in_points()
        widest = max((_size(renderer, text, font)[0] for text in self._texts), default=0.0)
        return self._gap + widest * POINTS_PER_INCH / self._axis.axes.figure.dpi

    @property
    def _gap(self) -> float:
        """In points, from the frame to the numbers."""
        return self._style.get_tick_padding() + self._style.get_pad()  # type: ignore[func-returns-value, operator]

    def draw(self, renderer: RendererBase) -> None:
        if not len(self._fractions):
            return
        frame = self._axis.axes.bbox
        across = np.eye(2)[1 - self._along]
        along = np.eye(2)[self._along]
        feet = frame.min + np.outer(self._fractions, frame.size * along)
        tick_length = renderer.points_to_pixels(self._style.get_tick_padding())
        grid = self._style.gridline
        mark = self._style.tick1line
        if grid.get_visible():
            far_side = feet + frame.size * across
            _draw_segments(renderer, feet, far_side, grid.get_color(), grid.get_linewidth(), within=frame)
        _draw_segments(renderer, feet, feet - tick_length * across, mark.get_color(), mark.get_markeredgewidth())
        self._draw_numbers(renderer, feet - renderer.points_to_pixels(self._gap) * across)

    def _draw_numbers(self, renderer: RendererBase, anchors: np.ndarray) -> None:
        """Centred under their anchors, or ending to the left of them."""
        label = self._style.label1
        font = label.get_fontproperties()
        _, digit_height = _size(renderer, "0", font)
        context = renderer.new_gc()
        context.set_foreground(label.get_color())
        for text, (x, y) in zip(self._texts, anchors):
            width, _ = _size(renderer, text, font)
            left = x - width / 2 if self._along == 0 else x - width
            baseline = y - digit_height if self._along == 0 else y - digit_height / 2
            if renderer.flipy():
                baseline = renderer.get_canvas_width_height()[1] - baseline
            renderer.draw_text(context, left, baseline, text, font, 0.0)
        context.restore()


def _size(renderer: RendererBase, text: str, font: FontProperties) -> tuple[float, float]:
    width, height, _ = renderer.get_text_width_height_descent(text, font, ismath=False)
    return width, height


def _draw_segments(
    renderer: RendererBase,
    starts: np.ndarray,
    ends: np.ndarray,
    colour: ColorType,
    width: float,
    within: Bbox | None = None,
) -> None:
    vertices = np.stack([starts, ends], axis=1).reshape(-1, 2)
    path = Path(vertices, [Path.MOVETO, Path.LINETO] * len(starts))
    context = renderer.new_gc()
    context.set_foreground(colour)
    context.set_clip_rectangle(within)
    context.set_linewidth(width)
    renderer.draw_path(context, path, IdentityTransform())
    context.restore()


def use_rulers(figure: Figure) -> None:
    """For an off-screen figure whose layout and limits are final, and whose ticks are plain numbers."""
    renderer = figure.canvas.get_renderer()  # type: ignore[attr-defined]
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            ruler = Ruler(axis)
            ax.add_artist(ruler)
            if axis.get_label_text():
                axis.labelpad += ruler.depth(renderer)
                axis.set_major_locator(NullLocator())
                axis.set_minor_locator(NullLocator())
            else:
                axis.set_visible(False)
