"""How words are spelled in cells and names, and which spellings are the same word."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from math import nan
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

#: The spellings of a missing label. They are few, because "NA" may be a class.
BLANK = frozenset({"", "?"})
#: The spellings of a missing category.
NOT_AVAILABLE = BLANK | {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
#: The spellings of a missing number or date. The extra ones could be real categories.
NO_VALUE = NOT_AVAILABLE | {"None", "na", "NaT", "-", "--", "–", "—", "."}
#: What a spreadsheet shows for a formula that failed. Such a cell is blanked, with a warning.
ERRORS = {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}

#: A folded genotype, such as AA, Aa or A/a, in which letter case carries the meaning.
GENOTYPE = re.compile(r"(?:([a-z])\1/?)+|([a-z])/\2")
# A word in a column's name, which may be in camel case.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Levels that are the initials of yes/no, true/false or male/female, in which case means nothing.
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
# A single letter's rarer case is taken for a typo if it has less than this share of the cells.
_TYPO_SHARE = 0.2
# The places of a lone cell. They are shared, and so are read-only.
_FIRST, _EMPTY = np.broadcast_to([[0], [-1]], (2, 1))


def tidy(cell: str) -> str:
    """Strip outer spaces, and normalise accents (NFC), non-breaking spaces and byte order marks."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\ufeff", "")
    return cell.rstrip("\0").strip()


def fold(name: object) -> str:
    """Make a key for loose matching, which ignores case, spacing, underscores and a final stop."""
    plain = unicodedata.normalize("NFKC", tidy(str(name))).casefold()
    return " ".join(plain.replace("_", " ").removesuffix(".").split())


def usual_spellings(words: Iterable[str]) -> list[str]:
    """List the `words`, and the likeliest of their other spellings that `fold` to the same key.

    This is for an ONNX graph, which can only look up exact spellings.
    """
    forms = set(words)
    forms |= {new for word in forms for new in (word.replace("_", " "), word.replace(" ", "_"))}
    forms |= {new for word in forms for new in (word.removesuffix("."), f"{word}.")}
    cases = str.lower, str.upper, str.title, str.capitalize
    forms |= {case(word) for word in forms for case in cases}
    return sorted(forms | {unicodedata.normalize("NFD", word) for word in forms})


def words_of(name: str) -> str:
    """Split a column's name into lower-case words: "birth date" for BirthDate or birth_date."""
    return " ".join(_WORD.findall(name)).lower()


def _spell(value: Any) -> str:
    """Write a value as text. 3.0 becomes "3", since a gap turns whole numbers into floats."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def spellings_of(values: list[Any]) -> list[str]:
    """Write each value as tidy text."""
    text = [value if isinstance(value, str) else _spell(value) for value in values]
    plain = (joined := "".join(text)).isascii() and "\0" not in joined
    return list(map(str.strip if plain else tidy, text))


class Spellings(NamedTuple):
    """Factorised cells. Two cells that differ only before tidying give the same word twice."""

    #: (n,): each cell's position among the `words`, or -1 if it is empty.
    places: np.ndarray
    words: list[str]

    @classmethod
    def of_cell(cls, cell: Any) -> Self:
        return cls(_EMPTY, []) if pd.isna(cell) is True else cls(_FIRST, [tidy(_spell(cell))])


def distinct(cells: pd.Series | Spellings) -> Spellings:
    """Factorise the cells by their tidy spellings, unless that has been done."""
    if isinstance(cells, Spellings):
        return cells
    try:
        places, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # The cells are lists, or otherwise unhashable.
        places, values = pd.factorize(cells.astype(object).map(str, na_action="ignore"))
    return Spellings(places, spellings_of(values.tolist()))


def map_distinct(cells: pd.Series, function: Callable[[str], Any], if_empty: Any) -> np.ndarray:
    """(n,): `function` of each cell's tidy spelling, which is called once for each spelling."""
    places, spellings = distinct(cells)
    return np.array([*map(function, spellings), if_empty])[places]


def flag_unknown(cells: pd.Series, is_known: Callable[[str], Any]) -> np.ndarray:
    """(n,): 0 for a cell whose spelling is known, NaN for a gap, and 1 for any other."""
    return map_distinct(cells, lambda w: 0 if is_known(w) else nan if w in NO_VALUE else 1, nan)


def as_text(cells: pd.Series) -> pd.Series:
    """Convert cells to their tidy spellings. Empty cells stay missing."""
    places, spellings = distinct(cells)
    return pd.Series(spellings, dtype=str).reindex(places).set_axis(cells.index)


def by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    """Group the names by their folded key, keeping their order."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(fold(name), []).append(name)
    return groups


def misspellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each word that differs only in case or spacing from a commoner one to that one.

    Case is kept where it carries the meaning: in genotypes (AA, Aa, aa), and in single letters
    that are common in both cases (a, A) or would otherwise be the only level.
    """
    groups = by_fold(sorted(counts, key=lambda name: (-counts[name], name.isupper(), name)))
    letters = [group for key, group in groups.items() if len(key) == 1 and len(group) > 1]
    rarer = sum(counts[word] for group in letters for word in group[1:])
    total = sum(counts[word] for group in letters for word in group)
    keep_case = len(groups) == 1 or (rarer >= _TYPO_SHARE * total and set(groups) not in _INITIALS)
    return {
        word: group[0]
        for key, group in groups.items()
        for word in group[1:]
        if not GENOTYPE.fullmatch(key) and not (keep_case and len(key) == 1)
    }
