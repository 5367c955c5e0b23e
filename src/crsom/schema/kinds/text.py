"""Free text, such as a review or a note. A model learns from its words or its topics."""

import re

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.derived import words
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.derived.effects import MANY_LEVELS
from crsom.schema.kinds.identifier import Identifier

# Cells are free text if they average `_SENTENCE_WORDS` words. Names and addresses have capitals on
# nearly every word, so `_FEWEST_WORDS` are enough only if this share of them is in lower case.
_FEWEST_WORDS, _LOWER_SHARE, _SENTENCE_WORDS = 2.5, 0.15, 7
# In Title Case or capitals, a few more are enough if the words recur this often, as names' do not.
_TITLE_WORDS, _RECURRENCES = 3.5, 4


@record()
class Text(Identifier):
    """A column of prose. It gives only derived numbers, and its length is what is monitored."""

    kind, read_as, if_unused, left_out = "text", "free text", "free text", None

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.are_labels or not cells.are_written or len(cells.sampled) <= MANY_LEVELS:
            return False
        # The starts of a few hundred cells are enough. Addresses and paths are not words.
        sample = [re.sub(r"\S+[@/_]\S+", "", cell[:500]) for cell in [*cells.sampled][:300]]
        spaced = [cell for cell in sample if " " in cell or not cell.isascii()]
        tokens = [word for word in re.findall(words.WORD, " ".join(spaced)) if word.isalpha()]
        has_lower_case = sum(not word[0].isupper() for word in tokens) >= _LOWER_SHARE * len(tokens)
        in_capitals = (
            _TITLE_WORDS if len(tokens) >= _RECURRENCES * len({*tokens}) else _SENTENCE_WORDS
        )
        return len(tokens) / len(sample) >= (_FEWEST_WORDS if has_lower_case else in_capitals)

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        return np.array([len(text) or np.nan for text in words.texts(values)])

    def spell_monitored(self, value: float) -> str:
        return f"{value:,.0f} characters"

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        return words.of_text(self.name, values, supervision)
