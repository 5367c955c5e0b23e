// Arithmetic that JavaScript leaves out.

/** @param {number} count */
export const indices = (count) => Array.from({ length: count }, (_, i) => i);

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {Iterable<number>} values */
export function sum(values) {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/**
 * The place of the first of the greatest values.
 * @param {ArrayLike<number>} values
 */
export function argmax(values) {
  let best = 0;
  for (let at = 1; at < values.length; at++) if (values[at] > values[best]) best = at;
  return best;
}

/**
 * How often each of `size` codes occurs among `items`. Missing codes are not counted.
 * @param {number} size
 * @param {Iterable<number>} items
 * @param {(item: number) => number} codeOf
 */
export function tally(size, items, codeOf) {
  const counts = new Float64Array(size);
  for (const item of items) {
    const code = codeOf(item);
    if (code >= 0) counts[code]++;
  }
  return counts;
}

/**
 * The least and the greatest of some values, leaving out missing ones.
 * @param {Iterable<number>} values
 */
export function spanOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values)
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 0];
}
