// Which columns set some rows apart from others: Cliff's delta, as in analysis/contrast.py.
// Each column is cut once into ranked bins, so that a comparison is one count of each group.

const MISSING_BIN = 255;
const binsOf = new Map();

function bins(column) {
  if (binsOf.has(column)) return binsOf.get(column);
  const { values } = column;
  const found = column.levels ? new Uint32Array(values.length) : new Uint8Array(values.length);
  if (column.levels) {
    for (let i = 0; i < values.length; i++)
      found[i] = values[i] >= 0 ? values[i] : column.levels.length;
  } else {
    const sample = sortedSample(values, null, 4000);
    let edges = [...new Set(sample)];
    if (edges.length > 250) {
      // Each cut also gets the next distinct value, so that a common value has a bin to itself.
      const cuts = new Set(
        indices(125).map((step) => sample[Math.floor((step * sample.length) / 125)]),
      );
      edges = edges.filter((edge, i, all) => cuts.has(edge) || cuts.has(all[i - 1]));
    }
    const padded = new Float64Array(256).fill(Infinity);
    padded.set(edges);
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      let bin = 0;
      for (let step = 128; step; step >>= 1) bin += step * (padded[bin + step - 1] <= value);
      found[i] = Number.isFinite(value) ? bin : MISSING_BIN;
    }
  }
  binsOf.set(column, found);
  return found;
}

/** At most about `most` of the values in `rows` (or in all rows), sorted, with none missing. */
function sortedSample(values, rows, most) {
  const [count, taken] = [(rows ?? values).length, []];
  for (let at = 0; at < count; at += Math.max(count / most, 1)) {
    const value = values[rows ? rows[Math.floor(at)] : Math.floor(at)];
    if (Number.isFinite(value)) taken.push(value);
  }
  return Float64Array.from(taken).sort();
}

function median(column, rows) {
  const sorted = sortedSample(column.values, rows, 4000);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function mean(column, rows) {
  const sample = sortedSample(column.values, rows, 4000);
  return sample.reduce((sum, value) => sum + value, 0) / sample.length;
}

/** The share of `rows` in each of a column's bins, among those that have a value. */
function binShares(column, rows) {
  const [binned, size] = [bins(column), column.levels?.length ?? MISSING_BIN];
  const counts = new Float64Array(size + 1);
  for (let i = 0; i < rows.length; i++) counts[binned[rows[i]]]++;
  const known = rows.length - counts[size];
  for (let bin = 0; bin < size; bin++) counts[bin] /= known;
  return counts.subarray(0, size);
}

/** For each column {column, effect}, and for a category its level and shares; strongest first. */
function contrast(columns, chosen, others) {
  const found = columns.map((column) => {
    const [own, rest] = [binShares(column, chosen), binShares(column, others)];
    if (column.levels) {
      const level = own.reduce(
        (best, share, at) => (share - rest[at] > own[best] - rest[best] ? at : best),
        0,
      );
      return {
        column,
        level,
        effect: own[level] - rest[level] || 0,
        shares: [own[level], rest[level]],
      };
    }
    let [effect, below] = [0, 0];
    for (let bin = 0; bin < own.length; bin++) {
      effect += own[bin] * (2 * below + rest[bin] - 1);
      below += rest[bin];
    }
    return { column, effect: effect || 0 };
  });
  return found.sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
}

/** The territory nearest to the one where most of `rows` lie, or -1. */
function rivalOf({ territories: { owner, rival, names }, rows: { unit } }, rows) {
  const commonest = (counts) => counts.indexOf(Math.max(...counts));
  const [homes, rivals] = [names.map(() => 0), [0, ...names.map(() => 0)]];
  for (const row of rows) homes[owner[unit[row]]]++;
  const home = commonest(homes);
  for (const row of rows) if (owner[unit[row]] === home) rivals[rival[unit[row]] + 1]++;
  return commonest(rivals) - 1;
}
