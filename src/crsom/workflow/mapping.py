"""`map_table`: screen a table, split it, fit a map, and explore it."""

from collections import Counter
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from crsom.errors import InputError
from crsom.estimators.classifier import MapClassifier
from crsom.estimators.default import MapNetwork
from crsom.estimators.regressor import MapRegressor
from crsom.estimators.som import SOM
from crsom.lattice.grid import Grid
from crsom.report import Report, check_suffix, explore, picture_shape
from crsom.rrbf import RRBFAutoencoder, RRBFClassifier, SRRBFClassifier
from crsom.runtime.settings import check_choice
from crsom.wording import counted
from crsom.workflow import leakage
from crsom.workflow.holdout import Side, Split, is_small, split_against, split_table
from crsom.workflow.labels import Labels
from crsom.workflow.loading import Loader, Table, is_path
from crsom.workflow.options import READING, SETTINGS, Options, sides
from crsom.workflow.paths import check_paths, writing
from crsom.workflow.progress import Progress
from crsom.workflow.reporting import deliver

_SNAPSHOTS = 12
_HOLDOUT = 0.2
_ESTIMATORS: dict[str, dict[Any, type]] = {
    "default": {"classification": MapClassifier, "regression": MapRegressor, None: SOM},
    "rrbf": {"classification": RRBFClassifier},
    "srrbf": {"classification": SRRBFClassifier},
    "som": dict.fromkeys(["classification", "regression", None], SOM),
    "autoencoder": dict.fromkeys(["classification", "regression", None], RRBFAutoencoder),
}


def map_table(
    table: Any, target: str | None = None, *, progress: Progress | None = None, **options: Any
) -> Report:
    """Do all that `crsom map` does: screen a table for traps, hold rows out, fit, and explore.

    Every option of the command is a keyword here, so `--class-weight balanced` is
    `class_weight="balanced"`. Notes and errors spell options as the command does.

    Parameters
    ----------
    table : DataFrame or path
    target : str, optional
        The column to predict. Without it, the map is a plain SOM.
    task : {"classification", "regression"}, optional
        By default, a target of many different numbers means regression.
    unlabelled : optional
        A value of the target that means "not known". An empty cell always does.
    id, group, order : str, optional
        The columns that name each row; that must stay on one side of the split, such as a
        patient; and by which the latest rows are held out. The model sees none of them.
    drop, keep : str or list of str
        Columns to leave out, and columns to use although they look like traps.
    holdout : float, optional
        The share of rows to hold out: by default 0.2, or none of a small table. With none, the
        score is cross-validated.
    test : DataFrame or path, optional
        A second table, to score on instead.
    model : {"default", "rrbf", "srrbf", "som", "autoencoder"}
    grid, topology, wrap, epochs, clusters : optional
        The estimator's settings.
    class_weight, compactness, positive, threshold : optional
        A classifier's settings.
    seed : int, default 0
        The same seed gives the same split and the same map.
    title, image_shape : optional
        As for `explore`.
    out, save : path, optional
        Where to write the report and the model. By default nothing is written.
    no_rows : bool
        Put only aggregates in `out`.
    sep, decimal, header_row, sheet, encoding, day_first, transpose : optional
        As for `read_table`.

    Returns
    -------
    Report
        Its `model` is the one that was scored, and its `notes` name the traps that were found.
    """
    given = {name: options.pop(name, None) for name in (*SETTINGS, *READING)}
    options["image_shape"] = sides("--image-shape", options.get("image_shape"))
    given["grid"] = sides("--grid", given["grid"])
    given["wrap"] = given["wrap"] or None
    settings = {name: given[name] for name in SETTINGS if given[name] is not None}
    asked = Options(target, **options)
    check_choice("model", asked.model, *_ESTIMATORS)
    if "grid" in settings:
        Grid.of(given["grid"], given["topology"] or "rectangular", bool(given["wrap"]), 2)
    inputs = [path for path in (table, asked.test) if is_path(path)]
    check_paths(inputs, {"--out": asked.out, "--save": asked.save})
    if asked.out:
        check_suffix(asked.out)
    with ExitStack() as stack:
        reading = {name: given[name] for name in READING}
        loader = Loader(asked, reading, progress or Progress(), stack)
        return _Job(loader, loader.load(table), settings).run()


