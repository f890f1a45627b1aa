// From the marks of chart.py to the traces and shapes of Plotly.
const DASHES = { "-": [], "--": [6, 3], ":": [2, 3], "-.": [8, 3, 2, 3] }; // px
const SYMBOLS = {
  o: "circle",
  ".": "circle",
  x: "x-thin",
  "+": "cross-thin",
  s: "square",
  "^": "triangle-up",
  D: "diamond",
  "*": "star",
};
const MOST_SVG_DOTS = 10000; // more are drawn with WebGL
const RAGGED_RATIO = 100; // of a curve's total variation to its range
const LEAST_CELL_WITH_GAP = 9; // px
const COLOUR_BAR_TICKS = 7;
const BLANK_DOT_OPACITY = 0.08;

// A chart's sizes are Matplotlib's points. These many pixels look the same.
const PIXELS_PER_POINT = { line: 1.15, marker: 1.2, rule: 1.3 };

function plotlyDash(dash) {
  if (dash === "-") return "solid";
  return DASHES[dash].map((length) => `${length}px`).join(",");
}

// Dashes do not show on a curve that is all noise, and take a browser very long.
function isRagged(values) {
  let low = Infinity;
  let high = -Infinity;
  let variation = 0;
  for (let i = 1; i < values.length; i++) {
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
    const step = Math.abs(values[i] - values[i - 1]);
    if (!Number.isNaN(step)) variation += step;
  }
  const isFlat = high - low <= 1e-6 * Math.max(1, Math.abs(high));
  return !isFlat && variation > RAGGED_RATIO * (high - low);
}

function lineTrace(line, { x, y }) {
  const modes = [];
  if (line.dash) modes.push("lines");
  if (line.marker) modes.push("markers");
  const dash = line.dash && !isRagged(line.y) ? line.dash : "-";
  return {
    type: !line.dash && line.x.length > MOST_SVG_DOTS ? "scattergl" : "scatter",
    mode: modes.join("+"),
    x: allPlaced(x, line.x),
    y: allPlaced(y, line.y),
    hoverinfo: line.guide && !line.rows ? "skip" : "none",
    line: { color: line.colour, width: PIXELS_PER_POINT.line * line.width, dash: plotlyDash(dash) },
    marker: markerOf(line),
  };
}

function markerOf({ marker, hollow, colour, size }) {
  const hasArea = !["", "x", "+"].includes(marker);
  let symbol = SYMBOLS[marker] ?? "circle";
  if (hollow && hasArea) symbol += "-open";
  const outline = { color: colour, width: hollow || !hasArea ? 1.8 : 0 };
  return { symbol, color: colour, size: PIXELS_PER_POINT.marker * size, line: outline };
}

// A map's values as they are coloured, the ends of their scale, and the rest of Plotly's settings for it.
function colouring({ colours: scale, values }, box) {
  const { colours, axis, classes } = scale;
  const count = colours.length;
  const colorscale = colours.flatMap((colour, i) => [
    [i / count, colour],
    [(i + 1) / count, colour],
  ]);
  if (classes.length > 0) return { values, low: -0.5, high: count - 0.5, style: { colorscale, showscale: false } };
  return {
    values: values.map((value) => flooredInRangeUnits(axis, value)),
    low: inRangeUnits(axis, axis.limits[0]),
    high: inRangeUnits(axis, axis.limits[1]),
    style: { colorscale, showscale: true, colorbar: colourBar(axis, box) },
  };
}

function colourBar(axis, box) {
  const bar = {
    x: box.barX,
    y: box.yDomain[0],
    yanchor: "bottom",
    len: box.yDomain[1] - box.yDomain[0],
    thickness: 12,
    outlinewidth: 0,
    xpad: 0,
    ypad: 0,
    tickfont: { ...TICK_FONT },
    exponentformat: "e",
  };
  if (axis.scale !== "linear") {
    const range = axis.limits.map((limit) => inRangeUnits(axis, limit));
    const ticks = axis.scale === "log" ? logTicks(range, COLOUR_BAR_TICKS) : decadeTicks(axis, COLOUR_BAR_TICKS);
    bar.tickvals = ticks.map((tick) => inRangeUnits(axis, tick));
    bar.ticktext = tickTexts(axis, ticks);
  }
  return bar;
}

