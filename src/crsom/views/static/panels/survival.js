// The time to the event: each cluster's curve, and its share without the event at some round times.

/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { percent } from "../base/words.js";
import { tick } from "../data/spelling.js";
import { ticksOf } from "../parts/chart.js";
import { clusterName } from "../parts/marks.js";
import { survivalChart, toneOf } from "../parts/survival.js";
import { chooseCluster } from "../state/selection.js";

/** @param {Store} store */
export function survivalCurves(store) {
  const { data } = store;
  const { clusters, survival, weighted } = data;
  if (!survival) return;
  const { shares, times } = survival;
  const span = [0, times[times.length - 1]];
  const moments = ticksOf(span, 5).filter((time) => times.indexOf(time) > 0);
  /** @param {Float64Array} curve */
  const cells = (curve) =>
    moments.map((time) => {
      const share = curve[times.indexOf(time)];
      return el("td.number", Number.isNaN(share) ? "–" : percent(share));
    });
  const lines = clusters?.listed.map((cluster) => {
    const onclick = () => store.set({ choice: chooseCluster(data, cluster) });
    const key = el("td", el("i.stroke", { style: toneOf(data, survival, cluster) }));
    const name = el("td.name", el("button", { onclick }, clusterName(cluster)));
    return el("tr", key, name, cells(shares[cluster.number]));
  });
  const overall = el(
    "tr.overall",
    el("td", el("i.stroke.dashed")),
    el("td.name", "All rows"),
    cells(shares[shares.length - 1]),
  );
  const head = el(
    "tr",
    el("th"),
    el("th", "at a duration of"),
    moments.map((time) => el("th.number", tick(time, span))),
  );
  const table = el("table.listing", el("thead", head), el("tbody", lines, overall));
  const hint =
    `The ${weighted ? "weighted " : ""}share that has not had it yet, by Kaplan and Meier's ` +
    "estimate. A curve ends where fewer than five of its rows are still followed.";
  const chart = el("div");
  fill(
    byId("survival"),
    el("h2", "How long until the event?"),
    el("p.hint", hint),
    el("div.beside", chart, el("div.scroller", table)),
  );
  store.on(["selection"], ({ selection }) =>
    fill(chart, survivalChart(data, survival, selection?.choice.cluster)),
  );
}
