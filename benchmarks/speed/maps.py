"""The SOM and the papers' networks, beside the fastest SOM packages."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin_min

import crsom
from benchmarks.datasets import load
from benchmarks.markdown import print_table
from benchmarks.speed.timing import megabytes, race

PEER_EPOCHS = 10


def tables(data: Path):
    """Yield narrow, medium and wide tables, small and large: a name, float32 rows and labels."""
    digits, fashion = load("optdigits", data), load("fashion_mnist", data)
    sources = {
        "blobs": make_blobs(200_000, 4, centers=3, random_state=0),
        "optdigits": (digits.X, digits.y),
        "clusters": make_blobs(100_000, 64, centers=10, cluster_std=5, random_state=0),
        "Fashion-MNIST": (fashion.X[:30_000], fashion.y[:30_000]),
    }
    for name, (X, y) in sources.items():
        X = np.asarray(X, np.float32, order="C")
        X = X - X.mean(axis=0)
        yield f"{name}, {len(X):,} × {X.shape[1]}", X / np.sqrt(X.var(axis=0).sum()), y


def cases(data: Path):
    for name, X, y in tables(data):
        for side in 10, 20, 50:
            yield f"{name}; {side} × {side}", X, y, side


def error(X: np.ndarray, prototypes: np.ndarray) -> float:
    """The quantization error, measured in the same way for all."""
    prototypes = np.asarray(prototypes, np.float32).reshape(-1, X.shape[1])
    return float(pairwise_distances_argmin_min(X[:3000], prototypes)[1].mean())


def and_novelty(model, X: np.ndarray, y=None) -> None:
    """A fit leaves its profile and unit counts until they are needed, as they are for novelty."""
    model.fit(X, y).novelty(X[:1])


def online(data: Path) -> None:
    import minisom
    import numbasom

    def run_minisom(X, side, steps):
        minisom.MiniSom(side, side, X.shape[1], sigma=3).train(X, steps, random_order=True)

    found = {}
    for name, X, y, side in cases(data):
        # Enough rows for about a second and a half of numbasom; MiniSom is given a tenth of them.
        steps = max(int(2.5e9 / side**2 / (X.shape[1] + 8)), 5_000)
        X, y = X[:steps], y[:steps]
        common = {"grid": (side, side), "epochs": steps / len(X), "scale": None, "random_state": 0}
        rivals = {
            "numbasom": partial(numbasom.SOM((side, side)).train, X, steps),
            "MiniSom": partial(run_minisom, X, side, min(steps // 10, 3_000)),
            "SOM": partial(crsom.SOM(mode="online", **common).fit, X),
            "rRBF": partial(crsom.RRBFClassifier(tune=False, **common).fit, X, y),
            "S-rRBF": partial(crsom.SRRBFClassifier(tune=False, **common).fit, X, y),
            "rRBF and novelty": partial(
                and_novelty, crsom.RRBFClassifier(tune=False, **common), X, y
            ),
        }
        runs = race(rivals, laps=2)
        peer, ours = runs["numbasom"], runs["SOM"]
        found[name] = {
            "numbasom, k rows/s": steps / peer.seconds / 1e3,
            "MiniSom, k rows/s": min(steps // 10, 3_000) / runs["MiniSom"].seconds / 1e3,
            **{f"{own} ×": peer.seconds / runs[own].seconds for own in list(rivals)[2:]},
            "SOM's error ÷ numbasom's": error(X, ours.result.prototypes_) / error(X, peer.result),
            "MB, SOM / numbasom": megabytes(ours, peer),
        }
    print_table("Online training, whole fits", pd.DataFrame(found).T, ".3g")


def batch_peers(X: np.ndarray, side: int):
    """fastersom as it comes, xpysom with the same widths, and the last width as crsom's s."""
    import fastersom
    import xpysom

    first = np.ceil(side / 2) / 2
    last = first * 0.1 ** (1 - 1 / PEER_EPOCHS)
    fast = fastersom.SOM(side, side, PEER_EPOCHS, random_state=0, device="cpu")
    xpy = partial(xpysom.XPySom, side, side, X.shape[1], first, last, std_coeff=1, xp=np)
    return fast, xpy, 2 * last**2


