"""Each cluster as a page or a figure presents it: a name, a size and an outcome, in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crsom.clusters.naming import NO_RULE
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import sample_positions, sample_size
from crsom.evaluate.thresholds import output_word, risk_name, two_classes
from crsom.explain.contrast import traits
from crsom.study.explained_rows import Contributions, cell_phrases, within_budget
from crsom.study.findings import Study
from crsom.study.verdict import main_clusters
from crsom.wording import percent

_MOST_WORDS, _READ_TEXTS = 3, 3_000


@dataclass(frozen=True)
class ClusterSummary:
    number: int
    name: str
    #: The conditions in its name or, if it `tends`, the ways in which its rows tend to differ.
    marks: list[str]
    #: Whether it has no rule, or one that says only what its texts do not mention.
    tends: bool
    rule: str
    #: How well the rule picks it out.
    quality: str
    rows: int
    #: What became of its rows or, without labels, what is predicted for them. May be empty.
    outcome: str
    #: Among many classes, the place of its commonest.
    leader: int | None


def cluster_summaries(study: Study) -> list[ClusterSummary]:
    """The most important first. There are none at chance, or if the map is all one cluster."""
    if not (lines := main_clusters(study)):
        return []
    table, found = study.clusters, []
    ruleless = table["name"].str.startswith(NO_RULE)
    negative = table["name"].map(_only_absences)
    tendencies = _tendencies(study) if (ruleless | negative).any() else []
    outcomes = _outcomes(study)
    for number, line in zip(study.cluster_order.tolist(), lines, strict=True):
        name, rule, rows = table.loc[number, ["name", "rule", "rows"]]
        name = name.removesuffix(f" ({number})")  # its number is always shown beside it
        tends = bool(ruleless[number] or (negative[number] and tendencies[number]))
        marks = tendencies[number] if tends else name.replace("…, …", "…").split(", ")
        found.append(
            ClusterSummary(number, name, marks, tends, rule, line.quality, rows, *outcomes[number])
        )
    if target := two_classes(study.evaluation):  # the reader came for the clusters at risk
        risk = pd.Series(study.evaluation.outputs[:, target.positive])
        safe = risk.groupby(study.cluster).mean() < risk.mean()
        found.sort(key=lambda own: safe[own.number])
    return found


def _only_absences(name: str) -> bool:
    return all("does not mention " in mark or mark.startswith("…") for mark in name.split(", "))


def _outcomes(study: Study) -> list[tuple[str, int | None]]:
    """A mean of very few rows would give their values away, so it is left unsaid."""
    count, target, risky = len(study.clusters), study.target, two_classes(study.evaluation)
    judged, truth, said = study.rows.known & study.evaluation.unseen, study.rows.truth, "{}"
    if not judged.any():
        if not study.predicts:
            return [("", None)] * count
        judged, truth, said = ~judged, target.decisions(study.evaluation.outputs), "predicted {}"
    cluster = study.cluster[judged]
    sizes = np.bincount(cluster, minlength=count)
    if risky and not study.rows.known.any():  # unlike a share of predictions, it has no threshold
        means = np.bincount(
            cluster, study.evaluation.outputs[:, risky.positive], count
        ) / np.maximum(sizes, 1)
        return [
            (f"mean {output_word(study.evaluation)} {percent(mean, size)}", None)
            for mean, size in zip(means, sizes, strict=True)
        ]
    table = pd.DataFrame(target.outcomes(truth[judged], cluster, count))
    if risky:
        name = risk_name(study.evaluation, risky)
        return [
            ("" if np.isnan(own) else f"{percent(own, size)} {name}", None)
            for own, size in zip(table["outcome"], sizes, strict=True)
        ]
    return [
        (
            said.format(target.spell_outcome(own)),
            target.place(own["outcome"]) if study.classifies and "share" in own else None,
        )
        if size >= (1 if study.class_names else FEWEST_POOLED)
        else ("", None)
        for size, (_, own) in zip(sizes, table.astype(object).iterrows(), strict=True)
    ]


def _tendencies(study: Study) -> list[list[str]]:
    """For each cluster, the words that weigh most in its texts, then the columns that differ."""
    count = len(study.clusters)
    index = sample_positions(study.rows.total, sample_size(study.rows.tables[0].width))
    found = traits(study.rows.cells(index), study.cluster[index], count)
    found = [[f"often {own[0]}", *own[1:]] if own else [] for own in found]
    texts = [name for name, kind in study.model.encoding.kinds.items() if kind == "text"]
    if not (texts and study.model.explainer):
        return found
    explained = Contributions.of(
        study.evaluation, within_budget(study.evaluation, index, _READ_TEXTS)
    )
    for name in texts:
        words = cell_phrases(study.evaluation, explained, name)
        counts = pd.crosstab(study.cluster[explained.index], words)
        excess = counts - np.outer(counts.sum(axis=1), counts.sum() / len(words))
        excess = excess.where((counts >= FEWEST_POOLED) & (excess > 0))
        excess = excess.filter(like=(lead := f"{name} mentions "))
        for number, own in excess.dropna(how="all").iterrows():
            terms = own.dropna().nlargest(_MOST_WORDS).index.str.removeprefix(lead)
            found[number] = [
                f"often mentions {' or '.join(f'“{t}”' for t in terms)}",
                *found[number],
            ]
    return [own[:_MOST_WORDS] for own in found]
