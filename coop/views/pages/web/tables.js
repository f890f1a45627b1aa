// A table that is wider than its place is shown as several, one below another, so that no column is cut off.

// The columns of a table, in groups that each fit a width. Every group begins with the first column.
function columnGroups(table, width) {
  const [first, ...others] = Array.from(table.rows[0].cells, (cell) => cell.getBoundingClientRect().width);
  const groups = [];
  let used = Infinity;
  others.forEach((own, i) => {
    if (used + own > width) {
      groups.push([0]);
      used = first;
    }
    groups.at(-1).push(i + 1);
    used += own;
  });
  return groups;
}

function splitIfWide(table) {
  const width = table.parentElement.clientWidth;
  if (table.offsetWidth <= width || table.rows[0].cells.length < 3) return;
  const parts = columnGroups(table, width).map((columns) => {
    const part = table.cloneNode(true);
    part.removeAttribute("id");
    part.classList.add("part");
    for (const row of part.rows) row.replaceChildren(...columns.map((i) => row.cells[i]));
    return part;
  });
  table.after(...parts);
  table.classList.add("split");
}

// On a screen, the long table of a study's runs scrolls sideways.
function fitTables() {
  for (const part of document.querySelectorAll("table.part")) part.remove();
  for (const table of document.querySelectorAll("table.split")) table.classList.remove("split");
  const fitted = printing.on ? ".table > table" : ".card table:not(#points)";
  for (const table of document.querySelectorAll(fitted)) splitIfWide(table);
}

// A phone's height changes as it scrolls, which needs no new fit.
let fittedWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== fittedWidth) fitTables();
  fittedWidth = innerWidth;
});
fitTables();
