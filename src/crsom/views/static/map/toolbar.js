// The map's controls: what to colour by, which rows to show, the names and the theme.

/** @import { Layer } from "../data/types.js" */
/** @import { Split } from "../state/selection.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, segments } from "../base/dom.js";
import { capitalised } from "../base/words.js";
import { columnLayer } from "../data/load.js";
import { Colours } from "../drawing/colour.js";

/** @type {Split[]} */
const SPLITS = ["own", "training", "both"];

/** @param {Store} store */
export function toolbar(store) {
  layerMenu(store);
  splitButtons(store);
  themeButton(store);
  byId("unnamed").onclick = () => store.set({ unnamed: !store.state.unnamed });
  store.on(["unnamed"], ({ unnamed }) => {
    byId("unnamed").ariaPressed = String(unnamed);
  });
}

/** @param {Store} store */
function layerMenu(store) {
  const { data } = store;
  /** @type {Layer[]} */
  const layers = [...data.layers];
  if (data.image) {
    const caption = "Each unit shows the mean picture of the rows on and near it.";
    layers.splice(1, 0, { ...layers[0], name: "Pictures", dots: null, pictures: true, caption });
  }
  const unread = data.columns.filter((column) => !column.used && column.kind !== "text");
  const columns = [
    ...data.ranked.filter((column) => column.kind !== "text" || column.summary),
    ...unread,
  ];
  /** @param {{name: string}[]} items */
  const options = (items) => items.map(({ name }) => el("option", name));
  const menu = byId("layer", HTMLSelectElement);
  menu.append(
    ...options(layers),
    el("optgroup", { label: "Columns, most relevant first" }, options(columns)),
  );
  menu.onchange = () => {
    const at = menu.selectedIndex;
    store.set({ layer: layers[at] ?? columnLayer(data, columns[at - layers.length]) });
  };
  store.on(["scene"], ({ scene: { layer } }) => {
    const at = layer.column ? layers.length + columns.indexOf(layer.column) : layers.indexOf(layer);
    // Setting it on every frame of the formation would disturb an open menu.
    if (menu.selectedIndex !== at) menu.selectedIndex = at;
  });
}

/** @param {Store} store */
function splitButtons(store) {
  const { role, rows } = store.data;
  const press = segments(byId("split"), [capitalised(role), "Training", "Both"], (at) => {
    const { choice } = store.state;
    store.set({ split: SPLITS[at], choice: choice && { ...choice, split: undefined } });
  });
  byId("split").hidden = !rows?.totals[1];
  store.on(["scene"], ({ scene }) => press(SPLITS.indexOf(scene.split)));
}

/** @param {Store} store */
function themeButton(store) {
  const follow = () => store.set({ colours: new Colours(store.data.palette, byId("stage")) });
  byId("theme").onclick = () => {
    document.documentElement.style.colorScheme = store.state.colours.dark ? "light" : "dark";
    follow();
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = follow;
}
