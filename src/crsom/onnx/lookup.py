"""What NumPy has no words for: looking values up by key, and splitting text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crsom.onnx.tensor import Tensor


def looked_up(keys: Tensor, codes: Mapping[Any, int], default: int) -> Tensor:
    """Each key's code. The keys are text or doubles."""
    return keys.apply(
        "LabelEncoder",
        like=np.zeros(keys.shape, np.int64),
        keys_tensor=np.array(list(codes), keys.dtype),
        values_tensor=np.array(list(codes.values()), np.int64),
        default_tensor=np.array([default], np.int64),
    )


def word_codes(text: Tensor, codes: Mapping[str, int], default: int) -> Tensor:
    """Each word's code, whatever spaces surround it. That of no word at all is 0."""
    # A split at spaces that may make no cut only trims. Its new axis has one word, or none.
    trimmed = text.apply("StringSplit", like=text.like[..., None], maxsplit=0)
    return looked_up(trimmed, {**codes, "": 0}, default).sum(-1)


def split_text(text: Tensor, separators: str) -> Tensor:
    """(n, parts), padded with empty text. There is always a part."""
    for separator in separators:
        # With the last separator at its end, even empty text has parts.
        text = text.apply("StringConcat", np.array(separators[-1], object), like=text.like)
        text = text.apply("StringSplit", like=text.like[..., None], delimiter=separator)
    return text.apply("Flatten", like=text.like.reshape(1, -1))
