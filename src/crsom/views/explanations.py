"""The page's data on why the model predicts what it does."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import sample_positions
from crsom.data.sample import Sample
from crsom.explain import effects
from crsom.explain.spectrum import find_spectrum
from crsom.lattice.unit_summaries import unit_means
from crsom.model.queries import require_explainer
from crsom.model.turning import changes_in_words
from crsom.study.explained_rows import Contributions, affordable_rows, as_reasons, cell_phrases
from crsom.study.findings import Study
from crsom.study.frames import interaction_table
from crsom.views.effect_charts import column_charts, column_terms, line
from crsom.views.extract import Extract
from crsom.views.geometry import ranges
from crsom.views.packing import rounded
from crsom.views.series import Series, level_summary

# Only free text and the most relevant columns get charts of their effects: about this many in all,
# but those of at least this many columns for each class.
_MAX_EFFECTS, _MIN_CHARTED = 200, 12
# Contributions are rounded so that a row's largest one typically spans at least this many steps:
# enough for every digit that is shown or, if there are many contributions, few enough to save room.
_FINE_STEPS, _COARSE_STEPS, _MANY_CONTRIBUTIONS = 2_500, 25, 200_000
# Among many classes, this many times the rows that can be explained in a moment are shared out.
_EFFECT_EFFORT = 4
# The page says what would turn at most this many predictions.
_TURNED_ROWS = 300


def reasons(extract: Extract, explained: Contributions) -> dict[str, Any]:
    """Add its contributions and effects to each of the page's columns. Return what they share."""
    study, coarse = extract.study, _coarse(explained.parts)
    places = np.searchsorted(extract.index, explained.index)
    cells = replace(extract.cells, values=extract.cells.values[places])
    slots, by_output = _for_each_output(study, explained)
    sample, schema = replace(cells, values=cells.values[slots]), study.model.encoding.schema
    charted = study.leading.index[: max(_MAX_EFFECTS // len(by_output), _MIN_CHARTED)]
    pairs = interaction_table(study)
    # In reverse, so that each column keeps the partner of its strongest interaction.
    partners = {a: b for pair in pairs.to_numpy()[::-1, :2] for a, b in (pair, pair[::-1])}
    for column in (column for column in extract.columns if column["used"]):
        name, of_rows = column["name"], {"contributions": coarse[column["name"]].to_numpy()}
        each_parts = [parts[name].to_numpy() for parts in by_output.values() if name in parts]
        if column["kind"] == "text":
            column["effects"], of_rows["terms"] = _text_effects(cells, name, slots, each_parts)
        elif name in charted:
            chart = partial(column_charts, schema, sample, name, partner=partners.get(name))
            column["effects"] = list(map(chart, each_parts))
        if "effects" in column:
            of_rows |= _summarise(extract, explained, cells, column)
        column |= of_rows if extract.with_rows else {}
    shared = {"base": require_explainer(study.model).base.tolist(), "charted": list(by_output)}
    shared |= {"chartedRows": len(slots), "interactions": pairs.to_dict("records")}
    rows = {"rows": places, "towards": explained.towards, "outputs": rounded(explained.outputs)}
    return shared | (rows if extract.with_rows else {"rows": None})


def _for_each_output(study: Study, explained: Contributions) -> tuple[np.ndarray, dict[int, Any]]:
    """Positions among the explained rows, and their reasons for each output that gets charts.

    Contributions to different classes cannot be averaged, so a sample is explained for every class.
    """
    evaluation, count = study.evaluation, len(require_explainer(study.model).base)
    slots, parts = np.arange(len(explained.index)), {int(explained.towards[0]): explained.parts}
    if count > 1 and not study.risk_target:
        effort = 1 if evaluation.foreign else _EFFECT_EFFORT  # A foreign model has a budget.
        most = affordable_rows(study.model, rough=True) * effort // count
        slots = sample_positions(len(slots), max(most, FEWEST_POOLED))
        rough = evaluation.foreign or len(slots) * count > affordable_rows(study.model, rough=False)
        explain = partial(Contributions.of, evaluation, explained.index[slots], rough=bool(rough))
        parts = {output: explain(output).parts for output in range(count)}
    return slots, {output: as_reasons(parts[output], study.related) for output in parts}


def _text_effects(
    cells: Sample, name: str, slots: np.ndarray, each_parts: list[np.ndarray]
) -> tuple[list[Any], list[Any]]:
    """A text's chart for each output, and for each of their terms, which rows have it."""
    terms, present = column_terms(cells, cells.names.index(name))
    by_term = [effects.by_term(terms, present[slots], parts) for parts in each_parts]
    telling = sorted({int(code) for effect in by_term for code in effect.value})
    has = [{"name": terms[code], "values": present[:, [code]].toarray()} for code in telling]
    return [[{"by": "word", "lines": [line(effect, terms)]}] for effect in by_term], has


def _summarise(extract: Extract, explained: Contributions, cells: Sample, column: Series) -> Series:
    """Make a column's small map show what acts, and return any `words` for that in each row."""
    study, name, parts = extract.study, column["name"], explained.parts[column["name"]].to_numpy()
    values, words = cells.values[:, at := cells.names.index(name)], None
    if column["kind"] == "text":
        codes, phrases = pd.factorize(cell_phrases(study.evaluation, explained, name))
        words = {"values": codes, "levels": [text.removeprefix(f"{name} ") for text in phrases]}
    elif column["kind"] == "date" and (cycles := effects.telling_cycles(values, parts)):
        words = {"values": cycles[0].codes, "levels": cycles[0].levels}
    if words:  # Free text and cycles have no typical value, so their contributions are mapped.
        winner = study.fitted_winner[explained.index]
        plane = rounded(unit_means(study.grid, winner, parts[:, None], pooled=True)[:, 0])
        limit = float(ranges(np.abs(plane), 0.01)[1])
        column["summary"] = {"values": plane, "range": [-limit, limit]}
    # Contributions can be compared only if they are all to the same class.
    is_comparable = "summary" in column and not words and not np.ptp(explained.towards)
    if is_comparable and (level := effects.strongest_level(values, parts)) is not None:
        codes, winner = extract.cells.values[:, [at]], study.fitted_winner[extract.index]
        has_level = (codes == level) * 1.0
        shares = unit_means(study.grid, winner, has_level, pooled=not extract.with_rows)
        column["summary"] = level_summary(cells.levels[at][level], shares[:, 0])
    return {"words": words}


def turns(extract: Extract) -> dict[str, Any] | None:
    """What would turn the predictions of some of the flagged rows, if any column may vary."""
    study, index, vary = extract.study, extract.index, extract.framing.vary
    if not vary or study.at_chance:
        return None
    evaluation, explored = study.evaluation, index[index < study.rows.count]
    # The search asks the fitted model, which must agree with any out-of-fold prediction.
    shown, fitted = (
        study.target.decisions(x.outputs[explored]) for x in (evaluation, evaluation.fitted)
    )
    is_flagged = shown == risk.positive if (risk := study.risk_target) else True
    chosen = np.flatnonzero(is_flagged & (shown == fitted))[:_TURNED_ROWS]
    words = changes_in_words(study.model, study.rows.tables[0].subset(explored[chosen]), vary)
    return {"vary": list(vary), "rows": chosen.tolist(), "changes": words.tolist()}


def mean_reasons(extract: Extract, explained: Contributions, cluster: int) -> dict[str, Any] | None:
    """A cluster's mean contributions, unless its rows are so few that this would reveal them."""
    averaged = explained.commonest(extract.study.cluster[explained.index] == cluster)
    weights = extract.study.rows.weights[explained.index] * averaged
    if np.count_nonzero(weights) < FEWEST_POOLED:
        return None
    means = explained.parts.T @ (weights := weights / weights.sum(dtype=float))
    means = means.reindex([column["name"] for column in extract.columns], fill_value=0)
    return {
        "towards": explained.towards[averaged][0],
        "output": weights @ explained.outputs,
        "rows": averaged.sum(),
        "parts": _coarse(means.to_frame().T).to_numpy(),
    }


def spectrum(extract: Extract) -> dict[str, Any] | None:
    """The relevance and the mean of each band, if some columns form a spectrum."""
    if extract.study.at_chance or not (bands := find_spectrum(extract.cells)):
        return None
    names = [extract.cells.names[at] for at in bands.columns]
    values = pd.DataFrame(extract.cells.values[:, bands.columns])
    return {
        "columns": [extract.places[name] for name in names],
        "position": bands.position,
        "relevance": extract.study.relevance["relevance"][names].to_numpy(),
        "mean": values.mean().where(values.count() >= FEWEST_POOLED).to_numpy(),
    }


def _coarse(parts: pd.DataFrame) -> pd.DataFrame:
    """Round (n, columns) contributions to one power of ten, so that they pack into few bytes."""
    typical = np.abs(parts.to_numpy()).max(axis=1).mean()
    if not typical > 0:
        return parts
    if parts.size > _MANY_CONTRIBUTIONS:
        return parts.round(-int(np.floor(np.log10(typical / _COARSE_STEPS))))
    return parts.round(max(-int(np.floor(np.log10(typical / _FINE_STEPS))), 0))
