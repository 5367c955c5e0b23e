"""The concordance on censored tables, beside Cox's model and a random survival forest."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.decisions.tables import Entry, as_numbers, sides
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network

ENTRIES = {
    "colon": Entry(
        "survival/colon",
        "status",
        "time",
        "rx sex age obstruct perfor adhere nodes differ extent surg",
        "etype == 2",
    ),
    "flchain": Entry(
        "survival/flchain", "death", "futime", "age sex sample.yr kappa lambda creatinine mgus"
    ),
    "gbsg": Entry("survival/gbsg", "status", "rfstime", "age meno size grade nodes pgr er hormon"),
    "lung": Entry(
        "survival/cancer",
        "status == 2",
        "time",
        "age sex ph.ecog ph.karno pat.karno meal.cal wt.loss",
    ),
    "mgus2": Entry("survival/mgus2", "death", "futime", "age sex dxyr hgb creat mspike"),
    "nafld1": Entry("survival/nafld1", "status", "futime", "age male weight height bmi"),
    "nwtco": Entry("survival/nwtco", "rel", "edrel", "instit histol stage study age"),
    "pbc": Entry(
        "survival/pbc",
        "status == 2",
        "time",
        "trt age sex ascites hepato spiders edema bili chol albumin copper alk.phos ast trig "
        "platelet protime stage",
    ),
    "recid": Entry(
        "wooldridge/recid",
        "cens == 0",
        "durat",
        "black alcohol drugs super married felon workprg property person priors educ rules age "
        "tserved",
    ),
    "rotterdam": Entry(
        "survival/rotterdam",
        "death",
        "dtime",
        "year age meno size grade nodes pgr er hormon chemo",
    ),
    "unemployment": Entry(
        "Ecdat/UnempDur", "censor1", "spell", "age ui reprate disrate logwage tenure"
    ),
    "veteran": Entry("survival/veteran", "status", "time", "trt celltype karno diagtime age prior"),
}
TABLES, MODELS, SEEDS = tuple(ENTRIES), ("crsom", "cox", "forest"), (0, 1, 2)


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """`seconds` is the processor time to fit and to predict."""
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.metrics import concordance_index_censored
    from sksurv.util import Surv

    train, test = sides(ENTRIES[name], seed)
    with threadpool_limits(1):
        if model == "crsom":
            network = default_network("regression", seed)
            network.fit(train.X[:100], train.y[:100], duration=train.time[:100])  # loads kernels
            start = time.process_time()
            risk = network.fit(train.X, train.y, duration=train.time).predict(test.X)
        else:
            start, numbers = time.process_time(), as_numbers()
            forest = RandomSurvivalForest(min_samples_leaf=15, random_state=seed)
            peer = CoxPHSurvivalAnalysis(alpha=1.0) if model == "cox" else forest
            peer.fit(numbers.fit_transform(train.X), Surv.from_arrays(train.y > 0, train.time))
            risk = peer.predict(numbers.transform(test.X))
        seconds = time.process_time() - start
    concordance = concordance_index_censored(test.y > 0, test.time, risk, tied_tol=0)[0]
    return {"concordance": concordance, "seconds": seconds}


def print_report(results: pd.DataFrame) -> None:
    means = results.groupby(["table", "model"]).mean().unstack()
    frame = means["concordance"].copy()
    frame.loc["mean"] = frame.mean()
    if {"crsom", "forest"} <= set(frame):
        frame["speedup"] = means["seconds", "forest"] / means["seconds", "crsom"]
        frame.loc["mean", "speedup"] = np.exp(np.log(frame["speedup"]).mean())
    print_table("Concordance, and the speed over the forest's", frame)
