// Finding rows by their identifier, or by any text that the model ignores, such as a name.

function search(store) {
  const box = byId("search");
  box.hidden = !store.rows;
  if (!store.rows) return;
  const fields = [
    store.rows.id,
    ...store.columns.filter((column) => !column.used && column.levels),
  ];
  let spelled;
  box.placeholder = `Find by ${store.rows.id.name}`;
  box.oninput = () => {
    const query = box.value.trim().toLowerCase();
    if (!query) return store.set({ choice: null });
    const all = indices(store.rows.x.length);
    spelled ??= fields.map((field) => all.map((row) => exactly(field, row).toLowerCase()));
    const exact = all.filter((row) => spelled[0][row] === query);
    const found = exact.length
      ? exact
      : all.filter((row) => spelled.some((field) => field[row].includes(query)));
    const title =
      found.length === 1 ? store.rowName(found[0]) : `Matches for “${box.value.trim()}”`;
    store.chooseRows(title, found, { searched: true });
  };
  store.on(
    "choice",
    () => store.state.choice?.searched || document.activeElement === box || (box.value = ""),
  );
}
