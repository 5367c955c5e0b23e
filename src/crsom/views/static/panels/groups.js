// For whom the model is wrong: its weak spots, and its scores for each level of a column.

/** @import { Child } from "../base/dom.js" */
/** @import { Data, GroupScores } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, menu, paged } from "../base/dom.js";
import { indices } from "../base/numbers.js";
import { capitalised, counted, fixed, percent, whole } from "../base/words.js";
import { roughly } from "../data/spelling.js";
import { clusterName } from "../parts/marks.js";

const FIRST_LEVELS = 8;
// A bias is pointed out only in a group of this many rows, whose interval can be believed.
const FEWEST_JUDGED = 30;

/** @param {Store} store */
export function groupScores({ data }) {
  const { groups, weakSpots } = data;
  if (!groups.length && !weakSpots.length) return;
  const body = el("div");
  const show = (at = 0) => fill(body, groups[at] && table(data, groups[at]));
  const names = groups.map(({ name }) => name);
  const spots = weakSpots.map(({ name, rows, finding }) =>
    el("li", "Where ", el("b", name), ` (${counted(rows, "row")}), ${finding}.`),
  );
  show();
  fill(
    byId("groups"),
    el("div.heading", el("h2", "How good is it, by"), menu("Groups", names, show)),
    body,
    spots.length > 0 && [el("h3", "Where it is clearly off"), el("ul.spots", spots)],
  );
}

/**
 * Each measure that this task has: its heading, its values, and how to write one.
 * @param {Data} data
 * @param {GroupScores} scores
 * @returns {[string, Float64Array | undefined, (value: number) => string][]}
 */
function measuresOf({ layers, risk, task }, scores) {
  const { rows, actual, predicted, mae, coverage, recall, auc, concordance } = scores;
  /** @param {number} value */
  const amount = (value) => roughly(layers[0].ground, value);
  if (task === "values")
    return [
      ["rows", rows, whole],
      ["actual", actual, amount],
      ["predicted", predicted, amount],
      ["mean miss", mae, amount],
      ["in range", coverage, percent],
      ["concordance", concordance, (value) => fixed(value, 2)],
    ];
  if (!risk)
    return [
      ["rows", rows, whole],
      ["right", actual, percent],
      ["confidence", predicted, percent],
    ];
  return [
    ["rows", rows, whole],
    ["actual", actual, percent],
    ["predicted", predicted, percent],
    ["caught", recall, percent],
    ["AUC", auc, (value) => fixed(value, 2)],
  ];
}

/** @type {(data: Data, scores: GroupScores) => Child} */
function table(data, scores) {
  const { clusters, columns, crossValidated, risk, role, territories } = data;
  const { levels, name, bias_low: low, bias_high: high } = scores;
  const measures = measuresOf(data, scores).filter(([, values]) => values);
  const listed =
    name === "cluster" && !columns.some((column) => column.name === name) ? clusters?.listed : null;
  const order =
    listed?.map(({ number }) => levels.indexOf(String(number))) ?? indices(levels.length);
  /** @param {number} at */
  function lean(at) {
    if (!low || !high || scores.rows[at] < FEWEST_JUDGED) return "";
    return low[at] > 0 ? "▲" : high[at] < 0 ? "▼" : "";
  }
  /** @param {number} at */
  function line(at) {
    const cluster = listed?.find(({ number }) => String(number) === levels[at]);
    const cells = measures.map(([, values, spell]) => {
      const value = values?.[at] ?? NaN;
      const mark = values === scores.predicted && lean(at) && el("span.lean", `${lean(at)} `);
      return el("td.number", mark, Number.isNaN(value) ? "–" : spell(value));
    });
    return el("tr", el("td.name", cluster ? clusterName(cluster) : levels[at]), cells);
  }
  const head = el(
    "tr",
    el("th", name),
    measures.map(([title]) => el("th.number", title)),
  );
  const body = el("tbody");
  const hint = [
    `${capitalised(crossValidated ? "cross-validated" : role)} rows, in groups of five or more.`,
    data.weighted && " Scores are weighted.",
    risk && ` Shares are of “${territories.names[risk.positive]}”.`,
    indices(levels.length).some(lean) && " ▲ is too high and ▼ too low, beyond luck.",
  ];
  return [
    el("p.hint", hint),
    el("div.scroller", el("table.listing", el("thead", head), body)),
    paged(
      body,
      order.filter((at) => at >= 0),
      FIRST_LEVELS,
      line,
    ),
  ];
}
