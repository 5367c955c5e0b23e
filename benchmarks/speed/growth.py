"""Everything around a fit, at a usual size and at ten times that."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import crsom
from benchmarks.markdown import print_table
from benchmarks.speed.commands import python
from benchmarks.speed.page import opening
from benchmarks.speed.timing import race, timed
from crsom import metrics

SIZES = (10_000, 100_000)


def mixed_table(count: int, n_classes: int = 5) -> tuple[pd.DataFrame, np.ndarray]:
    """Eighteen number columns and two of text."""
    X, y = make_classification(count, 20, n_informative=10, n_classes=n_classes, random_state=0)
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    for name in "x0", "x1":
        frame[name] = pd.cut(frame[name], 6, labels=list("abcdef")).astype(str)
    return frame, np.array(list("vwxyz"))[y]


def measure(count: int, folder: Path) -> dict[str, float]:
    X, y = mixed_table(count)
    train, test = slice(count * 4 // 5), slice(count * 4 // 5, None)
    table, saved, page = folder / "table.csv", folder / "model.crsom", folder / "page.html"
    X.assign(y=y).to_csv(table, index=False)
    model = crsom.MapClassifier(snapshots=12, random_state=0)

    def index(**settings):
        return metrics.semantic_relevance_index(X, y, model.transform(X), **settings)

    work = {
        "read_table": lambda: crsom.read_table(table),
        "fit": lambda: model.fit(X[train], y[train]),
        "contributions": lambda: model.contributions(X),
        "save": lambda: model.save(saved),
        "load": lambda: crsom.load(saved),
        "quantization error": lambda: metrics.quantization_error(model, X),
        "topographic error": lambda: metrics.topographic_error(model, X),
        "map fidelity": lambda: metrics.map_fidelity(model, X),
        "SRI, exact": index,
        "SRI, sample of 2,000": lambda: index(sample=2000),
        "explore, and save the page": lambda: crsom.explore(
            model, X[test], y[test], train=(X[train], y[train])
        ).save(page),
        "crsom predict, whole process": lambda: python(
            "-m", "crsom", "predict", saved, table, "--out", folder / "out.csv"
        ),
    }
    found = {name: timed(task).seconds for name, task in work.items()}
    return found | {
        "opening the page": opening(page)[0],
        "the page, MB": page.stat().st_size / 1e6,
    }


def print_growth(title: str, measure, warm_up: int, sizes) -> None:
    """Print what `measure(count, folder)` gives at two sizes, and their ratio."""
    with tempfile.TemporaryDirectory() as folder:
        measure(warm_up, Path(folder))  # to load every kernel
        table = pd.DataFrame({f"{count:,} rows": measure(count, Path(folder)) for count in sizes})
    table["growth"] = table.iloc[:, 1] / table.iloc[:, 0]
    print_table(title, table, ".3g")


def growth(_: Path) -> None:
    print_growth("Seconds on 20 mixed columns", measure, 1000, SIZES)


def stretched(rows=5_000, columns=20, classes=2, levels=0, words=0):
    """Classes around random centres, with a column of so many levels, or of so many words a row."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    X = rng.normal(size=(rows, columns))
    X[:, :10] += rng.normal(size=(classes, 10))[y]
    frame = pd.DataFrame(X).add_prefix("x")
    if levels:
        frame["town"] = [f"town {n}" for n in rng.integers(levels, size=rows) // 2 * 2 + y % 2]
    if words:
        spelled = np.array(["".join(w) for w in rng.choice(list("abcdefghij"), (20_000, 6))])
        frame["note"] = list(
            map(" ".join, spelled[(rng.zipf(1.3, (rows, words)) + y[:, None]) % 20_000])
        )
    return frame, y


def tenfold(_: Path) -> None:
    def answer(X, y):
        model = crsom.MapClassifier(random_state=0).fit(X, y)
        return crsom.explore(model, X, train=X).clusters, model.contributions(X)

    sizes = {"rows": 20_000, "columns": 200, "classes": 100, "levels": 200, "words": 20}
    answer(*stretched(500))
    found = {}
    for name, size in sizes.items():
        rows = {"rows": 20_000} if name in ("classes", "levels") else {}
        tables = {str(count): stretched(**rows | {name: count}) for count in (size, 10 * size)}
        few, many = race({n: partial(answer, *t) for n, t in tables.items()}, laps=1).values()
        found[f"{size:,} {name}"] = {
            "seconds": few.seconds,
            "MB": few.megabytes,
            "× the time": many.seconds / few.seconds,
            "× the memory": many.megabytes / few.megabytes,
        }
    print_table("Fit, named clusters and contributions, then tenfold", pd.DataFrame(found).T, ".3g")
