// What the map shows. The canvas, key, caption, toolbar, tooltip and picking all read the scene,
// and not what was asked for, so they cannot disagree.

/** @import { Data, Layer, Rows, Series } from "../data/types.js" */
/** @import { Dots } from "../drawing/dots.js" */
/** @import { Label } from "../drawing/labels.js" */
/** @import { Decision } from "./decision.js" */
/** @import { Border } from "./overlay.js" */
/** @import { Selection, Split } from "./selection.js" */
import { sum } from "../base/numbers.js";
import { counted, whole } from "../base/words.js";
import { under } from "./decision.js";
import { bordersOf, labelsOf } from "./overlay.js";
import { rowNoun } from "./selection.js";

/**
 * @typedef {object} Scene
 * @property {Layer} layer
 * @property {Split} split
 * @property {Series | null} ground
 * @property {Dots | null} dots
 * @property {Border[]} borders
 * @property {Label[]} labels
 * @property {Set<number> | null} outlined Units that are selected.
 * @property {number[]} ringed Rows that are selected, if they are few enough to be missed.
 * @property {Moment | null} moment Null for the finished map, which alone has borders and names.
 * @property {string} caption
 */
/**
 * A point in training, `share` of the way from one snapshot's ground to the next.
 * @typedef {{progress: number, from: Series, to: Series, share: number}} Moment
 */

const MOST_RINGS = 12;
const UNSELECTED_OPACITY = 0.2;
const BACKGROUND_OPACITY = 0.6;

/** @type {(...parts: (string | false | null)[]) => string} */
const sentences = (...parts) => parts.filter(Boolean).join(" ");

/**
 * @param {Data} data
 * @param {Layer} layer
 * @param {Split} split
 * @param {number[]} shown The rows of that split.
 * @param {Selection | null} selection
 * @param {Decision | null} decision
 * @returns {Scene}
 */
export function finishedScene(data, layer, split, shown, selection, decision) {
  const series = layer.dots && under(layer.dots, decision);
  const dots = data.rows && !layer.pictures ? dotsOf(data.rows, series, shown, selection) : null;
  const outlined = selection?.choice.units ?? null;
  const selected = selection?.rows ?? [];
  const caption = sentences(
    dots?.series
      ? whichRows(data, split, shown.length)
      : dots &&
          `The ${selected.length === 1 ? "dot is" : "dots are"} the ${counted(selected.length, "selected row")}.`,
    Boolean(dots?.series && selection) && "Those not selected are faded.",
    layer.caption,
  );
  const ringed = outlined || selected.length > MOST_RINGS ? [] : selected;
  const [borders, labels] = [bordersOf(data, layer, decision), labelsOf(data, layer)];
  return {
    layer,
    split,
    ground: layer.ground,
    dots,
    borders,
    labels,
    outlined,
    ringed,
    moment: null,
    caption,
  };
}

/**
 * @param {Rows} place
 * @param {Series | null} series
 * @param {number[]} rows
 * @param {Selection | null} selection
 * @returns {Dots | null}
 */
function dotsOf(place, series, rows, selection) {
  /** @type {(back: number[], opacity: number, front: number[]) => Dots["groups"]} */
  const stacked = (back, opacity, front) => [
    { rows: back, opacity },
    { rows: front, opacity: 1 },
  ];
  if (!series) {
    if (!selection?.rows.length) return null;
    return { series, place, rows: selection.rows, groups: stacked([], 0, selection.rows) };
  }
  let groups = [{ rows, opacity: 1 }];
  if (selection) groups = stacked(selection.others, UNSELECTED_OPACITY, selection.rows);
  else if (series.levels && series.foremost !== undefined) {
    const [back, front] = [false, true].map((foremost) =>
      rows.filter((row) => (series.values[row] === series.foremost) === foremost),
    );
    groups = stacked(back, BACKGROUND_OPACITY, front);
  }
  return { series, place, rows, groups };
}

/**
 * The map part of the way through training. Snapshots hold only the first layer, and the places of
 * only some of the rows in question.
 * @param {Data} data
 * @param {number} frame
 * @returns {Scene}
 */
export function formingScene(data, frame) {
  const { frames, layers, rows } = data;
  const [from, to, share] = [frames[Math.floor(frame)], frames[Math.ceil(frame)], frame % 1];
  /** @type {(start?: number, end?: number) => number} */
  const between = (start = NaN, end = NaN) => start + (end - start) * share;
  let dots = null;
  if (rows) {
    const moving = Array.from(rows.moving);
    const [x, y] = [rows.x, rows.y].map((axis) => new Float64Array(axis.length).fill(NaN));
    for (const [at, row] of moving.entries()) {
      x[row] = between(from.x?.[at], to.x?.[at]);
      y[row] = between(from.y?.[at], to.y?.[at]);
    }
    const groups = [{ rows: moving, opacity: 1 }];
    dots = { series: layers[0].dots, place: { x, y }, rows: moving, groups };
  }
  const progress = between(from.progress, to.progress);
  return {
    layer: layers[0],
    split: "own",
    ground: (share < 0.5 ? from : to).ground,
    dots,
    borders: [],
    labels: [],
    outlined: null,
    ringed: [],
    moment: { progress, from: from.ground, to: to.ground, share },
    caption: sentences(
      `The map ${Math.round(100 * progress)}% of the way through training.`,
      dots && whichRows(data, "own", dots.rows.length),
      layers[0].caption,
    ),
  };
}

/** @type {(data: Data, split: Split, drawn: number) => string} */
function whichRows(data, split, drawn) {
  const totals = data.rows?.totals ?? [0, 0];
  const total = { own: totals[0], training: totals[1], both: sum(totals) }[split];
  const sample = drawn < total ? `a sample of ${whole(drawn)} of ` : "";
  let warning = "";
  if (data.task !== "clusters" && (split !== "own" || data.role === "training"))
    warning = data.flatters
      ? `; training rows flatter ${data.subject}`
      : ", each placed without its target";
  const opening = total === 1 ? "The dot is" : "The dots are";
  return `${opening} ${sample}the ${counted(total, rowNoun(data, split))}${warning}.`;
}
