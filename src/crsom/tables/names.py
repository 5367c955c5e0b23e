"""Names of columns and sheets, and finding the one that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

from crsom.errors import InputError
from crsom.schema.spelling import by_fold, fold, tidy

ROW_NAMES = "row_name"
"""The name given to a first column that has none, as R and pandas write their row names."""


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
        return by_fold(self)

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
