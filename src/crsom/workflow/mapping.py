"""`map_table`: screen a table, split it, fit a map, and explore it."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.base import is_classifier, is_regressor

from crsom.data.rows import Rows
from crsom.data.weighting import as_numbers
from crsom.errors import InputError
from crsom.estimators.default import MapNetwork
from crsom.lattice.grid import Grid
from crsom.report import Report, check_image_shape, check_suffix, explore
from crsom.report.datasets import Dataset
from crsom.runtime.settings import check_choice
from crsom.schema import Schema
from crsom.schema.guesses import left_out, sentences
from crsom.tables import TableFile
from crsom.tasks import Hazards, Rates, Values
from crsom.wording import counted
from crsom.workflow import leakage
from crsom.workflow.estimator_choice import ESTIMATORS, make_estimator
from crsom.workflow.forward import widen_for_later_rows
from crsom.workflow.holdout import HOLDOUT, Split, is_small, sampled, split_against, split_table
from crsom.workflow.labels import Labels
from crsom.workflow.loading import Loader, Table, is_path
from crsom.workflow.options import READING, SETTINGS, Options, parse_shape
from crsom.workflow.outputs import check_paths, deliver, writing
from crsom.workflow.progress import Progress
from crsom.workflow.subjects import group_numbers, has_stems, subjects
from crsom.workflow.weights import durations, place_of, read_weighting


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
        patient; and by which the latest rows are held out. Of these, the model sees only an
        `order` of dates, unless that is dropped.
    weight, count : str, optional
        The columns that say how much each row matters, and how many cases it stands for.
    exposure, duration : str, optional
        The column of each row's time at risk. With an exposure the target is a count or an amount,
        and its rate is modelled. With a duration it says whether the event happened, and
        `positive` names the label that means it did.
    audit, vary : str or list of str
        As for `explore`. The model does not see the columns of `audit`.
    drop, keep : str or list of str
        Columns to leave out, and columns to use although they look like traps. To keep the target
        is to keep every value of it, however far out.
    kinds : dict, optional
        The kinds of some columns, as for `read_table`. They overrule the guesses in the notes.
    monotone : dict, optional
        1 for each column with which the prediction, or the positive class's risk, may only rise,
        and -1 for each with which it may only fall. `rising` and `falling` take them as lists.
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
        Its `model` is the one that was scored, and its `notes` name the guesses and traps.
    """
    reading = {name: options.pop(name, None) for name in READING}
    settings = {name: options.pop(name, None) for name in SETTINGS}
    options["image_shape"] = parse_shape("--image-shape", options.get("image_shape"))
    settings |= {"grid": parse_shape("--grid", settings["grid"]), "wrap": settings["wrap"] or None}
    job = Options(target, **options)
    # Whatever can be checked without the table is checked before it is read.
    check_choice("model", job.model, *ESTIMATORS)
    if settings["grid"] is not None:
        Grid.of(settings["grid"], settings["topology"] or "rectangular", bool(settings["wrap"]), 2)
    check_paths(list(filter(is_path, [table, job.test])), {"--out": job.out, "--save": job.save})
    if job.out:
        check_suffix(job.out)
    settings = {name: value for name, value in settings.items() if value is not None}
    with Loader(job, reading, progress or Progress()) as loader:
        return _Job(loader, table, settings).run()


