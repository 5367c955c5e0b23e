"""The page's data on why the model predicts what it does."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.explain import effects
from crsom.explain.spectrum import find_spectrum
from crsom.lattice.unit_summaries import unit_means
from crsom.model.queries import require_explainer
from crsom.study.explained_rows import Contributions, affordable, said_of
from crsom.study.findings import Study
from crsom.views.extract import Extract
from crsom.views.geometry import ranges
from crsom.views.layers import Series, brief, level_summary

# A page without rows holds only means, and this many rows settle those.
_AVERAGED_ROWS = 10_000
_MOST_EFFECTS = 200
# A row's largest contribution is usually kept to at least this many steps.
_STEPS = 25


def explain(study: Study, extract: Extract, *, with_rows: bool) -> Contributions | None:
    """None if the model has no reasons, or at chance, where they would be luck."""
    if not study.model.explainer or study.evaluation.at_chance:
        return None
    most = None if with_rows else _AVERAGED_ROWS
    return Contributions.of(study.evaluation, affordable(study.evaluation, extract.index, most))


def reasons(
    study: Study, extract: Extract, explained: Contributions, columns: list[Series], with_rows: bool
) -> dict[str, Any]:
    """What the page knows of the rows' contributions. Each of `columns` is given its own part."""
    places = np.searchsorted(extract.index, explained.index)
    parts, cells = _coarse(explained.parts.to_numpy()), extract.cells
    of_model = {name: at for at, name in enumerate(explained.parts.columns)}
    of_cells = {name: at for at, name in enumerate(cells.names)}
    charted = set(study.relevance.index[:_MOST_EFFECTS])
    for column in (column for column in columns if column["used"]):
        name = column["name"]
        own, at = parts[:, of_model[name]], of_cells[name]
        values, levels = cells.values[places, at], cells.levels.get(at)
        if with_rows:
            column["contributions"] = own
        words = None
        if column["kind"] == "text":
            codes, said = pd.factorize(said_of(study.evaluation, explained, name))
            levels = [phrase.removeprefix(f"{name} ") for phrase in said]
            words = {"values": codes, "levels": levels}
            effect = _named(effects.by_word(codes.astype(np.float64), own), levels)
            effect["by"] = "the word that weighs most in each row"
        elif name not in charted:
            continue
        elif column["kind"] == "date" and (cycle := effects.telling_cycle(values, own)):
            words = {"values": cycle.codes, "levels": cycle.levels}
            effect = _named(effects.by_code(cycle.codes, own), cycle.levels) | {"by": cycle.name}
        elif levels is None:
            effect = effects.along_values(values, own)._asdict()
        else:
            effect = _named(effects.by_level(values, own), levels)
            # Among many classes, each row's contribution is to its own, so they do not compare.
            comparable = "summary" in column and not np.ptp(explained.towards)
            if comparable and (level := effects.strongest_level(values, own)) is not None:
                shares = _level_plane(study, extract, at, level, pooled=not with_rows)
                column["summary"] = level_summary(levels[level], shares)
        column["effect"] = effect
        if words:
            column["summary"] = _contribution_plane(study, explained, own)
            if with_rows:
                column["words"] = words
    found = {"base": require_explainer(study.model).base.tolist(), "rows": None}
    if with_rows:
        found |= {"rows": places, "towards": explained.towards, "outputs": brief(explained.outputs)}
    return found


def mean_reasons(
    explained: Contributions, chosen: np.ndarray, columns: list[Series]
) -> dict[str, Any] | None:
    """Of the `chosen` among the explained rows, unless they are too few to hide each other."""
    if (own := explained.commonest(chosen)).sum() < FEWEST_POOLED:
        return None
    means = explained.parts[own].mean().reindex([column["name"] for column in columns])
    return {
        "towards": explained.towards[own][0],
        "output": explained.outputs[own].mean(),
        "rows": own.sum(),
        "parts": _coarse(means.fillna(0).to_numpy()[None])[0],
    }


def spectrum(study: Study, extract: Extract, columns: list[Series]) -> dict[str, Any] | None:
    if study.evaluation.at_chance or not (found := find_spectrum(extract.cells)):
        return None
    names = [extract.cells.names[at] for at in found.columns]
    place = {column["name"]: at for at, column in enumerate(columns)}
    bands = pd.DataFrame(extract.cells.values[:, found.columns])
    return {
        "columns": [place[name] for name in names],
        "position": found.position,
        "relevance": study.relevance["relevance"][names].to_numpy(),
        "mean": bands.mean().where(bands.count() >= FEWEST_POOLED).to_numpy(),
    }


def _coarse(parts: np.ndarray) -> np.ndarray:
    """(n, columns) contributions, all rounded to one power of ten."""
    usual = np.abs(parts).max(axis=1).mean()
    return parts.round(-int(np.floor(np.log10(usual / _STEPS)))) if usual > 0 else parts


def _named(found: effects.Effect, levels: list[str]) -> dict[str, Any]:
    named = [None if np.isnan(code) else levels[int(code)] for code in found.value]
    return {"levels": named, "contribution": found.contribution, "rows": found.rows}


def _level_plane(
    study: Study, extract: Extract, column: int, level: int, *, pooled: bool
) -> np.ndarray:
    codes, winner = (
        extract.cells.values[:, [column]],
        study.evaluation.fitted.placement.winner[extract.index],
    )
    marks = np.where(np.isnan(codes), np.nan, codes == level)
    return unit_means(study.grid, winner, marks, pooled=pooled)[:, 0]


def _contribution_plane(study: Study, explained: Contributions, own: np.ndarray) -> Series:
    """The small map of free text, or of dates that act in a cycle: neither has a typical value."""
    winner = study.evaluation.fitted.placement.winner[explained.index]
    plane = brief(unit_means(study.grid, winner, own[:, None], pooled=True)[:, 0])
    reach = float(ranges(np.abs(plane)[:, None], 0.01)[1, 0])
    return {"values": plane, "range": [-reach, reach]}
