// From a series' values to colours and shapes, in one theme.

/** @import { Palette, Series, Style } from "../data/types.js" */
import { clamp, indices } from "../base/numbers.js";

/** @typedef {number[]} Rgb */
/** @typedef {{colour: Rgb, fill: string, shape: Path2D, rim?: string}} Look */

const RAMP_STEPS = 128;
/** The shape of a row that has no value to be coloured by: unlike any level's, it is hollow. */
export const HOLLOW =
  "M0-1.1a1.1 1.1 0 0 1 0 2.2a1.1 1.1 0 0 1 0-2.2M0-.6a.6.6 0 0 0 0 1.2a.6.6 0 0 0 0-1.2";

/** @type {(from: Rgb, to: Rgb, share: number) => Rgb} */
export const mix = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);

/** @type {(colour: Rgb, alpha?: number) => string} */
export const css = (colour, alpha = 1) =>
  `rgb(${colour[0] | 0} ${colour[1] | 0} ${colour[2] | 0} / ${alpha})`;

/** @param {string} hex */
const fromHex = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

/** @param {string} colour */
const fromCss = (colour) => (colour.match(/[\d.]+/g) ?? []).slice(0, 3).map(Number);

export class Colours {
  /**
   * @param {Palette} palette
   * @param {Element} card Its style says whether the page is light or dark.
   */
  constructor(palette, card) {
    const style = getComputedStyle(card);
    this.palette = palette;
    this.shapes = palette.shapes.map((outline) => new Path2D(outline));
    this.paper = fromCss(style.backgroundColor);
    this.ink = fromCss(style.color);
    this.font = style.fontFamily;
    this.dark = this.paper[0] < 128;
    /** A unit that has no value. */
    this.blank = mix(this.paper, this.ink, 0.055);
    /**
     * A row that has no value. Where dots are too small to have shapes, it is the palest grey.
     * @type {Look}
     */
    this.missing = {
      colour: mix(this.paper, this.ink, 0.2),
      fill: css(mix(this.paper, this.ink, 0.55)),
      shape: new Path2D(HOLLOW),
    };
  }

  /** @param {number | string} name */
  named(name) {
    return fromHex(this.palette.colours[name][+this.dark]);
  }

  /**
   * @param {Style} style
   * @returns {Look}
   */
  look([name, shape]) {
    const colour = this.named(name);
    return { colour, fill: css(colour), shape: this.shapes[shape] };
  }

  /** @param {string} ramp */
  stops(ramp) {
    return this.palette.ramps[+this.dark][ramp].map(fromHex);
  }

  /**
   * @param {Series} series
   * @returns {(value: number) => Look | undefined} A missing value has no look.
   */
  scale(series) {
    if (series.levels) {
      const looks = series.styles.map((style) => this.look(style));
      return (value) => looks[value];
    }
    const stops = this.stops(series.ramp);
    const looks = indices(RAMP_STEPS).map((step) => {
      const at = (step / (RAMP_STEPS - 1)) * (stops.length - 1);
      const colour = mix(stops[Math.floor(at)], stops[Math.ceil(at)], at % 1);
      // A dot may lie on a tile of its own colour, so it is rimmed in black or in white.
      const rim = colour[0] + 2 * colour[1] > 330 ? "#0009" : "#fffb";
      return { colour, fill: css(colour), shape: this.shapes[0], rim };
    });
    const [low, high] = series.range;
    return (value) =>
      looks[Math.round((RAMP_STEPS - 1) * clamp((value - low) / (high - low || 1), 0, 1))];
  }

  /**
   * Each unit's colour. A number has exactly the colour that the legend gives it. Under dots a
   * level's is thinned, so that they stand out.
   * @param {Series} series
   * @param {boolean} underDots
   */
  tints(series, underDots) {
    const scale = this.scale(series);
    const strength = series.levels && series.strength;
    let full = strength ? 0.5 : 1;
    if (series.levels && underDots) full = this.dark ? 0.27 : 0.31;
    return Array.from(series.values, (value, unit) => {
      const look = scale(value);
      const share = strength ? 0.1 + 0.9 * strength[unit] : 1;
      return look ? mix(this.paper, look.colour, full * share) : this.blank;
    });
  }
}
