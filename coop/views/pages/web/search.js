// Which cells of a study's table a reader's search finds. Its columns are those of points.js.
const NUMBER = /^[-+]?(?=\.?\d)\d*(?:\.(\d*))?(?:e([-+]?\d+))?$/;
const SHOWN_DIGITS = 4; // of a metric
const SLACK = 1e-9; // of the last typed digit, for rounding

// In lower case, and with each phrase that turns a word round as one word, so that "feasible" misses "not feasible".
function normalised(text) {
  const joined = text.toLowerCase().replace(/\b(not(?: known to be)?|on(?= +t)|off(?= +t)) +/g, "$1~");
  return joined.replaceAll("−", "-");
}

// With a space before each of its words.
function searchable(text) {
  return ` ${text}`.replace(/[/_]/g, " ");
}

// A test of whether a value begins with the typed digits, or rounds to them: "-0.29" finds -0.2857 and -0.2993.
function numberTest(word) {
  const match = NUMBER.exec(word);
  if (!match) return () => false;
  const [, decimals = "", exponent = "0"] = match;
  const size = Math.abs(Number(word));
  const unit = 10 ** (Number(exponent) - decimals.length); // of the last typed digit
  const isNegative = word.startsWith("-");
  if (word === "0") return (value) => value === 0;
  return (value) => {
    const excess = (Math.abs(value) - size) / unit;
    return value < 0 === isNegative && excess >= (decimals ? -0.5 : 0) - SLACK && excess < 1 - SLACK;
  };
}

// For each column, a test of whether `word` finds its cell in a row. It must begin a word, so "stable" misses "unstable".
function cellTests(word, columns) {
  const isNumber = numberTest(word);
  return columns.map(({ values, names, terms, metric }) => {
    if (metric) return (row) => isNumber(Number(values[row].toPrecision(SHOWN_DIGITS)));
    if (names.length === 0) return (row) => isNumber(values[row]);
    const texts = names.map((name) => searchable(normalised(`${name} ${terms?.[name] ?? ""}`)));
    const found = texts.map((text) => text.includes(searchable(word)));
    return (row) => found[values[row]];
  });
}

// A row is found if each word of the query finds one of its cells.
class Search {
  constructor(query, columns) {
    const words = normalised(query).split(/\s+/).filter(Boolean);
    this.tests = words.map((word) => cellTests(word, columns));
  }

  findsRow(row) {
    return this.tests.every((tests) => tests.some((test) => test(row)));
  }

  findsCell(row, column) {
    return this.tests.some((tests) => tests[column](row));
  }
}
