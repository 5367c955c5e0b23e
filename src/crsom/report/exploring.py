"""`explore`: it checks a user's model and tables, and builds a `Report` of them."""

import copy
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows
from crsom.data.weighting import KEYWORDS
from crsom.errors import DataWarning, InputError, listing
from crsom.evaluate.evaluation import Evaluation
from crsom.evaluate.refitting import Preprocessing
from crsom.evaluate.row_set import Part, RowSet
from crsom.evaluate.truth import encode_targets
from crsom.model.turning import check_turnable
from crsom.report.datasets import check_weights, read_datasets
from crsom.report.report import Report
from crsom.report.wrappers import mapped, transform, unwrap
from crsom.runtime.settings import check_number, generator
from crsom.schema import Schema
from crsom.study.findings import Study
from crsom.tasks import Rates
from crsom.views.framing import Framing
from crsom.wording import counted

# A DataFrame is consolidated if it has more columns than this, unless the copy would have more
# cells than this (64 MB of numbers).
_WIDE_TABLE, _MOST_COPIED_CELLS = 100, 1 << 23
# Up to this share of a table's rows may equal another by chance.
_RARE_REPEATS = 0.01


def explore(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    train: Any = None,
    held_out: bool = True,
    groups: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
    exposure: Any = None,
    duration: Any = None,
    title: str | None = None,
    target: str | None = None,
    id_column: str | None = None,
    image_shape: Sequence[int] | None = None,
    notes: Sequence[str] = (),
    clusters: int | None = None,
    audit: Sequence[str] = (),
    vary: Sequence[str] = (),
    budget: int | None = None,
    random_state: Any = 0,
) -> Report:
    """Study how `model` maps the rows of `X`. Each part is computed when it is first used.

    Parameters
    ----------
    model : any fitted classifier or regressor, or a function from a table to numbers
        A crsom estimator brings its own map, also from inside a pipeline, search or threshold
        classifier. So does a trained `crsom.torch.MapLayer`, with its input points as `X`. Any
        other model is *foreign*: it is called but never fitted, and a map is laid over its
        predictions.
    X : table of shape (n, columns)
        Rows that the model was not trained on, which is taken on trust. A DataFrame may have
        further columns, such as names, which are shown but play no part.
    y : labels or values of shape (n,) or (n, outputs), optional
        Some may be missing. For an unlabelled map they only colour the rows.
    train : (X_train, y_train), (X_train, y_train, weights) or X_train, optional
        The training rows. With them come the linear baseline and suspects among those rows, and
        a cross-validated verdict if `X` has too few rows to prove much. Their `weights` are of the
        kind that `X` has or, if it has several, a dict by keyword.
    held_out : bool
        False if `X` is the training rows. They are then scored and placed out of fold.
    groups : array, optional
        One for each training row, or for each row of `X` and then of `train`. Rows of one group
        stay in one fold, and do not count as independent in the scores.
    sample_weight, counts, exposure, duration : array of shape (n,), optional
        For the rows of `X`, as in `fit`. With counts, the report has a row for each case.
    title, target : str, optional
        Names for the page and for what is predicted. `target` defaults to the name of `y`.
    id_column : str, optional
        The column of `X` that names each row on the page. The default is the index.
    image_shape : (height, width) or (height, width, 3), optional
        Shows units and rows as pictures.
    notes : sequence of str
        Plain text about the data, for the page.
    clusters : int, optional
        How many clusters to cut the map into. By default they are the model's own.
    audit : list of str
        Columns of `X` to break the scores down by on the page, and to look for weak spots in. The
        model need not read them.
    vary : list of str
        Columns that may change. A flagged row's panel then shows what would turn its prediction.
    budget : int, optional
        About how many predictions a foreign model may be asked for, to find the reasons. The
        default is a million, or 2,500 for each column if that is more.
    random_state : int, generator or None
        For the folds and the shuffles.
    """
    if train is not None and not held_out:
        raise InputError("With held_out=False, X is the training rows: leave out train.")
    arrays = dict(zip(KEYWORDS, (sample_weight, counts, exposure, duration), strict=True))
    datasets = read_datasets(X, y, arrays, train, groups)
    # `leakage_reason` is the reason, if there is one, why cross-validated scores would be too good.
    leakage_reason, has_training = None, train is not None or not held_out
    if hasattr(model, "to_estimator"):  # It is a PyTorch layer.
        datasets = [x._replace(X=model.as_numpy(x.X), y=model.as_numpy(x.y)) for x in datasets]
        model = model.to_estimator(datasets[-1].X, datasets[-1].y)
        leakage_reason = "These points were learned from their targets"
    raw, ys, weightings, by_table = zip(*(dataset.cases() for dataset in datasets), strict=True)
    seed, (estimator, steps) = int(generator(random_state).integers(2**31)), unwrap(model, X)
    remarks: list[str] = []  # Unlike the caller's notes, these quote no row.
    if clusters is not None:
        most = estimator.geometry_.n_units if estimator else 100
        check_number("clusters", clusters, 1, most, whole=True)
    if is_foreign := estimator is None:
        labelled = next((each for each in ys[::-1] if each is not None), None)
        estimator, remarks = mapped(model, raw[-1], labelled, weightings[-1], budget, clusters)
        steps = []
    remarks += check_weights(estimator.model_, datasets, has_training=has_training)
    # The report works on a copy, so that refitting the user's estimator does not change it.
    model = copy.copy(estimator)
    model.clusters = clusters or model.clusters
    # The user's `raw` tables as they leave the pipeline, and then as the model reads them.
    inputs = [_consolidated(transform(steps, table)) for table in raw]
    tables, schema = [model.read(table) for table in inputs], model.encoding_.schema
    labels = [(y, len(table)) for y, table in zip(ys, tables, strict=True)]
    study_target, truths = encode_targets(model.model_.target, labels, target)
    if isinstance(study_target, Rates):
        rates, hits = model.model_.network.colours[:, 0], model.model_.counts.hits
        study_target = study_target.readable(np.average(rates, weights=hits))
    parts = list(map(Part, tables, truths, weightings, by_table))
    if len(parts) > 1 and 0 < (trained := _training_rows_among(*parts)).sum() < len(trained):
        truths[0][trained] = study_target.blank(count := int(trained.sum()))
        remarks.append(f"X has {counted(count, 'row')} of train, whose targets are left out.")
    audit, vary = ([str(name) for name in np.ravel(names)] for names in (audit, vary))
    if absent := set(audit) - set(map(str, _column_names(raw[0], schema))):
        raise InputError(f"audit names {listing(absent)}, which X does not have.")
    if vary:
        check_turnable(model.model_, vary)
    if id_column is not None and id_column not in getattr(tables[0].table, "columns", ()):
        raise InputError(f"id_column {id_column!r} is not a column of X, as the model gets it.")
    if "groups" in model.model_.fitted_with and groups is None and has_training:
        leakage_reason = "The model was fitted with groups that explore was not given"
        note = f"{leakage_reason}, so its folds split them, and flatter the training rows."
        remarks.append(f"{note} Give groups=.")
        warnings.warn(remarks[-1], DataWarning, stacklevel=2)
    frames = raw if steps and all(isinstance(table, pd.DataFrame) for table in raw) else ()
    rows = RowSet(
        model.encoding_,
        parts,
        study_target,
        held_out=held_out,
        raw_tables=frames,
        made_the_map=is_foreign and train is None,
    )
    preprocessing = Preprocessing(steps, raw[-1]) if steps else None
    evaluation = Evaluation(model, rows, seed, preprocessing, leakage_reason)
    if title is None:
        title = f"Map of {', '.join(study_target.names)}" if study_target.names else "Map"
    id_column = None if id_column is None else str(id_column)
    shape, sources = check_image_shape(image_shape, schema), tuple(map(_cell_source, inputs))
    notes = [notes] if isinstance(notes, str) else [str(note) for note in notes]
    notes = [note for note in notes if note not in model.guesses_]
    framing = Framing(str(title), id_column, shape, model.guesses_ + remarks, notes, sources, vary)
    return Report(copy.copy(model), Study(evaluation, model.snapshots_, audit), framing)


