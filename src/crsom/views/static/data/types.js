// The page's data, as views/content.py and views/layers.py write it. Every NumPy array arrives flat,
// as a Float64Array with NaN for "missing". Rows, units and levels are numbered from 0.

/** @typedef {[colour: number | string, shape: number]} Style Places in the palette. */
/** @typedef {{x: ArrayLike<number>, y: ArrayLike<number>}} Places In the map's coordinates. */

/**
 * @typedef {object} Field One value for each row, or for each unit.
 * @property {string} name
 * @property {"number" | "date" | "share" | "category" | "text"} kind Dates are in seconds.
 * @property {Float64Array} values
 * @property {string[]} [levels] If there are any, the values are places among them.
 * @property {[number, number]} [range] The bulk of the values, which a ramp spans.
 * @property {{forms: Float64Array, texts: string[]} | null} [written] See views/written.py.
 * @property {"prediction" | "error"} [follows] If its values depend on the threshold.
 * @property {boolean} [outputs] Whether it is the ground of predicted values.
 */

/**
 * @typedef {object} Categorical
 * @property {string[]} levels
 * @property {Style[]} styles
 * @property {number} [foremost] A level whose dots are drawn over the others.
 * @property {Float64Array} [strength] How strongly to tint each unit, from 0 to 1.
 * @property {string[]} [outlines] Each level's shore, as an SVG path.
 */
/** @typedef {{levels?: undefined, ramp: string, range: [number, number]}} Continuous */
/** @typedef {Field & (Categorical | Continuous)} Series A field, with the scale that colours it. */

/**
 * @typedef {object} ColumnFindings
 * @property {boolean} used Whether the model reads it.
 * @property {Float64Array} plane Each unit's typical value.
 * @property {{level?: string, values: Float64Array, range: [number, number]}} [summary] By unit: the
 *   share of a category's most telling level or, without one, the column's contribution.
 * @property {Float64Array} [contributions] One for each row that has reasons.
 * @property {{values: Float64Array, levels: string[]}} [words] For the same rows: a text's
 *   weightiest word, or a date's place in the cycle that it acts through.
 * @property {Effect} [effect]
 */
/**
 * One of the user's columns. A page without rows is sent null for `values`, which `load` makes an
 * empty array.
 * @typedef {Series & ColumnFindings} Column
 */

/**
 * @typedef {object} Effect Mean contributions, by bin or by level. NaN or null is the empty cell.
 * @property {Float64Array} [value]
 * @property {(string | null)[]} [levels]
 * @property {string} [by] What the levels are, if they are not the column's own.
 * @property {Float64Array} contribution
 * @property {Float64Array} rows
 */

/**
 * Each output's base value and, for the rows that have reasons, what those explain and add up to.
 * @typedef {{base: number[]} & ({rows: null} |
 *   {rows: Float64Array, towards: Float64Array, outputs: Float64Array})} Reasons
 */

/**
 * @typedef {object} Spectrum
 * @property {number[]} columns Places among the columns, by rising position.
 * @property {Float64Array} position
 * @property {Float64Array} relevance
 * @property {Float64Array} mean
 */

/**
 * @typedef {object} Cluster As study/cluster_table.py describes it, with its heart on the map.
 * @property {number} number
 * @property {string} name
 * @property {string} rule
 * @property {string} remarks
 * @property {number} rows
 * @property {string} outcome
 * @property {number | null} leader
 * @property {number} x
 * @property {number} y
 * @property {number} unit
 * @property {number} width
 * @property {{towards: number, output: number, rows: number, parts: Float64Array} | null} [reasons]
 */

/**
 * @typedef {object} Risk Of two classes. The counts are of all scored rows, sampled or not.
 * @property {number} positive
 * @property {number} threshold The model's own.
 * @property {number} rows
 * @property {number | null} positives
 * @property {number} step
 * @property {Float64Array} thresholds
 * @property {Float64Array} flagged By threshold.
 * @property {Float64Array | null} caught
 */

/**
 * @typedef {object} Layer Something to colour the map by.
 * @property {string} name
 * @property {Series | null} ground By unit.
 * @property {Series | null} dots By row.
 * @property {string} caption
 * @property {boolean} [ofClusters] Whether its colours are the clusters'.
 * @property {Column} [column] Set by the page, on the layers that it makes of columns.
 * @property {boolean} [pictures] Set by the page, on the layer that shows units as pictures.
 */

