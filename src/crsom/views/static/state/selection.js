// Ways of choosing rows, and the rows that a choice selects among those that are shown.

/** @import { Cluster, Data, Description, Field, Rows } from "../data/types.js" */
/** @import { Decision } from "./decision.js" */
import { indices } from "../base/numbers.js";
import { counted } from "../base/words.js";
import { rowName } from "../data/spelling.js";

/** @typedef {"own" | "training" | "both"} Split The rows in question, the training rows, or all. */

/**
 * @typedef {object} Choice
 * @property {string} title
 * @property {number[] | ((row: number, decision: Decision | null) => boolean)} rows A list keeps its
 *   order.
 * @property {Set<number>} [units] If it is of whole units.
 * @property {Cluster} [cluster] If it is one.
 * @property {Split} [split] The rows to show while it lasts, in place of those that were asked for.
 * @property {number} [total] How many rows it has in the whole table, if that is known.
 * @property {string} [note] Something that the reader should know about it.
 * @property {Field[]} [fields] What its listing leads with.
 * @property {string} [query] If it is the result of a search.
 */
/** @typedef {{choice: Choice, rows: number[], others: number[]}} Selection */

/** @type {(rows: Rows, split: Split, row: number) => boolean} */
const shows = ({ trained }, split, row) =>
  split === "both" || Boolean(trained[row]) === (split === "training");

/** @type {(data: Data, split: Split) => number[]} */
export const rowsIn = ({ rows }, split) =>
  rows ? indices(rows.x.length).filter((row) => shows(rows, split, row)) : [];

/** @type {(data: Data, split: Split) => string} */
export const rowNoun = ({ role }, split) =>
  ({ own: `${role} row`, training: "training row", both: "row" })[split];

/**
 * @param {Choice | null} choice
 * @param {number[]} shown
 * @param {Decision | null} decision
 * @returns {Selection | null}
 */
export function selectionOf(choice, shown, decision) {
  if (!choice) return null;
  if (Array.isArray(choice.rows)) {
    const [wanted, available] = [new Set(choice.rows), new Set(shown)];
    const rows = choice.rows.filter((row) => available.has(row));
    return { choice, rows, others: shown.filter((row) => !wanted.has(row)) };
  }
  /** @type {Selection} */
  const selection = { choice, rows: [], others: [] };
  for (const row of shown)
    (choice.rows(row, decision) ? selection.rows : selection.others).push(row);
  return selection;
}

/**
 * @param {Data} data
 * @param {Set<number>} units
 * @param {string} [title]
 * @returns {Choice}
 */
export function chooseUnits({ rows }, units, title) {
  return {
    title: title ?? (units.size > 1 ? counted(units.size, "unit") : `Unit ${[...units][0]}`),
    units,
    rows: rows ? (row) => units.has(rows.unit[row]) : [],
  };
}

/** @type {(data: Data) => Split} */
const everyRow = ({ rows }) => (rows?.totals[1] ? "both" : "own");

/**
 * A cluster's size counts all of the rows, so all are shown. A few may lie outside its units.
 * @type {(data: Data, cluster: Cluster) => Choice}
 */
export function chooseCluster(data, cluster) {
  const { number } = cluster;
  const units = indices(data.unitCount).filter((unit) => data.clusters?.owner[unit] === number);
  const own = data.rows?.facts.cluster?.values;
  return {
    title: `Cluster ${number}`,
    rows: (row) => own?.[row] === number,
    units: new Set(units),
    cluster,
    split: everyRow(data),
    total: cluster.rows,
  };
}

/** @type {(data: Data, cluster: Cluster, part: Description) => Choice} */
export const choosePart = (data, cluster, { name, number, rows }) => ({
  title: `Part of cluster ${cluster.number}`,
  note: `Its rows where ${name}.`,
  rows: (row) => data.clusters?.part?.[row] === number,
  split: everyRow(data),
  total: rows,
});

/**
 * The units that a class leads in or, if there are none, those where it is likeliest.
 * @type {(data: Data, territory: number) => Choice}
 */
export function chooseTerritory(data, territory) {
  const { enriched, names, owner } = data.territories;
  const enrichment = enriched.find((each) => each.territory === territory);
  const units = indices(data.unitCount).filter(
    (unit) => owner[unit] === territory || enrichment?.units[unit],
  );
  return chooseUnits(data, new Set(units), `Territory of ${names[territory]}`);
}

/**
 * These very rows. If `split` hides some of them, all rows are shown.
 * @param {Rows} rows
 * @param {Split} split
 * @param {number[]} chosen
 * @param {string} [title] For other than one row.
 * @returns {Choice}
 */
export function chooseRows(rows, split, chosen, title = "") {
  return {
    title: chosen.length === 1 ? rowName(rows, chosen[0]) : title,
    rows: chosen,
    split: chosen.every((row) => shows(rows, split, row)) ? split : "both",
  };
}

/**
 * The rows that the scores count, which the page opens on.
 * @type {(data: Data) => Split}
 */
export const scoredSplit = ({ crossValidated, role }) =>
  crossValidated && role !== "training" ? "both" : "own";
