"""The tables that `explore` is given, each with its targets, its weights and its groups."""

from typing import Any, NamedTuple

import numpy as np

from crsom.data.groups import read_groups
from crsom.data.rows import Rows, is_distributed
from crsom.data.weighting import Weighting, take_rows
from crsom.errors import InputError
from crsom.model.state import Model
from crsom.tasks.rates.targets import check_time
from crsom.tasks.target import check_length


class Dataset(NamedTuple):
    X: Any
    y: Any
    weighting: Weighting
    groups: np.ndarray | None

    def take(self, index: np.ndarray) -> "Dataset":
        X, y, groups = (take_rows(part, index) for part in (self.X, self.y, self.groups))
        return Dataset(X, y, self.weighting.take(index), groups)

    def cases(self) -> "Dataset":
        """Repeat each row as often as its count says, if there are counts."""
        if "counts" not in self.weighting.arrays:
            return self
        if self.y is not None:
            check_length(len(self.y), self.weighting.n_rows)
        index, weighting = self.weighting.cases()
        return self.take(index)._replace(weighting=weighting)


def read_datasets(X: Any, y: Any, arrays: dict[str, Any], train: Any, groups: Any) -> list[Dataset]:
    """Return the rows to study, followed by any training rows. The arguments are `explore`'s."""
    sides = [(X, y, arrays := {key: arrays[key] for key in arrays if arrays[key] is not None})]
    if isinstance(train, tuple | list) and len(train) in (2, 3):
        third = train[2] if train[2:] else {}
        keyword = next(iter(arrays)) if len(arrays) == 1 else "sample_weight"
        sides.append((train[0], train[1], third if isinstance(third, dict) else {keyword: third}))
    elif train is not None:
        sides.append((train, None, {}))
    tables, ys, weights = zip(*sides, strict=True)
    lengths = list(map(_length, tables))
    # The groups may cover the rows of both tables, or only the last one's.
    if groups is not None and np.size(groups) == sum(lengths):
        by_table: list[Any] = np.split(np.ravel(groups), lengths[:-1])
    else:
        by_table = [*(None for _ in sides[1:]), read_groups(groups, lengths[-1])]
    weightings = (Weighting.read(n, **each) for n, each in zip(lengths, weights, strict=True))
    return list(map(Dataset, tables, ys, weightings, by_table))


def _length(table: Any) -> int:
    """Count the rows of a table, which a pipeline may take in a form that a model would not."""
    if is_distributed(table) or not (hasattr(table, "shape") or hasattr(table, "__len__")):
        table = Rows.of(table)  # This raises.
    return table.shape[0] if getattr(table, "shape", ()) else len(table)


def check_weights(model: Model, datasets: list[Dataset], *, has_training: bool) -> list[str]:
    """Raise if rows with a target lack weights that they need. Returns any note for the reader."""
    labelled = [dataset.weighting for dataset in datasets if dataset.y is not None]
    for weighting in labelled:
        check_time(model.target, weighting)
    needed = {key for weighting in labelled for key in weighting.keywords} | set(model.fitted_with)
    for key in "sample_weight", "counts":
        if key in needed and not all(key in weighting.arrays for weighting in labelled):
            if not has_training:
                return [f"The model was fitted with {key}, but here every row counts as one."]
            raise InputError(
                f"The model or some of its rows have {key}, so all rows with a target need it: "
                f"give explore(..., {key}=..., train=(X_train, y_train, {key}_of_train))."
            )
    return []
