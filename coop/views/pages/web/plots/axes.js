// From a ChartAxis of chart.py to an axis of Plotly.
const INK = "#22272e";
const MUTED = "#59626d";
const GREY = "#8a929c";
const GRID = "#e3e6ea";
const TICK_FONT = { size: 11 };
const FEWEST_TICKS = 3;
const MOST_TICKS = 9;
const HALF_SPAN_WITH_MARGIN = 0.56;

// Where a value is drawn. Plotly has no symlog axis, so such values are placed on a linear one.
function placed(axis, value) {
  if (axis.scale === "symlog") {
    const size = Math.abs(value) / axis.threshold;
    return Math.sign(value) * (size <= 1 ? size : 1 + Math.log10(size));
  }
  if (axis.floor !== null && value < axis.floor) return axis.floor;
  return value;
}

function allPlaced(axis, values) {
  if (axis.scale !== "symlog" && axis.floor === null) return values;
  return values.map((value) => placed(axis, value));
}

// A value as Plotly's ranges and annotations take it, which on a log axis is in decades.
function inRangeUnits(axis, value) {
  if (axis.scale === "log") return Math.log10(value);
  if (axis.scale === "symlog") return placed(axis, value);
  return value;
}

function flooredInRangeUnits(axis, value) {
  return inRangeUnits(axis, Math.max(value, axis.floor ?? -Infinity));
}

// The name of the tick at this value, if the axis has names.
function tickName(axis, value) {
  return axis.names[axis.ticks?.indexOf(value)];
}

// `intervals` is how many spaces between ticks fit. `zoom` is a range that takes the place of the axis's limits.
function plotlyAxis(axis, intervals, zoom) {
  const nticks = Math.max(FEWEST_TICKS, Math.min(MOST_TICKS, Math.round(intervals) + 1));
  const made = {
    type: axis.scale === "log" ? "log" : "linear",
    automargin: false,
    zeroline: false,
    showspikes: false,
    showline: true,
    linecolor: GREY,
    gridcolor: GRID,
    nticks,
    ticks: "outside",
    ticklen: 3,
    tickcolor: GREY,
    tickfont: { ...TICK_FONT },
    exponentformat: "e",
  };
  const range = zoom ?? axis.limits?.map((limit) => inRangeUnits(axis, limit));
  if (range) Object.assign(made, { range: [...range] }, exponentsIfNeeded(axis, range));

  let ticks = axis.ticks;
  if (!ticks && axis.scale === "symlog" && axis.limits) ticks = decadeTicks(axis, nticks);
  if (!ticks && axis.scale === "log" && range) ticks = logTicks(range, nticks);
  if (ticks) {
    made.tickvals = ticks.map((tick) => placed(axis, tick));
    made.ticktext = tickTexts(axis, ticks);
  }
  return made;
}

// For very small or large numbers on a linear axis.
function exponentsIfNeeded(axis, [start, end]) {
  const size = Math.max(Math.abs(start), Math.abs(end));
  if (axis.scale !== "linear") return {};
  if (size < 5e-3 || size >= 1e5) return { tickformat: ".5~e", labelalias: { "0e+0": "0" } };
  return size > 1 ? { exponentformat: "none" } : {};
}

// The y range of the lines between two times, with one sample beyond each. It is undefined if the limits should stay.
function fittedRange(axis, lines, [start, end]) {
  let least = Infinity;
  let greatest = -Infinity;
  for (const { x, y } of lines) {
    for (let i = 0; i < x.length; i++) {
      const next = x[i + 1] ?? x[i];
      const previous = x[i - 1] ?? x[i];
      if (next < start || previous > end) continue;
      if (y[i] < least) least = y[i];
      if (y[i] > greatest) greatest = y[i];
    }
  }
  if (least > greatest || axis.ticks) return undefined;
  const low = flooredInRangeUnits(axis, least);
  const high = flooredInRangeUnits(axis, greatest);
  const leastSpan = axis.scale === "log" ? 1 : axis.least_span;
  const span = Math.max(high - low, leastSpan, 1e-300);
  const middle = (low + high) / 2;
  return [middle - HALF_SPAN_WITH_MARGIN * span, middle + HALF_SPAN_WITH_MARGIN * span];
}