def batch(data: Path) -> None:
    def run_xpysom(xpy, X):
        (som := xpy(random_seed=0)).train(X, PEER_EPOCHS)
        return som.get_weights()

    found = {}
    for name, X, _, side in cases(data):
        X = X[: 50_000_000 // side**2 // (1 + X.shape[1] // 200)]
        fast, xpy, last = batch_peers(X, side)
        sizes = (side / 3) ** 2, last
        ours = partial(crsom.SOM, (side, side), neighbourhood=sizes, scale=None, random_state=0)
        goal = error(X, fast.fit(X).weights_)
        for epochs in 1, 2, 3, 4, 6, 8, 10, 15, 20:
            if (reached := error(X, ours(epochs=epochs).fit(X).prototypes_)) <= goal:
                break
        rivals = {"crsom": partial(ours(epochs=epochs).fit, X), "fastersom": partial(fast.fit, X)}
        whole = partial(and_novelty, ours(epochs=epochs), X)
        one = race(rivals | {"xpysom": partial(run_xpysom, xpy, X), "whole": whole}, laps=1)
        fastest = min(one[peer].seconds for peer in ("fastersom", "xpysom"))
        two = race(rivals, threads=2, laps=1)
        found[f"{name.split(',')[0]}, {len(X):,} × {X.shape[1]}; {side} × {side}"] = {
            "fastersom, s": one["fastersom"].seconds,
            "xpysom, s": one["xpysom"].seconds,
            "our epochs": epochs,
            "error ÷ fastersom's": reached / goal,
            "÷ xpysom's": reached / error(X, one["xpysom"].result),
            "×, 1 thread": fastest / one["crsom"].seconds,
            "×, with novelty": fastest / one["whole"].seconds,
            "×, 2 threads": two["fastersom"].seconds / two["crsom"].seconds,
            "MB, ours / fastersom": megabytes(one["crsom"], one["fastersom"]),
        }
    print_table("Batch SOM, to the same error", pd.DataFrame(found).T, ".3g")


def bare_product(X: np.ndarray, prototypes: np.ndarray) -> None:
    out = np.empty((1024, len(prototypes)), np.float32)
    for start in range(0, len(X), 1024):
        block = X[start : start + 1024]
        np.matmul(block, prototypes.T, out=out[: len(block)])


def lookup(data: Path) -> None:
    import fastersom

    found = {}
    for name, X, _, side in cases(data):
        model = crsom.SOM((side, side), epochs=1, scale=None, random_state=0).fit(X[:5000])
        prototypes = model.prototypes_
        fast = fastersom.SOM(side, side, 0, init=prototypes, device="cpu").fit(X[:10])
        xpy = batch_peers(X, side)[1]()
        xpy.get_weights()[:] = prototypes.reshape(side, side, -1)
        rivals = {
            "crsom": partial(model.winner, X),
            "fastersom": partial(fast.predict, X),
            "xpysom": partial(xpy.winner, X),
        }
        one = race(rivals | {"bare": partial(bare_product, X, prototypes)}, laps=2)
        runs = {"1 thread": one, "2 threads": race(rivals, threads=2, laps=2)}
        found[name] = {
            "k rows/s": round(len(X) / one["crsom"].seconds / 1e3),
            **{
                f"×, {threads}": min(run["fastersom"].seconds, run["xpysom"].seconds)
                / run["crsom"].seconds
                for threads, run in runs.items()
            },
            "share of a bare product": one["bare"].seconds / one["crsom"].seconds,
            "same winner": np.mean(one["crsom"].result == np.asarray(one["fastersom"].result)),
            "MB, ours / fastersom": megabytes(one["crsom"], one["fastersom"]),
        }
    table = pd.DataFrame(found).T
    print_table("Winner look-up", table, ".3g")


def threads(data: Path) -> None:
    found = {}
    for name, X, y in list(tables(data))[2:]:
        som = crsom.SOM((30, 30), epochs=PEER_EPOCHS, scale=None, random_state=0)
        network = crsom.MapClassifier(epochs=1, random_state=0).fit(X, y)
        work = {
            "batch SOM": partial(som.fit, X),
            "winner": partial(som.winner, X),
            "MapClassifier.predict": partial(network.predict, X),
            "MapClassifier.fit": partial(network.fit, X, y),
        }
        one, two = race(work), race(work, threads=2)
        found[name] = {task: one[task].seconds / two[task].seconds for task in work}
    print_table("Two threads against our one", pd.DataFrame(found).T, ".2f")
