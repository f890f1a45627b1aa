// Which point of a chart the pointer means. A `point` is { mark, subplot, k, row }: the k-th of a mark, and its row of
// the page's table if it has one.

function chartPoint({ mark, subplot }, k) {
  return { mark, subplot, k, row: mark.rows?.[k] };
}

// `pointer` is { x, y }, in pixels from the figure's top left corner. `drawn` is from figureOf.
function pointsOf(plotlyPoints, drawn, pointer) {
  const inOrder = [...plotlyPoints].sort((a, b) => a.curveNumber - b.curveNumber);
  const covering = drawn.layout.hovermode === "closest" && coveringPoint(inOrder[0], drawn, pointer);
  if (covering) return [covering];
  return inOrder.map(({ curveNumber, pointNumber }) => {
    const source = drawn.sources[curveNumber];
    const isCell = Array.isArray(pointNumber);
    return chartPoint(source, isCell ? pointNumber[0] * source.mark.x.length + pointNumber[1] : pointNumber);
  });
}

// Of markers that overlap, Plotly gives the smallest. A reader means the one on top, such as a star among dots.
function coveringPoint({ curveNumber, xaxis, yaxis }, drawn, pointer) {
  const { subplot, box } = drawn.sources[curveNumber];
  for (let trace = drawn.sources.length - 1; trace > curveNumber; trace--) {
    const source = drawn.sources[trace];
    if (source.subplot !== subplot || !source.mark.marker) continue;
    const { x, y, marker } = drawn.data[trace];
    const distance = (k) => Math.hypot(box.left + xaxis.d2p(x[k]) - pointer.x, box.top + yaxis.d2p(y[k]) - pointer.y);
    const k = x.findLastIndex((_, i) => distance(i) <= marker.size / 2);
    if (k >= 0) return chartPoint(source, k);
  }
  return null;
}
