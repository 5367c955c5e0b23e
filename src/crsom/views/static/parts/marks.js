// A level's mark, and values with their marks.

/** @import { Child } from "../base/dom.js" */
/** @import { Cluster, Column, Data, Field, Palette, Series, Style } from "../data/types.js" */
import { el } from "../base/dom.js";
import { counted, shortened } from "../base/words.js";
import { cell } from "../data/spelling.js";

// About what fits a table's cell, or half a tooltip.
const NAME_LENGTH = 24;
// More related columns than this are counted, and not named.
const MOST_RELATED = 3;
/** @type {WeakMap<string[], string[]>} */
const shortOf = new WeakMap();

/** @param {string[]} levels */
export function shortNames(levels) {
  const short = shortOf.get(levels) ?? shortened(levels, NAME_LENGTH);
  shortOf.set(levels, short);
  return short;
}

/**
 * A colour for the style sheet, which follows the theme by itself.
 * @type {(palette: Palette, style: Style) => string}
 */
export const themed = (palette, [colour]) => `light-dark(${palette.colours[colour].join()})`;

/** @type {(outline: string, fill: string) => SVGElement} */
export const shape = (outline, fill) =>
  el(
    "svg.glyph",
    { viewBox: "-1.5 -1.5 3 3", "aria-hidden": true },
    el("path", { d: outline, style: `fill:${fill}` }),
  );

/** @type {(palette: Palette, style: Style, fill?: string) => SVGElement} */
export const glyph = (palette, style, fill = themed(palette, style)) =>
  shape(palette.shapes[style[1]], fill);

/**
 * One row's value. What the first map's dots show has its mark, and a column's level has none.
 * @param {Palette} palette
 * @param {Field | Series} field
 * @param {number} row
 * @returns {Child}
 */
export function tag(palette, field, row) {
  const level = field.values[row];
  if (field.kind !== "category" || field.levels?.[level] !== cell(field, row))
    return cell(field, row);
  const marked = "styles" in field && !("plane" in field || "unmarked" in field);
  const mark = marked && glyph(palette, field.styles[level]);
  return el("span", { title: field.levels[level] }, mark, shortNames(field.levels)[level]);
}

/**
 * Names and values, side by side.
 * @param {([name: string, value: Child] | false | null | undefined)[]} entries
 */
export function pairs(entries) {
  const lines = entries.map((entry) => entry && pair(...entry));
  return lines.some(Boolean) && el("dl.pairs", lines);
}

/** @type {(name: string, value: Child) => Child} */
export const pair = (name, value) => [el("dt.clip", { title: name }, name), el("dd", value)];

/**
 * A rule whose lines break between its conditions, unless one is too long for a line.
 * @param {string} name
 */
export const byCondition = (name) =>
  name.split(/ (?=and )/).map((words, at) => [at > 0 && " ", el("span.condition", words)]);

/** @param {Cluster} cluster */
export const clusterName = ({ name, number }) =>
  el("span.named", el("span.badge", String(number)), el("span", byCondition(name)));

/**
 * The columns that say nearly the same as this one, and share its reason.
 * @type {(column: Column) => Child}
 */
export function relatedTo({ related = [] }) {
  const names = related.map(({ name }) => name).join(", ");
  const short = related.length > MOST_RELATED ? counted(related.length, "related column") : names;
  return names && el("span.soft.related", { title: names }, ` with ${short}`);
}

/** @type {(data: Data) => string} What to say if no column differs. A text is hard to compare. */
export const nothingApart = ({ ranked }) =>
  ranked.some(({ kind }) => kind === "text")
    ? "Text aside, no column stands out"
    : "No column stands out";
