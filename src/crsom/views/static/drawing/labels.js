// Names written on a map: whole, on what they name, clear of one another and of the rare dots.

/** @import { Style } from "../data/types.js" */
/** @import { Colours } from "./colour.js" */
/** @import { Cover } from "./cover.js" */
/** @import { Plate } from "./plates.js" */
/** @import { Context, Point, View } from "./view.js" */
import { clamp, sum } from "../base/numbers.js";
import { Pen } from "./plates.js";

/** @typedef {{title: string, name?: string}} Form A name is the small print under the title. */
/**
 * @typedef {object} Label
 * @property {Form[]} forms Ways to write it, the fullest first.
 * @property {number} x Its anchor, in the map's coordinates.
 * @property {number} y
 * @property {number} [cluster] The number of the cluster that it names.
 * @property {number} [territory] Or that of the class.
 * @property {Style} [style] A class's mark.
 * @property {number} [room] The width of what it names, in units.
 * @property {(unit: number) => boolean} [holds] Whether a unit is part of what it names. It may go
 *   to any of those, and so stays in view while one of them is.
 */

// How far up or down from its anchor a label may move to clear another, in the font's size.
const SHIFTS = [0, 0.9, -0.9, 1.8, -1.8, 3.5, -3.5];
const EDGE = 4;
// The plates with small print may together cover the first share of the map, and each the second
// share of what it names.
const [MOST_COVERED, MOST_OF_HOME] = [0.2, 0.55];
// Unless this share of a plate lies on what it names, it would seem to name the neighbours.
const AT_HOME = 0.65;

/**
 * Draws the labels for which there is room. Each first gets its shortest form, and then the first
 * ones grow as far as the others let them.
 * @param {Context} context
 * @param {View} view
 * @param {Colours} colours
 * @param {Label[]} labels
 * @param {number} size Of the font.
 * @param {Cover} cover
 * @returns {Plate[]}
 */
export function drawLabels(context, view, colours, labels, size, cover) {
  context.textBaseline = "middle";
  const pen = new Pen(context, colours, size);
  const spots = spotsFor(labels, view, size);
  /** @type {Map<Label, Plate>} */
  const plates = new Map();
  for (let fromEnd = 1; labels.some(({ forms }) => forms.length >= fromEnd); fromEnd++) {
    for (const [at, label] of labels.entries()) {
      const form = label.forms.at(-fromEnd);
      if (!form) continue;
      const others = [...plates].filter(([named]) => named !== label).map(([, plate]) => plate);
      const plate = pen.measured(label, form, view);
      const covered = sum([plate, ...others].map(({ width, height }) => width * height));
      const crowds =
        covered > MOST_COVERED * view.width * view.height ||
        plate.width * plate.height > MOST_OF_HOME * spots[at].length * size ** 2;
      if (form.name && crowds) continue;
      const best = placed(plate, spots[at], others, view, cover, fromEnd === 1);
      if (best) plates.set(label, best);
    }
  }
  for (const plate of plates.values()) pen.draw(plate);
  return [...plates.values()];
}

/**
 * For each label, the pixels in view at which it might be centred.
 * @type {(labels: Label[], view: View, size: number) => Point[][]}
 */
function spotsFor(labels, view, size) {
  /** @type {Point[]} */
  const lattice = [];
  for (let x = size / 2; x < view.width; x += size)
    for (let y = size / 2; y < view.height; y += size) lattice.push([x, y]);
  const units = lattice.map((pixel) => view.unitAt(pixel));
  return labels.map(({ holds, x, y }) => {
    const [across, down] = [view.x(x), view.y(y)];
    const isSeen = across >= 0 && across <= view.width && down >= 0 && down <= view.height;
    return [
      ...(isSeen ? SHIFTS.map((shift) => [across, down + shift * size]) : []),
      ...lattice.filter((_, at) => holds?.(units[at])),
    ];
  });
}

/** @type {(plate: Plate, pixel: Point, width?: number, height?: number) => boolean} */
export const meets = (plate, [x, y], width = 0, height = 0) =>
  2 * Math.abs(plate.x - x) < plate.width + width &&
  2 * Math.abs(plate.y - y) < plate.height + height;

/**
 * The share of a plate that would lie on what it names, judged at a few points.
 * @type {(plate: Plate, pixel: Point, view: View) => number}
 */
function atHome({ holds, width, height }, [x, y], view) {
  if (!holds) return 1;
  const points = [-0.42, -0.21, 0, 0.21, 0.42].flatMap((across) =>
    [-0.3, 0.3].map((down) => [x + across * width, y + down * height]),
  );
  return points.filter((pixel) => holds(view.unitAt(pixel))).length / points.length;
}

/**
 * The plate at the best of some spots: at home, over few dots, and near its anchor.
 * @param {Plate} plate
 * @param {Point[]} spots
 * @param {Plate[]} others
 * @param {View} view
 * @param {Cover} cover
 * @param {boolean} isShortest Then it may stray from home or hide a rare dot, if it has to.
 * @returns {Plate | undefined}
 */
function placed(plate, spots, others, view, cover, isShortest) {
  const [{ width, height }, [low, high]] = [plate, view.grid.bounds];
  if (width > view.width || height > view.height) return undefined;
  /** Within the map if it can be, and within the canvas whatever happens. */
  const within = (/** @type {number[]} */ [at, extent, start, end, side]) =>
    clamp(
      clamp(at, start + extent / 2 + EDGE, end - extent / 2 - EDGE),
      extent / 2,
      side - extent / 2,
    );
  let [best, least] = [/** @type {Point | null} */ (null), Infinity];
  for (const [x, y] of spots) {
    const spot = [
      within([x, width, view.x(low[0]), view.x(high[0]), view.width]),
      within([y, height, view.y(low[1]), view.y(high[1]), view.height]),
    ];
    if (others.some((other) => meets(other, spot, width + EDGE, height + EDGE))) continue;
    const [home, hidden] = [atHome(plate, spot, view), cover.under(spot, width, height)];
    if (!isShortest && (home < AT_HOME || hidden.rare)) continue;
    const distance = Math.hypot(spot[0] - plate.x, spot[1] - plate.y) / view.height;
    const cost = 1 - home + distance + 5 * hidden.share + hidden.rare;
    if (cost < least) [best, least] = [spot, cost];
  }
  return best ? { ...plate, x: best[0], y: best[1] } : undefined;
}