/**
 * @typedef {object} Grid
 * @property {Float64Array} x
 * @property {Float64Array} y
 * @property {number} columns
 * @property {[number, number][]} corners One tile's outline about its centre.
 * @property {[[number, number], [number, number]]} bounds The least and the greatest (x, y).
 * @property {Float64Array} pairs (sides, 2): the units that share each side.
 * @property {Float64Array} ends (sides, 2, 2): that side's ends.
 */

/**
 * @typedef {object} Territories A classifier's classes, or any other map's clusters.
 * @property {string[]} names
 * @property {Style[]} styles
 * @property {Float64Array} owner By unit.
 * @property {Float64Array} rival By unit: the nearest other territory, or -1.
 * @property {{territory: number, x: number, y: number, unit: number}[]} anchors Places for names.
 * @property {{territory: number, units: Float64Array}[]} haunts Where a landless class is likeliest.
 * @property {Float64Array} hits By territory.
 * @property {Record<number, number>} hearts By territory: a unit deep within it.
 * @property {string[][] | null} traits By territory, if they are classes with colours of their own.
 */

/**
 * @typedef {object} Units
 * @property {Float64Array} hits Of the rows in question.
 * @property {Float64Array | null} confidence
 * @property {string[]} classes Empty unless some rows have classes.
 * @property {Style[]} styles By class.
 * @property {Float64Array | null} classHits (units, classes).
 */

/**
 * What the study found about each row. Further outputs add "label1", "predicted1" and so on.
 * @typedef {{novelty: Series} & Partial<Record<
 *   "label" | "predicted" | "confidence" | "risk" | "cluster" | "suggested" | "suspicion",
 *   Series>>} Facts
 */

/**
 * @typedef {object} Rows The rows in question, then the training rows; of a long table, a sample.
 * @property {Float64Array} x
 * @property {Float64Array} y
 * @property {Float64Array} unit
 * @property {Float64Array} trained 1 for the training rows.
 * @property {Float64Array | null} cell The place in the confusion table, or -1.
 * @property {[own: number, training: number]} totals Before sampling.
 * @property {Field} id
 * @property {Facts} facts
 * @property {{count: number, rows: number[]}} suspects Those on the page, in order of suspicion.
 * @property {Float64Array} moving The rows whose places the frames hold.
 */

/** @typedef {{name: string, reason: string, broken: boolean}} Change Of a column, since training. */
/** @typedef {{actual: string[], predicted: string[], counts: Float64Array}} Confusion */
/** @typedef {{progress: number, ground: Series} & Partial<Places>} Frame A snapshot of training. */

/**
 * @typedef {object} Palette
 * @property {Record<string, [light: string, dark: string]>} colours
 * @property {Record<string, string[]>} ramps
 * @property {string[]} shapes SVG paths.
 */

/**
 * @typedef {object} PictureFormat
 * @property {[height: number, width: number, channels: number]} shape
 * @property {number[]} pixels Places among the columns, or -1.
 * @property {[number, number]} range
 */

/**
 * @typedef {object} Content
 * @property {"held-out" | "training" | "new"} role What the rows in question are.
 * @property {string} target
 * @property {"classes" | "values" | "clusters"} task
 * @property {boolean} atChance Then nothing is claimed: no borders, names, traits or ranking.
 * @property {boolean} crossValidated Whether the scores count training rows, out of fold.
 * @property {boolean} flatters Whether some training rows could not be placed out of fold.
 * @property {Palette} palette
 * @property {Grid} grid
 * @property {Territories} territories
 * @property {{owner: Float64Array, listed: Cluster[], named: boolean} | null} clusters The most
 *   important first. Unless `named`, only their own layer carries their names.
 * @property {Change[]} changes
 * @property {Risk | null} risk
 * @property {string} outputWord What a classifier's outputs are called, such as "risk".
 * @property {Reasons | null} reasons
 * @property {Spectrum | null} spectrum
 * @property {Units} units
 * @property {[Layer & {ground: Series}, ...Layer[]]} layers The page opens on the first.
 * @property {Column[]} columns
 * @property {{order: number[], top: number[]}} relevance
 * @property {Confusion | null} confusion
 * @property {{epoch?: Float64Array, loss?: Float64Array}} history
 * @property {PictureFormat | null} image
 * @property {Frame[]} frames
 * @property {Rows | null} rows
 */

/**
 * @typedef {object} Indexes
 * @property {Column[]} ranked The columns that the model reads, the most relevant first.
 * @property {Column[]} compared The same, without free text.
 * @property {Int32Array} slots By row: its place among those with reasons, or −1.
 * @property {number} unitCount
 */
/** @typedef {Content & Indexes} Data */
