"""A file goes through a saved model, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.explain.reasons import leading_reasons
from crsom.model.queries import require_explainer, row_results, unit_clusters
from crsom.monitoring.chunks import ColumnMonitor
from crsom.report import Report, explore
from crsom.schema import Schema
from crsom.schema.kinds.category import Category
from crsom.tables import TableFile
from crsom.tables.sampling import Reservoir
from crsom.wording import counted
from crsom.workflow.progress import Progress

_DECIMALS = 4
_REPORTED_ROWS = 50_000
_LITTLE_TRUST = 0.3


class Predictions:
    """The rows of a file, each followed by what a model says of it.

    Parameters
    ----------
    target, id : str, optional
        The file's columns of true values, and of the rows' names.
    reported : bool
        Whether to keep a sample of the rows for `report`.
    """

    def __init__(
        self,
        model: Any,
        progress: Progress,
        *,
        target: str | None = None,
        id: str | None = None,
        probabilities: bool = False,
        reasons: int = 0,
        reported: bool = False,
        no_rows: bool = False,
    ) -> None:
        if probabilities and not hasattr(model, "classes_"):
            raise InputError("--probabilities needs a model that predicts classes.")
        if reasons and not model.model_.target:
            raise InputError("--reasons needs a model that predicts a target.")
        if reasons:
            require_explainer(model.model_)
        self._model, self._progress, self._probabilities = model, progress, probabilities
        self._target, self._id, self._no_rows = target, id, no_rows
        self._sample = Reservoir(_REPORTED_ROWS) if reported else None
        self._reasons = reasons
        self._unknown: dict[str, tuple[int, str]] = {}
        self._monitor = ColumnMonitor(model.model_.completed.detector)
        #: How many rows have gone through.
        self.rows = 0

    def open(self, path: str, reading: dict[str, Any]) -> TableFile:
        """The file, set to read the model's columns as the model does."""
        encoding, target = self._model.encoding_, self._model.model_.target
        columns = encoding.schema.columns if encoding.schema.named else ()
        if columns and self._target and target:
            columns += (target.column(self._target),)
        file = TableFile(path, **reading, expected=Schema(columns), spare=encoding.ignored)
        self._progress.heading(file.name)
        self._progress.fact("Read as", file.description)
        return file

    def chunks(self, file: TableFile) -> Iterator[pd.DataFrame]:
        """The file's cells as they were written, and the new columns beside them."""
        for values, cells in file.chunks(self._kinds(file), written=True):
            first, self.rows = self.rows + 1, self.rows + len(values)
            if self._sample:
                self._sample.add(values.set_axis(pd.RangeIndex(first, self.rows + 1, name="row")))
            found = self._predict(self._features(values))
            names = {name: _free_name(file, name) for name in found}
            for name in (name for name in names if names[name] != name):
                renamed = f"The table has a column {name!r}, so the new one is {names[name]!r}."
                self._progress.note(renamed, for_report=False)
            yield pd.concat([cells, found.rename(columns=names).set_axis(cells.index)], axis=1)

    def tell(self, file: TableFile) -> None:
        """Note what has changed and what could not be read, once all the chunks are through."""
        if self._reasons and hasattr(self._model, "classes_"):
            self._progress.fact("Reasons", "+ is towards the row's predicted class, and - away")
        if sum(getattr(self._model, "members_", {}).values() or [1]) < _LITTLE_TRUST:
            self._progress.note(
                "This model found little or nothing in its training rows, so its predictions, "
                "clusters and reasons say little."
            )
        self._note_changes(self._monitor.finish())
        if self._monitor.is_clear:
            checked = counted(len(self._monitor.detector.profile.monitored), "column")
            self._progress.fact("Checked", f"{checked} against training, and found no change")
        for note in file.notes.sentences():
            self._progress.note(note, for_report=not self._no_rows)
        for name, (rows, example) in self._unknown.items():
            quoted = "" if self._no_rows else f", such as {example[:40]!r}"
            self._progress.note(
                f"Column {name!r} has a value that the model does not know in "
                f"{counted(rows, 'row')}{quoted}. It counts as missing."
            )

    def report(self, file: TableFile) -> Report:
        assert self._sample
        rows = self._sample.rows
        if len(rows) < self.rows:
            self._progress.note(f"The report uses a sample of {len(rows):,} rows.")
        y = rows.pop(self._target) if self._target else None
        rows = self._features(rows)
        id_column = self._id if self._id in rows else None
        title, notes = Path(file.name).name, self._progress.notes
        report = explore(self._model, rows, y, title=title, id_column=id_column, notes=notes)
        if not self._no_rows:
            report.keep_cells(lambda positions: file.written(rows.index[positions].to_numpy() - 1))
        return report

    def _note_changes(self, sentences: list[str]) -> None:
        """The report finds the changes for itself, so they are not among its notes."""
        for sentence in sentences:
            self._progress.note(sentence, for_report=False)

    def _kinds(self, file: TableFile) -> dict[str, str]:
        """The kinds of the columns that are read besides those that the model names."""
        encoding, kinds = self._model.encoding_, {}
        if self._id or file.row_names:
            self._id = file.names.find(self._id or file.row_names or "")
            kinds[self._id] = "id"
        if self._target:
            kinds[self._target] = "label"
        if encoding.schema.named:
            return kinds
        own = [name for name in file.names if name not in map(file.names.find, kinds)]
        if len(own) != len(columns := encoding.schema.columns):
            raise InputError(
                f"The model was trained on {counted(len(columns), 'column')} without names, so it "
                f"needs just those, in order. {file.name} has {len(own):,}."
            )
        self._target = self._target and file.names.find(self._target)
        return kinds | {name: column.kind for name, column in zip(own, columns, strict=True)}

    def _features(self, values: pd.DataFrame) -> pd.DataFrame:
        if self._model.encoding_.schema.named:
            return values
        return values.drop(columns=[self._id, self._target], errors="ignore")

    def _predict(self, values: pd.DataFrame) -> pd.DataFrame:
        model, found, shares = self._model.model_, dict[str, Any](), {}
        with self._progress.noting_warnings():
            rows = model.encoding.read(values)
        self._note_changes(self._monitor.add(rows))
        placement, outputs, contributions, novelty = row_results(
            model, rows, explained=bool(self._reasons)
        )
        if model.target:
            found |= replace(model.target, names=[]).predicted(outputs)
            found |= {name: _short(found[name]) for name in {"confidence"} & found.keys()}
            if self._probabilities:
                labels = model.target.labels
                shares = {f"p_{c}": _short(p) for c, p in zip(labels, outputs.T, strict=True)}
        found["cluster"] = unit_clusters(model)[placement.winner]
        if self._reasons:
            reasons = leading_reasons(
                model.encoding, model.target, rows, outputs, contributions, self._reasons
            )
            shares |= reasons.to_dict("series")
        found["map_x"], found["map_y"] = _short(placement.position.T)
        found["novelty"] = _short(novelty)
        for column in model.encoding.schema.columns:
            if isinstance(column, Category) and column.levels and column.name in values:
                words = values[column.name].dropna()
                if len(new := words[column.codes(words) < 0]):
                    earlier, example = self._unknown.get(column.name, (0, new.iloc[0]))
                    self._unknown[column.name] = earlier + len(new), example
        return pd.DataFrame(found | shares)


def _short(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float64).round(_DECIMALS)


def _free_name(file: TableFile, name: str) -> str:
    """`name`, or name_2 and so on if the user has a column of that name."""
    tries = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(free for free in tries if not file.names.match(free))
