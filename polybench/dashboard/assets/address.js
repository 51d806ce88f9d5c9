// The part of a page's state that lives after the # in its address, so that a link keeps the view.
/* exported address, part */
"use strict";

const address = {
  /** @param {string} name */
  get(name) {
    return new URLSearchParams(location.hash.slice(1)).get(name);
  },

  /** @param {Record<string, string>} changes */
  hashWith(changes) {
    const state = new URLSearchParams(location.hash.slice(1));
    Object.entries(changes).forEach(([name, value]) => state.set(name, value));
    return `#${state}`;
  },

  /** @param {Record<string, string>} changes */
  set(changes) {
    location.hash = address.hashWith(changes);
  },

  /**
   * As `set`, but it leaves no step for Back to return to.
   * @param {Record<string, string>} changes
   */
  replace(changes) {
    history.replaceState(null, "", address.hashWith(changes));
    updateLinks();
  },

  /**
   * Calls `update` now, and whenever the address changes.
   * @param {() => void} update
   */
  watch(update) {
    addEventListener("hashchange", update);
    update();
  },
};

/**
 * An element that the templates promise.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
function part(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/** Links to other views take along the parts of the state that their group names. */
function updateLinks() {
  for (const group of document.querySelectorAll("[data-keep]")) {
    const kept = (group.getAttribute("data-keep") || "").split(" ");
    const state = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) => kept.includes(name));
    for (const link of group.querySelectorAll("a")) link.hash = new URLSearchParams(state).toString();
  }
}

address.watch(updateLinks);
