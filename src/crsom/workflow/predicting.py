"""Running a saved model over a file, one chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.model import queries
from crsom.model.reasons import leading_reasons
from crsom.model.turning import changes_in_words, check_turnable
from crsom.monitoring.chunks import ColumnMonitor
from crsom.report import Report, explore
from crsom.schema import Schema
from crsom.schema.kinds.category import Category
from crsom.tables import TableFile
from crsom.tables.names import Names
from crsom.tables.sampling import Reservoir
from crsom.tasks import Classes, Hazards, Rates
from crsom.wording import counted
from crsom.workflow.progress import Progress
from crsom.workflow.weights import as_events, read_weighting

# Probabilities, positions and novelty are rounded to this many decimals.
_DECIMALS = 4
# The report is made from a sample of at most this many rows.
_REPORTED_ROWS = 50_000
# If a blend's members have less weight than this in all, it mostly predicts the prior, and the user
# is warned.
_LOW_BLEND_WEIGHT = 0.3


@dataclass
class Predictions:
    """The rows of a file, each followed by what a model says of it.

    Call `open`, consume `chunks`, and then call `finish` and, if it is wanted, `report`. Most
    fields are the options of `crsom predict`.
    """

    model: Any
    progress: Progress
    #: The file's columns of true values, and of the rows' names.
    target: str | None
    id: str | None
    #: Its columns of weights, by option. They serve only to score the predictions.
    weights: dict[str, str]
    #: The options that add columns.
    probabilities: bool
    reasons: int
    interval: float | None
    vary: Sequence[str]
    #: Whether to keep a sample of the rows for `report`.
    reported: bool
    no_rows: bool
    #: How many rows have been predicted so far.
    n_rows: int = 0

    def __post_init__(self) -> None:
        model, self._schema = self.model.model_, self.model.encoding_.schema
        target, self.vary = model.target, Names(self._schema.names).find_all(self.vary)
        if self.probabilities and not isinstance(target, Classes):
            raise InputError("--probabilities needs a model that predicts classes.")
        if self.reasons and not target:
            raise InputError("--reasons needs a model that predicts a target.")
        if self.reasons:
            queries.require_explainer(model)
        if self.interval is not None:
            queries.require_spread(model, self.interval)
        if self.vary:
            check_turnable(model, self.vary)
        if self.weights and not self.target:
            raise InputError(f"--{next(iter(self.weights))} serves to score, so it needs --target.")
        if self.target and isinstance(target, Rates) and target.keyword not in self.weights:
            raise InputError(f"To score a model of rates, give --{target.keyword} too.")
        self._sample = Reservoir(_REPORTED_ROWS)
        self._monitor = ColumnMonitor(model.completed.detector)
        # For each column with categories that the model does not know: a count, and an example.
        self._unknown: dict[str, tuple[int, str]] = {}

    def open(self, path: str, reading: dict[str, Any]) -> TableFile:
        """Open the file, so that the model's columns are read as they were in training."""
        columns = self._schema.columns if self._schema.named else ()
        target, spare = self.model.model_.target, self.model.encoding_.ignored
        if columns and self.target and target:
            columns += (target.column(self.target),)
        file = TableFile(path, **reading, expected=Schema(columns), spare=spare)
        self.progress.heading(file.name)
        self.progress.fact("Read as", file.description)
        return file

    def chunks(self, file: TableFile) -> Iterator[pd.DataFrame]:
        """Yield the file's cells as they were written, with the new columns beside them."""
        for values, cells in file.chunks(self._extra_kinds(file), written=True):
            first, self.n_rows = self.n_rows, self.n_rows + len(values)
            if self.reported:
                self._sample.add(values.set_axis(pd.RangeIndex(first, self.n_rows)))
            results = self._predict(self._features(values))
            results = results.rename(columns=lambda name: self._free_name(file, name))
            yield pd.concat([cells, results.set_axis(cells.index)], axis=1)

    def finish(self, file: TableFile) -> None:
        """Note what has drifted and what could not be read, once all the chunks are through."""
        progress, monitor = self.progress, self._monitor
        if self.reasons and hasattr(self.model, "classes_"):
            progress.fact("Reasons", "each raises the probability of the row's predicted class")
        if sum(getattr(self.model, "members_", {}).values() or [1]) < _LOW_BLEND_WEIGHT:
            progress.note(
                "This model found little or nothing in its training rows, so its predictions, "
                "clusters and reasons say little."
            )
        # The report detects drift for itself, so the monitor's findings stay out of its notes.
        progress.note(*monitor.finish(), for_report=False)
        if monitor.is_clear:
            checked = counted(len(monitor.detector.profile.monitored), "column")
            progress.fact("Checked", f"{checked} against training, and found no change")
        progress.note(*file.notes.sentences(), for_report=not self.no_rows)
        for name, (n_rows, example) in self._unknown.items():
            quoted = "" if self.no_rows else f", such as {example[:40]!r}"
            progress.note(
                f"Column {name!r} has a value that the model does not know in "
                f"{counted(n_rows, 'row')}{quoted}."
            )

    def report(self, file: TableFile) -> Report:
        """Explore the sample of rows that was kept."""
        if len(rows := self._sample.rows) < self.n_rows:
            self.progress.note(f"The report uses a sample of {len(rows):,} rows.")
        y = rows.pop(self.target) if self.target else None
        if y is not None and isinstance(target := self.model.model_.target, Hazards):
            y = as_events(y, target.event)
        weighting = read_weighting(rows, self.weights, file)
        X, title, notes = self._features(rows), Path(file.name).name, self.progress.notes
        options: Any = {"id_column": self.id if self.id in X else None, **weighting.arrays}
        report = explore(self.model, X, y, title=title, notes=notes, vary=self.vary, **options)
        if not self.no_rows:
            shown = X.index[weighting.cases()[0]] if "count" in self.weights else X.index
            report.keep_cells(lambda positions: file.written(shown[positions].to_numpy()))
        return report

    def _extra_kinds(self, file: TableFile) -> dict[str, str]:
        """Return the kinds of the columns to read, besides those that the model knows by name.

        A model that was trained on an array has no names, and takes the other columns in order.
        """
        kinds, columns = {}, self._schema.columns
        if name := self.id or file.row_names:
            self.id = file.names.find(name)
            kinds[self.id] = "id"
        if self.target:
            kinds[self.target] = "label"
        self.weights = {option: file.names.find(name) for option, name in self.weights.items()}
        kinds |= dict.fromkeys(self.weights.values(), "number")
        if self._schema.named:
            return kinds
        features = [name for name in file.names if name not in map(file.names.find, kinds)]
        if len(features) != len(columns):
            raise InputError(
                f"The model was trained on {counted(len(columns), 'column')} without names, so it "
                f"needs just those, in order. {file.name} has {len(features):,}."
            )
        self.target = self.target and file.names.find(self.target)
        return kinds | {name: column.kind for name, column in zip(features, columns, strict=True)}

    def _features(self, values: pd.DataFrame) -> pd.DataFrame:
        """Drop the id and the target, if the model takes its columns by position."""
        others = [self.id, self.target, *self.weights.values()]
        return values if self._schema.named else values.drop(columns=others, errors="ignore")

    def _predict(self, values: pd.DataFrame) -> pd.DataFrame:
        """Compute a chunk's new columns. Those that the options add come last."""
        model, columns = self.model.model_, dict[str, Any]()
        with self.progress.noting_warnings():
            rows = model.encoding.read(values)
        self.progress.note(*self._monitor.add(rows), for_report=False)
        self._count_unknown(values)
        results = queries.row_results(model, rows, explained=self.reasons > 0)
        placement, outputs, _, novelty = results
        # Without the targets' names, the columns are predicted, or predicted_1 and so on.
        if target := model.target and replace(model.target, names=[]):
            columns |= target.predicted(outputs)
            columns |= {name: _rounded(columns[name]) for name in {"confidence"} & columns.keys()}
        columns["cluster"] = queries.row_clusters(model, rows, placement.winner)
        if names := queries.clustering_of(model).names:
            columns["cluster_name"] = pd.Series(columns["cluster"]).map(names).to_numpy(object)
        columns["map_x"], columns["map_y"] = _rounded(placement.position.T)
        columns["novelty"] = _rounded(novelty)
        if self.probabilities:
            probabilities = zip(target.labels, _rounded(outputs.T), strict=True)
            columns |= {f"p_{label}": probability for label, probability in probabilities}
        if self.interval is not None:
            ends = queries.row_intervals(model, rows, self.interval).reshape(len(rows), 2, -1)
            columns |= target.columns("low", ends[:, 0]) | target.columns("high", ends[:, 1])
        if self.reasons:
            columns |= leading_reasons(model, rows, results, self.reasons).to_dict("series")
        if self.vary:
            columns["change"] = changes_in_words(model, rows, self.vary)
        return pd.DataFrame(columns)

    def _count_unknown(self, values: pd.DataFrame) -> None:
        """Count the cells whose category the model did not see in training."""
        for column in self._schema.columns:
            if isinstance(column, Category) and column.levels and column.name in values:
                cells = values[column.name].dropna()
                if len(unknown := cells[column.codes(cells) < 0]):
                    n_rows, example = self._unknown.get(column.name, (0, unknown.iloc[0]))
                    self._unknown[column.name] = n_rows + len(unknown), example

    def _free_name(self, file: TableFile, name: str) -> str:
        """Return `name` or, if the file has such a column already, name_2 and so on."""
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        if (free := next(each for each in candidates if not file.names.match(each))) != name:
            renamed = f"The table has a column {name!r}, so the new one is {free!r}."
            self.progress.note(renamed, for_report=False)
        return free


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float64).round(_DECIMALS)
