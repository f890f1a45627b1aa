// Where each subplot of a chart lies, in pixels, for the width that the reader's screen gives it.
const NARROWEST_PANEL = 190; // of a stack against time
const NARROWEST_SUBPLOT = 320;
const TALLEST_GRID = 520;
const TALLEST_PRINTED_GRID = 330; // so that two share a sheet
const TITLE_LINE_HEIGHT = 16;
const TITLE_PADDING = 8;
const X_AXIS_HEIGHT = 42; // with its ticks and its label
const JOINED_ROW_GAP = 6; // between subplots that share an x axis
const Y_LABEL_WIDTH = 18;
const BARE_MARGIN = 12;
const COLOUR_BAR_MARGIN = 64;
const COLOUR_BAR_GAP = 8;
const COLUMN_TO_NAMES = 2.6; // a column is at least this many times as wide as the names on its y axis

const isStack = (chart) => !chart.size;
const hasNoYTicks = (chart) => chart.subplots.every(({ y }) => y.ticks?.length === 0);

function columnCount(chart, width) {
  const narrowest = isStack(chart) ? NARROWEST_PANEL : NARROWEST_SUBPLOT;
  return Math.max(1, Math.min(chart.columns, Math.floor(width / narrowest)));
}

function leftMargin(chart, nameLetters) {
  let margin = BARE_MARGIN;
  if (!hasNoYTicks(chart)) {
    const lengths = chart.subplots.flatMap(({ y }) => y.names.map((name) => Math.min(name.length, nameLetters)));
    const forNumbers = isStack(chart) ? 50 : 54;
    margin = Math.max(forNumbers, LETTER_WIDTH * Math.max(0, ...lengths) + 10);
    if (chart.subplots.some(({ y }) => y.label)) margin += Y_LABEL_WIDTH;
  }
  return margin;
}

function rightMargin(chart) {
  const hasBar = (mark) => mark.colours && mark.colours.classes.length === 0;
  return chart.subplots.some(({ marks }) => marks.some(hasBar)) ? COLOUR_BAR_MARGIN : BARE_MARGIN;
}

function panelHeight(count, columns) {
  if (count === 1) return 170;
  if (columns === 1 && count < 4) return 130;
  return 104;
}

function leastSubplotHeight(chart, rows) {
  if (hasNoYTicks(chart)) return 70;
  if (rows > 1 || chart.subplots[0].y.names.length > 0) return 150;
  return 240;
}

// As near to the proportions of the chart's own size as its limits allow.
function subplotHeight(chart, width, rows) {
  const [inchesWide, inchesHigh] = chart.size;
  const forTitleAndAxis = 70;
  const tallest = printing.on ? TALLEST_PRINTED_GRID : TALLEST_GRID;
  const gridHeight = Math.min((width * inchesHigh) / inchesWide - forTitleAndAxis, tallest);
  return Math.round(Math.max(leastSubplotHeight(chart, rows), gridHeight / rows));
}

// A map's title also says what its colours mean.
function titleLines(chart, subplot, columnWidth, margin) {
  const meaning = subplot.marks.find((mark) => mark.colours)?.colours.axis.label;
  const text = [meaning, subplot.title].filter(Boolean).join("; ");
  if (isStack(chart)) return [clipped(text, Math.floor((columnWidth - 2 * BARE_MARGIN) / TITLE_LETTER_WIDTH))];
  return wrapped(text, Math.floor((columnWidth - margin) / TITLE_LETTER_WIDTH));
}

// Returns the figure's height, and a box for each subplot. `top` and `bottom` pixels are left free above and below them.
// They grow to fill a `leastHeight`.
function arrange(chart, { width, top = 0, bottom = 0, leastHeight = 0 }) {
  const count = chart.subplots.length;
  const columns = columnCount(chart, width);
  const rows = Math.ceil(count / columns);
  const columnWidth = width / columns;
  const nameLetters = Math.floor(columnWidth / COLUMN_TO_NAMES / LETTER_WIDTH);
  const margin = leftMargin(chart, nameLetters);
  const boxWidth = columnWidth - margin - rightMargin(chart);

  const titles = chart.subplots.map((subplot) => titleLines(chart, subplot, columnWidth, margin));
  const mostTitleLines = Math.max(...titles.map((lines) => (lines[0] ? lines.length : 0)));
  const titleHeight = TITLE_PADDING + TITLE_LINE_HEIGHT * mostTitleLines;
  const sharesX = chart.timed || chart.shared_x;
  const rowGap = sharesX ? JOINED_ROW_GAP : X_AXIS_HEIGHT;
  const aroundBoxes = top + rows * (titleHeight + rowGap) - rowGap + X_AXIS_HEIGHT + bottom;
  const usualHeight = isStack(chart) ? panelHeight(count, columns) : subplotHeight(chart, width, rows);
  const boxHeight = Math.max(usualHeight, Math.floor((leastHeight - aroundBoxes) / rows));
  const rowHeight = titleHeight + boxHeight + rowGap;
  const height = aroundBoxes + rows * boxHeight;

  const boxes = titles.map((lines, i) => {
    const left = (i % columns) * columnWidth + margin;
    const boxTop = top + Math.floor(i / columns) * rowHeight + titleHeight;
    const xDomain = [left / width, (left + boxWidth) / width];
    return {
      left,
      top: boxTop,
      width: boxWidth,
      height: boxHeight,
      margin,
      xDomain, // as fractions of the figure, from its lower left corner
      yDomain: [1 - (boxTop + boxHeight) / height, 1 - boxTop / height],
      barX: xDomain[1] + COLOUR_BAR_GAP / width,
      title: lines.join("\n"),
      nameLetters,
      inTopRow: i < columns,
      showsX: !sharesX || i + columns >= count,
    };
  });
  return { boxes, height };
}
