// Drawing rows: as outlined shapes while that is quick, and straight into pixels beyond.

/** @import { Places, Series } from "../data/types.js" */
/** @import { Colours, Look } from "./colour.js" */
/** @import { Context, View } from "./view.js" */
import { clamp, sum } from "../base/numbers.js";
import { css } from "./colour.js";

/**
 * @typedef {object} Dots
 * @property {Series | null} series What colours them; without one they are in ink.
 * @property {Places} place
 * @property {number[]} rows All that are drawn.
 * @property {{rows: number[], opacity: number}[]} groups The same rows, the bottom ones first.
 */
/**
 * @typedef {{rows: number[], opacity: number, size: number, place: Places, rim: string,
 *   lookOf: (row: number) => Look}} Batch
 */

const MOST_SHAPES = 6000;

/**
 * @param {Context} context
 * @param {View} view
 * @param {Colours} colours
 * @param {Dots} dots
 * @returns {number} Their radius.
 */
export function drawDots(context, view, colours, { series, place, groups }) {
  const scale = series && colours.scale(series);
  const plain = { colour: colours.ink, fill: css(colours.ink), shape: colours.shapes[0] };
  /** @param {number} row */
  const lookOf = (row) => (scale ? (scale(series.values[row]) ?? colours.missing) : plain);
  /** @param {number} row */
  const inside = (row) =>
    Math.abs(view.x(place.x[row]) / view.width - 0.5) < 0.52 &&
    Math.abs(view.y(place.y[row]) / view.height - 0.5) < 0.52;
  const seen = groups.map(({ rows, opacity }) => ({
    rows: unsorted(view.zoom > 1 ? rows.filter(inside) : rows),
    opacity,
  }));
  const count = sum(seen.map(({ rows }) => rows.length));
  const roomy = (0.25 * Math.min(view.width, view.height)) / Math.sqrt(count + 700);
  const radius = clamp(roomy, 0.7, Math.min(5.5, view.scale / 4 + 1));
  const rim = css(colours.paper, 0.9);
  for (const { rows, opacity } of seen) {
    // A few selected rows among many are drawn larger.
    const few = opacity === 1 && seen.length > 1 && rows.length < 300;
    const size = few ? Math.max(radius, 4) : radius;
    const draw = rows.length > MOST_SHAPES ? stampDots : shapeDots;
    draw(context, view, { rows, opacity, size, place, lookOf, rim });
  }
  return radius;
}

/**
 * The rows in a fixed shuffle, so that a sorted table does not put one class over the others.
 * @param {number[]} rows
 */
function unsorted(rows) {
  const mixed = [];
  for (let pass = 0; pass < 61; pass++) {
    for (let i = (pass * 37) % 61; i < rows.length; i += 61) mixed.push(rows[i]);
  }
  return mixed;
}

/** @type {(context: Context, view: View, batch: Batch) => void} */
function shapeDots(context, view, { rows, opacity, size, place, lookOf, rim }) {
  context.save();
  Object.assign(context, {
    globalAlpha: opacity,
    lineWidth: Math.min(0.5, 1.6 / size),
  });
  const ratio = devicePixelRatio;
  for (const row of rows) {
    const look = lookOf(row);
    context.setTransform(
      size * ratio,
      0,
      0,
      size * ratio,
      view.x(place.x[row]) * ratio,
      view.y(place.y[row]) * ratio,
    );
    context.fillStyle = look.fill;
    context.strokeStyle = look.rim ?? rim;
    if (opacity === 1) context.stroke(look.shape);
    context.fill(look.shape);
  }
  context.restore();
}

/** @type {(context: Context, view: View, batch: Batch) => void} */
function stampDots(context, view, { rows, opacity, size, place, lookOf }) {
  const { width, height } = context.canvas;
  const image = new ImageData(width, height);
  const [pixels, ratio] = [image.data, devicePixelRatio];
  const reach = Math.ceil(size * ratio);
  const stamp = [];
  for (let dy = -reach; dy <= reach; dy++) {
    for (let dx = -reach; dx <= reach; dx++) {
      const cover = clamp(size * ratio + 0.5 - Math.hypot(dx, dy), 0, 0.9);
      if (cover > 0.1) stamp.push(4 * (dy * width + dx), cover * opacity);
    }
  }
  for (const row of rows) {
    const x = Math.round(view.x(place.x[row]) * ratio);
    const y = Math.round(view.y(place.y[row]) * ratio);
    if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
    const colour = lookOf(row).colour;
    for (let i = 0; i < stamp.length; i += 2) {
      const at = 4 * (y * width + x) + stamp[i];
      const alpha = pixels[at + 3] + (255 - pixels[at + 3]) * stamp[i + 1];
      const share = (255 * stamp[i + 1]) / alpha;
      for (let c = 0; c < 3; c++) pixels[at + c] += (colour[c] - pixels[at + c]) * share;
      pixels[at + 3] = alpha;
    }
  }
  const overlay = new OffscreenCanvas(width, height);
  overlay.getContext("2d")?.putImageData(image, 0, 0);
  context.drawImage(overlay, 0, 0, width / ratio, height / ratio);
}
