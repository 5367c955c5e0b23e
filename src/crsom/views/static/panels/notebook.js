// Tells the notebook widget that frames this page which rows are selected. See views/widget.py.

/** @import { Store } from "../state/store.js" */
import { chooseRows } from "../state/selection.js";

/** @param {Store} store */
export function notebook(store) {
  const { rows } = store.data;
  if (window.name !== "crsom-widget" || !rows) return;
  // The widget may be shown again, and must then keep the selection that Python already has.
  addEventListener("message", ({ source, data }) => {
    if (source === parent && data.length)
      store.set({ choice: chooseRows(rows, store.state.split, data, "Selected earlier") });
  });
  let opened = false;
  // The frame is sandboxed, so it cannot know its parent's origin. It sends only rows' numbers.
  store.on(["selection"], ({ selection }) => {
    parent.postMessage(opened ? (selection?.rows ?? []) : null, "*");
    opened = true;
  });
}
