"""`Report`, which `explore` returns. It is the public face of a `Study`, which does the work."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.errors import InputError, import_extra, listing
from crsom.evaluate.class_scores import ClassScores
from crsom.model.queries import clustering_of
from crsom.runtime.files import PathLike, replacing
from crsom.study import frames, verdict
from crsom.study.audit import WeakSpotDescription
from crsom.study.cluster_table import cluster_table
from crsom.study.findings import Study
from crsom.study.survival_curves import survival_curves
from crsom.tasks import Classes
from crsom.views.extract import by_table, candidates, choose_rows
from crsom.views.framing import Framing, Source
from crsom.views.page import page

#: The kinds of file that `Report.save` can write.
SUFFIXES = (".html", ".htm", ".png", ".svg", ".pdf")


def check_suffix(path: PathLike) -> str:
    """Return the suffix of a report's file name, or raise if that kind cannot be written."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Cannot write {path}: its name must end in {listing(SUFFIXES)}.")
    return suffix


class Report:
    """What `explore` found. In a notebook it shows itself as the interactive page."""

    def __init__(self, model: Any, study: Study, framing: Framing) -> None:
        self._model, self._study, self._framing = model, study, framing
        #: From `map_table`: the table's "rows", "task", "target", "classes" and "columns".
        self.table: dict[str, Any] = {}

    @property
    def model(self) -> Any:
        """A copy of the fitted estimator. Changing it does not change the report."""
        return self._model

    @property
    def notes(self) -> list[str]:
        """What should be known about the data: the model's guesses, traps and repairs."""
        return self._framing.guesses + self._framing.notes

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row for each row of `X`, then of `train`, under their own index.

        Columns: `split`, `map_x`, `map_y`, `unit`, `cluster`, `novelty` and, where they apply,
        `label`, `predicted`, `confidence`, a 90% range from `low` to `high`, and any weights. With
        labels come `suggested`, what the row looks like; `suspicion`, from 0 to 1; and the flag
        `suspect`. A training row with a target is predicted and placed by copies of the model that
        never saw it.
        """
        return frames.row_table(self._study)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """For each of `rows`, a classifier's probability of each class."""
        if not (self._study.predicts and isinstance(target := self._study.target, Classes)):
            raise InputError("This model predicts no classes.")
        classes = pd.Index(target.labels, name="class")
        return pd.DataFrame(self._study.evaluation.outputs, self._study.rows.index, classes)

    @property
    def classes(self) -> pd.DataFrame:
        """One row for each class, against the rest, on the rows that the verdict rests on.

        Columns: `rows`, `predicted`, `precision`, `recall`, `auc` and `average_precision`.
        """
        if not isinstance(scores := self._study.evaluation.scores, ClassScores):
            raise InputError("Scores by class need a classifier, and rows with labels.")
        return scores.by_class

    @cached_property
    def units(self) -> pd.DataFrame:
        """One row for each unit: hits, cluster, prediction, class shares and typical values."""
        return frames.unit_table(self._study)

    @property
    def relevance(self) -> pd.DataFrame:
        """One row for each of the model's columns, the most relevant first.

        `relevance` is the mean size of the column's contributions to the predictions for `X`.
        `pattern` is the share of the column's variance that the place on the map explains; for an
        unlabelled map that is also its relevance.
        """
        return self._study.relevance[["relevance", "pattern"]]

    @property
    def changed_columns(self) -> pd.DataFrame:
        """One row for each column of `X` that differs from training, the most important first.

        `reason`, `broken` and `importance` are those of `crsom.metrics.column_drift`.
        """
        return self._study.changed_columns

    @property
    def clusters(self) -> pd.DataFrame:
        """One row for each cluster, under the number that `model.cluster` gives it.

        `rule` is a `DataFrame.query` expression, and `name` says it in a few words. Where the rule
        defines the cluster, its `precision` and `recall` are 1. Where no short rules fit the table,
        the clusters are districts of the map. Each is then named by what marks it, and has a rule
        only if one comes close. `rows` counts the report's `rows`, and `outcome` is theirs: the
        positive class's share, the commonest of many classes (with its `share`), the mean value, or
        the rate. Outcomes are weighted if the rows are. Without labels, `predicted` is the mean
        prediction. `stability` says, from 0 to 1, how closely the cluster recurs when the rows are
        resampled.
        """
        return cluster_table(self._study.evaluation, self._study.cluster, self._study.clusters)

    def rename_clusters(self, names: Mapping[int, str]) -> Self:
        """Give clusters names of your own, by their numbers. `report.model.save` keeps them."""
        clustering = clustering_of(self._model.model_)
        if unknown := set(names) - set(range(len(clustering.stability))):
            raise InputError(f"There is no cluster {listing(unknown)}.")
        new_names = {int(number): str(name) for number, name in names.items()}
        renamed = replace(clustering, names=clustering.names | new_names)
        self._model.model_ = replace(self._model.model_.completed, clustering=renamed)
        for number, name in new_names.items():
            self._study.clusters[number].name = name
        return self

    @cached_property
    def profile(self) -> pd.DataFrame:
        """The clusters side by side: each one's median, or commonest level, of every column.

        The last row, "all", is the whole table's. The most relevant columns come first.
        """
        return frames.profile_table(self._study)

    @cached_property
    def survival(self) -> pd.DataFrame:
        """Kaplan–Meier curves: the share without the event over time, by cluster and in "all"."""
        return survival_curves(self._study)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Pairs of columns whose effects depend on each other: `first`, `second` and `strength`.

        The strength, by which they are sorted, is the share of the predictions' variance that the
        pair has beyond its two separate effects. It is 1 for a pure interaction.
        """
        return frames.interaction_table(self._study)

    @property
    def main_clusters(self) -> list[verdict.ClusterLine]:
        """The most informative clusters, each with its size, outcome, name and rule's quality."""
        return verdict.main_clusters(self._study)

    @property
    def cluster_key(self) -> str:
        """A sentence that says which rows the figures in `main_clusters` were measured on."""
        return verdict.cluster_key(self._study)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each measure: `model`, its interval `low` to `high`, `chance`, `linear`."""
        return frames.score_table(self._study)

    def scores_by(self, column: Any) -> pd.DataFrame:
        """The held-out scores for each level or band of any column of `X`, or for each "cluster".

        `actual` and `predicted` are the mean value, the positive class's share or, among many
        classes, the share that is right. `bias` is the second less the first. The measures of
        `scores` follow, and those ending in `_low` and `_high` are 95% intervals.
        """
        return self._study.scores_by(column)

    @property
    def weak_spots(self) -> pd.DataFrame:
        """The parts of the table where the model is clearly biased or worse.

        Columns: `name`, `rule`, the held-out `rows`, the `fault` ("biased" or "worse") and the
        `finding` in words. A sound model has any in fewer than 5% of tables.
        """
        return pd.DataFrame(self._study.weak_spots, columns=WeakSpotDescription._fields)

    @property
    def verdict(self) -> str:
        """Whether the map can be believed, in a few plain sentences."""
        return " ".join(self.verdict_parts)

    @property
    def verdict_parts(self) -> tuple[str, str]:
        """The verdict's headline, and the sentences that back it."""
        return verdict.verdict(self._study)

    @property
    def score_bars(self) -> dict[str, tuple[float, str]]:
        """The main score of the map, the linear model and chance, each as a number and as text."""
        return verdict.score_bars(self._study)

    @property
    def summary(self) -> dict[str, Any]:
        """The verdict and scores as plain data that JSON can hold.

        Always "role" ("held-out", "training" or "new"), "rows", "drift" and "verdict". If rows
        were scored: "accuracy", "balanced_accuracy" and "log_loss", or "r2", "rmse" and "mae"; for
        the first of them "interval", "chance" and "linear" (None without `train`); "beats_chance";
        and "measure", the one that the verdict leads with. Two classes add "auc",
        "average_precision" and more, which docs/verdicts.md lists. If too few rows were held out,
        "cross_validated" has the same scores for all of the rows. If a date matters, "latest" has
        them for the latest training rows by that "column", from a copy trained on the earlier ones.
        """
        return verdict.summary(self._study)

    def explain(self, selection: Any) -> pd.DataFrame:
        """Why the model predicts what it does for some rows, and what sets them apart.

        Parameters
        ----------
        selection : index label, list of labels, or booleans of shape (len(rows),)
            For example ``report.rows.unit == 12``. Labels are looked for in `X` before `train`.

        Returns
        -------
        DataFrame with one row for each column
            `contribution`, by which they are sorted, is the mean towards the rows' prediction.
            For the leading ones, `reason` says what the row holds, or most of the rows do.
            `effect` runs from −1 (always lower than the rest) to 1 (always higher). `selected` and
            `rest` are medians or, for a category, the shares of `level`, which is
            "(missing)" where empty cells differ most. `rival` is the nearest
            other territory, and `rival_effect`, `rival_level` and `in_rival` compare with its rows.
        """
        return frames.explanation(self._study, self._mask(selection))

    def _mask(self, selection: Any) -> np.ndarray:
        """Turn a selection, as `explain` takes it, into a mask of all the study's rows."""
        index, n_test = self._study.rows.index, self._study.rows.count
        # With a MultiIndex, a tuple is one row's label.
        is_one = isinstance(selection, tuple) and index.nlevels > 1
        items = [selection] if is_one or not pd.api.types.is_list_like(selection) else [*selection]
        if items and isinstance(items[0], bool | np.bool_):
            if len(items) not in (n_test, len(index)):
                raise InputError(f"The mask has {len(items)} entries for {len(index)} rows.")
            mask = np.pad(items, (0, len(index) - len(items)))
        else:
            mask = index.isin(items)
            # A label that both tables have means the row of `X`, and not the training row.
            mask[n_test:] &= ~index[n_test:].isin(index[:n_test])
            if absent := set(items) - set(index[mask]):
                raise InputError(f"No row has the index {listing(absent)}.")
        if not mask.any():
            raise InputError("No rows are selected.")
        return mask

    def plot(
        self,
        kind: str = "territories",
        *,
        ax: Any = None,
        columns: Any = None,
        row: Any = None,
        towards: Any = None,
    ) -> Any:
        """Draw a matplotlib figure, and return its axes.

        Parameters
        ----------
        kind : str
            Of the map: "territories", "markers" (the papers' figure), "columns", "u_matrix",
            "hits", or "prototypes", which needs an `image_shape`. Of the scores: "roc",
            "precision_recall", "gains", "calibration" or "confusion" and, for a regression,
            "predicted" (against actual) or "residuals". Or "learning", "relevance", "effect",
            "reasons" or, with a duration, "survival".
        ax : Axes, optional
            For "columns" and "effect", one for each column.
        columns : str or list of str, optional
            For "columns" and "effect". The default is the most relevant, one for each of the axes.
        row : optional
            For "reasons": a row's label or, for their mean, several rows as `explain` takes them.
        towards : optional
            For "effect": the class or the output. By default it is the positive class, or the
            first.
        """
        from crsom.views import plots

        rows = None if row is None else np.flatnonzero(self._mask(row))
        return plots.plot(self._study, self._framing, kind, ax, columns, rows, towards)

    def plot_beside(
        self, other: "Report", kind: str = "territories", *, ax: Any = None, **options: Any
    ) -> Any:
        """Draw this report's figure and another's side by side, and return the two axes.

        The `options`, such as `row` for "reasons", are those of `plot`.
        """
        from crsom.views import plots

        draws = [partial(each.plot, kind, **options) for each in (self, other)]
        return plots.beside([(each._study, each._framing) for each in (self, other)], draws, ax)

    def to_html(self, *, rows: bool = True) -> str:
        """The interactive page. With `rows=False` it holds aggregates only."""
        return page(choose_rows(self._study, self._framing, with_rows=rows))

    def widget(self) -> Any:
        """The page as a widget for Jupyter and marimo. It needs the `notebook` extra.

        Its `selection` is the index of the rows that are selected on the page, and can be observed.
        """
        import_extra("anywidget", "notebook")
        from crsom.views.widget import MapWidget

        return MapWidget(choose_rows(self._study, self._framing, with_rows=True))

    def keep_cells(self, *sources: Source) -> None:
        """Keep the cells that the page may show, as the user wrote them.

        This is for `map_table`, which parses its tables before it explores them. Each source
        returns the rows at some positions in `X`, or in `train`. It is called once, before this
        returns, so its file may then be closed.
        """
        pairs = zip(sources, by_table(self._study, candidates(self._study)), strict=True)
        # Each excerpt is indexed by its rows' positions, so `reindex` is a source of its rows.
        excerpts = tuple(source(at).set_axis(at).reindex for source, at in pairs)
        self._framing = replace(self._framing, sources=excerpts)

    def save(self, path: PathLike, *, rows: bool = True) -> None:
        """Write the page (.html) or the main figure (.png, .svg, .pdf), whole or not at all.

        With `rows=False` the file holds aggregates only: no row's values, name or position.
        """
        suffix = check_suffix(path)
        with replacing(path) as scratch:
            if suffix.startswith(".htm"):
                scratch.write_text(self.to_html(rows=rows), "utf-8", "replace")
            else:
                from crsom.views import plots

                plots.save_map(self._study, scratch, with_rows=rows)

    def _repr_html_(self) -> str:
        content = f'title="{escape(self._framing.title)}" srcdoc="{escape(self.to_html())}"'
        style = 'style="width:100%;height:860px;border:0"'
        return f'<iframe {content} sandbox="allow-scripts allow-downloads" {style}></iframe>'

    def __repr__(self) -> str:
        return f"<Report on {type(self._model).__name__}: {self._study.rows.total:,} rows>"
