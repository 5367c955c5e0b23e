// The large map: the scene on one canvas, and what is pointed at on another above it.

/** @import { Series } from "../data/types.js" */
/** @import { Plate } from "../drawing/plates.js" */
/** @import { Context, Point } from "../drawing/view.js" */
/** @import { Store, Target } from "../state/store.js" */
import { byId } from "../base/dom.js";
import { clamp, indices, spanOf } from "../base/numbers.js";
import { css, mix } from "../drawing/colour.js";
import { Cover } from "../drawing/cover.js";
import { drawDots } from "../drawing/dots.js";
import { drawLabels } from "../drawing/labels.js";
import { drawPictures } from "../drawing/pictures.js";
import { freshContext, View } from "../drawing/view.js";

// The opacity of each kind's ink, and its width.
const BORDERS = { channel: [0.42, 1], region: [0.55, 1.25], threshold: [1, 2.25] };

export class MapCanvas {
  /** The upper canvas, which takes the pointer and the focus. */
  element = byId("map", HTMLCanvasElement);
  /** @type {Point[]} The lasso so far, in pixels. */
  loop = [];
  /** @type {Plate[]} The names, as they were last drawn. */
  labels = [];
  #waiting = false;
  #radius = 3;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.view = new View(store.data.grid, 3);
    this.#draw();
    store.on(["scene", "colours", "unnamed"], () => this.#redraw());
    store.on(["pointed"], () => this.drawPointer());
    store.on(["selection"], ({ selection }) => {
      if (selection?.rows.length === 1 && !selection.choice.units)
        this.bringIntoView({ row: selection.rows[0] });
    });
    store.on(
      ["choice"],
      ({ choice }) => choice?.cluster && this.#showAll([...(choice.units ?? [])]),
    );
    new ResizeObserver(() => this.#redraw()).observe(this.element);
  }

  /**
   * Zooms by `factor`, and brings the place that lay under the pixel `from` under the pixel `to`.
   * @param {number} factor
   */
  move(factor, from = [this.view.width / 2, this.view.height / 2], to = from) {
    this.view.move(factor, from, to);
    this.element.classList.toggle("zoomed", this.view.zoom > 1);
    this.#redraw();
  }

  /**
   * Where a row or unit is in this scene, in pixels. Null for a row that has no place in it.
   * @param {Target} target
   */
  pixelOf(target) {
    const { data, state } = this.store;
    const place = target.row === undefined ? data.grid : (state.scene.dots?.place ?? data.rows);
    const at = target.row ?? target.unit;
    if (!place || Number.isNaN(place.x[at])) return null;
    return [this.view.x(place.x[at]), this.view.y(place.y[at])];
  }

  /**
   * Pans to a row or unit, if it is out of sight or nearly so.
   * @param {Target} target
   */
  bringIntoView(target) {
    const [pixel, sides] = [this.pixelOf(target), [this.view.width, this.view.height]];
    const middle = sides.map((side) => side / 2);
    if (pixel?.some((at, i) => Math.abs(at - middle[i]) > 0.47 * sides[i]))
      this.move(1, pixel, middle);
  }

  /**
   * If some of these units are out of sight, pans to them and zooms out until all of them fit.
   * @param {number[]} units
   */
  #showAll(units) {
    const { view } = this;
    const [pixels, sides] = [
      units.map((unit) => this.pixelOf({ unit }) ?? []),
      [view.width, view.height],
    ];
    const spans = sides.map((_, axis) => spanOf(pixels.map((pixel) => pixel[axis])));
    if (spans.every(([low, high], axis) => low >= 0 && high <= sides[axis])) return;
    const fits = spans.map(([low, high], axis) => sides[axis] / (high - low + 2 * view.scale));
    const middle = spans.map(([low, high]) => (low + high) / 2);
    this.move(
      Math.min(1, ...fits),
      middle,
      sides.map((side) => side / 2),
    );
  }

