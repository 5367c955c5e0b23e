// The selected rows: what they are made of, what sets them apart, and the rows themselves.

/** @import { Child } from "../base/dom.js" */
/** @import { Data, Rows, Style } from "../data/types.js" */
/** @import { Selection } from "../state/selection.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { indices, sum, tally } from "../base/numbers.js";
import { capitalised, counted, percent, whole } from "../base/words.js";
import { accountOf, sentAccount } from "../data/reasons.js";
import { roughly, splitName } from "../data/spelling.js";
import { picture } from "../drawing/pictures.js";
import { columnsInOrder, describeUnits, factsOf, leftOut, rowValues } from "../parts/describe.js";
import { listing } from "../parts/listing.js";
import { glyph, pair, shortNames, tag, themed } from "../parts/marks.js";
import { under } from "../state/decision.js";
import { chooseUnits, rowNoun } from "../state/selection.js";
import { clusterStory, queryOf, typicalValues } from "./cluster.js";
import { differences } from "./differences.js";
import { download } from "./download.js";
import { meanReasons, rowReasons, turn } from "./reasons.js";
import { Revealer } from "./reveal.js";

const NAMED_CLASSES = 6;
const FIRST_ROWS = 6;
const FIRST_CELLS = 12;
const LISTED_COLUMNS = 40;

/** @param {Store} store */
export function selectionPanel(store) {
  const [{ data }, panel] = [store, byId("selection")];
  const revealer = new Revealer(panel);

  /** @param {Selection} selection */
  function render(selection) {
    const [{ rows }, { choice }] = [data, selection];
    const units = [...(choice.units ?? [])];
    const { cluster } = choice;
    const hits = cluster?.rows ?? sum(units.map((unit) => data.units.hits[unit]));
    const size = rows ? selection.rows.length : hits;
    const lone = rows && size === 1 && !choice.units;
    const count = counted(size, "row");
    const save = () => rows && download(data, rows, selection.rows, store.state.decision);
    const heading = el(
      "div.heading",
      el(
        "h2",
        choice.title,
        el("span.soft", ` · ${lone ? splitName(data, selection.rows[0]) : count}`),
      ),
      rows && size > 0 && el("button.plain", { id: "download", onclick: save }, "Download CSV"),
      el("button.plain", { id: "clear", onclick: () => store.set({ choice: null }) }, "Clear"),
    );
    const noun = rowNoun(data, choice.split ?? store.state.split);
    const note = choice.note ?? (size === 0 && `No ${noun}s are here.`);
    let body;
    if (rows && size) body = (lone ? ofRow : ofRows)(store, rows, selection);
    else if (!cluster) body = ofUnits(store, units);
    else body = [meanReasons(data, sentAccount(data, cluster), size), typicalValues(data, cluster)];
    fill(
      panel,
      heading,
      rows && size > 0 && !lone && sampleNote(rows, selection),
      note && el("p.hint", note),
      cluster && clusterStory(store, cluster),
      body,
      cluster && queryOf(cluster),
    );
    byId("announcer").textContent = `${choice.title}: ${count} selected. ${note || ""}`;
  }

  /** @type {Selection | null} */
  let shown = null;
  store.on(["selection", "colours"], ({ selection }) => {
    if (!selection) revealer.close();
    else if (selection.choice === shown?.choice) render(selection);
    else revealer.open(() => render(selection));
    shown = selection;
  });
}

/** @type {(rows: Rows, selection: Selection) => Child} */
function sampleNote({ totals, x }, { choice: { total }, rows: { length } }) {
  if (x.length === sum(totals) || total === length) return null;
  const note = total
    ? `This page holds a sample, so the download has ${whole(length)} of these ${counted(total, "row")}.`
    : `This page holds a sample, ${whole(x.length)} of ${whole(sum(totals))} rows, so the table may have more of these than the download.`;
  return el("p.hint.sample", note);
}

/** @type {(store: Store, rows: Rows, selection: Selection) => Child} */
function ofRow(store, rows, selection) {
  const [{ data, state }, [row]] = [store, selection.rows];
  const unit = rows.unit[row];
  const onclick = () => store.set({ choice: chooseUnits(data, new Set([unit])) });
  const columns = columnsInOrder(data);
  const cells = el("dl.pairs");
  return [
    picture(data, state.colours, "values", row),
    rowValues(data, factsOf(data, state.decision), row),
    turn(data, rows, row),
    rowReasons(data, row, state.decision?.threshold),
    columns.length > 0 && [
      el("h3", "Its cells, the most relevant first"),
      cells,
      paged(cells, columns, FIRST_CELLS, (column) =>
        pair(column.name, tag(data.palette, column, row)),
      ),
    ],
    // How a row differs from others is not why it is predicted as it is, and would be taken for that.
    !data.reasons && differences(data, rows, selection, state.decision),
    el("button.more", { id: "its-unit", onclick }, `Select its whole unit (${unit})`),
  ];
}

