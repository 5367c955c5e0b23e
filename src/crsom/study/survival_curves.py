"""Each cluster's Kaplan–Meier curve."""

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.errors import InputError
from crsom.study.findings import Study
from crsom.tasks import Hazards
from crsom.tasks.rates.survival import kaplan_meier

# The curves are read at round times, of which there are at most this many.
_MOST_TIMES = 150


def survival_curves(study: Study) -> pd.DataFrame:
    """The share that has not had the event, at round times: for each cluster, and for "all".

    A curve ends where only a few of its rows are still at risk, since it would then be mostly luck.
    """
    rows = study.rows
    if not (isinstance(study.target, Hazards) and study.has_labels):
        raise InputError("Survival curves need a model with a duration, and rows with a target.")
    time = rows.weighting.arrays["duration"]
    event = rows.labels[:, 0] > 0
    weights = rows.weighting.weights
    known = ~np.isnan(rows.labels[:, 0]) & (weights > 0)
    longest = np.quantile(time[known], 0.99) or 1.0
    steps = 10 ** np.floor(np.log10(longest / _MOST_TIMES)) * np.array([1, 2, 5, 10])
    step = steps[steps >= longest / _MOST_TIMES][0]
    times, curves = (step * np.arange(longest // step + 1)).round(12), {}
    members = {c.number: known & (study.cluster == c.number) for c in study.clusters}
    for name, among in (members | {"all": known}).items():
        at_risk = among.sum() - np.searchsorted(np.sort(time[among]), times)
        curve = kaplan_meier(time[among], event[among], weights[among], times)
        curves[name] = np.where(at_risk >= FEWEST_POOLED, curve, np.nan)
    return pd.DataFrame(curves, pd.Index(times, name="time")).rename_axis(columns="cluster")
