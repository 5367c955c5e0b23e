"""Choosing a task for a target column, and a mixture's loss for an objective."""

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

#: Each kind of target, by the name that users give as `task`.
TARGETS: dict[str, type[Target]] = {target.kind: target for target in (Classes, Values)}
# The task is guessed from a sample of at most this many rows, to bound the time taken.
_INSPECTED_ROWS = 200_000


def task_of(y: pd.Series) -> type[Target]:
    """Guess whether `y` holds classes or values, for a user who did not say.

    Anything but numbers is classes. Numbers are classes if there are only two of them, if they are
    a few whole numbers that recur, or if they are consecutive codes of about equal frequency.
    """
    if y.dtype.kind not in "iuf":
        return Classes
    known = y.dropna()
    counts = known.sample(min(len(known), _INSPECTED_ROWS), random_state=0).value_counts()
    if len(counts) <= 2 or not are_whole(known):
        are_classes = len(counts) <= 2
    elif len(counts) <= FEW_CLASSES:  # The more numbers there are, the more rows each must have.
        are_classes = counts.mean() >= (2 if len(counts) <= FEW_CLASSES // 2 else 5)
    else:
        # A count or an age thins out towards its ends. So these are class codes only if the rarest
        # has five rows, and at least half as many as the commonest.
        first, last = counts.index.min(), counts.index.max()
        consecutive = first in (0, 1) and last - first + 1 == len(counts) <= MOST_CODES
        are_classes = consecutive and counts.min() >= max(5, counts.max() / 2)
    return Classes if are_classes else Values


def mixture_loss(objective: Objective, compactness: float = 0.0) -> MixtureLoss:
    """Return the loss with which a mixture of units learns this objective's task."""
    if isinstance(objective, LogLoss):
        return ClassMixture.of(objective, compactness)
    return ValueMixture(cast(Deviance, objective))
