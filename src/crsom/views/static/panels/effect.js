// One column's effect: its contribution against its value, for a class that the reader chooses.

/** @import { Child } from "../base/dom.js" */
/** @import { Column, Data, Effect } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, menu } from "../base/dom.js";
import { counted, listed, whole } from "../base/words.js";
import { columnLayer } from "../data/load.js";
import { outputName } from "../data/reasons.js";
import { changeScale } from "../data/spelling.js";
import { levelBars } from "../parts/bars.js";
import { curves } from "../parts/curves.js";

/** @param {Store} store */
export function effectChart(store) {
  const { data } = store;
  const { reasons, targets, task, territories, total } = data;
  const columns = data.leading.filter(({ effects }) => effects);
  if (!reasons || !columns.length || data.image) return;
  const { charted, chartedRows } = reasons;
  const outputs = charted.map((at) => (task === "classes" ? territories.names : targets)[at]);
  const columnMenu = menu(
    "Column",
    columns.map(({ name }) => name),
    (at) => store.set({ column: columns[at] }),
  );
  const outputMenu = menu(task === "classes" ? "Class" : "Target", outputs, render);
  const body = el("div");
  const { unit } = changeScale(data);
  const rows = `${chartedRows < total ? `${whole(chartedRows)} of the` : "all"} ${counted(total, "row")}`;

  function render() {
    const [column, at] = [columns[columnMenu.selectedIndex], outputMenu.selectedIndex];
    const related = column.related?.map(({ name }) => name) ?? [];
    const hint = [
      `Its mean contribution to the ${outputName(data, charted[at])}`,
      unit && `, ${unit}`,
      `, over ${rows}.`,
      related.length > 0 &&
        ` It includes ${related.length > 5 ? counted(related.length, "column") : listed(related)}, which ${related.length > 1 ? "say" : "says"} nearly the same.`,
    ];
    const onclick = () => {
      store.set({ layer: columnLayer(data, column) });
      byId("frame").scrollIntoView({ block: "nearest" });
    };
    const charts = column.effects?.[at].map((effect) => chart(data, column, effect));
    fill(body, el("p.hint", hint), charts, el("button.more", { onclick }, "Show it on the map"));
  }

  const heading = [el("h2", "What is the effect of"), columnMenu];
  fill(
    byId("effect"),
    el("div.heading", heading, outputs.length > 1 && [el("h2", "on"), outputMenu]),
    body,
  );
  store.on(["column"], ({ column }) => {
    const at = columns.findIndex(
      (each) => each === column || each.related?.some((other) => other === column),
    );
    if (at >= 0) columnMenu.selectedIndex = at;
    render();
  });
}

/** @type {(data: Data, column: Column, effect: Effect) => Child} */
function chart(data, column, effect) {
  const { by, lines, split } = effect;
  return [
    by && el("h3", by === "word" ? "Among the texts that mention each telling word" : `By ${by}`),
    split && el("h3", `Its effect depends on ${split}`),
    lines[0].levels ? levelBars(data, lines, column.kind === "date") : curves(data, column, effect),
  ];
}
