// What most of some rows' texts have or lack, among the terms that move the prediction.

/** @import { Account } from "./reasons.js" */
/** @import { Column, Data } from "./types.js" */
import { sum } from "../base/numbers.js";
import { listed, percent } from "../base/words.js";

const MOST_TERMS = 3;

/**
 * The terms that most account for a text's mean contribution, with the share of the rows that have
 * any of them, or that have none. There is no phrase unless it is true of most of the rows.
 * @param {Data} data
 * @param {Column} column
 * @param {Account} account
 * @param {number} amount The text's mean contribution.
 */
export function termPhrase({ reasons }, { effects, terms = [] }, { slots, towards }, amount) {
  const line = effects?.[reasons?.charted.indexOf(towards) ?? -1]?.[0].lines[0];
  if (!line?.levels || !slots.length) return null;
  const { contribution, levels } = line;
  const pulls = terms
    .filter(({ name }) => levels.includes(name))
    .map((term) => {
      const share = sum(slots.map((slot) => term.values[slot])) / slots.length;
      const excess = share - sum(term.values) / term.values.length;
      const pull = excess * contribution[levels.indexOf(term.name)] * Math.sign(amount);
      return { ...term, pull, isCommoner: excess > 0 };
    })
    .sort((a, b) => b.pull - a.pull);
  const phrases = [true, false].map((has) => {
    const named = pulls
      .filter(({ pull, isCommoner }) => isCommoner === has && pull > Math.max(pulls[0].pull / 4, 0))
      .slice(0, MOST_TERMS);
    const holding = slots.filter((slot) => named.some(({ values }) => values[slot]) === has);
    const share = named.length ? holding.length / slots.length : 0;
    const names = listed(
      named.map(({ name }) => `“${name}”`),
      "disjunction",
    );
    const text = `${percent(share)} ${has ? "mention" : "do not mention"} ${names}`;
    return { text, share, pull: sum(named.map(({ pull }) => pull)) };
  });
  return phrases.filter(({ share }) => share > 0.5).sort((a, b) => b.pull - a.pull)[0]?.text;
}
