"""Figures 2 to 5 and 7 of the 2019 paper: how each model holds a table inside."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

import crsom
from benchmarks.papers.protocol import RIVALS, Problem
from benchmarks.papers.run import Run, caption, draw_map, panels


def draw(run: Run, problem: Problem, models: dict[str, Any]) -> None:
    """Some of the first fold's training rows, as the `models` that learned from them place them."""
    train, _ = problem.folds[0]
    drawn = np.random.default_rng(0).permutation(train)[: 800 if run.full else 100]
    X, y = problem.X[drawn], problem.y[drawn]
    som = run.kept(
        "som", f"rows of {problem.name}", crsom.SOM(random_state=0).fit, problem.X[train]
    )
    figure, axes = panels(2, 3, 3.3)
    figure.set_figwidth(figure.get_figwidth() + 2)  # room for the key
    draw_map(axes[0, 1], som, X, y, "SOM")
    draw_map(axes[0, 2], models["SRRBFClassifier()"], X, y, "SRRBFClassifier()")
    key = axes[0, 1].get_legend()
    labels = [text.get_text() for text in key.get_texts()]
    figure.legend(key.legend_handles, labels, loc="outside right center", frameon=False)
    spaces = {f"{problem.name}: t-SNE of the columns": StandardScaler().fit_transform(X)}
    spaces |= {f"t-SNE of the {name}'s last layer": models[name].represent(X) for name in RIVALS}
    for (text, points), ax in zip(spaces.items(), [axes[0, 0], *axes[1]], strict=True):
        _scatter(ax, _tsne(points), y, key.legend_handles)
        caption(ax, text)
    run.save(f"representations-{problem.name}", figure)


def _tsne(points: np.ndarray) -> np.ndarray:
    tsne = TSNE(perplexity=min(30, len(points) / 5), max_iter=400, random_state=0)
    return tsne.fit_transform(points)


def _scatter(ax: Axes, plane: np.ndarray, y: np.ndarray, handles: list[Any]) -> None:
    """Rows as points, in the colours and markers that their classes have on the maps."""
    for label, handle in zip(np.unique(y), handles, strict=False):
        ax.scatter(*plane[y == label].T, s=8, color=handle.get_color(), marker=handle.get_marker())
    ax.set(xticks=[], yticks=[], box_aspect=1)
