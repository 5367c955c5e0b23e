// The notebook widget's front end: the page in a sandboxed frame, which reports its selection.
// A frame that has just opened sends null instead, and is answered with the selection so far.

/**
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 */

/** @param {{model: Model, el: HTMLElement}} widget */
function render({ model, el }) {
  const frame = document.createElement("iframe");
  Object.assign(frame, { name: "crsom-widget", title: "Map", srcdoc: model.get("_page") });
  frame.sandbox.add("allow-scripts", "allow-downloads");
  frame.style.cssText = "width:100%;height:860px;border:0";
  /** @param {MessageEvent} event */
  const hear = ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data === null) {
      frame.contentWindow?.postMessage(model.get("_selected") ?? [], "*");
      return;
    }
    model.set("_selected", data);
    model.save_changes();
  };
  addEventListener("message", hear);
  el.append(frame);
  return () => removeEventListener("message", hear);
}

// biome-ignore lint/style/noDefaultExport: anywidget looks for it
export default { render };
