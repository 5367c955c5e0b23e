"""The page's series: one value for each row or unit, with the scale that turns it into a colour."""

from typing import Any, cast

import numpy as np
import pandas as pd

from crsom.data.privacy import pooled_range
from crsom.data.sample import Sample
from crsom.evaluate.thresholds import output_word, risk_name
from crsom.lattice.unit_summaries import most_varied_level, typical_values
from crsom.study.findings import Study
from crsom.tasks import Classes, Hazards, Rates, Values
from crsom.views.geometry import ranges
from crsom.views.packing import rounded
from crsom.views.palette import NEGATIVE, POSITIVE, class_styles, cluster_styles, level_styles
from crsom.wording import per

Series = dict[str, Any]
#: This many of the most relevant columns each get a small map.
SMALL_MAPS = 12
# If the units' predictions span this many times the bulk of the targets, an outlier is the cause.
_OUTLIER_STRETCH = 4


def categories(name: str, codes: np.ndarray, levels: list[str], styles: Any) -> Series:
    values = np.where(codes >= 0, codes, np.nan)
    return {"name": name, "kind": "category", "values": values, "levels": levels, "styles": styles}


def numbers(
    name: str, values: np.ndarray, ramp: str = "value", span: Any = None, kind: str = "number"
) -> Series:
    ends = [float(end) for end in (ranges(values) if span is None else span)]
    return {"name": name, "kind": kind, "values": values, "ramp": ramp, "range": ends}


def output_names(study: Study) -> list[str]:
    prefix = "rate of " * isinstance(study.target, Rates)
    return [prefix + name for name in study.target.output_names]


def dot_classes(study: Study, index: np.ndarray) -> Series | None:
    """The rows' classes or, since one row says little of a rate, whether anything happened."""
    name, labels, known = study.target.output_names[0], study.rows.labels, study.rows.known
    if not isinstance(study.target, Rates):
        classes = study.class_names
        return categories(name, labels[index], classes, class_styles(study)) if classes else None
    levels = ["censored", "event"] if isinstance(study.target, Hazards) else [f"no {name}", name]
    codes = np.where(known[index], labels[index, 0] > 0, -1)
    return categories(name, codes, levels, [NEGATIVE, POSITIVE]) | {"foremost": 1}


def value_range(study: Study, output: int) -> np.ndarray:
    """The colour scale's range for a regressor's output, which is that of the units' predictions.

    The range of the targets' bulk is used instead at chance, where the units differ only by noise,
    and where an outlier has stretched the units' range.
    """
    assert study.unit_outputs is not None
    span = ranges(study.unit_outputs[:, output], 0.01)
    bulk = pooled_range(study.rows.truth[study.rows.known, output])
    if bulk is not None and (study.at_chance or not isinstance(study.target, Rates)):
        is_stretched = np.ptp(np.r_[span, bulk]) > _OUTLIER_STRETCH * np.ptp(bulk) > 0
        span = bulk if study.at_chance or is_stretched else span
    return span.astype(np.float64).round(1 - int(np.floor(np.log10(np.ptp(span) or 1))))


def quantities(study: Study, name: str, values: np.ndarray, span: Any, ramp: str = "") -> Series:
    """Numbers that the model computed, in the target's unit."""
    ramp = ramp or ("risk" if isinstance(study.target, Rates) else "value")
    form = cast(Values, study.target).with_unit("{}")
    spelling = {"form": form + per(study.period), "scale": study.period, "computed": True}
    return numbers(name, rounded(values), ramp, span) | spelling


def _floored(shares: np.ndarray) -> np.ndarray:
    """Round shares down, so that one reaches a threshold, or 100%, only if it does exactly."""
    return np.floor(shares.astype(np.float64) * 1e4) / 1e4


def risk_series(study: Study, target: Classes, proba: np.ndarray) -> Series:
    """The scale ends at the riskiest units, so that a rare class does not give a blank map."""
    top = ranges(_floored(study.model.network.colours[:, target.positive]), 0.01)[1]
    span = [0, np.ceil(top * 100) / 100 if top > 0.01 else top]
    name = f"{output_word(study.evaluation)} of “{risk_name(study.evaluation, target)}”"
    return numbers(name, _floored(proba[:, target.positive]), "risk", span, "share")


def confidence_series(study: Study, proba: np.ndarray) -> Series:
    target = cast(Classes, study.target)
    least = min(target.threshold, 1 - target.threshold, 1 / proba.shape[1])
    confidence = _floored(target.confidence(proba))
    return numbers("confidence", confidence, span=[least, 1], kind="share")


def cluster_series(study: Study, codes: np.ndarray) -> Series:
    styles = cluster_styles(study)
    return categories("cluster", codes, [str(number) for number in range(len(styles))], styles)


