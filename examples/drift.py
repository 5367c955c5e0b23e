"""A map that follows a drifting stream, as an animation: `python examples/drift.py`.

Three classes circle one another in two of six columns. Each chunk is predicted and measured for
drift before the model learns from it, and the first model is kept frozen for comparison.
"""

import copy

import numpy as np
from matplotlib import pyplot
from matplotlib.animation import FuncAnimation

import crsom

CLASSES = np.array(["ash", "birch", "cedar"])


def chunk(rng, turn, count=300):
    """Rows whose classes have moved `turn` of the way round a circle."""
    codes = rng.integers(3, size=count)
    angles = 2 * np.pi * (codes / 3 + turn)
    X = rng.normal(size=(count, 6))
    X[:, :2] += 3 * np.column_stack([np.cos(angles), np.sin(angles)])
    return X, CLASSES[codes]


def main(out="drift.gif", frames=30):
    """Write the animation, and return the last accuracy of the frozen and the following model."""
    rng = np.random.default_rng(0)
    following = crsom.MapClassifier((12, 12), random_state=0).partial_fit(*chunk(rng, 0, 1000))
    models = {"Frozen": copy.deepcopy(following), "Following with partial_fit": following}
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 5), layout="constrained")
    scores = {}

    def draw(frame):
        X, y = chunk(rng, frame / frames / 4)
        for ax, (name, model) in zip(axes, models.items(), strict=True):
            scores[name], drift = model.score(X, y), crsom.metrics.drift(model, X)
            ax.clear()
            crsom.explore(model, X, y).plot("territories", ax=ax)
            ax.set_title(f"{name}: {scores[name]:.0%} right, drift {drift:.2f}", loc="left")
        following.partial_fit(X, y)

    FuncAnimation(figure, draw, frames, init_func=list).save(out, "pillow", fps=4, dpi=70)
    pyplot.close(figure)
    return list(scores.values())


if __name__ == "__main__":
    print("Wrote drift.gif. At the end: frozen {:.0%}, following {:.0%}.".format(*main()))
