// The Kaplan–Meier curves of the clusters, and of all rows.

/** @import { Cluster, Data, Survival } from "../data/types.js" */
import { el } from "../base/dom.js";
import { percent } from "../base/words.js";
import { tick } from "../data/spelling.js";
import { Chart } from "./chart.js";
import { themed } from "./marks.js";

/**
 * A cluster's colour, for the style sheet.
 * @type {(data: Data, survival: Survival, cluster: Cluster) => string}
 */
export const toneOf = ({ palette }, { styles }, { number }) =>
  `--tone:${themed(palette, styles[number] ?? ["quiet", 0])}`;

/** @type {(data: Data, survival: Survival, chosen?: Cluster) => SVGElement} */
export function survivalChart(data, survival, chosen) {
  const { shares, times } = survival;
  // The axis starts at zero, unless the event is so rare that the curves would run together.
  const least = Math.min(...shares.map((curve) => curve.findLast(Number.isFinite) ?? 1));
  const chart = new Chart(
    { span: [0, times[times.length - 1]], spell: tick },
    {
      span: [least > 0.5 ? Math.floor(least * 20 - 0.01) / 20 : 0, 1],
      spell: (share) => percent(share),
    },
    250,
  );
  /** @param {Float64Array} curve */
  const steps = (curve) => chart.through(times, curve).replace(/L(\S+) /g, "H$1V");
  const curves = (data.clusters?.listed ?? []).map((cluster) =>
    el(`path.line.${chosen && cluster !== chosen ? "faded" : ""}`, {
      d: steps(shares[cluster.number]),
      style: toneOf(data, survival, cluster),
    }),
  );
  const overall = el("path.behind", { d: steps(shares[shares.length - 1]) });
  return chart.render("The share without the event, over time", overall, curves);
}
