// Which columns set some rows apart from others: Cliff's delta for numbers, and the difference in
// the share of one level, or of empty cells, among all the rows. Each column is cut once into ranked
// bins, so that a comparison is one count of each group. It is tested against explain/contrast.py.

/** @import { Column, Field, Rows, Territories } from "./types.js" */
import { argmax, indices, sum, tally } from "../base/numbers.js";

/**
 * @typedef {object} Difference
 * @property {Column} column
 * @property {number} effect From −1 to 1; above 0 if the chosen rows have more.
 * @property {{level: string | null, own: number, rest: number}} [shares] Of a level, or with
 *   null for it, of empty cells.
 * @property {number[]} counts How many of the chosen rows and of the others it rests on.
 */

const MISSING_BIN = 255;
// The bins' edges are taken from about this many rows.
const SAMPLE = 4000;

/** @type {Map<Column, Uint8Array | Uint32Array>} */
const binsOf = new Map();

/** @type {(field: Field, rows: number[]) => Float64Array} */
const present = ({ values }, rows) =>
  Float64Array.from(rows.map((row) => values[row]).filter(Number.isFinite));

/** @type {(field: Field, rows: number[]) => number} */
export function median(field, rows) {
  const sorted = present(field, rows).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @type {(field: Field, rows: number[]) => number} */
export function mean(field, rows) {
  const values = present(field, rows);
  return sum(values) / values.length;
}

/** @param {Float64Array} values */
function rankedBins(values) {
  const step = Math.ceil(values.length / SAMPLE);
  const sample = values.filter((value, row) => row % step === 0 && Number.isFinite(value)).sort();
  let edges = [...new Set(sample)];
  if (edges.length > 250) {
    // Each cut also gets the next distinct value, so that a common value has a bin to itself.
    const cuts = new Set(
      indices(125).map((cut) => sample[Math.floor((cut * sample.length) / 125)]),
    );
    edges = edges.filter((edge, i, all) => cuts.has(edge) || cuts.has(all[i - 1]));
  }
  const padded = new Float64Array(256).fill(Infinity);
  padded.set(edges);
  const found = new Uint8Array(values.length);
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    let bin = 0;
    for (let step = 128; step; step >>= 1) bin += step * +(padded[bin + step - 1] <= value);
    found[i] = Number.isFinite(value) ? bin : MISSING_BIN;
  }
  return found;
}

/**
 * Each row's bin. The last is for empty cells.
 * @param {Column} column
 */
function bins(column) {
  const { levels, values } = column;
  const found =
    binsOf.get(column) ??
    (levels
      ? new Uint32Array(values.map((level) => (level >= 0 ? level : levels.length)))
      : rankedBins(values));
  binsOf.set(column, found);
  return found;
}

/**
 * Bins columns while the reader takes in the map, so that the first selection is quick.
 * @param {Column[]} columns
 */
export function binInBackground(columns, next = 0) {
  const until = performance.now() + 10;
  while (next < columns.length && performance.now() < until) bins(columns[next++]);
  if (next < columns.length) setTimeout(binInBackground, 0, columns, next);
}

/**
 * How many of `rows` have a value, the share that have none, and the share in each bin. A level's
 * share is of all the rows, and a number's of those that have one.
 * @param {Column} column
 * @param {number[]} rows
 */
function histogram(column, rows) {
  const [binned, size] = [bins(column), column.levels?.length ?? MISSING_BIN];
  const counts = new Float64Array(size + 1);
  for (let i = 0; i < rows.length; i++) counts[binned[rows[i]]]++;
  const filled = rows.length - counts[size];
  const among = column.levels ? rows.length : filled;
  const shares = counts.subarray(0, size).map((count) => count / among);
  return { among, empty: counts[size] / rows.length, shares };
}

/** @type {(column: Column, own: Float64Array, rest: Float64Array) => Omit<Difference, "counts">} */
function valueDifference(column, own, rest) {
  if (column.levels) {
    // With two levels the gaps are equal and opposite: name the one that the rows have.
    const gaps = own.map((share, at) => Math.abs(share - rest[at] + 1e-9));
    const at = argmax(gaps);
    const shares = { level: column.levels[at], own: own[at], rest: rest[at] };
    return { column, effect: own[at] - rest[at] || 0, shares };
  }
  let [effect, below] = [0, 0];
  for (let bin = 0; bin < own.length; bin++) {
    effect += own[bin] * (2 * below + rest[bin] - 1);
    below += rest[bin];
  }
  return { column, effect: effect || 0 };
}

/**
 * How each column most differs between two groups of rows; the strongest first.
 * @param {Column[]} columns
 * @param {number[]} chosen
 * @param {number[]} others
 * @returns {Difference[]}
 */
export function contrast(columns, chosen, others) {
  if (!chosen.length || !others.length) return [];
  const found = columns.map((column) => {
    const [own, rest] = [histogram(column, chosen), histogram(column, others)];
    const byValue = valueDifference(column, own.shares, rest.shares);
    const effect = own.empty - rest.empty;
    // A difference in numbers speaks only for the rows that have one.
    const size =
      Math.abs(byValue.effect) * (column.levels ? 1 : 1 - Math.max(own.empty, rest.empty));
    if (Math.abs(effect) <= size + 1e-9) return { ...byValue, counts: [own.among, rest.among] };
    const shares = { level: null, own: own.empty, rest: rest.empty };
    return { column, effect, shares, counts: [chosen.length, others.length] };
  });
  return found.sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
}

/**
 * The territory nearest to the one where most of the `chosen` rows lie, or -1.
 * @param {Territories} territories
 * @param {Rows} rows
 * @param {number[]} chosen
 */
export function rivalOf({ owner, rival, names }, { unit }, chosen) {
  const home = argmax(tally(names.length, chosen, (row) => owner[unit[row]]));
  const atHome = chosen.filter((row) => owner[unit[row]] === home);
  return argmax(tally(names.length + 1, atHome, (row) => rival[unit[row]] + 1)) - 1;
}
