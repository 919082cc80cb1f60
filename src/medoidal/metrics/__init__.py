"""What a distance is. `make_metric` finds the one that the user named."""

import difflib
import inspect
from collections.abc import Mapping
from typing import Any

from medoidal.metrics.base import Metric
from medoidal.metrics.vectors import Cosine, Euclidean, Manhattan, SquaredEuclidean

METRICS: dict[str, type[Metric]] = {
    "euclidean": Euclidean,
    "l2": Euclidean,
    "sqeuclidean": SquaredEuclidean,
    "manhattan": Manhattan,
    "cityblock": Manhattan,
    "l1": Manhattan,
    "cosine": Cosine,
}


def make_metric(metric: Any, params: Mapping[str, Any] | None, X: Any = None) -> Metric:
    """Return the unfitted metric that serves data such as `X`."""
    if not isinstance(metric, str) or metric not in METRICS:
        names = [*METRICS, "precomputed"]
        guess = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(str(metric), names, 1))
        raise ValueError(f"Unknown metric {metric!r}.{guess} Choose from: {', '.join(sorted(names))}.")
    kind = METRICS[metric]
    for name in params or {}:
        if name not in (known := inspect.signature(kind).parameters):
            raise ValueError(f"metric {metric!r} has no parameter {name!r}; it takes {', '.join(known) or 'none'}")
    return kind(**(params or {}))
