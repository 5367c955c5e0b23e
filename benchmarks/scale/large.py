"""Tables of millions of rows: beside LightGBM, from a memory map, and on a Dask cluster."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_squared_error

from benchmarks.markdown import print_table
from benchmarks.scale.generated import SHAPES, generate
from benchmarks.scoring import default_network
from benchmarks.speed.timing import timed

COLUMNS, HELD_OUT, PARTITION = 50, 200_000, 250_000
#: The defaults were tuned on seed 0.
SEED = 1

_FIT = """
import sys, time, numpy, crsom
from benchmarks.speed.timing import resident
X, y = numpy.load(sys.argv[1], mmap_mode="r"), numpy.load(sys.argv[2])
start = time.perf_counter()
crsom.MapClassifier(random_state=0).fit(X, y)
print(time.perf_counter() - start, resident("VmHWM") - X.nbytes / 1e6)
"""


def _cut(shape: str, count: int):
    """Return the task, the training rows and targets, and a function for the held-out loss."""
    X, y = generate(shape, count + HELD_OUT, SEED)
    task = "regression" if y.dtype.kind == "f" else "classification"

    def loss(model) -> float:
        if task == "regression":
            return mean_squared_error(y[count:], model.predict(X[count:]))
        return log_loss(y[count:], model.predict_proba(X[count:]))

    default_network(task, 0).fit(X[:HELD_OUT], y[:HELD_OUT])  # This compiles the kernels.
    return task, X[:count], y[:count], loss


def long_tables(_: Path) -> None:
    from lightgbm import LGBMClassifier, LGBMRegressor

    found, cases = {}, [(shape, 1) for shape in SHAPES]
    for shape, millions in [*cases, ("thresholds", 10), ("smooth", 10)]:
        task, X, y, loss = _cut(shape, millions * 10**6)
        kind = LGBMRegressor if task == "regression" else LGBMClassifier
        models = default_network(task, 0), kind(n_estimators=400, n_jobs=2, verbose=-1)
        ours, peer = (timed(partial(model.fit, X, y), threads=2) for model in models)
        found[f"{shape}, {millions} million"] = {
            "seconds": ours.seconds,
            "LightGBM's": peer.seconds,
            "× its speed": peer.seconds / ours.seconds,
            "loss over its": loss(ours.result) / loss(peer.result),
        }
    print_table("Beside LightGBM with 400 trees, on two threads", pd.DataFrame(found).T, ".4g")


def write_rows(folder: str, count: int) -> list[str]:
    """Five overlapping classes, sorted by class, written a block at a time."""
    rng, paths = np.random.default_rng(0), [f"{folder}/X.npy", f"{folder}/y.npy"]
    X = np.lib.format.open_memmap(paths[0], "w+", np.float32, (count, COLUMNS))
    y, centres = (np.arange(count) * 5 // count).astype(np.int8), rng.normal(0, 0.4, (5, COLUMNS))
    for start in range(0, count, 100_000):
        block = slice(start, start + 100_000)
        X[block] = centres[y[block]] + rng.standard_normal(X[block].shape, np.float32)
    np.save(paths[1], y)
    return paths


def memory_map(_: Path) -> None:
    found = {}
    for count in 1_000_000, 10_000_000:
        with tempfile.TemporaryDirectory() as folder:
            printed = subprocess.check_output(
                [sys.executable, "-c", _FIT, *write_rows(folder, count)]
            )
        names = "seconds", "peak MB beyond the file"
        found[f"{count:,} rows"] = dict(zip(names, map(float, printed.split()), strict=True))
    print_table(f"A memory map of {COLUMNS} columns, sorted by class", pd.DataFrame(found).T, ".1f")


def cluster(_: Path) -> None:
    import dask.dataframe as dd
    from distributed import Client

    found = {}
    for millions in 2, 10:
        task, X, y, loss = _cut("thresholds", millions * 10**6)
        local, row = loss(default_network(task, 0).fit(X, y)), {}
        with tempfile.TemporaryDirectory() as folder:
            ordered = X.assign(target=y).sort_values("target")
            for start in range(0, len(X), PARTITION):
                ordered[start : start + PARTITION].to_parquet(f"{folder}/{start:08}.parquet")
            for workers in 1, 2:
                settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
                with Client(n_workers=workers, **settings) as client:
                    client.run(_warm_up, X[:20_000], y[:20_000])
                    table = dd.read_parquet(folder)
                    columns = table.drop(columns="target"), table["target"]
                    run = timed(partial(default_network(task, 0).fit, *columns))
                row[f"seconds, {workers}"] = run.seconds
        row["×"] = row["seconds, 1"] / row["seconds, 2"]
        found[f"{millions} million"] = row | {"loss over one process's": loss(run.result) / local}
    title = "One Dask worker and two, on Parquet files sorted by class"
    print_table(title, pd.DataFrame(found).T, ".4g")


def _warm_up(X, y) -> None:
    default_network("classification", 0, epochs=1).fit(X, y)
