"""Some rows, as conditions read them: column by column, in the user's own values."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.clusters.aspects import Aspect, aspects_of
from crsom.data.rows import Rows
from crsom.schema import Column, Notes, Schema
from crsom.schema.kinds.checklist import Checklist
from crsom.schema.spelling import distinct


class RuleTable:
    """Parsed tables with one schema, read as one. A column is read when it is first asked for."""

    def __init__(self, schema: Schema, tables: Sequence[Rows]) -> None:
        self.schema, self._tables = schema, tables
        self.values, self.numbers = cache(self._values), cache(self._numbers)
        self.contains, self._folded = cache(self._contains), cache(self._fold)
        self.levels = cache(self._levels)

    def __len__(self) -> int:
        return sum(map(len, self._tables))

    def subset(self, index: np.ndarray) -> Self:
        """The rows at these sorted positions."""
        parts = []
        for rows in self._tables:
            parts.append(rows.subset(index[index < len(rows)]))
            index = index[index >= len(rows)] - len(rows)
        return type(self)(self.schema, parts)

    def column(self, name: str) -> Column:
        return self.schema.columns[self.schema.names.index(name)]

    def aspect(self, name: str, key: str) -> Aspect:
        return aspects_of(self.column(name))[key]

    def _place(self, rows: Rows, name: str) -> int:
        return self.schema.find(rows.names, self.schema.names)[self.schema.names.index(name)]

    def _values(self, name: str) -> pd.Series:
        parts = [x.column(self._place(x, name), np.arange(len(x))) for x in self._tables]
        return parts[0] if len(parts) == 1 else pd.concat(parts)

    def _numbers(self, name: str, key: str) -> np.ndarray:
        """One aspect of a column, with NaN for a gap."""
        numbers = self.column(name).monitored_values(self.values(name))
        with np.errstate(invalid="ignore"):
            return self.aspect(name, key).read(numbers)

    def _levels(self, name: str, key: str | None) -> tuple[np.ndarray, list[Any]]:
        """Each row's place among the levels of a category or an aspect. The last level is a gap."""
        if key is None:
            codes, levels = distinct(self.values(name))
            return codes, [*levels, None]
        codes, numbers = pd.factorize(self.numbers(name, key), sort=True)
        return codes, [*numbers.tolist(), None]

    def pattern(self, name: str, term: str) -> str:
        """A regular expression that finds a term in a text, or an option in a checklist."""
        if isinstance(column := self.column(name), Checklist):
            between = re.escape(column.separator)
            return rf"(?:^|{between})\s*{re.escape(term)}\s*(?:$|{between})"
        # Chinese and Japanese have no spaces, and each character is a term of its own.
        edge = r"\b" * (len(term.split()[0]) > 1)
        return edge + r"\W*".join(map(re.escape, term.split())) + edge

    def _fold(self, name: str) -> list[str]:
        return [x.lower() if isinstance(x, str) else "" for x in self.values(name).tolist()]

    def _contains(self, name: str, term: str) -> np.ndarray:
        """(n,): which rows have a term. A search for its first word quickly rules most out."""
        if isinstance(column := self.column(name), Checklist):
            rows, options = column.indicators(self.values(name))
            return np.isin(np.arange(len(self)), rows[options == column.options.index(term)])
        word, search = term.split()[0], re.compile(self.pattern(name, term)).search
        return np.array([word in text and bool(search(text)) for text in self._folded(name)], bool)

    def spellings(self, name: str) -> pd.Series:
        """A category's parsed values, indexed by the different cells that the user's table has."""
        column, cells = self.column(name), []
        for rows in self._tables:
            table = rows.table if rows.source is None else rows.source
            cells.append(pd.Series(table.iloc[:, self._place(rows, name)].dropna().unique()))
        parsed = pd.concat([column.parse(part, Notes()).astype(object) for part in cells])
        parsed.index = pd.Index([cell for part in cells for cell in part.tolist()], dtype=object)
        return parsed[~parsed.index.duplicated()]
