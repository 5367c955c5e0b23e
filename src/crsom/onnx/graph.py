"""An ONNX graph under construction."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from crsom.errors import InputError, import_extra

# The first versions that can split text, and look up doubles.
_IR_VERSION, _OPSET, _ML_OPSET = 9, 20, 4
_ML_DOMAIN = "ai.onnx.ml"
#: Protocol buffers, in which ONNX is written, cannot be larger.
_MOST_BYTES = 2**31 - 2**24


class Graph:
    """Values go by name. A constant or a node that is asked for twice is added once."""

    def __init__(self, reserved: Collection[str] = ()) -> None:
        """No value but an input gets one of the `reserved` names."""
        self._onnx: Any = import_extra("onnx", "onnx")
        self._taken, self._known = {"", *reserved}, dict[Any, str]()
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []
        self._size = 0

    def input(self, name: str, like: np.ndarray, doc: str) -> str:
        """Any number of rows, of the type and shape of those in `like`."""
        self._inputs.append(self._described(name := name or self._free(name), like, doc))
        return name

    def output(self, name: str, value: str, like: np.ndarray) -> None:
        """Underscores are added to a `name` that an input has."""
        name = self._free(name)
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._described(name, like))

    def constant(self, array: np.ndarray) -> str:
        written = self._onnx.numpy_helper.from_array(array)
        key = hashlib.sha256(encoded := written.SerializeToString()).digest()
        if key not in self._known:
            self._size += len(encoded)
            if self._size > _MOST_BYTES:
                raise InputError("This model is too large for an ONNX file, which holds 2 GB.")
            written.name = self._known[key] = self._free(f"constant_{len(self._constants)}")
            self._constants.append(written)
        return self._known[key]

    def node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        """The operator's first result. An attribute may be an array, or a NumPy type."""
        written = {name: self._attribute(value) for name, value in attributes.items()}
        domain = _ML_DOMAIN if self._onnx.defs.has(operator, _ML_DOMAIN) else ""
        node = self._onnx.helper.make_node(operator, inputs, [], domain=domain, **written)
        if (key := node.SerializeToString()) not in self._known:
            count = self._onnx.defs.get_schema(operator, domain).min_output
            node.output.extend(self._free(f"{operator}_{len(self._nodes)}") for _ in range(count))
            self._nodes.append(node)
            self._known[key] = node.output[0]
        return self._known[key]

    def serialised(self, title: str, metadata: Mapping[str, str]) -> bytes:
        helper = self._onnx.helper
        model = helper.make_model(
            helper.make_graph(self._nodes, title, self._inputs, self._outputs, self._constants),
            ir_version=_IR_VERSION,
            opset_imports=[
                helper.make_opsetid("", _OPSET),
                helper.make_opsetid(_ML_DOMAIN, _ML_OPSET),
            ],
            producer_name="crsom",
        )
        helper.set_model_props(model, dict(metadata))
        return model.SerializeToString()

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, np.dtype):
            return self._onnx.helper.np_dtype_to_tensor_dtype(value)
        return self._onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

    def _described(self, name: str, like: np.ndarray, doc: str = "") -> Any:
        kind, shape = self._attribute(like.dtype), ["rows", *like.shape[1:]]
        return self._onnx.helper.make_tensor_value_info(name, kind, shape, doc)
