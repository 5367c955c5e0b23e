"""Columns that are computed from others, such as a ratio, a total, a square or a logarithm.

A counterfactual that changed a loan and left its ratio to the price would describe no real row.
"""

from itertools import compress

import numpy as np

from crsom.runtime.records import record

# A formula may miss by this share of its column's standard deviation, which allows for rounding.
_TOLERANCE = 2e-3
# Formulas are sought among this many columns, and need this many complete rows for each term.
_MOST_COLUMNS, _ROWS_PER_TERM = 40, 3
# A column with fewer values than this has levels, which a formula could fit by chance.
_FEWEST_VALUES = 12

# A column's position, whether its logarithm is taken, and the resulting values.
_Term = tuple[int, bool, np.ndarray]


@record("column sources logged factors offset")
class Formula:
    """A column, or its logarithm, as a weighted sum of earlier columns and their logarithms."""

    #: Positions in the schema.
    column: int
    sources: list[int]
    #: Whether the logarithm is taken: of each source, and last of the column itself.
    logged: list[bool]
    factors: np.ndarray
    offset: float

    @np.errstate(all="ignore")
    def of(self, sources: np.ndarray) -> np.ndarray:
        """Compute the column from its sources' values (n, sources). It is NaN if it cannot be."""
        total = np.where(self.logged[:-1], np.log(sources), sources) @ self.factors + self.offset
        return np.exp(total) if self.logged[-1] else total


def find_formulas(numbers: dict[int, np.ndarray]) -> list[Formula]:
    """Find those of the columns, given by position, that earlier ones determine."""
    columns = [at for at, x in numbers.items() if np.isfinite(x).mean() > 0.9][:_MOST_COLUMNS]
    complete = np.logical_and.reduce([np.isfinite(numbers[at]) for at in columns])
    terms: list[_Term] = []
    basis, formulas = np.zeros((np.sum(complete), 0)), []
    for at in sorted(columns):
        values = numbers[at][complete]
        has_rows = len(values) >= _ROWS_PER_TERM * len(terms) + _FEWEST_VALUES
        if not (has_rows and 0 < np.ptp(values) < 1e100):
            continue
        forms = [(at, False, values), *([(at, True, np.log(values))] if values.min() > 0 else [])]
        standard = np.column_stack([(x - x.mean()) / x.std() for *_, x in forms])
        misses = (residuals := standard - basis @ (basis.T @ standard)).std(axis=0)
        if misses.min() >= _TOLERANCE:
            vectors, lengths, _ = np.linalg.svd(residuals, full_matrices=False)
            terms, basis = terms + forms, np.hstack([basis, vectors[:, lengths > 1e-6]])
        elif len(np.unique(values)) >= _FEWEST_VALUES:
            formulas.append(_fitted(forms[misses.argmin()], terms))
    return formulas


def _fitted(form: _Term, terms: list[_Term]) -> Formula:
    """Fit by least squares, and then again with only the terms that matter."""
    column, logged, values = form
    for is_final in False, True:
        design = np.column_stack([x for *_, x in terms])
        means, spreads = design.mean(axis=0), design.std(axis=0)
        factors = np.linalg.lstsq((design - means) / spreads, values - values.mean())[0]
        if not is_final:
            terms = list(compress(terms, abs(factors) > _TOLERANCE * values.std()))
    sources, logs, _ = zip(*terms, strict=True)
    offset = float(values.mean() - means @ (factors := factors / spreads))
    return Formula(column, list(sources), [*logs, logged], factors, offset)
