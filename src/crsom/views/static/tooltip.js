// What is under the pointer: a row with its values, or a unit with its typical ones.

const pairs = (entries) =>
  el(
    "dl.pairs",
    present(
      entries
        .filter(Boolean)
        .map(([name, ...value]) => [el("dt.clip", name), el("dd.clip", ...value)]),
    ),
  );

/** The columns most worth showing: the one on the map, any that name the row, the most relevant. */
function leadingColumns(store, most) {
  const names = store.columns.filter(
    (column) => !column.used && column.levels && column.name !== store.rows?.id.name,
  );
  const leading = [
    store.state.layer.column,
    ...names.slice(0, 2),
    ...(store.image ? [] : store.ranked.slice(0, most)),
  ];
  return [...new Set(present(leading))].slice(0, most);
}

function describeRow(store, row) {
  const { suggested, suspicion, ...facts } = store.rows.facts;
  const entry = (series) => [series.name, store.colours.tag(series, series.values[row])];
  const columns = leadingColumns(store, 8);
  return [
    el("b.clip", store.rowName(row), el("span.soft", ` · ${store.splitName(row)}`)),
    store.image && picture(store, "values", row),
    pairs(Object.values(facts).slice(0, 8).map(entry)),
    columns.length > 0 && pairs(columns.map(entry)),
  ];
}

function describeUnit(store, unit) {
  const {
    colours,
    territories,
    units,
    state: { layer },
  } = store;
  const [owner, home] = [territories.owner[unit], store.layers[0].ground];
  const columns = leadingColumns(store, 6).filter((column) => column.kind !== "text");
  const extra =
    layer.ground && !layer.column && ![home.name, "confidence"].includes(layer.ground.name);
  return [
    store.image && picture(store, "plane", unit),
    pairs([
      home.levels
        ? [
            units.confidence ? "predicts" : "in",
            colours.glyph(territories.styles[owner]),
            territories.names[owner],
          ]
        : [`predicts ${home.name}`, spell(home, home.values[unit], true)],
      units.confidence && ["confidence", percent(units.confidence[unit])],
      extra && [layer.ground.name, spell(layer.ground, layer.ground.values[unit], true)],
      [`${store.role} rows`, whole(units.hits[unit])],
    ]),
    columns.length > 0 &&
      pairs(columns.map((column) => [column.name, spell(column, column.plane[unit], true)])),
  ];
}

function tooltip(store, { view }) {
  const box = byId("tooltip");
  store.on("pointed", () => {
    const { pointed } = store.state;
    box.hidden = true;
    if (!pointed) return;
    const [place, at] = "row" in pointed ? [store.rows, pointed.row] : [store.grid, pointed.unit];
    fill(
      box,
      "row" in pointed ? describeRow(store, at) : [el("b", `Unit ${at}`), describeUnit(store, at)],
    );
    const [x, y] = [view.x(place.x[at]), view.y(place.y[at])];
    const gap = "row" in pointed ? 16 : Math.min(view.scale / 2, 60) + 8;
    const left = x > view.width / 2 ? x - gap - box.offsetWidth : x + gap;
    box.style.left = `${clamp(left, 0, view.width - box.offsetWidth)}px`;
    box.style.top = `${clamp(y - box.offsetHeight / 2, 0, view.height - box.offsetHeight)}px`;
  });
}
