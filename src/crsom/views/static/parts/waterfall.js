// Contributions as signed bars, each starting where the last one ended.

/** @import { Child } from "../base/dom.js" */
/** @import { Account } from "../data/reasons.js" */
/** @import { Column, Data } from "../data/types.js" */
import { el } from "../base/dom.js";
import { spanOf, sum } from "../base/numbers.js";
import { counted } from "../base/words.js";
import { outputName, reasonsIn } from "../data/reasons.js";
import { change, changeTick, output } from "../data/spelling.js";
import { alongSpectrum } from "./bands.js";
import { relatedTo } from "./marks.js";

const MOST_BARS = 7;
// A bar under this share of the longest is hardly to be seen.
const LEAST_BAR = 0.02;

/**
 * @param {Data} data
 * @param {Account} account
 * @param {(column: Column, amount: number) => Child} describe What to say after a column's name.
 * @param {number} [threshold] A probability that the end must not be rounded across.
 * @returns {Child}
 */
export function waterfall(data, account, describe, threshold) {
  const [{ base, towards }, parts] = [account, reasonsIn(data, account)];
  const longest = Math.abs(parts[0]?.amount ?? 0);
  const named = parts
    .slice(0, parts.length === MOST_BARS + 1 ? undefined : MOST_BARS)
    .filter(({ amount }) => Math.abs(amount) > LEAST_BAR * longest);
  /** @type {{name: Child, amount: number}[]} */
  const steps = named.map(({ column, amount }) => ({
    name: [el("span", column.name), " ", describe(column, amount), relatedTo(column)],
    amount,
  }));
  if (parts.length > named.length) {
    const amount = account.output - base - sum(named.map((part) => part.amount));
    const count = sum(
      parts.slice(named.length).map(({ column }) => 1 + (column.related?.length ?? 0)),
    );
    const name = el("span.soft", counted(count, "other column"));
    steps.push({ name, amount });
  }
  const levels = [base];
  for (const { amount } of steps) levels.push(levels[levels.length - 1] + amount);
  const [low, high] = spanOf([...levels, account.output]);
  /** @param {number} value */
  const at = (value) => (100 * (value - low)) / (high - low || 1);
  /** @type {(name: string, value: number) => HTMLElement} */
  const total = (name, value) =>
    el(
      "div.step.total",
      el("span.name", el("span", name)),
      el("span.lane", el("i", { style: `left:${at(value)}%` })),
      el("span.amount", output(data, value, threshold)),
    );
  const bars = steps.map(({ name, amount }, n) => {
    const [from, to] = spanOf([at(levels[n]), at(levels[n + 1])]);
    return el(
      `div.step.${amount > 0 ? "up" : "down"}`,
      el("span.name", name),
      el("span.lane", el("i", { style: `left:${from}%;width:${to - from}%` })),
      el("span.amount", change(data, amount, longest)),
    );
  });
  const end = total(outputName(data, towards), account.output);
  return [el("div.waterfall", total("base value", base), bars, end), byBand(data, account.parts)];
}

/** @type {(data: Data, parts: Account["parts"]) => Child} */
function byBand(data, parts) {
  if (!data.spectrum) return null;
  const amounts = new Map(parts.map(({ column, amount }) => [column, amount]));
  const own = data.spectrum.columns.map((at) => amounts.get(data.columns[at]) ?? 0);
  const label = "The contribution of each band";
  const { svg } = alongSpectrum(data.spectrum, own, label, changeTick(data));
  return [el("p.hint.above", `${label}, over the mean spectrum:`), svg];
}
