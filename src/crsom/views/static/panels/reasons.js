// Why the model predicts what it does for the selection.

/** @import { Child } from "../base/dom.js" */
/** @import { Account } from "../data/reasons.js" */
/** @import { Column, Data } from "../data/types.js" */
import { el } from "../base/dom.js";
import { indices, tally } from "../base/numbers.js";
import { counted, whole } from "../base/words.js";
import { accountOf, slotOf } from "../data/reasons.js";
import { cell } from "../data/spelling.js";
import { waterfall } from "../parts/waterfall.js";

const MOST_WORDS = 3;
const UNEXPLAINED =
  "To save time, this page has reasons for only some rows. Python's report.explain gives any row's.";

/** @type {(data: Data) => string} */
const unitsOf = ({ task }) => (task === "classes" ? " Bars are in percentage points." : "");

/** @type {(data: Data, row: number) => Child} */
export function rowReasons(data, row) {
  if (!data.reasons) return null;
  const [title, account] = [el("h3", "Why this prediction?"), accountOf(data, [row])];
  if (!account) return [title, el("p.hint", UNEXPLAINED)];
  /** @param {Column} column */
  const describe = (column) => {
    const { words } = column;
    const word = words?.levels[words.values[slotOf(data, row)]];
    if (column.kind === "text" && word) return el("b.clip", word);
    const said = word ? `${word}, ${cell(column, row)}` : cell(column, row);
    return el("b.clip", { title: said }, said === "–" ? "missing" : said);
  };
  const hint = `The base value is the mean prediction for the training rows.${unitsOf(data)}`;
  return [title, waterfall(data, account, describe), el("p.hint.below", hint)];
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
  let whose = `The mean contributions of ${counted(account.rows, "row")}`;
  if (account.rows < size) {
    whose = `The mean contributions of ${whole(account.rows)} of these rows`;
    if (predicted) whose += `, all predicted to be ${data.territories.names[account.towards]}`;
  }
  return [
    el("h3", "Why these predictions?"),
    waterfall(data, account, ({ words }) => words && commonest(words, account.slots)),
    el("p.hint.below", `${whose}.${unitsOf(data)}`),
  ];
}

/**
 * The words that most often weigh most in these rows' texts.
 * @type {(words: NonNullable<Column["words"]>, slots: number[]) => Child}
 */
function commonest({ levels, values }, slots) {
  const counts = tally(levels.length, slots, (slot) => values[slot]);
  const said = indices(levels.length)
    .filter((at) => counts[at] > 0 && levels[at].startsWith("mentions "))
    .sort((a, b) => counts[b] - counts[a])
    .slice(0, MOST_WORDS)
    .map((at) => levels[at].replace("mentions ", ""))
    .join(", ");
  return said && el("b.clip", { title: said }, said);
}
