// Working the map by mouse and touch: point, select, lasso, pan and zoom.

/** @import { Point } from "../drawing/view.js" */
/** @import { Store } from "../state/store.js" */
/** @import { MapCanvas } from "./canvas.js" */
import { byId } from "../base/dom.js";
import { clamp, sum } from "../base/numbers.js";
import { meets } from "../drawing/labels.js";
import { enclose, pick, pickNamed, targetAt } from "./picking.js";

/** In pixels: how near a dot is near enough, and how far a press may slip and still be a click. */
const MOUSE = { reach: 8, slip: 4 };
const FINGER = { reach: 16, slip: 10 };
export const ZOOM_STEP = 1.6;

/** @param {PointerEvent} event */
const deviceOf = (event) => (event.pointerType === "touch" ? FINGER : MOUSE);

/** @type {(one: Point, other: Point) => number} */
const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

/**
 * The middle of some pointers, and their distance from it.
 * @param {Map<number, Point>} pointers
 */
function grip(pointers) {
  const points = [...pointers.values()];
  const middle = [0, 1].map((axis) => sum(points.map((point) => point[axis])) / points.length);
  return { middle, span: sum(points.map((point) => distance(point, middle))) };
}

/** @type {(store: Store, map: MapCanvas) => void} */
export function pointer(store, map) {
  const { element, view } = map;
  const lassoButton = byId("lasso");
  /** @type {Map<number, Point>} Where each pointer that is down was last seen. */
  const pressed = new Map();
  /** @type {"click" | "lasso" | "move"} What the present press has turned out to be. */
  let gesture = "click";

  /** @param {MouseEvent} event */
  function pixelOf(event) {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** @param {PointerEvent} event */
  const under = (event) => targetAt(store, view, pixelOf(event), deviceOf(event).reach);

  /** @param {PointerEvent} event */
  const nameUnder = (event) => map.labels.find((plate) => meets(plate, pixelOf(event)));

  /**
   * With the whole map in view a mouse has nowhere to pan to, so it draws the lasso.
   * @param {PointerEvent} event
   */
  const lassoes = (event) =>
    element.classList.contains("lassoing") ||
    event.shiftKey ||
    (view.zoom === 1 && deviceOf(event) === MOUSE);

  /** @param {PointerEvent} event */
  function release(event) {
    pressed.delete(event.pointerId);
    map.loop = [];
    map.drawPointer();
  }

  element.onpointerdown = (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, pixelOf(event));
    gesture = pressed.size > 1 ? "move" : "click";
    map.loop = [];
  };
  element.onpointermove = (event) => {
    const [last, here] = [pressed.get(event.pointerId), pixelOf(event)];
    if (!last) {
      const isNamed = element.classList.toggle("naming", Boolean(nameUnder(event)));
      store.set({ pointed: isNamed ? null : under(event) });
      return;
    }
    if (gesture === "click") {
      if (distance(last, here) < deviceOf(event).slip) return;
      gesture = lassoes(event) ? "lasso" : "move";
      if (gesture === "lasso") map.loop.push(last);
    }
    const before = grip(pressed);
    const after = grip(pressed.set(event.pointerId, here));
    if (gesture === "lasso") map.loop.push(here);
    else map.move(before.span ? after.span / before.span : 1, before.middle, after.middle);
    store.set({ pointed: null });
    map.drawPointer();
  };
  element.onpointerup = (event) => {
    if (!pressed.has(event.pointerId)) return;
    const loop = map.loop.map((pixel) => view.invert(pixel));
    const name = gesture === "click" && nameUnder(event);
    if (name) pickNamed(store, name);
    else if (gesture === "click") pick(store, under(event), event.shiftKey);
    else if (loop.length > 2) enclose(store, loop);
    release(event);
  };
  element.onpointercancel = release;
  element.onpointerleave = () => store.set({ pointed: null });

  // One finger may scroll the page, but a browser must not take two for a scroll in mid-pinch.
  element.addEventListener(
    "touchmove",
    (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(),
    { passive: false },
  );
  // A tap may open the selection under the finger, where the click that follows would press a button.
  element.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  // The map stays under the pointer as the page scrolls, so the plain wheel belongs to the page.
  // A pinch on a trackpad arrives as Ctrl and the wheel, in far smaller steps than a mouse's.
  element.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      store.set({ pointed: null });
      map.move(clamp(Math.exp(-event.deltaY / 60), 1 / ZOOM_STEP, ZOOM_STEP), pixelOf(event));
    },
    { passive: false },
  );

  byId("zoom-in").onclick = () => map.move(ZOOM_STEP);
  byId("zoom-out").onclick = () => map.move(1 / ZOOM_STEP);
  byId("zoom-reset").onclick = () => map.move(0);
  lassoButton.onclick = () => {
    lassoButton.ariaPressed = String(element.classList.toggle("lassoing"));
  };
}
