// From a Chart of chart.py to a figure of Plotly.
//
// A `view` is what the reader has done: `hidden` labels, the `span` of time, a `zoom` for each axis by Plotly's name
// for it, the `picked` row of the page's table, and whether a `drag` zooms.
const FONT = "system-ui, sans-serif";
const X_TICK_SPACING = 65; // px
const Y_TICK_SPACING = 28;
const TWO_LINE_HEIGHT = 26;
const X_LABEL_OFFSET = 21;
const MOST_Y_LABEL_OFFSET = 72;
const Y_LABEL_LETTER_WIDTH = 5.2; // less than the true width, since it may overhang its subplot
const EVENT_NUMBER_GAP = 16; // a number that is nearer than this to the last is left out
const HOVER_DISTANCE = 30;

// Returns Plotly's `data` and `layout`, the `sources` of the traces in their order, and the subplots' `boxes`.
// `room` is as `arrange` takes it.
function figureOf(chart, room, view) {
  const { boxes, height } = arrange(chart, room);
  const readsAlongX = chart.timed || (chart.shared_x && chart.subplots[0].marks[0]?.dash);
  const layout = {
    width: room.width,
    height,
    margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false },
    font: { family: FONT, size: 12, color: INK },
    paper_bgcolor: "#fff",
    plot_bgcolor: "#fff",
    showlegend: false,
    dragmode: view.drag ? "zoom" : false,
    hovermode: readsAlongX ? "x" : "closest",
    hoverdistance: chart.timed ? -1 : HOVER_DISTANCE,
    shapes: [],
    annotations: [],
  };
  const figure = { data: [], layout, sources: [], boxes };
  const drawers = boxes.map((box, i) => new SubplotDrawer(figure, chart, i, view));
  for (const drawer of drawers) drawer.draw();
  for (const drawer of drawers) drawer.highlightPicked(); // last, since these traces have no source
  return figure;
}

function eventsInSight(chart, view) {
  if (chart.events.length === 0) return [];
  const [start, end] = view.span ?? chart.subplots[0].x.limits;
  return chart.events.filter(({ time }) => time >= start && time <= end);
}

const eventText = ({ number, time, text }) => `${number}: at ${time.toFixed(3)} s, ${text}`;

// Adds one subplot to a figure.
class SubplotDrawer {
  constructor(figure, chart, index, view) {
    this.figure = figure;
    this.chart = chart;
    this.view = view;
    this.subplot = chart.subplots[index];
    this.box = figure.boxes[index];
    this.marks = this.subplot.marks.filter(({ label, owner }) => !view.hidden.has(label) && !view.hidden.has(owner));
    const suffix = index > 0 ? index + 1 : ""; // Plotly's axes are x, x2, x3 and so on
    this.refs = { x: `x${suffix}`, y: `y${suffix}` };
    this.keys = { x: `xaxis${suffix}`, y: `yaxis${suffix}` };
  }

  draw() {
    this.figure.layout[this.keys.x] = this.xAxis();
    this.figure.layout[this.keys.y] = this.yAxis();
    this.writeTitle();
    if (this.box.showsX) this.writeXLabel();
    this.writeYLabel();
    for (const mark of this.marks) this.drawMark(mark);
    this.drawEvents();
  }

  highlightPicked() {
    for (const mark of this.marks) {
      const k = mark.rows?.indexOf(this.view.picked) ?? -1;
      if (k < 0) continue;
      for (const trace of highlightTraces(mark, k, this.subplot)) this.addTrace(trace);
    }
  }

  get hasGrid() {
    return !this.marks.some((mark) => mark.kind === "Cells");
  }

  xZoom() {
    if (this.chart.timed) return this.view.span;
    return this.view.zoom[this.chart.shared_x ? "xaxis" : this.keys.x];
  }

  // Against time, it follows what a zoom or hiding has left in sight.
  yZoom() {
    const hidesSome = this.marks.length < this.subplot.marks.length;
    if (this.chart.timed && (this.view.span || hidesSome)) {
      const lines = this.marks.filter((mark) => mark.kind === "Line");
      return fittedRange(this.subplot.y, lines, this.view.span ?? [-Infinity, Infinity]);
    }
    return this.view.zoom[this.keys.y];
  }

  xAxis() {
    const { box, subplot: { x } } = this;
    const letters = Math.max(3, Math.floor(box.width / x.names.length / TITLE_LETTER_WIDTH));
    const names = x.names.map((name) => clipped(name, letters));
    const axis = plotlyAxis({ ...x, names }, box.width / X_TICK_SPACING, this.xZoom());
    if (axis.ticktext && axis.range && names.length === 0) axis.ticktext = textsApart(axis, box.width);
    return {
      ...axis,
      domain: box.xDomain,
      anchor: this.refs.y,
      showgrid: this.hasGrid,
      showticklabels: box.showsX,
      tickangle: 0,
      showspikes: this.figure.layout.hovermode === "x",
      spikemode: "across",
      spikethickness: -2, // negative, so that it has no white border
      spikedash: "solid",
      spikecolor: GREY,
    };
  }

