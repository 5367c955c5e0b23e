// A table of rows. Pointing at one rings it on the map, and clicking selects it.

function listing(store, rows, fields, first, reveal = true) {
  const kind = (field) => (field.levels ? "" : ".number");
  const line = (row) =>
    el(
      "tr",
      {
        onclick: () => store.chooseRows(store.rowName(row), [row], { reveal }),
        onpointerenter: (event) => event.pointerType === "mouse" && store.set({ pointed: { row } }),
        onpointerleave: () => store.set({ pointed: null }),
      },
      el(
        "td",
        el("button", exactly(store.rows.id, row) || "–"),
        store.rows.trained[row] ? el("span.soft", " training") : null,
      ),
      store.image && el("td", picture(store, "values", row)),
      fields.map((field) => el(`td${kind(field)}`, store.colours.tag(field, field.values[row]))),
    );
  const heads = fields.map((field) => el(`th${kind(field)}`, { title: field.name }, field.name));
  const body = el("tbody");
  const table = el(
    "table.listing",
    el("thead", el("tr", el("th", store.rows.id.name), store.image && el("th"), heads)),
    body,
  );
  return [el("div.scroller", table), paged(body, rows, first, line)];
}
