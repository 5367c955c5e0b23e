// From a series' values to colours and shapes, in the present theme. Colours are [r, g, b].

const mix = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);
const css = (colour, alpha = 1) =>
  `rgb(${colour[0] | 0} ${colour[1] | 0} ${colour[2] | 0} / ${alpha})`;
const fromHex = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

class Colours {
  constructor(palette) {
    this.palette = palette;
    this.shapes = palette.shapes.map((outline) => new Path2D(outline));
    this.refresh();
  }

  /** Follows the style sheet, which knows whether the page is light or dark. */
  refresh() {
    const style = getComputedStyle(byId("stage"));
    [this.paper, this.ink] = [style.backgroundColor, style.color].map((c) =>
      c
        .match(/[\d.]+/g)
        .slice(0, 3)
        .map(Number),
    );
    this.dark = this.paper[0] < 128;
    this.blank = mix(this.paper, this.ink, 0.055);
    this.font = style.fontFamily;
  }

  named(key) {
    return fromHex(this.palette.colours[key][+this.dark]);
  }

  /** A ramp runs from the paper's lightness to the ink's, or outward from it if it is signed. */
  stops(name) {
    const stops = this.palette.ramps[name].map(fromHex);
    if (!this.dark) return stops;
    return name === "signed"
      ? [stops[1].map((v) => v + 25), stops[1], this.named("quiet"), stops[3], this.named("alarm")]
      : stops.reverse();
  }

  /** A function from a value of `series` to its look: {colour, fill, shape}, or null if missing. */
  scale(series) {
    const look = (colour, shape) => ({ colour, fill: css(colour), shape: this.shapes[shape] });
    if (series.levels) {
      const looks = series.styles.map(([colour, shape]) => look(this.named(colour), shape));
      return (value) => (value >= 0 ? looks[value % looks.length] : null);
    }
    const stops = this.stops(series.ramp);
    const looks = indices(128).map((step) => {
      const at = (step / 127.001) * (stops.length - 1);
      return look(mix(stops[Math.floor(at)], stops[Math.floor(at) + 1], at % 1), 0);
    });
    const [low, high] = series.range;
    return (value) =>
      looks[Math.round(127 * clamp((value - low) / (high - low || 1), 0, 1))] ?? null;
  }

  /** Each unit's colour. Under dots the ground is thinned, so that they stand out. */
  ground(series, count, underDots) {
    if (!series) return indices(count).map(() => this.blank);
    const scale = this.scale(series);
    const full = !underDots
      ? 1
      : series.levels
        ? this.dark
          ? 0.27
          : 0.31
        : this.dark
          ? 0.45
          : 0.6;
    return indices(count).map((unit) => {
      const look = scale(series.values[unit]);
      if (!look) return this.blank;
      const strength = series.strength
        ? (0.1 + 0.9 * series.strength[unit]) * (underDots ? 1 : 0.5)
        : 1;
      return mix(this.paper, look.colour, full * strength);
    });
  }

  /** A colour for the style sheet, which follows the theme by itself. */
  either(style) {
    return `light-dark(${this.palette.colours[style[0]].join()})`;
  }

  glyph(style, colour = this.either(style)) {
    const outline = el("path", { d: this.palette.shapes[style[1]], style: `fill:${colour}` });
    return el("svg.glyph", { viewBox: "-1.5 -1.5 3 3", "aria-hidden": true }, outline);
  }

  /** A value in words, after its glyph if it has one. */
  tag(series, value, rough) {
    const marked = series.kind === "category" && !series.plane && value >= 0;
    return [marked && this.glyph(series.styles[value]), spell(series, value, rough)];
  }
}
