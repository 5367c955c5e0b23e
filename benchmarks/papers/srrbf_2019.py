"""The experiments of the 2019 paper: error rates, robustness and inner representations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import clone
from sklearn.manifold import TSNE
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import crsom
from benchmarks.datasets import Table, load_each
from benchmarks.markdown import print_table
from benchmarks.papers.deep import DeepNetwork
from benchmarks.papers.run import Run, caption, draw_map, panels

TABLES = ("iris", "bank", "heart", "har_recomputed", "fashion_mnist")
RIVALS = ("DBN", "SAE", "MLP")
#: Each model's part, and the model.
MODELS = {
    "S-rRBF": ("srrbf", crsom.SRRBFClassifier(random_state=0)),
    **{name: (name.lower(), DeepNetwork(name.lower())) for name in RIVALS},
    "MapClassifier": ("mapclassifier", crsom.MapClassifier(random_state=0)),
}


@dataclass(frozen=True)
class Problem:
    name: str
    X: np.ndarray
    y: np.ndarray
    #: The training and held-out positions of each fold.
    folds: list[tuple[np.ndarray, np.ndarray]]
    #: The first fold's training rows that are drawn.
    drawn: np.ndarray

    @classmethod
    def of(cls, table: Table, full: bool) -> "Problem":
        """With a 0/1 column for each category, or one for a pair, which gives bank its 48."""
        X, texts = table.X, table.X.select_dtypes(exclude="number").columns
        pairs = [name for name in texts if X[name].nunique() == 2]
        X = pd.get_dummies(pd.get_dummies(X, columns=pairs, drop_first=True)) if len(texts) else X
        X, y, rng = X.to_numpy(np.float32), table.y, np.random.default_rng(0)
        if not full:
            some = rng.permutation(len(y))[:600]
            X, y = X[some], y[some]
        if full and table.name == "fashion_mnist":
            folds = [(np.flatnonzero(~table.held_out), np.flatnonzero(table.held_out))]
        else:
            splitter = StratifiedKFold(15 if full else 2, shuffle=True, random_state=0)
            folds = list(splitter.split(X, y))
        return cls(table.name, X, y, folds, rng.permutation(folds[0][0])[: 800 if full else 150])


def repeat(run: Run) -> None:
    errors = {}
    for table in load_each(TABLES, run.data):
        problem = Problem.of(table, run.full)
        name = f"{table.name} ({problem.X.shape[1]} columns)"
        errors[name], pictures = {}, {}
        for model_name, (part, model) in MODELS.items():
            measured = run.kept(part, f"folds of {table.name}", _cross_validate, model, problem)
            errors[name][model_name], pictures[model_name] = measured
        _draw(run, problem, pictures)
    if errors:
        _report(pd.DataFrame(errors).T)


def _cross_validate(model: Any, problem: Problem) -> tuple[list[float], Any]:
    """Each fold's error in per cent, and the first fold's map or t-SNE of its last hidden layer."""
    X, y = problem.X, problem.y
    fitted = [clone(model).fit(X[train], y[train]) for train, _ in problem.folds]
    tested = zip(fitted, problem.folds, strict=True)
    errors = [100 * (1 - each.score(X[test], y[test])) for each, (_, test) in tested]
    if isinstance(model, DeepNetwork):
        return errors, _tsne(fitted[0].represent(X[problem.drawn]))
    return errors, fitted[0]


def _tsne(points: np.ndarray) -> np.ndarray:
    return TSNE(perplexity=min(30, len(points) / 5), max_iter=400, random_state=0).fit_transform(
        points
    )


def _report(errors: pd.DataFrame) -> None:
    def cell(folds: list[float]) -> str:
        return f"{np.mean(folds):.1f}" + (f" ({np.std(folds):.1f})" if len(folds) > 1 else "")

    print_table("2019: error, % (standard deviation over folds)", errors.map(cell))
    means = errors.map(np.mean)
    shortfall = means.sub(means[["S-rRBF", *RIVALS]].min(axis=1), axis=0)
    title = "2019: points behind the best of the paper's four models on each table"
    print_table(title, shortfall.agg(["mean", "max"]).rename({"max": "worst"}), ".1f")


def _draw(run: Run, problem: Problem, pictures: dict[str, Any]) -> None:
    """Figures 2 to 5, and 7."""
    X, y = problem.X[problem.drawn], problem.y[problem.drawn]
    som = run.kept("som", f"rows of {problem.name}", _som, problem)
    raw = run.kept("tsne", problem.name, _tsne, StandardScaler().fit_transform(X))
    figure, axes = panels(2, 4, 3.4)
    maps = {"SOM": som, **{name: pictures[name] for name in ("S-rRBF", "MapClassifier")}}
    for (name, model), ax in zip(maps.items(), axes[0], strict=False):
        draw_map(ax, model, X, y, f"{problem.name}: {name}")
    key = axes[0, 0].get_legend()
    labels = [text.get_text() for text in key.get_texts()]
    axes[0, 3].legend(key.legend_handles, labels, loc="center", frameon=False)
    axes[0, 3].set_axis_off()
    points = {"the columns": raw, **{f"the {name}'s last layer": pictures[name] for name in RIVALS}}
    for (name, plane), ax in zip(points.items(), axes[1], strict=True):
        _scatter(ax, plane, y, key.legend_handles)
        caption(ax, f"t-SNE of {name}")
    run.save(f"representations-{problem.name}", figure)


def _som(problem: Problem) -> crsom.SOM:
    return crsom.SOM(random_state=0).fit(problem.X[problem.folds[0][0]])


def _scatter(ax: Axes, plane: np.ndarray, y: np.ndarray, handles: list[Any]) -> None:
    """Rows as points, in the colours and markers that their classes have on the maps."""
    for label, handle in zip(np.unique(y), handles, strict=False):
        ax.scatter(*plane[y == label].T, s=8, color=handle.get_color(), marker=handle.get_marker())
    ax.set(xticks=[], yticks=[])
