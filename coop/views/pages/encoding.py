"""Charts and arrays in the form that a page's scripts read, and Plotly's script.

Plotly's Python side is not used. Only its script is read from the installed package.
"""

import base64
import dataclasses
import functools
import importlib.metadata
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coop.errors import CoopError
from coop.views.charts.chart import Cells, Chart, Dots, Line, Mark, Subplot, legend_of, lines_among, thin
from coop.views.charts.zeros import columns_without_zeros, zero_sentence

PAGE_POINTS = 500_000  # of all curves against time, at about 6 bytes each
FEWEST_BUCKETS = 200
COMPRESSION_LEVEL = 3


class Script(NamedTuple):
    licence: str
    deflated: str  # in base64


@functools.cache
def plotly_script() -> Script:
    try:
        package = importlib.metadata.distribution("plotly")
    except importlib.metadata.PackageNotFoundError:
        raise CoopError("a page needs plotly, which is not installed: pip install plotly") from None
    script = Path(str(package.locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    licence = package.read_text("licenses/LICENSE.txt") or package.read_text("LICENSE.txt") or "The MIT License"
    return Script(f"plotly.js\n{licence}", _deflate(script))


def _deflate(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, COMPRESSION_LEVEL)).decode()


class ArrayStore:
    """A page's arrays, as one block of bytes in which equal ones lie once. web/page.js reads it."""

    def __init__(self) -> None:
        self._offsets: dict[bytes, int] = {}
        self._size = 0

    def add(self, values: np.ndarray, kind: str = "f8") -> dict[str, Any]:
        """Store the values as "f4", "f8" or "i4", and return the JSON that stands for them."""
        if kind == "f4" and (np.abs(values) > np.finfo("f4").max).any():
            kind = "f8"
        flat = np.ascontiguousarray(values, f"<{kind}").ravel()
        # Bytes of the same significance lie together, since that deflates far better.
        content = flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes()
        if content not in self._offsets:
            self._offsets[content] = self._size
            self._size += len(content)
        return {"$array": kind, "offset": self._offsets[content], "length": len(flat)}

    def deflated(self) -> str:
        return _deflate(b"".join(self._offsets))


def encode_charts(charts: Sequence[Chart], arrays: ArrayStore, points: int) -> list[dict[str, Any]]:
    """JSON for web/plots/. Curves against time are thinned, if together they have more than so many points."""
    timed_subplots = [subplot for chart in charts if chart.timed for subplot in chart.subplots]
    curves = sum(len(lines_among(subplot.marks)) for subplot in timed_subplots)
    buckets = max(points // (2 * max(curves, 1)), FEWEST_BUCKETS)  # each keeps two points
    return [_encode_chart(chart, arrays, buckets if chart.timed else None) for chart in charts]


def _encode_chart(chart: Chart, arrays: ArrayStore, buckets: int | None) -> dict[str, Any]:
    subplots = [_encode_subplot(subplot, arrays, buckets) for subplot in chart.subplots]
    legend = legend_of([subplot for subplot in chart.subplots if subplot.legend != "none"])
    thinned = any(mark.get("thinned") for subplot in subplots for mark in subplot["marks"])
    zeros = {"sentence": zero_sentence(chart), "columns": columns_without_zeros(chart)}
    return _encode_fields(
        chart, arrays, subplots=subplots, legend=_encode(legend, arrays), thinned=thinned, zeros=zeros
    )


def _encode_subplot(subplot: Subplot, arrays: ArrayStore, buckets: int | None) -> dict[str, Any]:
    marks = [_encode_mark(mark, arrays, buckets) for mark in subplot.marks]
    return _encode_fields(subplot, arrays, marks=marks)


def _encode_mark(mark: Mark, arrays: ArrayStore, buckets: int | None) -> dict[str, Any]:
    """What makes up most of a page is kept in single precision."""
    encoded: dict[str, Any] = {"kind": type(mark).__name__}
    if isinstance(mark, Line) and buckets:
        kept = thin(mark.y, buckets)
        encoded["x"] = arrays.add(mark.x[kept])
        encoded["y"] = arrays.add(mark.y[kept], "f4")
        encoded["thinned"] = len(kept) < len(mark.y)
    elif isinstance(mark, Cells | Dots):
        encoded["values"] = arrays.add(mark.values, "f4")
    return _encode_fields(mark, arrays, **encoded)


def _encode_fields(record: Any, arrays: ArrayStore, **encoded: Any) -> dict[str, Any]:
    """A dataclass's fields, of which those in `encoded` are taken as they are."""
    rest = {name: _encode(value, arrays) for name, value in vars(record).items() if name not in encoded}
    return rest | encoded


def _encode(value: Any, arrays: ArrayStore) -> Any:
    """JSON has no NaN or infinity, so outside an array they become null."""
    if isinstance(value, np.ndarray):
        return arrays.add(value, "i4" if value.dtype.kind in "iu" else "f8")
    if dataclasses.is_dataclass(value):
        return _encode_fields(value, arrays)
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
