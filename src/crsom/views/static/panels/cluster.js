// The chosen cluster: its name, its rule, its stability and its parts.

/** @import { Child } from "../base/dom.js" */
/** @import { Cluster, Data, Description } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { el } from "../base/dom.js";
import { counted, fixed, percent } from "../base/words.js";
import { roughly } from "../data/spelling.js";
import { byCondition, pairs } from "../parts/marks.js";
import { survivalChart } from "../parts/survival.js";
import { choosePart } from "../state/selection.js";

const TYPICAL_COLUMNS = 12;

/** @type {(store: Store, cluster: Cluster) => Child} */
export function clusterStory(store, cluster) {
  const [{ name, outcome, parts, scope }, { survival }] = [cluster, store.data];
  return [
    el("p.rule", el("b", byCondition(name)), outcome && el("span.result", el("b", outcome), scope)),
    ruleOf(cluster),
    stabilityOf(cluster),
    survival && [
      el("h3", "Its share without the event, over time"),
      survivalChart(store.data, survival, cluster),
    ],
    parts.length > 0 && [
      el("h3", "Its parts"),
      parts.map((part) => partEntry(store, cluster, part)),
    ],
  ];
}

/** @type {(cluster: Cluster) => Child} */
function ruleOf({ conditions, is_exact, name, precision, recall }) {
  if (!conditions.length)
    return el("p.hint", "It is a district of the map, which no short rule describes.");
  if (is_exact && name === conditions.join(" and "))
    return el("p.hint", "It is exactly the rows that meet this rule.");
  const fit = is_exact
    ? "It is exactly the rows that meet this rule."
    : `Of the rows that meet this rule ${percent(precision ?? 0)} are in it, and they are ${percent(recall ?? 0)} of it.`;
  return [
    el("h3", is_exact ? "Its rule" : "A rule that comes close"),
    el(
      "ul.conditions",
      conditions.map((condition) => el("li", condition)),
    ),
    el("p.hint", fit),
  ];
}

/** @type {(cluster: Cluster) => Child} */
function stabilityOf({ is_shaky, stability }) {
  if (stability === null) return null;
  const meaning = is_shaky
    ? "It may not recur in another sample"
    : "It recurs when the rows are resampled";
  return el(
    "p.hint.stability",
    `${meaning}: its stability is `,
    el("b", fixed(stability, 2)),
    ", out of 1.",
  );
}

/** @type {(store: Store, cluster: Cluster, part: Description) => Child} */
function partEntry(store, cluster, part) {
  const size = el("span.soft", ` · ${counted(part.rows, "row")}`);
  const words = el("span", el("span", part.name, size), el("b", part.outcome));
  const onclick = () => store.set({ choice: choosePart(store.data, cluster, part) });
  return store.data.rows
    ? el("button.entry.part", { onclick }, words)
    : el("div.entry.part", words);
}

/**
 * For a page without rows. These are the means of its own rows, which its units' would not be.
 * @type {(data: Data, cluster: Cluster) => Child}
 */
export function typicalValues({ leading }, { number }) {
  const columns = leading.filter(({ typical }) => typical).slice(0, TYPICAL_COLUMNS);
  const list = pairs(
    columns.map((column) => {
      const value = column.typical?.[number] ?? "–";
      return [column.name, typeof value === "number" ? roughly(column, value) : value];
    }),
  );
  return list && [el("h3", "Its means and commonest levels"), list];
}

/** @type {(cluster: Cluster) => Child} */
export const queryOf = ({ rule }) =>
  rule && [el("h3", "Its rule, as a pandas query"), el("code.query", rule)];
