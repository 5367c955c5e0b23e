// Something about each band of a spectrum, drawn along the wavelengths over the mean spectrum.

/** @import { Spectrum } from "../data/types.js" */
/** @import { Axis } from "./chart.js" */
import { el } from "../base/dom.js";
import { spanOf } from "../base/numbers.js";
import { Chart } from "./chart.js";

/**
 * @param {Spectrum} spectrum
 * @param {ArrayLike<number> & Iterable<number>} amounts One for each band.
 * @param {string} label
 * @param {Axis["spell"]} spell
 */
export function alongSpectrum({ mean, position }, amounts, label, spell) {
  const [across, span] = [{ span: spanOf(position), spell: String }, spanOf([0, ...amounts])];
  const chart = new Chart(across, { span, spell }, 150);
  const behind = new Chart(across, { span: spanOf(mean), spell }, 150);
  const [left, right, zero] = [chart.x(across.span[0]), chart.x(across.span[1]), chart.y(0)];
  /** @param {(amount: number) => number} part */
  const area = (part) =>
    `${chart.through(position, Array.from(amounts, part))}L${right} ${zero}L${left} ${zero}Z`;
  const signed = span[0] < 0;
  const svg = chart.render(
    label,
    el(`path.area.${signed ? "up" : ""}`, { d: area((amount) => Math.max(amount, 0)) }),
    signed && el("path.area.down", { d: area((amount) => Math.min(amount, 0)) }),
    el("path.behind", { d: behind.through(position, mean) }),
  );
  return { chart, svg };
}
