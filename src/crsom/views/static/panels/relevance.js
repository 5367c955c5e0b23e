// The most relevant columns, as small maps or along a spectrum. Choosing one colours the large map.

/** @import { Column, Data, Layer, Series, Spectrum } from "../data/types.js" */
/** @import { Colours } from "../drawing/colour.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { argmax, clamp } from "../base/numbers.js";
import { percent, shortened } from "../base/words.js";
import { columnLayer, summaryOf } from "../data/load.js";
import { change, changeScale, significant, tick } from "../data/spelling.js";
import { css } from "../drawing/colour.js";
import { freshContext, View } from "../drawing/view.js";
import { alongSpectrum } from "../parts/bands.js";
import { relatedTo } from "../parts/marks.js";

const WIDTH = 190;
const MOST_BORDERED = 12;
const MOST_INTERACTIONS = 4;
// The characters that fit on the two lines under a small map.
const NAME_LENGTH = 30;

/** @param {Store} store */
export function smallMaps(store) {
  const { data } = store;
  const { top } = data.relevance;
  const title = el("h2", "Which columns matter?");
  // A lone column's effect says all that its small map would.
  if (!top.length || (data.ranked.length < 2 && data.reasons)) return;
  // Neighbouring bands have the same map, and a third line of maps is worth its room only if they matter.
  let count = top.length > 8 && top[8] < top[0] / 3 ? 8 : top.length;
  if (data.spectrum) count = Math.min(count, 4);
  const columns = data.leading.slice(0, count);
  const names = shortened(
    columns.map(({ name }) => name),
    NAME_LENGTH,
  );
  // Where no column matters, no bar should be long. A pixel's share is always small.
  const longest = Math.max(top[0], data.task === "clusters" && !data.image ? 0.05 : 0);
  const maps = columns.map((column, rank) => {
    const [layer, canvas] = [columnLayer(data, column), el("canvas", { "aria-hidden": true })];
    const chosen = () => store.state.scene.layer.column === column;
    const share = clamp(top[rank] / longest, 0, 1);
    const button = el(
      "button",
      {
        title: column.name,
        onclick: () => showColumn(store, chosen() ? data.layers[0] : layer),
      },
      canvas,
      el("span.track", el("i.fill", { style: `width:${100 * share}%` })),
      el("span.soft", sizeOf(data, top[rank], top[0])),
      el("span.name", breakable(names[rank]), levelOf(column), relatedTo(column)),
    );
    return { ground: summaryOf(column), canvas, button, chosen };
  });

  const hint = el("p.hint");
  const buttons = el(
    "div.multiples",
    maps.map(({ button }) => button),
  );
  fill(
    byId("relevance"),
    title,
    data.spectrum && bands(store, data.spectrum),
    hint,
    buttons,
    interactions(store),
  );
  // With no effect to stand beside, the small maps stand beside the large one.
  if (data.task === "clusters" && !data.scores) byId("findings").append(byId("relevance"));
  store.on(["scene"], () => {
    for (const { button, chosen } of maps) button.ariaPressed = String(chosen());
  });
  store.on(["colours"], ({ colours }) => {
    hint.textContent = `${colours.dark ? "Brighter" : "Darker"} means higher. The bar is ${measure(data)}.`;
    for (const { ground, canvas } of maps) draw(canvas, data, colours, ground);
  });
}

/**
 * Colours the map, and brings into view what then changes: the effect, or else the map itself.
 * @type {(store: Store, layer: Layer) => void}
 */
function showColumn(store, layer) {
  store.set({ layer });
  byId(layer.column?.effects ? "effect" : "frame").scrollIntoView({ block: "nearest" });
}

/** @param {Store} store */
function interactions(store) {
  const pairs = store.data.reasons?.interactions.slice(0, MOST_INTERACTIONS) ?? [];
  const buttons = pairs.map(({ first, second, strength }) => {
    const onclick = () => {
      store.set({ column: store.data.leading.find(({ name }) => name === first) });
      byId("effect").scrollIntoView({ block: "nearest" });
    };
    return el(
      "button.plain",
      { onclick },
      `${first} × ${second} `,
      el("span.soft", percent(strength)),
    );
  });
  const hint = "Each pair adds this share of the predictions' variation, beyond its two effects.";
  return (
    pairs.length > 0 && [
      el("h3", "Columns that act together"),
      el("div.chips", buttons),
      el("p.hint.below", hint),
    ]
  );
}

/** @param {string} name */
const breakable = (name) => name.split(/(?<=[_.])/).map((part) => [part, el("wbr")]);

/** @param {Column} column */
function levelOf({ summary }) {
  if (!summary) return null;
  return el(
    "span.soft",
    summary.level === undefined ? " (its contribution)" : ` = ${summary.level}`,
  );
}

/** @type {(data: Data, relevance: number, greatest: number) => string} */
const sizeOf = (data, relevance, greatest) =>
  data.task === "clusters"
    ? significant(relevance, 2)
    : change(data, relevance, greatest).replace("+", "");

/** @param {Data} data */
function measure(data) {
  if (data.task === "clusters") return "the share of a column's variation that the map captures";
  const { unit } = changeScale(data);
  return `the mean size of the column's contributions${unit && `, ${unit}`}`;
}

/** @type {(store: Store, spectrum: Spectrum) => Element[]} */
function bands(store, spectrum) {
  const { data } = store;
  const { columns, position, relevance } = spectrum;
  const label = `Relevance from ${data.columns[columns[0]].name} to ${data.columns[columns[columns.length - 1]].name}`;
  const { chart, svg } = alongSpectrum(spectrum, relevance, label, (n, span) =>
    tick(changeScale(data).scale * n, span),
  );
  svg.classList.add("clickable");
  svg.addEventListener("click", (event) => {
    const frame = /** @type {SVGSVGElement} */ (svg).getScreenCTM()?.inverse();
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(frame);
    const nearest = argmax(position.map((band) => -Math.abs(chart.x(band) - x)));
    showColumn(store, columnLayer(data, data.columns[columns[nearest]]));
  });
  const hint = `${label}, over the mean spectrum (dashed). Click a band to colour the map by it.`;
  return [el("p.hint", hint), svg];
}

/** @type {(canvas: HTMLCanvasElement, data: Data, colours: Colours, ground: Series) => void} */
function draw(canvas, { clusters, grid }, colours, ground) {
  const [[left, upper], [right, lower]] = grid.bounds;
  const height = clamp((WIDTH * (lower - upper)) / (right - left), 24, 240);
  const [context, view] = [freshContext(canvas, WIDTH, height), new View(grid).fit(WIDTH, height)];
  view.tiles(context, colours.tints(ground, false), -0.8);
  if (clusters && clusters.listed.length <= MOST_BORDERED)
    view.borders(context, clusters.owner, css(colours.paper, 0.9), 1.5);
}