  yAxis() {
    const { box, subplot: { y } } = this;
    const shorten = box.height > TWO_LINE_HEIGHT * y.names.length ? inTwoLines : clipped;
    const names = y.names.map((name) => shorten(name, box.nameLetters));
    const axis = {
      ...plotlyAxis({ ...y, names }, box.height / Y_TICK_SPACING, this.yZoom()),
      domain: box.yDomain,
      anchor: this.refs.x,
      showgrid: this.hasGrid,
      fixedrange: this.chart.timed || y.ticks?.length === 0,
    };
    if (this.subplot.equal) axis.scaleanchor = this.refs.x;
    return axis;
  }

  // A panel's long title begins in its margin.
  writeTitle() {
    const { box } = this;
    const overflows = isStack(this.chart) && box.title.length * TITLE_LETTER_WIDTH > box.width + 10;
    const xshift = overflows ? BARE_MARGIN - box.margin : -2;
    this.write(box.title, { x: 0, y: 1, xanchor: "left", yanchor: "bottom", align: "left", xshift, yshift: 1 });
  }

  writeXLabel() {
    const { box, subplot: { x } } = this;
    const text = clipped(x.label, Math.floor((box.width + box.margin) / LETTER_WIDTH));
    const overflows = x.label.length * LETTER_WIDTH > box.width;
    const along = overflows ? { x: 1, xanchor: "right" } : { x: 0.5, xanchor: "center" };
    this.write(text, { ...along, y: 0, yanchor: "top", yshift: -X_LABEL_OFFSET, font: { color: MUTED } });
  }

  writeYLabel() {
    const { box, subplot: { y } } = this;
    const text = clipped(y.label, Math.floor(box.height / Y_LABEL_LETTER_WIDTH));
    const offset = y.names.length > 0 ? box.margin : Math.min(box.margin, MOST_Y_LABEL_OFFSET);
    const place = { x: 0, y: 0.5, xanchor: "left", yanchor: "middle", xshift: -offset };
    this.write(text, { ...place, textangle: -90, font: { color: MUTED } });
  }

  drawMark(mark) {
    const { subplot } = this;
    if (mark.kind === "Rule") {
      const line = { color: mark.colour, width: PIXELS_PER_POINT.rule * mark.width, dash: plotlyDash(mark.dash) };
      this.addStrip(mark.side, mark.at, mark.at, { type: "line", line });
    } else if (mark.kind === "Band") {
      const fill = { fillcolor: mark.colour, opacity: mark.opacity, line: { width: 0 } };
      this.addStrip(mark.side, mark.start, mark.end, { type: "rect", layer: "below", ...fill });
    } else if (mark.kind === "Text") {
      const place = { x: inRangeUnits(subplot.x, mark.x), y: inRangeUnits(subplot.y, mark.y) };
      const style = { bgcolor: "#ffffffd0", font: { size: 11 } };
      this.write(mark.text, { xref: this.refs.x, yref: this.refs.y, ...place, ...style });
    } else {
      this.addTrace(TRACE_BY_KIND[mark.kind](mark, subplot, this.box));
      this.figure.sources.push({ mark, subplot, box: this.box });
    }
  }

  // A dotted line at each event in sight, with its number in the top row.
  drawEvents() {
    const [start, end] = this.figure.layout[this.keys.x].range ?? [];
    let lastNumbered = -Infinity;
    for (const { time, number, colour } of eventsInSight(this.chart, this.view)) {
      this.addStrip("x", time, time, { type: "line", line: { color: colour, width: 1, dash: plotlyDash(":") } });
      const pixel = ((time - start) / (end - start)) * this.box.width;
      if (!number || !this.box.inTopRow || pixel - lastNumbered < EVENT_NUMBER_GAP) continue;
      const style = { bgcolor: colour, borderpad: 1, font: { size: 9, color: "#fff" } };
      this.write(number, { xref: this.refs.x, x: time, y: 1, yanchor: "top", ...style });
      lastNumbered = pixel;
    }
  }

  addTrace(trace) {
    this.figure.data.push({ ...trace, xaxis: this.refs.x, yaxis: this.refs.y });
  }

  // A shape across the whole subplot, where the coordinate `side` is between `start` and `end`.
  addStrip(side, start, end, style) {
    const other = side === "x" ? "y" : "x";
    const axis = { ...this.subplot[side], floor: null };
    this.figure.layout.shapes.push({
      [`${side}ref`]: this.refs[side],
      [`${side}0`]: placed(axis, start),
      [`${side}1`]: placed(axis, end),
      [`${other}ref`]: `${this.refs[other]} domain`,
      [`${other}0`]: 0,
      [`${other}1`]: 1,
      ...style,
    });
  }

  // Unless `settings` name other references, x and y are fractions of the subplot.
  write(text, settings) {
    if (!text) return;
    const references = { xref: `${this.refs.x} domain`, yref: `${this.refs.y} domain` };
    this.figure.layout.annotations.push({ text: escaped(text), showarrow: false, ...references, ...settings });
  }
}
