// What the scripts of every page share. Text is only ever put in as text.
const ARRAY_TYPES = { f4: Float32Array, f8: Float64Array, i4: Int32Array };
const SINGLE_PRECISION_DIGITS = 7;
const DOWNLOAD_LIFETIME = 60000; // ms
const COPIED_LIFETIME = 1500;

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour;
  return made;
}

function formatNumber(value, digits = 6, largestPlain = 1e6) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (value === 0 || (size >= 1e-3 && size < largestPlain)) return String(Number(value.toPrecision(digits)));
  return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
}

// An array's k-th value, with no more digits than it was stored with.
function storedValue(values, k) {
  if (values instanceof Float32Array) return Number(values[k].toPrecision(SINGLE_PRECISION_DIGITS));
  return values[k];
}

function decodeBase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

// The bytes that an element holds, deflated and in base64.
async function inflate(id) {
  const deflated = new Blob([decodeBase64(byId(id).textContent)]);
  const stream = deflated.stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const arrayStore = inflate("arrays"); // from ArrayStore, in encoding.py

// The store has the first byte of every value, then the second of every value, and so on.
function readArray(store, { $array: kind, offset, length }) {
  const array = new ARRAY_TYPES[kind](length);
  const bytes = new Uint8Array(array.buffer);
  const size = array.BYTES_PER_ELEMENT;
  for (let byte = 0; byte < size; byte++) {
    for (let i = 0; i < length; i++) bytes[i * size + byte] = store[offset + byte * length + i];
  }
  return array;
}

// The JSON that an element holds, with its arrays put back. Equal arrays are one object.
async function readJson(id) {
  const store = await arrayStore;
  const arrays = new Map();
  return JSON.parse(byId(id).textContent, (_, value) => {
    if (!value?.$array) return value;
    const key = `${value.$array} ${value.offset} ${value.length}`;
    if (!arrays.has(key)) arrays.set(key, readArray(store, value));
    return arrays.get(key);
  });
}

function download(name, href) {
  const link = element("a", { download: name, href });
  document.body.append(link);
  link.click();
  link.remove();
}

// Text that a spreadsheet would run gets a leading apostrophe.
function csvCell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  let text = String(value ?? "");
  if (/^\s*[=+\-@]|^[\t\r]/.test(text)) text = `'${text}`;
  return `"${text.replaceAll('"', '""')}"`;
}

function downloadTable(name, rows) {
  const lines = rows.map((row) => row.map(csvCell).join(",") + "\r\n");
  const url = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  download(`${name}.csv`, url);
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_LIFETIME);
}

// Returns whether it was copied. If not, it is left selected.
async function copyText(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    // as in a notebook's frame
    getSelection().selectAllChildren(source);
    return document.execCommand("copy");
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  const copied = await copyText(byId(target.dataset.copy));
  target.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), COPIED_LIFETIME);
});
