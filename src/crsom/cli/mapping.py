"""`crsom map`: from a table to a scored model and its report."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import is_classifier, is_regressor

import crsom
from crsom.analysis import traps
from crsom.analysis.sides import Side, split_against, split_table
from crsom.analysis.task import Task
from crsom.analysis.verdict import counted
from crsom.cli.options import Output, Reading, Roles, Testing, Training, sides
from crsom.cli.paths import writing
from crsom.cli.telling import tell_reading, tell_repairs, write_report
from crsom.cli.terminal import Terminal
from crsom.core.columns import listing
from crsom.core.errors import InputError
from crsom.core.grid import Grid
from crsom.mapnet.estimator import MapNetwork
from crsom.report import check_suffix, explore, picture_shape
from crsom.tables import Kind, TableFile, spill_table

#: A table of more bytes than this is kept on disk.
MOST_IN_MEMORY = 1 << 28
_SNAPSHOTS = 12
_HOLDOUT = 0.2
_ESTIMATORS: dict[str, dict[Any, str]] = {
    "default": {"classification": "MapClassifier", "regression": "MapRegressor", None: "SOM"},
    "rrbf": {"classification": "RRBFClassifier"},
    "srrbf": {"classification": "SRRBFClassifier"},
    "som": dict.fromkeys(["classification", "regression", None], "SOM"),
    "autoencoder": dict.fromkeys(["classification", "regression", None], "RRBFAutoencoder"),
}
_PLURALS = {"number": "numbers", "date": "dates", "category": "categories", "ignored": "ignored"}


@dataclass
class MapJob:
    """One run of `crsom map`."""

    roles: Roles
    testing: Testing
    training: Training
    output: Output
    terminal: Terminal
    _spilled: bool = False
    _names: Sequence[str] = ()
    _row_names: str | None = None

    def __post_init__(self) -> None:
        testing, training = self.testing, self.training
        check_suffix(self.output.out or "")
        sides("--image-shape", self.output.image_shape)
        if grid := training.settings().get("grid"):
            Grid.of(grid, training.topology or "rectangular", training.wrap, 1)
        if testing.test and (testing.holdout is not None or testing.order):
            raise InputError("--test gives the held-out rows, so leave out --holdout and --order.")
        if not self.roles.target and (self.roles.task or self.roles.unlabelled):
            raise InputError("--task and --unlabelled describe the target, so they need --target.")

    def run_file(self, path: str, reading: Reading) -> None:
        with ExitStack() as stack:
            table = stack.enter_context(TableFile(path, **asdict(reading)))
            kinds = self._resolve(table)
            self._names, self._row_names = table.names, table.row_names
            self._spilled = table.size > MOST_IN_MEMORY
            frame = self._read(table, kinds, self.roles.drop, stack)
            read_test = partial(self._read_test, frame, kinds, reading, stack)
            self.run(frame, Path(table.name).name, read_test)

    def run(
        self, frame: pd.DataFrame, title: str, read_test: Callable[..., Side] | None = None
    ) -> None:
        terminal, output = self.terminal, self.output
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
        task, y = None, None
        if self.roles.target:
            task, y = Task.read(frame[self.roles.target], self.roles.task, self.roles.unlabelled)
            terminal.fact("Target", task.description)
        model = self._estimator(task)
        taught = task if is_classifier(model) or is_regressor(model) else None
        whole = self._screen(frame, y, taught, isinstance(model, MapNetwork))
        image_shape = picture_shape(sides("--image-shape", output.image_shape), whole.columns)
        train, held = self._split(whole, taught, read_test and partial(read_test, whole, task))

        fit = {"groups": train.groups} if isinstance(model, MapNetwork) else {}
        model.fit(train.features, train.y if taught else None, **fit)
        every = dict.fromkeys(self._names or frame, "ignored") | model.encoding_.kinds
        columns = {name: kind for name, kind in every.items() if name != self.roles.target}
        parts = Counter(columns.values()).most_common()
        terminal.fact(
            "Columns", ", ".join(f"{n:,} {_PLURALS[kind] if n > 1 else kind}" for kind, n in parts)
        )
        terminal.fact("Model", "{}, {} × {} units".format(type(model).__name__, *model.grid_))
        if output.save:
            with writing(output.save):
                model.save(output.save)

        if self._spilled:
            train, held = train.sample(), held.sample() if held else None
            rows = counted(len(train) + len(held or ()), "row")
            terminal.note(f"The table is large, so the scores and the report use {rows} of it.")
        shown = held or train
        report = explore(
            model,
            shown.rows,
            shown.y,
            train=(train.rows, train.y) if held else None,
            held_out=bool(held),
            groups=train.groups,
            title=title,
            target=self.roles.target,
            id_column=self.roles.id if self.roles.id in shown.frame else None,
            image_shape=image_shape,
            notes=terminal.notes,
            random_state=self.training.seed,
        )
        write_report(report, output, terminal)
        if output.save:
            terminal.fact("Saved", output.save, "green")
        if output.json:
            results = {
                "rows": len(frame),
                "task": taught.kind if taught else "unsupervised",
                "target": self.roles.target,
                "classes": task and task.counts,
                "columns": columns,
                "model": type(model).__name__,
                "grid": model.grid_,
                "held_out": report.summary if held else None,
                "cross_validated": report.summary if taught and not held else None,
                "notes": terminal.notes,
                "report": output.out,
                "saved": output.save,
            }
            print(json.dumps(results, indent=2, allow_nan=False))

    def _resolve(self, table: TableFile) -> dict[str, Kind]:
        """Spell the options' columns as the file does, and return the kinds that they imply."""
        roles, testing = self.roles, self.testing
        roles.drop, roles.keep = _find_all(table, roles.drop), _find_all(table, roles.keep)
        roles.target, roles.id, testing.group, testing.order = (
            None if name is None else table.names.find(name)
            for name in (roles.target, roles.id, testing.group, testing.order)
        )
        if roles.target and roles.target in (roles.id, testing.group, testing.order, *roles.drop):
            raise InputError(f"{roles.target!r} is the target, so it can have no other part.")
        if both := {roles.id, testing.group, testing.order, *roles.keep} & set(roles.drop):
            raise InputError(f"{listing(both)} cannot be both used and dropped.")
        if not roles.id and table.row_names not in (roles.target, *roles.drop):
            roles.id = table.row_names
        kinds: dict[str | None, Kind] = {roles.id: "id", testing.group: "group"}
        kinds[roles.target] = "number" if roles.task == "regression" else "label"
        return {name: kind for name, kind in kinds.items() if name and name != testing.order}

    def _read(
        self, table: TableFile, kinds: dict[str, Kind], drop: list[str], stack: ExitStack
    ) -> pd.DataFrame:
        with self.terminal.busy(f"Reading {table.name}"):
            if self._spilled:
                with writing(f"a working copy of the table in {tempfile.gettempdir()} (TMPDIR)"):
                    folder = tempfile.TemporaryDirectory(None, "crsom-", ignore_cleanup_errors=True)
                    frame = spill_table(table, stack.enter_context(folder), kinds, drop=drop)
            else:
                frame = table.read(kinds, drop=drop)
        size = f"{counted(len(frame), 'row')}, {counted(len(table.names), 'column')}"
        self.terminal.heading(table.name, size + ", kept on disk" * self._spilled)
        tell_reading(table, self.terminal)
        tell_repairs(table, self.output, self.terminal)
        return frame

    def _read_test(
        self,
        frame: pd.DataFrame,
        kinds: dict[str, Kind],
        reading: Reading,
        stack: ExitStack,
        train: Side,
        task: Task | None,
    ) -> Side:
        """The --test table, with each column read as the training table's was."""
        learned = train.columns
        read = {learned.names[at]: learned.kinds[at] for at in learned.order}
        trained = {name: read.get(name, "ignored") for name in frame}
        known = dict(learned.categories)
        if task:
            # Text labels stay text, though the few in a test table may all look like numbers.
            trained[task.name] = "number" if frame[task.name].dtype.kind in "iuf" else "id"
            known[task.name] = list(task.counts or ())
        table = TableFile(self.testing.test or "", **asdict(reading), trained=trained, known=known)
        stack.enter_context(table)
        extra = {
            n: kind
            for n, kind in kinds.items()
            if trained.get(n) == "ignored" and table.names.match(n)
        }
        test = self._read(table, extra, [], stack)
        test.index = pd.RangeIndex(1, len(test) + 1, name="row")
        y = task.align(test.pop(task.name)) if task else None
        return Side(test, [name for name in train.used if name in test], y, self.testing.group)

    def _estimator(self, task: Task | None) -> Any:
        choice, settings = self.training.model, self.training.settings()
        if not (name := _ESTIMATORS[choice].get(task.kind if task else None)):
            raise InputError(f"--model {choice} predicts classes, so it needs a --target of them.")
        model = getattr(crsom, name)(
            snapshots=_SNAPSHOTS, random_state=self.training.seed, verbose=self.terminal.live
        )
        for setting in settings.keys() - model.get_params().keys():
            option = "--" + setting.replace("_", "-")
            raise InputError(f"{option} is only for the default model with a target of classes.")
        return model.set_params(**settings)

    def _screen(
        self, frame: pd.DataFrame, y: pd.Series | None, task: Task | None, semi: bool
    ) -> Side:
        """Choose the model's columns, and name the traps among them and in the target."""
        roles, testing = self.roles, self.testing
        parts = {roles.id: "the id", self._row_names: "the rows' names"}
        parts |= {testing.group: "the group", testing.order: "the order"}
        table = frame.drop(columns=[roles.target] if roles.target else [])
        aside = {name: parts[name] for name in table if name in parts and name not in roles.keep}
        # A picture needs every one of its pixels.
        keep = list(table) if self.output.image_shape else roles.keep
        found = traps.screen(table.drop(columns=list(aside)), y, task, keep)
        aside |= found.left_out
        used = [name for name in table if name not in aside]
        if not used:
            raise InputError("No column is left to learn from.")
        if aside:
            told = "; ".join(f"{name!r} ({why})" for name, why in aside.items())
            undo = " --keep overrules this." * bool(found.left_out)
            self.terminal.note(f"Left out of the model: {told}.{undo}")
        for note in [*found.notes, *(task.notes(semi) if task else ())]:
            self.terminal.note(note)
        for name in found.subjects[: not (testing.group or testing.test) and bool(task)]:
            self.terminal.note(
                f"Rows share values of {name!r}. If the model is meant for new ones, give "
                f"--group {name!r}, or the score may flatter it."
            )
        return Side(table, used, y, testing.group)

    def _split(
        self, whole: Side, task: Task | None, read_test: Callable[[], Side] | None
    ) -> tuple[Side, Side | None]:
        testing = self.testing
        if testing.test and read_test:
            split = split_against(whole, read_test())
        else:
            share = _HOLDOUT * bool(task) if testing.holdout is None else testing.holdout
            split = split_table(whole, task, share, testing.order, self.training.seed)
        for note in split.notes:
            self.terminal.note(note)
        held = f"{len(split.held):,} held out{split.how}" if split.held else "none held out"
        self.terminal.fact("Rows", f"{len(split.train):,} to train on, {held}")
        return split.train, split.held


def _find_all(table: TableFile, names: list[str]) -> list[str]:
    """The columns in an option that may be repeated, or may list several with commas between."""
    parts = ([name] if table.names.match(name) else name.split(",") for name in names)
    return [table.names.find(name) for part in parts for name in part]
