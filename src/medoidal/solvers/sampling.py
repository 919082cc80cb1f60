"""Weighted draws without replacement."""

import numpy as np

from medoidal.runtime.arrays import Floats, Indices


def draw(odds: Floats, size: int, rng: np.random.Generator) -> Indices:
    """Draw `size` different positions, favouring them by `odds`. Those with odds of zero come last."""
    if size >= len(odds):
        return np.arange(len(odds))
    return np.sort((odds / (rng.random(len(odds)) - 1)).argpartition(size)[:size])


def thin(weights: Floats, odds: Floats, size: float, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Keep about `size` points, favouring them by `odds`, with weights that make their sums stand for all.

    The draw is evenly spaced, so points that are ordered by cluster are sampled cluster by cluster.
    """
    chances = np.minimum(odds * (size / odds.sum()), 1)
    marks = np.floor(np.cumsum(chances) + rng.random())
    kept = np.flatnonzero(np.diff(marks, prepend=0))
    return kept, weights[kept] / chances[kept]
