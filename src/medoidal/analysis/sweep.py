"""Fit one space many times, sharing distances and starts."""

from dataclasses import replace

import numpy as np

from medoidal.fit import fit_space
from medoidal.fit.options import Options
from medoidal.fit.result import Clustering, finish
from medoidal.runtime.arrays import Indices
from medoidal.runtime.clock import Clock
from medoidal.runtime.threads import parallel_map
from medoidal.solvers.sampling import thin_by_cost
from medoidal.spaces.assignment import assign
from medoidal.spaces.base import Space
from medoidal.spaces.matrix import MatrixSpace, stored_if_cheaper

# One fit computes about this many distances for each row.
_DISTANCES_A_ROW = 500
_WORTH_SHARING = 3.0
_MOST_STORED = 5000
# Up to this many rows, threads are kept busier by a fit each than by sharing one.
_SIDE_BY_SIDE = 20_000


def for_many_fits(space: Space, n_fits: int, clock: Clock) -> Space:
    """The space with its exact costs stored, where computing them once is cheaper than in each fit."""
    pays = space.cost > _WORTH_SHARING and space.n_points <= min(_DISTANCES_A_ROW * n_fits, _MOST_STORED)
    # Under a time limit, storing could use it up.
    return stored_if_cheaper(space.precise()) if pays and not clock.limited else space


def sweep(space: Space, ks: list[int], options: Options, fixed: Indices, clock: Clock) -> list[Clustering]:
    """Fit each of `ks`, which increase. The default method starts each from the best medoids of the largest."""
    largest = fit_space(space, ks[-1], options, fixed, clock)
    if len(ks) == 1 or (options.method, options.init, options.n_init) != ("auto", "auto", 1):
        return [*(fit_space(space, k, options, fixed, clock) for k in ks[:-1]), largest]
    rng = options.generator()
    ranked = _by_worth(space, largest.medoids, fixed, ks[0], rng)
    runs = [replace(options, init=ranked[:k], random_state=own) for k, own in zip(ks, rng.spawn(len(ks)), strict=True)]

    def fit(run: Options) -> Clustering:
        return fit_space(
            space,
            len(run.init),
            run,
            fixed,
            clock,
            lambda _, found, limits: finish(space, found._replace(medoids=np.sort(found.medoids)), limits),
        )

    return [*(parallel_map if space.n_points <= _SIDE_BY_SIDE else map)(fit, runs[:-1]), largest]


def _by_worth(space: Space, medoids: Indices, fixed: Indices, n_kept: int, rng: np.random.Generator) -> Indices:
    """Order the medoids so that each one after the first `n_kept` is the cheapest to lose from those up to it."""
    points, weights = thin_by_cost(assign(space.precise(), medoids), space.weights, 1000 + 10 * len(medoids), rng)
    sample = MatrixSpace(space.precise().block(points, medoids), square=False)
    kept, dropped = np.arange(len(medoids)), []
    while len(kept) > n_kept:
        now = assign(sample, kept)
        removals = np.bincount(now.labels, weights * (now.second_distances - now.distances), len(kept))
        cheapest = np.where(np.isin(medoids[kept], fixed), np.inf, removals).argmin()
        dropped.append(kept[cheapest])
        kept = np.delete(kept, cheapest)
    return medoids[[*kept, *reversed(dropped)]]
