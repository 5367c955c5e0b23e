// Rows by what they are and what the map takes them for. Choosing a cell selects its rows.

const MOST_MATRIX_CLASSES = 40;

function confusionTable(store) {
  if (!store.confusion) return;
  const {
    task,
    confusion: { actual, predicted, counts },
  } = store;
  const width = predicted.length;
  const split = (cell) => [Math.floor(cell / width), cell % width];
  const totals = actual.map((_, row) =>
    counts.subarray(row * width, (row + 1) * width).reduce((sum, count) => sum + count, 0),
  );
  const mistaken = (cell) => task === "classes" && split(cell)[0] !== split(cell)[1];
  const describe = (cell) =>
    `${actual[split(cell)[0]]} ${{ classes: "taken for", values: "predicted as", clusters: "in" }[task]} ${predicted[split(cell)[1]]}`;
  const choose = (cell) =>
    store.rows &&
    store.set({
      split: 0,
      frame: null,
      choice: { title: describe(cell), test: (row) => store.rows.cell[row] === cell },
    });

  function matrix() {
    const dense = width > 14;
    const turned = predicted.some((name) => name.length > (dense ? 2 : 48 / width));
    const first = counts.findIndex((count) => count);
    const cells = Array.from(counts, (count, cell) => {
      const share = count / totals[split(cell)[0]] || 0;
      const weight = count && 0.06 + 0.94 * share ** (mistaken(cell) ? 0.5 : 0.8);
      const label = `${describe(cell)}: ${counted(count, "row")}`;
      return el(
        `button.${weight > 0.6 ? "strong" : ""}`,
        {
          style: `--tone:var(--${mistaken(cell) ? "alarm" : "accent"});--weight:${100 * weight}%`,
          title: label,
          "aria-label": label,
          "data-cell": cell,
          tabindex: cell === first ? 0 : -1,
          disabled: count ? undefined : "",
          onclick: () => choose(cell),
        },
        count > 0 &&
          (!dense || (mistaken(cell) && count < 100)) &&
          (count < 1e4 ? String(count) : `${whole(count / 1e3)}k`),
      );
    });
    // The table is one stop for the Tab key, and the arrows move within it.
    const onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
      if (!step) return;
      event.preventDefault();
      let next = cells.indexOf(event.target) + step;
      while (cells[next]?.disabled) next += step;
      cells[next]?.focus();
    };
    const style = `grid-template-columns:max-content repeat(${width},minmax(11px,${width < 6 ? 84 : 44}px));--aspect:${width < 6 ? 2 : dense ? 1 : 1.25}`;
    return el(
      "div.scroller",
      el(
        `div.matrix.${dense ? "dense" : ""}`,
        { style, onkeydown },
        el("span"),
        el(
          "span.axis",
          { style: `grid-column:span ${width}` },
          task === "clusters" ? "" : "predicted",
        ),
        el("span.axis.down", "actual"),
        predicted.map((name) =>
          el(`span.across.clip.${turned ? "turned" : ""}`, { title: name }, name),
        ),
        actual.map((name, row) => [
          el("span.down.clip", { title: name }, name),
          ...cells.slice(row * width, (row + 1) * width),
        ]),
      ),
    );
  }

  const worst = indices(counts.length)
    .filter((cell) => counts[cell] && mistaken(cell))
    .sort((a, b) => counts[b] - counts[a]);
  const entry = (cell) =>
    el(
      "button.entry",
      { onclick: () => choose(cell) },
      el(
        "span",
        el("span.clip", describe(cell)),
        el("span.tally", `${whole(counts[cell])} of ${whole(totals[split(cell)[0]])}`),
      ),
    );
  const fits = Math.max(width, actual.length) <= MOST_MATRIX_CLASSES;
  const title = {
    classes: "Which classes get confused?",
    values: "How close are the predictions?",
    clusters: "How do the clusters match the labels?",
  }[task];
  const source = store.role === "training" && task !== "clusters" ? "cross-validated" : store.role;
  const none = task === "classes" && !worst.length ? "None, in these rows. " : "";
  const hint = `${none}Counts of ${source} rows, by ${store.target}.${store.rows ? " Choose a cell to find its rows on the map." : ""}`;
  const commonest = width > 3 &&
    worst.length > 0 && [
      el("h3", "The commonest mistakes"),
      worst.slice(0, fits ? 4 : 12).map(entry),
    ];
  fill(byId("confusion"), el("h2", title), el("p.hint", hint), fits && matrix(), commonest);
}
