// A name's plate on the map: its size in each of its forms, and drawing it.

/** @import { Colours } from "./colour.js" */
/** @import { Form, Label } from "./labels.js" */
/** @import { Context, View } from "./view.js" */
import { clamp } from "../base/numbers.js";
import { css } from "./colour.js";

/**
 * A label in one of its forms, in pixels about its centre.
 * @typedef {Label & {text: string, lines: string[], width: number, height: number}} Plate
 */

// In the font's size: a title's height, and the size and spacing of the small print.
const [TITLE, SMALL, LINE] = [1.65, 0.9, 1.15];
// Small print is wrapped to the width of what it names, within these numbers of the font's size.
const [NARROWEST, WIDEST] = [11, 17];

export class Pen {
  /**
   * @param {Context} context
   * @param {Colours} colours
   * @param {number} size
   */
  constructor(context, colours, size) {
    this.context = context;
    this.colours = colours;
    this.size = size;
    this.bold = `600 ${size}px ${colours.font}`;
    this.small = `${Math.max(size * SMALL, 9.5)}px ${colours.font}`;
  }

  /** @type {(text: string, font: string) => number} */
  #width(text, font) {
    return Object.assign(this.context, { font }).measureText(text).width;
  }

  /**
   * A name on lines of about `most` pixels. It breaks between conditions, and within one only if it
   * must. Nothing is ever cut.
   * @type {(name: string, most: number) => string[]}
   */
  #wrapped(name, most) {
    return name.split(/ (?=and )|(?<=,) /).flatMap((condition) => {
      const [first, ...words] = condition.split(/(?<![=≠<≤≥]|^and) (?![=≠<≤≥])/);
      const lines = [first];
      for (const word of words) {
        const longer = `${lines.at(-1)} ${word}`;
        if (this.#width(longer, this.small) > most) lines.push(word);
        else lines[lines.length - 1] = longer;
      }
      return lines;
    });
  }

  /** @param {Label} label */
  #indent({ cluster, style }) {
    if (cluster !== undefined) return this.#badgeWidth(String(cluster)) + this.size * 0.05;
    return style ? this.size : 0;
  }

  /** @param {string} badge */
  #badgeWidth(badge) {
    return Math.max(this.size * 1.25, this.#width(badge, this.small) + this.size * 0.55);
  }

  /** @type {(label: Label, form: Form, view: View) => Plate} */
  measured(label, { title: text, name }, view) {
    const { size } = this;
    const room = clamp((label.room ?? 0) * view.scale, NARROWEST * size, WIDEST * size);
    const lines = name ? this.#wrapped(name, room) : [];
    const title = this.#width(text, this.bold) + this.#indent(label) - (text ? 0 : size * 0.65);
    const widest = Math.max(title, ...lines.map((line) => this.#width(line, this.small)));
    const width = widest + size;
    const height = size * (TITLE + (lines.length && lines.length * LINE + 0.25));
    return { ...label, text, lines, width, height, x: view.x(label.x), y: view.y(label.y) };
  }

  /** @param {Plate} plate */
  draw(plate) {
    const { context, colours, size } = this;
    const { text, lines, style, cluster, width, height } = plate;
    const [left, top] = [plate.x - width / 2, plate.y - height / 2];
    const [middle, indent] = [top + (size * TITLE) / 2, this.#indent(plate)];
    this.#box(css(colours.paper, 0.93), left, top, width, height, size * (lines.length ? 0.55 : 1));
    Object.assign(context, { font: this.bold, fillStyle: css(colours.ink) });
    if (text) context.fillText(text, left + size / 2 + indent, middle + 0.5);
    context.font = this.small;
    for (const [at, line] of lines.entries())
      context.fillText(line, left + size / 2, top + size * (TITLE + (at + 0.45) * LINE));
    if (cluster !== undefined) {
      const badge = String(cluster);
      const [wide, high] = [this.#badgeWidth(badge), size * 1.25];
      this.#box(css(colours.ink), left + size * 0.2, middle - high / 2, wide, high, high);
      Object.assign(context, { fillStyle: css(colours.paper), textAlign: "center" });
      context.fillText(badge, left + size * 0.2 + wide / 2, middle + 0.5);
      context.textAlign = "start";
    } else if (style) {
      const { fill, shape } = colours.look(style);
      const glyph = new Path2D();
      glyph.addPath(shape, { a: size * 0.28, d: size * 0.28, e: left + size * 0.85, f: middle });
      Object.assign(context, { fillStyle: fill }).fill(glyph);
    }
  }

  /** @type {(fill: string, ...box: [number, number, number, number, number]) => void} */
  #box(fillStyle, ...box) {
    Object.assign(this.context, { fillStyle }).beginPath();
    this.context.roundRect(...box);
    this.context.fill();
  }
}
