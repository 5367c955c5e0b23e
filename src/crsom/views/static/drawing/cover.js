// How many of the dots a box on the map would hide, from summed-area tables.

/** @import { Dots } from "./dots.js" */
/** @import { Point, View } from "./view.js" */
import { clamp, tally } from "../base/numbers.js";

// In pixels: the side of a cell of the tables, and how near a box a dot is partly hidden.
const [CELL, MARGIN] = [4, 4];
// A level is rare if it has no more than this share of the dots, and no more than this number.
const [RARE_SHARE, RARE_COUNT] = [0.1, 60];

export class Cover {
  /**
   * @param {View} view
   * @param {Dots | null} dots
   * @param {number[]} ringed A few selected rows, which count as rare.
   */
  constructor(view, dots, ringed) {
    this.sides = [view.width, view.height].map((side) => Math.ceil(side / CELL) + 1);
    const [columns, lines] = this.sides;
    this.all = new Float64Array(columns * lines);
    this.rare = new Float64Array(columns * lines);
    if (!dots) return;
    const { place, rows, series } = dots;
    const counts = tally(
      series?.levels?.length ?? 0,
      series?.levels ? rows : [],
      (row) => series?.values[row] ?? NaN,
    );
    const rarest = Math.min(RARE_SHARE * rows.length, RARE_COUNT);
    for (const row of rows) {
      const x = Math.ceil(view.x(place.x[row]) / CELL);
      const y = Math.ceil(view.y(place.y[row]) / CELL);
      if (!(x > 0 && x < columns && y > 0 && y < lines)) continue;
      this.all[y * columns + x]++;
      const isRare = series?.levels && counts[series.values[row]] <= rarest;
      if (isRare || ringed.includes(row)) this.rare[y * columns + x]++;
    }
    for (const table of [this.all, this.rare])
      for (let y = 1; y < lines; y++)
        for (let at = y * columns + 1; at < (y + 1) * columns; at++)
          table[at] += table[at - 1] + table[at - columns] - table[at - columns - 1];
  }

  /**
   * The share of the dots in view that lie under a box, and the number of rare ones among them.
   * @param {Point} centre
   * @param {number} width
   * @param {number} height
   */
  under(centre, width, height) {
    const [[left, right], [top, bottom]] = [width, height].map((extent, axis) =>
      [
        Math.floor((centre[axis] - extent / 2 - MARGIN) / CELL),
        Math.ceil((centre[axis] + extent / 2 + MARGIN) / CELL),
      ].map((cell) => clamp(cell, 0, this.sides[axis] - 1) * (axis ? this.sides[0] : 1)),
    );
    /** @param {Float64Array} table */
    const inside = (table) =>
      table[bottom + right] - table[bottom + left] - table[top + right] + table[top + left];
    return { share: inside(this.all) / (this.all.at(-1) || 1), rare: inside(this.rare) };
  }
}
