// Counts, shares and names, for reading. Numbers follow the rules of wording.py, and a test compares
// the two.

// Numbers that all lie in this range may be years.
const YEARS = [1500, 2200];

export const whole = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 }).format;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(names: string[], type?: "conjunction" | "disjunction") => string} */
export const listed = (names, type = "conjunction") =>
  new Intl.ListFormat("en-GB", { type }).format(names);

/** @param {string} text */
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/**
 * A number to some decimals. As in Python, a tie goes to the even digit, and 0 has no sign.
 * @type {(value: number, decimals: number) => string}
 */
export function fixed(value, decimals) {
  const isTie = /[02468]\.?50{29}$/.test(value.toFixed(decimals + 30));
  const text = (isTie ? value - (Math.sign(value) * 10 ** -decimals) / 4 : value).toFixed(decimals);
  return +text ? text : text.replace("-", "");
}

/** @param {string} number */
export const grouped = (number) =>
  number.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));

/**
 * Only the whole is called 100%, and only none 0%. A share is not rounded across a `threshold`.
 * @type {(share: number, threshold?: number) => string}
 */
export function percent(share, threshold = NaN) {
  if (share >= 0.9995 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.0005) return "<0.1%";
  let decimals = +(share > 0 && share < 1 && (share < 0.01 || share > 0.99));
  const crosses = () =>
    +(+fixed(100 * share, decimals) / 100).toFixed(9) >= threshold !== share >= threshold;
  while (decimals < 4 && crosses()) decimals++;
  return `${fixed(100 * share, decimals)}%`;
}

/**
 * How to write numbers that lie in this span: with three digits of its spread, and all whole digits.
 * There is no thousands separator where they might be years. `decimals` is null for tiny and huge
 * numbers, which need an exponent.
 * @param {number[]} span
 */
export function styleFor([low, high]) {
  const largest = Math.max(Math.abs(low), Math.abs(high)) || 1;
  const spread = Math.min(high > low ? Math.max(high - low, largest * 1e-6) : largest, largest);
  const isPlain = largest > 1e-4 && largest < 1e12;
  return {
    decimals: isPlain ? Math.max(2 - Math.floor(Math.log10(spread)), 0) : null,
    digits: 3 + Math.floor(Math.log10(largest / spread)),
    separated: low < YEARS[0] || high >= YEARS[1],
  };
}

/** @param {number} share */
export const exactPercent = (share) => `${+(100 * share).toPrecision(3)}%`;

/**
 * Names cut to `most` characters, and still all different. One that begins like another keeps the
 * words at which they part. Those that this does not tell apart lose only the words that all share.
 * @param {string[]} names
 * @param {number} most
 */
export function shortened(names, most) {
  const sorted = names.toSorted();
  const places = new Map(sorted.map((name, at) => [name, at]));
  const short = names.map((name) => {
    const at = places.get(name) ?? 0;
    const shared = [sorted[at - 1], sorted[at + 1]].map((other) => sharedStart(name, other ?? ""));
    return cut([...name], Math.max(...shared), most);
  });
  const alike = repeated(short);
  const first = names[alike.indexOf(true)]?.split(" ") ?? [];
  const shared = first.filter((word) =>
    names.every((name, at) => !alike[at] || name.split(" ").includes(word)),
  );
  /** @param {string} name */
  const gist = (name) =>
    name
      .split(" ")
      .map((word, at) => (at && shared.includes(word) ? "…" : word))
      .join(" ")
      .replace(/…( …)+/g, "…");
  const second = short.map((name, at) => (alike[at] ? gist(names[at]) : name));
  return repeated(second).map((still, at) => (still ? names : second)[at]);
}

/** @param {string[]} names */
function repeated(names) {
  const uses = new Map();
  for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
  return names.map((name) => uses.get(name) > 1);
}

/** @type {(one: string, other: string) => number} */
function sharedStart(one, other) {
  const [ours, theirs] = [[...one], [...other]];
  const parting = ours.findIndex((letter, at) => letter !== theirs[at]);
  return parting < 0 ? ours.length : parting;
}

/**
 * @param {string[]} letters
 * @param {number} parting The place of a letter that must be kept.
 * @param {number} most
 * @returns {string}
 */
function cut(letters, parting, most) {
  if (letters.length <= most) return letters.join("");
  /** @param {number} count */
  const start = (count) => `${letters.slice(0, count).join("").trimEnd()}…`;
  // A word is known by a few letters, so a name that parts at the very end of the room is too alike.
  if (parting < most - 4) return start(most - 1);
  const head = Math.floor(most / 3);
  const room = most - head - 1;
  const words = [...letters.keys()].filter(
    (at) => at <= parting && /[\s_/-]/.test(letters[at - 1] ?? ""),
  );
  // As many whole words as fit up to the end; or else the word at which it parts; or a piece of that.
  const from =
    words.find((at) => letters.length - at <= room) ??
    words.findLast((at) => parting - at < room - 1) ??
    Math.min(parting - 2, letters.length - room);
  const tail = letters.slice(from);
  const end = tail.length > room ? `${tail.slice(0, room - 1).join("")}…` : tail.join("");
  return from <= head ? start(most - 1) : start(head) + end;
}
