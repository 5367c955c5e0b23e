"""Fields of a record that are computed when they are first read."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from crsom.runtime.records import Record
from crsom.runtime.threads import serial_blas


class Deferred:
    """Stands for the result of `compute`. A pickle or a deep copy holds that result instead."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self.compute = compute

    def result(self) -> Any:
        with serial_blas:
            return self.compute()

    def __reduce__(self) -> tuple[Any, ...]:
        return list.pop, ([self.result()],)


def deferred(compute: Callable[[], Any], *names: str) -> dict[str, Any]:
    """Stand for these attributes of the result of `compute`, which runs once at most."""
    once = cache(compute)
    return {name: Deferred(partial(lambda name: getattr(once(), name), name)) for name in names}


def deferrable(*names: str) -> Callable[[Record], Record]:
    """Let these fields of a record be given as `Deferred`. Whoever reads one gets its result."""

    def read(name: str, record: Any) -> Any:
        if isinstance(value := vars(record)[name], Deferred):
            value = vars(record)[name] = value.result()
        return value

    def write(name: str, record: Any, value: Any) -> None:
        vars(record)[name] = value

    def decorate(cls: Record) -> Record:
        for name in names:
            setattr(cls, name, property(partial(read, name), partial(write, name)))
        return cls

    return decorate
