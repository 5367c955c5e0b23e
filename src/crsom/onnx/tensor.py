"""A symbolic array, which traces the NumPy operations that are applied to it into an ONNX graph.

So wherever the code that predicts is plain NumPy, that same code is exported. An operation that has
no translation here raises TypeError.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from crsom.onnx.graph import Graph

# The ONNX operator for each ufunc that has one.
_OPERATORS: dict[Any, str] = {
    np.absolute: "Abs",
    np.add: "Add",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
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
# The ufuncs that are traced as combinations of others.
_COMPOSED: dict[Any, Callable[..., Any]] = {
    # Before version 1.29, onnxruntime has a sine for doubles but no cosine.
    np.cos: lambda a: np.sin(a + np.pi / 2),
    np.floor_divide: lambda a, b: np.floor(a / b),
    np.fmax: lambda a, b: np.where(np.isnan(a) | (b > a), b, a),
    np.log2: lambda a: np.log(a) / np.log(2),
    np.remainder: lambda a, b: a - a // b * b,
}


class Tensor(NDArrayOperatorsMixin):
    """The value called `name` in a `graph`.

    `like` is an example array with the same type and shape, except for the number of rows. Running
    each operation on the examples gives the type and shape of its result.
    """

    def __init__(self, graph: Graph, name: str, like: np.ndarray) -> None:
        self.graph, self.name, self.like = graph, name, np.zeros_like(like)
        self.dtype, self.shape, self.ndim = like.dtype, like.shape, like.ndim

    @classmethod
    def input(cls, graph: Graph, name: str, dtype: type, doc: str, *width: int) -> "Tensor":
        """Add an input of shape (n,), or of shape (n, width) if a `width` is given."""
        like: np.ndarray = np.zeros((1, *width), dtype)
        return cls(graph, graph.input(name, like, doc), like)

    def constant(self, value: Any, dtype: Any = None) -> "Tensor":
        """Convert `value` to a tensor of `dtype` in this one's graph.

        An array of a narrower type is stored as it is and cast in the graph, to keep the file
        small.
        """
        if not isinstance(value, Tensor):
            array = np.asarray(value)
            if dtype is not None and array.itemsize >= np.dtype(dtype).itemsize:
                array = array.astype(dtype)
            value = Tensor(self.graph, self.graph.constant(array), array)
        return value if dtype is None else value.astype(dtype)

    def apply(self, operator: str, *others: Any, like: np.ndarray, **attributes: Any) -> "Tensor":
        """Apply an ONNX operator to this tensor and `others`. `like` is an example result."""
        names = [self.constant(operand).name for operand in (self, *others)]
        return Tensor(self.graph, self.graph.node(operator, names, **attributes), np.asarray(like))

    def astype(self, dtype: Any, copy: bool = True) -> "Tensor":
        like = self.like.astype(dtype)
        return self if like.dtype == self.dtype else self.apply("Cast", like=like, to=like.dtype)

    def take(self, index: Any, axis: int) -> "Tensor":
        like = self.like.take(_like(index), axis)
        return self.apply("Gather", self.constant(index, np.int64), like=like, axis=axis)

    def rows_of(self, table: Any) -> "Tensor":
        """Trace `table[self]`, since NumPy has no hook for indexing an array by another type."""
        return self.constant(table).take(self, 0)

    def __getitem__(self, index: tuple[Any, ...]) -> "Tensor":
        """Support only `[:, columns]`, where the columns may be None for a new axis."""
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

    def sum(self, axis: Any, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceSum", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("ReduceMax", axis, keepdims)

    def _reduced(self, operator: str, axis: Any, keepdims: bool) -> "Tensor":
        like = self.like.max(axis, keepdims=keepdims)
        return self.apply(operator, np.ravel(axis) % self.ndim, like=like, keepdims=int(keepdims))

    def argmax(self, axis: int) -> "Tensor":
        return self.apply("ArgMax", like=self.like.argmax(axis), axis=axis, keepdims=0)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if (ufunc, method) == (np.fmax, "reduce"):
            return _fmax_reduce(*inputs, **options)
        out = options.pop("out", ())
        if method != "__call__" or options or not (ufunc in _OPERATORS or ufunc in _COMPOSED):
            return NotImplemented
        # Up to version 1.30, onnxruntime cannot multiply a vector and an empty batch as matrices.
        if ufunc is np.matmul and min(_like(operand).ndim for operand in inputs) == 1:
            a, b = inputs
            result = (a * b).sum(-1) if _like(b).ndim == 1 else (a[:, None] * b).sum(-2)
        elif ufunc in _COMPOSED:
            result = _COMPOSED[ufunc](*inputs)
        else:
            with np.errstate(all="ignore"):
                like = ufunc(*map(_like, inputs))
            # ONNX does not promote types, so every operand is cast to the one that NumPy would use.
            dtype = np.result_type(like, *map(_like, inputs))
            first, *rest = (self.constant(operand, dtype) for operand in inputs)
            result = first.apply(_OPERATORS[ufunc], *rest, like=like)
        if out:  # A graph's values cannot change, so an in-place operation rebinds the tensor.
            vars(out[0]).update(vars(result.astype(out[0].dtype)))
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _FUNCTIONS[function](*args, **kwargs) if function in _FUNCTIONS else NotImplemented


def _like(value: Any) -> Any:
    """Return an example array for a tensor or a list.

    A Python number is returned as it is, so that it does not widen the type of a result.
    """
    if isinstance(value, Tensor):
        return value.like
    return np.array(value) if isinstance(value, list) else value


def _where(condition: Tensor, chosen: Any, other: Any) -> Tensor:
    like = np.where(condition.like, _like(chosen), _like(other))
    sides = (condition.constant(side, like.dtype) for side in (chosen, other))
    return condition.apply("Where", *sides, like=like)


def _fmax_reduce(values: Tensor, axis: int, initial: float, where: Any = True) -> Tensor:
    """Trace `np.fmax.reduce`. NaN is skipped, because it is never greater than `initial`."""
    return _where((values > initial) & where, values, initial).max(axis)


def _concatenate(parts: Sequence[Any], axis: int = 0) -> Tensor:
    """Trace `np.concatenate`. At least one of the parts is a tensor."""
    tensor = next(part for part in parts if isinstance(part, Tensor))
    dtype = np.result_type(*{_like(part).dtype for part in parts})
    first, *rest = tensors = [tensor.constant(part, dtype) for part in parts]
    like = np.concatenate([part.like for part in tensors], axis)
    return first.apply("Concat", *rest, like=like, axis=axis) if rest else first


def _column_stack(parts: Sequence[Tensor]) -> Tensor:
    """Trace `np.column_stack`.

    A long run of single columns is concatenated, reshaped and transposed. That takes three nodes,
    where giving each column a new axis would take one node for each.
    """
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


# The translations of NumPy functions that are not ufuncs.
_FUNCTIONS: dict[Any, Callable[..., Tensor]] = {
    np.clip: lambda values, low, high: np.minimum(np.maximum(values, low), high),
    np.column_stack: _column_stack,
    np.concatenate: _concatenate,
    np.count_nonzero: lambda marks, axis: marks.astype(bool).astype(np.int64).sum(axis),
    np.where: _where,
}
