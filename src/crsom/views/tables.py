"""The page's aggregates: the clusters, their profile and survival, and the scores by group."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.errors import InputError
from crsom.study.cluster_table import ClusterDescription
from crsom.study.findings import Study
from crsom.study.frames import typical_cells
from crsom.study.survival_curves import survival_curves
from crsom.tasks import Hazards
from crsom.views import explanations, names
from crsom.views.extract import Extract
from crsom.views.palette import cluster_styles

# The page reads these attributes of a cluster or a part of one.
_FIELDS = "number name rule conditions rows outcome scope leader is_exact is_shaky"
_MEASURES = "value precision recall stability"
# The profile has this many of the leading columns, and scores are given by this many of them.
_PROFILED_COLUMNS, _GROUPING_COLUMNS = 30, 4
# Each of those has at least this share of the first one's relevance.
_LEAST_RELEVANCE = 0.02
# The scores by group have those of these measures that the task has.
_GROUP_MEASURES = "rows actual predicted bias_low bias_high mae coverage recall auc concordance"


def _entry(cluster: ClusterDescription) -> dict[str, Any]:
    entry = {field: getattr(cluster, field) for field in _FIELDS.split()}
    entry |= {key: None if np.isnan(x := getattr(cluster, key)) else x for key in _MEASURES.split()}
    return entry | {"rule": "" if cluster.lists_rows else cluster.rule}


def clusters(extract: Extract) -> dict[str, Any] | None:
    """The clusters. A page with rows works out their mean contributions itself."""
    study, explained = extract.study, extract.explained
    if not (described := study.main_clusters):
        return None
    listed, (part, parts) = [], study.parts
    for cluster in described:
        pair = parts[2 * cluster.number : 2 * cluster.number + 2]
        entry = _entry(cluster) | names.place_of(study, cluster)._asdict()
        entry["parts"] = list(map(_entry, pair)) * all(x.rows >= FEWEST_POOLED for x in pair)
        if explained and not extract.with_rows:
            entry["reasons"] = explanations.mean_reasons(extract, explained, cluster.number)
        listed.append(entry)
    return {
        "owner": study.unit_clusters,
        "listed": listed,
        "named": names.names_clusters(study, described),
        "part": part[extract.index] if extract.with_rows else None,
    }


def survival(study: Study) -> dict[str, Any] | None:
    """The Kaplan–Meier curves of the clusters, by their numbers, and then that of all rows."""
    if not (isinstance(study.target, Hazards) and study.has_labels):
        return None
    curves = survival_curves(study)
    shares, styles = list(curves.to_numpy().T.round(4)), cluster_styles(study)
    return {"times": curves.index.to_numpy(), "shares": shares, "styles": styles}


def _mattering(study: Study) -> pd.Index:
    return study.leading.index[study.leading >= _LEAST_RELEVANCE * study.leading.max()]


def add_profile(extract: Extract) -> None:
    """Give the leading columns their `typical` value in each cluster, and then in all rows."""
    study, index = extract.study, extract.study.rows.sample
    leading = _mattering(study)[:_PROFILED_COLUMNS]
    cells = study.rows.cells(index, set(extract.cells.names) - set(leading))
    typical = typical_cells(study, cells, study.cluster[index], pooled=not extract.with_rows)
    for column in extract.columns:
        if column["name"] in leading and column["used"] and column["kind"] != "text":
            values = typical[:, at := cells.names.index(column["name"])]
            column["typical"] = cells.spell(at, values).tolist() if at in cells.levels else values


def group_scores(study: Study) -> list[dict[str, Any]]:
    """The scores by the audited columns, by cluster, and by the leading columns."""
    if not study.evaluation.scores or study.at_chance:
        return []
    kinds, tables = study.model.encoding.kinds, []
    leading = [name for name in _mattering(study) if kinds[name] not in ("text", "ignored")]
    by_cluster = ["cluster"] if study.main_clusters else []
    for name in dict.fromkeys(study.audited + by_cluster + leading[:_GROUPING_COLUMNS]):
        with suppress(InputError):  # A pipeline may have made a column that the user's table lacks.
            table = study.scores_by(name).filter(_GROUP_MEASURES.split())
            table = table[table["rows"] >= FEWEST_POOLED]
            measures = {measure: table[measure].to_numpy(float) for measure in table}
            tables.append({"name": name, "levels": list(map(str, table.index))} | measures)
    return [table for table in tables if len(table["levels"]) > 1]
