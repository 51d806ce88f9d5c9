// Loads the two runs that the address names, and lays their rows side by side.
/* global address, part, sortTables */
"use strict";

/**
 * @typedef {object} Row
 * @property {string} kernel
 * @property {string} tool
 * @property {number} threads
 * @property {string} status
 * @property {number?} median_seconds
 * @property {number?} low_seconds
 * @property {number?} high_seconds
 * @property {number?} confidence
 * @property {number?} speedup
 *
 * @typedef {{kernel: string, tool: string, before?: Row, after?: Row}} Pair
 */

const form = part("#pair", HTMLFormElement);
const selects = [part("#old", HTMLSelectElement), part("#new", HTMLSelectElement)];

/**
 * @param {string} id
 * @returns {Promise<Row[]>}
 */
function loadRun(id) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `${form.dataset.runs}${id}.js`;
    script.addEventListener("rows", (event) => resolve(/** @type {CustomEvent} */ (event).detail));
    script.addEventListener("load", () => script.remove());
    script.addEventListener("error", () => reject(new Error(`The data of the run ${id} cannot be loaded.`)));
    document.head.append(script);
  });
}

/**
 * @param {Row[]} oldRows
 * @param {Row[]} newRows
 */
function pairUp(oldRows, newRows) {
  /** @type {Map<string, Pair>} */
  const pairs = new Map();
  /** @param {Row} row */
  function pairOf(row) {
    const tool = row.threads === 1 ? row.tool : `${row.tool}@${row.threads}`;
    const key = JSON.stringify([row.kernel, tool]);
    const pair = pairs.get(key) || { kernel: row.kernel, tool };
    pairs.set(key, pair);
    return pair;
  }
  newRows.forEach((row) => (pairOf(row).after = row));
  oldRows.forEach((row) => (pairOf(row).before = row));
  const hidden = JSON.parse(form.dataset.hiddenTools || "[]");
  return [...pairs.values()].filter((pair) => !hidden.includes(pair.tool));
}

/**
 * The logarithm of the new time over the old.
 * @param {Pair} pair
 */
function shiftOf({ before, after }) {
  if (!before || !after || !before.median_seconds || !after.median_seconds) return null;
  return Math.log(after.median_seconds / before.median_seconds);
}

/**
 * @param {Pair} pair
 * @returns {[string, string]} the words, and the class to show them in
 */
function readingOf(pair) {
  const { before, after } = pair;
  const shift = shiftOf(pair);
  if (before && after && shift !== null) {
    if (Math.min(Number(before.confidence), Number(after.confidence)) < 0.95) return ["too few samples", "muted"];
    const gap = Math.max(Number(before.low_seconds), Number(after.low_seconds)) -
      Math.min(Number(before.high_seconds), Number(after.high_seconds));
    const floor = Math.log1p(Number(form.dataset.floor) / 100);
    if (gap <= 0 || Math.abs(shift) < floor) return ["within noise", "muted"];
    return shift > 0 ? ["▲ apart, slower", "bad"] : ["▼ apart, faster", "good"];
  }
  if (before && before.median_seconds) return [after ? `▲ now ${after.status}` : "▲ missing", "bad"];
  if (!after || !after.median_seconds) return ["no time", "muted"];
  return before && before.status !== "unavailable" ? ["▼ fixed", "good"] : ["new", ""];
}

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 0.9995) return `${threeDigits(seconds)} s`;
  return seconds >= 0.9995e-3 ? `${threeDigits(seconds * 1e3)} ms` : `${threeDigits(seconds * 1e6)} µs`;
}

/** @param {number} shift */
function percent(shift) {
  const rounded = Math.round(Math.expm1(shift) * 1e3) / 10;
  return `${rounded < 0 ? "" : "+"}${rounded.toFixed(1)}%`;
}

/**
 * @param {string} tag
 * @param {string} text
 */
