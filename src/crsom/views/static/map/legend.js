// The key beside the map, and the sentence that says what is drawn.

/** @import { Categorical, Field } from "../data/types.js" */
/** @import { Decision } from "../state/decision.js" */
/** @import { Store } from "../state/store.js" */
import { byId, el, fill } from "../base/dom.js";
import { indices } from "../base/numbers.js";
import { exactPercent, whole } from "../base/words.js";
import { OTHER_LEVELS } from "../data/load.js";
import { css, HOLLOW } from "../drawing/colour.js";
import { glyph, shape, shortNames } from "../parts/marks.js";
import { valuesUnder } from "../state/decision.js";

/** @param {Decision} decision */
function borderName({ threshold, units }) {
  const name = `threshold ${exactPercent(threshold)}`;
  if (units.includes(0) && units.includes(1)) return name;
  return `${name}: ${units[0] ? "every" : "no"} unit reaches it`;
}

/** @param {Store} store */
export function legend(store) {
  const { palette } = store.data;

  /** @type {(series: Field & Categorical, ofRows: boolean) => (HTMLElement | false)[]} */
  function levelKeys(series, ofRows) {
    const { name, levels, styles } = series;
    /** @param {number} level */
    const entry = (level) => {
      const title = levels[level];
      /** @type {(row: number, decision: Decision | null) => boolean} */
      const rows = (row, decision) => valuesUnder(series, decision)[row] === level;
      const onclick = () => store.set({ choice: { title: `${name}: ${title}`, rows } });
      const words = [glyph(palette, styles[level]), shortNames(levels)[level]];
      return ofRows ? el("button", { title, onclick }, words) : el("span", { title }, words);
    };
    const keyed = indices(levels.length).filter((level) => styles[level] !== OTHER_LEVELS);
    const others = levels.length - keyed.length;
    return [
      el("div.levels", keyed.map(entry)),
      others > 0 && el("span", glyph(palette, OTHER_LEVELS), `and ${whole(others)} more`),
    ];
  }

  store.on(["key", "scene", "colours"], ({ key, scene, decision, colours }) => {
    const { series, ramp, ends } = key;
    const bordered = decision && scene.borders.some(({ kind }) => kind === "threshold");
    /** @param {string} name */
    const bar = (name) => {
      const stops = colours.stops(name).map((stop) => css(stop));
      return el("i", { style: `background:linear-gradient(90deg,${stops})` });
    };
    fill(
      byId("legend"),
      series?.levels && levelKeys(series, key.ofRows),
      ramp &&
        !ramp.levels &&
        el(
          "span.scale",
          el("span", ramp.name),
          el("span.ramp", bar(ramp.ramp), el("span", ends[0]), el("span", ends[1])),
        ),
      bordered && el("span", el("i.stroke"), borderName(decision)),
      key.emptyDots && el("span", shape(HOLLOW, colours.missing.fill), "missing"),
      key.emptyTiles &&
        el("span", el("i.tile", { style: `background:${css(colours.blank)}` }), "no value nearby"),
    );
  });
  store.on(["scene"], ({ scene }) => fill(byId("caption"), scene.caption));
}
