// The columns in which a selection most differs from the rest, or from the territory next to it.

/** @import { Difference } from "../data/contrast.js" */
/** @import { Data, Rows } from "../data/types.js" */
/** @import { Decision } from "../state/decision.js" */
/** @import { Selection } from "../state/selection.js" */
import { el, fill, segments } from "../base/dom.js";
import { counted, percent } from "../base/words.js";
import { contrast, mean, median, rivalOf } from "../data/contrast.js";
import { roughly } from "../data/spelling.js";
import { nothingApart, shortNames } from "../parts/marks.js";
import { territoriesUnder } from "../state/decision.js";

const MOST_DIFFERENCES = 6;
// A bar shorter than this is hardly to be seen.
const LEAST_EFFECT = 0.05;

/** @type {(data: Data, rows: Rows, selection: Selection, decision: Decision | null) => HTMLElement[]} */
export function differences(data, rows, selection, decision) {
  const [{ compared }, territories] = [data, territoriesUnder(data, decision)];
  if (!compared.length) return [];
  const rival = rivalOf(territories, rows, selection.rows);
  const names = ["Against the rest"];
  if (rival >= 0) names.push(`Against nearest: ${shortNames(territories.names)[rival]}`);
  const [tabs, list] = [el("div.segments"), el("div")];
  const press = segments(tabs, names, show);

  /** @param {number} tab */
  function show(tab) {
    const others = tab
      ? selection.others.filter((row) => territories.owner[rows.unit[row]] === rival)
      : selection.others;
    const found = contrast(compared, selection.rows, others)
      .slice(0, MOST_DIFFERENCES)
      .filter(({ effect }) => Math.abs(effect) > LEAST_EFFECT);
    const whom = `${counted(others.length, "row")}${tab ? " in that territory" : ""}`;
    let hint = `Medians or shares, against ${whom}. A bar to the right means higher in the selection.`;
    if (found.some(mayBeLuck)) hint += " Faint bars may be luck.";
    if (!found.length) hint = others.length ? `${nothingApart(data)}.` : "No other rows are there.";
    const lines = found.map((difference) => line(difference, selection.rows, others));
    fill(list, lines, el("p.hint", hint));
    press(tab);
  }

  show(0);
  tabs.hidden = rival < 0;
  return [el("h3", "How it differs from other rows"), tabs, list];
}

/**
 * Whether it is within two standard errors of none. One row is no sample: it is as it is.
 * @type {(difference: Difference) => boolean}
 */
function mayBeLuck({ effect, shares, counts: [own, rest] }) {
  const share = shares ? (shares.own * own + shares.rest * rest) / (own + rest) : null;
  const variance = share === null ? 1 / 3 : share * (1 - share);
  return own > 1 && Math.abs(effect) < 2 * Math.sqrt(variance * (1 / own + 1 / rest));
}

/** @type {(difference: Difference, chosen: number[], others: number[]) => HTMLElement} */
function line(difference, chosen, others) {
  const { effect } = difference;
  const [name, own, rest] = inWords(difference, chosen, others);
  const style = `left:${50 + Math.min(effect, 0) * 50}%;width:${Math.abs(effect) * 50}%`;
  return el(
    mayBeLuck(difference) ? "div.difference.faint" : "div.difference",
    el("span", name),
    el(
      "span.track",
      { role: "img", "aria-label": effect > 0 ? "higher" : "lower" },
      el("i", { style }),
    ),
    el("span", el("b", own), " ", el("span.soft", `vs ${rest}`)),
  );
}

/** @type {(difference: Difference, chosen: number[], others: number[]) => string[]} */
function inWords({ column, counts, shares }, chosen, others) {
  if (shares) {
    const name =
      shares.level === null ? `${column.name} is missing` : `${column.name}: ${shares.level}`;
    return [name, percent(shares.own), percent(shares.rest)];
  }
  const [medians, means] = [median, mean].map((average) =>
    [chosen, others].map((group) => roughly(column, average(column, group))),
  );
  const isTied = medians[0] === medians[1];
  const asides = [
    isTied && "mean",
    counts[0] < chosen.length && `${counted(counts[0], "row")} filled`,
  ].filter(Boolean);
  const name = asides.length ? `${column.name} (${asides.join(", ")})` : column.name;
  return [name, ...(isTied ? means : medians)];
}