class _Job:
    """One run of `map_table`. Making it loads the table, and `run` does the rest."""

    def __init__(self, loader: Loader, table: Any, settings: dict[str, Any]) -> None:
        # The test rows come from the same table as the training rows, unless --test gives another.
        self.table = self.test_table = loader.load(table)
        self.loader, self.options, self.progress = loader, loader.options, loader.progress
        self.labels = self._read_labels(settings) if self.options.target else None
        self.model = model = make_estimator(self.options, self.labels, settings, self.progress.live)
        #: The labels if the model learns from them, and None if they only colour the map.
        self.supervision = self.labels if is_classifier(model) or is_regressor(model) else None

    def _read_labels(self, settings: dict[str, Any]) -> Labels:
        """Read the target. With a duration, the setting `positive` names the event."""
        options, column = self.options, self.table.frame[self.options.target]
        with self.progress.noting_warnings():
            if options.duration:
                labels = Labels.of_events(
                    column, options.unlabelled, settings.pop("positive", None)
                )
            else:
                keep = options.target in options.keep
                labels = Labels.read(column, options.task, options.unlabelled, keep)
        if options.exposure:
            if (negative := (labels.y < 0).to_numpy()).any():
                place = place_of(column.index, int(negative.argmax()), self.table.source)
                raise InputError(f"A rate cannot be negative, as {options.target!r} is in {place}.")
            labels = replace(labels, target=Rates(**vars(labels.target)))
        self.progress.fact("Target", f"{options.target}: {labels.target.describe(labels.y)}")
        return labels

    def run(self) -> Report:
        options, progress, schema = self.options, self.progress, self._screen()
        data = self._dataset(self.table, schema, self.labels.y if self.labels else None)
        if options.count:
            cases = counted(int(as_numbers(self.table.frame[options.count]).sum()), "case")
            progress.fact("Cases", f"{cases}, written out as {counted(len(data.X), 'row')}")
        check_image_shape(options.image_shape, schema)  # This fails before the slow fit.
        train, test, how, notes = self._split(data)
        progress.note(*notes)
        held_out = f"{len(test.X):,} held out" if test else "none held out"
        progress.fact("Rows", f"{len(train.X):,} to train on, {held_out}{how}")
        columns = self._fit(train)
        if self.table.spilled:
            train, test = sampled(train), test and sampled(test)
            rows = counted(len(train.X) + len(test.X if test else ()), "row")
            progress.note(f"The table is large, so the scores and the report use {rows} of it.")
        report = self._explore(train, test)
        report.table = {
            "rows": len(self.table.frame),
            "task": self.supervision.target.kind if self.supervision else "unsupervised",
            "target": options.target,
            "classes": self.labels and self.labels.counts,
            "columns": columns,
        }
        deliver(report, options.out, options.no_rows, progress)
        if options.save:
            progress.fact("Saved", str(options.save))
        return report

    def _screen(self) -> Schema:
        """Choose the model's columns, and complete the record of guesses, which it will keep."""
        options, labels, schema = self.options, self.supervision, self.table.schema
        X = self.table.frame.drop(columns=[options.target] if options.target else [])
        roles = {options.id: "the id", self.table.row_names: "the rows' names"}
        roles |= {options.group: "the group"} | dict.fromkeys(options.audit, "audited")
        roles |= {name: f"the {option}" for option, name in options.weights.items()}
        # The model sees an order of dates, unless it is dropped.
        if (order := options.order) in X and (order in options.drop or X[order].dtype.kind != "M"):
            roles[order] = "the order"
        unseen = [name for name in X if name in roles and name not in options.keep]
        # An image needs every one of its pixels.
        keep = [*X] if options.image_shape else [*options.keep, *options.kinds, *options.monotone]
        # Whether an event happened is a class, though it is trained on as a number.
        outcome = labels and (labels.y.astype("category") if options.duration else labels.y)
        traps, guesses = leakage.screen(X.drop(columns=unseen), outcome, keep)
        if not (used := list(X.columns.drop([*unseen, *traps]))):
            raise InputError("No column is left to learn from.")
        if labels and not options.group and options.test is None:
            guesses += subjects(X, labels.y)
        if labels and labels.counts:
            guesses += durations(X[used], labels.y)
        guesses[:0] = [left_out(name, roles[name]) for name in unseen]
        schema = schema.only(used).noting([*(self.labels.guesses if self.labels else ()), *guesses])
        self.progress.note(*sentences(schema.guesses))
        if labels and (missing := int(labels.y.isna().sum())):
            shapes = isinstance(self.model, MapNetwork)
            role = "shape the map" if shapes else "play no part in training"
            self.progress.note(
                f"{options.target!r} is missing in {counted(missing, 'row')}. Such rows {role}, "
                "are not scored, and get predictions in the report."
            )
        return schema

    def _dataset(self, table: Table, schema: Schema, y: Any) -> Dataset:
        """Gather a table's rows with their weights and groups, and write out any counts."""
        options, groups = self.options, None
        X = table.frame.drop(columns=[options.target] if options.target else [])
        if (group := options.group) in X:
            # The training table settles what a group is, and its rows are numbered first.
            ids = self.table.frame[group]
            groups = group_numbers(X[group], has_stems(ids), len(ids) * (table is not self.table))
        source = None if isinstance(table.source, TableFile) else table.source[X.columns]
        rows = replace(Rows.of(X), schema=schema, source=source)
        return Dataset(rows, y, read_weighting(X, options.weights, table.source), groups).cases()

    def _split(self, data: Dataset) -> Split:
        """Choose the training rows and the test rows, if there are any."""
        options, supervised = self.options, bool(self.supervision)
        if options.test is not None:
            return split_against(data, self._load_test(data.X.schema))
        if supervised and options.holdout is None and not options.order and is_small(data):
            return Split(data, None, ": too few to spare any, so they are cross-validated")
        share = HOLDOUT * supervised if options.holdout is None else options.holdout
        return split_table(data, supervised, share, options)

    def _load_test(self, schema: Schema) -> Dataset:
        """Load the table of --test, which needs the target and the training table's columns."""
        options, labels = self.options, self.labels
        others = filter(None, [options.target, *options.weights.values(), *options.audit])
        expected = self.table.schema.only([*schema.names, *others])
        test = self.test_table = self.loader.load_test(expected)
        y = labels.read_test(test.frame[options.target], options.unlabelled) if labels else None
        return self._dataset(
            test, schema.only(name for name in schema.names if name in test.frame), y
        )

    def _fit(self, train: Dataset) -> dict[str, str]:
        """Train and save the model, and return the kind of each column but the target."""
        model, options, progress = self.model, self.options, self.progress
        # The rows are parsed already, but a clone of the model should read a raw table alike.
        model.kinds = {k: v for k, v in options.kinds.items() if k in train.X.schema.names} or None
        supervision = {"y": train.y, "groups": train.groups} if self.supervision else {}
        with progress.noting_warnings():
            model.fit(train.X, **supervision, **train.weighting.arrays)
        if options.order and model.model_.spread:
            factor = round(widen_for_later_rows(model, train, options), 1)
            if factor > 1:
                progress.note(
                    f"Later rows have larger errors, so ranges are {factor} times as wide."
                )
        if isinstance(target := model.model_.target, Values):  # Its y was parsed, and had no unit.
            unit = getattr(self.table.schema.only(target.names).columns[0], "unit", "")
            if isinstance(target, Hazards) and self.labels:  # Nor had it the table's own labels.
                target = replace(target, event=cast(Hazards, self.labels.target).event)
            model.model_ = replace(model.model_, target=replace(target, unit=unit))
        kinds = dict.fromkeys(self.table.names, "ignored") | model.encoding_.kinds
        kinds.pop(options.target, None)
        counts = Counter(kinds.values()).most_common()
        parts = (f"{n:,} ignored" if kind == "ignored" else counted(n, kind) for kind, n in counts)
        progress.fact("Columns", ", ".join(parts))
        progress.fact("Model", "{}, {} × {} units".format(type(model).__name__, *model.grid_))
        if options.save:
            with writing(options.save):
                model.save(options.save)
        return kinds

    def _explore(self, train: Dataset, test: Dataset | None) -> Report:
        """Make the report of the test rows or, if there are none, of the training rows."""
        options, shown, groups = self.options, test or train, train.groups
        if test and test.groups is not None and groups is not None:
            groups = np.concatenate([test.groups, groups])
        weights: dict[str, Any] = shown.weighting.arrays
        report = explore(
            self.model,
            shown.X,
            shown.y,
            train=(train.X, train.y, train.weighting.arrays) if test else None,
            held_out=bool(test),
            groups=groups,
            title=options.title,
            target=options.target,
            id_column=options.id if options.id in shown.X.table else None,
            image_shape=options.image_shape,
            notes=self.progress.notes,
            audit=options.audit,
            vary=options.vary,
            random_state=options.seed,
            **weights,
        )
        if not options.no_rows:
            sides = [(self.test_table, test), (self.table, train)]
            report.keep_cells(*(partial(table.written, side.X) for table, side in sides if side))
        return report
