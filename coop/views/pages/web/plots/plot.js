// The charts of a page, live: reading, zooming, hiding and downloading. Each is drawn only while it is near the screen.
const NEAR_SCREEN = "200px";
const ENLARGED_MARGINS = 24; // px, above and below together
const THINNED_NOTE = "A long run: these curves and their CSV keep the least and greatest value of each short interval.";
const PLOTLY_CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false };

// What all the plots share.
const plots = {
  all: [],
  charts: [], // there may be more than plots, for a reader to choose from
  hidden: new Set(), // labels
  span: null, // of time, if it is zoomed
  time: null, // of the cursors
  picked: null, // a row of a study's table

  // For the player and a study's table to set.
  onSeek: null, // (time)
  onPick: null, // (row)
  describe: null, // (row, chart) gives the rows of a tip

  refresh() {
    for (const plot of plots.all) plot.refresh();
  },

  closeEnlarged() {
    for (const plot of plots.all) plot.enlarge(false);
  },

  toggle(label) {
    if (plots.hidden.has(label)) plots.hidden.delete(label);
    else plots.hidden.add(label);
    plots.refresh();
  },

  seek(time) {
    plots.time = time;
    for (const plot of plots.all) plot.placeCursors();
  },
};

function toolButton(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

// The subplots that are zero throughout give their room to the others, as in zeros.py.
function withoutZeros(chart) {
  const subplots = chart.subplots.filter(({ zero }) => !zero);
  if (subplots.length === chart.subplots.length) return chart;
  const labels = new Set(subplots.flatMap(({ marks }) => marks.map(({ label }) => label)));
  const legend = chart.legend.filter(({ label }) => labels.has(label));
  return { ...chart, subplots, legend, columns: chart.zeros.columns };
}

class Plot {
  near = false; // to the screen
  stale = true; // what is drawn is not what should be
  drag = !isTouchScreen; // whether a drag zooms
  scrolled = false; // whether the last touch became a scroll
  pointer = null; // its last event
  drawn = null; // from figureOf
  queue = Promise.resolve(); // of drawings
  cursors = [];

  title = element("span");
  legend = element("div", { className: "legend" });
  canvas = element("div"); // Plotly's
  frame = element("div", { className: "plot" }, this.canvas);
  note = element("p", { className: "note" });
  zeros = element("p", { className: "zeros" });
  eventKey = element("ul", { className: "event-key" });
  gap = element("figure");
  enlarger = toolButton("Enlarge", "Fill the window, or go back", () => this.enlarge(!this.isEnlarged));
  reset = toolButton("Reset zoom", "Or double-click the plot", () => this.unzoom());

  constructor(figure, chart) {
    this.figure = figure;
    this.reset.className = "reset";
    this.enlarger.className = "enlarge";
    this.tools = this.makeTools();
    figure.querySelector("figcaption").replaceChildren(this.title, this.tools);
    figure.append(this.legend, this.frame, this.zeros, this.eventKey, this.note);
    this.watchPointer();
    this.show(chart);
    this.watchPlace();
  }

  makeTools() {
    const zoom = toolButton("Zoom", "Drag zooms, in the place of scrolling", () => {
      this.drag = !this.drag;
      zoom.setAttribute("aria-pressed", this.drag);
      this.refresh();
    });
    zoom.hidden = !isTouchScreen;
    const pictures = ["png", "svg"].map((format) =>
      toolButton(format.toUpperCase(), "Download this figure", () => this.savePicture(format)),
    );
    const table = toolButton("CSV", "Download its data", () => downloadData(this.whole));
    return element("span", { className: "tools" }, this.reset, zoom, ...pictures, table, this.enlarger);
  }

  savePicture(format) {
    const zeros = this.chart === this.whole ? "" : this.whole.zeros.sentence;
    return downloadPicture(this.chart, this.view, `${zeros} ${this.whole.note}`.trim(), format);
  }

  // The browser cancels a touch that becomes a scroll, but Plotly would still take its end for a click.
  watchPointer() {
    const listen = (type, listener) => this.frame.addEventListener(type, listener, { capture: true });
    listen("pointerdown", (event) => {
      this.scrolled = false;
      this.pointer = event;
    });
    listen("pointermove", (event) => (this.pointer = event));
    listen("pointercancel", () => (this.scrolled = true));
    // The mouse events that follow a tap would make it a double click, on the point that was tapped before.
    listen("touchend", (event) => event.cancelable && event.preventDefault());
    this.frame.addEventListener("mouseleave", hideTip);
  }

  watchPlace() {
    const onScroll = (changes) => {
      this.near = changes.at(-1).isIntersecting;
      if (this.stale) this.refresh();
    };
    const onResize = () => {
      if (this.frame.clientWidth !== this.room?.width) this.refresh();
    };
    new IntersectionObserver(onScroll, { rootMargin: NEAR_SCREEN }).observe(this.figure);
    new ResizeObserver(onResize).observe(this.frame);
  }

  watchPlotly() {
    this.canvas.on("plotly_hover", ({ points }) => this.read(this.pointsOf(points)));
    this.canvas.on("plotly_unhover", () => {
      if (!isTouchScreen) hideTip();
    });
    this.canvas.on("plotly_click", ({ points }) => {
      if (!this.scrolled) this.click(this.pointsOf(points));
    });
    this.canvas.on("plotly_doubleclick", () => this.unzoom());
    this.canvas.on("plotly_relayout", (change) => this.zoomed(change));
  }

  // `whole` is the chart as it is given, and `chart` what is drawn of it.
  show(whole, withZeros = false) {
    this.whole = whole;
    this.chart = withZeros ? whole : withoutZeros(whole);
    this.zoom = {};
    this.title.replaceChildren(typeset(whole.title));
    this.note.textContent = whole.thinned ? `${whole.note} ${THINNED_NOTE}`.trim() : whole.note;
    this.legend.replaceChildren(...legendElements(this.chart, plots.toggle));
    const toggle = toolButton(withZeros ? "Hide" : "Show", "These plots", () => this.show(whole, !withZeros));
    this.zeros.replaceChildren(`${whole.zeros.sentence} `, toggle);
    this.zeros.hidden = !whole.zeros.sentence;
    for (const part of [this.tools, this.legend, this.frame]) part.hidden = this.isEmpty;
    this.figure.classList.toggle("empty", this.isEmpty);
    if (this.isEmpty) this.enlarge(false);
    this.refresh();
  }

  // To fill the window. A gap keeps its place, so that the page behind it does not move.
  enlarge(on) {
    if (on === this.isEnlarged) return;
    this.gap.style.height = `${this.figure.offsetHeight}px`;
    if (on) this.figure.before(this.gap);
    else this.gap.remove();
    this.figure.classList.toggle("enlarged", on);
    this.enlarger.textContent = on ? "Close" : "Enlarge";
    hideTip();
    this.refresh();
  }

  get isEnlarged() {
    return this.figure.classList.contains("enlarged");
  }

  get isEmpty() {
    return this.chart.subplots.length === 0;
  }

  get view() {
    return { hidden: plots.hidden, span: plots.span, picked: plots.picked, zoom: this.zoom, drag: this.drag };
  }

  get isZoomed() {
    if (this.chart.timed) return plots.span !== null;
    return Object.keys(this.zoom).length > 0;
  }

  // It takes its height at once, so that the page does not jump when it is drawn.
  refresh() {
    this.reset.hidden = !this.isZoomed;
    for (const toggle of this.legend.querySelectorAll("button")) {
      toggle.setAttribute("aria-pressed", !plots.hidden.has(toggle.value));
    }
    this.stale = !this.isEmpty;
    this.figure.ariaBusy = String(this.stale);
    if (this.isEmpty) return;
    const events = eventsInSight(this.chart, this.view);
    this.eventKey.replaceChildren(...events.map((event) => element("li", {}, eventText(event))));
    this.room = { width: this.frame.clientWidth, leastHeight: this.isEnlarged ? this.spareHeight() : 0 };
    this.frame.style.height = `${arrange(this.chart, this.room).height}px`;
    if (printing.on) this.draw().catch(reportError);
    else if (this.near && this.room.width > 0) this.queue = this.queue.then(() => this.draw()).catch(reportError);
  }

  // What the window has left, beside the caption, the legend and the notes.
  spareHeight() {
    const top = this.figure.firstElementChild.getBoundingClientRect().top;
    const bottom = this.figure.lastElementChild.getBoundingClientRect().bottom;
    return innerHeight - (bottom - top - this.frame.offsetHeight) - ENLARGED_MARGINS;
  }

  async draw() {
    if (!this.stale) return;
    this.stale = false;
    const isFirst = this.drawn === null;
    this.drawn = figureOf(this.chart, this.room, this.view);
    await Plotly.react(this.canvas, this.drawn.data, this.drawn.layout, { ...PLOTLY_CONFIG });
    if (isFirst) this.watchPlotly();
    for (const cursor of this.cursors) cursor.remove();
    this.cursors = this.chart.timed ? this.drawn.boxes.map(() => element("div", { className: "cursor" })) : [];
    this.frame.append(...this.cursors);
    this.placeCursors();
    this.figure.ariaBusy = String(this.stale);
  }

  placeCursors() {
    this.cursors.forEach((cursor, i) => {
      const [start, end] = this.drawn.layout.xaxis.range;
      const box = this.drawn.boxes[i];
      const fraction = (plots.time - start) / (end - start);
      const inSight = fraction >= 0 && fraction <= 1 + 1e-9;
      cursor.hidden = plots.time === null || !inSight;
      cursor.style.left = `${box.left + fraction * box.width}px`;
      cursor.style.top = `${box.top}px`;
      cursor.style.height = `${box.height}px`;
    });
  }

  // Plotly's `change` has keys such as "xaxis2.range[0]".
  zoomed(change) {
    const starts = Object.keys(change).filter((key) => key.endsWith(".range[0]"));
    const axes = starts.map((key) => key.split(".")[0]);
    for (const axis of axes) {
      const range = [change[`${axis}.range[0]`], change[`${axis}.range[1]`]];
      const isX = axis.startsWith("x");
      if (isX && this.chart.timed) plots.span = range;
      else if (isX && this.chart.shared_x) this.zoom.xaxis = range;
      else this.zoom[axis] = range;
    }
    if (axes.length > 0) this.refreshAfterZoom();
  }

  unzoom() {
    this.zoom = {};
    if (this.chart.timed) plots.span = null;
    this.refreshAfterZoom();
  }

  // All the plots against time zoom together.
  refreshAfterZoom() {
    const zoomed = this.chart.timed ? plots.all.filter((plot) => plot.chart.timed) : [this];
    for (const plot of zoomed) plot.refresh();
  }

  pointsOf(plotlyPoints) {
    const { left, top } = this.frame.getBoundingClientRect();
    return pointsOf(plotlyPoints, this.drawn, { x: this.pointer.clientX - left, y: this.pointer.clientY - top });
  }

  read(points) {
    showTip(this.tipRows(points), this.pointer);
  }

  tipRows(points) {
    const [first] = points;
    if (first.row >= 0 && plots.describe) return plots.describe(first.row, this.chart);
    if (this.drawn.layout.hovermode === "closest") return rowsOfPoint(first);
    if (this.chart.timed) {
      const time = this.timeNearestPointer(points);
      return rowsOfCurves(points, time, `t = ${formatNumber(time, 8)} s`);
    }
    const x = first.mark.x[first.k];
    return rowsOfCurves(points, x, `${this.chart.subplots.at(-1).x.label}: ${formatNumber(x)}`);
  }

  // Curves that were thinned, or that ended early, have their points at different times.
  timeNearestPointer(points) {
    const [start, end] = this.drawn.layout.xaxis.range;
    const box = this.drawn.boxes[this.chart.subplots.indexOf(points[0].subplot)];
    const pixel = this.pointer.clientX - this.frame.getBoundingClientRect().left - box.left;
    const pointed = start + (pixel / box.width) * (end - start);
    const times = points.map(({ mark, k }) => mark.x[k]);
    return times.reduce((nearest, time) => (Math.abs(time - pointed) < Math.abs(nearest - pointed) ? time : nearest));
  }

  click(points) {
    const { mark, k, row } = points[0];
    if (isTouchScreen) this.read(points);
    if (row >= 0) plots.onPick?.(row);
    else if (this.chart.timed) plots.onSeek?.(mark.x[k]);
  }
}

async function startPlots() {
  if (!byId("plotly")) return;
  const [script, charts] = await Promise.all([inflate("plotly"), readJson("charts")]);
  document.head.append(element("script", { textContent: new TextDecoder().decode(script) }));
  plots.charts = charts;
  const figures = document.querySelectorAll("figure.chart");
  plots.all = Array.from(figures, (figure) => new Plot(figure, charts[figure.dataset.chart]));
  printing.listeners.push(plots.closeEnlarged, plots.refresh);
  addEventListener("resize", () => plots.all.find((plot) => plot.isEnlarged)?.refresh());
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape") plots.closeEnlarged();
  });
}

plots.ready = startPlots();
