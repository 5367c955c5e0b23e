// Each of many classes, with how well it is predicted and the columns that set it apart.

/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { indices, sum } from "../base/numbers.js";
import { counted, percent, whole } from "../base/words.js";
import { picture } from "../drawing/pictures.js";
import { glyph, nothingApart } from "../parts/marks.js";
import { chooseTerritory } from "../state/selection.js";

/** @param {Store} store */
export function territoryList(store) {
  const { data } = store;
  const { confusion, palette } = data;
  const { enriched, centres, hits, names, owner, styles, traits } = data.territories;
  if (!traits || data.atChance) return;

  /** @param {number} at */
  function score(at) {
    if (!confusion) return counted(hits[at], "row");
    const width = confusion.predicted.length;
    const counts = confusion.counts.subarray(at * width, (at + 1) * width);
    const total = sum(counts);
    return total ? `${percent(counts[at] / total)} of ${whole(total)} right` : "no rows to test";
  }

  /** @param {number} at */
  function marks(at) {
    if (!owner.includes(at)) {
      const dashed = enriched.some(({ territory }) => territory === at);
      return `Leads in no unit${dashed ? "; dashes mark where it is likeliest" : ""}`;
    }
    return data.image ? "" : traits?.[at].join(" · ") || nothingApart(data);
  }

  /** @param {number} at */
  function entry(at) {
    const said = marks(at);
    return el(
      "button.entry",
      { onclick: () => store.set({ choice: chooseTerritory(data, at) }) },
      at in centres && picture(data, store.state.colours, "plane", centres[at]),
      el(
        "span",
        el("b", glyph(palette, styles[at]), names[at]),
        el("span.tally", score(at)),
        said && el("span.traits", said),
      ),
    );
  }

  const hint = "Choose one to find its territory on the map.";
  store.on(["colours"], () => {
    const list = el("div");
    const more = paged(list, indices(names.length), data.image ? 8 : 6, entry);
    fill(byId("territories"), el("h2", "What marks each class?"), el("p.hint", hint), list, more);
  });
}
