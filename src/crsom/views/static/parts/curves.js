// The effect of a number or a date: a line of mean contributions, over a dot for each row.

/** @import { Child } from "../base/dom.js" */
/** @import { Column, Data, Effect } from "../data/types.js" */
import { el } from "../base/dom.js";
import { indices, spanOf, sum } from "../base/numbers.js";
import { change, changeTick, roughly, tick } from "../data/spelling.js";
import { Chart } from "./chart.js";
import { themed } from "./marks.js";

// Fewer dots than the first number are drawn bolder. More than the second only darken the cloud.
const [FEW_DOTS, MOST_DOTS] = [500, 2500];
// The colours of the groups in a chart that is split.
const GROUP_COLOURS = [0, 1, 2, 3];

/**
 * Some rows, each with its value and its contribution. There are none if rows have their reasons for
 * different outputs.
 * @param {Data} data
 * @param {Column} column
 */
function pointsOf({ reasons }, column) {
  if (!reasons?.rows || reasons.charted.length > 1) return [];
  const [{ rows }, members] = [reasons, [column, ...(column.related ?? [])]];
  const step = Math.max(rows.length / MOST_DOTS, 1);
  return indices(Math.floor(rows.length / step))
    .map((n) => {
      const slot = Math.floor(n * step);
      const y = sum(members.map(({ contributions }) => contributions?.[slot] ?? 0));
      return { row: rows[slot], x: column.values[rows[slot]], y };
    })
    .filter(({ x }) => Number.isFinite(x));
}

/** @type {(data: Data, column: Column, effect: Effect) => Child} */
export function curves(data, column, { lines, split }) {
  const points = pointsOf(data, column);
  // The outermost few rows would squeeze the rest into a corner.
  const sorted = Float64Array.from(points, ({ x }) => x).sort();
  const tail = Math.floor(sorted.length / 400);
  const middles = lines.flatMap(({ value }) => [...(value ?? [])]);
  const span = spanOf([sorted[tail], sorted[sorted.length - 1 - tail], ...middles]);
  const drawn = points.filter(({ x }) => x >= span[0] && x <= span[1]);
  const means = lines.flatMap(({ contribution }) => [...contribution]);
  const heights = spanOf([0, ...means, ...drawn.map(({ y }) => y)]);
  const isDate = column.kind === "date";
  const chart = new Chart(
    {
      span,
      spell: (value) => (isDate ? roughly(column, value) : tick(value, span)),
      ticks: isDate ? [span[0], (span[0] + span[1]) / 2, span[1]] : undefined,
    },
    { span: heights, spell: changeTick(data) },
    230,
  );
  const other = data.columns.find(({ name }) => name === split);
  /** @param {number} at */
  const tone = (at) =>
    split ? `--tone:${themed(data.palette, [GROUP_COLOURS[at], 0])}` : undefined;
  /** @type {(row: number) => number} Its line, or −1 if its value in the other column has none. */
  const lineOf = (row) =>
    lines.findIndex(
      ({ span: ends }) =>
        !other || !ends || (other.values[row] >= ends[0] && other.values[row] < ends[1]),
    );
  const clouds = [-1, ...lines.keys()].map((at) => {
    const d = drawn
      .filter(({ row }) => lineOf(row) === at)
      .map(({ x, y }) => `M${chart.x(x)} ${chart.y(y)}h0`);
    const style = at < 0 ? "--tone:var(--soft)" : tone(at);
    return (
      d.length > 0 &&
      el(`path.dots.${drawn.length < FEW_DOTS ? "few" : ""}`, { d: d.join(""), style })
    );
  });
  const paths = lines.map(({ contribution, value }, at) =>
    el("path.line", { d: chart.through(value ?? [], contribution), style: tone(at) }),
  );
  const gaps = lines.flatMap(({ contribution, name, value }) => {
    const gap = contribution[value?.findIndex(Number.isNaN) ?? -1];
    if (gap === undefined) return [];
    return `${change(data, gap, Math.max(heights[1], -heights[0]))}${name ? ` where ${name}` : ""}`;
  });
  const keys = lines.map(({ name }, at) => el("span", el("i.stroke", { style: tone(at) }), name));
  const hint = [
    drawn.length > 0 &&
      `Each dot is a row${clouds[0] ? `, grey if its ${split} is none of these` : ""}. `,
    gaps.length > 0 && `An empty cell gives ${gaps.join(", and ")}.`,
  ];
  return [
    split && el("p.keys", keys),
    chart.render(`The effect of ${column.name}`, clouds, paths),
    hint.some(Boolean) && el("p.hint.below", hint),
  ];
}
