// A row by its cells, and units by their typical values.

/** @import { Child } from "../base/dom.js" */
/** @import { Column, Data, Field, Series } from "../data/types.js" */
/** @import { Decision } from "../state/decision.js" */
/** @import { State } from "../state/store.js" */
import { el } from "../base/dom.js";
import { argmax, sum } from "../base/numbers.js";
import { counted, percent, whole } from "../base/words.js";
import { roughly } from "../data/spelling.js";
import { under } from "../state/decision.js";
import { rowNoun, rowsIn } from "../state/selection.js";
import { glyph, pairs, shortNames, tag } from "./marks.js";

/**
 * The user's columns: any `lead`, those that the model reads by relevance, then the rest.
 * Pixels are left to their picture.
 * @param {Data} data
 * @param {Column} [lead]
 */
export function columnsInOrder({ columns, image, ranked, rows }, lead) {
  const unread = columns.filter((column) => !column.used && column.values !== rows?.id.values);
  const pixels = new Set(image?.pixels.map((at) => columns[at]));
  const ordered = [...ranked, ...unread].filter((column) => !pixels.has(column));
  return lead ? [...new Set([lead, ...ordered])] : ordered;
}

/**
 * What the model made of each row, beside its label, which is marked as the actual one.
 * @param {Data} data
 * @param {Decision | null} decision
 * @returns {Field[]}
 */
export function factsOf({ coverage, rows }, decision) {
  const facts = new Map(Object.entries(rows?.facts ?? {}));
  return [...facts]
    .filter(([key]) => !/^(suggested|suspicion|high)/.test(key))
    .map(([key, fact]) => {
      if (key.startsWith("low")) {
        const name = fact.name.replace("low", `${percent(coverage)} range`);
        return { ...fact, name, upper: facts.get(key.replace("low", "high"))?.values };
      }
      return key.startsWith("label") && facts.has("predicted")
        ? { ...fact, name: `actual ${fact.name}` }
        : under(fact, decision);
    });
}

/** @type {(data: Data, fields: Field[], row: number) => Child} */
export const rowValues = ({ palette }, fields, row) =>
  pairs(fields.map((field) => [field.name, tag(palette, field, row)]));

/** @type {(count: number, advice?: string) => Child} */
export const leftOut = (count, advice = "") =>
  count > 0 && el("p.omitted", `and ${counted(count, "more column")}${advice}`);

/**
 * What some units predict, or which cluster they are in.
 * @param {Data} data
 * @param {Series} ground The first layer's, or a snapshot of it.
 * @param {number[]} chosen
 * @returns {[string, Child]}
 */
export function prediction({ palette, risk, task, units }, ground, chosen) {
  const value = typicalOf(ground, chosen, units.hits);
  if (!ground.levels)
    return [risk ? ground.name : `predicted ${ground.name}`, roughly(ground, value)];
  const name = [glyph(palette, ground.styles[value]), shortNames(ground.levels)[value]];
  const mixed = chosen.some((unit) => ground.values[unit] !== value);
  return [`${task === "classes" ? "predicts" : "in"}${mixed ? " mostly" : ""}`, name];
}

/**
 * What some units predict and hold, and the typical values of their `most` relevant columns.
 * @param {Data} data
 * @param {State} state Its layer's values are given too, and the rows that it shows are counted.
 * @param {number[]} chosen
 * @param {number} most
 * @returns {Child}
 */
export function describeUnits(data, { decision, scene: { layer, split } }, chosen, most) {
  const { hits, confidence } = data.units;
  /** @param {Series} series */
  const typical = (series) => typicalOf(series, chosen, hits);
  const [home, { ground }] = [under(data.layers[0].ground, decision), layer];
  const cluster =
    data.task !== "clusters" && chosen.length === 1 && data.clusters?.owner[chosen[0]];
  const extra =
    !layer.column && ground && ![home.name, "confidence", "cluster"].includes(ground.name);
  const columns = columnsInOrder(data, layer.column).filter((column) => column.kind !== "text");
  /** @type {(column: Column) => [string, Child]} */
  const entry = (column) => [
    column.name,
    roughly(column, typical({ ...column, values: column.plane })),
  ];
  const { rows } = data;
  const count = rows
    ? rowsIn(data, split).filter((row) => chosen.includes(rows.unit[row])).length
    : sum(chosen.map((unit) => hits[unit]));
  const isSample = rows && rows.x.length < data.total;
  return [
    pairs([
      prediction(data, home, chosen),
      confidence &&
        !data.risk &&
        chosen.length === 1 && ["confidence", percent(confidence[chosen[0]])],
      typeof cluster === "number" && ["cluster", String(cluster)],
      extra && [ground.name, roughly(ground, typical(ground))],
      [`${rowNoun(data, split)}s${isSample ? " on this page" : ""}`, whole(count)],
    ]),
    columns.length > 0 && el("p.subhead", "Typical values"),
    pairs(columns.slice(0, most).map(entry)),
    leftOut(columns.length - most),
  ];
}

/**
 * The mean or the commonest level of a series over some units, weighted by their rows.
 * @param {Series} series
 * @param {number[]} units
 * @param {Float64Array} hits
 */
function typicalOf({ levels, values }, units, hits) {
  const known = units.filter((unit) => !Number.isNaN(values[unit]));
  if (known.length < 2) return values[known[0]] ?? NaN;
  const weights = known.map((unit) => hits[unit]);
  if (!sum(weights)) weights.fill(1);
  if (!levels) return sum(known.map((unit, at) => values[unit] * weights[at])) / sum(weights);
  const votes = levels.map(() => 0);
  for (const [at, unit] of known.entries()) votes[values[unit]] += weights[at];
  return argmax(votes);
}