function withText(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/**
 * @param {number | null | undefined} value
 * @param {(value: number) => string} format
 */
function numberCell(value, format, otherwise = "–") {
  const cell = withText("td", typeof value === "number" ? format(value) : otherwise);
  cell.dataset.value = typeof value === "number" ? String(value) : "";
  return cell;
}

/** @param {Pair} pair */
function tableRow(pair) {
  const [shift, [reading, mood], sides] = [shiftOf(pair), readingOf(pair), [pair.before, pair.after]];
  const change = numberCell(shift, percent);
  change.className = `bar ${mood}`;
  change.style.setProperty("--length", `${Math.min(1, Math.abs(shift || 0) / Math.LN2) * 100}%`);
  const row = document.createElement("tr");
  row.append(
    withText("th", pair.kernel),
    withText("td", pair.tool),
    change,
    ...sides.map((side) => numberCell(side && side.median_seconds, duration, side && side.status)),
    ...sides.map((side) => numberCell(side && side.speedup, (ratio) => `${threeDigits(ratio)}×`)),
    withText("td", reading, mood)
  );
  return row;
}

/**
 * @param {string} tool
 * @param {Pair[]} pairs
 */
function meanCard(tool, pairs) {
  const own = pairs.filter((pair) => pair.tool === tool).map(shiftOf);
  const shifts = own.flatMap((shift) => (shift === null ? [] : [shift]));
  const mean = shifts.length ? percent(shifts.reduce((sum, shift) => sum + shift) / shifts.length) : "–";
  const card = withText("div", "", "card");
  const counted = `${shifts.length} of ${own.length} kernels`;
  card.append(withText("span", tool), withText("strong", mean), withText("small", counted));
  return card;
}

/** @param {string} word */
function shellWord(word) {
  return /^\w[\w.+-]*$/.test(word) ? word : `'./${word.replace(/'/g, "'\\''")}'`;
}

/** @param {string[]} sentences */
function caution(sentences) {
  Object.assign(part("#caution", HTMLElement), { textContent: sentences.join(" "), hidden: sentences.length === 0 });
}

/** Sets the two lists from the address, and returns what the reader should know about the choice. */
function chooseRuns() {
  const cautions = [];
  for (const select of selects) {
    const wanted = address.get(select.id);
    select.value = wanted || "";
    if (select.selectedIndex >= 0) continue;
    select.value = select.dataset.default || "";
    if (wanted) cautions.push(`This site has no run called ${wanted}.`);
  }
  const [oldGroup, newGroup] = selects.map((select) => select.selectedOptions[0].closest("optgroup"));
  if (oldGroup && newGroup && oldGroup.label !== newGroup.label) {
    cautions.push(`These runs differ in machine or data set: “${oldGroup.label}” and “${newGroup.label}”.`);
  }
  return cautions;
}

async function showRuns() {
  caution(chooseRuns());
  const ids = selects.map((select) => select.value);
  const [oldRows, newRows] = await Promise.all(ids.map(loadRun));
  // A later choice may have overtaken this one.
  if (selects.some((select, side) => select.value !== ids[side])) return;

  const pairs = pairUp(oldRows, newRows);
  const tools = new Set(pairs.map((pair) => pair.tool));
  const files = selects.map((select) => shellWord(select.selectedOptions[0].dataset.file || ""));
  part("#changes", HTMLElement).replaceChildren(...[...tools].map((tool) => meanCard(tool, pairs)));
  part("#rows tbody", HTMLElement).replaceChildren(...pairs.map(tableRow));
  part("#command", HTMLElement).textContent = `polyopt compare ${files.join(" ")}`;
  sortTables();
}

form.addEventListener("change", () => address.set({ old: selects[0].value, new: selects[1].value }));
part("#swap", HTMLElement).addEventListener("click", () => {
  address.set({ old: selects[1].value, new: selects[0].value });
});
address.watch(() => showRuns().catch((error) => caution([error.message])));
