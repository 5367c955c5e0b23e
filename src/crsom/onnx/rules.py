"""A rule tree in an ONNX graph."""

from collections.abc import Callable
from functools import reduce
from typing import Any, cast

import numpy as np

from crsom.clusters.aspects import aspects_of
from crsom.clusters.conditions import Condition, Contains, OneOf, Range
from crsom.clusters.rule_tree import RuleTree
from crsom.onnx.columns import Exported
from crsom.schema import Schema
from crsom.schema.kinds.checklist import Checklist


def traced_leaves(
    tree: RuleTree, count: int, schema: Schema, exported: Callable[[str], Exported], root: Any
) -> Any:
    """Each row's leaf among the first `count`. `exported` gives a column's tensors by its name."""

    def holds(condition: Condition) -> Any:
        column = schema.columns[schema.names.index(condition.column)]
        tensors = exported(condition.column)
        if isinstance(condition, Contains):
            (option,) = condition.terms
            ticked: Any = tensors.indicators[0][:, cast(Checklist, column).options.index(option)]
            return ~ticked if condition.negated else ticked
        assert isinstance(condition, Range | OneOf)
        if isinstance(condition, OneOf) and condition.aspect is None:
            # The first two codes stand for a gap and for an unknown level.
            return tensors.values.rows_of(condition.takes([None, "", *tensors.levels[2:]]) * 1) > 0
        numbers = aspects_of(column)[str(condition.aspect)].read(tensors.monitored)
        if isinstance(condition, Range):
            return condition.holds_for(numbers)
        tests = (
            np.isnan(numbers) if level is None else numbers == level for level in condition.levels
        )
        return ~reduce(np.bitwise_or, tests) if condition.negated else reduce(np.bitwise_or, tests)

    return tree.leaves(count, holds, root)
