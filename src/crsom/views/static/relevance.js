// Small maps of the most relevant columns. Choosing one colours the large map by it.

function smallMaps(store) {
  const { colours, grid, ranked, relevance: { top, tried }, territories } = store;
  const [[left, upper], [right, lower]] = grid.bounds;
  const [width, height] = [140, clamp((140 * (lower - upper)) / (right - left), 24, 180)];
  const maps = top.slice(0, top.length > 9 && top[8] < top[0] / 10 ? 8 : 12).map((relevance, rank) => {
    const layer = store.columnLayer(ranked[rank]);
    const canvas = el("canvas", { "aria-hidden": true });
    const bar = el("span.track", el("i.fill", { style: `width:${100 * clamp(relevance / Math.max(top[0], 0.05), 0, 1)}%` }));
    const onclick = () => store.set({ layer: store.state.layer.column === layer.column ? store.layers[0] : layer, frame: null });
    const button = el("button", { onclick, title: layer.name }, canvas, el("span.clip", layer.name), bar, el("span.soft", Math.max(relevance, 0).toFixed(2)));
    return { layer, canvas, button };
  });

  const measure = store.task === "clusters"
    ? "The bar is the share of a column's variation that the map captures."
    : `The bar is how much the fit (R²) on ${store.role} rows falls when the column is shuffled.`;
  const screened = tried < ranked.length ? ` The ${whole(tried)} of ${whole(ranked.length)} columns with the clearest pattern were tried.` : "";
  const hint = el("p.hint");
  fill(byId("relevance"), el("h2", "Which columns matter?"), hint, el("div.multiples", maps.map(({ button }) => button)));

  store.on("layer", () => maps.forEach(({ layer, button }) => button.setAttribute("aria-pressed", layer.column === store.state.layer.column)));
  store.on("theme", () => {
    hint.textContent = `${colours.dark ? "Brighter" : "Darker"} means higher. ${measure}${screened}`;
    for (const { layer, canvas } of maps) {
      const [context, view] = [freshContext(canvas, width, height), new View(grid).fit(width, height)];
      const tints = colours.ground(layer.ground, store.unitCount, false);
      view.tiles(context, layer.ground.levels ? tints.map((tint) => mix(tint, colours.paper, 0.25)) : tints, -0.8);
      if (store.named && territories.names.length <= 12) view.borders(context, territories.owner, css(colours.paper), 1.5);
    }
  });
}
