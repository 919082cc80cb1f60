"""Fast k-medoids clustering for any data and any distance."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medoidal.estimator import KMedoids as KMedoids
    from medoidal.fit import k_medoids as k_medoids
    from medoidal.fit.result import Clustering as Clustering

# Each name is imported on first use: scikit-learn alone takes longer to import than most fits take to run.
_HOMES = {
    "Clustering": "fit.result",
    "KMedoids": "estimator",
    "k_medoids": "fit",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
