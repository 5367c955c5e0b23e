// A slider for the threshold on risk, with the rows that it flags, catches and misses.

/** @import { Sweep } from "../data/types.js" */
/** @import { Decision } from "../state/decision.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { counted, exactPercent, percent, whole } from "../base/words.js";
import { valuesUnder } from "../state/decision.js";
import { scoredSplit } from "../state/selection.js";

/** @typedef {Record<"rows" | "positives" | "flagged" | "caught", number>} Sums */
/** @type {(sweep: Sweep, at: number) => Sums} */
const sumsAt = ({ caught, flagged, positives, rows }, at) => ({
  rows,
  positives: positives ?? 0,
  flagged: flagged[at],
  caught: caught?.[at] ?? 0,
});

/**
 * @typedef {object} Tally
 * @property {string} name
 * @property {string} [singular]
 * @property {(sums: Sums) => [part: number, whole: number]} of
 * @property {string} among The whole, in words.
 * @property {(flagged: boolean, actual: number) => boolean} holds
 */

/** @param {Store} store */
export function thresholdSlider(store) {
  const { crossValidated, outputWord, risk, role, rows, territories } = store.data;
  if (!risk) return;
  const { positive, positives } = risk;
  const name = `“${territories.names[positive]}”`;
  /** @type {Tally[]} */
  const tallies = [
    {
      name: "flagged",
      of: ({ flagged, rows }) => [flagged, rows],
      among: "rows",
      holds: (flagged, actual) => flagged && (positives === null || actual >= 0),
    },
  ];
  if (positives !== null) {
    const among = risk.weighted ? name : whole(positives);
    tallies.push(
      {
        name: "caught",
        of: ({ caught, positives }) => [caught, positives],
        among,
        holds: (flagged, actual) => flagged && actual === positive,
      },
      {
        name: "missed",
        of: ({ caught, positives }) => [positives - caught, positives],
        among,
        holds: (flagged, actual) => !flagged && actual === positive,
      },
      {
        name: "false alarms",
        singular: "false alarm",
        of: ({ caught, flagged }) => [flagged - caught, flagged],
        among: "flagged",
        holds: (flagged, actual) => flagged && actual === 1 - positive,
      },
    );
  }

  /** @param {Tally} tally */
  function choose({ name, holds }) {
    const { label, predicted } = rows?.facts ?? {};
    if (!predicted) return;
    /** @type {(row: number, decision: Decision | null) => boolean} */
    const chosen = (row, decision) =>
      holds(valuesUnder(predicted, decision)[row] === positive, label?.values[row] ?? NaN);
    const title = name[0].toUpperCase() + name.slice(1);
    store.set({ choice: { title, rows: chosen, split: scoredSplit(store.data) } });
  }

  const tiles = tallies.map((tally) => {
    const [count, label, note] = [el("b"), el("span"), el("span.soft")];
    const parts = [count, label, note];
    const tile = rows ? el("button", { onclick: () => choose(tally) }, parts) : el("div", parts);
    return { tally, count, label, note, tile };
  });
  const slider = el("input", { type: "range", max: 1, step: risk.step, "aria-label": "Threshold" });
  slider.oninput = () => store.set({ threshold: slider.valueAsNumber });
  const said = el("output");
  const back = () => store.set({ threshold: risk.threshold });
  const reset = el("button.more", { onclick: back }, `Back to ${exactPercent(risk.threshold)}`);
  // The model's own threshold may flag next to none of a rare class, which would be a dead end.
  const tenth = risk.thresholds.findLast((_, at) => risk.flagged[at] >= risk.rows / 10);
  const lower = () => store.set({ threshold: tenth });
  const offer = el("button.more", { onclick: lower }, "Flag the likeliest tenth");
  const scored = counted(risk.rows, `${crossValidated ? "cross-validated" : role} row`);
  const among = positives === null ? "" : `, ${whole(positives)} of them ${name}`;
  fill(
    byId("threshold"),
    el("div.heading", el("h2", `Flag rows from a ${outputWord} of `, said), reset, offer),
    el(
      "p.hint",
      `Of the ${scored}${among}.`,
      risk.weighted && " Counts are of rows, and shares are by weight.",
    ),
    slider,
    el(
      "div.tallies",
      tiles.map(({ tile }) => tile),
    ),
  );
  store.on(["decision"], ({ decision }) => {
    if (!decision) return;
    const [counts, weights] = [risk, risk.weighted ?? risk].map((each) =>
      sumsAt(each, decision.at),
    );
    slider.valueAsNumber = decision.threshold;
    said.value = exactPercent(decision.threshold);
    slider.ariaValueText = `${said.value}, which flags ${counted(counts.flagged, "row")}`;
    reset.hidden = decision.threshold === risk.threshold;
    offer.hidden = !reset.hidden || !tenth || counts.flagged >= risk.rows / 20;
    for (const { tally, count, label, note } of tiles) {
      const [[size], [part, all]] = [counts, weights].map(tally.of);
      count.textContent = whole(size);
      note.textContent = all ? `${percent(Math.max(part / all, 0))} of ${tally.among}` : "";
      label.textContent = (size === 1 && tally.singular) || tally.name;
    }
  });
}
