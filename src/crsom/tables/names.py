"""Names of columns and sheets, and finding the one that a user means."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

from crsom.errors import InputError
from crsom.schema.spelling import by_fold, fold, tidy

#: The name for a first column that has none, which is how R and pandas write their row names.
ROW_NAMES = "row_name"


def unique_names(header: Sequence[str]) -> list[str]:
    """Name each column: a blank is named for its position, and repeats become x, x.1, x.2."""
    written = [" ".join(tidy(cell).split()) for cell in header]
    taken = set(written)
    names: dict[str, None] = {}  # This is an ordered set.
    for position, cell in enumerate(written):
        name = stem = cell or (str(position + 1) if position else ROW_NAMES)
        repeat = 0
        # A made-up name must also avoid those that later columns have.
        while name in names or (name != cell and name in taken):
            repeat += 1
            name = f"{stem}.{repeat}"
        names[name] = None
    return list(names)


class Names(list[str]):
    """Columns or sheets, to be looked up whatever a name's letter case and stray spaces."""

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return by_fold(self)

    def match(self, name: str) -> str | None:
        """Return the name that a user means, or None. Among look-alikes, it must be exact."""
        similar = self._spellings.get(fold(name), [])
        return next((each for each in similar if len(similar) == 1 or each == name.strip()), None)

    def choose(self, sheet: str | int | None, noun: str) -> str:
        """Return the sheet or table with this name or position, or else the only one."""
        wanted = "1" if sheet is None and len(self) == 1 else str(sheet or "")
        if name := self.match(wanted) or {str(at): x for at, x in enumerate(self, 1)}.get(wanted):
            return name
        problem = f"{len(self)} {noun}s" if sheet is None else f"no {noun} {sheet!r}"
        raise InputError(f"It has {problem}. Give --sheet, with one of {self}.")

    def find(self, name: str) -> str:
        """Do as `match`, but raise an `InputError` that suggests the nearest names if it fails."""
        if matched := self.match(name):
            return matched
        hint = f"The columns are {', '.join(map(repr, self[:20]))}{', …' * (len(self) > 20)}."
        if nearest := get_close_matches(fold(name), self._spellings, n=1):
            hint = f"Did you mean {' or '.join(map(repr, self._spellings[nearest[0]]))}?"
        raise InputError(f"There is no column {name!r}. {hint}")

    def find_all(self, option: Sequence[str]) -> list[str]:
        """Find the names in an option that may be repeated, or may list several between commas."""
        entries = map(str, [option] if isinstance(option, str) else option)
        parts = ([entry] if self.match(entry) else entry.split(",") for entry in entries)
        return [self.find(name) for part in parts for name in part]
