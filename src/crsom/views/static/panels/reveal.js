// Brings the selection's panel into view, and takes the reader back when it closes.

import { byId } from "../base/dom.js";

export class Revealer {
  /** @type {{card: Element, top: number} | null} Where the reader was before the page scrolled. */
  #place = null;
  /** @type {Element | null} */
  #opener = null;

  /** @param {HTMLElement} panel */
  constructor(panel) {
    this.panel = panel;
  }

  /** @param {() => void} render Fills the panel. */
  open(render) {
    const { panel } = this;
    const focused = document.activeElement;
    const [fromPanel, fromMap] = [panel, byId("stage")].map((part) => part.contains(focused));
    if (!fromPanel) this.#opener = focused;
    const place = this.#reading();
    render();
    panel.scrollTop = 0;
    // On a narrow screen the panel lies over the foot of the page, and the map must be above it.
    const sheet = getComputedStyle(panel).position === "fixed";
    const { top, bottom } = (sheet ? byId("frame") : panel).getBoundingClientRect();
    const hidden = top < 0 || (sheet && bottom > panel.getBoundingClientRect().top);
    // Scrolling to the map would take the search box from under the reader's fingers.
    if (hidden && !(sheet && focused === byId("search"))) {
      if (!fromPanel) this.#place = sheet && fromMap ? null : place;
      if (sheet) byId("frame").scrollIntoView({ block: "nearest" });
      else byId("overview").scrollIntoView();
    }
    if (!fromMap) panel.focus({ preventScroll: true });
  }

  close() {
    const [place, focused] = [this.#place, this.panel.contains(document.activeElement)];
    this.panel.hidden = true;
    this.#place = null;
    if (place) scrollBy(0, place.card.getBoundingClientRect().top - place.top);
    if (!focused) return;
    const opener = this.#opener;
    const back = opener instanceof HTMLElement && opener.isConnected ? opener : byId("map");
    back.focus({ preventScroll: true });
  }

  /** The first card in view. The panel's height moves the cards, so a scroll offset would not do. */
  #reading() {
    for (const card of document.querySelectorAll(".card:not(#stage, [hidden])")) {
      const { top, bottom } = card.getBoundingClientRect();
      if (card !== this.panel && bottom > 0) return { card, top };
    }
    return null;
  }
}
