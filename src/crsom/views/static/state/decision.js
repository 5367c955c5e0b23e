// What a threshold on the risk of two classes decides: the border, the predictions and the counts.

/** @import { Data, Field, Risk, Territories } from "../data/types.js" */
import { argmax } from "../base/numbers.js";

/**
 * @typedef {object} Decision
 * @property {number} threshold
 * @property {Uint8Array} units 1 for those that it flags.
 * @property {number} at Its place among the sweep's thresholds.
 * @property {Record<"prediction" | "error", Float64Array> | null} rows For the series that follow
 *   it. Null at the model's own threshold, where they are as Python sent them.
 */

/** @type {(data: Data, threshold: number | null) => Decision | null} */
export function decide({ layers, risk, rows }, threshold) {
  if (!risk || threshold === null) return null;
  const at = argmax(risk.thresholds.map((step) => -Math.abs(step - threshold)));
  const units = Uint8Array.from(layers[0].ground.values, (own) => +(own >= threshold));
  const { risk: risks, label } = rows?.facts ?? {};
  if (!risks || threshold === risk.threshold) return { threshold, units, at, rows: null };
  const prediction = risks.values.map((own) => classAt(risk, own >= threshold));
  const error = prediction.map((guess, row) => {
    const actual = label?.values[row] ?? NaN;
    return actual >= 0 ? +(guess !== actual) : NaN;
  });
  return { threshold, units, at, rows: { prediction, error } };
}

/** @type {(risk: Risk, flagged: boolean) => number} */
export const classAt = ({ positive }, flagged) => (flagged ? positive : 1 - positive);

/**
 * Of two classes, the territories lie on either side of the threshold's border.
 * @type {(data: Data, decision: Decision | null) => Territories}
 */
export function territoriesUnder({ risk, territories }, decision) {
  if (!risk || !decision) return territories;
  const owner = Float64Array.from(decision.units, (flagged) => classAt(risk, flagged > 0));
  const parted = new Set(owner).size > 1;
  return { ...territories, owner, rival: owner.map((own) => (parted ? 1 - own : -1)) };
}

/** @type {(field: Field, decision: Decision | null) => Float64Array} */
export const valuesUnder = ({ follows, values }, decision) =>
  (follows && decision?.rows?.[follows]) || values;

/**
 * A field as it stands under a decision.
 * @template {Field} T
 * @param {T} field
 * @param {Decision | null} decision
 * @returns {T}
 */
export function under(field, decision) {
  if ("ramp" in field && field.ramp === "risk") return { ...field, threshold: decision?.threshold };
  return field.follows ? { ...field, values: valuesUnder(field, decision) } : field;
}
