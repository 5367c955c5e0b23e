"""Which model runs on which table, and one model's figures on one split."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.autogluon import AutoGluon
from benchmarks.accuracy.baselines import baseline, prepared
from benchmarks.accuracy.peers import MAPS, Peer
from benchmarks.accuracy.trees import TREES, trees
from benchmarks.datasets import CATALOGUE, Table, holdout, load
from benchmarks.results import Record
from benchmarks.scoring import default_network, evaluate

SEEDS = (0, 1, 2)
USUAL_MODELS = ("crsom", *TREES, "tfidf", "lda_pls")
MODELS = (*USUAL_MODELS, "autogluon", *MAPS)
EBM_SECONDS = 180  # on a wide table it would take hours


def applies(table: str, model: str) -> bool:
    """Say whether the model runs on the table."""
    entry = CATALOGUE[table]
    if model == "crsom" or table == "fashion_mnist":
        return model == "crsom"
    if entry.text:
        return model == "tfidf"  # only CatBoost could read it too, in many minutes a fit
    return entry.spectra if model == "lda_pls" else model != "tfidf"


def make_model(name: str, table: Table, seed: int):
    """Make one of `MODELS`, ready to fit on the table's raw columns."""
    entry = CATALOGUE[table.name]
    if name == "crsom":
        return default_network(table.task, seed)
    if name in TREES:
        return trees(name, table.task, table.X, seed, entry.codes)
    if name == "autogluon":
        return AutoGluon(table.task, entry.codes)
    if name in MAPS:
        return prepared(Peer(name, table.task, seed), table.task)
    return baseline(name, table.task, seed, entry.text)


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """Return the figures of `evaluate`. The seed sets the sample, the split and the model."""
    table = load(name, data)
    if model in ("crsom", "umap"):
        _compile(model, table.task)
    estimator, split = make_model(model, table, seed), holdout(table, seed)
    if model != "ebm":
        return evaluate(estimator, split)
    with suppress(TimeoutError), _processor_limit(EBM_SECONDS):
        return evaluate(estimator, split)
    return {}


@cache
def _compile(model: str, task: str) -> None:
    """Keep Numba's compilation out of the timings."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4))).add_prefix("x")
    estimator = default_network(task, 0) if model == "crsom" else Peer(model, task, 0)
    estimator.fit(X, (X["x0"] > 0).to_numpy(int))


@contextmanager
def _processor_limit(seconds: float) -> Iterator[None]:
    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
