"""How much each column matters to a model's predictions, and to the layout of its map."""

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions, sample_size
from crsom.evaluate.evaluation import Evaluation
from crsom.lattice.grid import Grid
from crsom.lattice.unit_summaries import group_sums
from crsom.study.explained_rows import affordable_rows, as_reasons, contributions_at


def relevance_table(evaluation: Evaluation, related: dict[str, list[str]]) -> pd.DataFrame:
    """The `relevance` and `pattern` of each of the model's columns, the most relevant first.

    Relevance is the mean absolute contribution if the model has an explainer. Otherwise it is the
    model's feature importance or, failing that, the pattern. `merged` is the same, but a set of
    `related` columns counts as one reason, under its leader's name, and the others have NaN.
    """
    model, rows, encoding = evaluation.model, evaluation.rows, evaluation.model.encoding
    names, n_sampled = pd.Index(encoding.schema.names, name="column"), sample_size(encoding.width)
    index = sample_positions(rows.total if evaluation.predicts else rows.count, n_sampled)
    winner, features = evaluation.fitted.placement.winner[index], rows.features(index)
    patterns = pd.Series(pattern(model.network.grid, winner, features, encoding.owners))
    patterns = patterns.reindex(range(len(names)), fill_value=0.0)
    merged = relevance = patterns if model.importances is None else model.importances
    if model.explainer:
        # The explored rows are used alone if they make up a quarter of the sample that is wanted.
        n_sampled = min(affordable_rows(model, rough=True), n_sampled)
        n_rows = rows.count if rows.count >= min(n_sampled, rows.total) / 4 else rows.total
        index = sample_positions(n_rows, n_sampled)
        parts = pd.DataFrame(contributions_at(evaluation, index, rough=True), columns=names)
        relevance = parts.abs().mean().to_numpy()
        merged = as_reasons(parts, related).abs().mean().reindex(names).to_numpy()
    table = pd.DataFrame({"relevance": relevance, "pattern": patterns, "merged": merged})
    return table.set_axis(names).sort_values(["relevance", "pattern"], ascending=False)


def pattern(grid: Grid, winner: np.ndarray, features: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that the position on the map explains.

    This is the adjusted R² of a one-way analysis of variance, whose groups are rectangular blocks
    of the map. `owners` gives the column that each of the `features` comes from.
    """
    # There are from 2 × 2 to 8 × 8 blocks, as many as leave about 8 rows in each.
    side = int(np.clip(np.sqrt(len(winner) / 8), 2, 8))
    block = np.minimum(grid.coordinates[winner] / grid.period * side, side - 1).astype(int)
    centred = features - features.mean(axis=0)
    totals, counts = group_sums(block @ [1, side], side**2, centred)
    total = np.bincount(owners, np.einsum("nf,nf->f", centred, centred))
    within = total - np.bincount(owners, (totals**2 / np.maximum(counts, 1)).sum(axis=0))
    adjustment = (len(winner) - 1) / max(len(winner) - int(np.count_nonzero(counts[:, 0])), 1)
    return np.clip(1 - adjustment * within / np.maximum(total, 1e-30), 0, 1) * (total > 1e-30)
