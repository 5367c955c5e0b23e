"""Choosing the latest rows of a table whose dates matter.

A random split tests a model between the dates that it knows, but new rows usually come after them.
"""

import numpy as np

from crsom.clusters.table import RuleTable
from crsom.evaluate.row_set import RowSet
from crsom.model.state import Model
from crsom.schema.kinds.date import Date

# A date matters if it has this share of the model's importances.
_LEAST_IMPORTANCE = 0.1
# The latest rows are those after this quantile of the training dates.
_CUT = 0.8


def latest_rows(model: Model, rows: RowSet) -> tuple[str, np.ndarray] | None:
    """Return the date that matters most, and a mask of the latest training rows with a target.

    The result is None if no date matters, or if the test rows are mostly that late already.
    """
    schema, importances = model.encoding.schema, model.completed.importances
    is_date = np.array([isinstance(column, Date) for column in schema.columns])
    if importances is None or (importances * is_date).max() < _LEAST_IMPORTANCE:
        return None
    name = schema.names[(importances * is_date).argmax()]
    times = np.where(rows.known, RuleTable(schema, rows.tables).numbers(name, "value"), np.nan)
    training, test = (times[side & ~np.isnan(times)] for side in (rows.trained, ~rows.trained))
    if not len(training) or 2 * np.sum(test > (cut := np.quantile(training, _CUT))) > len(test):
        return None
    return (name, rows.trained & (times > cut)) if training.max() > cut else None
