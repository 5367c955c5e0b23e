"""What the page can list and colour by.

A series is one value for each row, or for each unit, with the scale that turns it into a colour. A
layer pairs a series for the ground with one for the dots.
"""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from crsom.data.privacy import pooled_range
from crsom.data.sample import Sample
from crsom.evaluate.thresholds import output_word, risk_name, two_classes
from crsom.lattice.unit_summaries import telling_level, typical_values
from crsom.model.state import Model
from crsom.study.findings import Study
from crsom.tasks import Classes
from crsom.views.geometry import outlines, ranges
from crsom.views.packing import rounded
from crsom.views.palette import (
    COLOURS,
    class_styles,
    cluster_styles,
    level_styles,
    territory_styles,
)

Series = dict[str, Any]
SMALL_MAPS = 12
# Units that span this many times the bulk of the targets were pulled apart by a wild one.
_STRETCHED = 4
_FLAT = "The map has not been shown to beat chance, so its tiles are all one colour."


def categories(name: str, codes: np.ndarray, levels: list[str], looks: Any) -> Series:
    values = np.where(codes >= 0, codes, np.nan)
    return {"name": name, "kind": "category", "values": values, "levels": levels, "styles": looks}


def numbers(
    name: str, values: np.ndarray, ramp: str = "value", span: Any = None, kind: str = "number"
) -> Series:
    span = ranges(values[:, None])[:, 0] if span is None else span
    ends = [float(end) for end in span]
    return {"name": name, "kind": kind, "values": values, "ramp": ramp, "range": ends}


def brief(values: np.ndarray) -> np.ndarray:
    """(n,) values that the model computed, with no more digits than are worth reading."""
    return rounded(values[:, None].astype(np.float64), 4)[:, 0]


def _value_range(study: Study, output: int) -> np.ndarray:
    """The units' own range, unless it would make much of nothing or a wild target stretches it."""
    assert study.unit_outputs is not None
    own = ranges(study.unit_outputs[:, [output]], 0.01)[:, 0]
    usual = pooled_range(study.rows.truth[study.rows.known, output])
    if usual is not None and (
        study.evaluation.at_chance or np.ptp(np.r_[own, usual]) > _STRETCHED * np.ptp(usual) > 0
    ):
        own = usual
    return own.astype(np.float64).round(1 - int(np.floor(np.log10(np.ptp(own) or 1))))


def _risk(target: Classes, proba: np.ndarray) -> np.ndarray:
    """Rounded down, so that it reaches a threshold only if the exact risk does."""
    return np.floor(proba[:, target.positive].astype(np.float64) * 1e4) / 1e4


def _risk_series(study: Study, target: Classes, proba: np.ndarray) -> Series:
    """The ramp ends at the riskiest units, so that a rare class is not an empty map."""
    top = ranges(_risk(target, study.model.network.colours)[:, None], 0.01)[1, 0]
    span = [0, np.ceil(top * 100) / 100 if top > 0.01 else top]
    name = f"{output_word(study.evaluation)} of “{risk_name(study.evaluation, target)}”"
    return numbers(name, _risk(target, proba), "risk", span, "share")


def _predicted_ground(study: Study, model: Model, output: int) -> Series:
    values = model.network.colours[:, output]
    if study.evaluation.at_chance:
        values = np.full(len(values), np.average(values, weights=model.counts.hits))
    ground = numbers(
        study.target.output_names[output], brief(values), span=_value_range(study, output)
    )
    return ground | {"outputs": True}


def home_ground(study: Study, model: Model) -> Series:
    """What a map is first coloured by. `model` is the study's own, or a snapshot of it."""
    names, owner, looks = study.territories.names, study.territories.owner, territory_styles(study)
    if risky := two_classes(study.evaluation):
        return _risk_series(study, risky, model.network.colours)
    if study.predicts and isinstance(target := study.target, Classes):
        owner, strength = (
            target.guesses(model.network.colours),
            target.margin(model.network.colours) ** 1.5,
        )
    elif study.predicts:
        return _predicted_ground(study, model, 0)
    else:
        gaps = model.network.u_matrix
        strength = 1 - np.clip((gaps - gaps.min()) / (np.ptp(ranges(gaps[:, None])) or 1), 0, 1)
        if study.rows.known.any():  # colour is kept for the labels
            looks = [(len(COLOURS) - 1, 0)] * len(names)
    if study.evaluation.at_chance:
        flat = categories("territory", owner, names, [("quiet", 0)] * len(names))
        return flat | {"strength": np.zeros(len(owner))}
    return categories("territory", owner, names, looks) | {
        "strength": strength.astype(np.float64).round(2),
        "outlines": outlines(study.grid, owner, len(names)),
    }


