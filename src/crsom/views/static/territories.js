// Each territory, with how well it is predicted and the columns that set it apart.

function territoryList(store) {
  const {
    colours,
    confusion,
    task,
    territories: { anchors, hits, names, owner, traits },
  } = store;

  const { ground } = store.layers[0];

  function tally(at) {
    if (task !== "classes" || !confusion) return counted(hits[at], "row");
    const width = confusion.predicted.length;
    const total = confusion.counts
      .subarray(at * width, (at + 1) * width)
      .reduce((sum, count) => sum + count, 0);
    return total
      ? `${percent(confusion.counts[at * width + at] / total)} of ${whole(total)} right`
      : "no rows to test";
  }

  function entry(at) {
    const units = new Set(indices(store.unitCount).filter((unit) => owner[unit] === at));
    const haunt = store.territories.haunts.find(({ territory }) => territory === at);
    haunt?.units.forEach((inside, unit) => inside && units.add(unit));
    const heart = anchors.find(({ territory }) => territory === at);
    const words = traits[at].map(({ column, level, effect }) =>
      level === null ? `${effect > 0 ? "high" : "low"} ${column}` : `${column} is ${level}`,
    );
    let said = store.image ? "" : words.join(" · ") || "No column stands out";
    if (!owner.includes(at))
      said = `Leads in no unit${haunt ? "; dashes mark where it is likeliest" : ""}`;
    const glyph = ground.styles
      ? colours.glyph(ground.styles[at])
      : heart && colours.glyph([0, 2], colours.scale(ground)(ground.values[heart.unit]).fill);
    return el(
      "button.entry",
      {
        onclick: () =>
          store.chooseUnits(task === "classes" ? `Territory of ${names[at]}` : names[at], units, {
            reveal: true,
          }),
      },
      store.image && heart && picture(store, "plane", heart.unit),
      el(
        "span",
        el("b.clip", glyph, names[at]),
        el("span.tally", tally(at)),
        said && el("span.traits", said),
      ),
    );
  }

  const title = {
    classes: "What marks each class?",
    values: `What marks high and low ${store.target}?`,
    clusters: "What marks each cluster?",
  }[task];
  store.on("theme", () => {
    const list = el("div");
    const hint = "Choose one, click a unit, or drag a lasso on the map.";
    fill(
      byId("territories"),
      el("h2", title),
      el("p.hint", hint),
      list,
      paged(list, indices(names.length), store.image ? 8 : 6, entry),
    );
  });
}
