"""What a distance is. `make_metric` finds the one that the user named."""

import difflib
import importlib
import inspect
from collections.abc import Mapping
from typing import Any

from medoidal.metrics.base import Metric

# Each module is imported on first use, with the library behind it.
METRICS: dict[str, str] = {
    "euclidean": "vectors.Euclidean",
    "l2": "vectors.Euclidean",
    "sqeuclidean": "vectors.SquaredEuclidean",
    "manhattan": "vectors.Manhattan",
    "cityblock": "vectors.Manhattan",
    "l1": "vectors.Manhattan",
    "cosine": "vectors.Cosine",
    "gower": "gower.Gower",
    "haversine": "haversine.Haversine",
    "levenshtein": "strings.Levenshtein",
    "normalized_levenshtein": "strings.NormalizedLevenshtein",
    "jaro_winkler": "strings.JaroWinkler",
}


def metric_class(name: str) -> type[Metric]:
    if not isinstance(name, str) or name not in METRICS:
        names = [*METRICS, "precomputed"]
        guess = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(str(name), names, 1))
        raise ValueError(f"Unknown metric {name!r}.{guess} Choose from: {', '.join(sorted(names))}.")
    module, kind = METRICS[name].split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), kind)


def make_metric(metric: Any, params: Mapping[str, Any] | None, X: Any = None) -> Metric:
    """Return the unfitted metric that serves data such as `X`."""
    kind = metric_class(metric)
    for name in params or {}:
        if name not in (known := inspect.signature(kind).parameters):
            raise ValueError(f"metric {metric!r} has no parameter {name!r}; it takes {', '.join(known) or 'none'}")
    return kind(**(params or {}))
