// Rows by what they are and what the map takes them for. Choosing a cell selects its rows.

/** @import { Confusion, Data } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { indices, sum } from "../base/numbers.js";
import { counted, shortened, whole } from "../base/words.js";
import { scoredSplit } from "../state/selection.js";

/** @typedef {ReturnType<typeof cellsOf>[number]} Cell */

const MOST_MATRIX_CLASSES = 40;
// With more classes than this a cell has room for two digits, and only mistakes get them.
const MOST_ROOMY_CLASSES = 14;
const NAME_LENGTH = 18;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** @param {Store} store */
export function confusionTable(store) {
  const { confusion, crossValidated, risk, role, rows, targets, task } = store.data;
  // Of two classes, the slider has the same four counts, at any threshold.
  if (!confusion || risk) return;
  const [cells, split] = [cellsOf(task, confusion), scoredSplit(store.data)];
  /** @type {((cell: Cell) => void) | null} */
  const choose =
    rows &&
    (({ at, count, title }) =>
      store.set({
        choice: { title, rows: (row) => rows.cell?.[row] === at, split, total: count },
      }));

  const worst = cells
    .filter((cell) => cell.count && cell.mistaken)
    .sort((a, b) => b.count - a.count);
  /** @param {Cell} cell */
  const entry = (cell) => {
    const share = el("span.tally", `${whole(cell.count)} of ${whole(cell.total)}`);
    const words = el("span", el("span", cell.title), share);
    return choose
      ? el("button.entry", { onclick: () => choose(cell) }, words)
      : el("div.entry", words);
  };
  const width = confusion.predicted.length;
  const fits = Math.max(width, confusion.actual.length) <= MOST_MATRIX_CLASSES;
  const title = {
    classes: "Which classes get confused?",
    values: "How close are the predictions?",
    clusters: "How do the clusters match the labels?",
  }[task];
  const source = crossValidated ? "cross-validated" : role;
  const hint = [
    task === "classes" && !worst.length && "None, in these rows. ",
    `Counts of ${source} rows, by ${targets[0]}. `,
    task === "values" &&
      "In the outlined cells the prediction is in the right band; to their right it is too high. ",
    choose && "Choose a cell to find its rows on the map.",
  ];
  fill(
    byId("confusion"),
    el("h2", title),
    el("p.hint", hint),
    fits && el("div.scroller", matrix(task, confusion, cells, choose)),
    width > 3 &&
      worst.length > 0 && [
        el("h3", "The commonest mistakes"),
        worst.slice(0, fits ? 4 : 12).map(entry),
      ],
  );
}

/**
 * @param {Data["task"]} task
 * @param {Confusion} confusion
 */
function cellsOf(task, { actual, predicted, counts }) {
  const width = predicted.length;
  return actual.flatMap((truth, row) => {
    const total = sum(counts.subarray(row * width, (row + 1) * width));
    return predicted.map((guess, column) => {
      const [at, agrees] = [row * width + column, row === column];
      const title = {
        classes: agrees ? `${truth}, predicted rightly` : `${truth} taken for ${guess}`,
        values: `actual ${truth}, predicted ${guess}`,
        clusters: `${truth} in ${guess}`,
      }[task];
      const mistaken = task === "classes" && !agrees;
      return { at, count: counts[at], total, title, agrees, mistaken };
    });
  });
}

/**
 * @param {Data["task"]} task
 * @param {Confusion} confusion
 * @param {Cell[]} cells
 * @param {((cell: Cell) => void) | null} choose
 */
function matrix(task, { actual, predicted }, cells, choose) {
  const width = predicted.length;
  const dense = width > MOST_ROOMY_CLASSES;
  const first = cells.find(({ count }) => count);
  const fullest = Math.max(...cells.map(({ count }) => count));
  const boxes = cells.map((cell) => {
    const { at, count, mistaken } = cell;
    // A class matters however rare it is, but an outer band's lone row should not look like a crowd.
    const share = count / (task === "values" ? fullest : cell.total);
    const weight = count && 0.06 + 0.94 * share ** (mistaken ? 0.5 : 0.8);
    const label = `${cell.title}: ${counted(count, "row")}`;
    const numbered = count > 0 && (!dense || task !== "classes" || (mistaken && count < 100));
    const looks = `cell.${weight > 0.72 ? "strong" : ""}.${task === "values" && cell.agrees ? "right" : ""}`;
    const style = `--tone:var(--${mistaken ? "alarm" : "accent"});--weight:${100 * weight}%`;
    const shared = { style, title: label, "data-cell": at };
    const text = numbered && (count < (width > 6 ? 1e3 : 1e4) ? String(count) : compact(count));
    if (!choose || !count) return el(`span.${looks}`, shared, text);
    const tabindex = cell === first ? 0 : -1;
    const onclick = () => choose(cell);
    return el(`button.${looks}`, { ...shared, "aria-label": label, tabindex, onclick }, text);
  });

  /**
   * The table is one stop for the Tab key, and the arrows move within it.
   * @param {KeyboardEvent} event
   */
  function onkeydown(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
    if (!step) return;
    event.preventDefault();
    let next = boxes.indexOf(/** @type {HTMLElement} */ (event.target)) + step;
    while (cells[next]?.count === 0) next += step;
    boxes[next]?.focus();
  }

  const [down, across] = [actual, predicted].map((names) =>
    task === "values" ? names : shortened(names, NAME_LENGTH),
  );
  const turned = across.some((name) => name.length > (dense ? 2 : 24 / width)) ? "turned" : "";
  const digits = Math.max(...boxes.map((box) => box.textContent.length), 1);
  const narrowest = task === "classes" && dense ? "10px" : `${digits + 0.5}ch`;
  const columns = `max-content repeat(${width},minmax(${narrowest},${width < 6 ? 84 : 44}px))`;
  const style = `grid-template-columns:${columns};--aspect:${width < 6 ? 2 : dense ? 1 : 1.25}`;
  return el(
    `div.matrix.${dense ? "dense" : ""}.${task}`,
    { style, onkeydown },
    el("span"),
    el("span.axis", { style: `grid-column:span ${width}` }, task !== "clusters" && "predicted"),
    el("span.axis.down", "actual"),
    across.map((name, at) => el(`span.across.${turned}`, { title: predicted[at] }, name)),
    indices(actual.length).map((row) => [
      el("span.down", { title: actual[row] }, down[row]),
      boxes.slice(row * width, (row + 1) * width),
    ]),
  );
}
