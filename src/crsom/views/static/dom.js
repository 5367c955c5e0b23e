// Building elements and spelling values. A user's text only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);
const indices = (count) => Array.from({ length: count }, (_, i) => i);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const present = (children) => children.flat(2).filter((child) => child || child === 0);

/** el("p.hint", {title: "…", onclick() {}}, ...children); the attributes may be left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const drawn = ["svg", "path", "line", "text"].includes(tag);
  const node = document.createElementNS(
    `http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`,
    tag,
  );
  node.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

function fill(node, ...children) {
  node.hidden = false;
  node.replaceChildren(...present(children));
}

/** Buttons of which one is pressed. */
function segments(node, names, chosen, choose) {
  if (!node.children.length)
    node.append(...names.map((name, i) => el("button", { onclick: () => choose(i) }, name)));
  [...node.children].forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
  return node;
}

/** Appends the first few items to `parent`, and gives a button that brings more. */
function paged(parent, items, first, build) {
  let shown = 0;
  const more = el("button.more", { onclick: () => show(50) });
  const show = (count) => {
    parent.append(...Array.from(items.slice(shown, (shown += count)), build));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
  };
  show(items.length <= first + 2 ? first + 2 : first);
  return more;
}

const numberFormat = (options) => new Intl.NumberFormat("en-GB", options).format;
const whole = numberFormat({ maximumFractionDigits: 0 });
const [roughly, closely] = [3, 6].map((digits) =>
  numberFormat({ maximumSignificantDigits: digits }),
);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0.995 && share < 1) return ">99%";
  return `${share < 0.1 ? +(100 * share).toPrecision(2) : Math.round(100 * share)}%`;
}

function spellDate(seconds) {
  return new Date(seconds * 1000)
    .toISOString()
    .replace(/(T00:00:00)?(\.000)?Z/, "")
    .replace("T", " ");
}

/** A series' value for reading. A `rough` one is a summary, and gets fewer digits. */
function spell(series, value, rough = false) {
  if (Number.isNaN(value)) return "–";
  if (series.levels) return series.levels[value];
  if (series.kind === "share") return percent(value);
  if (series.kind === "date") return spellDate(value).slice(0, rough ? 10 : undefined);
  const size = Math.abs(value);
  if (size >= 1e16 || (size < 1e-5 && size > 0)) return value.toExponential(2);
  if (rough && Math.abs(series.range?.[1] - series.range?.[0]) < size / 10)
    return closely(+value.toPrecision(5));
  if (rough) return roughly(value);
  return size < 1e4 && Number.isInteger(value)
    ? String(value)
    : size < 1e6
      ? closely(value)
      : whole(value);
}

/** A series' value exactly as it is held, for identifiers and downloads. */
function exactly(series, row) {
  const value = series.values[row];
  if (Number.isNaN(value)) return "";
  return series.levels
    ? series.levels[value]
    : series.kind === "date"
      ? spellDate(value)
      : String(value);
}
