// The page's state. Widgets `set` what the reader asked for; the rest follows from that, here and
// nowhere else, and widgets hear of any part of it by `on`.

/** @import { Column, Data, Layer } from "../data/types.js" */
/** @import { Choice, Selection, Split } from "./selection.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Decision } from "./decision.js" */
/** @import { Key } from "./key.js" */
import { byId } from "../base/dom.js";
import { Colours } from "../drawing/colour.js";
import { decide } from "./decision.js";
import { keyOf } from "./key.js";
import { finishedScene, formingScene } from "./scene.js";
import { rowsIn, scoredSplit, selectionOf } from "./selection.js";

/** @typedef {{unit: number, row?: undefined} | {row: number, unit?: undefined}} Target */

/**
 * @typedef {object} Asked
 * @property {Layer} layer
 * @property {Split} split A choice may show other rows for as long as it lasts.
 * @property {Choice | null} choice
 * @property {number | null} frame A place among the snapshots of training, or null for its end.
 * @property {number | null} threshold Null unless the map is of the risk of two classes.
 * @property {Column | undefined} column Whose effect is shown.
 * @property {Target | null} pointed
 * @property {boolean} unnamed Whether the names on the map are hidden.
 * @property {Colours} colours
 */
/** @typedef {{decision: Decision | null, selection: Selection | null, scene: Scene, key: Key}} Derived */
/** @typedef {Readonly<Asked & Derived>} State */

/**
 * `compute`, which is run again only when its arguments change. Its results can then be compared
 * by identity.
 * @template {unknown[]} Inputs
 * @template Result
 * @param {(...inputs: Inputs) => Result} compute
 * @returns {(...inputs: Inputs) => Result}
 */
function remembered(compute) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, at) => input === inputs[at]))
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

export class Store {
  /** @type {{parts: (keyof State)[], listener: (state: State) => void}[]} */
  #listeners = [];
  #rowsIn = remembered(rowsIn);
  #decide = remembered(decide);
  #selectionOf = remembered(selectionOf);
  #finishedScene = remembered(finishedScene);
  #formingScene = remembered(formingScene);
  #keyOf = remembered(keyOf);

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.state = this.#derive({
      layer: data.layers[0],
      split: scoredSplit(data),
      choice: null,
      frame: null,
      threshold: data.risk?.threshold ?? null,
      column: data.leading[0],
      pointed: null,
      unnamed: false,
      colours: new Colours(data.palette, byId("stage")),
    });
  }

  /**
   * Calls `listener` now, and whenever one of these parts of the state changes.
   * @param {(keyof State)[]} parts
   * @param {(state: State) => void} listener
   */
  on(parts, listener) {
    this.#listeners.push({ parts, listener });
    listener(this.state);
  }

  /** @param {Partial<Asked>} changes */
  set(changes) {
    const before = this.state;
    // Layers, splits, choices and thresholds are of the finished map, so asking for one goes back to it.
    const finished = changes.layer || changes.split || changes.choice || "threshold" in changes;
    const column = changes.layer?.column ?? before.column;
    this.state = this.#derive({
      ...before,
      frame: finished ? null : before.frame,
      column,
      ...changes,
    });
    for (const { parts, listener } of this.#listeners)
      if (parts.some((part) => this.state[part] !== before[part])) listener(this.state);
  }

  /**
   * @param {Asked} asked
   * @returns {State}
   */
  #derive(asked) {
    const { data } = this;
    const split = asked.choice?.split ?? asked.split;
    const rows = this.#rowsIn(data, split);
    const decision = this.#decide(data, asked.threshold);
    const selection = this.#selectionOf(asked.choice, rows, decision);
    const scene =
      asked.frame === null
        ? this.#finishedScene(data, asked.layer, split, rows, selection, decision)
        : this.#formingScene(data, asked.frame);
    const key = this.#keyOf(scene.ground, scene.dots?.series, scene.dots?.rows);
    return { ...asked, decision, selection, scene, key };
  }
}
