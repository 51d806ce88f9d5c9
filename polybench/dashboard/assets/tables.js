// Sorts a table by the column that the address names, as `sort=TABLE.COLUMN.up` or `.down`.
/* global address */
/* exported sortTables */
"use strict";

/**
 * A cell sorts by its `data-value` if it has one, and else by its text. Cells with an empty value come last.
 * @param {HTMLTableCellElement} one
 * @param {HTMLTableCellElement} other
 * @param {number} sign
 */
function compareCells(one, other, sign) {
  const [a, b] = [one.dataset.value, other.dataset.value];
  if (a === undefined || b === undefined) {
    const [first, second] = [one, other].map((cell) => (cell.textContent || "").trim());
    return sign * first.localeCompare(second, "en", { numeric: true });
  }
  return a === "" || b === "" ? Number(a === "") - Number(b === "") : sign * (Number(a) - Number(b));
}

function sortTables() {
  for (const table of document.querySelectorAll("table")) {
    [...table.rows[0].cells].forEach((header, column) => {
      const sign = { [`${header.dataset.sort}.up`]: 1, [`${header.dataset.sort}.down`]: -1 }[address.get("sort") || ""];
      header.setAttribute("aria-sort", sign === 1 ? "ascending" : sign === -1 ? "descending" : "none");
      if (typeof sign !== "number") return;
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((one, other) => compareCells(one.cells[column], other.cells[column], sign)));
    });
  }
}

for (const table of document.querySelectorAll("table")) {
  [...table.rows[0].cells].forEach((header, column) => {
    const name = `${table.id}.${(header.textContent || "").trim()}`;
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => {
      const isNumeric = table.rows[1] && table.rows[1].cells[column].dataset.value !== undefined;
      const [first, second] = isNumeric ? ["down", "up"] : ["up", "down"];
      address.set({ sort: `${name}.${address.get("sort") === `${name}.${first}` ? second : first}` });
    });
    header.dataset.sort = name;
    header.append(button);
  });
}
address.watch(sortTables);
