"""Names of columns and classes, and which spellings are the same name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property

from crsom.core.errors import InputError
from crsom.tables.cells import tidy

ROW_NAMES = "row_name"
"""The name given to a first column that has none, as R and pandas write their row names."""

GENOTYPE = re.compile(r"(?:([a-z])\1/?)+|([a-z])/\2")
INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
SLIP_SHARE = 0.2


def fold(name: object) -> str:
    """A name without its letter case, stray spaces, underscores or final full stop."""
    plain = unicodedata.normalize("NFKC", tidy(str(name))).casefold()
    return " ".join(plain.replace("_", " ").removesuffix(".").split())


def unique_names(header: Sequence[str]) -> list[str]:
    """Name each column: a blank is named for its position, and repeats become x, x.1, x.2."""
    given = [" ".join(tidy(cell).split()) for cell in header]
    taken = set(given)
    names: dict[str, None] = {}
    for position, own in enumerate(given):
        name = stem = own or (str(position + 1) if position else ROW_NAMES)
        repeat = 0
        while name in names or (name != own and name in taken):
            repeat += 1
            name = f"{stem}.{repeat}"
        names[name] = None
    return list(names)


class Names(list[str]):
    """Columns or sheets, to be looked up whatever a name's letter case and stray spaces."""

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        return index_by_fold(self)

    def match(self, name: str) -> str | None:
        """The one that a user means by `name`, or None."""
        alike = self._alike.get(fold(name), [])
        return next((own for own in alike if len(alike) == 1 or own == name.strip()), None)

    def find(self, name: str) -> str:
        """As `match`, but no match is an `InputError` that suggests the nearest names."""
        if found := self.match(name):
            return found
        nearest = get_close_matches(fold(name), self._alike, n=1)
        listed = ", ".join(map(repr, self[:20])) + ", …" * (len(self) > 20)
        hint = f"The columns are {listed}."
        if nearest:
            hint = f"Did you mean {' or '.join(map(repr, self._alike[nearest[0]]))}?"
        raise InputError(f"There is no column {name!r}. {hint}")


def index_by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    """The spellings of each name, in the order given."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(fold(name), []).append(name)
    return groups


def misspellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each label that differs only in case or spacing from a commoner one to that one.

    Case is kept where it carries the meaning: in genotypes (AA, Aa, aa), and in single letters
    that are common in both cases (a, A) or would otherwise be the only class.
    """
    groups = index_by_fold(sorted(counts, key=lambda name: (-counts[name], name.isupper(), name)))
    letters = [group for key, group in groups.items() if len(key) == 1 and len(group) > 1]
    rarer = sum(counts[label] for group in letters for label in group[1:])
    total = sum(counts[label] for group in letters for label in group)
    cased = len(groups) == 1 or (rarer >= SLIP_SHARE * total and set(groups) not in INITIALS)
    return {
        label: group[0]
        for key, group in groups.items()
        for label in group[1:]
        if not GENOTYPE.fullmatch(key) and not (cased and len(key) == 1)
    }