def _cell_source(table: Any) -> Any:
    """Return a function that fetches rows as the user wrote them, or None for an array.

    Only a DataFrame can have cells that parsing changes.
    """
    return table.rename(columns=str).take if isinstance(table, pd.DataFrame) else None


def _training_rows_among(explored: Part, training: Part) -> np.ndarray:
    """Mark the explored rows that have a training row's cells, if that cannot be chance.

    It could be if the training rows often repeat, so there the index labels must agree too.
    """
    same = np.isin(explored.keys, training.keys)
    if same.any() and pd.Index(training.keys).duplicated().mean() > _RARE_REPEATS:
        labelled = set(zip(training.keys, training.rows.labels, strict=True))
        same[:] = [row in labelled for row in zip(explored.keys, explored.rows.labels, strict=True)]
    return same & (same.mean() > 2 * _RARE_REPEATS)


def _column_names(table: Any, schema: Schema) -> Any:
    return getattr(table.table if isinstance(table, Rows) else table, "columns", schema.names)


def _consolidated(table: Any) -> Any:
    """Copy a wide DataFrame, since taking rows is slow while each column has a separate array."""
    if isinstance(table, Rows):
        return replace(table, table=_consolidated(table.table))
    wide = isinstance(table, pd.DataFrame) and table.shape[1] > _WIDE_TABLE
    return table.copy() if wide and table.size <= _MOST_COPIED_CELLS else table


def check_image_shape(shape: Any, schema: Schema) -> tuple[int, ...] | None:
    """Return `image_shape` as a tuple, or raise unless the schema's columns can be its pixels."""
    if shape is None:
        return None
    sides, n_columns = tuple(np.ravel(shape).tolist()), len(schema.columns)
    is_image = len(sides) >= 2 and sides[2:] in ((), (1,), (3,))
    if not (is_image and all(isinstance(side, int) and side > 0 for side in sides)):
        raise InputError(f"image_shape must be (height, width) or (height, width, 3), not {shape}.")
    if math.prod(sides) != n_columns or not schema.is_plain:
        needs = f"{math.prod(sides)} number columns and no others"
        raise InputError(f"image_shape {sides} needs {needs}; the model has {n_columns} columns.")
    return sides
