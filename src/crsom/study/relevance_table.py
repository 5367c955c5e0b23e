"""How much each column matters in a study."""

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions, sample_size
from crsom.evaluate.evaluation import Evaluation
from crsom.explain.relevance import pattern
from crsom.study.explained_rows import contributions_at


def relevance_table(evaluation: Evaluation) -> pd.DataFrame:
    """For each of the model's columns, most relevant first: `relevance` and `pattern`."""
    model, encoding = evaluation.model, evaluation.model.encoding
    names, most = pd.Index(encoding.schema.names, name="column"), sample_size(encoding.width)
    index = sample_positions(
        evaluation.rows.total if evaluation.predicts else evaluation.rows.count, most
    )
    winner, features = evaluation.fitted.placement.winner[index], evaluation.rows.features(index)
    shown = pd.Series(pattern(evaluation.model.network.grid, winner, features, encoding.owners))
    table = shown.reindex(range(len(names)), fill_value=0.0).to_frame("pattern")
    table.insert(
        0, "relevance", table["pattern"] if model.importances is None else model.importances
    )
    if model.explainer:
        # As many rows as the model can explain quickly: those in question, unless they are few.
        most = min(model.explainer.quick_rows, most)
        among = (
            evaluation.rows.count
            if evaluation.rows.count >= min(most, evaluation.rows.total) / 4
            else evaluation.rows.total
        )
        found = contributions_at(evaluation, sample_positions(among, most), rough=True)
        table["relevance"] = np.abs(found).mean(axis=0)
    return table.set_axis(names).sort_values(["relevance", "pattern"], ascending=False)
