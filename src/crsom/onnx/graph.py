"""An ONNX graph under construction."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from crsom.errors import InputError, import_extra

# These are the earliest versions that can split text and look up doubles.
_IR_VERSION, _OPSET, _ML_OPSET = 9, 20, 4
_ML_DOMAIN = "ai.onnx.ml"
# A protocol buffer, which an ONNX file is, holds at most 2 GB. This leaves 16 MB for the nodes.
_MOST_BYTES = 2**31 - 2**24


class Graph:
    """Builds a graph whose values are referred to by name.

    A constant or a node that is requested twice is added only once.
    """

    def __init__(self, reserved: Collection[str] = ()) -> None:
        """Start an empty graph, in which only inputs may have the `reserved` names."""
        self._onnx: Any = import_extra("onnx", "onnx")
        self._taken, self._added = {"", *reserved}, dict[Any, str]()
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []
        self._size = 0

    def input(self, name: str, like: np.ndarray, doc: str) -> str:
        """Add an input with any number of rows, each of the type and shape of a row of `like`."""
        self._inputs.append(self._value_info(name := name or self._new_name(name), like, doc))
        return name

    def output(self, name: str, value: str, like: np.ndarray) -> None:
        """Make `value` an output. Underscores are added to `name` if an input already has it."""
        name = self._new_name(name)
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._value_info(name, like))

    def constant(self, array: np.ndarray) -> str:
        """Add a constant, and return its name."""
        tensor = self._onnx.numpy_helper.from_array(array)
        key = hashlib.sha256(encoded := tensor.SerializeToString()).digest()
        if key not in self._added:
            self._size += len(encoded)
            if self._size > _MOST_BYTES:
                raise InputError("This model is too large for an ONNX file, which holds 2 GB.")
            tensor.name = self._added[key] = self._new_name(f"constant_{len(self._constants)}")
            self._constants.append(tensor)
        return self._added[key]

    def node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        """Add a node, and return its first result's name.

        An attribute may be an array or a NumPy type, as well as anything that ONNX accepts.
        """
        attributes = {name: self._attribute(value) for name, value in attributes.items()}
        domain = _ML_DOMAIN if self._onnx.defs.has(operator, _ML_DOMAIN) else ""
        node = self._onnx.helper.make_node(operator, inputs, [], domain=domain, **attributes)
        if (key := node.SerializeToString()) not in self._added:
            count = self._onnx.defs.get_schema(operator, domain).min_output
            node.output.extend(map(self._new_name, [f"{operator}_{len(self._nodes)}"] * count))
            self._nodes.append(node)
            self._added[key] = node.output[0]
        return self._added[key]

    def serialised(self, title: str, metadata: Mapping[str, str]) -> bytes:
        """Return the contents of the ONNX file."""
        helper = self._onnx.helper
        graph = helper.make_graph(self._nodes, title, self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_ML_DOMAIN, _ML_OPSET)]
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets)
        model.producer_name = "crsom"
        helper.set_model_props(model, dict(metadata))
        return model.SerializeToString()

    def _new_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, np.dtype):
            return self._onnx.helper.np_dtype_to_tensor_dtype(value)
        return self._onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

    def _value_info(self, name: str, like: np.ndarray, doc: str = "") -> Any:
        kind, shape = self._attribute(like.dtype), ["rows", *like.shape[1:]]
        return self._onnx.helper.make_tensor_value_info(name, kind, shape, doc)
