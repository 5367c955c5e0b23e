// The borders and names that lie over the finished map.

/** @import { Cluster, Data, Layer } from "../data/types.js" */
/** @import { Label } from "../drawing/labels.js" */
/** @import { Decision } from "./decision.js" */
import { counted, shortened } from "../base/words.js";

/** @typedef {{owner: ArrayLike<number>, kind: "region" | "channel" | "threshold"}} Border */

const CLASS_NAME_LENGTH = 24;

/** @type {(data: Data, layer: Layer) => boolean} */
const showsClusters = ({ clusters }, layer) => Boolean(clusters?.named || layer.ofClusters);

/** @type {(data: Data, layer: Layer, decision: Decision | null) => Border[]} */
export function bordersOf(data, layer, decision) {
  const { atChance, clusters, task, territories } = data;
  if (atChance) return [];
  const islands = layer.ground?.levels && layer.ground.outlines;
  /** @type {Border[]} */
  const borders = [];
  // On its own ramp a light channel parts clusters, which leaves ink for the threshold.
  const kind = layer.ground && (decision || islands || layer.ground.outputs) ? "channel" : "region";
  if (clusters && showsClusters(data, layer) && !layer.ofClusters && task !== "clusters")
    borders.push({ owner: clusters.owner, kind });
  else if (!islands && !decision) borders.push({ owner: territories.owner, kind: "region" });
  if (decision && !layer.ofClusters) borders.push({ owner: decision.units, kind: "threshold" });
  return borders;
}

/**
 * The most important first, since a small map may not have room for all.
 * @type {(data: Data, layer: Layer) => Label[]}
 */
export function labelsOf(data, layer) {
  if (layer.pictures) return [];
  const { anchors, names, owner, styles } = data.territories;
  const short = shortened(names, CLASS_NAME_LENGTH);
  const marked = layer.ground?.levels && layer.ground.outlines;
  const classes = (layer.ofClusters ? [] : anchors).map(({ territory, x, y }, at) => ({
    forms: [{ title: short[territory] }],
    territory,
    // Only a class's first name follows the view, or all of them would crowd into it.
    holds:
      anchors.findIndex((anchor) => anchor.territory === territory) === at
        ? (/** @type {number} */ unit) => owner[unit] === territory
        : undefined,
    style: marked ? styles[territory] : undefined,
    x,
    y,
  }));
  const clusters = showsClusters(data, layer) ? (data.clusters?.listed ?? []) : [];
  return [...clusters.map((cluster) => clusterLabel(data, cluster, short)), ...classes];
}

/** @type {(data: Data, cluster: Cluster, classNames: string[]) => Label} */
function clusterLabel(data, { leader, name, number, outcome, rows, width, x, y }, classNames) {
  const named = leader ?? data.risk?.positive;
  const said =
    named === undefined
      ? outcome
      : outcome.replace(data.territories.names[named], () => classNames[named]);
  const title = said || counted(rows, "row");
  // A name is shown whole or not at all, since a part of it would be true of other rows.
  const forms = [{ title, name }, { title }, { title: "" }];
  /** @param {number} unit */
  const holds = (unit) => data.clusters?.owner[unit] === number;
  return { forms, cluster: number, room: width, holds, x, y };
}
