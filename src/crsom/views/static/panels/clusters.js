// The map's clusters, the most important first: each one's rule, size and outcome.

/** @import { Cluster } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { sum } from "../base/numbers.js";
import { counted, percent } from "../base/words.js";
import { picture } from "../drawing/pictures.js";
import { chooseCluster } from "../state/selection.js";

const FIRST_CLUSTERS = 5;

/** @param {Store} store */
export function clusterList(store) {
  const { data } = store;
  const { clusters, risk, target, task, territories } = data;
  const title = {
    classes: risk
      ? `Where is ${outcomeOf(target, territories.names[risk.positive])}, and why?`
      : "What makes each prediction?",
    values: `What makes ${target} high or low?`,
    clusters: "What marks each cluster?",
  }[task];
  if (data.atChance) {
    const hint = "Nothing is named, since the map has not been shown to beat chance.";
    fill(byId("clusters"), el("h2", title), el("p.hint", hint));
  }
  if (!clusters) return;
  const total = sum(clusters.listed.map(({ rows }) => rows));

  /** @param {Cluster} cluster */
  function entry(cluster) {
    const { name, number, outcome, remarks, rows, rule, unit } = cluster;
    const size = `${counted(rows, "row")} (${percent(rows / total)})`;
    return el(
      "button.entry.cluster",
      {
        onclick: () => store.set({ choice: chooseCluster(data, cluster) }),
        title: rule || undefined,
      },
      el("span.badge", String(number)),
      picture(data, store.state.colours, "plane", unit),
      el(
        "span",
        el("b", name),
        el("b.result", outcome),
        el("span.traits", size, remarks && ` · ${remarks}`),
      ),
    );
  }

  const alike = task === "clusters" ? "of similar rows" : "that share their reasons";
  const hint = `The ${counted(total, "row")} fall into ${clusters.listed.length} clusters ${alike}. Choose one.`;
  store.on(["colours"], () => {
    const list = el("div");
    const more = paged(list, clusters.listed, FIRST_CLUSTERS, entry);
    fill(byId("clusters"), el("h2", title), el("p.hint", hint), list, more);
  });
}

/** @type {(target: string, name: string) => string} */
const outcomeOf = (target, name) =>
  target.toLowerCase() === name.toLowerCase() ? `“${name}”` : `${target} “${name}”`;
