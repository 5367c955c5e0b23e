// The selected rows: what they are made of, what sets them apart, and the rows themselves.

function selection(store) {
  const { colours, rows, territories, units } = store;
  const panel = byId("selection");

  function makeup(names, styles, counts) {
    const order = indices(names.length)
      .filter((at) => counts[at])
      .sort((a, b) => counts[b] - counts[a]);
    const key = (at) =>
      el(
        "span.clip",
        colours.glyph(styles[at]),
        names[at],
        el("span.soft", ` ${whole(counts[at])}`),
      );
    return (
      order.length > 0 && [
        el(
          "div.makeup",
          order.map((at) =>
            el("i", { style: `flex:${counts[at]};background:${colours.either(styles[at])}` }),
          ),
        ),
        el(
          "p.keys",
          order.slice(0, 6).map(key),
          order.length > 6 && el("span.soft", `and ${order.length - 6} more`),
        ),
      ]
    );
  }

  function summary() {
    const series = rows.facts.label ?? rows.facts.predicted ?? rows.facts.cluster;
    if (!series.levels) {
      const [own, rest] = [store.selected, store.others].map((group) =>
        spell(series, median(series, group), true),
      );
      return el(
        "p",
        `Median ${series.name}: `,
        el("b", own),
        el("span.soft", ` against ${rest} for the rest`),
      );
    }
    const counts = series.levels.map(() => 0);
    for (const row of store.selected) if (series.values[row] >= 0) counts[series.values[row]]++;
    return makeup(series.levels, series.styles, counts);
  }

  function difference({ column, effect, level, shares }, others) {
    const by = (average) =>
      [store.selected, others].map((group) => spell(column, average(column, group), true));
    let [name, [own, rest]] = shares
      ? [`${column.name}: ${column.levels[level]}`, shares.map(percent)]
      : [column.name, by(median)];
    if (!shares && own === rest) [name, [own, rest]] = [`${name} (mean)`, by(mean)];
    const bar = el("i", {
      style: `left:${50 + Math.min(effect, 0) * 50}%;width:${Math.abs(effect) * 50}%`,
    });
    return el(
      "div.difference",
      el("span.clip", { title: name }, name),
      el("span.track", { role: "img", "aria-label": effect > 0 ? "higher" : "lower" }, bar),
      el("span.clip", el("b", own), el("span.soft", ` vs ${rest}`)),
    );
  }

  function differences() {
    const rival = rivalOf(store, store.selected);
    const names = [
      "Against the rest",
      rival >= 0 && `Against nearest territory: ${territories.names[rival]}`,
    ];
    const [tabs, list] = [el("div.segments"), el("div")];
    const show = (tab) => {
      const others = tab
        ? store.others.filter((row) => territories.owner[rows.unit[row]] === rival)
        : store.others;
      const found = contrast(store.ranked, store.selected, others)
        .slice(0, 6)
        .filter(({ effect }) => Math.abs(effect) > 0.05);
      const hint = found.length
        ? "Medians or shares. A bar to the right means higher in the selection."
        : "No rows that differ are left to compare with.";
      fill(
        list,
        found.map((entry) => difference(entry, others)),
        el("p.hint", hint),
      );
      segments(tabs, present(names), tab, show);
    };
    show(0);
    return [tabs, list];
  }

  function ofRows() {
    const { suggested, suspicion, ...facts } = rows.facts;
    const columns = store.image ? [] : leadingColumns(store, 40);
    const lone =
      store.image && store.selected.length === 1 && picture(store, "values", store.selected[0]);
    return [
      lone,
      summary(),
      differences(),
      listing(store, store.selected, [...Object.values(facts), ...columns], 6),
    ];
  }

  /** Units with no rows to list: their own description, and their counts by class. */
  function ofUnits(chosen) {
    const counts = units.classes.map((_, at) =>
      chosen.reduce((sum, unit) => sum + units.classHits[unit * units.classes.length + at], 0),
    );
    return [
      !rows && makeup(units.classes, units.styles, counts),
      chosen.length === 1 && describeUnit(store, chosen[0]),
    ];
  }

  store.on("choice split theme", () => {
    const { choice } = store.state;
    const focused = panel.contains(document.activeElement);
    panel.hidden = true;
    if (!choice) return focused && byId("map").focus();
    const chosen = [...(choice.units ?? [])];
    const count = counted(
      rows ? store.selected.length : chosen.reduce((sum, unit) => sum + units.hits[unit], 0),
      "row",
    );
    const clear = el(
      "button.plain",
      { id: "clear", onclick: () => store.set({ choice: null }) },
      "Clear",
    );
    const save =
      store.selected.length > 0 &&
      el("button.plain", { id: "download", onclick: () => download(store) }, "Download CSV");
    const heading = el(
      "div.heading",
      el("h2", choice.title, el("span.soft", ` · ${count}`)),
      save,
      clear,
    );
    fill(panel, heading, store.selected.length ? ofRows() : ofUnits(chosen));
    byId("announcer").textContent = `${choice.title}: ${count} selected`;
    if (focused) clear.focus();
    // Beside the map, the panel comes into view. Below it, the map is what the reader needs to see.
    const beside = getComputedStyle(byId("stage")).position === "sticky";
    if (!beside && !choice.searched) byId("frame").scrollIntoView({ block: "nearest" });
    else if (choice.reveal && panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
  });
}
