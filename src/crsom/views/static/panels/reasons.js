// Why the model predicts what it does for the selection.

/** @import { Child } from "../base/dom.js" */
/** @import { Account } from "../data/reasons.js" */
/** @import { Column, Data, Rows } from "../data/types.js" */
import { el } from "../base/dom.js";
import { counted, exactPercent, listed, whole } from "../base/words.js";
import { accountOf, slotOf } from "../data/reasons.js";
import { cell, changeScale } from "../data/spelling.js";
import { termPhrase } from "../data/terms.js";
import { waterfall } from "../parts/waterfall.js";

const UNEXPLAINED =
  "To save time, this page has reasons for only some rows. Python's report.explain gives any row's.";

/** @type {(data: Data) => string} */
function unitsOf(data) {
  const { unit } = changeScale(data);
  return unit && ` Bars are ${unit}.`;
}

/** @type {(data: Data, row: number, threshold?: number) => Child} */
export function rowReasons(data, row, threshold) {
  if (!data.reasons) return null;
  const [title, account] = [el("h3", "Why this prediction?"), accountOf(data, [row])];
  if (!account) return [title, el("p.hint", UNEXPLAINED)];
  /** @param {Column} column */
  const describe = (column) => {
    const { words } = column;
    const word = words?.levels[words.values[slotOf(data, row)]];
    if (column.kind === "text" && word) return el("b", word);
    const said = word ? `${word}, ${cell(column, row)}` : cell(column, row);
    return el("b", said === "–" ? "missing" : said);
  };
  const hint = `The base value is the mean prediction for the training rows.${unitsOf(data)}`;
  return [title, waterfall(data, account, describe, threshold), el("p.hint.below", hint)];
}

/**
 * @param {Data} data
 * @param {Account | null} account
 * @param {number} size How many rows are selected.
 * @returns {Child}
 */
export function meanReasons(data, account, size) {
  if (!account) return null;
  const predicted = data.task === "classes" && !data.risk;
  const mean = `The ${data.weighted || data.rateUnit ? "weighted " : ""}mean contributions`;
  let whose = `${mean} of ${counted(account.rows, "row")}`;
  if (account.rows < size) {
    whose = `${mean} of ${whole(account.rows)} of these rows`;
    if (predicted) whose += `, all predicted to be ${data.territories.names[account.towards]}`;
  }
  return [
    el("h3", "Why these predictions?"),
    waterfall(data, account, (column, amount) => {
      const phrase = termPhrase(data, column, account, amount);
      return phrase && ["· ", el("b", phrase)];
    }),
    el("p.hint.below", `${whose}.${unitsOf(data)}`),
  ];
}

/**
 * The smallest change that would turn a flagged row's prediction.
 * @type {(data: Data, rows: Rows, row: number) => Child}
 */
export function turn({ risk }, { facts, turns }, row) {
  if (!turns || (risk && facts.predicted?.values[row] !== risk.positive)) return null;
  const [title, changes] = [
    el("h3", "What would change it?"),
    turns.changes[turns.rows.indexOf(row)],
  ];
  if (!changes) {
    const bound = `This page has that for only ${counted(turns.rows.length, "row")}.`;
    return [title, el("p.hint", `${bound} Python's model.counterfactuals gives any row's.`)];
  }
  const at = risk ? `, at a threshold of ${exactPercent(risk.threshold)}` : "";
  return [
    title,
    el("p.turn", changes),
    el("p.hint.below", `Only ${listed(turns.vary)} may change${at}.`),
  ];
}
