// A player that takes the map back through its training.

/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";

const SECONDS_OF_PLAY = 7;

/** @param {Store} store */
export function formation(store) {
  const end = store.data.frames.length - 1;
  if (end < 1) return;
  const slider = el("input", {
    type: "range",
    max: end,
    step: 0.05,
    "aria-label": "Moment in training",
  });
  const button = el("button.plain", { id: "play", title: "Watch the map form" }, "Play");
  /** @type {number | null} The animation frame that is awaited, while the map plays. */
  let request = null;
  /** @param {number} frame */
  const go = (frame) => store.set({ frame: frame < end ? frame : null });

  function pause() {
    if (request !== null) cancelAnimationFrame(request);
    request = null;
    button.textContent = "Play";
  }

  function play() {
    const [from, began] = [store.state.frame ?? 0, performance.now()];
    const tick = () => {
      request = requestAnimationFrame(tick);
      go(from + (end * (performance.now() - began)) / 1000 / SECONDS_OF_PLAY);
    };
    button.textContent = "Pause";
    byId("frame").scrollIntoView({ block: "nearest" });
    tick();
  }

  button.onclick = () => (request === null ? play() : pause());
  slider.oninput = () => {
    pause();
    go(slider.valueAsNumber);
  };
  store.on(["frame"], ({ frame }) => {
    if (frame === null) pause();
    slider.valueAsNumber = frame ?? end;
  });
  fill(byId("formation"), button, slider);
}
