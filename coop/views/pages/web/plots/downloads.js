// A chart as a picture or a table, for a reader to keep.
const PICTURE_WIDTH = 900; // px
const PICTURE_TITLE_HEIGHT = 36;
const PICTURE_LEGEND_TOP = 30;
const PICTURE_LEGEND_ROW = 22;
const PICTURE_FOOTER_LINE = 15;
const PICTURE_MARGIN = 8;
const LONGEST_PICTURE_LABEL = 40; // letters

async function downloadPicture(chart, view, note, format) {
  const figure = standaloneFigure(chart, view, note);
  const { width, height } = figure.layout;
  const scale = format === "png" ? 2 : 1;
  download(`${chart.name}.${format}`, await Plotly.toImage(figure, { format, width, height, scale }));
}

// With its title, its legend, its notes and the key to its events, which on the page are HTML.
function standaloneFigure(chart, view, note) {
  const entries = chart.legend.filter((entry) => !view.hidden.has(entry.label));
  const inSight = eventsInSight(chart, view);
  const events = inSight.map((event, i) => (i < MOST_KEYED_EVENTS ? event : { ...event, number: "" }));
  const footer = footerLines(note, inSight);
  const room = {
    width: PICTURE_WIDTH,
    top: PICTURE_TITLE_HEIGHT + PICTURE_LEGEND_ROW * legendRows(entries),
    bottom: footer.length > 0 ? PICTURE_FOOTER_LINE * footer.length + PICTURE_MARGIN : 0,
  };
  const { data, layout } = figureOf({ ...chart, events }, room, { ...view, picked: null });
  for (const trace of data) trace.showlegend = false;
  data.push(...entries.map(legendTrace));

  const left = { xref: "paper", yref: "paper", x: 0, xanchor: "left", xshift: PICTURE_MARGIN, align: "left", showarrow: false };
  layout.annotations.push({ ...left, text: escaped(chart.title), y: 1, yanchor: "top", yshift: -6, font: { size: 15 } });
  if (footer.length > 0) {
    const font = { size: 11, color: MUTED };
    layout.annotations.push({ ...left, text: escaped(footer.join("\n")), y: 0, yanchor: "bottom", yshift: 4, font });
  }
  layout.showlegend = true;
  const legendTop = 1 - PICTURE_LEGEND_TOP / layout.height;
  const title = { text: escaped(legendTitle(chart)) };
  layout.legend = { orientation: "h", x: 0, y: legendTop, yanchor: "top", bgcolor: "#ffffff00", title };
  return { data, layout };
}

function footerLines(note, events) {
  const texts = [note, ...events.slice(0, MOST_KEYED_EVENTS).map(eventText)].filter(Boolean);
  const unnumbered = events.length - MOST_KEYED_EVENTS;
  if (unnumbered > 0) texts.push(`Later events, marked without a number: ${unnumbered}`);
  return texts.flatMap((text) => wrapped(text, Math.floor((PICTURE_WIDTH - 2 * PICTURE_MARGIN) / LETTER_WIDTH)));
}

// An estimate of how Plotly will wrap them.
function legendRows(entries) {
  const widths = entries.map(({ label }) => 50 + 7 * Math.min(label.length, LONGEST_PICTURE_LABEL));
  const columns = Math.max(1, Math.floor((PICTURE_WIDTH - 20) / Math.max(0, ...widths)));
  return Math.ceil(entries.length / columns);
}

// A trace with no points, which shows only in the legend.
function legendTrace(entry) {
  const line = { ...entry, x: [null], y: [null], width: 2, size: 7, marker: entry.patch ? "s" : entry.marker };
  const axes = { x: { floor: null }, y: { floor: null } };
  return { ...lineTrace(line, axes), name: escaped(clipped(entry.label, LONGEST_PICTURE_LABEL)), showlegend: true };
}

function downloadData(chart) {
  const [header, ...rows] = rowsOf(chart);
  downloadTable(chart.name, [header.map(untypeset), ...rows]);
}

// The chart's data, under a header.
function rowsOf(chart) {
  const series = chart.subplots.flatMap((subplot) =>
    subplot.marks.filter((mark) => mark.x?.length && !mark.guide).map((mark) => ({ mark, subplot })),
  );
  const map = series.find(({ mark }) => mark.colours);
  if (map) return mapRows(map, chart.title);
  const xAxis = chart.subplots.at(-1).x;
  const shareX = series.length > 0 && series.every(({ mark }) => mark.x === series[0].mark.x);
  return shareX ? columnForEachSeries(series, xAxis) : rowForEachPoint(series, xAxis);
}

const nameOrValue = (axis, value) => tickName(axis, value) ?? value;
const yCell = ({ mark, subplot }, k) => nameOrValue(subplot.y, storedValue(mark.y, k));

function seriesName({ mark, subplot }) {
  const quantity = subplot.y.label || subplot.title;
  return [quantity, lineName(mark)].filter(Boolean).join(": ");
}

// A map along one key has no column for y.
function mapRows({ mark, subplot: { x, y } }, title) {
  const { classes, axis } = mark.colours;
  const columns = mark.x.length;
  const rows = Array.from(mark.values, (value, k) => {
    const row = mark.kind === "Cells" ? Math.floor(k / columns) : k;
    const shown = classes[value] ?? storedValue(mark.values, k);
    return [nameOrValue(x, mark.x[k % columns]), nameOrValue(y, mark.y[row]), shown];
  });
  const table = [[x.label, y.label, axis.label || title], ...rows];
  if (y.label) return table;
  return table.map(([place, , value]) => [place, value]);
}

function columnForEachSeries(series, xAxis) {
  const rows = Array.from(series[0].mark.x, (x, k) => [nameOrValue(xAxis, x), ...series.map((one) => yCell(one, k))]);
  return [[xAxis.label, ...series.map(seriesName)], ...rows];
}

// Without the gaps that part a line's pieces.
function rowForEachPoint(series, xAxis) {
  const rows = series.flatMap((one) =>
    Array.from(one.mark.x, (x, k) => [seriesName(one), nameOrValue(one.subplot.x, x), yCell(one, k)]),
  );
  return [["series", xAxis.label, "value"], ...rows.filter(([, x]) => !Number.isNaN(x))];
}
