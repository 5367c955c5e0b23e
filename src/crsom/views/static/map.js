// The large map: ground, borders, rows and names on one canvas, and what is pointed at on another.

class MapWidget {
  /** The lasso so far, in canvas pixels. */
  loop = [];
  #waiting = false;
  #radius = 3;

  constructor(store) {
    this.store = store;
    this.view = new View(store.grid);
    this.draw();
    store.on("layer split choice frame theme", () => this.redraw());
    store.on("pointed", () => this.drawPointer());
    new ResizeObserver(() => this.redraw()).observe(byId("frame"));
  }

  redraw() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.draw();
    });
  }

  fit() {
    return this.view.fit(byId("frame").clientWidth, byId("frame").clientHeight, 3);
  }

  draw() {
    const { store } = this;
    const { colours, territories, state } = store;
    const [view, context] = [this.fit(), freshContext(byId("ground"))];
    const { layer, ground, tints, place, groups } =
      state.frame === null ? this.#scene() : this.#pastScene();
    context.fillStyle = css(colours.paper);
    context.fillRect(0, 0, view.width + 1, view.height + 1);
    if (ground?.outlines) view.islands(context, colours, tints, ground);
    else {
      view.tiles(context, tints, clamp(view.scale / 40, 0.4, 1.2));
      if (state.frame === null)
        view.borders(context, territories.owner, css(colours.ink, 0.55), 1.25);
    }
    if (layer.pictures) drawPictures(context, view, store);
    if (state.frame === null) {
      for (const { territory, units } of territories.haunts) {
        view.borders(
          context,
          units,
          css(colours.named(territories.styles[territory][0])),
          2,
          [4, 5],
        );
      }
    }
    const chosen = state.frame === null && state.choice?.units;
    if (chosen)
      view.borders(
        context,
        indices(store.unitCount).map((unit) => chosen.has(unit)),
        css(colours.ink),
        2,
      );
    if (groups) this.#radius = drawDots(context, view, colours, layer.dots, place, groups);
    if (state.frame === null && !layer.pictures) this.#drawNames(context);
    if (state.frame === null && !chosen && store.selected.length <= 12)
      store.selected.forEach((row) => this.#ring(context, row));
    this.drawPointer();
  }

  #scene() {
    const { colours, rows, state, selected, others, unitCount } = this.store;
    const { layer, choice } = state;
    const dotted = layer.dots || (rows && choice);
    let tints = colours.ground(layer.ground, unitCount, layer.dots || layer.pictures);
    if (choice?.units)
      tints = tints.map((tint, unit) =>
        choice.units.has(unit) ? tint : mix(tint, colours.paper, 0.4),
      );
    let groups = choice
      ? [
          [layer.dots ? others : [], 0.2],
          [selected, 1],
        ]
      : [[others, 1]];
    if (layer.dots?.foremost && !choice) {
      groups = [false, true].map((front) => [
        others.filter((row) => (layer.dots.values[row] === layer.dots.foremost) === front),
        front ? 1 : 0.6,
      ]);
    }
    return {
      layer,
      ground: layer.ground,
      tints,
      place: rows,
      groups: dotted && !layer.pictures && groups,
    };
  }

  /** The map part of the way from one snapshot to the next. */
  #pastScene() {
    const { colours, frames, layers, rows, state, unitCount } = this.store;
    const [from, to, share] = [
      frames[Math.floor(state.frame)],
      frames[Math.ceil(state.frame)],
      state.frame % 1,
    ];
    const [before, after] = [from, to].map((frame) =>
      colours.ground(frame.ground, unitCount, rows),
    );
    const place = { x: [], y: [] };
    const moving = rows ? Array.from(rows.moving) : [];
    moving.forEach((row, i) => {
      for (const axis of "xy")
        place[axis][row] = from[axis][i] + (to[axis][i] - from[axis][i]) * share;
    });
    const ground = (share < 0.5 ? from : to).ground;
    const tints = before.map((tint, unit) => mix(tint, after[unit], share));
    return { layer: layers[0], ground, tints, place, groups: [[moving, 1]] };
  }

  /** Names on plates, each moved up or down to clear earlier ones, and as many rows as it can. */
  #drawNames(context) {
    const {
      view,
      store: { colours, rows, state, territories, visible },
    } = this;
    const dots = state.layer.dots && visible.length < 1500 ? visible : [];
    const size = clamp(
      Math.min(view.width, view.height) / (territories.names.length > 12 ? 50 : 42),
      10,
      14,
    );
    const [high, placed] = [size * 1.65, []];
    const marked = state.layer.ground?.outlines && this.store.task === "classes" ? size : 0;
    Object.assign(context, { font: `600 ${size}px ${colours.font}`, textBaseline: "middle" });
    for (const anchor of territories.anchors) {
      const full = territories.names[anchor.territory];
      const name = full.length > 22 ? `${full.slice(0, 21)}…` : full;
      const wide = context.measureText(name).width + size + marked;
      const [centre, middle] = [view.x(anchor.x), view.y(anchor.y)];
      if (centre < 0 || centre > view.width) continue;
      const x = clamp(centre - wide / 2, 2, view.width - wide - 2);
      const free = (y) =>
        placed.every(([px, py, pw]) => x > px + pw || px > x + wide || Math.abs(y - py) > high);
      const covers = (y) =>
        dots.filter(
          (row) =>
            Math.abs(view.y(rows.y[row]) - y) < high / 2 + 4 &&
            Math.abs(view.x(rows.x[row]) - x - wide / 2) < wide / 2 + 4,
        ).length;
      const steps = [0, 0.5, -0.5, 1.05, -1.05].map((step) => middle + step * high);
      const [y] = steps.filter(free).sort((a, b) => covers(a) - covers(b));
      if (y === undefined) continue;
      placed.push([x, y, wide]);
      context.fillStyle = css(colours.paper, 0.9);
      context.beginPath();
      context.roundRect(x, y - high / 2, wide, high, high / 2);
      context.fill();
      context.fillStyle = css(colours.ink);
      context.fillText(name, x + size / 2 + marked, y + 0.5);
      if (!marked) continue;
      const [colour, shape] = territories.styles[anchor.territory];
      const glyph = new Path2D();
      glyph.addPath(colours.shapes[shape], {
        a: size * 0.28,
        d: size * 0.28,
        e: x + size * 0.85,
        f: y,
      });
      context.fillStyle = css(colours.named(colour));
      context.fill(glyph);
    }
  }

  #ring(context, row) {
    const { rows, colours } = this.store;
    Object.assign(context, { strokeStyle: css(colours.ink), lineWidth: 1.75 });
    context.beginPath();
    context.arc(
      this.view.x(rows.x[row]),
      this.view.y(rows.y[row]),
      Math.max(this.#radius, 4) + 4.5,
      0,
      2 * Math.PI,
    );
    context.stroke();
  }

  drawPointer() {
    const {
      colours,
      state: { pointed },
    } = this.store;
    const context = freshContext(byId("map"));
    Object.assign(context, {
      strokeStyle: css(colours.ink),
      fillStyle: css(colours.ink, 0.07),
      lineWidth: 1.5,
    });
    if (pointed?.row !== undefined) return this.#ring(context, pointed.row);
    context.beginPath();
    if (pointed) this.view.traceTile(context, pointed.unit);
    this.loop.forEach(([x, y]) => context.lineTo(x, y));
    context.closePath();
    context.fill();
    context.stroke();
  }
}
