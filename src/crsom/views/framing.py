"""What the caller knows about a study's table that the model does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

#: A function from sorted positions among a table's rows to their cells as the user wrote them.
Source = Callable[[np.ndarray], pd.DataFrame]


@dataclass(frozen=True)
class Framing:
    title: str
    id_column: str | None
    image_shape: tuple[int, ...] | None
    #: The model's guesses and the other remarks that quote no row, and then the notes, which may.
    guesses: list[str]
    notes: list[str]
    #: One for each of the study's tables. It is None for a table that was an array.
    sources: tuple[Source | None, ...] = ()
    #: The columns that a flagged row's counterfactual may change.
    vary: Sequence[str] = ()
