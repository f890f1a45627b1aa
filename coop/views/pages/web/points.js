// A study's table, the point that is picked from it or from a plot, and the choice of what the plots show.
// Its columns come from run_table.py. A column of words has `names`, and its values are indices into them.
const ROWS_AT_ONCE = 25;
const MOST_PRINTED_ROWS = 100;
const LONGEST_SHORT_VALUE = 22; // letters

function numberText({ values, metric, noise }, row) {
  if (values[row] !== 0 && Math.abs(values[row]) < noise) return `< ${formatNumber(noise)}`;
  if (metric) return formatNumber(values[row], SHOWN_DIGITS);
  if (Number.isInteger(values[row])) return String(values[row]);
  return formatNumber(values[row]);
}

function cellText(column, row) {
  const value = column.values[row];
  const text = column.names[value] ?? numberText(column, row);
  const isEstimate = column.estimated?.[row] && !Number.isNaN(value);
  return isEstimate ? `${text} (estimate)` : text;
}

function exactValue({ values, names }, row) {
  return names[values[row]] ?? storedValue(values, row);
}

// The name and the value of each of these columns that has one in the row.
function entriesOf(columns, row) {
  const entries = columns.map((column) => ({ name: column.label, value: cellText(column, row) }));
  return entries.filter(({ value }) => value !== "" && value !== "–");
}

function shellQuoted(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", `'"'"'`)}'`;
}

function hasValues(column) {
  return column.values.some((value) => column.names[value] ?? !Number.isNaN(value));
}

class PointsTable {
  first = 0; // of the found rows, the first that is shown
  order = null; // { column, sign }

  constructor({ noun, command, columns, best }) {
    this.noun = noun;
    this.command = command;
    this.columns = columns;
    this.allRows = Array.from(columns[0].values, (_, row) => row);
    this.best = best;
    this.numbers = { label: noun, values: this.allRows.map((row) => row + 1), names: [] };
    this.shownColumns = [this.numbers, ...columns.filter(hasValues)];
    this.headers = this.shownColumns.map((column) =>
      element("th", { title: "Sort", onclick: () => this.sortBy(column) }, column.label),
    );
    byId("points").tHead.append(element("tr", {}, ...this.headers));
    byId("find").addEventListener("input", () => this.find());
    byId("earlier").onclick = () => this.showFrom(this.first - ROWS_AT_ONCE);
    byId("later").onclick = () => this.showFrom(this.first + ROWS_AT_ONCE);
    byId("save-points").onclick = () => this.save();
    byId("close-point").onclick = () => byId("point").classList.remove("open");
    printing.listeners.push(() => this.showRows());
    this.find();
    if (best !== null) this.showPoint(best);
  }

  showFrom(first) {
    this.first = first;
    this.showRows();
  }

  showRows() {
    const first = printing.on ? 0 : this.first;
    const rows = this.found.slice(first, first + (printing.on ? MOST_PRINTED_ROWS : ROWS_AT_ONCE));
    byId("points").tBodies[0].replaceChildren(...rows.map((row) => this.rowElement(row)));
    const count = this.found.length;
    byId("shown").textContent = rows.length > 0 ? `${first + 1} to ${first + rows.length} of ${count}` : "none";
    const query = byId("find").value.trim();
    if (printing.on && query) byId("shown").append(` that are found by “${query}”`);
    byId("earlier").disabled = first === 0;
    byId("later").disabled = first + ROWS_AT_ONCE >= count;
  }

  rowElement(row) {
    const properties = {
      className: row === plots.picked ? "picked" : "",
      tabIndex: 0,
      onclick: () => this.pick(row),
      onkeydown: ({ key }) => {
        if (key === "Enter") this.pick(row);
      },
    };
    const cells = this.shownColumns.map((column, i) => {
      const cell = element("td", {}, cellText(column, row));
      cell.classList.toggle("long", cell.textContent.length > LONGEST_SHORT_VALUE);
      cell.classList.toggle("found", this.search.findsCell(row, i));
      return cell;
    });
    if (row === this.best) cells[0].append(" ★");
    return element("tr", properties, ...cells);
  }

  sortBy(column) {
    const sign = this.order?.column === column ? -this.order.sign : 1;
    this.order = { column, sign };
    for (const header of this.headers) header.ariaSort = null;
    this.headers[this.shownColumns.indexOf(column)].ariaSort = sign > 0 ? "ascending" : "descending";
    this.find();
  }

  find() {
    this.search = new Search(byId("find").value, this.shownColumns);
    this.found = this.allRows.filter((row) => this.search.findsRow(row));
    if (this.order) this.found.sort((a, b) => this.compareRows(a, b));
    this.showFrom(0);
  }

  // Rows with no value come last, and equal ones keep their order.
  compareRows(a, b) {
    const { column: { values }, sign } = this.order;
    const blanksLast = Number.isNaN(values[a]) - Number.isNaN(values[b]);
    if (blanksLast !== 0) return blanksLast;
    if (values[a] < values[b]) return -sign;
    if (values[a] > values[b]) return sign;
    return a - b;
  }

  save() {
    const columns = [];
    for (const column of this.columns) {
      columns.push(column);
      if (column.estimated) {
        columns.push({ label: `${column.metric} estimated`, values: column.estimated, names: ["no", "yes"] });
      }
    }
    const rows = this.found.map((row) => columns.map((column) => exactValue(column, row)));
    downloadTable(`${this.noun}s`, [columns.map(({ label }) => label), ...rows]);
  }

  // For the tip over a point of a chart.
  describe(row, chart) {
    const isPlotted = ({ metric }) => [metric, `box_${metric}`].includes(chart.name);
    const shown = this.columns.filter((column) => column.brief || isPlotted(column));
    const status = entriesOf(this.columns.filter(({ label }) => label === "status"), row);
    return [{ name: this.title(row) }, ...entriesOf(shown, row), ...status.filter(({ value }) => value !== "completed")];
  }

  title(row) {
    const name = `${this.noun[0].toUpperCase()}${this.noun.slice(1)} ${row + 1} of ${this.allRows.length}`;
    return row === this.best ? `${name}, the best` : name;
  }

  // The page never scrolls for it: where the details cannot stay beside the plots, they open over the page's foot.
  pick(row) {
    this.showPoint(row);
    byId("point").classList.add("open");
    plots.picked = row;
    plots.refresh();
    const place = this.found.indexOf(row);
    this.showFrom(place >= 0 ? place - (place % ROWS_AT_ONCE) : this.first);
  }

  showPoint(row) {
    byId("point-title").textContent = this.title(row);
    const parts = this.commandParts(row).flatMap((part) => [" ", element("span", {}, part)]);
    byId("command").replaceChildren(...parts.slice(1));

    const metricsLast = [...this.columns].sort((a, b) => Boolean(a.metric) - Boolean(b.metric));
    byId("values").replaceChildren();
    for (const { name, value } of entriesOf(metricsLast, row)) {
      const className = value.length > LONGEST_SHORT_VALUE ? "long" : "";
      byId("values").append(element("dt", {}, name), element("dd", { className }, value));
    }
    for (const part of byId("point").querySelectorAll("button, #command, #where")) part.hidden = false;
    byId("point-hint").hidden = true;
  }

  // The command that repeats a row, in parts that each stay on one line where they fit.
  commandParts(row) {
    const given = this.columns.filter((column) => column.option && exactValue(column, row) !== "");
    given.sort((a, b) => Boolean(b.early) - Boolean(a.early));
    const options = given.map((column) => `${column.option} ${shellQuoted(column.prefix + exactValue(column, row))}`);
    return [...this.command.split(/ (?=--set )/), ...options];
  }
}

// The charts of each pair of keys follow one another: those that always show, and then one for each metric.
function showChosenCharts() {
  const metric = byId("metric");
  const alwaysShown = plots.all.length - 1;
  const start = (byId("pair")?.selectedIndex ?? 0) * (alwaysShown + metric.length);
  plots.all.forEach((plot, i) => {
    const choice = i === alwaysShown ? metric.selectedIndex : 0;
    const chart = plots.charts[start + i + choice];
    if (chart !== plot.whole) plot.show(chart);
  });
}

async function startPoints() {
  const [content] = await Promise.all([readJson("points-table"), plots.ready]);
  const table = new PointsTable(content);
  plots.describe = (row, chart) => table.describe(row, chart);
  plots.onPick = (row) => table.pick(row);
  if (byId("metric")) {
    for (const id of ["metric", "pair"]) byId(id)?.addEventListener("change", showChosenCharts);
    showChosenCharts();
  }
}

window.pointsReady = startPoints();
