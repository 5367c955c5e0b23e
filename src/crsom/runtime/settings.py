"""Checks on an estimator's settings, made when it is fitted."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from crsom.errors import InputError


def check_choice(name: str, value: Any, *choices: Any) -> None:
    """Raise unless `value` is one of `choices`."""
    if not any(value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    whole: bool = False,
    auto: bool = False,
) -> None:
    """Raise unless `value` is a finite number in [low, high], or "auto" where that is allowed."""
    if auto and isinstance(value, str) and value == "auto":
        return
    number = float(value) if isinstance(value, Integral if whole else Real) else math.nan
    if math.isfinite(number) and low <= number <= high:
        return
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    noun, or_auto = "whole number" if whole else "number", ' or "auto"' if auto else ""
    raise InputError(f"{name} must be a {noun} {span}{or_auto}, not {value!r}.")


def generator(random_state: Any) -> np.random.Generator:
    """Make a generator from a `random_state` setting. NumPy's global one is never used."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state cannot be {random_state!r}: {error}.") from None
