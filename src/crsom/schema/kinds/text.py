"""Free text, such as a review or a note. A model with a target learns from its words."""

import re

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect
from crsom.schema.cells import Cells
from crsom.schema.derived import words
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.derived.effects import MANY_LEVELS
from crsom.schema.kinds.identifier import Identifier

# People's names and addresses have a few words too, but capitals on nearly all of them.
_FEWEST_WORDS, _LOWER_SHARE, _SENTENCE_WORDS = 2.5, 0.15, 7


@record()
class Text(Identifier):
    kind = "text"
    idle = "free text"

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.are_labels or not cells.are_written or len(cells.sampled) <= MANY_LEVELS:
            return False
        some = [re.sub(r"\S+[@/_]\S+", "", cell[:500]) for cell in [*cells.sampled][:300]]
        spaced = [cell for cell in some if " " in cell or not cell.isascii()]
        found = [word for word in re.findall(words.WORD, " ".join(spaced)) if word.isalpha()]
        length, lower = len(found) / len(some), sum(not word[0].isupper() for word in found)
        return length >= _SENTENCE_WORDS or (
            length >= _FEWEST_WORDS and lower >= _LOWER_SHARE * len(found)
        )

    @property
    def left_out(self) -> None:
        return None

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        return np.array([len(text) or np.nan for text in words.texts(values)])

    def spell_monitored(self, gauge: float) -> str:
        return f"{gauge:,.0f} characters"

    def aspects(self, values: pd.Series) -> list[Aspect]:
        return words.mentions(values, self.subject)

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        return words.of_text(self.name, values, supervision)
