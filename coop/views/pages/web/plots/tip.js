// The values under the pointer. A row of the tip is { name, value, colour }, and with no value it is a heading.
// A point's values are read from the chart, since Plotly has them only as they are placed.
const MOST_TIP_ROWS = 18;
const TIP_GAP = 16; // px from the pointer
const TIP_SCREEN_MARGIN = 4;
const isTouchScreen = matchMedia("(pointer: coarse)").matches;

const lineName = (mark) => mark.name || mark.label;
const valueText = (axis, value) => tickName(axis, value) ?? formatNumber(value);

function tipRow({ colour, name, value }) {
  const row = element("div", { className: value === undefined ? "head" : "" });
  if (colour) row.append(swatch(colour));
  row.append(typeset(name));
  if (value !== undefined) row.append(element("span", {}, value));
  return row;
}

// Beside the pointer and on the screen. On a touch screen it is above the finger.
function showTip(rows, { clientX, clientY }) {
  const tip = byId("tip");
  tip.replaceChildren(...rows.map(tipRow));
  Object.assign(tip.style, { left: 0, top: 0 }); // where it is measured at its full width
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  const fitsRight = clientX + TIP_GAP + width + TIP_SCREEN_MARGIN < document.documentElement.clientWidth;
  const left = fitsRight ? clientX + TIP_GAP : clientX - TIP_GAP - width;
  const top = isTouchScreen ? clientY - height - 24 : clientY + 12;
  tip.style.left = `${Math.max(TIP_SCREEN_MARGIN, left)}px`;
  tip.style.top = `${Math.max(TIP_SCREEN_MARGIN, Math.min(top, innerHeight - height - TIP_SCREEN_MARGIN))}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}
addEventListener("scroll", hideTip, { passive: true });
addEventListener("touchstart", hideTip, { passive: true });

function rowsOfPoint({ mark, subplot, k }) {
  const rows = [];
  if (lineName(mark)) rows.push({ colour: mark.colour, name: lineName(mark), value: "" });
  for (const side of ["x", "y"]) {
    const axis = subplot[side];
    if (axis.label) rows.push({ name: axis.label, value: valueText(axis, mark[side][k]) });
  }
  return rows;
}

// A row for each curve's point. One that is not at `x` says where it is.
function rowsOfCurves(points, x, heading) {
  const { subplot } = points[0];
  const rows = points.slice(0, MOST_TIP_ROWS).map(({ mark, k }) => {
    let name = lineName(mark) || "value";
    if (mark.x[k] !== x) name += ` (at ${formatNumber(mark.x[k])})`;
    return { colour: mark.colour, name, value: valueText(subplot.y, mark.y[k]) };
  });
  if (points.length > MOST_TIP_ROWS) rows.push({ name: `and ${points.length - MOST_TIP_ROWS} more` });
  return [{ name: heading }, { name: subplot.y.label || subplot.title }, ...rows];
}
