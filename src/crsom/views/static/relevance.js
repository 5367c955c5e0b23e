// Small maps of the most relevant columns. Choosing one colours the large map by it.

/** Writes a category's widest levels on a small map, each at the unit nearest to its middle. */
function nameLevels(context, view, colours, { levels, values }) {
  const { x, y } = view.grid;
  const areas = levels.map(() => []);
  values.forEach((level, unit) => areas[level]?.push(unit));
  Object.assign(context, {
    font: `600 14px ${colours.font}`,
    textAlign: "center",
    textBaseline: "middle",
    lineWidth: 3.5,
    strokeStyle: css(colours.paper),
    fillStyle: css(colours.ink),
  });
  areas.forEach((units, level) => {
    if (units.length < values.length / 8) return;
    const [mx, my] = [x, y].map(
      (axis) => units.reduce((sum, unit) => sum + axis[unit], 0) / units.length,
    );
    const gap = (unit) => Math.hypot(x[unit] - mx, y[unit] - my);
    const heart = units.reduce((best, unit) => (gap(unit) < gap(best) ? unit : best));
    const name = levels[level].slice(0, 12);
    const half = context.measureText(name).width / 2 + 3;
    const place = [
      name,
      clamp(view.x(x[heart]), half, view.width - half),
      clamp(view.y(y[heart]), 9, view.height - 9),
    ];
    context.strokeText(...place);
    context.fillText(...place);
  });
}

function smallMaps(store) {
  const {
    colours,
    grid,
    ranked,
    relevance: { top, tried },
    territories,
  } = store;
  const [[left, upper], [right, lower]] = grid.bounds;
  const [width, height] = [140, clamp((140 * (lower - upper)) / (right - left), 24, 180)];
  const maps = top
    .slice(0, top.length > 9 && top[8] < top[0] / 10 ? 8 : 12)
    .map((relevance, rank) => {
      const layer = store.columnLayer(ranked[rank]);
      const canvas = el("canvas", { "aria-hidden": true });
      const bar = el(
        "span.track",
        el("i.fill", {
          style: `width:${100 * clamp(relevance / Math.max(top[0], store.image ? 0 : 0.05), 0, 1)}%`,
        }),
      );
      const onclick = () =>
        store.set({
          layer: store.state.layer.column === layer.column ? store.layers[0] : layer,
          frame: null,
        });
      const button = el(
        "button",
        { onclick, title: layer.name },
        canvas,
        el("span.clip", layer.name),
        bar,
        el("span.soft", Math.max(relevance, 0).toFixed(top[0] < 0.1 ? 3 : 2)),
      );
      return { layer, canvas, button };
    });

  let measure = `The bar is how much the fit (R²) on ${store.role} rows falls when the column is shuffled.`;
  if (store.role === "new")
    measure = "The bar is how much the predictions change when the column is shuffled.";
  if (store.task === "clusters")
    measure = "The bar is the share of a column's variation that the map captures.";
  const screened =
    tried < ranked.length
      ? ` The ${whole(tried)} of ${whole(ranked.length)} columns with the clearest pattern were tried.`
      : "";
  const doubt = store.atChance ? " With the map at chance, this order may be luck." : "";
  const hint = el("p.hint");
  fill(
    byId("relevance"),
    el("h2", "Which columns matter?"),
    hint,
    el(
      "div.multiples",
      maps.map(({ button }) => button),
    ),
  );

  store.on("layer", () =>
    maps.forEach(({ layer, button }) =>
      button.setAttribute("aria-pressed", layer.column === store.state.layer.column),
    ),
  );
  store.on("theme", () => {
    hint.textContent = `${colours.dark ? "Brighter" : "Darker"} means higher. ${measure}${screened}${doubt}`;
    for (const { layer, canvas } of maps) {
      const [context, view] = [
        freshContext(canvas, width, height),
        new View(grid).fit(width, height),
      ];
      const tints = colours.ground(layer.ground, store.unitCount, false);
      view.tiles(
        context,
        layer.ground.levels ? tints.map((tint) => mix(tint, colours.paper, 0.25)) : tints,
        -0.8,
      );
      if (territories.names.length <= 12)
        view.borders(context, territories.owner, css(colours.paper, 0.9), 1.5);
      if (layer.ground.levels) nameLevels(context, view, colours, layer.ground);
    }
  });
}
