"""Records: frozen dataclasses that are saved as plain containers, and checked when loaded.

Each record names the fields that a model file has for it, so its class and its attributes can be
renamed freely. Where a field may hold any of several subclasses, each names itself by its `kind`.
"""

import dataclasses
import math
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar, dataclass_transform, get_args, get_origin, get_type_hints

Record = TypeVar("Record", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(names: str = "") -> Callable[[Record], Record]:
    """Make a frozen dataclass whose own fields have these `names` in a model file.

    The names are parted by spaces. Write "name=attribute" for one whose attribute is called
    something else, so that renaming an attribute leaves the file as it was.
    """

    def decorate(cls: Any) -> Any:
        pairs = (name.partition("=")[::2] for name in names.split())
        declared = {attribute or name: name for name, attribute in pairs}
        cls._file_names = getattr(cls, "_file_names", {}) | declared
        fields = dataclasses.fields(dataclasses.dataclass(frozen=True)(cls))
        if unnamed := {field.name for field in fields} ^ cls._file_names.keys():
            raise TypeError(f"The fields of {cls.__name__} and its @record differ in {unnamed}.")
        return cls

    return decorate


def to_state(value: Any) -> Any:
    """The value, with every record in it turned into a dictionary."""
    if hasattr(value, "_file_names"):
        names = value._file_names.items()
        fields = {name: to_state(getattr(value, attribute)) for attribute, name in names}
        return fields | ({"kind": value.kind} if hasattr(value, "kind") else {})
    if isinstance(value, dict):
        return {key: to_state(item) for key, item in value.items()}
    return [to_state(item) for item in value] if isinstance(value, list | tuple) else value


def from_state(hint: Any, state: Any, path: str) -> Any:
    """The value of type `hint` that `state` stands for. `path` names it in error messages."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return state
    if origin is UnionType:  # The only unions in records are of one type and None.
        return None if state is None else from_state(parts[0], state, path)
    if origin in (list, tuple) and isinstance(state, list | tuple):
        return origin(from_state(parts[0], item, path) for item in state)
    if origin is dict and isinstance(state, dict):
        return {key: from_state(parts[1], item, f"{path}.{key}") for key, item in state.items()}
    if hasattr(hint, "_file_names") and isinstance(state, dict):
        return _load_record(_kinds(hint)[state["kind"]] if "kind" in state else hint, state, path)
    if hint is float and isinstance(state, int | float) and math.isfinite(state):
        return float(state)
    if origin is None and hint is not float and isinstance(state, hint):
        return state
    raise ValueError(f"{path} is {state!r:.40}, which it cannot be")


def _load_record(cls: Any, state: dict[str, Any], path: str) -> Any:
    names, hints = cls._file_names, _type_hints(cls)
    if odd := sorted(set(names.values()) ^ (state.keys() - {"kind"})):
        raise ValueError(f"{path}.{odd[0]} is {'unknown' if odd[0] in state else 'missing'}")
    return cls(
        **{
            attribute: from_state(hints[attribute], state[name], f"{path}.{name}")
            for attribute, name in names.items()
        }
    )


_type_hints = cache(get_type_hints)


def _kinds(base: Any) -> dict[str, Any]:
    kinds = {base.kind: base} if hasattr(base, "kind") else {}
    for subclass in base.__subclasses__():
        kinds = _kinds(subclass) | kinds
    return kinds
