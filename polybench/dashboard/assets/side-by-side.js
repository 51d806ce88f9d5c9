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
 * @typedef {object} RunData
 * @property {Row[]} rows
 * @property {unknown} selection the options that chose its rows
 * @property {Record<string, unknown>} setup what can change a time beside the commit
 *
 * @typedef {{kernel: string, tool: string, before?: Row, after?: Row}} Pair
 */

const form = part("#pair", HTMLFormElement);
const selects = [part("#old", HTMLSelectElement), part("#new", HTMLSelectElement)];

/**
 * @param {string} id
 * @returns {Promise<RunData>}
 */
function loadRun(id) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `${form.dataset.runs}${id}.js`;
    script.addEventListener("run", (event) => resolve(/** @type {CustomEvent} */ (event).detail));
    // A script that was cut short loads too, but without sending its run.
    for (const end of ["load", "error"]) {
      script.addEventListener(end, () => {
        script.remove();
        reject(new Error(`The data of the run ${id} cannot be loaded.`));
      });
    }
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
    return shift > 0 ? ["▲ apart", "bad"] : ["▼ apart", "good"];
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
function slowerOrFaster(shift) {
  const ratio = threeDigits(Math.exp(Math.abs(shift)));
  return ratio === "1.00" ? "the same" : `${ratio}× ${shift > 0 ? "slower" : "faster"}`;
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
  const [shift, [reading, className], sides] = [shiftOf(pair), readingOf(pair), [pair.before, pair.after]];
  const change = numberCell(shift, slowerOrFaster);
  change.className = `bar ${className}`;
  change.style.setProperty("--length", `${Math.min(1, Math.abs(shift || 0) / Math.LN2) * 100}%`);
  const row = document.createElement("tr");
  row.append(
    withText("th", pair.kernel),
    withText("td", pair.tool),
    change,
    ...sides.map((side) => numberCell(side && side.median_seconds, duration, side && side.status)),
    ...sides.map((side) => numberCell(side && side.speedup, (ratio) => `${threeDigits(ratio)}×`)),
    withText("td", reading, className)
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
  const mean = shifts.length ? slowerOrFaster(shifts.reduce((sum, shift) => sum + shift) / shifts.length) : "–";
  const card = withText("div", "", "card");
  const counted = `${shifts.length} of ${own.length} kernels`;
  card.append(withText("span", tool), withText("strong", mean), withText("small", counted));
  return card;
}

/** @param {string} word */
function shellWord(word) {
  return /^\w[\w.+-]*$/.test(word) ? word : `'./${word.replace(/'/g, "'\\''")}'`;
}

/**
 * @param {unknown} one
 * @param {unknown} other
 */
function differ(one, other) {
  return JSON.stringify(one) !== JSON.stringify(other);
}

/** @param {HTMLSelectElement} select */
function groupOf(select) {
  return /** @type {HTMLOptGroupElement} */ (select.selectedOptions[0].parentElement);
}

/**
 * The rows to show, and what the reader should know about them.
 * @param {RunData} before
 * @param {RunData} after
 */
function layOut(before, after) {
  const all = pairUp(before.rows, after.rows);
  // A row is not missing from a run that chose others.
  const pairs = differ(before.selection, after.selection) ? all.filter((pair) => pair.before && pair.after) : all;
  const [oldHistory, newHistory] = selects.map((select) => groupOf(select).label);
  const changed = Object.keys(after.setup)
    .filter((name) => name in before.setup && differ(before.setup[name], after.setup[name]));
  const cautions = [
    oldHistory !== newHistory && `These runs differ in machine or data set: “${oldHistory}” and “${newHistory}”.`,
    changed.length > 0 && `More than the commit differs: ${changed.join(", ")}.`,
    pairs.length < all.length && "The runs chose different kernels or tools, so only their common rows are shown.",
  ];
  return { pairs, caution: cautions.filter(Boolean).join(" ") };
}

/**
 * Replaces all that depends on the choice of runs at once, so that no figure stays under other labels.
 * @param {{pairs: Pair[], caution: string}} contents
 */
function show({ pairs, caution }) {
  const tools = new Set(pairs.map((pair) => pair.tool));
  const files = selects.flatMap((select) => [...select.selectedOptions]).map((run) => run.dataset.file || "");
  Object.assign(part("#caution", HTMLElement), { textContent: caution, hidden: !caution });
  part("#changes", HTMLElement).replaceChildren(...[...tools].map((tool) => meanCard(tool, pairs)));
  part("#rows tbody", HTMLElement).replaceChildren(...pairs.map(tableRow));
  part("#command", HTMLElement).textContent = `polyopt compare ${files.map(shellWord).join(" ")}`;
  sortTables();
}

/** The runs that the address names. The page's own choice is written into it, since that changes every night. */
function chosenRuns() {
  const ids = selects.map((select) => address.get(select.id) || select.dataset.default || "");
  address.replace({ old: ids[0], new: ids[1] });
  return ids;
}

/** @param {string[]} ids */
async function contentsFor(ids) {
  const unknown = ids.find((_, side) => selects[side].selectedIndex < 0);
  if (unknown) throw new Error(`This site has no run called ${unknown}.`);
  return layOut(await loadRun(ids[0]), await loadRun(ids[1]));
}

/** @type {string[]} */
let shownIds = [];

async function update() {
  const ids = chosenRuns();
  if (!differ(ids, shownIds)) return;
  shownIds = ids;
  selects.forEach((select, side) => (select.value = ids[side]));
  form.setAttribute("aria-busy", "true");
  show({ pairs: [], caution: "" });

  // The machine, the data set and the threads above the lists must be those of the new run.
  const otherPage = selects[1].value && groupOf(selects[1]).dataset.otherPage;
  if (otherPage) return location.replace(otherPage + location.hash);
  const contents = await contentsFor(ids).catch((error) => ({ pairs: [], caution: error.message }));
  // A later choice may have overtaken this one.
  if (ids !== shownIds) return;
  show(contents);
  form.removeAttribute("aria-busy");
}

for (const select of selects) select.addEventListener("change", () => address.set({ [select.id]: select.value }));
part("#swap", HTMLElement).addEventListener("click", () => address.set({ old: shownIds[1], new: shownIds[0] }));
address.watch(update);
