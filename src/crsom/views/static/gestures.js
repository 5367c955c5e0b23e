// Working the map by pointer and keyboard: zoom, pan, point, click and lasso.

function gestures(store, map) {
  const [canvas, lasso, { view }, { grid, rows }] = [byId("map"), byId("lasso"), map, store];
  const spot = (event) => [event.offsetX, event.offsetY];
  const lassoing = () => lasso.getAttribute("aria-pressed") === "true";
  let drag = null;
  let scrolledAt = -Infinity;
  let cursor = store.territories.anchors[0].unit;

  function moved() {
    map.fit();
    canvas.classList.toggle("held", view.zoom > 1 || lassoing());
    canvas.classList.toggle("pans", view.zoom > 1 && !lassoing());
    map.redraw();
  }

  function zoom(factor, about = [view.width / 2, view.height / 2]) {
    const [fixed, before] = [view.invert(about), view.zoom];
    view.zoom = clamp(before * factor, 1, 60);
    view.centre = view.centre.map((at, i) => fixed[i] + ((at - fixed[i]) * before) / view.zoom);
    store.set({ pointed: null });
    moved();
  }

  function nearest(candidates, place, [x, y], reach) {
    let [best, least] = [undefined, reach ** 2];
    for (const at of candidates) {
      const gap = (place.x[at] - x) ** 2 + (place.y[at] - y) ** 2;
      if (gap < least) [best, least] = [at, gap];
    }
    return best;
  }
  const unitAt = (point) => nearest(grid.x.keys(), grid, view.invert(point), 0.71);

  function point(at) {
    const dotted = store.state.layer.dots && store.state.frame === null;
    const row = dotted ? nearest(store.visible, rows, view.invert(at), 8 / view.scale) : undefined;
    const unit = unitAt(at);
    store.set({ pointed: row !== undefined ? { row } : unit !== undefined ? { unit } : null });
  }

  function pick(unit, adding) {
    if (unit === undefined) return store.set({ choice: null });
    const units = new Set([...((adding && store.state.choice?.units) || []), unit]);
    store.chooseUnits(units.size > 1 ? counted(units.size, "unit") : `Unit ${unit}`, units, {
      reveal: true,
    });
  }

  function enclose(loop) {
    const [xs, ys] = [0, 1].map((axis) =>
      Float64Array.from(loop, (corner) => view.invert(corner)[axis]),
    );
    // Whether a ray to the left crosses the loop an odd number of times. The sides are filed by
    // band of y, so that a row meets only the few at its own height.
    const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
    const band = (y) => Math.floor((64 * (y - top)) / (bottom - top + 1e-9));
    const bands = indices(64).map(() => []);
    ys.forEach((y, i) => {
      const [first, last] = [y, ys[(i + 1) % ys.length]].map(band).sort((a, b) => a - b);
      for (let at = first; at <= last; at++) bands[at].push(i);
    });
    const within = (x, y) => {
      let odd = false;
      for (const i of bands[band(y)] ?? []) {
        const j = (i + 1) % ys.length;
        if (
          ys[i] > y !== ys[j] > y &&
          x > xs[i] + ((y - ys[i]) * (xs[j] - xs[i])) / (ys[j] - ys[i])
        )
          odd = !odd;
      }
      return odd;
    };
    if (rows)
      return store.set({
        choice: { title: "Lasso", test: (row) => within(rows.x[row], rows.y[row]), reveal: true },
        frame: null,
      });
    const units = new Set(
      indices(store.unitCount).filter((unit) => within(grid.x[unit], grid.y[unit])),
    );
    if (units.size) store.chooseUnits(counted(units.size, "unit"), units, { reveal: true });
  }

  function release() {
    [drag, map.loop] = [null, []];
    map.drawPointer();
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    // With the whole map in view there is nowhere to pan to, so a drag draws the lasso.
    drag = {
      last: spot(event),
      pans: view.zoom > 1 && !event.shiftKey && !lassoing(),
      begun: false,
    };
  };
  canvas.onpointermove = (event) => {
    const here = spot(event);
    if (!drag) return point(here);
    if (!drag.begun && Math.hypot(here[0] - drag.last[0], here[1] - drag.last[1]) < 4) return;
    if (drag.pans) {
      view.centre = view.centre.map((at, i) => at - (here[i] - drag.last[i]) / view.scale);
      moved();
    } else map.loop.push(...(drag.begun ? [here] : [drag.last, here]));
    Object.assign(drag, { last: here, begun: true });
    store.set({ pointed: null });
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.begun) pick(unitAt(spot(event)), event.shiftKey);
    else if (map.loop.length > 2) enclose(map.loop);
    release();
  };
  canvas.onpointercancel = release;
  canvas.onpointerleave = canvas.onblur = () => store.set({ pointed: null });

  addEventListener("scroll", (event) => (scrolledAt = event.timeStamp));
  canvas.addEventListener(
    "wheel",
    (event) => {
      const scrolling = event.deltaY > 0 || event.timeStamp - scrolledAt < 400;
      if (view.zoom === 1 && scrolling && !event.ctrlKey) return; // the reader is moving the page
      event.preventDefault();
      zoom(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -150, 150) / 300), spot(event));
    },
    { passive: false },
  );

  function step(across, down) {
    const column = clamp((cursor % grid.columns) + across, 0, grid.columns - 1);
    const row = clamp(
      Math.floor(cursor / grid.columns) + down,
      0,
      store.unitCount / grid.columns - 1,
    );
    cursor = row * grid.columns + column;
    view.centre = [grid.x[cursor], grid.y[cursor]];
    moved();
    store.set({ pointed: { unit: cursor } });
  }

  const keys = {
    ArrowLeft: () => step(-1, 0),
    ArrowRight: () => step(1, 0),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
    Enter: (event) => pick(cursor, event.shiftKey),
    "+": (byId("zoom-in").onclick = () => zoom(1.6)),
    "-": (byId("zoom-out").onclick = () => zoom(1 / 1.6)),
    0: (byId("zoom-reset").onclick = () => zoom(0)),
  };
  canvas.onkeydown = (event) => {
    const action = keys[{ "=": "+", " ": "Enter" }[event.key] ?? event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action(event);
  };
  addEventListener(
    "keydown",
    (event) => event.key === "Escape" && store.set({ choice: null, pointed: null }),
  );
  lasso.onclick = () => {
    lasso.setAttribute("aria-pressed", !lassoing());
    moved();
  };
  // A row that is found while the map is zoomed in is brought into view.
  store.on("choice", () => {
    if (store.selected.length !== 1 || store.state.choice.units) return;
    view.centre = [rows.x[store.selected[0]], rows.y[store.selected[0]]];
    moved();
  });
}
