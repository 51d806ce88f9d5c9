// Switches the timelines between the recent runs and all, and reads out the run under the pointer or the arrow keys.
/* global address, part */
"use strict";

/** @typedef {{id: string, date: string, commit: string}} Run */

/**
 * @param {HTMLElement} figure
 * @param {HTMLElement} chart
 * @param {Run[]} runs
 * @param {string} comparePage
 */
function followPointer(figure, chart, runs, comparePage) {
  /** @type {string[]} */
  const readings = JSON.parse(figure.dataset.readings || "[]");
  const [left, right, first] = [figure.dataset.left, figure.dataset.right, chart.dataset.first].map(Number);
  const slot = (right - left) / (runs.length - first);
  const cursor = chart.appendChild(document.createElement("span"));
  // The last run may have chosen other kernels.
  let shown = readings.map(Boolean).lastIndexOf(true);

  /** @param {number} wanted */
  function show(wanted) {
    shown = Math.max(first, Math.min(runs.length - 1, wanted));
    const run = runs[shown];
    const link = document.createElement("a");
    link.href = `${comparePage}#old=${runs[Math.max(0, shown - 1)].id}&new=${run.id}`;
    link.textContent = `${run.date} · ${run.commit}`;
    part("figcaption", HTMLElement, figure).replaceChildren(link, ` ${readings[shown] || "no time"}`);
    cursor.style.left = `${100 * (left + (shown - first + 0.5) * slot)}%`;
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const box = chart.getBoundingClientRect();
    show(first + Math.floor(((event.clientX - box.left) / box.width - left) / slot));
  }

  chart.addEventListener("pointermove", point);
  chart.addEventListener("pointerdown", point);
  chart.addEventListener("keydown", (event) => {
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") show(shown + (event.key === "ArrowLeft" ? -1 : 1));
  });
  show(shown);
}

function showRange() {
  const range = address.get("range") === "all" ? "all" : "recent";
  for (const chart of document.querySelectorAll(".timeline .chart:not([data-range=''])")) {
    chart.toggleAttribute("hidden", chart.getAttribute("data-range") !== range);
  }
  for (const button of document.querySelectorAll(".ranges button")) {
    button.setAttribute("aria-pressed", String(button.getAttribute("value") === range));
  }
}

if (document.querySelector(".timeline")) {
  const list = part("#runs", HTMLScriptElement);
  const runs = JSON.parse(list.text);
  for (const figure of document.querySelectorAll("figure")) {
    for (const chart of figure.querySelectorAll("div")) followPointer(figure, chart, runs, list.dataset.compare || "");
  }
  for (const button of document.querySelectorAll(".ranges button")) {
    button.addEventListener("click", () => address.set({ range: button.getAttribute("value") || "" }));
  }
  address.watch(showRange);
}
