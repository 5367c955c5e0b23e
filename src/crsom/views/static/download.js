// The selected rows as a CSV file that a spreadsheet opens without running anything.

function csvText(text) {
  const formula = /^\s*[=+\-@]/.test(text) && Number.isNaN(Number(text));
  const safe = formula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function download(store) {
  const { id, facts, unit, trained } = store.rows;
  const own = store.columns.some((column) => column.values === id.values)
    ? store.columns
    : [id, ...store.columns];
  const split = { name: "split", values: trained, levels: [store.role, "training"] };
  const fields = [...own, ...Object.values(facts), { name: "unit", values: unit }, split];
  const taken = new Set();
  const header = fields.map(({ name }) => {
    while (taken.has(name)) name += " (map)";
    taken.add(name);
    return csvText(name);
  });
  const cell = (field, row) => (field.levels ? csvText(exactly(field, row)) : exactly(field, row));
  const lines = store.selected.map((row) => `${fields.map((field) => cell(field, row))}\r\n`);
  // The byte-order mark tells Excel that the file is UTF-8.
  const href = URL.createObjectURL(
    new Blob([`\ufeff${header}\r\n`, ...lines], { type: "text/csv" }),
  );
  el("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