class _Job:
    def __init__(self, loader: Loader, table: Table, settings: dict[str, Any]) -> None:
        self._loader, self._table = loader, table
        self._options, self._progress = options, progress = loader.options, loader.progress
        #: The table that the held-out rows come from.
        self._test = table
        self._labels = None
        if options.target:
            with progress.noting_warnings():
                column = table.frame[options.target]
                self._labels = Labels.read(column, options.task, options.unlabelled)
            progress.fact("Target", self._labels.description)
        self._model = self._estimator(settings)
        #: The labels, if the model learns from them.
        self._taught = (
            self._labels if is_classifier(self._model) or is_regressor(self._model) else None
        )

    def run(self) -> Report:
        options, progress, model, taught = self._options, self._progress, self._model, self._taught
        whole = self._screen()
        image_shape = picture_shape(options.image_shape, whole.schema)
        train, held = self._split(whole)
        columns = self._fit(train)
        if self._table.spilled:
            train, held = train.sample(), held.sample() if held else None
            rows = counted(len(train) + len(held or ()), "row")
            progress.note(f"The table is large, so the scores and the report use {rows} of it.")
        shown = held or train
        report = explore(
            model,
            shown.rows,
            shown.y,
            train=(train.rows, train.y) if held else None,
            held_out=bool(held),
            groups=_groups(train, held),
            title=options.title or self._table.title,
            target=options.target,
            id_column=options.id if options.id in shown.frame else None,
            image_shape=image_shape,
            notes=progress.notes,
            random_state=options.seed,
        )
        sides = [(self._test, held), (self._table, train)]
        if not options.no_rows:
            report.keep_cells(*(partial(table.written, side.rows) for table, side in sides if side))
        report.table = {
            "rows": len(self._table.frame),
            "task": taught.target.kind if taught else "unsupervised",
            "target": options.target,
            "classes": self._labels and self._labels.counts,
            "columns": columns,
        }
        deliver(report, options.out, options.no_rows, progress)
        if options.save:
            progress.fact("Saved", str(options.save))
        return report

    def _estimator(self, settings: dict[str, Any]) -> Any:
        choice, labels = self._options.model, self._labels
        if not (kind := _ESTIMATORS[choice].get(labels.target.kind if labels else None)):
            raise InputError(f"--model {choice} predicts classes, so it needs a --target of them.")
        seed, live = self._options.seed, self._progress.live
        model = kind(snapshots=_SNAPSHOTS, random_state=seed, verbose=live)
        for setting in settings.keys() - model.get_params().keys():
            option = "--" + setting.replace("_", "-")
            models = "a model" if setting in ("positive", "threshold") else "the default model"
            raise InputError(f"{option} is only for {models} with a target of classes.")
        if labels and "positive" in settings:
            settings = settings | {"positive": labels.class_named(settings["positive"])}
        return model.set_params(**settings)

    def _screen(self) -> Side:
        """Choose the model's columns, and name the traps among them and in the target."""
        options, taught, note = self._options, self._taught, self._progress.note
        parts = {options.id: "the id", self._table.row_names: "the rows' names"}
        parts |= {options.group: "the group", options.order: "the order"}
        frame = self._table.frame.drop(columns=[options.target] if options.target else [])
        aside = {name: parts[name] for name in frame if name in parts and name not in options.keep}
        # A picture needs every one of its pixels.
        keep = list(frame) if options.image_shape else options.keep
        found = leakage.screen(frame.drop(columns=list(aside)), taught and taught.y, keep)
        aside |= found.left_out
        if not (used := [name for name in frame if name not in aside]):
            raise InputError("No column is left to learn from.")
        if aside:
            told = "; ".join(f"{name!r} ({why})" for name, why in aside.items())
            remedy = " --keep overrules this." if found.left_out else ""
            note(f"Left out of the model: {told}.{remedy}")
        of_target = taught.notes(isinstance(self._model, MapNetwork)) if taught else []
        for text in found.notes + of_target:
            note(text)
        if taught and not options.group and options.test is None and found.subjects:
            note(
                f"Rows share values of {found.subjects[0]!r}. If the model is meant for new ones, "
                f"give --group {found.subjects[0]!r}, or the score may flatter it."
            )
        y = self._labels.y if self._labels else None
        return Side(frame, self._table.schema.only(used), y, options.group)

    def _split(self, whole: Side) -> tuple[Side, Side | None]:
        options = self._options
        if options.test is not None:
            split = self._against_test(whole)
        elif self._taught and options.holdout is None and not options.order and is_small(whole):
            split = Split(whole, None, ": too few to spare any, so they are cross-validated")
        else:
            share = _HOLDOUT * bool(self._taught) if options.holdout is None else options.holdout
            split = split_table(whole, bool(self._taught), share, options.order, options.seed)
        for note in split.notes:
            self._progress.note(note)
        held = f"{len(split.held):,} held out" if split.held else "none held out"
        self._progress.fact("Rows", f"{len(split.train):,} to train on, {held}{split.how}")
        return split.train, split.held

    def _against_test(self, whole: Side) -> Split:
        options, labels = self._options, self._labels
        wanted = whole.schema.names + ([options.target] if options.target else [])
        self._test = self._loader.load_test(self._table.schema.only(wanted))
        frame = self._test.frame
        y = labels.like(frame.pop(options.target), options.unlabelled) if labels else None
        schema = whole.schema.only(name for name in whole.schema.names if name in frame)
        return split_against(whole, Side(frame, schema, y, options.group))

    def _fit(self, train: Side) -> dict[str, str]:
        """Train and save the model, and return the kind of each column but the target."""
        model, options, progress = self._model, self._options, self._progress
        groups = {"groups": train.groups} if isinstance(model, MapNetwork) else {}
        with progress.noting_warnings():
            model.fit(train.rows, train.y if self._taught else None, **groups)
        every = dict.fromkeys(self._table.names, "ignored") | model.encoding_.kinds
        columns = {name: kind for name, kind in every.items() if name != options.target}
        parts = Counter(columns.values()).most_common()
        progress.fact("Columns", ", ".join(_some(count, kind) for kind, count in parts))
        progress.fact("Model", "{}, {} × {} units".format(type(model).__name__, *model.grid_))
        if options.save:
            with writing(options.save):
                model.save(options.save)
        return columns


def _groups(train: Side, held: Side | None) -> np.ndarray | None:
    """For `explore`: those of the held-out rows too, if they have any."""
    if held is None or held.groups is None or train.groups is None:
        return train.groups
    return np.concatenate([held.groups, train.groups])


def _some(count: int, kind: str) -> str:
    return f"{count:,} ignored" if kind == "ignored" else counted(count, kind)
