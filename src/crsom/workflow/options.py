"""The options of a mapping job. `map_table` describes each option."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from crsom.data.weighting import KEYWORDS
from crsom.errors import InputError, listing
from crsom.runtime.settings import check_choice, check_number
from crsom.tables.names import Names
from crsom.tasks import TARGETS

#: The options that go to the estimator. Only a classifier has the second set.
SETTINGS = ["grid", "topology", "wrap", "epochs", "clusters"]
SETTINGS += ["class_weight", "compactness", "positive", "threshold"]
#: The options that go to the reader.
READING = ["sep", "decimal", "header_row", "sheet", "encoding", "day_first", "transpose"]
#: The options that name a column of weights, each with its keyword in `fit` and `explore`.
WEIGHTS = dict(zip(["weight", "count", "exposure", "duration"], KEYWORDS, strict=True))


@dataclass(frozen=True)
class Options:
    """The options that the job uses itself."""

    target: str | None = None
    task: str | None = None
    unlabelled: Any = None
    id: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    #: By column or, from the command line, as a list of COLUMN=KIND.
    kinds: Any = None
    #: 1 or -1 by column. Once they are resolved, it has the `rising` and `falling` columns too.
    monotone: Any = None
    rising: Sequence[str] = ()
    falling: Sequence[str] = ()
    holdout: float | None = None
    test: Any = None
    group: str | None = None
    order: str | None = None
    weight: str | None = None
    count: str | None = None
    exposure: str | None = None
    duration: str | None = None
    audit: Sequence[str] = ()
    vary: Sequence[str] = ()
    model: str = "default"
    seed: int = 0
    title: str | None = None
    image_shape: Any = None
    out: Any = None
    save: Any = None
    no_rows: bool = False

    def __post_init__(self) -> None:
        check_choice("task", self.task, None, *TARGETS)
        check_number("seed", self.seed, whole=True)
        check_number("holdout", self.holdout or 0, 0, 0.999)
        if self.test is not None and (self.holdout is not None or self.order):
            raise InputError("--test gives the held-out rows, so leave out --holdout and --order.")
        if self.target is None and (self.task or self.unlabelled is not None):
            raise InputError("--task and --unlabelled describe the target, so they need --target.")
        if self.target is None and (given := [*self.weights, *["audit"] * bool(self.audit)]):
            raise InputError(f"--{given[0]} needs --target.")
        if (self.exposure or self.duration) and self.task == "classification":
            raise InputError(
                "With --exposure or --duration the model predicts a rate, not classes."
            )

    @property
    def weights(self) -> dict[str, str]:
        """The column of each option in `WEIGHTS` that was given."""
        return {key: getattr(self, key) for key in WEIGHTS if getattr(self, key) is not None}

    def resolved(self, names: Names, row_names: str | None) -> Self:
        """Return these options with each column's name spelled as it is in the table."""
        drop, keep = find_all(names, self.drop), find_all(names, self.keep)
        roles = self.target, self.id, self.group, self.order
        target, id, group, order = (x if x is None else names.find(str(x)) for x in roles)
        weights: dict[str, Any] = {key: names.find(str(x)) for key, x in self.weights.items()}
        audit, vary = find_all(names, self.audit), find_all(names, self.vary)
        if target and target in (id, group, order, *drop, *weights.values(), *audit):
            raise InputError(f"{target!r} is the target, so it can have no other part.")
        if both := {id, group, *keep, *weights.values(), *audit} & set(drop):
            raise InputError(f"{listing(both)} cannot be both used and dropped.")
        if not id and row_names not in (target, *drop):
            id = row_names
        kinds = _find_kinds(names, self.kinds or {})
        task = "regression" if self.exposure else self.task
        if kinds.get(target) == "number":  # That means regression on every value as it is written.
            task, keep = task or "regression", [*keep, str(target)]
        elif target in kinds:
            task = task or "classification"
        rising, falling = find_all(names, self.rising), find_all(names, self.falling)
        if twice := {*rising} & {*falling}:
            raise InputError(f"{listing(twice)} cannot be both rising and falling.")
        monotone = {names.find(str(name)): sign for name, sign in (self.monotone or {}).items()}
        monotone |= dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
        resolved = replace(
            self, target=target, id=id, group=group, order=order, audit=audit, vary=vary, **weights
        )
        return replace(resolved, drop=drop, keep=keep, kinds=kinds, task=task, monotone=monotone)

    @property
    def unread(self) -> list[str]:
        """The dropped columns. That of `order` is still read, and only hidden from the model."""
        return [name for name in self.drop if name != self.order]

    @property
    def all_kinds(self) -> dict[str, str]:
        """The declared kinds, and those that follow from the roles."""
        kinds = {
            name: "id" for name in (self.id, self.group) if name not in (*self.keep, self.order)
        }
        kinds |= dict.fromkeys(self.weights.values(), "number")
        kinds[self.target] = "number" if self.task == "regression" else "label"
        return {name: kind for name, kind in (kinds | self.kinds).items() if name}


def _find_kinds(names: Names, option: Any) -> dict[Any, str]:
    """Find the columns whose kinds are declared, in a mapping or in a list of COLUMN=KIND."""
    if not isinstance(option, Mapping):
        entries = [option] if isinstance(option, str) else option
        if "" in (option := dict(str(entry).rpartition("=")[::2] for entry in entries)):
            raise InputError(f"--kind takes COLUMN=KIND, such as zip=category, not {option['']!r}.")
    return {names.find(str(name)): kind for name, kind in option.items()}


def find_all(names: Names, option: Sequence[str]) -> list[str]:
    """Find the columns in an option that may be repeated, or may list several between commas."""
    entries = map(str, [option] if isinstance(option, str) else option)
    parts = ([entry] if names.match(entry) else entry.split(",") for entry in entries)
    return [names.find(name) for part in parts for name in part]


def parse_shape(option: str, value: Any) -> Any:
    """Parse text such as "12x16", in which one number means a square. Other values pass through."""
    if not isinstance(value, str) or value == "auto":
        return value
    if not re.fullmatch(r"[1-9]\d{0,8}(?: ?[xX×,] ?[1-9]\d{0,8}){0,2}", value):
        raise InputError(f"{option} takes sizes such as 12x16, not {value!r}.")
    sides = tuple(map(int, re.findall(r"\d+", value)))
    return sides * 2 if len(sides) == 1 else sides
