"""Turn a sequence of the user's objects into an array of them, one a row."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from medoidal.metrics.numbers import check_shape, is_frame
from medoidal.runtime.arrays import Array


def as_items(X: Any, what: str) -> Array:
    """Return a flat array of objects. A table's or an array's items are its rows."""
    if isinstance(X, str | bytes | Mapping | Set) or not hasattr(X, "__len__"):
        raise TypeError(f"X must be a sequence of {what}, got {type(X).__name__}")
    if is_frame(X) or isinstance(X, np.ndarray):
        X = np.asarray(X)
    if hasattr(X, "to_list") or hasattr(X, "to_pylist"):
        X = X.to_list() if hasattr(X, "to_list") else X.to_pylist()
    items = np.fromiter(X, object)
    check_shape((len(items), 1))
    return items
