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
    """Make a frozen dataclass whose fields have these `names` in a model file.

    The names are separated by spaces, and inherited fields are not listed again. Write
    "name=attribute" for a field whose attribute is called something else, so that renaming an
    attribute leaves the file as it was. A field with `compare=False` is not named, and not saved.
    """

    def decorate(cls: Any) -> Any:
        if hasattr(cls, "kind") and "kind" not in vars(cls):
            raise TypeError(f"{cls.__name__} needs a kind, or it would be loaded as its parent.")
        pairs = (name.partition("=")[::2] for name in names.split())
        declared = {attribute or name: name for name, attribute in pairs}
        cls._file_names = getattr(cls, "_file_names", {}) | declared
        fields = dataclasses.fields(dataclasses.dataclass(frozen=True)(cls))
        if unnamed := {field.name for field in fields if field.compare} ^ cls._file_names.keys():
            raise TypeError(f"The fields of {cls.__name__} and its @record differ in {unnamed}.")
        if cls.__getstate__ is object.__getstate__:
            cls.__getstate__ = _fields_alone
        return cls

    return decorate


def _fields_alone(value: Any) -> dict[str, Any]:
    """Return what a pickle or a copy holds of a record, which leaves out its cached tables."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def to_state(value: Any) -> Any:
    """Return `value` with every record in it turned into a dictionary."""
    if hasattr(value, "_file_names"):
        names = value._file_names.items()
        fields = {name: to_state(getattr(value, attribute)) for attribute, name in names}
        return fields | ({"kind": value.kind} if hasattr(value, "kind") else {})
    if isinstance(value, dict):
        return {key: to_state(item) for key, item in value.items()}
    return [to_state(item) for item in value] if isinstance(value, list | tuple) else value


def from_state(hint: Any, state: Any, path: str) -> Any:
    """Rebuild a value of type `hint` from its saved `state`, checking every type on the way.

    `path` says where the value is in the model, for error messages.
    """
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return state
    if origin is UnionType:  # The only unions in records are of one type and None.
        return None if state is None else from_state(arguments[0], state, path)
    if origin in (list, tuple) and isinstance(state, list | tuple):
        return origin(from_state(arguments[0], item, path) for item in state)
    if origin is dict and isinstance(state, dict):
        return {key: from_state(arguments[1], item, f"{path}.{key}") for key, item in state.items()}
    if hasattr(hint, "_file_names") and isinstance(state, dict):
        return _load_record(_kinds(hint)[state["kind"]] if "kind" in state else hint, state, path)
    if hint is float and isinstance(state, int | float) and math.isfinite(state):
        return float(state)
    if origin is None and hint is not float and isinstance(state, hint):
        return state
    raise ValueError(f"{path} is {state!r:.40}, which it cannot be")


def _load_record(cls: Any, state: dict[str, Any], path: str) -> Any:
    """Build a record from a `state` that must have exactly the record's fields."""
    names, hints = cls._file_names, _type_hints(cls)
    if wrong := sorted(set(names.values()) ^ (state.keys() - {"kind"})):
        raise ValueError(f"{path}.{wrong[0]} is {'unknown' if wrong[0] in state else 'missing'}")
    fields = {}
    for attribute, name in names.items():
        fields[attribute] = from_state(hints[attribute], state[name], f"{path}.{name}")
    return cls(**fields)


_type_hints = cache(get_type_hints)


def _kinds(base: Any) -> dict[str, Any]:
    """Map each `kind` to its class, among `base` and all of its subclasses that are imported.

    A subclass that merely inherits a `kind` does not displace the class that declared it.
    """
    kinds = {base.kind: base} if hasattr(base, "kind") else {}
    for subclass in base.__subclasses__():
        kinds = _kinds(subclass) | kinds
    return kinds
