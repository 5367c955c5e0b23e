// What is pointed at: a row with its cells, or a unit with its typical values.

/** @import { Store } from "../state/store.js" */
/** @import { MapCanvas } from "./canvas.js" */
import { byId, el, fill } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { exactly, rowName, splitName } from "../data/spelling.js";
import { picture } from "../drawing/pictures.js";
import {
  columnsInOrder,
  describeUnits,
  factsOf,
  leftOut,
  prediction,
  rowValues,
} from "../parts/describe.js";
import { pairs } from "../parts/marks.js";

// As many lines as leave the tooltip shorter than the map.
const MOST_FACTS = 6;
const ROW_COLUMNS = 10;
const UNIT_COLUMNS = 6;

/** @type {(store: Store, map: MapCanvas) => void} */
export function tooltip(store, map) {
  const [{ data }, { view }, box] = [store, map, byId("tooltip")];

  /** @param {number} row */
  function ofRow(row) {
    const { colours, decision, scene } = store.state;
    if (!data.rows) return null;
    const all = columnsInOrder(data, scene.layer.column);
    // Free text, such as a name, says who the row is.
    const name = all.find((column) => column.kind === "text" && exactly(column, row));
    const columns = all.filter((column) => column !== name);
    // Predictions are the finished map's, so a snapshot has only what colours its dots.
    const facts = factsOf(data, decision).filter(
      (fact) => !scene.moment || fact.values === scene.dots?.series?.values,
    );
    return [
      el("b.clip", rowName(data.rows, row), el("span.soft", ` · ${splitName(data, row)}`)),
      name && el("p.clip", exactly(name, row)),
      picture(data, colours, "values", row),
      rowValues(data, facts.slice(0, MOST_FACTS), row),
      rowValues(data, columns.slice(0, ROW_COLUMNS), row),
      leftOut(columns.length - ROW_COLUMNS, "; select the row to see all"),
    ];
  }

  /** @param {number} unit */
  function ofUnit(unit) {
    const { colours, scene } = store.state;
    const title = el("b", `Unit ${unit}`);
    // Of a snapshot's units the page knows nothing but their colours.
    if (scene.moment)
      return [title, pairs([scene.ground && prediction(data, scene.ground, [unit])])];
    return [
      title,
      picture(data, colours, "plane", unit),
      describeUnits(data, store.state, [unit], UNIT_COLUMNS),
      scene.dots && el("p.omitted.for-keyboard", "Shift and an arrow: row by row"),
    ];
  }

  store.on(["pointed", "scene", "colours"], ({ pointed }) => {
    const pixel = pointed && map.pixelOf(pointed);
    box.hidden = true;
    if (!pixel) return;
    fill(box, pointed.row === undefined ? ofUnit(pointed.unit) : ofRow(pointed.row));
    const [x, y] = pixel;
    const gap = pointed.row === undefined ? Math.min(view.scale / 2, 60) + 8 : 16;
    const left = x > view.width / 2 ? x - gap - box.offsetWidth : x + gap;
    box.style.left = `${clamp(left, 0, view.width - box.offsetWidth)}px`;
    box.style.top = `${Math.max(Math.min(y - box.offsetHeight / 2, view.height - box.offsetHeight), 0)}px`;
  });
}
