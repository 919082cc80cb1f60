"""Fit several k to one space."""

from medoidal.fit import fit_space
from medoidal.fit.options import Options
from medoidal.fit.result import Clustering
from medoidal.runtime.arrays import Indices
from medoidal.runtime.clock import Clock
from medoidal.spaces.base import Space


def sweep(space: Space, ks: list[int], options: Options, fixed: Indices, clock: Clock) -> list[Clustering]:
    return [fit_space(space, k, options, fixed, clock) for k in ks]
