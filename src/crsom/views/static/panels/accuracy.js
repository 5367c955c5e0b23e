// The main score beside its baselines or, for new rows, their drift. The verdict's figures follow.

/** @import { Child } from "../base/dom.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { capitalised, fixed, percent } from "../base/words.js";

const FEW_CLUSTERS = 5;

/** @type {(kind: string, start: number, end: number) => HTMLElement} */
function span(kind, start, end) {
  const [left, right] = [start, end].map((at) => 100 * clamp(at, 0, 1));
  return el(`i.${kind}`, { style: `left:${left}%;width:${right - left}%` });
}

/** @type {(name: string, score?: [number, string], kind?: string, overlay?: Child) => Child} */
const bar = (name, score, kind = "", overlay = null) =>
  score &&
  el(
    `p.score.${kind}`,
    el("span", name),
    el("span.track", span("fill", 0, score[0]), overlay),
    el("b", score[1]),
  );

/** @param {Store} store */
export function scoreboard({ data }) {
  const [{ clusters, risk, scores, subject }, card] = [data, byId("accuracy")];
  card.hidden = !scores;
  if (!scores) return;
  // It stands beside the map if a short list of clusters leaves room for it there.
  if (!risk && (clusters?.listed.length ?? 0) <= FEW_CLUSTERS) byId("findings").append(card);
  if ("drift" in scores) {
    fill(
      byId("scores"),
      el("h2", "Are these rows like the training rows?"),
      el("p.hint", "Drift runs from 0 (alike) to 1 (unrelated)."),
      bar("Drift", [scores.drift, fixed(scores.drift, 2)], "main"),
      bar("Novel rows", [scores.novel, percent(scores.novel)]),
      bar("In training", [0.05, "5%"]),
    );
    return;
  }
  const { model, low, high, linear, chance } = scores.bars;
  const interval = low && high && span("interval", low[0], high[0]);
  fill(
    byId("scores"),
    el("h2", "How well does it predict?"),
    el("p.hint", capitalised(scores.title), interval && ", with its 95% interval", "."),
    bar(subject === "the map" ? "This map" : subject, model, "main", interval),
    bar("Linear model", linear),
    bar("Chance", chance),
  );
}
