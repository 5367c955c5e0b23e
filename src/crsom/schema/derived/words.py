"""What free text says of the target: a linear model's score on its words, and the telling ones."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect, Flag
from crsom.schema.derived.base import Derivation, Derived, Supervision

#: A word or a pair of words is kept only if this many rows have it, so that it names none of them.
FEWEST_ROWS = 5
#: A word has two letters or more, but each Chinese or Japanese character is one.
WORD = r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]{2,}"
_MOST_TERMS, _MOST_TELLING, _MOST_MENTIONED = 50_000, 12, 300
_PENALTIES = 3.0, 1.0, 0.3, 10.0
# A term with less than this share of the strongest one's weight may owe it to luck.
_FAINT = 0.2
# A term's own effect is shrunk as if more rows had it, and counts as at least this many spreads.
_PRIOR_ROWS, _LEAST_EFFECT = 3, 0.1


def counter(**settings: Any) -> Any:
    """Finds which words, and pairs of words, each text has."""
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(
        token_pattern=WORD, binary=True, dtype=np.float32, **{"ngram_range": (1, 2)} | settings
    )


def texts(values: pd.Series) -> list[str]:
    return values.astype(object).where(values.notna(), "").tolist()


@record("terms rarity coefficients telling")
class Words(Derived):
    """A score for each target, then 0 or 1 for each telling term."""

    kind = "words"
    terms: tuple[str, ...]
    #: (terms,): inverse document frequencies.
    rarity: np.ndarray
    #: (terms, targets)
    coefficients: np.ndarray
    telling: list[int]

    @property
    def width(self) -> int:
        return self.coefficients.shape[1] + len(self.telling)

    @cached_property
    def _counter(self) -> Any:
        return counter(vocabulary=self.terms)

    def present(self, values: pd.Series) -> Any:
        """(n, terms), sparse."""
        return self._counter.transform(texts(values))

    def numbers(self, values: pd.Series) -> np.ndarray:
        present = self.present(values)
        scores = _weighted(present, self.rarity) @ self.coefficients
        return np.hstack([scores, present[:, self.telling].toarray()], dtype=np.float64)

    def reasons(self, values: pd.Series, pushes: np.ndarray) -> list[str] | None:
        """The term that did most, by being there or, if it is a telling one, by being absent."""
        strength, present = self.rarity * self.coefficients[:, 0], self.present(values)
        up = down = pushes[:, None]
        if self.coefficients.shape[1] > 1:  # among several targets, any direction will do
            strength = self.rarity * np.abs(self.coefficients).max(axis=1)
            up, down = np.ones_like(up), -np.ones_like(up)
        strength *= np.abs(strength) >= _FAINT * np.abs(strength[self.telling]).max(initial=0)
        shares = np.exp(1 - self.rarity / _pair_weights(self.terms))
        said = present.multiply(strength * (1 - shares)).multiply(up).tocsr()
        unsaid = (present[:, self.telling].toarray() - 1) * (strength * shares)[self.telling] * down
        sizes, terms = np.ravel(said.max(axis=1).toarray()), np.ravel(said.argmax(axis=1))
        reasons = []
        for size, term, lacks in zip(sizes, terms, unsaid, strict=True):
            if lacks.max(initial=0) > max(size, 0):
                words = f"does not mention {self.terms[self.telling[lacks.argmax()]]}"
            else:
                words = f"mentions {self.terms[term]}" if size > 0 else "has no telling word"
            reasons.append(f"{self.column} {words}")
        return reasons


def _pair_weights(terms: Iterable[str]) -> np.ndarray:
    """A pair says little that its words do not, so it counts for less."""
    return np.array([0.8 if " " in term else 1 for term in terms])


def mentions(values: pd.Series, subject: str) -> list[Aspect]:
    """For the commonest words that are not mere grammar, whether each text has them."""
    finder = counter(
        ngram_range=(1, 1), min_df=FEWEST_ROWS, max_features=_MOST_MENTIONED, stop_words="english"
    )
    try:
        present = finder.fit_transform(texts(values)).tocsc()
    except ValueError:  # no word recurs
        return []
    aspects: list[Aspect] = []
    for at, word in enumerate(finder.get_feature_names_out()):
        pattern = rf"\b{word}\b" if len(word) > 1 else word
        test = f"{subject}.str.contains({pattern!r}, case=False, na=False)"
        bins = present[:, at].toarray()[:, 0].astype(np.int8)
        aspects.append(Flag(bins, test, f"mentions {word}", f"does not mention {word}"))
    return aspects


def _weighted(present: Any, rarity: np.ndarray) -> Any:
    """TF-IDF."""
    from sklearn.preprocessing import normalize

    return normalize(present.multiply(rarity).tocsr())


def of_text(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    from scipy.special import ndtri
    from sklearn.linear_model import ridge_regression

    finder = counter(min_df=FEWEST_ROWS, max_df=0.95, max_features=_MOST_TERMS)
    try:
        present = finder.fit_transform(texts(values))
    except ValueError:  # no word is in some rows but not in all
        return None
    counts, terms = np.ravel(present.sum(axis=0)), finder.get_feature_names_out()
    rarity = (1 + np.log(len(values) / counts)) * _pair_weights(terms)
    weighted, targets = _weighted(present, rarity.astype(np.float32)), supervision.targets

    def fit(training: np.ndarray, penalty: float) -> np.ndarray:
        """As in NB-SVM, a term that goes with the target on its own is penalised less."""
        wanted, own = targets[training].astype(np.float32), present[training]
        rows = np.ravel(own.sum(axis=0)) + _PRIOR_ROWS
        effects = np.abs(own.T @ wanted).max(axis=1) / rows / (wanted.std() + 1e-20) + _LEAST_EFFECT
        gains = np.sqrt(effects / np.average(effects, weights=rows), dtype=np.float32)
        scaled = weighted[training].multiply(gains).tocsr()
        found = ridge_regression(scaled, wanted, penalty, solver="lsqr", tol=1e-3)
        return gains[:, None] * found.reshape(targets.shape[1], -1).T

    def miss(penalty: float) -> float:
        """At the score's best scale, which the network will find."""
        held_out = supervision.fold % 3 == 0
        if not (supervision.known & ~held_out).any():
            return 0.0
        found = weighted[held_out & supervision.known] @ fit(supervision.known & ~held_out, penalty)
        return -float(
            np.vdot(found, targets[held_out & supervision.known]) / (np.linalg.norm(found) or 1)
        )

    penalty = min(_PENALTIES, key=miss)
    scores = supervision.cross_fit(
        lambda training, held_out: weighted[held_out] @ fit(training, penalty)
    )
    # A term is telling if chance would hardly give its rows such targets, among all these terms.
    shares = counts / len(values)
    spread = np.sqrt(np.outer(counts * (1 - shares), targets.var(axis=0)) + 1e-300)
    surprise = np.abs(present.T @ targets / spread).max(axis=1) * (counts >= 0.01 * len(values))
    order = np.argsort(-surprise * _pair_weights(terms))[:_MOST_TELLING]
    telling = order[surprise[order] > -ndtri(0.005 / spread.size)].tolist()
    words = Words(
        name, tuple(terms), rarity.astype(np.float32), fit(supervision.known, penalty), telling
    )
    return Derivation(words, np.hstack([scores, present[:, telling].toarray()]))
