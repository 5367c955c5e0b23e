// Starts the page. This file comes last; the others only declare things.

const ready = unpack(byId("data").textContent).then((data) => {
  const store = new Store(data);
  for (const widget of [
    toolbar,
    search,
    legend,
    selection,
    territoryList,
    smallMaps,
    confusionTable,
    suspectList,
    formation,
  ])
    widget(store);
  const map = new MapWidget(store);
  gestures(store, map);
  tooltip(store, map);
  document.body.dataset.ready = "";
  // Columns are binned while the reader takes in the map, so that the first selection is quick.
  const waiting = store.rows ? [...store.ranked] : [];
  (function prepare() {
    for (const until = performance.now() + 10; waiting.length && performance.now() < until;)
      bins(waiting.pop());
    if (waiting.length) setTimeout(prepare);
  })();
  return { store, map };
});
