// The rows whose labels look most wrong or, without labels, those least like the training rows.

function suspectList(store) {
  if (!store.rows) return;
  const {
    facts: { label, suggested, suspicion, novelty, predicted, cluster },
    suspects,
  } = store.rows;
  let [rows, fields] = [suspects.rows, [label, suggested, suspicion]];
  let hint = rows.length
    ? `A model that never saw them strongly disagrees with ${counted(suspects.count, "label")}${suspects.count > rows.length ? `; here are the first ${rows.length}` : ""}. Each may be a slip, or just a hard case.`
    : store.atChance
      ? "The map is at chance, so it cannot judge any label."
      : "No label looks wrong.";
  if (!suspicion) {
    const novel = store.visible
      .filter((row) => novelty.values[row] > 1)
      .sort((a, b) => novelty.values[b] - novelty.values[a]);
    [rows, fields] = [novel, [predicted ?? cluster, novelty]];
    hint = novel.length
      ? "These lie farthest from the map. One training row in twenty scores above 1."
      : "None lies unusually far from the map.";
  }
  store.on("theme", () => {
    const all =
      rows.length > 1 &&
      el(
        "button.plain",
        {
          onclick: () =>
            store.chooseRows(suspicion ? "Suspect labels" : "Novel rows", rows, { reveal: true }),
        },
        "Select all",
      );
    const heading = el("div.heading", el("h2", "Which rows deserve a second look?"), all);
    fill(
      byId("suspects"),
      heading,
      el("p.hint", hint),
      rows.length > 0 && listing(store, rows, fields, 8, false),
    );
  });
}
