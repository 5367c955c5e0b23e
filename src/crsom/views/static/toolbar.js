// The controls above the map: what to colour by, which rows to show, and the theme.

function toolbar(store) {
  const layers = [...store.layers];
  if (store.image)
    layers.splice(1, 0, {
      name: "Pictures",
      ground: layers[0].ground,
      pictures: true,
      caption: "Each unit shows the mean picture of the rows on and near it.",
    });
  const columns = [
    ...store.ranked,
    ...store.columns.filter((column) => !column.used && column.kind !== "text"),
  ];
  const options = (items) => items.map(({ name }) => el("option", name));
  const menu = byId("layer");
  menu.append(
    ...options(layers),
    el("optgroup", { label: "Columns, most relevant first" }, options(columns)),
  );
  menu.onchange = () => {
    const layer =
      layers[menu.selectedIndex] ?? store.columnLayer(columns[menu.selectedIndex - layers.length]);
    store.set({ layer, frame: null });
  };
  store.on("layer", () => {
    const { layer } = store.state;
    menu.selectedIndex = layer.column
      ? layers.length + columns.indexOf(layer.column)
      : layers.indexOf(layer);
  });

  const role = store.role[0].toUpperCase() + store.role.slice(1);
  byId("split").hidden = !store.rows?.totals[1];
  store.on("split", () =>
    segments(byId("split"), [role, "Training", "Both"], store.state.split, (split) =>
      store.set({ split, frame: null }),
    ),
  );

  byId("theme").onclick = () => {
    document.documentElement.style.colorScheme = store.colours.dark ? "light" : "dark";
    store.set({ theme: true });
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => store.set({ theme: true });
}
