"""The largest problems that crsom takes on. Anything larger is refused before work starts."""

from crsom.core.errors import InputError

LIMITS = {"columns": 100_000, "classes": 1_000, "units": 10_000, "categories": 50_000}


def within_limit(what: str, count: int, owner: str, advice: str) -> None:
    """Raise unless `count` is within the limit on `what`."""
    if count > LIMITS[what]:
        raise InputError(f"{owner} has {count:,} {what}; the limit is {LIMITS[what]:,}. {advice}")
