"""The default network, beside scikit-learn's MLP, supervised UMAP and kohonen's xyf."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

import crsom
from benchmarks.accuracy.peers import fit_umap, fit_xyf
from benchmarks.datasets import holdout, load, splits
from benchmarks.decisions.tables import with_categories
from benchmarks.markdown import print_table
from benchmarks.scoring import default_network
from benchmarks.speed.timing import race, timed

EPOCHS = (0.25, 0.5, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20)


def pixels(data: Path):
    X, y, X_test, y_test = next(splits(load("fashion_mnist", data)))
    X, X_test = (np.asarray(part / 255, np.float32, order="C") for part in (X, X_test))
    return X, y, X_test, y_test


def fashion(data: Path) -> None:
    X, y, X_test, y_test = pixels(data)
    mlp = partial(MLPClassifier((256,), max_iter=20, random_state=0).fit, X, y)
    peers = {
        "MLP (256 wide, 20 epochs)": (mlp, 1),
        "the same, both on 2 threads": (mlp, 2),
        "supervised UMAP, 5-NN": (partial(fit_umap, X, y, "classification"), 1),
        "xyf (20 × 20, 5 epochs)": (partial(fit_xyf, X, y, "classification", 20, 5 * len(X)), 1),
    }
    # Compile both sides' kernels first. UMAP takes another path above 4,096 rows.
    fit_umap(X[:5000], y[:5000], "classification").predict(X_test[:100])
    crsom.MapClassifier(epochs=1).fit(X[:5000], y[:5000]).locate(X_test[:100])

    scores, found, runs = {}, {}, {}
    for name, (work, threads) in peers.items():
        runs[name] = peer = timed(work, threads)
        goal = peer.result.score(X_test, y_test)
        for epochs in EPOCHS:
            model = crsom.MapClassifier(epochs=epochs, random_state=0)
            if epochs not in scores:
                scores[epochs] = model.fit(X, y).score(X_test, y_test)
            if scores[epochs] >= goal:
                break
        ours = timed(partial(model.fit, X, y), threads)
        found[name] = {
            "its accuracy": f"{goal:.1%}",
            "seconds": peer.seconds,
            "our epochs": epochs,
            "our accuracy": f"{scores[epochs]:.1%}",
            "our seconds": ours.seconds,
            "×": peer.seconds / ours.seconds,
        }
    print_table("Fashion-MNIST, to the peer's accuracy", pd.DataFrame(found).T, ".3g")

    umap = runs["supervised UMAP, 5-NN"].result[0]
    placing = {
        "UMAP's transform": partial(umap.transform, X_test),
        "transform": partial(model.transform, X_test),
        "predict": partial(model.predict, X_test),
        "both": lambda: (model.transform(X_test), model.predict(X_test)),
    }
    seconds = pd.Series({name: run.seconds for name, run in race(placing, laps=2).items()})
    table = pd.DataFrame({"seconds": seconds, "×": seconds.iloc[0] / seconds})
    print_table("Placing 10,000 new rows", table, ".3g")


def one_row(data: Path) -> None:
    from lightgbm import LGBMClassifier, LGBMRegressor

    def each_row(model, rows):
        for row in rows:
            model.predict(row)

    found = {}
    for name in "german", "bank_full", "loans", "saratoga_houses", "car_prices", "chicago":
        split = holdout(load(name, data), 0)
        X, new = with_categories(split.X_train, split.X_test)
        peer = LGBMClassifier if split.task == "classification" else LGBMRegressor
        sides = {
            "LightGBM": (peer(n_jobs=1, verbose=-1).fit(X, split.y_train), new),
            "crsom": (
                default_network(split.task, 0).fit(split.X_train, split.y_train),
                split.X_test,
            ),
        }
        rows = {who: [table[at : at + 1] for at in range(200)] for who, (_, table) in sides.items()}
        single = race({who: partial(each_row, sides[who][0], rows[who]) for who in sides})
        batch = race(
            {
                who: partial(model.predict, table.sample(100_000, replace=True, random_state=0))
                for who, (model, table) in sides.items()
            }
        )
        found[name] = {f"{who}, µs": run.seconds / 200 * 1e6 for who, run in single.items()} | {
            "× for one row": single["LightGBM"].seconds / single["crsom"].seconds,
            "× for 100,000": batch["LightGBM"].seconds / batch["crsom"].seconds,
        }
    print_table("predict on a mixed DataFrame", pd.DataFrame(found).T, ".4g")


_FIT = """
import sys, numpy, crsom
from benchmarks.speed.timing import resident
X, y = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])
getattr(crsom, sys.argv[3])(epochs=2).fit(X, y).transform(X)
print(resident("VmHWM") - X.nbytes / 1e6)
"""


def memory(data: Path) -> None:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/X.npy", f"{folder}/y.npy"]
        for path, array in zip(paths, pixels(data), strict=False):
            np.save(path, array)
        for name in "MapClassifier", "SOM", "RRBFClassifier":
            command = [sys.executable, "-W", "ignore", "-c", _FIT, *paths, name]
            found[name] = {"MB": float(subprocess.check_output(command))}
    title = "Peak memory of the whole process beyond the input, on 60,000 × 784"
    print_table(title, pd.DataFrame(found).T, ".0f")
