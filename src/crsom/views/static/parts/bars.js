// The effect of a column's levels, words or calendar, as bars from zero.

/** @import { Child } from "../base/dom.js" */
/** @import { Data, Line } from "../data/types.js" */
import { el, fill } from "../base/dom.js";
import { indices, spanOf } from "../base/numbers.js";
import { counted, whole } from "../base/words.js";
import { change } from "../data/spelling.js";

// At first about this many bars are shown, for the levels that matter most.
const FIRST_BARS = 12;

/**
 * @param {Data} data
 * @param {Line[]} lines Each gets its own bars, on the same scale.
 * @param {boolean} isCycle Then no level is held back.
 * @returns {Child}
 */
export function levelBars(data, lines, isCycle) {
  const [low, high] = spanOf([0, ...lines.flatMap(({ contribution }) => [...contribution])]);
  /** @param {number} value */
  const place = (value) => (100 * (value - low)) / (high - low || 1);

  /** @type {(line: Line, at: number) => Child} */
  function bar({ contribution, levels, rows }, at) {
    const [from, to] = spanOf([place(0), place(contribution[at])]);
    return el(
      `div.step.${contribution[at] > 0 ? "up" : "down"}`,
      el(
        "span.name",
        el("span", levels?.[at] ?? el("em", "missing")),
        el("span.soft", ` · ${counted(rows[at], "row")}`),
      ),
      el("span.lane", el("i", { style: `left:${from}%;width:${to - from}%` })),
      el("span.amount", change(data, contribution[at], Math.max(high, -low))),
    );
  }

  // Every group shows the same levels, so that they can be compared.
  /** @type {Map<string | null | undefined, number>} */
  const totals = new Map();
  for (const { contribution, levels = [], rows } of lines)
    for (const [at, level] of levels.entries())
      totals.set(level, (totals.get(level) ?? 0) + Math.abs(contribution[at]) * rows[at]);
  const ranked = [...totals].sort((a, b) => b[1] - a[1]).map(([level]) => level);

  /** @type {(line: Line, most: number) => Child} */
  function bars(line, most) {
    const shown = indices(line.rows.length).filter(
      (at) => ranked.indexOf(line.levels?.[at]) < most,
    );
    return [line.name && el("p.group", line.name), shown.map((at) => bar(line, at))];
  }

  const count = ranked.length;
  if (!count) return el("p.hint", "Nothing in it both matters and has five rows or more.");
  const first = isCycle ? count : Math.ceil(FIRST_BARS / lines.length);
  const list = el(
    "div.waterfall",
    lines.map((line) => bars(line, first)),
  );
  const onclick = () => {
    fill(
      list,
      lines.map((line) => bars(line, count)),
    );
    more.remove();
  };
  const more = el("button.more", { onclick }, `Show all ${whole(count)}`);
  return [list, count > first && more];
}
