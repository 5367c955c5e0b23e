"""What each of a user's columns holds, and its cells as numbers or category codes."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.core.errors import DataWarning, InputError
from crsom.core.limits import within_limit
from crsom.core.rows import Block, Rows

_TEXT_SAMPLE = 200_000
#: A column gives one feature to each of its commonest categories; the rest count as unseen.
KEPT_CATEGORIES = 1_000
_FEW_CATEGORIES = 20
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")


def listing(names: Collection[Any], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = ", ".join(map(repr, list(names)[:most]))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _spelling(value: Any) -> str:
    """A category's name. 3 and 3.0 are one, as an empty cell turns whole numbers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return str(value).strip()


def _loose(spelling: str) -> str:
    """Without letter case, and with booleans as the numbers that they so often become."""
    return {"true": "1", "false": "0"}.get(spelling.casefold(), spelling.casefold())


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place (-1 if missing) in the list of the column's spellings."""
    try:
        places, values = pd.factorize(column)
    except TypeError:  # lists, dictionaries and other unhashable cells
        places, values = pd.factorize(column.map(str, na_action="ignore"))
    return places, [_spelling(value) for value in values.tolist()]


def _read_kind(column: pd.Series, name: str) -> tuple[str, list[str]]:
    """A column's kind and categories, or else the reason for leaving it out."""
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}.")
    holds = infer_dtype(column)
    if holds.startswith(("date", "period")):
        return "date", []
    if holds.startswith(("integer", "floating", "decimal", "mixed-integer-float", "timedelta")):
        return "number", []
    places, spellings = _distinct(column)
    counts = pd.Series(np.bincount(places + 1, minlength=len(spellings) + 1)[1:], spellings)
    counts = counts.groupby(level=0).sum().drop("", errors="ignore")
    if len(counts) < 2 and counts.sum() in (0, len(column)):
        return "constant", []
    if holds != "categorical" and len(counts) > 2:
        numeric = pd.to_numeric(counts.index, errors="coerce").notna()
        # Numbers with a few dirty cells, or many cells of one mark such as "?".
        nearly_all = counts[numeric].sum() >= 0.9 * counts.sum() or numeric.mean() >= 0.9
        if nearly_all and not counts.index.str.match(r"0\d").any():
            return "number", []
    many = len(counts) > _FEW_CATEGORIES
    if many and holds != "categorical" and counts.index.str.match(r"\d{4}-\d\d-\d\d($|[ T])").all():
        return "date", []
    mostly_rare = counts[counts < 3].sum() > counts.sum() / 2
    if (many and mostly_rare) or len(counts) == len(column) > 4:
        return "identifier or free text", []
    within_limit("categories", len(counts), f"Column {name!r}", "Drop it or merge categories.")
    kept = counts[counts > many].nlargest(KEPT_CATEGORIES)
    return "category", sorted(kept.index)


def precision(dtypes: Collection[Any]) -> type:
    """float32 if it holds every column exactly, else float64."""
    small = all(isinstance(d, np.dtype) and np.can_cast(d, np.float32) for d in dtypes)
    return np.float32 if small else np.float64


