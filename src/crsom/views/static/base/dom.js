// Building elements. A user's text only ever enters the page as a text node.

import { whole } from "./words.js";

/** @typedef {Node | string | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */
/** @typedef {HTMLElementTagNameMap & Omit<SVGElementTagNameMap, keyof HTMLElementTagNameMap>} Tags */
/**
 * @template {string} S
 * @typedef {Tags[(S extends `${infer Tag}.${string}` ? Tag : S) & keyof Tags]} ElementOf
 */

const SVG_TAGS = new Set(["svg", "path", "line", "text"]);
const PAGE_LENGTH = 50;

/**
 * An element of page.html.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof (type ?? HTMLElement))) throw new Error(`The page has no #${id}.`);
  return /** @type {T} */ (node);
}

/** @type {(child: Child) => (Node | string)[]} */
const nodes = (child) => (Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : []);

/**
 * el("p.hint", {title: "…", onclick() {}}, ...children); the attributes may be left out.
 * @template {string} S
 * @param {S} selector
 * @param {Attributes | Child} [first]
 * @param {Child[]} children
 */
export function el(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const space = `http://www.w3.org/${SVG_TAGS.has(tag) ? "2000/svg" : "1999/xhtml"}`;
  const node = document.createElementNS(space, tag);
  node.classList.add(...classes.filter(Boolean));
  if (first?.constructor === Object) {
    for (const [name, value] of Object.entries(first)) {
      if (typeof value === "function") node.addEventListener(name.slice(2), value);
      else if (value !== undefined) node.setAttribute(name, String(value));
    }
  } else node.append(...nodes(/** @type {Child} */ (first)));
  node.append(...nodes(children));
  return /** @type {ElementOf<S>} */ (node);
}

/**
 * Shows `node` with these children.
 * @param {HTMLElement} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.hidden = false;
  node.replaceChildren(...nodes(children));
}

/**
 * Fills `node` with buttons, and gives a function that marks one of them as pressed.
 * @param {HTMLElement} node
 * @param {string[]} names
 * @param {(at: number) => void} choose
 * @returns {(pressed: number) => void}
 */
export function segments(node, names, choose) {
  const buttons = names.map((name, at) => el("button", { onclick: () => choose(at) }, name));
  node.replaceChildren(...buttons);
  return (pressed) => {
    for (const [at, button] of buttons.entries()) button.ariaPressed = String(at === pressed);
  };
}

/**
 * A menu of names, which tells `choose` the place of the one that the reader picks.
 * @param {string} label
 * @param {string[]} names
 * @param {(at: number) => void} choose
 */
export function menu(label, names, choose) {
  const options = names.map((name) => el("option", name));
  const select = el("select", { "aria-label": label }, options);
  select.onchange = () => choose(select.selectedIndex);
  return select;
}

/**
 * Appends the `first` few items to `parent`, and gives a button that brings more.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Child} build
 */
export function paged(parent, items, first, build) {
  let shown = 0;
  const more = el("button.more", { onclick: () => show(PAGE_LENGTH) });
  /** @param {number} count */
  function show(count) {
    parent.append(...nodes(items.slice(shown, shown + count).map(build)));
    shown += count;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
  }
  // The button would take as much room as the last two items.
  show(items.length <= first + 2 ? first + 2 : first);
  return more;
}
