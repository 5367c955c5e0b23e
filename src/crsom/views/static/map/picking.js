// From places on the map to the rows and units that are drawn there, and to selecting them.

/** @import { Places } from "../data/types.js" */
/** @import { Label } from "../drawing/labels.js" */
/** @import { Point, View } from "../drawing/view.js" */
/** @import { Store, Target } from "../state/store.js" */
import { indices } from "../base/numbers.js";
import { chooseCluster, chooseRows, chooseTerritory, chooseUnits } from "../state/selection.js";

// From a square tile's centre to its corners.
const UNIT_REACH = Math.SQRT1_2;
const LASSO_BANDS = 64;

/**
 * @param {Iterable<number>} candidates
 * @param {Places} place
 * @param {Point} point
 * @param {number} reach
 */
function nearest(candidates, place, [x, y], reach) {
  let best;
  let least = reach ** 2;
  for (const at of candidates) {
    const gap = (place.x[at] - x) ** 2 + (place.y[at] - y) ** 2;
    if (gap < least) [best, least] = [at, gap];
  }
  return best;
}

/**
 * The nearest dot within `reach` pixels, or else the unit under the pixel.
 * @param {Store} store
 * @param {View} view
 * @param {Point} pixel
 * @param {number} reach
 * @returns {Target | null}
 */
export function targetAt({ data, state }, view, pixel, reach) {
  const [{ dots }, point] = [state.scene, view.invert(pixel)];
  const row = dots ? nearest(dots.rows, dots.place, point, reach / view.scale) : undefined;
  if (row !== undefined) return { row };
  const unit = nearest(data.grid.x.keys(), data.grid, point, UNIT_REACH);
  return unit === undefined ? null : { unit };
}

/** @type {(store: Store, target: Target) => number} */
export const unitOf = ({ data }, target) => target.unit ?? data.rows?.unit[target.row] ?? 0;

/**
 * Selects a row or a unit; or, if `adding`, adds its unit to those that are selected.
 * @param {Store} store
 * @param {Target | null} target
 * @param {boolean} adding
 */
export function pick(store, target, adding) {
  const { data, state } = store;
  if (!target) store.set({ choice: null });
  else if (data.rows && target.row !== undefined && !adding)
    store.set({ choice: chooseRows(data.rows, state.split, [target.row]) });
  else {
    const kept = (adding && state.choice?.units) || [];
    store.set({ choice: chooseUnits(data, new Set([...kept, unitOf(store, target)])) });
  }
}

/**
 * Selects the cluster or the territory that a label names.
 * @type {(store: Store, label: Label) => void}
 */
export function pickNamed(store, { cluster, territory = 0 }) {
  const { data } = store;
  const named = data.clusters?.listed.find(({ number }) => number === cluster);
  store.set({ choice: named ? chooseCluster(data, named) : chooseTerritory(data, territory) });
}

/**
 * Selects the rows within a loop or, on a page without rows, the units.
 * @param {Store} store
 * @param {Point[]} loop In the map's coordinates.
 */
export function enclose(store, loop) {
  const [{ data, state }, within] = [store, insideOf(loop)];
  const { x, y } = state.scene.dots?.place ?? data.rows ?? data.grid;
  /** @param {number} at */
  const caught = (at) => within(x[at], y[at]);
  if (data.rows) {
    // The places of a snapshot are of one split, which must outlast the snapshot.
    store.set({ choice: { title: "Lasso", rows: caught, split: state.scene.split } });
    return;
  }
  const units = new Set(indices(data.unitCount).filter(caught));
  if (units.size) store.set({ choice: chooseUnits(data, units) });
}

/**
 * Whether a ray to the left of a point crosses the loop an odd number of times. The sides are filed
 * by band of y, so that a point meets only the few at its own height.
 * @param {Point[]} loop
 * @returns {(x: number, y: number) => boolean}
 */
function insideOf(loop) {
  const [xs, ys] = [0, 1].map((axis) => Float64Array.from(loop, (corner) => corner[axis]));
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  /** @param {number} y */
  const band = (y) => Math.floor((LASSO_BANDS * (y - top)) / (bottom - top + 1e-9));
  /** @type {number[][]} */
  const bands = indices(LASSO_BANDS).map(() => []);
  for (const [i, y] of ys.entries()) {
    const [first, last] = [y, ys[(i + 1) % ys.length]].map(band).sort((a, b) => a - b);
    for (let at = first; at <= last; at++) bands[at].push(i);
  }
  return (x, y) => {
    let odd = false;
    for (const i of bands[band(y)] ?? []) {
      const j = (i + 1) % ys.length;
      const crossing = xs[i] + ((y - ys[i]) * (xs[j] - xs[i])) / (ys[j] - ys[i]);
      if (ys[i] > y !== ys[j] > y && x > crossing) odd = !odd;
    }
    return odd;
  };
}
