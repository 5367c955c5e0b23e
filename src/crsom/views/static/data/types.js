// The page's data, as views/content.py and its helpers write it. Every NumPy array arrives flat,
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
 * @property {{forms: Float64Array, texts: string[]} | null} [written] See views/extract.py.
 * @property {"prediction" | "error"} [follows] If its values depend on the threshold.
 * @property {boolean} [outputs] Whether it is the ground of predicted values.
 * @property {boolean} [computed] Whether its values are the model's, and so are shown rounded.
 * @property {string} [form] If it is in the target's unit, how that is written around "{}".
 * @property {number} [scale] What its values are shown multiplied by, if they are small rates.
 * @property {Float64Array} [upper] Set by the page: if it is a range, the values of its other end.
 * @property {number} [threshold] Set by the page: a share that its values are not rounded across.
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
 * @property {{values: Float64Array, levels: string[]} | null} [words] For the same rows: a text's
 *   weightiest word, or a date's place in the strongest cycle that it acts through.
 * @property {{name: string, values: Float64Array}[]} [terms] A text's telling terms, each with 1 for
 *   those of the same rows that have it.
 * @property {Effect[][]} [effects] Its charts, for each of the outputs that are `charted`.
 * @property {Float64Array | (string | null)[]} [typical] By cluster, and then for all rows.
 * @property {Column[]} [related] Set by the page: the columns that this one speaks for.
 */
/**
 * One of the user's columns. A page without rows is sent null for `values`, which `load` makes an
 * empty array.
 * @typedef {Series & ColumnFindings} Column
 */

/**
 * @typedef {object} Line Mean contributions, by bin or by level. NaN or null is the empty cell.
 * @property {Float64Array} [value]
 * @property {(string | null)[]} [levels]
 * @property {Float64Array} contribution
 * @property {Float64Array} rows
 * @property {string} [name] In a chart that is split, the rows that it is of.
 * @property {Float64Array} [span] Their values in the other column: from the first, to below the last.
 */
/**
 * @typedef {object} Effect One chart of a column's effect.
 * @property {Line[]} lines
 * @property {string} [by] What the levels are, if they are not the column's own.
 * @property {string} [split] The column that it interacts with, if there is a line for each group.
 */

/**
 * @typedef {object} SharedReasons
 * @property {number[]} base Each output's base value.
 * @property {number[]} charted The outputs that effects are given for.
 * @property {number} chartedRows How many rows they are the means of.
 * @property {{first: string, second: string, strength: number}[]} interactions The strongest first.
 */
/**
 * For the rows that have reasons, also what those explain and add up to.
 * @typedef {SharedReasons & ({rows: null} |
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
 * @typedef {object} Description Of a cluster or a part of one, as in study/cluster_table.py.
 * @property {number} number
 * @property {string} name
 * @property {string} rule
 * @property {string[]} conditions
 * @property {number} rows
 * @property {string} outcome
 * @property {string} scope
 * @property {number | null} value
 * @property {number | null} leader
 * @property {boolean} is_exact
 * @property {boolean} is_shaky
 * @property {number | null} precision
 * @property {number | null} recall
 * @property {number | null} stability
 */
/**
 * @typedef {object} ClusterFindings Its heart on the map, its width there, and what it is made of.
 * @property {number} x
 * @property {number} y
 * @property {number} unit
 * @property {number} width
 * @property {Description[]} parts
 * @property {{towards: number, output: number, rows: number, parts: Float64Array} | null} [reasons]
 */
/** @typedef {Description & ClusterFindings} Cluster */
/**
 * @typedef {object} Clusters
 * @property {Float64Array} owner By unit. A row's own cluster is among its facts, and may differ.
 * @property {Cluster[]} listed In the order to present them.
 * @property {boolean} named If not, only their own layer carries their names.
 * @property {Float64Array | null} part By row: the number of its part.
 */

/**
 * The main score by "model", "low", "high", "linear" and "chance", or else the drift of new rows.
 * @typedef {{title: string, bars: Partial<Record<string, [score: number, text: string]>>} |
 *   {drift: number, novel: number}} Scores
 */
