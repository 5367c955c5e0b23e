"""Whether a target is classes or values, when nobody has said."""

from typing import cast

import pandas as pd

from crsom.tasks.classes.class_mixture import ClassMixture
from crsom.tasks.classes.labels import FEW_CLASSES, MOST_CODES, Classes, are_whole
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.mixture_loss import MixtureLoss
from crsom.tasks.objective import Objective
from crsom.tasks.target import Target
from crsom.tasks.values.deviance import Deviance
from crsom.tasks.values.quantities import Values
from crsom.tasks.values.value_mixture import ValueMixture

TARGETS: dict[str, type[Target]] = {target.kind: target for target in (Classes, Values)}
_INSPECTED_ROWS = 200_000


def task_of(y: pd.Series) -> type[Target]:
    """Numbers name classes if there are two, a few whole ones that recur, or even codes."""
    if y.dtype.kind not in "iuf":
        return Classes
    known = y.dropna()
    counts = known.sample(min(len(known), _INSPECTED_ROWS), random_state=0).value_counts()
    if len(counts) <= 2 or not are_whole(known):
        classes = len(counts) <= 2
    elif len(counts) <= FEW_CLASSES:
        classes = counts.mean() >= (2 if len(counts) <= FEW_CLASSES // 2 else 5)
    else:  # A count or an age thins out towards its ends. Classes numbered from 0 or 1 need not.
        first, last = counts.index.min(), counts.index.max()
        numbered = first in (0, 1) and last - first + 1 == len(counts) <= MOST_CODES
        classes = numbered and counts.min() >= max(5, counts.max() / 2)
    return Classes if classes else Values


def mixture_loss(objective: Objective, compactness: float = 0.0) -> MixtureLoss:
    """The loss with which a mixture of units learns this objective's task."""
    if isinstance(objective, LogLoss):
        return ClassMixture.of(objective, compactness)
    return ValueMixture(cast(Deviance, objective))