  drawPointer() {
    const { colours, pointed } = this.store.state;
    const context = freshContext(this.element);
    context.strokeStyle = css(colours.ink);
    context.fillStyle = css(colours.ink, 0.07);
    context.lineWidth = 1.5;
    context.beginPath();
    if (pointed?.unit !== undefined) this.view.traceTile(context, pointed.unit);
    for (const [x, y] of this.loop) context.lineTo(x, y);
    context.closePath();
    context.fill();
    context.stroke();
    if (pointed?.row !== undefined) this.#ring(context, pointed.row);
  }

  #redraw() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.#draw();
    });
  }

  #draw() {
    const { data, state } = this.store;
    const { colours, scene } = state;
    const view = this.view.fit(this.element.clientWidth, this.element.clientHeight);
    const context = freshContext(byId("ground", HTMLCanvasElement));
    context.fillStyle = css(colours.paper);
    context.fillRect(0, 0, view.width + 1, view.height + 1);
    this.#drawGround(context);
    if (scene.layer.pictures) drawPictures(context, view, colours, data);
    if (!scene.moment) this.#drawOutlines(context);
    if (scene.dots) this.#radius = drawDots(context, view, colours, scene.dots);
    this.labels = this.#drawNames(context);
    // A name must not hide the few rows that are selected.
    if (scene.dots && scene.ringed.length)
      drawDots(context, view, colours, {
        ...scene.dots,
        groups: [{ rows: scene.ringed, opacity: 1 }],
      });
    for (const row of scene.ringed) this.#ring(context, row);
    this.drawPointer();
  }

  #tints() {
    const { colours, scene } = this.store.state;
    const { ground, moment, outlined } = scene;
    /** @param {Series} series */
    const tintsOf = (series) =>
      colours.tints(series, Boolean(scene.dots?.series || scene.layer.pictures));
    if (moment) {
      const after = tintsOf(moment.to);
      return tintsOf(moment.from).map((tint, unit) => mix(tint, after[unit], moment.share));
    }
    const tints = ground
      ? tintsOf(ground)
      : indices(this.store.data.unitCount).map(() => colours.blank);
    if (!outlined) return tints;
    return tints.map((tint, unit) => (outlined.has(unit) ? tint : mix(tint, colours.paper, 0.4)));
  }

  /** @param {Context} context */
  #drawGround(context) {
    const { view, store } = this;
    const { colours, scene } = store.state;
    if (scene.ground?.levels && scene.ground.outlines)
      view.islands(context, colours, this.#tints(), scene.ground);
    else view.tiles(context, this.#tints(), clamp(view.scale / 40, 0.4, 1.2));
    for (const { owner, kind } of scene.borders) {
      if (kind === "channel")
        view.borders(context, owner, css(colours.paper), clamp(view.scale / 5, 3, 6));
      const [opacity, width] = BORDERS[kind];
      view.borders(context, owner, css(colours.ink, opacity), width);
    }
  }

  /** @param {Context} context */
  #drawOutlines(context) {
    const { territories, unitCount } = this.store.data;
    const { colours, scene } = this.store.state;
    for (const { territory, units } of territories.enriched) {
      const { fill } = colours.look(territories.styles[territory]);
      this.view.borders(context, units, fill, 2, [4, 5]);
    }
    if (!scene.outlined) return;
    const inside = indices(unitCount).map((unit) => scene.outlined?.has(unit));
    this.view.borders(context, inside, css(colours.named(1)), 3);
  }

  /** @param {Context} context */
  #drawNames(context) {
    const { view, store } = this;
    const { colours, scene, unnamed } = store.state;
    const { labels } = scene;
    if (unnamed || !labels.length) return [];
    const size = clamp(
      Math.min(view.width, view.height) / (labels.length > 12 ? 50 : 42),
      10.5,
      14,
    );
    return drawLabels(
      context,
      view,
      colours,
      labels,
      size,
      new Cover(view, scene.dots, scene.ringed),
    );
  }

  /**
   * @param {Context} context
   * @param {number} row
   */
  #ring(context, row) {
    const pixel = this.pixelOf({ row });
    if (!pixel) return;
    Object.assign(context, { strokeStyle: css(this.store.state.colours.ink), lineWidth: 1.75 });
    context.beginPath();
    context.arc(pixel[0], pixel[1], Math.max(this.#radius, 4) + 4.5, 0, 2 * Math.PI);
    context.stroke();
  }
}
