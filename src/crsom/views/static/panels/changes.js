// The columns in which new rows differ from the training rows. Choosing one colours the map by it.

/** @import { Change } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill, paged } from "../base/dom.js";
import { columnLayer } from "../data/load.js";

const FIRST_CHANGES = 5;

/** @param {Store} store */
export function changeList(store) {
  const { data } = store;
  if (!data.changes.length) return;

  /** @param {Change} change */
  function entry({ name, reason, broken }) {
    const column = data.ranked.find((own) => own.name === name && own.kind !== "text");
    const words = el(
      "span",
      el("b", name),
      broken && el("span.broken", "unfit to predict from"),
      el("span.traits", `It ${reason}.`),
    );
    if (!column) return el("div.entry", words);
    const onclick = () => {
      store.set({ layer: columnLayer(data, column) });
      byId("frame").scrollIntoView({ block: "nearest" });
    };
    return el("button.entry", { onclick }, words);
  }

  const hint =
    "Since training; those that matter most to the model come first. Choose one to map it.";
  const list = el("div");
  const more = paged(list, data.changes, FIRST_CHANGES, entry);
  fill(byId("changes"), el("h2", "Which columns have changed?"), el("p.hint", hint), list, more);
}
