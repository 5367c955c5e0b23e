// The rows that deserve a second look: a regression's worst misses, the labels that look most wrong
// or, without labels, the rows least like the training rows.

/** @import { Data, Field, Rows } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { counted, whole } from "../base/words.js";
import { listing } from "../parts/listing.js";
import { chooseRows, rowsIn, scoredSplit } from "../state/selection.js";

const FIRST_ROWS = 8;
const MOST_MISSES = 100;

/** @param {Store} store */
export function suspectList(store) {
  const { data } = store;
  const { rows } = data;
  if (!rows) return;
  const ofLabels = data.task === "values" ? worstMisses : suspectLabels;
  const found = (rows.facts.suspicion ? ofLabels : novelRows)(data, rows);
  const { title, listed, hint, partial } = found;
  if (!listed.length) return;
  const fields = found.fields.filter((field) => field !== undefined);
  const onclick = () =>
    store.set({ choice: { ...chooseRows(rows, store.state.split, listed, title), fields } });
  const all = partial ? `Select these ${whole(listed.length)}` : "Select all";
  store.on(["colours"], () =>
    fill(
      byId("suspects"),
      el("div.heading", el("h2", title), listed.length > 1 && el("button.plain", { onclick }, all)),
      el("p.hint", hint),
      listing(store, rows, listed, fields, FIRST_ROWS),
    ),
  );
}

/**
 * @param {Data} data
 * @param {Rows} rows
 */
function worstMisses(data, { facts: { label, predicted, suspicion }, suspects }) {
  const errors = data.layers.find(({ name }) => name === "Error")?.dots;
  const sizes = errors?.values.map(Math.abs) ?? new Float64Array();
  const listed = rowsIn(data, scoredSplit(data))
    .filter((row) => sizes[row] > 0)
    .sort((a, b) => sizes[b] - sizes[a])
    .slice(0, MOST_MISSES);
  const hint = `The ${whole(listed.length)} furthest off on this page. Choose a heading to sort them.`;
  /** @type {(Field | undefined)[]} */
  const fields = [label, predicted, errors ?? undefined, suspects.count ? suspicion : undefined];
  return { title: "Worst misses", listed, fields, hint, partial: true };
}

/**
 * @param {Data} data
 * @param {Rows} rows
 */
function suspectLabels({ leading }, { facts, suspects: { count, rows: listed } }) {
  const partial = count > listed.length;
  const hint =
    `A model that never saw them strongly disagrees with ${counted(count, "label")}` +
    `${partial ? `; this page holds the first ${whole(listed.length)}` : ""}. ` +
    "Each may be a slip, or just a hard case.";
  const fields = [facts.label, facts.suggested, facts.suspicion, leading[0]];
  return { title: "Suspect labels", listed, fields, hint, partial };
}

/**
 * @param {Data} data
 * @param {Rows} rows
 */
function novelRows(data, { facts: { novelty, predicted, risk, cluster } }) {
  const listed = rowsIn(data, "own")
    .filter((row) => novelty.values[row] > 1)
    .sort((a, b) => novelty.values[b] - novelty.values[a]);
  const hint = "These are least like the training rows. One ordinary row in twenty scores above 1.";
  const fields = [risk ?? predicted ?? cluster, novelty];
  return { title: "Novel rows", listed, fields, hint, partial: false };
}
