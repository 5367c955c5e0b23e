"""`crsom predict`: a table goes through a saved model, a chunk at a time."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.analysis.predictions import Predictor, Reservoir
from crsom.analysis.verdict import counted
from crsom.cli.options import Output, Reading, Roles
from crsom.cli.paths import writing
from crsom.cli.telling import tell_reading, tell_repairs, write_report
from crsom.cli.terminal import Terminal, printable
from crsom.core.errors import InputError
from crsom.loading import load
from crsom.report import check_suffix, explore
from crsom.tables import Kind, TableFile, write_table


class PredictJob:
    """One run of `crsom predict`."""

    def __init__(self, model: str, roles: Roles, probabilities: bool, terminal: Terminal) -> None:
        self.model, self.roles, self.terminal = load(model), roles, terminal
        self.columns = self.model.encoding_.columns
        if probabilities and not hasattr(self.model, "classes_"):
            raise InputError("--probabilities needs a model that predicts classes.")
        self.predictor = Predictor(self.model, probabilities)
        self.sample = Reservoir()

    def run(self, path: str, reading: Reading, out: str, report: Output) -> None:
        if report.out:
            check_suffix(report.out)
        terminal, wanted = self.terminal, report.out or self.roles.target
        with self._open(path, reading) as table:
            terminal.heading(table.name)
            tell_reading(table, terminal)
            chunks = self._predicted(table, keep_sample=bool(wanted))
            if out == "-" and sys.stdout.isatty():
                chunks = (chunk.rename(columns=printable).map(_shown) for chunk in chunks)
            with writing(out), terminal.busy("Predicting", shown=out != "-"):
                write_table(chunks, out)
        tell_repairs(table, report, terminal)
        for note in self.predictor.notes(quote=not report.no_rows):
            terminal.note(note)
        if wanted:
            self._report(Path(table.name).name, report)
        where = "standard output" if out == "-" else out
        terminal.fact("Wrote", f"{counted(self.predictor.rows, 'row')} to {where}", "green")

    def _open(self, path: str, reading: Reading) -> TableFile:
        if not self.columns.named:
            return TableFile(path, **asdict(reading))
        known = dict(self.columns.categories)
        if self.roles.target:
            known[self.roles.target] = list(map(str, getattr(self.model, "classes_", ())))
        return TableFile(path, **asdict(reading), trained=self.model.encoding_.kinds, known=known)

    def _predicted(self, table: TableFile, *, keep_sample: bool) -> Iterator[pd.DataFrame]:
        kinds = self._kinds(table)
        for values, cells in table.chunks(kinds, written=True):
            if keep_sample:
                self.sample.add(values)
            found = self.predictor.predict(self._features(values))
            names = {name: _free_name(table, name) for name in found}
            for name in (name for name in names if names[name] != name):
                renamed = f"The table has a column {name!r}, so the new one is {names[name]!r}."
                self.terminal.note(renamed, for_report=False)
            yield pd.concat([cells, found.rename(columns=names).set_axis(cells.index)], axis=1)

    def _kinds(self, table: TableFile) -> dict[str, Kind]:
        """The kinds of the columns that are read besides those that the model names."""
        roles, read = self.roles, self.model.encoding_.kinds
        kinds: dict[str, Any] = {}
        if roles.id or table.row_names:
            roles.id = table.names.find(roles.id or table.row_names or "")
            kinds |= {roles.id: "id"} if read.get(roles.id, "ignored") == "ignored" else {}
        if roles.target:
            classes = getattr(self.model, "classes_", None)
            as_trained = "id" if np.asarray(classes).dtype.kind in "OU" else "number"
            kinds[roles.target] = "label" if classes is None else as_trained
        if self.columns.named:
            return kinds
        own = [name for name in table.names if name not in map(table.names.find, kinds)]
        if len(own) != len(read):
            raise InputError(
                f"The model was trained on {counted(len(read), 'column')} without names, so it "
                f"needs just those, in order. {table.name} has {len(own):,}."
            )
        roles.target = roles.target and table.names.find(roles.target)
        parts = zip(own, self.columns.kinds, strict=True)
        return kinds | {name: "number" if kind == "number" else "category" for name, kind in parts}

    def _features(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.columns.named:
            return values
        return values.drop(columns=[self.roles.id, self.roles.target], errors="ignore")

    def _report(self, title: str, output: Output) -> None:
        rows, roles = self.sample.rows, self.roles
        if len(rows) < self.predictor.rows:
            self.terminal.note(f"The report uses a sample of {len(rows):,} rows.")
        y = rows.pop(roles.target) if roles.target else None
        rows = self._features(rows)
        report = explore(
            self.model,
            rows,
            y,
            title=title,
            id_column=roles.id if roles.id in rows else None,
            notes=self.terminal.notes,
        )
        write_report(report, output, self.terminal)


def _free_name(table: TableFile, name: str) -> str:
    """`name`, or name_2 and so on if the user has a column of that name."""
    tries = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(free for free in tries if not table.names.match(free))


def _shown(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell
