"""The options of a mapping job. `map_table` describes each option."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


@dataclass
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

    def resolve(self, names: Names, row_names: str | None) -> None:
        """Respell each column's name as it is in the table, and settle what follows from them."""
        for option in "target", "id", "group", "order", *WEIGHTS:
            if (name := getattr(self, option)) is not None:
                setattr(self, option, names.find(str(name)))
        for option in "drop", "keep", "audit", "vary", "rising", "falling":
            setattr(self, option, names.find_all(getattr(self, option)))
        target, roles = self.target, {self.id, self.group, *self.weights.values(), *self.audit}
        if target and target in (*roles, self.order, *self.drop):
            raise InputError(f"{target!r} is the target, so it can have no other part.")
        if both := {*roles, *self.keep} & {*self.drop}:
            raise InputError(f"{listing(both)} cannot be both used and dropped.")
        if twice := {*self.rising} & {*self.falling}:
            raise InputError(f"{listing(twice)} cannot be both rising and falling.")
        if not self.id and row_names not in (target, *self.drop):
            self.id = row_names
        self.kinds, self.monotone = (
            {names.find(str(name)): value for name, value in (by_column or {}).items()}
            for by_column in (_declared_kinds(self.kinds), self.monotone)
        )
        self.monotone |= dict.fromkeys(self.rising, 1) | dict.fromkeys(self.falling, -1)
        # A target that is declared a number means regression on every value as it is written.
        if is_number := self.kinds.get(target) == "number":
            self.keep = [*self.keep, str(target)]
        if not self.task and (self.exposure or target in self.kinds):
            self.task = "regression" if self.exposure or is_number else "classification"

    @property
    def unread(self) -> list[str]:
        """The dropped columns. That of `order` is still read, and only hidden from the model."""
        return [name for name in self.drop if name != self.order]

    @property
    def all_kinds(self) -> dict[str, str]:
        """The declared kinds, and those that follow from the roles."""
        kinds = dict.fromkeys({self.id, self.group} - {*self.keep, self.order}, "id")
        kinds |= dict.fromkeys(self.weights.values(), "number")
        kinds[self.target] = "number" if self.task == "regression" else "label"
        return {name: kind for name, kind in (kinds | self.kinds).items() if name}


def _declared_kinds(option: Any) -> Mapping[str, str] | None:
    """Return the kinds by column, which may be given as a list of COLUMN=KIND."""
    if isinstance(option, Mapping | None):
        return option
    entries = [option] if isinstance(option, str) else option
    if "" in (kinds := dict(str(entry).rpartition("=")[::2] for entry in entries)):
        raise InputError(f"--kind takes COLUMN=KIND, such as zip=category, not {kinds['']!r}.")
    return kinds


def parse_shape(option: str, value: Any) -> Any:
    """Parse text such as "12x16", in which one number means a square. Other values pass through."""
    if not isinstance(value, str) or value == "auto":
        return value
    if not re.fullmatch(r"[1-9]\d{0,8}(?: ?[xX×,] ?[1-9]\d{0,8}){0,2}", value):
        raise InputError(f"{option} takes sizes such as 12x16, not {value!r}.")
    sides = tuple(map(int, re.findall(r"\d+", value)))
    return sides * 2 if len(sides) == 1 else sides
