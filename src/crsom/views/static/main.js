// Starts the page. Imports point down this list, and the linter checks that:
//
//   map/  panels/   widgets, which show the state and change it; they do not know one another
//   parts/          pieces of markup that several widgets show
//   state/          the store, and the scene that says what the map draws, keys and captions
//   drawing/        colours, and drawing on a canvas
//   data/           what Python sent, and sums over it
//   base/           elements, numbers and words

import { byId } from "./base/dom.js";
import { binInBackground } from "./data/contrast.js";
import { load } from "./data/load.js";
import { MapCanvas } from "./map/canvas.js";
import { formation } from "./map/formation.js";
import { keyboard } from "./map/keyboard.js";
import { legend } from "./map/legend.js";
import { pointer } from "./map/pointer.js";
import { search } from "./map/search.js";
import { toolbar } from "./map/toolbar.js";
import { tooltip } from "./map/tooltip.js";
import { scoreboard } from "./panels/accuracy.js";
import { changeList } from "./panels/changes.js";
import { clusterList } from "./panels/clusters.js";
import { confusionTable } from "./panels/confusion.js";
import { effectChart } from "./panels/effect.js";
import { groupScores } from "./panels/groups.js";
import { header } from "./panels/header.js";
import { learningCurve } from "./panels/learning.js";
import { notebook } from "./panels/notebook.js";
import { profileTable } from "./panels/profile.js";
import { smallMaps } from "./panels/relevance.js";
import { selectionPanel } from "./panels/selection.js";
import { survivalCurves } from "./panels/survival.js";
import { suspectList } from "./panels/suspects.js";
import { territoryList } from "./panels/territories.js";
import { thresholdSlider } from "./panels/threshold.js";
import { Store } from "./state/store.js";

const WIDGETS = [
  header,
  toolbar,
  search,
  legend,
  selectionPanel,
  changeList,
  clusterList,
  thresholdSlider,
  territoryList,
  survivalCurves,
  smallMaps,
  effectChart,
  profileTable,
  scoreboard,
  groupScores,
  confusionTable,
  suspectList,
  learningCurve,
  formation,
  notebook,
];
const MAP_WIDGETS = [pointer, keyboard, tooltip];

async function start() {
  const store = new Store(await load(byId("data").textContent));
  for (const widget of WIDGETS) widget(store);
  // The map comes last, since it takes the room that the toolbar and the legend leave.
  const map = new MapCanvas(store);
  for (const widget of MAP_WIDGETS) widget(store, map);
  document.body.dataset.ready = "";
  if (store.data.rows) binInBackground(store.data.compared);
  return { store, map };
}

// The page's one global, for tests and the console.
Object.assign(globalThis, { crsom: start() });
