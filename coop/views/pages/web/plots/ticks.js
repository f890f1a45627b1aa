// The ticks of the axes that are not linear, and the texts of ticks. static/ticks.py has the same rules for files.
const MANTISSAS = [[1, 2, 5], [1, 3], [1]]; // of a log axis's ticks, the densest first
const NARROW_RATIO = 6; // a log axis whose ends differ by less has the ticks of a linear one
const ROUND_STEPS = [1, 2, 5, 10];
const LARGEST_WITHOUT_EXPONENT = 1e4;
const TICK_TEXT_GAP = 6; // px

function wholeNumbers(first, last) {
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

function linearTicks(low, high, intervals) {
  const leastStep = (high - low) / intervals;
  const decade = 10 ** Math.floor(Math.log10(leastStep));
  const step = decade * ROUND_STEPS.find((factor) => factor * decade >= leastStep);
  return wholeNumbers(Math.ceil(low / step), Math.floor(high / step)).map((k) => Number((k * step).toPrecision(12)));
}

// As many round numbers as have room between two powers of ten.
function logTicks([start, end], intervals) {
  if (end - start < Math.log10(NARROW_RATIO)) return linearTicks(10 ** start, 10 ** end, Math.max(intervals, 5));
  const leastGap = (end - start) / intervals; // decades
  const hasRoom = (own) => own.every((mantissa, i) => Math.log10((own[i + 1] ?? 10) / mantissa) >= leastGap);
  const mantissas = MANTISSAS.find(hasRoom) ?? [1];
  const powers = wholeNumbers(Math.floor(start), Math.ceil(end)).filter((power) => power % Math.ceil(leastGap) === 0);
  const ticks = powers.flatMap((power) => mantissas.map((mantissa) => Number(`${mantissa}e${power}`)));
  return ticks.filter((tick) => tick >= 10 ** start && tick <= 10 ** end);
}

// Powers of ten, of either sign, within the limits of a log or a symlog axis.
function decadeTicks(axis, mostTicks) {
  const low = Math.min(...axis.limits);
  const high = Math.max(...axis.limits);
  const smallest = axis.scale === "log" ? low : axis.threshold;
  const largest = Math.max(Math.abs(low), Math.abs(high));
  const decades = [];
  for (let power = Math.ceil(Math.log10(smallest) - 1e-9); power <= Math.log10(largest) + 1e-9; power++) {
    decades.push(Number(`1e${power}`));
  }
  const inside = (ticks) => ticks.filter((tick) => tick >= low && tick <= high);
  const negated = (ticks) => ticks.map((tick) => -tick);
  const count = inside([...decades, ...negated(decades)]).length;
  const step = Math.max(1, Math.ceil(count / mostTicks));
  const kept = decades.filter((_, i) => (decades.length - 1 - i) % step === 0);
  const ticks = inside([...negated(kept), 0, ...kept]);
  return ticks.length > 1 ? ticks : [low, high];
}

// With as few digits as tell the ticks apart.
function tickTexts(axis, ticks) {
  const areDistinct = (digits) => new Set(ticks.map((tick) => formatNumber(tick, digits))).size === ticks.length;
  const digits = [3, 6].find(areDistinct) ?? 15;
  const largest = axis.scale === "linear" ? undefined : LARGEST_WITHOUT_EXPONENT;
  return ticks.map((tick, i) => escaped(axis.names[i] ?? formatNumber(tick, digits, largest).replace(/^-/, "−")));
}

// The texts of a horizontal axis of Plotly, each blank where it would run into the last that is written.
function textsApart({ type, range: [start, end], tickvals, ticktext }, length) {
  const order = tickvals.map((_, i) => i).sort((a, b) => tickvals[a] - tickvals[b]);
  const texts = ticktext.map(() => "");
  let taken = -Infinity;
  for (const i of order) {
    const place = type === "log" ? Math.log10(tickvals[i]) : tickvals[i];
    const middle = (length * (place - start)) / (end - start);
    const halfWidth = (ticktext[i].length * LETTER_WIDTH) / 2;
    if (middle - halfWidth < taken + TICK_TEXT_GAP) continue;
    texts[i] = ticktext[i];
    taken = middle + halfWidth;
  }
  return texts;
}
