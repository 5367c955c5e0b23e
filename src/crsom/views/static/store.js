// The page's data and state. Widgets change the state only through `set`, and hear of it by `on`.

class Store {
  #listeners = [];

  constructor(data) {
    Object.assign(this, data);
    this.colours = new Colours(data.palette);
    this.unitCount = data.grid.x.length;
    /** The columns that the model reads, the most relevant first. */
    this.ranked = data.relevance.order.map((at) => data.columns[at]);
    this.state = {
      layer: data.layers[0],
      split: 0, // the rows in question, the training rows, or both
      choice: null, // {title, test(row)?, units?: Set}
      frame: null, // a place among the snapshots, while they play
      pointed: null, // {row} or {unit}
      theme: null,
    };
    this.#filter();
  }

  on(keys, listener) {
    this.#listeners.push([keys.split(" "), listener]);
    listener();
  }

  set(changes) {
    Object.assign(this.state, changes);
    if ("theme" in changes) this.colours.refresh();
    if ("split" in changes || "choice" in changes) this.#filter();
    for (const [keys, listener] of this.#listeners)
      if (keys.some((key) => key in changes)) listener();
  }

  /** Selects the rows on some units. */
  chooseUnits(title, units, extra = {}) {
    const mask = Uint8Array.from(indices(this.unitCount), (unit) => units.has(unit));
    this.set({
      choice: { title, units, test: (row) => mask[this.rows.unit[row]], ...extra },
      frame: null,
    });
  }

  /** Selects these very rows, and shows the training rows too if some are among them. */
  chooseRows(title, rows, extra = {}) {
    const wanted = new Set(rows);
    const hidden = rows.some((row) => !this.#shows(row));
    const choice = { title, test: (row) => wanted.has(row), ...extra };
    this.set({ choice, frame: null, ...(hidden && { split: 2 }) });
  }

  rowName(row) {
    const id = this.rows.id;
    return id.kind === "number" ? `${id.name} ${exactly(id, row)}` : exactly(id, row);
  }

  splitName(row) {
    return this.rows.trained[row] ? "training" : this.role;
  }

  columnLayer(column) {
    const caption = `Each unit shows the typical ${column.name} of the rows on and near it.`;
    const dots = column.values ? column : null;
    return {
      name: column.name,
      column,
      ground: { ...column, values: column.plane },
      dots,
      caption,
    };
  }

  #shows(row) {
    return this.state.split === 2 || this.rows.trained[row] === this.state.split;
  }

  /** Sorts the rows that are shown into `selected` and `others`. */
  #filter() {
    const test = this.state.choice?.test;
    [this.visible, this.selected, this.others] = [[], [], []];
    for (let row = 0; row < (this.rows?.x.length ?? 0); row++) {
      if (!this.#shows(row)) continue;
      this.visible.push(row);
      (test?.(row) ? this.selected : this.others).push(row);
    }
  }
}
