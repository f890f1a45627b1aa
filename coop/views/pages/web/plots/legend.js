// A chart's legend, in HTML, so that it wraps to the screen and a click in it can act on every plot.
const MARKER_PATHS = {
  x: "M7 2l8 8M15 2l-8 8",
  "+": "M11 1v10M6 6h10",
  s: "M7 2h8v8h-8z",
  "^": "M11 2l5 8h-10z",
  D: "M11 1l5 5-5 5-5-5z",
  "*": "M11 1l1.3 3.7h3.9l-3.1 2.4 1.1 3.8-3.2-2.3-3.2 2.3 1.1-3.8-3.1-2.4h3.9z",
  o: "M7 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  ".": "M9 6a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
};

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function legendIcon({ colour, dash, marker, hollow, patch }) {
  const width = patch ? 12 : 22;
  const icon = svgElement("svg", { width, height: 12, stroke: colour, fill: hollow ? "none" : colour });
  if (patch) icon.append(svgElement("rect", { width: 12, height: 12, rx: 2, stroke: "none" }));
  if (dash) {
    icon.append(svgElement("path", { d: "M0 6h22", "stroke-width": 2.5, "stroke-dasharray": DASHES[dash].join(" ") }));
  }
  if (marker) icon.append(svgElement("path", { d: MARKER_PATHS[marker], "stroke-width": 1.6 }));
  return icon;
}

function legendTitle(chart) {
  const title = chart.subplots.find((subplot) => subplot.legend_title)?.legend_title;
  return title ? `${title}:` : "";
}

// `toggle` is called with the label of a line that is clicked. A class of a map cannot be hidden.
function legendElements(chart, toggle) {
  const elements = chart.legend.map((entry) => {
    if (entry.patch) return element("span", {}, legendIcon(entry), entry.label);
    const onclick = () => toggle(entry.label);
    const properties = { type: "button", title: "Hide or show", value: entry.label, onclick };
    return element("button", properties, legendIcon(entry), entry.label);
  });
  if (legendTitle(chart)) elements.unshift(element("span", {}, typeset(legendTitle(chart))));
  return elements;
}
