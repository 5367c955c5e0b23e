"""Monotone constraints on columns, and the signs that they set on the columns' features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.schema import Column, Schema
from crsom.schema.derived.base import Derivation
from crsom.schema.derived.effects import Effects
from crsom.schema.kinds.category import Category

# The two levels of an unordered category, in lower case, that plainly have an order.
_FALSE_THEN_TRUE = "0 1", "false true", "no yes", "n y"


def read_constraints(setting: Any, schema: Schema) -> dict[str, int]:
    """Check `monotonic_cst`, and return the direction, 1 or -1, of each column that has one."""
    if setting is None:
        return {}
    if not isinstance(setting, Mapping):
        if np.shape(setting) != (len(schema.names),):
            raise InputError("monotonic_cst must be a dict by column, or a list of one for each.")
        setting = dict(zip(schema.names, setting, strict=True))
    by_position = {} if schema.named else dict(enumerate(schema.names))
    setting = {by_position.get(name, str(name)): value for name, value in setting.items()}
    if unknown := [name for name in setting if name not in schema.names]:
        raise InputError(
            f"A direction is set for {listing(unknown)}, which the model is not given."
        )
    if wrong := [name for name, direction in setting.items() if direction not in (-1, 0, 1)]:
        raise InputError(f"monotonic_cst must give 1, -1 or 0 for {listing(wrong)}.")
    return {name: int(direction) for name, direction in setting.items() if direction}


def in_order(column: Column, values: pd.Series) -> tuple[Column, Derivation | None]:
    """Return a constrained column, and any numbers derived from it, which keep its values' order.

    An ordered category is read as its level's rank, with an indicator of its lowest level alone.
    """
    if column.kind in ("number", "duration"):
        return column, None
    if isinstance(column, Category):
        is_boolean = " ".join(column.levels).lower() in _FALSE_THEN_TRUE
        if values.cat.ordered and len(column.levels) > 2:
            ranks = np.linspace(-1, 1, len(column.levels), dtype=np.float32)[:, None]
            return replace(column, indicated=(0,)), Derivation(
                Effects(column.name, column.levels, ranks)
            )
        if values.cat.ordered or is_boolean or len(column.levels) < 2:
            return column, None
    kind = "an unordered category" if column.kind == "category" else f"of the kind {column.kind}"
    raise InputError(
        f"The effect of {column.name!r} cannot be kept monotone, because it is {kind}. That needs "
        "numbers, durations, yes and no, or an ordered category."
    )
