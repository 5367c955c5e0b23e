"""What the page can list and colour by.

A series is one value for each row, or for each unit, with the scale that turns it into a colour. A
layer pairs a series for the ground with one for the dots.
"""

from typing import Any

import numpy as np
import pandas as pd

from crsom.analysis.cells import Cells
from crsom.analysis.frames import suggestions
from crsom.analysis.regions import u_matrix
from crsom.analysis.study import Study
from crsom.analysis.typical import typical_values
from crsom.views.layout import ranges
from crsom.views.packing import rounded
from crsom.views.palette import class_styles, shade, styles, territory_styles

Series = dict[str, Any]


def categories(name: str, codes: np.ndarray, levels: list[str], looks: Any = None) -> Series:
    values = np.where(codes >= 0, codes, np.nan)
    looks = looks or styles(len(levels))
    return {"name": name, "kind": "category", "values": values, "levels": levels, "styles": looks}


def numbers(
    name: str, values: np.ndarray, ramp: str = "value", span: Any = None, kind: str = "number"
) -> Series:
    span = ranges(values[:, None])[:, 0] if span is None else span
    ends = [float(end) for end in span]
    return {"name": name, "kind": kind, "values": values, "ramp": ramp, "range": ends}


def brief(values: np.ndarray) -> np.ndarray:
    """(n,) values that the model computed, with no more digits than are worth reading."""
    return rounded(values[:, None].astype(np.float64), 3)[:, 0]


def _value_range(study: Study, output: int) -> np.ndarray:
    assert study.unit_outputs is not None
    return ranges(study.unit_outputs[:, [output]], 0.01)[:, 0]


def home_ground(study: Study, model: Any) -> Series:
    """What a map is first coloured by. `model` is the study's own, or a snapshot of it."""
    territories = study.territories
    if study.classifies:
        shares, looks = model.unit_proba_, territory_styles(study)
        ground = categories("territory", shares.argmax(axis=1), territories.names, looks)
        return ground | {
            "strength": shade(shares.max(axis=1), shares.shape[1]).astype(float).round(2)
        }
    if study.predicts:
        values = model.unit_values_.reshape(study.grid.n_units, -1)[:, 0]
        return numbers(study.target.names[0], brief(values), span=_value_range(study, 0))
    gaps = u_matrix(model).ravel()
    low, high = ranges(gaps[:, None])[:, 0]
    strength = np.clip((high - gaps) / (high - low or 1), 0, 1).round(2)
    ground = categories("cluster", territories.owner, territories.names, territory_styles(study))
    if study.target.known.any():  # colour is kept for the labels
        return numbers("cluster", 1 - strength, "grey", [0, 1])
    return ground | {"strength": strength}


def row_facts(study: Study, index: np.ndarray) -> dict[str, Series]:
    """What the study found about the rows at `index`. Further outputs have numbered keys."""
    target, facts = study.target, {}
    labelled, looks = target.known.any(), territory_styles(study)
    if labelled and target.classes:
        own = class_styles(study)
        facts["label"] = categories(target.names[0], target.values[index], target.class_names, own)
    if study.classifies:
        proba, names = study.outputs[index], target.class_names
        facts["predicted"] = categories("predicted", proba.argmax(axis=1), names, looks)
        confidence, span = proba.max(axis=1).astype(float).round(3), [1 / proba.shape[1], 1]
        facts["confidence"] = numbers("confidence", confidence, span=span, kind="share")
    elif not target.classes:
        for at, name in enumerate(target.names):
            key, span = str(at or ""), _value_range(study, at) if study.predicts else None
            if labelled:
                facts[f"label{key}"] = numbers(name, target.values[index, at], span=span)
            if study.predicts:
                said = "predicted" if len(target.names) == 1 else f"predicted {name}"
                facts[f"predicted{key}"] = numbers(said, brief(study.outputs[index, at]), span=span)
    if not study.predicts:
        facts["cluster"] = categories(
            "cluster", study.territory[index], study.territories.names, looks
        )
    novelty = study.novelty[index].astype(float).round(2)
    facts["novelty"] = numbers("novelty", novelty, "heat", [0, 1.5])
    if labelled and study.classifies:
        facts["suggested"] = categories("looks like", suggestions(study)[index], names, looks)
    elif labelled and study.predicts:
        facts["suggested"] = numbers("expected", brief(study.unseen[index, 0]))
    if labelled and study.predicts:
        facts["suspicion"] = numbers("suspicion", study.suspicion[index].round(3), span=[0, 1])
    return facts