def _confidence(study: Study, proba: np.ndarray) -> Series:
    target = cast(Classes, study.target)
    least = min(target.threshold, 1 - target.threshold, 1 / proba.shape[1])
    own = target.confidence(proba).astype(np.float64).round(3)
    return numbers("confidence", own, span=[least, 1], kind="share")


def _clusters(study: Study, codes: np.ndarray) -> Series:
    looks = cluster_styles(study)
    return categories("cluster", codes, [str(number) for number in range(len(looks))], looks)


def row_facts(study: Study, index: np.ndarray) -> dict[str, Series]:
    """What the study found about the rows at `index`. Further outputs have numbered keys."""
    facts, labelled = {}, study.rows.known.any()
    classes = study.class_names, class_styles(study)
    if labelled and study.class_names:
        facts["label"] = categories(study.target.output_names[0], study.rows.truth[index], *classes)
    if study.classifies:
        facts["predicted"] = categories(
            "predicted", study.target.guesses(study.evaluation.outputs[index]), *classes
        )
        if target := two_classes(study.evaluation):
            facts["predicted"] |= {"follows": "prediction", "foremost": target.positive}
            facts["risk"] = _risk_series(study, target, study.evaluation.outputs[index])
        else:
            facts["confidence"] = _confidence(study, study.evaluation.outputs[index])
    for at, name in enumerate([] if study.class_names else study.target.output_names):
        key, span = str(at or ""), _value_range(study, at) if study.predicts else None
        if labelled:
            facts[f"label{key}"] = numbers(name, study.rows.truth[index, at], span=span)
        if study.predicts:
            said = "predicted" if len(study.target.output_names) == 1 else f"predicted {name}"
            facts[f"predicted{key}"] = numbers(
                said, brief(study.evaluation.outputs[index, at]), span=span
            )
    if not study.evaluation.at_chance:
        facts["cluster"] = _clusters(study, study.cluster[index])
        if study.predicts or labelled:  # its mark would be taken for a class's
            facts["cluster"]["unmarked"] = True
    novelty = study.novelty[index].astype(np.float64).round(2)
    facts["novelty"] = numbers("novelty", novelty, "heat", [0, 1.5])
    if labelled and study.predicts:
        facts["suggested"] = (
            categories("looks like", study.evaluation.suggested[index], *classes)
            if study.classifies
            else numbers("expected", brief(study.evaluation.suggested[index, 0]))
        )
        facts["suspicion"] = numbers(
            "suspicion", study.evaluation.suspicion[index].round(3), kind="share"
        )
    return facts


def _errors(study: Study, index: np.ndarray) -> Series:
    found = study.evaluation.outputs[index]
    if study.classifies:
        wrong = np.where(
            study.rows.known[index], study.target.guesses(found) != study.rows.truth[index], -1
        )
        errors = categories("error", wrong, ["right", "wrong"], [("quiet", 0), ("alarm", 3)])
        return errors | {"foremost": 1, "follows": "error"}
    miss = found[:, 0] - study.rows.truth[index, 0]
    reach = ranges(np.abs(miss)[:, None])[1, 0]
    return numbers("predicted − actual", brief(miss), "signed", [-reach, reach])


def _layer(name: str, ground: Any, dots: Any, caption: str, of_dots: str = "") -> dict[str, Any]:
    caption = f"{caption} {of_dots}" if dots and of_dots else caption
    return {"name": name, "ground": ground, "dots": dots, "caption": caption}


