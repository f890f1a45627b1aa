// Text that must fit a width. Widths are estimated from counts of letters, so that no drawing is needed to lay out.
const LETTER_WIDTH = 6.2; // px, in a tick's or an axis's label
const TITLE_LETTER_WIDTH = 6.4;
const SYMBOL = /([A-Za-z])\ue000([a-z])/g; // a letter and its subscript, as in symbols.py

// Plotly reads a little HTML and TeX in every text.
function escaped(text) {
  const literal = text.replace(/[&<>$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
  return literal.replaceAll("\n", "<br>").replace(SYMBOL, "<i>$1</i><sub>$2</sub>");
}

// A chart's text for the page itself.
function typeset(text) {
  const parts = text.split(SYMBOL); // a plain text, a letter, its subscript, a plain text, and so on
  const tags = [null, "var", "sub"];
  return element("span", {}, ...parts.map((part, i) => (tags[i % 3] ? element(tags[i % 3], {}, part) : part)));
}

// A chart's text for a file of data.
function untypeset(text) {
  return text.replace(SYMBOL, "$1_$2");
}

function clipped(text, mostLetters) {
  if (text.length <= mostLetters) return text;
  return `${text.slice(0, Math.max(mostLetters - 1, 1))}…`;
}

// Returns the lines.
function wrapped(text, mostLetters) {
  const lines = [];
  for (const word of text.replaceAll("\n", ", ").split(" ")) {
    const fits = lines.length > 0 && lines.at(-1).length + word.length < mostLetters;
    if (fits) lines[lines.length - 1] += ` ${word}`;
    else lines.push(clipped(word, mostLetters));
  }
  return lines;
}

function inTwoLines(text, mostLetters) {
  const [first, ...rest] = wrapped(text, mostLetters);
  if (rest.length === 0) return first;
  return `${first}\n${clipped(rest.join(" "), mostLetters)}`;
}
