// The key under the map, and the sentence that says what is drawn.

function rampKey(colours, series) {
  const [low, high] = series.range.map((end) => spell(series, end, true));
  const bar = el("i", {
    style: `background:linear-gradient(90deg,${colours.stops(series.ramp).map((stop) => css(stop))})`,
  });
  return el("span.ramp", el("span.soft.clip", series.name), low, bar, high);
}

function legend(store) {
  const { colours, rows } = store;

  function keys(series) {
    if (!series.levels) return rampKey(colours, series);
    return series.levels.slice(0, series.styles.length).map((name, level) => {
      const choice = {
        title: `${series.name}: ${name}`,
        test: (row) => series.values[row] === level,
        reveal: true,
      };
      const live = rows && series.values.length === rows.x.length;
      const action = live
        ? { title: name, onclick: () => store.set({ choice, frame: null }) }
        : { title: name };
      return el(
        live ? "button.clip" : "span.clip",
        action,
        colours.glyph(series.styles[level]),
        name,
      );
    });
  }

  function shown() {
    const { split, layer } = store.state;
    if (!layer.dots) return "";
    const total = split === 2 ? rows.totals[0] + rows.totals[1] : rows.totals[split];
    const kind = [`${store.role} row`, "training row", "row"][split];
    const sample =
      store.visible.length < total ? `a sample of ${whole(store.visible.length)} of the ` : "the ";
    const flatters = store.task !== "clusters" && (split > 0 || store.role === "training");
    return `The dots are ${sample}${counted(total, kind)}${flatters ? "; training rows flatter the map" : ""}. `;
  }

  store.on("layer theme", () =>
    fill(byId("legend"), keys(store.state.layer.dots ?? store.state.layer.ground)),
  );
  store.on("layer split", () => fill(byId("caption"), shown(), store.state.layer.caption));
}
