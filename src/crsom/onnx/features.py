"""The part of an ONNX graph that does what `Encoding.encode` does: from inputs to features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.scaling import LARGEST
from crsom.errors import InputError, listing
from crsom.onnx.columns import Exported, export_column, export_derived
from crsom.onnx.graph import Graph
from crsom.onnx.tensor import Tensor


def add_inputs(
    encoding: Encoding, monitored: list[int], graph: Graph
) -> tuple[Any, Any, Callable[[str], Exported]]:
    """Add the inputs.

    Returns the features, the `monitored` columns' values or None, and each column by its name.
    """
    schema, columns = encoding.schema, list[Exported]()

    def exported(name: str) -> Exported:
        at = schema.names.index(name)
        return columns[at] if columns else Exported.of(table[:, at])

    values: Any
    if schema.is_plain and not schema.named:
        table = Tensor.input(graph, "X", float, "numbers; NaN for a gap", len(schema.columns))
        numbers, indicators, values = [table], [], table[:, monitored] if monitored else None
    else:
        columns = _columns(encoding, graph)
        numbers = [part for column in columns for part in column.numbers]
        indicators = [part for column in columns for part in column.indicators]
        values = _stacked([columns[at].monitored for at in monitored])
    for derived in encoding.derived:
        numbers += export_derived(derived, exported(derived.column))
    features = _features(encoding, _stacked(numbers), indicators)
    for name, point in encoding.stand_ins.items():
        stand_in, of_column = np.zeros(encoding.width), encoding.owners == schema.names.index(name)
        stand_in[of_column], is_unseen = point, exported(name).monitored[:, None] == 1
        features = np.where(is_unseen * of_column.astype(float) > 0, stand_in, features)
    return features, values, exported


def _columns(encoding: Encoding, graph: Graph) -> list[Exported]:
    """Export every column. One that the model ignores gets no input, and counts as all missing."""
    columns = encoding.schema.columns
    used = {c.name: export_column(c, graph) for c in columns if c.name not in encoding.ignored}
    if refused := [c for c in columns if c.name in used and used[c.name] is None]:
        kinds = " or ".join(sorted({column.kind for column in refused}))
        advice = f"Fit the model without {listing([column.name for column in refused])}."
        raise InputError(f"A column of the kind {kinds} cannot be exported to ONNX. {advice}")
    gaps = next(exported for exported in used.values() if exported).monitored
    if len(used) < len(columns):
        gaps = gaps * np.nan
    return [used.get(c.name) or Exported(gaps, [gaps] * c.n_numbers, [], gaps) for c in columns]


def _stacked(parts: list[Any]) -> Any:
    return np.column_stack(parts) if parts else None


def _features(encoding: Encoding, numbers: Any, indicators: list[Tensor]) -> Any:
    """Scale and squash the numbers as `Scaling.apply` does, and append the centred indicators."""
    scaling, parts = encoding.scaling, []
    if encoding.n_scaled:
        centre, factor, fill = scaling.terms
        scaled = (numbers.astype(float) - centre) * factor
        scaled = np.clip(np.where(np.isnan(scaled), fill, scaled), -LARGEST, LARGEST)
        if scaling.limit:
            scaled = scaling.gain * scaled / np.sqrt(1 + scaling.limit**-2 * scaled * scaled)
        parts.append(scaled)
    if encoding.gapped:
        indicators = [np.isnan(numbers[:, encoding.gapped]), *indicators]
    if indicators:
        parts.append(scaling.gain * (_stacked(indicators) - encoding.shares))
    return encoding.weighted(_stacked(parts))
