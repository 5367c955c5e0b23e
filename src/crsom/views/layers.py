"""The ways to colour the page's map.

A layer pairs a series for the ground (the units' tiles) with a series for the dots (the rows).
"""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np

from crsom.evaluate.thresholds import output_word
from crsom.lattice.grid import Grid
from crsom.model.state import Model
from crsom.study.findings import Study
from crsom.tasks import Classes
from crsom.views import series
from crsom.views.geometry import outlines, ranges
from crsom.views.packing import rounded
from crsom.views.palette import COLOURS, territory_styles
from crsom.views.series import Series, categories, numbers

_AT_CHANCE = "The tiles are all one colour, since {}."


def _svg_outlines(grid: Grid, owner: np.ndarray, count: int) -> list[str]:
    """Each owner's outline as an SVG path."""
    curve = "{:.2f} {:.2f}Q{:.2f} {:.2f} {:.2f} {:.2f}".format
    return [
        "".join(f"M{'L'.join(starmap(curve, loop.reshape(-1, 6).tolist()))}Z" for loop in loops)
        for loops in outlines(grid, owner, count)
    ]


def _predicted_ground(study: Study, model: Model, output: int) -> Series:
    values, name = model.network.colours[:, output], series.output_names(study)[output]
    if study.at_chance:
        values = np.full(len(values), np.average(values, weights=model.counts.hits))
    span = series.value_range(study, output)
    return series.quantities(study, name, values, span) | {"outputs": True}


def home_ground(study: Study, model: Model) -> Series:
    """The ground that a map opens with. `model` is the study's model, or a snapshot of it."""
    names, owner, styles = study.territories.names, study.territories.owner, territory_styles(study)
    network, target = model.network, study.target
    if risk_target := study.risk_target:
        return series.risk_series(study, risk_target, network.colours)
    if study.predicts and isinstance(target, Classes):
        owner, strength = target.decisions(network.colours), target.margin(network.colours) ** 1.5
    elif study.predicts:
        return _predicted_ground(study, model, 0)
    else:
        u_matrix = network.u_matrix
        strength = 1 - np.clip((u_matrix - u_matrix.min()) / (np.ptp(ranges(u_matrix)) or 1), 0, 1)
        if study.has_labels:  # the ground is grey, which leaves the colours for the labels
            styles = [(len(COLOURS) - 1, 0)] * len(names)
    if study.at_chance:
        flat = categories("territory", owner, names, [("quiet", 0)] * len(names))
        return flat | {"strength": np.zeros(len(owner))}
    ground = categories("territory", owner, names, styles)
    ground["strength"] = strength.astype(np.float64).round(2)
    return ground | {"outlines": _svg_outlines(study.grid, owner, len(names))}


def _layer(name: str, ground: Any, dots: Any, caption: str, of_dots: str = "") -> dict[str, Any]:
    """The sentence `of_dots` is added to the caption only if there are dots."""
    caption = f"{caption} {of_dots}" if dots and of_dots else caption
    return {"name": name, "ground": ground, "dots": dots, "caption": caption}


def layers(study: Study, index: np.ndarray, facts: dict[str, Series]) -> Iterator[dict[str, Any]]:
    """All layers but those of columns, in the menu's order. Without `facts`, they have no dots."""
    yield from _target_layers(study, index, facts)
    model, clusters = study.model, study.unit_clusters
    if study.predicts and not study.at_chance and clusters.max() > 0:
        ground = series.cluster_series(study, clusters)
        ground["outlines"] = _svg_outlines(study.grid, clusters, clusters.max() + 1)
        caption = "Rows of one cluster have like predictions, for like reasons."
        yield _layer("Cluster", ground, facts.get("cluster"), caption) | {"ofClusters": True}
    if "suspicion" in facts:
        errors = series.error_series(study, index)
        yield _layer("Error", None, errors, "Colour shows where the predictions miss.")
    if facts:
        caption = "How unlike the training rows a row is. About 5% of rows like them score above 1."
        yield _layer("Novelty", None, facts["novelty"], caption)
    ground = numbers("distance to neighbours", rounded(model.network.u_matrix), "heat")
    caption = "Ridges, where neighbours differ most, are gaps in the data."
    yield _layer("U-matrix", ground, None, caption)
    hits = (model.counts.hits / model.counts.hits.sum()).round(5)
    ground = numbers("share of training rows", hits, "heat", [0, hits.max()], "share")
    yield _layer("Hits", ground, None, "How many of the training rows each unit wins.")


def _target_layers(
    study: Study, index: np.ndarray, facts: dict[str, Series]
) -> Iterator[dict[str, Any]]:
    """The layers of labels and predictions, or that of clusters if the map predicts nothing."""
    label, predicted = facts.get("label"), facts.get("predicted")
    home, names = home_ground(study, study.model), study.target.output_names
    if study.classifies:
        tiles = "A tile's colour is its prediction, faint if unsure."
        title, dots = "Class", "Dots show actual classes."
        if target := study.risk_target:
            title = (word := output_word(study.evaluation)).capitalize()
            tiles = f"A tile's colour is its {word}."
            label = label and label | {"foremost": target.positive}
        elif study.at_chance:
            tiles = _AT_CHANCE.format(study.chance_clause)
        else:
            dots = "A dot on another colour is a mistake."
        if label or not predicted:
            yield _layer(title, home, label, tiles, dots)
        if predicted:
            yield _layer("Prediction", home, predicted, tiles, "Dots show predictions.")
        if not (target or study.at_chance):
            word = output_word(study.evaluation)
            caption = f"The {word} of the predicted class, for each unit and each row."
            ground = series.confidence_series(study, study.model.network.colours)
            yield _layer("Confidence", ground, facts.get("confidence"), caption)
    elif study.predicts:
        tiles = "A tile's colour is the value that it predicts."
        tiles = _AT_CHANCE.format(study.chance_clause) if study.at_chance else tiles
        for at, name in enumerate(names):
            ground, key = _predicted_ground(study, study.model, at), str(at or "")
            suffix, truth = f": {name}" if len(names) > 1 else "", facts.get(f"label{key}")
            if happened := label and series.dot_classes(study, index):
                yield _layer("Rate", ground, happened, tiles, "Dots show what happened.")
            elif label or not predicted:
                yield _layer(f"Value{suffix}", ground, truth, tiles, "Dots show actual values.")
            if predicted:
                yield _layer(f"Prediction{suffix}", ground, facts[f"predicted{key}"], tiles)
    else:
        tiles = "A tile is faint where it differs much from its neighbours."
        dots = "The map never saw the labels." if label else ""
        yield _layer("Cluster", home, label or facts.get("cluster"), tiles, dots)
