"""What `explore` returns: a study's findings, under the names that users know."""

from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError, import_extra, listing
from crsom.runtime.files import PathLike, replacing
from crsom.study import frames, verdict
from crsom.study.findings import Study
from crsom.views.extract import Extract, by_table, candidates
from crsom.views.framing import Excerpt, Framing, Source
from crsom.views.page import page

#: What `Report.save` can write.
SUFFIXES = (".html", ".htm", ".png", ".svg", ".pdf")


def check_suffix(path: PathLike) -> str:
    """The suffix of a report's name, if it is one that can be written."""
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
        """What should be known about the data: repairs, columns left out, and traps."""
        return list(self._framing.notes)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row for each row of `X`, then of `train`, under their own index.

        Columns: `split`, `map_x`, `map_y`, `unit`, `cluster`, `novelty` and, where they apply,
        `label`, `predicted` and `confidence`. With labels come `suggested`, what the row looks
        like; `suspicion`, from 0 to 1; and the flag `suspect`. A training row with a target is
        predicted and placed by copies of the model that never saw it.
        """
        return frames.row_table(self._study)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """For each of `rows`, a classifier's probability of each class."""
        return frames.probability_table(self._study)

    @property
    def classes(self) -> pd.DataFrame:
        """One row for each class, against the rest, on the rows that the verdict rests on.

        Columns: `rows`, `predicted`, `precision`, `recall`, `auc` and `average_precision`.
        """
        return frames.class_table(self._study)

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
        return self._study.relevance

    @property
    def changed_columns(self) -> pd.DataFrame:
        """One row for each column of `X` that differs from training, the most important first.

        `reason`, `broken` and `importance` are those of `crsom.metrics.column_drift`.
        """
        return self._study.changed_columns

    @property
    def clusters(self) -> pd.DataFrame:
        """One row for each cluster, under the number that `model.cluster` gives it.

        `rule` is a `DataFrame.query` expression of at most four conditions, and `name` says it in a
        few words. `precision` and `recall` are the rule's, on rows that it was not found from. A
        cluster with no good rule has an empty one, and its name says so. `rows` counts the
        report's `rows`, and `outcome` is theirs: the positive class's share, the commonest of many
        classes (with its `share`), or the mean value.
        """
        return self._study.clusters

    @property
    def main_clusters(self) -> list[verdict.ClusterLine]:
        """The clusters that say most: each one's size and outcome, name, and rule's quality."""
        return verdict.main_clusters(self._study)

    @property
    def cluster_key(self) -> str:
        """Which rows the figures of `main_clusters` are of."""
        return verdict.cluster_key(self._study)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each measure: `model`, its interval `low` to `high`, `chance`, `linear`."""
        return frames.score_table(self._study)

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
        """The main score of the map, the linear model and chance, each with its words."""
        return verdict.score_bars(self._study)

    @property
    def summary(self) -> dict[str, Any]:
        """The verdict and scores as plain data that JSON can hold.

        Always "role" ("held-out", "training" or "new"), "rows", "drift" and "verdict". If rows
        were scored: "accuracy", "balanced_accuracy" and "log_loss", or "r2", "rmse" and "mae"; for
        the first of them "interval", "chance" and "linear" (None without `train`); "beats_chance";
        and "measure", the one that the verdict leads with. Two classes add "auc",
        "average_precision" and more, which docs/verdicts.md lists. If too few rows were held out,
        "cross_validated" has the same scores for all of the rows.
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
        return frames.explanation(self._study, self._chosen(selection))

    def _chosen(self, selection: Any) -> np.ndarray:
        """A mask of the study's rows."""
        study = self._study
        asked = selection if pd.api.types.is_list_like(selection) else [selection]
        asked = (
            [asked]
            if isinstance(selection, tuple) and study.rows.index.nlevels > 1
            else list(asked)
        )
        if len(asked) and isinstance(asked[0], bool | np.bool_):
            if len(asked) not in (study.rows.count, study.rows.total):
                raise InputError(f"The mask has {len(asked)} entries for {study.rows.total} rows.")
            return np.pad(asked, (0, study.rows.total - len(asked)))
        chosen, own = study.rows.index.isin(asked), study.rows.index[: study.rows.count]
        chosen[study.rows.count :] &= ~study.rows.index[study.rows.count :].isin(own)
        if absent := set(asked) - set(study.rows.index[chosen]):
            raise InputError(f"No row has the index {listing(absent)}.")
        return chosen

    def plot(
        self, kind: str = "territories", *, ax: Any = None, columns: Any = None, row: Any = None
    ) -> Any:
        """Draw a matplotlib figure, and return its axes.

        Parameters
        ----------
        kind : str
            Of the map: "territories", "markers" (the papers' figure), "columns", "u_matrix",
            "hits", or "prototypes", which needs an `image_shape`. Of the scores: "roc",
            "precision_recall", "gains", "calibration" or "confusion". Or "learning", "relevance"
            or "reasons".
        ax : Axes, optional
            For "columns", one for each column.
        columns : str or list of str, optional
            For "columns". The default is the most relevant: six, or as many as there are axes.
        row : optional
            For "reasons": a row's label or, for their mean, several rows as `explain` takes them.
        """
        from crsom.views import plots

        rows = None if row is None else np.flatnonzero(self._chosen(row))
        if rows is not None and not len(rows):
            raise InputError("No rows are selected.")
        return plots.plot(self._study, self._framing, kind, ax, columns, rows)

    def plot_beside(self, other: "Report", kind: str = "territories", *, ax: Any = None) -> Any:
        """Draw this report's figure and another's side by side, and return the two axes."""
        from crsom.views import plots

        return plots.beside([(own._study, own._framing) for own in (self, other)], kind, ax)

    def to_html(self, *, rows: bool = True) -> str:
        """The interactive page. With `rows=False` it holds aggregates only."""
        extract = Extract.of(self._study, self._framing, with_rows=rows)
        return page(self._study, self._framing, extract, with_rows=rows)

    def widget(self) -> Any:
        """The page as a widget for Jupyter and marimo. It needs the `notebook` extra.

        Its `selection` is the index of the rows that are selected on the page, and can be observed.
        """
        import_extra("anywidget", "notebook")
        from crsom.views.widget import MapWidget

        return MapWidget(self._study, self._framing)

    def keep_cells(self, *sources: Source) -> None:
        """For `map_table`, which parses its tables first: keep their cells as they were written.

        Each source gives the rows at some positions in `X`, or in `train`. It is asked only now.
        """
        wanted = by_table(self._study, candidates(self._study))
        kept = (Excerpt(at, source(at)) for source, at in zip(sources, wanted, strict=True))
        self._framing = replace(self._framing, sources=tuple(kept))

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
        return (
            f'<iframe title="{escape(self._framing.title)}" srcdoc="{escape(self.to_html())}" '
            'sandbox="allow-scripts allow-downloads" style="width:100%;height:860px;border:0">'
            "</iframe>"
        )

    def __repr__(self) -> str:
        return f"<Report on {type(self._model).__name__}: {self._study.rows.total:,} rows>"
