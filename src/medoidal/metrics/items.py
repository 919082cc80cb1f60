"""Turn a sequence of the user's objects into an array of them, one a row."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from medoidal.metrics.numbers import check_shape
from medoidal.runtime.arrays import Array


def as_items(X: Any, what: str) -> Array:
    """Return a flat array of objects. A table's or an array's items are its rows."""
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(f"X must be a sequence of {what}, got {type(X).__name__}")
    if hasattr(X, "columns") or (hasattr(X, "__array__") and not hasattr(X, "to_list")):
        X = np.asarray(X)
    items = np.fromiter(X.to_list() if hasattr(X, "to_list") else X, object)
    check_shape((len(items), 1))
    return items
