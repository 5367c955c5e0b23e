"""Bringing an older model file up to the current format. No other code asks how old a model is.

A step sees plain containers and arrays, never the current classes, and writes out every constant
that the older release's results depended on. Only `profiles.py` works on a model that has been
loaded, because it derives a missing part from the others.
"""

from crsom.model.migrations.version_1 import State, from_version_1
from crsom.model.migrations.version_2 import from_version_2

#: For each older version, the step from its state to that of the next.
_STEPS = {1: from_version_1, 2: from_version_2}
FORMAT_VERSION = max(_STEPS) + 1


def migrate(version: int, estimator: str, settings: State, state: State) -> State:
    """Convert the state in a file of this `version` to the current format."""
    for step in range(version, FORMAT_VERSION):
        state = _STEPS[step](estimator, settings, state)
    return state
