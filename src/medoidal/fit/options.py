"""The options that don't depend on the data, checked before any work is done."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from medoidal.fit.methods import LIMITED_METHODS, METHODS
from medoidal.runtime.threads import count_threads
from medoidal.solvers.starts import STARTS


def check_integer(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        guess = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(str(value), choices, 1))
        raise ValueError(f"Unknown {name} {value!r}.{guess} Choose from: {', '.join(choices)}.")


@dataclass(frozen=True)
class Options:
    """See `k_medoids` for the meanings."""

    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    method: str = "auto"
    init: Any = "auto"
    n_init: int = 1
    max_iter: int = 300
    min_size: int | None = None
    max_size: int | None = None
    time_limit: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if isinstance(self.init, str) or np.isscalar(self.init) or self.init is None:
            check_choice("init", self.init, ("auto", *STARTS))
        check_integer("n_init", self.n_init, 1)
        check_integer("max_iter", self.max_iter, 0)
        for name in ("min_size", "max_size"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 1)
                if self.method not in LIMITED_METHODS:
                    raise ValueError(
                        f"method={self.method!r} can't honour {name}: it judges medoids with every row at its nearest. "
                        'Use method="auto" or "alternate".'
                    )
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError(f"min_size={self.min_size} is more than max_size={self.max_size}")
        limit: Any = self.time_limit
        if limit is not None and (isinstance(limit, bool) or not isinstance(limit, Real) or not float(limit) > 0):
            raise ValueError(f"time_limit must be None or a positive number of seconds, got {limit!r}")
        if self.metric_params is not None and not hasattr(self.metric_params, "keys"):
            raise ValueError(f"metric_params must be None or a dict, got {self.metric_params!r}")
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState | None):
            check_integer("random_state", self.random_state, 0)
        if not isinstance(self.verbose, Integral | np.bool_):
            raise ValueError(f"verbose must be True or False, got {self.verbose!r}")
        if self.n_jobs is not None:
            count_threads(self.n_jobs)

    def generator(self) -> np.random.Generator:
        """As in scikit-learn, None draws from NumPy's global state, so that `np.random.seed` makes a fit repeatable."""
        seed: Any = np.random if self.random_state is None else self.random_state
        return np.random.default_rng(seed.randint(1 << 31) if hasattr(seed, "randint") else seed)
