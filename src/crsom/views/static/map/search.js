// Finding rows by their identifier, by a level that they have, or by a part of any text.

/** @import { Field, Rows } from "../data/types.js" */
/** @import { Store } from "../state/store.js" */
import { byId } from "../base/dom.js";
import { indices, sum } from "../base/numbers.js";
import { listed, whole } from "../base/words.js";
import { exactly } from "../data/spelling.js";
import { chooseRows } from "../state/selection.js";

/** @param {Store} store */
export function search(store) {
  const { columns, rows } = store.data;
  const box = byId("search", HTMLInputElement);
  box.hidden = !rows;
  if (!rows) return;
  const [all, { id, facts }] = [indices(rows.x.length), rows];
  const texts = [id, ...columns, facts.label ?? id].filter(({ levels }) => levels);
  /** @type {string[] | undefined} */
  let ids;

  /**
   * The rows in which some field passes a test, and the names of those fields.
   * @type {(fields: Field[], test: (text: string) => boolean) => {found: number[], names: string[]}}
   */
  function matching(fields, test) {
    const [isFound, names] = [new Uint8Array(all.length), new Set()];
    for (const { levels = [], name, values, written } of fields) {
      const [ofLevel, ofText] = [levels, written?.texts ?? []].map((spellings) =>
        spellings.map((text) => test(text.toLowerCase())),
      );
      if (!ofLevel.includes(true) && !ofText.includes(true)) continue;
      names.add(name);
      for (const row of all)
        if (ofLevel[values[row]] || ofText[written?.forms[row] ?? -1]) isFound[row] = 1;
    }
    return { found: all.filter((row) => isFound[row]), names: [...names] };
  }

  box.title = `By ${id.name}, by a level, or by a word`;
  box.oninput = () => {
    const query = box.value.trim();
    if (!query) {
      store.set({ choice: null });
      return;
    }
    const wanted = query.toLowerCase();
    const bare = wanted.replace(`${id.name.toLowerCase()} `, ""); // as in "row 12"
    ids ??= all.map((row) => exactly(id, row).toLowerCase());
    let found = all.filter((row) => ids?.[row] === wanted || ids?.[row] === bare);
    let note;
    if (!found.length) {
      // "male" is a part of "female", so whole cells come first.
      let match = matching(texts, (text) => text === wanted);
      if (!match.found.length) match = matching(texts, (text) => text.includes(wanted));
      [found, note] = [match.found, caveat(rows, query, match.names)];
    }
    const choice = chooseRows(rows, store.state.split, found, `Matches for “${query}”`);
    store.set({ choice: { ...choice, query, note } });
  };
  store.on(["choice"], ({ choice }) => {
    if (!choice?.query && box.value.trim()) box.value = "";
  });
}

/**
 * What to say when no row has the query for its identifier.
 * @param {Rows} rows
 * @param {string} query
 * @param {string[]} names The columns in which it was found.
 */
function caveat({ id, totals, x }, query, names) {
  if (names.length) return `Found in ${listed(names)}.`;
  if (x.length === sum(totals)) return "No row matches.";
  return (
    `This page holds a sample, ${whole(x.length)} of ${whole(sum(totals))} rows, so ${id.name} ` +
    `“${query}” may be among those left out.`
  );
}