def _errors(study: Study, index: np.ndarray) -> Series:
    target, found = study.target, study.outputs[index]
    if study.classifies:
        wrong = np.where(target.known[index], found.argmax(axis=1) != target.values[index], -1)
        return categories("error", wrong, ["right", "wrong"], [("quiet", 0), ("alarm", 3)])
    miss = found[:, 0] - target.values[index, 0]
    reach = ranges(np.abs(miss)[:, None])[1, 0]
    return numbers("predicted − actual", brief(miss), "signed", [-reach, reach])


def layers(study: Study, index: np.ndarray, facts: dict[str, Series]) -> list[dict[str, Any]]:
    """The layers other than columns. Without `facts`, they have no dots."""
    home, found = home_ground(study, study.model), []
    label, predicted = facts.get("label"), facts.get("predicted")

    def add(name: str, ground: Series | None, dots: Series | None, caption: str) -> None:
        found.append({"name": name, "ground": ground, "dots": dots, "caption": caption})

    if study.classifies:
        tiles = "Tiles show the class that the map predicts there, paler where it is less sure."
        if label or not facts:
            add(
                "Class", home, label, tiles + " A dot on another colour is a mistake." * bool(label)
            )
        if predicted:
            add("Prediction", home, predicted, f"{tiles} Dots show each row's prediction.")
        span = [1 / len(study.territories.names), 1]
        sure = study.model.unit_proba_.max(axis=1).astype(float).round(3)
        ground = numbers("confidence", sure, span=span, kind="share")
        add(
            "Confidence", ground, facts.get("confidence"), "The probability of the likeliest class."
        )
    elif study.unit_outputs is not None:
        for at, name in enumerate(study.target.names):
            key, tiles = str(at or ""), f"Tiles show the {name} that the map predicts there."
            ground = numbers(name, brief(study.unit_outputs[:, at]), span=_value_range(study, at))
            if label or not facts:
                add(
                    name,
                    ground,
                    facts.get(f"label{key}"),
                    tiles + " Dots show the truth." * bool(label),
                )
            if predicted:
                dots = facts[f"predicted{key}"]
                add(dots["name"].replace("predicted", "Prediction", 1), ground, dots, tiles)
    else:
        tiles = "Clusters are cut where neighbouring tiles differ most."
        add(
            "Cluster",
            home,
            label or facts.get("cluster"),
            tiles + " Dots show labels that the map never saw." * bool(label),
        )
    if label and study.predicts:
        add("Error", None, _errors(study, index), "Where the map's predictions miss.")
    if facts:
        add(
            "Novelty",
            None,
            facts["novelty"],
            "How far a row lies from the map. 95% of training rows score below 1.",
        )
    gaps = numbers("distance to neighbours", brief(u_matrix(study.model).ravel()), "heat")
    add(
        "U-matrix",
        gaps,
        None,
        "Ridges, where neighbouring tiles differ most, are gaps in the data.",
    )
    hits = study.model.unit_hits_ / study.model.unit_hits_.sum()
    crowd = numbers(
        "share of training rows",
        hits.round(5),
        "heat",
        [0, ranges(hits[:, None], 0.01)[1, 0]],
        "share",
    )
    add("Hits", crowd, None, "How many of the training rows each tile wins.")
    return found


def column_series(
    study: Study, cells: Cells, winner: np.ndarray, values: np.ndarray | None
) -> list[Series]:
    """The user's columns, each with its rows' `values` and a `plane` of units' typical values.

    Without `values`, only the columns that the model reads are given, and only by pooled means.
    """
    planes = rounded(typical_values(study.grid, winner, cells, pooled=values is None), 3)
    spans = ranges(planes, 0.01) if values is None else ranges(values)
    series = []
    for at, (name, kind) in enumerate(zip(cells.names, cells.kinds, strict=True)):
        if values is None and not cells.used[at]:
            continue
        own = {"name": name, "kind": kind, "used": cells.used[at], "plane": planes[:, at]}
        own["values"] = None if values is None else values[:, at]
        levels = cells.levels.get(at)
        if levels is not None and values is None:  # name only the levels that some unit shows
            own["plane"], shown = pd.factorize(planes[:, at], sort=True)
            own["plane"] = np.where(own["plane"] < 0, np.nan, own["plane"])
            levels = [levels[int(code)] for code in shown]
        if levels is None:
            own |= {"ramp": "value", "range": spans[:, at].tolist()}
        else:
            own |= {"levels": levels, "styles": styles(min(len(levels), 70))}
        series.append(own)
    return series
