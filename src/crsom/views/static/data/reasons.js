// The model's reasons for some rows: their mean contributions, from the base value to their output.

/** @import { Cluster, Column, Data } from "./types.js" */
import { argmax, sum, tally } from "../base/numbers.js";

/**
 * @typedef {object} Account
 * @property {number} towards The output that it explains.
 * @property {number} base
 * @property {number} output
 * @property {number} rows How many it is the mean of.
 * @property {number[]} slots The places of all the chosen rows among those with reasons, if the page
 *   holds them.
 * @property {{column: Column, amount: number}[]} parts One for each column.
 */

/** @type {(data: Data, row: number) => number} A row's place among those with reasons, or −1. */
export const slotOf = ({ slots }, row) => slots[row] ?? -1;

/**
 * The parts as reasons, the largest first. Columns that say nearly the same make one reason.
 * @type {(data: Data, account: Account) => Account["parts"]}
 */
export function reasonsIn({ leading }, { parts }) {
  const amounts = new Map(parts.map(({ column, amount }) => [column, amount]));
  const reasons = leading.map((column) => {
    const members = [column, ...(column.related ?? [])];
    return { column, amount: sum(members.map((member) => amounts.get(member) ?? 0)) };
  });
  return reasons.sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
}

/**
 * Reasons for different classes cannot be averaged, so the commonest prediction is explained.
 * @param {Data} data
 * @param {number[]} chosen
 * @returns {Account | null}
 */
export function accountOf(data, chosen) {
  const { reasons, ranked } = data;
  const explained = chosen.map((row) => slotOf(data, row)).filter((slot) => slot >= 0);
  if (!reasons?.rows || !explained.length) return null;
  const towards = argmax(tally(reasons.base.length, explained, (slot) => reasons.towards[slot]));
  const slots = explained.filter((slot) => reasons.towards[slot] === towards);
  const { sample_weight, exposure, duration } = data.rows?.facts ?? {};
  // As in an outcome, a row counts by its weight and its time at risk, unless none has any.
  let weights = slots.map((slot) => {
    const row = reasons.rows[slot];
    return (sample_weight?.values[row] ?? 1) * ((exposure ?? duration)?.values[row] ?? 1);
  });
  if (!sum(weights)) weights = weights.map(() => 1);
  const totalWeight = sum(weights);
  /** @param {Float64Array | undefined} values */
  const mean = (values) =>
    values
      ? slots.reduce((total, slot, at) => total + weights[at] * values[slot], 0) / totalWeight
      : 0;
  const parts = ranked.map((column) => ({ column, amount: mean(column.contributions) }));
  // One row's probability must be the very one that its prediction is shown beside.
  const risk = chosen.length === 1 ? data.rows?.facts.risk?.values[chosen[0]] : undefined;
  const [base, output] = [reasons.base[towards], risk ?? mean(reasons.outputs)];
  return { towards, base, output, rows: slots.length, slots: explained, parts };
}

/**
 * A page without rows is sent each cluster's means.
 * @param {Data} data
 * @param {Cluster} cluster
 * @returns {Account | null}
 */
export function sentAccount({ columns, reasons }, { reasons: sent }) {
  if (!reasons || !sent) return null;
  const parts = columns.map((column, at) => ({ column, amount: sent.parts[at] }));
  return { ...sent, base: reasons.base[sent.towards], slots: [], parts };
}

/**
 * What the contributions add up to, in words.
 * @type {(data: Data, towards?: number) => string}
 */
export function outputName({ layers, outputWord, risk, targets, task, territories }, towards) {
  if (task === "values") return `predicted ${targets[towards ?? 0]}`;
  if (risk) return layers[0].ground.name;
  if (towards === undefined) return `${outputWord} of the predicted class`;
  return `${outputWord} of ${territories.names[towards]}`;
}