def layers(study: Study, index: np.ndarray, facts: dict[str, Series]) -> Iterator[dict[str, Any]]:
    """The layers other than columns, the first to be shown first. Without `facts`, no dots."""
    model, label, predicted = study.model, facts.get("label"), facts.get("predicted")
    home = home_ground(study, model)
    if target := two_classes(study.evaluation):
        word = output_word(study.evaluation)
        tiles = f"Each tile is a unit of the map, coloured by its {word}."
        if label or not predicted:
            actual = label and label | {"foremost": target.positive}
            yield _layer(word.capitalize(), home, actual, tiles, "Dots show actual classes.")
        if predicted:
            yield _layer("Prediction", home, predicted, tiles, "Dots show predictions.")
    elif study.classifies:
        tiles = "Each tile is a unit of the map, coloured by its prediction and faint if unsure."
        mistakes = "A dot on another colour is a mistake."
        if study.evaluation.at_chance:
            tiles, mistakes = _FLAT, "Dots show actual classes."
        if label or not predicted:
            yield _layer("Class", home, label, tiles, mistakes)
        if predicted:
            yield _layer("Prediction", home, predicted, tiles, "Dots show predictions.")
        if not study.evaluation.at_chance:
            word = output_word(study.evaluation, "probability")
            sure = f"The {word} of the predicted class, for each unit and each row."
            ground = _confidence(study, model.network.colours)
            yield _layer("Confidence", ground, facts.get("confidence"), sure)
    elif study.predicts:
        tiles = "Each tile is a unit of the map, coloured by the value that it predicts."
        tiles = _FLAT if study.evaluation.at_chance else tiles
        for at, name in enumerate(study.target.output_names):
            ground, key = _predicted_ground(study, model, at), str(at or "")
            which = f": {name}" if len(study.target.output_names) > 1 else ""
            if label or not predicted:
                truth = facts.get(f"label{key}")
                yield _layer(f"Value{which}", ground, truth, tiles, "Dots show actual values.")
            if predicted:
                yield _layer(f"Prediction{which}", ground, facts[f"predicted{key}"], tiles)
    else:
        tiles = "Each tile is a unit of the map, faint where it differs much from its neighbours."
        dots = label or facts.get("cluster")
        yield _layer("Cluster", home, dots, tiles, "The map never saw the labels." if label else "")
    if (
        study.predicts
        and not study.evaluation.at_chance
        and (count := study.unit_clusters.max() + 1) > 1
    ):
        ground = _clusters(study, study.unit_clusters)
        ground["outlines"] = outlines(study.grid, study.unit_clusters, count)
        alike = "Rows of one cluster have like predictions, for like reasons."
        yield _layer("Cluster", ground, facts.get("cluster"), alike) | {"ofClusters": True}
    if label and study.predicts:
        yield _layer("Error", None, _errors(study, index), "Colour shows the map's misses.")
    if facts:
        far = "How unlike the training rows a row is. About 5% of rows like them score above 1."
        yield _layer("Novelty", None, facts["novelty"], far)
    gaps = numbers("distance to neighbours", brief(model.network.u_matrix), "heat")
    yield _layer(
        "U-matrix", gaps, None, "Ridges, where neighbours differ most, are gaps in the data."
    )
    hits = (model.counts.hits / model.counts.hits.sum()).round(5)
    crowd = numbers("share of training rows", hits, "heat", [0, hits.max()], "share")
    yield _layer("Hits", crowd, None, "How many of the training rows each unit wins.")


def level_summary(level: str, shares: np.ndarray) -> Series:
    """A category's small map, from (units,) shares of one level."""
    shares = shares.round(3)
    return {"level": level, "values": shares, "range": ranges(shares[:, None], 0.01)[:, 0].tolist()}


def column_series(
    study: Study, cells: Sample, winner: np.ndarray, values: np.ndarray | None
) -> list[Series]:
    """The user's columns, each with its rows' `values` and a `plane` of units' typical values.

    Without `values`, only the columns that the model reads are given, and only by pooled means.
    """
    planes = rounded(typical_values(study.grid, winner, cells, pooled=values is None), 3)
    spans = ranges(planes, 0.01) if values is None else ranges(values)
    series, mapped = [], set(study.relevance.index[:SMALL_MAPS])
    for at, (name, kind) in enumerate(zip(cells.names, cells.kinds, strict=True)):
        if values is None and not cells.used[at]:
            continue
        own = {"name": name, "kind": kind, "used": cells.used[at], "plane": planes[:, at]}
        own["values"] = None if values is None else values[:, at]
        levels = cells.levels.get(at)
        if kind == "category" and name in mapped:
            found = telling_level(study.grid, winner, cells.values[:, at], pooled=values is None)
            if levels and found:
                own["summary"] = level_summary(levels[found[0]], found[1])
        if levels is not None and values is None:  # name only the levels that some unit shows
            own["plane"], shown = pd.factorize(planes[:, at], sort=True)
            own["plane"] = np.where(own["plane"] < 0, np.nan, own["plane"])
            levels = [levels[int(code)] for code in shown]
        if levels is None:
            own |= {"ramp": "value", "range": spans[:, at].tolist()}
        else:
            own |= {"levels": levels, "styles": level_styles(len(levels))}
        series.append(own)
    return series