/**
 * The scores of each level of one column, as `Report.scores_by` gives them.
 * @typedef {{name: string, levels: string[]} &
 *   Record<"rows" | "actual" | "predicted", Float64Array> &
 *   Partial<Record<"bias_low" | "bias_high" | "mae" | "coverage" | "recall" | "auc" |
 *     "concordance", Float64Array>>} GroupScores
 */

/**
 * @typedef {object} Sweep Of two classes. The counts are of all scored rows, sampled or not.
 * @property {number} rows
 * @property {number | null} positives
 * @property {number} step
 * @property {Float64Array} thresholds
 * @property {Float64Array} flagged By threshold.
 * @property {Float64Array | null} caught
 */
/**
 * With the model's own threshold and, if the rows have weights, the same sums of those.
 * @typedef {Sweep & {positive: number, threshold: number, weighted: Sweep | null}} Risk
 */

/**
 * @typedef {object} Survival
 * @property {Float64Array} times
 * @property {Float64Array[]} shares Without the event by then: by cluster, and then of all rows.
 * @property {Style[]} styles By cluster.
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
 * @property {{territory: number, units: Float64Array}[]} enriched Where a landless class is likeliest.
 * @property {Float64Array} hits By territory.
 * @property {Record<number, number>} centres By territory: a unit deep within it.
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
 *   "label" | "predicted" | "confidence" | "risk" | "cluster" | "suggested" | "suspicion" |
 *   "low" | "high" | "sample_weight" | "exposure" | "duration",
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
 * @property {{vary: string[], rows: number[], changes: string[]} | null} turns What would turn the
 *   predictions of some rows.
 * @property {Float64Array} moving The rows whose places the frames hold.
 */

/** @typedef {{name: string, reason: string, broken: boolean}} Change Of a column, since training. */
/** @typedef {{actual: string[], predicted: string[], counts: Float64Array}} Confusion */
/** @typedef {{progress: number, ground: Series} & Partial<Places>} Frame A snapshot of training. */

/**
 * @typedef {object} Palette
 * @property {Record<string, [light: string, dark: string]>} colours
 * @property {Record<string, string[]>[]} ramps For a light page, and for a dark one.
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
 * @property {string} subject What predicts: "the map", or the name of a foreign model.
 * @property {string[]} targets
 * @property {boolean} weighted Whether the rows have weights.
 * @property {string} rateUnit Unless it is empty, the time at risk that rates are shown for.
 * @property {number} coverage Of each row's range.
 * @property {Survival | null} survival
 * @property {number} total How many rows the report has.
 * @property {"classes" | "values" | "clusters"} task
 * @property {string} atChance Unless it is empty, why no borders, names or ranking are claimed.
 * @property {boolean} crossValidated Whether the scores count training rows, out of fold.
 * @property {boolean} flatters Whether some training rows could not be placed out of fold.
 * @property {Scores | null} scores
 * @property {GroupScores[]} groups
 * @property {{name: string, rows: number, finding: string}[]} weakSpots
 * @property {Palette} palette
 * @property {Grid} grid
 * @property {Territories} territories
 * @property {Clusters | null} clusters
 * @property {Change[]} changes
 * @property {Risk | null} risk
 * @property {string} outputWord What a classifier's outputs are called, such as "probability".
 * @property {Reasons | null} reasons
 * @property {Spectrum | null} spectrum
 * @property {Units} units
 * @property {[Layer & {ground: Series}, ...Layer[]]} layers The page opens on the first.
 * @property {Column[]} columns
 * @property {{order: number[], leading: number[], top: number[], related: number[][]}} relevance
 *   Places among the columns. `top` is the relevance of the first few that are `leading`.
 * @property {Confusion | null} confusion
 * @property {{epoch?: Float64Array, loss?: Float64Array}} history
 * @property {PictureFormat | null} image
 * @property {Frame[]} frames
 * @property {Rows | null} rows
 */

/**
 * @typedef {object} Indexes
 * @property {Column[]} ranked The columns that the model reads, the most relevant first.
 * @property {Column[]} leading The same, without those that a related column speaks for.
 * @property {Column[]} compared What a selection is compared by.
 * @property {Int32Array} slots By row: its place among those with reasons, or −1.
 * @property {number} unitCount
 */
/** @typedef {Content & Indexes} Data */