function cellsTrace(cells, { x, y }, box) {
  const { values, low, high, style } = colouring(cells, box);
  const columns = cells.x.length;
  const z = Array.from(cells.y, (_, row) => {
    const own = values.subarray(row * columns, (row + 1) * columns);
    return Array.from(own, (value) => (Number.isFinite(value) ? value : null));
  });
  const cellSize = Math.min(box.width / columns, box.height / cells.y.length);
  const gap = cellSize > LEAST_CELL_WITH_GAP ? 1 : 0;
  return {
    type: "heatmap",
    x: Array.from(allPlaced(x, cells.x_edges)),
    y: Array.from(allPlaced(y, cells.y_edges)),
    z,
    zmin: low,
    zmax: high,
    xgap: gap,
    ygap: gap,
    hoverongaps: true,
    hoverinfo: "none",
    ...style,
  };
}

function dotSize(count) {
  if (count > 2000) return 4;
  if (count > 300) return 7;
  return 10;
}

function dotsTrace(dots, { x, y }, box) {
  const { values, low, high, style } = colouring(dots, box);
  const marker = { color: values, cmin: low, cmax: high, size: dotSize(values.length), line: { width: 0 }, ...style };
  if (values.some(Number.isNaN)) {
    marker.opacity = Array.from(values, (value) => (Number.isNaN(value) ? BLANK_DOT_OPACITY : 1));
  }
  return {
    type: values.length > MOST_SVG_DOTS ? "scattergl" : "scatter",
    mode: "markers",
    x: allPlaced(x, dots.x),
    y: allPlaced(y, dots.y),
    hoverinfo: "none",
    marker,
  };
}

// Each outline comes as x, y, x, y, and so on. It is closed, and a null parts it from the next.
function polygonsTrace(polygons, { x, y }) {
  function coordinates(column, axis) {
    return polygons.outlines.flatMap((outline) => {
      const own = Array.from(outline.filter((_, i) => i % 2 === column), (value) => placed(axis, value));
      return [...own, own[0], null];
    });
  }
  return {
    type: "scatter",
    mode: "lines",
    x: coordinates(0, x),
    y: coordinates(1, y),
    hoverinfo: "skip",
    opacity: polygons.opacity,
    fill: polygons.fill ? "toself" : "none",
    fillcolor: polygons.fill,
    line: { color: polygons.edge, width: 1 },
  };
}

const TRACE_BY_KIND = { Line: lineTrace, Cells: cellsTrace, Dots: dotsTrace, Polygons: polygonsTrace };

// Around a mark's k-th point: dark on white, so that it shows on any colour.
function highlightTraces(mark, k, { x, y }) {
  const isCell = mark.kind === "Cells";
  const { xs, ys } = isCell ? cellBorder(mark, k) : { xs: [mark.x[k]], ys: [mark.y[k]] };
  const trace = (color, width) => ({
    type: "scatter",
    mode: isCell ? "lines" : "markers",
    x: allPlaced(x, xs),
    y: allPlaced(y, ys),
    hoverinfo: "skip",
    cliponaxis: false,
    line: { color, width },
    marker: { symbol: "circle-open", size: 17, color, line: { width } },
  });
  return [trace("#fff", 4.5), trace(INK, 2)];
}

// The first side is drawn twice, so that the last corner is joined.
function cellBorder(cells, k) {
  const column = k % cells.x.length;
  const row = Math.floor(k / cells.x.length);
  return {
    xs: [0, 1, 1, 0, 0, 1].map((i) => cells.x_edges[column + i]),
    ys: [0, 0, 1, 1, 0, 0].map((i) => cells.y_edges[row + i]),
  };
}