@dataclass(frozen=True)
class Columns:
    """The user's columns as they were in training."""

    names: list[str]
    #: False if the names are ours ("x0", "x1", …), and columns are matched by position.
    named: bool
    #: "number", "date", "category", or the reason why the column is left out.
    kinds: list[str]
    categories: dict[str, list[str]]

    @classmethod
    def learn(cls, rows: Rows) -> "Columns":
        named = rows.names is not None
        names = [str(n) for n in rows.table] if named else [f"x{i}" for i in range(rows.width)]
        kinds, categories = ["number"] * rows.width, {}
        if isinstance(rows.table, pd.DataFrame):
            others = [i for i, dtype in enumerate(rows.table.dtypes) if dtype.kind not in "iuf"]
            sample = Rows(rows.table.iloc[:, others], index=rows.index).sample(_TEXT_SAMPLE)
            for position, (_, column) in zip(others, pd.DataFrame(sample).items(), strict=True):
                kinds[position], found = _read_kind(column, names[position])
                if found:
                    categories[names[position]] = found
        return cls(names, named, kinds, categories)

    @cached_property
    def order(self) -> list[int]:
        """The positions of the columns in `values`: single numbers first, then the categories."""
        used = [i for i, kind in enumerate(self.kinds) if kind in ("number", "date", "category")]
        return sorted(used, key=lambda i: len(self.categories.get(self.names[i], ())) > 2)

    @cached_property
    def levels(self) -> np.ndarray:
        """For each column of `values`, how many categories it has; 0 for numbers."""
        return np.array([len(self.categories.get(self.names[i], ())) for i in self.order], int)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(kind == "number" for kind in self.kinds)

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        """Codes by exact spelling and, for spellings not seen in training, by a loose one."""
        return {
            name: {_loose(category): code for code, category in enumerate(categories)}
            | {category: code for code, category in enumerate(categories)}
            for name, categories in self.categories.items()
        }

    def values(self, block: Block, names: pd.Index | None, spare: Collection[int]) -> np.ndarray:
        """(rows, len(order)): numbers, dates in seconds, category codes; NaN if missing or unseen.

        `names` are the block's own. The columns at the positions `spare` have no effect on the
        model, so they need not be there.
        """
        if isinstance(block, np.ndarray) and self._all_numbers:
            return block.astype(precision([block.dtype]), copy=False)
        frame = block if isinstance(block, pd.DataFrame) else pd.DataFrame(block)
        found = self._find(names, spare)
        dtypes = frame.dtypes.tolist()
        plain = [
            slot
            for slot, (own, at) in enumerate(zip(self.order, found, strict=True))
            if at >= 0 and self.kinds[own] == "number" and dtypes[at].kind in "biuf"
        ]
        sources = [found[slot] for slot in plain]
        dated = "date" in self.kinds
        dtype = np.float64 if dated else precision({dtypes[at] for at in sources} or {float})
        numbers = frame if sources == list(range(len(dtypes))) else frame.take(sources, axis=1)
        if len(plain) == len(found):
            return numbers.to_numpy(dtype, na_value=np.nan)
        values: np.ndarray = np.full((len(frame), len(found)), np.nan, dtype)
        values[:, plain] = numbers.to_numpy(dtype, na_value=np.nan)
        for slot in sorted(set(range(len(found))) - set(plain)):
            if found[slot] >= 0 and self.order[slot] not in spare:
                values[:, slot] = self._convert(frame.iloc[:, found[slot]], self.order[slot])
        return values

    def _find(self, names: pd.Index | None, spare: Collection[int]) -> list[int]:
        """Where each column of `values` is among `names`; -1 for a spare one that is absent."""
        if names is None or not self.named:
            return self.order
        spelled = [str(name) for name in names.tolist()]
        places = {name: place for place, name in enumerate(spelled)}
        if len(places) < len(spelled):
            twice = {name for place, name in enumerate(spelled) if places[name] != place}
            raise InputError(f"More than one column is named {listing(sorted(twice))}.")
        found = [places.get(self.names[own], -1) for own in self.order]
        absent = [i for i, at in zip(self.order, found, strict=True) if at < 0 and i not in spare]
        if absent:
            lacking = listing([self.names[own] for own in absent])
            raise InputError(f"The table lacks columns that the model was trained on: {lacking}.")
        return found

    def _convert(self, column: pd.Series, position: int) -> np.ndarray:
        name, kind = self.names[position], self.kinds[position]
        if kind == "category":
            places, spellings = _distinct(column)
            codes = self._codes[name]
            known = [codes.get(text, codes.get(_loose(text), np.nan)) for text in spellings]
            if len(known) > 1 and np.isnan(known).all():
                unknown = f"Column {name!r} has none of the categories that it had in training"
                warnings.warn(f"{unknown}. Its cells count as missing.", DataWarning, stacklevel=2)
            return np.array([*known, np.nan])[places]
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        if infer_dtype(column).startswith("timedelta"):
            numbers = pd.to_timedelta(column).dt.total_seconds()
        elif kind == "date":
            dates = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
            numbers = (dates - _EPOCH).dt.total_seconds()
        else:
            numbers = pd.to_numeric(column.astype(object), errors="coerce")
        dirty = set(_distinct(column[numbers.isna().to_numpy()])[1]) - {""}
        if dirty:
            cells = listing(sorted(dirty), 3)
            problem = f"Column {name!r} holds {kind}s, but some of its cells read {cells}"
            if len(dirty) > 1 and numbers.isna().all():
                raise InputError(f"{problem}.")
            warnings.warn(f"{problem}. They count as missing.", DataWarning, stacklevel=2)
        return numbers.to_numpy(np.float64, na_value=np.nan)
