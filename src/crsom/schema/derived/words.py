"""Features of free text: a ridge regression's score on TF-IDF, and indicators of keywords.

A **term** is a word or a pair of consecutive words. The **keywords** are the few terms that are
most strongly associated with the target.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.derived.base import Derivation, Derived, Supervision

#: A term is kept only if at least this many rows have it, so that it identifies none of them.
FEWEST_ROWS = 5
# A word has two letters or more, but each Chinese or Japanese character is one.
_LETTERS = r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]{2,}"
#: A lone digit is a word too, so that "1 stars" differs from "5 stars".
WORD = _LETTERS + r"|\d"
# The most terms in the vocabulary, and the most keywords.
_MOST_TERMS, _MOST_KEYWORDS = 50_000, 12
# The ridge penalty. Searching from 0.3 to 10 on validation rows did no better.
_PENALTY = 3.0
# A term is not given as a reason if its weight is under this share of the strongest keyword's.
_FAINT = 0.2
# A term's marginal effect is shrunk as if this many more rows had it, and then this many of the
# target's standard deviations are added, so that no term is penalised out of the model.
_PRIOR_ROWS, _LEAST_EFFECT = 3, 0.1


def counter(**settings: Any) -> Any:
    """Make a vectoriser that marks which terms each text has."""
    from sklearn.feature_extraction.text import CountVectorizer

    settings = {"ngram_range": (1, 2), "token_pattern": WORD} | settings
    return CountVectorizer(binary=True, dtype=np.float32, **settings)


def vocabulary(values: pd.Series, **settings: Any) -> tuple[tuple[str, ...], Any, Any] | None:
    """Learn the terms, and return them with the matrix of which texts have each, and their IDF.

    The result is None if every term is too rare, or is in nearly all the rows.
    """
    vectoriser = counter(min_df=FEWEST_ROWS, max_df=0.95, **settings)
    try:
        present = vectoriser.fit_transform(texts(values))
    except ValueError:
        return None
    counts, terms = np.ravel(present.sum(axis=0)), tuple(vectoriser.get_feature_names_out())
    idf = (1 + np.log(len(values) / counts)) * _pair_weights(terms)
    return terms, present, idf.astype(np.float32)


def texts(values: pd.Series) -> list[str]:
    """List the texts, with "" for a gap."""
    return values.astype(object).where(values.notna(), "").tolist()


@record("terms rarity=idf coefficients telling=keywords reads_digits")
class Words(Derived):
    """A score for each target, followed by an indicator for each keyword."""

    kind = "words"
    terms: tuple[str, ...]
    #: (terms,): inverse document frequencies.
    idf: np.ndarray
    #: (terms, targets)
    coefficients: np.ndarray
    #: The keywords' positions among the terms.
    keywords: list[int]
    #: Whether a lone digit is a word.
    reads_digits: bool = True

    @property
    def width(self) -> int:
        return self.coefficients.shape[1] + len(self.keywords)

    @cached_property
    def _counter(self) -> Any:
        return counter(vocabulary=self.terms, token_pattern=WORD if self.reads_digits else _LETTERS)

    def present(self, values: pd.Series) -> Any:
        """(n, terms): a sparse matrix that is 1 where a text has a term."""
        return self._counter.transform(texts(values))

    def numbers(self, values: pd.Series) -> np.ndarray:
        present = self.present(values)
        scores = tf_idf(present, self.idf) @ self.coefficients
        return np.hstack([scores, present[:, self.keywords].toarray()], dtype=np.float64)

    def reasons(self, values: pd.Series, directions: np.ndarray) -> list[str] | None:
        """Name the term that contributed most, by its presence or, for a keyword, its absence."""
        weights, present = self.idf * self.coefficients[:, 0], self.present(values)
        up = down = directions[:, None]
        if self.coefficients.shape[1] > 1:  # With several targets, either direction counts.
            weights = self.idf * np.abs(self.coefficients).max(axis=1)
            up, down = np.ones_like(up), -np.ones_like(up)
        keywords = self.keywords
        weights *= np.abs(weights) >= _FAINT * np.abs(weights[keywords]).max(initial=0)
        # A term contributes its weight times (present − the share of training rows that had it).
        shares = np.exp(1 - self.idf / _pair_weights(self.terms))
        if_present = present.multiply(weights * (1 - shares)).multiply(up).tocsr()
        if_absent = (present[:, keywords].toarray() - 1) * (weights * shares)[keywords] * down
        largest = np.ravel(if_present.max(axis=1).toarray())
        terms, reasons = np.ravel(if_present.argmax(axis=1)), []
        for contribution, term, absences in zip(largest, terms, if_absent, strict=True):
            words = f"mentions {self.terms[term]}" if contribution > 0 else "has no telling word"
            if absences.max(initial=0) > max(contribution, 0):
                words = f"does not mention {self.terms[keywords[absences.argmax()]]}"
            reasons.append(f"{self.column} {words}")
        return reasons


def _pair_weights(terms: Iterable[str]) -> np.ndarray:
    """Weight a pair of words less than a single word, since it mostly repeats its words."""
    return np.array([0.8 if " " in term else 1 for term in terms])


def tf_idf(present: Any, idf: np.ndarray) -> Any:
    """Weight the terms that are present by `idf`, and scale each row to unit length."""
    from sklearn.preprocessing import normalize

    return normalize(present.multiply(idf).tocsr())


def of_text(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    """Learn a text column's vocabulary, its ridge regression and its keywords."""
    from sklearn.linear_model import ridge_regression

    if not (learned := vocabulary(values, max_features=_MOST_TERMS)):
        return None
    terms, present, idf = learned
    weighted, targets, known = tf_idf(present, idf), supervision.targets, supervision.known

    def fit(training: np.ndarray) -> np.ndarray:
        """Fit the coefficients. As in NB-SVM, a term with a marginal effect is penalised less."""
        y, has_term = targets[training].astype(np.float32), present[training]
        weights = supervision.weights[training].astype(np.float32)
        rows, spread = has_term.T @ weights + _PRIOR_ROWS, _spread(y, weights).mean() + 1e-20
        sums = has_term.T @ (y * weights[:, None])
        effects = np.abs(sums).max(axis=1) / rows / spread + _LEAST_EFFECT
        gains = np.sqrt(effects / np.average(effects, weights=rows), dtype=np.float32)
        scaled = weighted[training].multiply(gains).tocsr()
        coefficients = ridge_regression(
            scaled, y, _PENALTY, sample_weight=weights, solver="lsqr", tol=1e-3
        )
        return gains[:, None] * coefficients.reshape(targets.shape[1], -1).T

    scores = supervision.cross_fit(lambda training, test: weighted[test] @ fit(training))
    keywords = _keywords(present, terms, targets, supervision.weights)
    words = Words(name, terms, idf, fit(known), keywords)
    return Derivation(words, np.hstack([scores, present[:, keywords].toarray()]))


def _spread(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each centred target's weighted standard deviation."""
    return np.sqrt(weights @ targets**2 / weights.sum())


def _keywords(
    present: Any, terms: Iterable[str], targets: np.ndarray, weights: np.ndarray
) -> list[int]:
    """Find the terms whose rows have the most unusual targets, among those in 1% of the rows.

    Each must pass a two-sided z-test at the 1% level, with a Bonferroni correction.
    """
    from scipy.special import ndtri

    shares = np.minimum(present.T @ weights / weights.sum(), 1)
    errors = np.outer(np.sqrt(weights.sum() * shares * (1 - shares)), _spread(targets, weights))
    sums = present.T @ (targets * weights[:, None])
    z = np.abs(sums / (errors + 1e-150)).max(axis=1) * (shares >= 0.01)
    order = np.argsort(-z * _pair_weights(terms))[:_MOST_KEYWORDS]
    return order[z[order] > -ndtri(0.005 / errors.size)].tolist()
