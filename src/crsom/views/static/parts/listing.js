// A table of rows. Pointing at one rings it on the map, and clicking selects it. Clicking a
// column's heading sorts by it.

/** @import { Field, Rows } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { el, fill, paged } from "../base/dom.js";
import { exactly } from "../data/spelling.js";
import { picture } from "../drawing/pictures.js";
import { chooseRows } from "../state/selection.js";
import { tag } from "./marks.js";

/**
 * @param {Store} store
 * @param {Rows} rows
 * @param {number[]} listed
 * @param {Field[]} fields
 * @param {number} first How many to show at first.
 */
export function listing(store, rows, listed, fields, first) {
  const { data } = store;
  /** @param {Field} field */
  const kind = (field) => (field.levels ? "" : "number");
  /** @param {number} row */
  const line = (row) =>
    el(
      "tr",
      {
        onclick: () =>
          store.set({ choice: chooseRows(rows, store.state.split, [row]), pointed: null }),
        onpointerenter: (/** @type {PointerEvent} */ event) =>
          event.pointerType === "mouse" && store.set({ pointed: { row } }),
        onpointerleave: () => store.set({ pointed: null }),
      },
      el(
        "td",
        el("button", exactly(rows.id, row) || "–"),
        rows.trained[row] > 0 && el("span.soft", " training"),
      ),
      data.image && el("td", picture(data, store.state.colours, "values", row)),
      fields.map((field) => el(`td.${kind(field)}`, tag(data.palette, field, row))),
    );
  const [body, foot] = [el("tbody"), el("div")];
  const heads = fields.map((field, at) =>
    el(
      `th.${kind(field)}`,
      { title: field.name },
      el("button", { onclick: () => sortBy(at) }, field.name),
    ),
  );
  /** @param {number[]} ordered */
  function show(ordered) {
    body.replaceChildren();
    fill(foot, paged(body, ordered, first, line));
  }
  /** @param {number} at */
  function sortBy(at) {
    const [{ values }, way] = [fields[at], heads[at].ariaSort === "descending" ? 1 : -1];
    for (const head of heads) head.ariaSort = null;
    heads[at].ariaSort = way > 0 ? "ascending" : "descending";
    /** Empty cells come last either way. */
    const key = (/** @type {number} */ row) =>
      Number.isNaN(values[row]) ? Infinity : way * values[row];
    show(listed.toSorted((a, b) => key(a) - key(b) || 0));
  }
  show(listed);
  const head = el("thead", el("tr", el("th", rows.id.name), data.image && el("th"), heads));
  return [el("div.scroller", el("table.listing.rows", head, body)), foot];
}
