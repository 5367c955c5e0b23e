"""An array that has no values yet: what NumPy is asked to do with it is added to a graph.

So the code that predicts is also the code that is exported, wherever it is plain NumPy. Whatever
has no translation here raises TypeError.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from crsom.onnx.graph import Graph

_OPERATORS: dict[Any, str] = {
    np.absolute: "Abs",
    np.add: "Add",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.cos: "Cos",
    np.divide: "Div",
    np.equal: "Equal",
    np.exp: "Exp",
    np.floor: "Floor",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.invert: "Not",
    np.isnan: "IsNaN",
    np.less: "Less",
    np.log: "Log",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.multiply: "Mul",
    np.negative: "Neg",
    np.power: "Pow",
    np.sin: "Sin",
    np.sqrt: "Sqrt",
    np.subtract: "Sub",
}
_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.floor_divide: lambda a, b: np.floor(a / b),
    np.fmax: lambda a, b: np.where(np.isnan(a) | (b > a), b, a),
    np.log2: lambda a: np.log(a) / np.log(2),
    np.remainder: lambda a, b: a - a // b * b,
}


class Tensor(NDArrayOperatorsMixin):
    """The value `name` in a `graph`. It has the type and the shape of `like`, but for its rows."""

    def __init__(self, graph: Graph, name: str, like: np.ndarray) -> None:
        self.graph, self.name, self.like = graph, name, np.zeros_like(like)
        self.dtype, self.shape, self.ndim = like.dtype, like.shape, like.ndim

    @classmethod
    def input(cls, graph: Graph, name: str, dtype: type, doc: str, *width: int) -> "Tensor":
        like: np.ndarray = np.zeros((1, *width), dtype)
        return cls(graph, graph.input(name, like, doc), like)

    def constant(self, value: Any, dtype: Any = None) -> "Tensor":
        """`value` as a tensor in this one's graph. It is stored in its own type, if narrower."""
        if not isinstance(value, Tensor):
            array = np.asarray(value)
            if dtype is not None and array.itemsize >= np.dtype(dtype).itemsize:
                array = array.astype(dtype)
            value = Tensor(self.graph, self.graph.constant(array), array)
        return value if dtype is None else value.astype(dtype)

    def apply(self, operator: str, *others: Any, like: np.ndarray, **attributes: Any) -> "Tensor":
        """An ONNX operator on this tensor and `others`, whose result is `like` that array."""
        names = [self.constant(given).name for given in (self, *others)]
        return Tensor(self.graph, self.graph.node(operator, names, **attributes), np.asarray(like))

    def astype(self, dtype: Any) -> "Tensor":
        like = self.like.astype(dtype)
        return self if like.dtype == self.dtype else self.apply("Cast", like=like, to=like.dtype)

    def take(self, index: Any, axis: int) -> "Tensor":
        like = self.like.take(_like(index), axis)
        return self.apply("Gather", self.constant(index, np.int64), like=like, axis=axis)

    def rows_of(self, table: Any) -> "Tensor":
        """table[self], which NumPy gives no way to record."""
        return self.constant(table).take(self, 0)

    def __getitem__(self, index: tuple[Any, ...]) -> "Tensor":
        """Only `[:, columns]`, where the columns may be None for a new axis."""
        rows, columns = index
        if rows != slice(None):
            raise TypeError("A graph cannot choose among its rows.")
        if columns is None:
            return self.apply("Unsqueeze", [1], like=self.like[:, None])
        every = np.arange(self.shape[1])
        return self if np.array_equal(every[columns], every) else self.take(every[columns], 1)

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on its values.")

    @property
    def T(self) -> "Tensor":
        return self.apply("Transpose", like=self.like.T)

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceSum", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceMax", axis, keepdims)

    def _reduced(self, operator: str, axis: int, keepdims: bool) -> "Tensor":
        like = self.like.max(axis, keepdims=keepdims)
        return self.apply(operator, [axis % self.ndim], like=like, keepdims=int(keepdims))

    def argmax(self, axis: int) -> "Tensor":
        return self.apply("ArgMax", like=self.like.argmax(axis), axis=axis, keepdims=0)

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **options: Any) -> Any:
        if (ufunc, method) == (np.fmax, "reduce"):
            return _greatest(*given, **options)
        out = options.pop("out", ())
        if method != "__call__" or options or not (ufunc in _OPERATORS or ufunc in _COMPOSED):
            return NotImplemented
        if ufunc in _COMPOSED:
            found = _COMPOSED[ufunc](*given)
        else:
            with np.errstate(all="ignore"):
                like = ufunc(*map(_like, given))
            dtype = np.result_type(like, *map(_like, given))
            first, *rest = (self.constant(own, dtype) for own in given)
            found = first.apply(_OPERATORS[ufunc], *rest, like=like)
        for target in out:
            vars(target).update(vars(found.astype(target.dtype)))
            return target
        return found

    def __array_function__(self, function: Any, types: Any, given: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            return NotImplemented
        return _FUNCTIONS[function](*given, **options)


def _like(value: Any) -> Any:
    """An array in place of a tensor or a list. A plain number stays one, and widens no type."""
    if isinstance(value, Tensor):
        return value.like
    return np.array(value) if isinstance(value, list) else value


def _alike(values: Sequence[Any]) -> list[Tensor]:
    """As tensors of one type. At least one of them is a tensor already."""
    some = next(value for value in values if isinstance(value, Tensor))
    dtype = np.result_type(*{_like(value).dtype for value in values})
    return [some.constant(value, dtype) for value in values]


def _where(condition: Tensor, chosen: Any, other: Any) -> Tensor:
    like = np.where(condition.like, _like(chosen), _like(other))
    sides = (condition.constant(side, like.dtype) for side in (chosen, other))
    return condition.apply("Where", *sides, like=like)


def _greatest(values: Tensor, axis: int, initial: float, where: Any = True) -> Tensor:
    return _where((values > initial) & where, values, initial).max(axis)


def _concatenate(parts: Sequence[Any], axis: int = 0) -> Tensor:
    first, *rest = tensors = _alike(parts)
    like = np.concatenate([part.like for part in tensors], axis)
    return first.apply("Concat", *rest, like=like, axis=axis) if rest else first


def _column_stack(parts: Sequence[Tensor]) -> Tensor:
    """A run of single columns takes three nodes, however long it is."""
    blocks: list[Tensor] = []
    for ndim, group in groupby(parts, lambda part: part.ndim):
        run = list(group)
        if ndim == 1 and len(run) > 3:
            joined = _concatenate(run)
            like = joined.like.reshape(len(run), -1)
            blocks.append(joined.apply("Reshape", [len(run), -1], like=like).T)
        else:
            blocks += [part[:, None] if ndim == 1 else part for part in run]
    return _concatenate(blocks, 1)


_FUNCTIONS: dict[Any, Callable[..., Tensor]] = {
    np.clip: lambda values, low, high: np.minimum(np.maximum(values, low), high),
    np.column_stack: _column_stack,
    np.concatenate: _concatenate,
    np.count_nonzero: lambda marks, axis: marks.astype(bool).astype(np.int64).sum(axis),
    np.where: _where,
}
