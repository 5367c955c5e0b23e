// A small chart's frame: two scales, with their ticks, in an SVG that scales to its card.

/** @import { Child } from "../base/dom.js" */
import { el } from "../base/dom.js";
import { clamp, indices } from "../base/numbers.js";

/** @typedef {{span: number[], spell: (value: number, span: number[]) => string, ticks?: number[]}} Axis */

const [WIDTH, LEFT, RIGHT, TOP, FOOT] = [520, 56, 8, 8, 20];

/**
 * About `count` round numbers within a span.
 * @type {(span: number[], count: number) => number[]}
 */
export function ticksOf([low, high], count) {
  if (!(high > low)) return [low];
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * ([1, 2, 5].find((n) => n * power * count * 1.3 >= high - low) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  return indices(Math.floor(high / step + 1e-9) - first + 1).map(
    (at) => +((first + at) * step).toPrecision(12),
  );
}

export class Chart {
  /**
   * @param {Axis} across
   * @param {Axis} up
   * @param {number} height
   */
  constructor(across, up, height) {
    this.across = across;
    this.up = up;
    this.height = height;
  }

  /** @param {number} value */
  x(value) {
    return +(LEFT + (WIDTH - LEFT - RIGHT) * share(value, this.across.span)).toFixed(1);
  }

  /** @param {number} value */
  y(value) {
    return +(TOP + (this.height - TOP - FOOT) * (1 - share(value, this.up.span))).toFixed(1);
  }

  /**
   * A path through some points. Those with a missing value are passed over.
   * @type {(xs: ArrayLike<number>, ys: ArrayLike<number>) => string}
   */
  through(xs, ys) {
    const known = indices(xs.length).filter((at) => Number.isFinite(xs[at] + ys[at]));
    return known.map((at, n) => `${n ? "L" : "M"}${this.x(xs[at])} ${this.y(ys[at])}`).join("");
  }

  /** @type {(label: string, ...marks: Child[]) => SVGElement} */
  render(label, ...marks) {
    const { across, up, height } = this;
    const rules = ticksOf(up.span, 4).map((value) => {
      const y = this.y(value);
      return [
        el(`line.${value ? "" : "zero"}`, { x1: LEFT, x2: WIDTH - RIGHT, y1: y, y2: y }),
        el("text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, up.spell(value, up.span)),
      ];
    });
    const names = (across.ticks ?? ticksOf(across.span, 5)).map((value) => {
      const x = this.x(value);
      const anchor = x > WIDTH - 30 ? "end" : "middle";
      return el(
        "text",
        { x, y: height - 4, "text-anchor": anchor },
        across.spell(value, across.span),
      );
    });
    const frame = { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label };
    return el("svg.chart", frame, rules, names, marks);
  }
}

/** @type {(value: number, span: number[]) => number} */
const share = (value, [low, high]) =>
  high > low ? clamp((value - low) / (high - low), 0, 1) : 0.5;
