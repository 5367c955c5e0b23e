// The map's clusters by their short names, each with its outcome and its size.

/** @import { Cluster } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { spanOf } from "../base/numbers.js";
import { counted, percent } from "../base/words.js";
import { picture } from "../drawing/pictures.js";
import { byCondition } from "../parts/marks.js";
import { chooseCluster } from "../state/selection.js";

const FIRST_CLUSTERS = 6;

/** @param {Store} store */
export function clusterList(store) {
  const { data } = store;
  const { clusters, rateUnit, risk, targets, task, territories, total } = data;
  const title = {
    classes: risk
      ? `Where is ${outcomeOf(targets[0], territories.names[risk.positive])}, and why?`
      : `What decides ${targets[0]}?`,
    values: `What makes ${rateUnit ? "the " : ""}${targets[0]} high or low?`,
    clusters: "What marks each cluster?",
  }[task];
  if (!clusters) {
    const why = data.atChance || "the rows do not fall into distinct groups";
    fill(byId("clusters"), el("h2", title), el("p.hint", `No cluster is named, since ${why}.`));
    return;
  }
  // A bar starts at zero, so it suits only outcomes that are not negative and that differ much.
  const [least, most] = spanOf(clusters.listed.map(({ value }) => value ?? NaN));
  const hasBars = least >= 0 && least < 0.8 * most;

  /** @param {Cluster} cluster */
  function entry(cluster) {
    const { name, number, outcome, rows, scope, unit, value } = cluster;
    const width = `width:${(100 * (value ?? 0)) / (risk && most > 0.5 ? 1 : most)}%`;
    return el(
      "button.entry.cluster",
      { onclick: () => store.set({ choice: chooseCluster(data, cluster) }) },
      el("span.badge", String(number)),
      picture(data, store.state.colours, "plane", unit),
      el(
        "span",
        el("b", byCondition(name)),
        el("b.result", outcome, hasBars && el("span.track", el("i.fill", { style: width }))),
        el(
          "span.traits",
          `${counted(rows, "row")} (${percent(rows / total)})`,
          scope && ` · outcome${scope}`,
          cluster.is_shaky && " · may not recur",
        ),
      ),
    );
  }

  const { length } = clusters.listed;
  const alike = task === "clusters" ? "of similar rows" : "that share their reasons";
  const hint =
    length > 1
      ? `All ${counted(total, "row")} fall into ${length} clusters ${alike}.`
      : `${total > 1 ? `All ${counted(total, "row")} fall` : "The one row falls"} into one cluster.`;
  const notes = [
    rateUnit && ` A rate is for ${rateUnit}.`,
    data.weighted && task !== "clusters" && " Outcomes are weighted.",
  ];
  store.on(["colours"], () => {
    const list = el("div");
    const more = paged(list, clusters.listed, FIRST_CLUSTERS, entry);
    fill(byId("clusters"), el("h2", title), el("p.hint", hint, notes), list, more);
  });
}

/** @type {(target: string, name: string) => string} */
const outcomeOf = (target, name) =>
  target.toLowerCase() === name.toLowerCase() ? `“${name}”` : `${target} “${name}”`;
