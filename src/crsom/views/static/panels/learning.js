// The learning curve, for a model whose map is what its loss trains.

/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { spanOf } from "../base/numbers.js";
import { tick } from "../data/spelling.js";
import { Chart } from "../parts/chart.js";

/** @param {Store} store */
export function learningCurve({ data }) {
  const { epoch, loss } = data.history;
  if (!epoch || !loss || loss.filter(Number.isFinite).length < 2) return;
  const [across, up] = [epoch, loss].map((values) => ({
    span: spanOf([0, ...values]),
    spell: tick,
  }));
  const chart = new Chart(across, up, 150);
  const hint = "The loss on training rows, by epoch.";
  const curve = chart.render(hint, el("path.line", { d: chart.through(epoch, loss) }));
  fill(byId("learning"), el("h2", "How did training go?"), el("p.hint", hint), curve);
}