def error_series(study: Study, index: np.ndarray) -> Series:
    outputs, truth = study.evaluation.outputs[index], study.rows.truth[index]
    if study.classifies:
        wrong = np.where(study.rows.known[index], study.target.decisions(outputs) != truth, -1)
        errors = categories("error", wrong, ["right", "wrong"], [("quiet", 0), ("alarm", 3)])
        return errors | {"foremost": 1, "follows": "error"}
    limit = ranges(np.abs(residuals := outputs[:, 0] - truth[:, 0]))[1]
    return quantities(study, "predicted − actual", residuals, [-limit, limit], "signed")


def row_facts(study: Study, index: np.ndarray) -> dict[str, Series]:
    """The study's results for the rows at `index`. Outputs after the first have numbered keys."""
    evaluation, names, facts = study.evaluation, study.target.output_names, {}
    truth, outputs = study.rows.labels[index], evaluation.outputs[index]
    classes = study.class_names, class_styles(study)
    if study.has_labels and study.class_names:
        facts["label"] = categories(names[0], truth, *classes)
    if study.classifies:
        facts["predicted"] = categories("predicted", study.target.decisions(outputs), *classes)
        if target := study.risk_target:
            facts["predicted"] |= {"follows": "prediction", "foremost": target.positive}
            facts["risk"] = risk_series(study, target, outputs)
        else:
            facts["confidence"] = confidence_series(study, outputs)
    for at, name in enumerate([] if study.class_names else names):
        key, span = str(at or ""), value_range(study, at) if study.predicts else None
        if study.has_labels:
            form = cast(Values, study.target).with_unit("{}")
            facts[f"label{key}"] = numbers(name, truth[:, at], span=span) | {"form": form}
        if study.predicts:
            of = " rate" if isinstance(study.target, Rates) else f" {name}" * (len(names) > 1)
            facts[f"predicted{key}"] = quantities(study, f"predicted{of}", outputs[:, at], span)
            for end, word in enumerate(() if evaluation.ends is None else ("low", "high")):
                ends = cast(np.ndarray, evaluation.ends)[index, end, at]
                facts[word + key] = quantities(study, word + of, ends, span)
    for keyword in study.rows.weighting.keywords:
        values = study.rows.weighting.arrays[keyword][index]
        facts[keyword] = numbers(keyword.removeprefix("sample_"), values)
    if not study.at_chance:
        facts["cluster"] = cluster_series(study, study.cluster[index])
        if study.predicts or study.has_labels:  # a cluster's marker could be taken for a class's
            facts["cluster"]["unmarked"] = True
    novelty = evaluation.fitted.novelty[index].astype(np.float64).round(2)
    facts["novelty"] = numbers("novelty", novelty, "heat", [0, 1.5])
    if study.has_labels and evaluation.has_suspects:
        if study.classifies:
            facts["suggested"] = categories("looks like", evaluation.suggested[index], *classes)
        else:
            facts["suggested"] = quantities(study, "expected", evaluation.suggested[index, 0], None)
        suspicion = _floored(evaluation.suspicion[index])
        facts["suspicion"] = numbers("suspicion", suspicion, kind="share")
    return facts


def level_summary(level: str, shares: np.ndarray) -> Series:
    """A category's small map, from the share of one level in each unit."""
    shares = shares.round(3)
    return {"level": level, "values": shares, "range": ranges(shares, 0.01).tolist()}


def column_series(study: Study, index: np.ndarray, cells: Sample, with_rows: bool) -> list[Series]:
    """The user's columns, each with its rows' `values` and a `plane` of the units' typical values.

    A page without rows gets only the columns that the model reads, and only their pooled means.
    """
    grid, winner, pooled = study.grid, study.fitted_winner[index], not with_rows
    planes = rounded(typical_values(grid, winner, cells, pooled=pooled), 3)
    spans = ranges(cells.values) if with_rows else ranges(planes, 0.01)
    columns, mapped = [], set(study.leading.index[:SMALL_MAPS])
    for at in np.flatnonzero(cells.used | with_rows).tolist():
        name, kind, levels = cells.names[at], cells.kinds[at], cells.levels.get(at)
        column = {"name": name, "kind": kind, "used": cells.used[at], "plane": planes[:, at]}
        column["values"] = cells.values[:, at] if with_rows else None
        if levels and kind == "category" and name in mapped:
            varied = most_varied_level(grid, winner, cells.values[:, at], pooled=pooled)
            column |= {"summary": level_summary(levels[varied[0]], varied[1])} if varied else {}
        if levels is not None and pooled:  # name only the levels that some unit shows
            codes, shown = pd.factorize(planes[:, at], sort=True)
            column["plane"] = np.where(codes < 0, np.nan, codes)
            levels = [levels[int(code)] for code in shown]
        if levels is None:
            columns.append(column | {"ramp": "value", "range": spans[:, at].tolist()})
        else:
            columns.append(column | {"levels": levels, "styles": level_styles(len(levels))})
    return columns
