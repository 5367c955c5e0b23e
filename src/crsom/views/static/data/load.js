// From the packed text to the data that widgets read.

/** @import { Categorical, Column, Content, Data, Layer, Series, Style } from "./types.js" */
import { indices, tally } from "../base/numbers.js";
import { unpack } from "./unpack.js";

/**
 * The one look of all the levels for which the palette has none left.
 * @type {Style}
 */
export const OTHER_LEVELS = ["quiet", 0];

/**
 * @param {string} text
 * @returns {Promise<Data>}
 */
export async function load(text) {
  const content = /** @type {Content} */ (await unpack(text));
  for (const column of content.columns) {
    column.values ??= new Float64Array();
    if (column.levels && column.kind === "category") column.styles = styleEveryLevel(column);
  }
  const ranked = content.relevance.order.map((at) => content.columns[at]);
  const leading = content.relevance.leading.map((at) => content.columns[at]);
  for (const [leader, ...others] of content.relevance.related)
    content.columns[leader].related = others.map((at) => content.columns[at]);
  const compared = leading.flatMap(asCompared);
  const slots = new Int32Array(content.rows?.x.length ?? 0).fill(-1);
  content.reasons?.rows?.forEach((row, slot) => {
    slots[row] = slot;
  });
  return { ...content, ranked, leading, compared, slots, unitCount: content.grid.x.length };
}

/**
 * A text is compared by its telling terms. A date that acts through a cycle is compared by its
 * place in that too. Either must be known for every row.
 * @param {Column} column
 * @returns {Column[]}
 */
function asCompared(column) {
  const { kind, terms = [], values, words } = column;
  const mentions = terms.map(({ name, values }) => ({
    values,
    levels: [`does not mention “${name}”`, `mentions “${name}”`],
  }));
  /** @type {Column[]} */
  const aspects = (kind === "text" ? mentions : words ? [words] : [])
    .filter((aspect) => aspect.values.length === values.length)
    .map((aspect) => ({ ...column, ...aspect, kind: "category", styles: [] }));
  return kind === "text" ? aspects : [column, ...aspects];
}

/**
 * The commonest levels get the styles, so that no style stands for two levels.
 * @param {Column & Categorical} column
 */
function styleEveryLevel({ levels, styles, values, plane }) {
  if (styles.length >= levels.length) return styles;
  const counts = tally(levels.length, values.length ? values : plane, (level) => level);
  const commonest = indices(levels.length).sort((a, b) => counts[b] - counts[a]);
  const dealt = levels.map(() => OTHER_LEVELS);
  for (const [rank, style] of styles.entries()) dealt[commonest[rank]] = style;
  return dealt;
}

/**
 * A column's small map. A category's commonest level is often the same everywhere, so it shows one
 * level's share.
 * @param {Column} column
 * @returns {Series}
 */
export function summaryOf(column) {
  const { name, plane, summary } = column;
  if (!summary) return { ...column, values: plane, written: null };
  if (summary.level !== undefined) return { ...summary, name, kind: "share", ramp: "value" };
  return { ...summary, name: `contribution of ${name}`, kind: "number", ramp: "signed" };
}

/** @type {(data: Data, column: Column) => Layer} */
export function columnLayer({ slots }, column) {
  const { contributions, kind, name, summary } = column;
  if (kind === "text" && summary) {
    const ground = summaryOf(column);
    const values = Float64Array.from(slots, (slot) => contributions?.[slot] ?? NaN);
    const caption = `Colour shows how far ${name} moves the prediction, up or down.`;
    return { name, column, ground, dots: contributions ? { ...ground, values } : null, caption };
  }
  return {
    name,
    column,
    ground: { ...column, values: column.plane, written: null },
    dots: column.values.length ? column : null,
    caption: `Each unit shows the typical ${name} of the rows on and near it.`,
  };
}
