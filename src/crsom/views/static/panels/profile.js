// The clusters side by side: each one's typical value of the leading columns.

/** @import { Cluster, Column } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { counted } from "../base/words.js";
import { roughly } from "../data/spelling.js";
import { clusterName } from "../parts/marks.js";
import { chooseCluster } from "../state/selection.js";

const [FIRST_COLUMNS, FIRST_CLUSTERS] = [7, 8];

/**
 * One cell, tinted by how far it is from that of all rows.
 * @type {(column: Column, at: number) => HTMLElement}
 */
function cellOf(column, at) {
  const [value, overall] = [column.typical?.at(at) ?? null, column.typical?.at(-1)];
  if (typeof value !== "number")
    return el(value && value !== overall ? "td.apart" : "td", value ?? "–");
  const [low, high] = column.range ?? [0, 1];
  const gap = clamp((2 * (value - Number(overall))) / (high - low), -1, 1) || 0;
  const style = `--weight:${Math.round(45 * Math.abs(gap))}%`;
  return el(`td.${gap > 0 ? "up" : "down"}`, { style }, roughly(column, value));
}

/** @param {Store} store */
export function profileTable(store) {
  const { data } = store;
  const columns = data.leading.filter(({ typical }) => typical);
  if (!data.clusters || columns.length < 2) return;
  const { listed } = data.clusters;
  const hint =
    `Each one's ${data.rows ? "median" : "mean"} or commonest level, tinted where it is above or ` +
    "below that of all rows. A dash means that too many cells are empty.";

  /** @param {number} count */
  function show(count) {
    const shown = columns.slice(0, count);
    /** @param {Cluster} cluster */
    const line = (cluster) => {
      const onclick = () => store.set({ choice: chooseCluster(data, cluster) });
      const name = el("td.name", el("button", { onclick }, clusterName(cluster)));
      return el(
        "tr",
        name,
        shown.map((column) => cellOf(column, cluster.number)),
      );
    };
    const head = el(
      "tr",
      el("th"),
      shown.map(({ name }) => el("th", name)),
    );
    const body = el(
      "tbody",
      el(
        "tr.overall",
        el("td.name", "All rows"),
        shown.map((column) => cellOf(column, -1)),
      ),
    );
    const rest = columns.length - shown.length;
    const wider = el(
      "button.more",
      { onclick: () => show(columns.length) },
      `Show ${counted(rest, "more column")}`,
    );
    fill(
      byId("profile"),
      el("div.heading", el("h2", "How do the clusters compare?"), rest > 0 && wider),
      el("p.hint", hint),
      el("div.scroller", el("table.listing", el("thead", head), body)),
      paged(body, listed, FIRST_CLUSTERS, line),
    );
  }
  show(FIRST_COLUMNS);
}
