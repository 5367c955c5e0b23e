// A field's values in words. Only the target gets thousands separators, since any other column may
// hold postcodes.

/** @import { Data, Field, Rows } from "./types.js" */
import { fixed, grouped, percent, styleFor } from "../base/words.js";

// A number with more digits than this was computed, not written, and its tail is noise.
const MOST_WRITTEN_DIGITS = 13;

/** @param {number} seconds */
function date(seconds) {
  return new Date(seconds * 1000)
    .toISOString()
    .replace(/(T00:00:00)?(\.000)?Z/, "")
    .replace("T", " ");
}

/**
 * A number to some significant digits, but to no fewer than `decimals` places.
 * @param {number} value
 * @param {number} digits
 */
export function significant(value, digits, decimals = 0) {
  const large = Math.abs(value) >= 10 ** (digits - decimals) && Math.abs(value) < 2 ** 53;
  return String(+(large ? value.toFixed(decimals) : value.toPrecision(digits)));
}

/**
 * A cell as it was written, if its value alone would be spelled otherwise.
 * @type {(field: Field, row: number) => string | undefined}
 */
function asWritten({ values, written }, row) {
  const form = written?.forms[row] ?? NaN;
  return form < 0 ? values[row].toFixed(-form) : written?.texts[form];
}

/**
 * A cell just as it was written, for identifiers and downloads.
 * @param {Field} field
 * @param {number} row
 */
export function exactly(field, row) {
  const value = field.values[row];
  const written = asWritten(field, row);
  if (written !== undefined) return written;
  if (Number.isNaN(value)) return "";
  if (Math.abs(value) === Infinity) return value > 0 ? "inf" : "-inf";
  if (field.levels) return field.levels[value];
  return field.kind === "date" ? date(value) : String(value);
}

/**
 * One row's value, for reading.
 * @param {Field} field
 * @param {number} row
 */
export function cell(field, row) {
  const value = field.values[row];
  if (field.upper && !Number.isNaN(value))
    return `${roughly(field, value)} to ${roughly(field, field.upper[row])}`;
  if (field.computed || field.kind === "share") return roughly(field, value);
  const written = asWritten(field, row);
  if (written) return written;
  if (Number.isNaN(value)) return "–";
  if (field.kind !== "number") return exactly(field, row);
  const short = Number.isInteger(value) ? value : +value.toPrecision(MOST_WRITTEN_DIGITS);
  const isWritten = short === value || short === +value.toPrecision(15);
  return inUnit(field, isWritten ? String(short) : significant(value, 6, 2));
}

/**
 * A number as the target's values are written, if it is of the target.
 * @type {(field: Field, number: string) => string}
 */
function inUnit({ form, range }, number) {
  if (!form) return number;
  const text = range && styleFor(range).separated ? grouped(number) : number;
  return form.replace("{}", () => text);
}

/**
 * A summary of a field, such as a mean, in the digits that suit the field's spread.
 * @param {Field} field
 * @param {number} value
 */
export function roughly(field, value) {
  if (Number.isNaN(value)) return "–";
  if (field.levels) return field.levels[value];
  if (field.kind === "share") return percent(value, field.threshold);
  if (field.kind === "date") return date(value).slice(0, 10);
  const { range = [value, value], scale = 1 } = field;
  const { decimals, digits } = styleFor(range.map((end) => scale * end));
  if (decimals === null) return inUnit(field, String(+(scale * value).toPrecision(digits)));
  if (field.form) return inUnit(field, fixed(scale * value, decimals));
  // A skewed column's typical value may be far smaller than its spread.
  const isSmall = Math.abs(value) < 10 ** (1 - decimals);
  return isSmall ? significant(value, 2) : String(+fixed(value, decimals));
}

/**
 * What contributions add up to: a probability, or a value of the first target.
 * @type {(data: Data, value: number, threshold?: number) => string}
 */
export const output = ({ layers, task }, value, threshold) =>
  task === "classes"
    ? percent(Math.min(Math.max(value, 0), 1), threshold)
    : roughly(layers[0].ground, value);

/**
 * What contributions are shown multiplied by, and the words for that unless it is 1.
 * @type {(data: Data) => {scale: number, unit: string}}
 */
export function changeScale({ layers, rateUnit, task }) {
  if (task === "classes") return { scale: 100, unit: "in percentage points" };
  const { scale = 1 } = layers[0].ground;
  return { scale, unit: scale > 1 ? `per ${rateUnit}` : "" };
}

/**
 * A contribution, with as many decimals as suit the `largest` beside it.
 * @type {(data: Data, value: number, largest: number) => string}
 */
export function change(data, value, largest) {
  const { scale } = changeScale(data);
  const place = Math.floor(Math.log10(largest * scale || 1));
  const decimals = Math.min(Math.max(place < 1 ? 1 - place : 2 - place, 0), 20);
  const size = fixed(Math.abs(value) * scale, decimals);
  if (!+size) return "0";
  return `${value > 0 ? "+" : "−"}${scale > 1 ? size : inUnit(data.layers[0].ground, size)}`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 12 });

/**
 * A round number on an axis with this span. It keeps all its digits, so no two ticks read the same.
 * @type {(value: number, span: number[]) => string}
 */
export function tick(value, span) {
  const largest = Math.max(...span.map(Math.abs));
  const text = largest >= 1e6 ? compact.format(value) : significant(value, 12);
  return (largest >= 1e4 ? grouped(text) : text).replace("-", "−");
}

/**
 * The same, for an axis of contributions.
 * @type {(data: Data) => (value: number, span: number[]) => string}
 */
export const changeTick = (data) => (value, span) =>
  `${value > 0 ? "+" : ""}${tick(changeScale(data).scale * value, span)}`;

/** @type {(rows: Rows, row: number) => string} */
export const rowName = ({ id }, row) =>
  id.kind === "number" ? `${id.name} ${exactly(id, row)}` : exactly(id, row);

/** @type {(data: Data, row: number) => string} */
export const splitName = (data, row) => (data.rows?.trained[row] ? "training" : data.role);
