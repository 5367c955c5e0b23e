"""Features of free text that need no target: its topics, by latent semantic analysis."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import ortho_group
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from crsom.runtime.records import record
from crsom.schema.derived.words import Words, tf_idf, vocabulary

# The number of singular vectors that are kept, and the most words in the vocabulary.
_DIMENSIONS, _MOST_TERMS = 16, 20_000


@record()
class Topics(Words):
    """A text's direction among the leading singular vectors of TF-IDF. It has no keywords."""

    kind = "topics"

    @classmethod
    def learn(cls, name: str, values: pd.Series) -> Self | None:
        """Return None if the texts have too few words in common."""
        settings = {"ngram_range": (1, 1), "stop_words": "english", "max_features": _MOST_TERMS}
        if not (learned := vocabulary(values, **settings)):
            return None
        terms, present, idf = learned
        axes = randomized_svd(tf_idf(present, idf), _DIMENSIONS, random_state=0)[2]
        # Standardising each axis would make the faintest count as much as the strongest. A random
        # rotation keeps all distances, and gives every number about the same variance already.
        rotation = ortho_group.rvs(_DIMENSIONS, random_state=0)[: len(axes)]
        return cls(name, terms, idf, (axes.T @ rotation).astype(np.float32), [])

    def numbers(self, values: pd.Series) -> np.ndarray:
        return normalize(super().numbers(values))
