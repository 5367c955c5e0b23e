// The header's link to the notes, and its height, which the map leaves room for on the first screen.

import { byId, el } from "../base/dom.js";
import { counted } from "../base/words.js";

export function header() {
  const count = byId("notes").childElementCount;
  const onclick = () => byId("about").scrollIntoView();
  if (count)
    byId("title").append(
      " · ",
      el("button.link", { onclick }, `${counted(count, "note")} on the data`),
    );
  const measure = () =>
    document.body.style.setProperty("--header", `${byId("overview").offsetTop}px`);
  measure();
  addEventListener("resize", measure);
}
