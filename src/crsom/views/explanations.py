"""The page's data on why the model predicts what it does."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.explain import effects
from crsom.explain.spectrum import find_spectrum
from crsom.lattice.unit_summaries import unit_means
from crsom.model.queries import require_explainer
from crsom.study.explained_rows import Contributions, cell_phrases
from crsom.study.findings import Study
from crsom.views.extract import Extract
from crsom.views.geometry import ranges
from crsom.views.packing import rounded
from crsom.views.series import Series, level_summary

# Only free text, and this many of the most relevant columns, get a chart of their effect.
_MAX_EFFECTS = 200
# Contributions are rounded so that a row's largest one typically spans at least this many steps.
_STEPS = 25


def reasons(
    study: Study, extract: Extract, explained: Contributions, columns: list[Series], with_rows: bool
) -> dict[str, Any]:
    """Add each column's contributions and effect to `columns`. Return what they all share."""
    grid, cells, all_parts = study.grid, extract.cells, _coarse(explained.parts.to_numpy())
    places = np.searchsorted(extract.index, explained.index)
    in_cells = {name: at for at, name in enumerate(cells.names)}
    charted = set(study.relevance.index[:_MAX_EFFECTS])
    for column in (column for column in columns if column["used"]):
        name, words = column["name"], None
        parts, at = all_parts[:, explained.parts.columns.get_loc(name)], in_cells[name]
        values, levels = cells.values[places, at], cells.levels.get(at)
        if with_rows:
            column["contributions"] = parts
        if column["kind"] == "text":
            codes, phrases = pd.factorize(cell_phrases(study.evaluation, explained, name))
            levels = [phrase.removeprefix(f"{name} ") for phrase in phrases]
            words = {"values": codes, "levels": levels}
            effect = _named(effects.by_level(codes * 1.0, parts, are_words=True), levels)
            effect["by"] = "the word that weighs most in each row"
        elif name not in charted:
            continue
        elif column["kind"] == "date" and (cycle := effects.strongest_cycle(values, parts)):
            words = {"values": cycle.codes, "levels": cycle.levels}
            effect = _named(effects.by_code(cycle.codes, parts), cycle.levels) | {"by": cycle.name}
        elif levels is None:
            effect = effects.along_values(values, parts)._asdict()
        else:
            effect = _named(effects.by_level(values, parts), levels)
            # Contributions can be compared only if they are all to the same class.
            comparable = "summary" in column and not np.ptp(explained.towards)
            if comparable and (level := effects.strongest_level(values, parts)) is not None:
                codes, winner = cells.values[:, [at]], study.fitted_winner[extract.index]
                indicator = np.where(np.isnan(codes), np.nan, codes == level)
                shares = unit_means(grid, winner, indicator, pooled=not with_rows)[:, 0]
                column["summary"] = level_summary(levels[level], shares)
        column["effect"] = effect
        if words:
            column["summary"] = _contribution_plane(study, explained, parts)
            if with_rows:
                column["words"] = words
    base = require_explainer(study.model).base.tolist()
    rows = {"rows": places, "towards": explained.towards, "outputs": rounded(explained.outputs)}
    return {"base": base} | (rows if with_rows else {"rows": None})


def mean_reasons(
    explained: Contributions, chosen: np.ndarray, columns: list[Series]
) -> dict[str, Any] | None:
    """The mean contributions of the `chosen` rows, unless they are so few that it reveals them."""
    if (averaged := explained.commonest(chosen)).sum() < FEWEST_POOLED:
        return None
    means = explained.parts[averaged].mean().reindex([column["name"] for column in columns])
    return {
        "towards": explained.towards[averaged][0],
        "output": explained.outputs[averaged].mean(),
        "rows": averaged.sum(),
        "parts": _coarse(means.fillna(0).to_numpy()[None])[0],
    }


def spectrum(study: Study, extract: Extract, columns: list[Series]) -> dict[str, Any] | None:
    """The relevance and the mean of each band, if some columns form a spectrum."""
    if study.at_chance or not (bands := find_spectrum(extract.cells)):
        return None
    names = [extract.cells.names[at] for at in bands.columns]
    place = {column["name"]: at for at, column in enumerate(columns)}
    values = pd.DataFrame(extract.cells.values[:, bands.columns])
    return {
        "columns": [place[name] for name in names],
        "position": bands.position,
        "relevance": study.relevance["relevance"][names].to_numpy(),
        "mean": values.mean().where(values.count() >= FEWEST_POOLED).to_numpy(),
    }


def _coarse(parts: np.ndarray) -> np.ndarray:
    """Round (n, columns) contributions to one power of ten, so that they pack into few bytes."""
    typical = np.abs(parts).max(axis=1).mean()
    return parts.round(-int(np.floor(np.log10(typical / _STEPS)))) if typical > 0 else parts


def _named(effect: effects.Effect, levels: list[str]) -> dict[str, Any]:
    names = [None if np.isnan(code) else levels[int(code)] for code in effect.value]
    return {"levels": names, "contribution": effect.contribution, "rows": effect.rows}


def _contribution_plane(study: Study, explained: Contributions, parts: np.ndarray) -> Series:
    """A small map of mean contributions, for free text and cycles, which have no typical value."""
    winner = study.fitted_winner[explained.index]
    plane = rounded(unit_means(study.grid, winner, parts[:, None], pooled=True)[:, 0])
    limit = float(ranges(np.abs(plane), 0.01)[1])
    return {"values": plane, "range": [-limit, limit]}