/** @type {(store: Store, rows: Rows, selection: Selection) => Child} */
function ofRows(store, rows, selection) {
  const { data, state } = store;
  const columns = columnsInOrder(data);
  const facts = selection.choice.fields ?? factsOf(data, state.decision);
  const fields = [...new Set([...facts, ...columns.slice(0, LISTED_COLUMNS)])];
  return [
    !selection.choice.cluster?.outcome && outcome(store, rows, selection),
    meanReasons(data, accountOf(data, selection.rows), selection.rows.length),
    differences(data, rows, selection, state.decision),
    listing(store, rows, selection.rows, fields, FIRST_ROWS),
    leftOut(columns.length - LISTED_COLUMNS, " in the download"),
  ];
}

/**
 * Units with no rows to list: their counts by class, and their own description.
 * @type {(store: Store, chosen: number[]) => Child}
 */
function ofUnits({ data, state }, chosen) {
  const { classes, classHits, styles } = data.units;
  if (!chosen.length) return null;
  /** @type {Child} */
  let mix = null;
  if (classHits && !data.rows) {
    const counts = classes.map((_, at) =>
      sum(chosen.map((unit) => classHits[unit * classes.length + at])),
    );
    mix = makeup(data, `Actual ${data.targets[0]}`, classes, styles, counts);
  }
  return [
    chosen.length === 1 && picture(data, state.colours, "plane", chosen[0]),
    mix,
    describeUnits(data, state, chosen, FIRST_CELLS),
  ];
}

/**
 * The rows' labels or, without any, what the model made of them.
 * @type {(store: Store, rows: Rows, selection: Selection) => Child}
 */
function outcome({ data, state }, rows, selection) {
  const { label, predicted, cluster } = rows.facts;
  const series = label ?? (predicted && under(predicted, state.decision)) ?? cluster;
  if (!series) return null;
  const name = series === label && predicted ? `actual ${series.name}` : series.name;
  const { sample_weight: weight, exposure, duration } = rows.facts;
  // A rate is a total over the time at risk, and not a mean of each row's own rate.
  const time = series === label ? (exposure ?? duration) : undefined;
  /** @type {(group: number[], of: (row: number) => number) => number} */
  const total = (group, of) =>
    sum(
      group.map((row) =>
        Number.isNaN(series.values[row]) ? 0 : of(row) * (weight?.values[row] ?? 1),
      ),
    );
  /** @type {(group: number[], of: (row: number) => number) => number} */
  const mean = (group, of) => total(group, of) / total(group, (row) => time?.values[row] ?? 1);
  if (series.levels) {
    const counts = tally(series.levels.length, selection.rows, (row) => series.values[row]);
    const shares =
      weight &&
      series.levels.map((_, at) => mean(selection.rows, (row) => +(series.values[row] === at)));
    return makeup(data, capitalised(name), series.levels, series.styles, counts, shares);
  }
  const [own, rest] = [selection.rows, selection.others].map((group) =>
    roughly(
      time ? data.layers[0].ground : series,
      mean(group, (row) => series.values[row]),
    ),
  );
  const title = time ? `actual ${data.targets[0]}` : `${weight ? "weighted " : ""}mean ${name}`;
  const against = selection.others.length > 0 && el("span.soft", ` against ${rest} for the rest`);
  return el("p.outcome", `${capitalised(title)}: `, el("b", own), against);
}

/**
 * A bar of the counts of some classes, with its key.
 * @param {Data} data
 * @param {string} title
 * @param {string[]} names
 * @param {Style[]} styles
 * @param {ArrayLike<number>} counts
 * @param {number[]} [shares] By weight, if the rows have weights.
 */
function makeup({ palette }, title, names, styles, counts, shares) {
  const order = indices(names.length)
    .filter((at) => counts[at])
    .sort((a, b) => counts[b] - counts[a]);
  const parts = order.map((at) =>
    el("i", {
      style: `flex:${shares ? 100 * shares[at] : counts[at]};background:${themed(palette, styles[at])}`,
    }),
  );
  const keys = order.slice(0, NAMED_CLASSES).map((at) => {
    const count = el(
      "span.soft",
      ` ${whole(counts[at])}`,
      shares && ` (${percent(shares[at])} by weight)`,
    );
    return el(
      "span",
      { title: names[at] },
      glyph(palette, styles[at]),
      shortNames(names)[at],
      count,
    );
  });
  const more =
    order.length > keys.length && el("span.soft", `and ${order.length - keys.length} more`);
  return (
    order.length > 0 && [el("div.makeup", parts), el("p.keys", el("span.soft", title), keys, more)]
  );
}
