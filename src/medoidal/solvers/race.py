"""Find each cluster's most promising candidates without pricing them all.

The members of a cluster are scored on a few shared reference points, the best quarter on several times as many, and so
on. Sharing the references makes the noise common to rivals, so it mostly cancels in their ranking.
"""

from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Floats, Indices, group, order_by, starts_of
from medoidal.runtime.clock import Clock
from medoidal.solvers.sums import column_sums
from medoidal.spaces.assignment import Assignment
from medoidal.spaces.base import Space, Tiles


class Jury(NamedTuple):
    """For each cluster, the points that care where its medoid is: its own, and those whose second medoid it is."""

    points: Indices
    starts: Indices
    weights: Floats
    caps: Floats
    """What each would pay at most: if the candidate replaced the medoid, and if it joined the medoids."""
    odds: Floats
    """The running total of how much each should be drawn."""

    @classmethod
    def of(cls, now: Assignment, weights: Floats) -> "Jury":
        k = len(now.medoids)
        points = order_by(now.second_labels, k)
        points = points[weights[points] > 0]
        n_own = len(points)
        if k > 1:
            others = order_by(now.labels, k)
            points = np.concatenate((points, others[weights[others] > 0]))
        order, starts = group(np.concatenate((now.labels[points[:n_own]], now.second_labels[points[n_own:]])), k)
        points, own = points[order], order < n_own
        caps = np.empty((len(points), 2))
        caps[:, 1] = now.distances[points]
        caps[:, 0] = np.where(own, now.second_distances[points], caps[:, 1])
        weights = weights[points]
        odds = np.zeros(len(points) + 1)
        np.cumsum(weights * np.where(own, 1, OTHERS), out=odds[1:])
        return cls(points, starts, weights, caps, odds)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Indices, Indices, Floats]:
        """Draw up to `size` jurors for each cluster, evenly spaced. Return their positions, bounds and weights."""
        available = self.starts[1:] - self.starts[:-1]
        counts = np.minimum(available, size)
        starts = starts_of(counts)
        cluster = np.arange(len(counts)).repeat(counts)
        rank = np.arange(starts[-1]) - starts[cluster]
        low = self.odds[self.starts]
        spacing = ((low[1:] - low[:-1]) / np.maximum(counts, 1))[cluster]
        drawn = self.odds.searchsorted(low[cluster] + (rank + rng.random(len(rank))) * spacing, "right") - 1
        drawn = np.minimum(drawn, len(self.points) - 1)
        everyone = (available <= size)[cluster]
        drawn = np.where(everyone, self.starts[cluster] + rank, drawn)
        odds = np.maximum(self.odds[drawn + 1] - self.odds[drawn], 1e-300)
        return drawn, starts, self.weights[drawn] * np.where(everyone, 1, spacing / odds)


OTHERS = 0.3


def race(
    space: Space,
    jury: Jury,
    candidates: Indices,
    homes: Indices,
    keep: tuple[int, int],
    first_size: int,
    rng: np.random.Generator,
    clock: Clock,
) -> Indices:
    """Return for each cluster its `keep[0]` best candidates to replace its medoid, and its `keep[1]` best to add.

    `homes` holds the cluster of each candidate, and `first_size` is the number of jurors in the first heat.
    """
    k = len(jury.starts) - 1
    if not len(candidates):
        return candidates
    order, starts = group(homes, k)
    candidates, homes = candidates[order], homes[order]
    size = first_size
    share = 1.0
    entered = starts[1:] - starts[:-1]
    usual = len(candidates) / k
    while True:
        drawn, row_starts, weights = jury.draw(size, rng)
        tiles = Tiles(jury.points[drawn], row_starts, candidates, starts)
        scores = column_sums(space, tiles, weights, clock, jury.caps[drawn])
        share /= 4
        last = usual * share <= 1.5 * sum(keep) or len(drawn) == len(jury.points)
        chosen = np.zeros(len(candidates), np.bool_)
        for score, count in zip(scores, keep, strict=True):
            if count:
                quotas = np.full(k, count) if last else np.maximum(entered * (share * count / sum(keep)), count)
                chosen[best_of_each(score, homes, quotas)] = True
        candidates, homes = candidates[chosen], homes[chosen]
        if last:
            return candidates
        starts = starts_of(np.bincount(homes, minlength=k))
        size *= 3


def best_of_each(scores: Floats, homes: Indices, quotas: Floats) -> Indices:
    """Return the positions of each cluster's lowest scores. Equal scores, as repeated rows have, count once."""
    # Floats that aren't negative sort as their bits do, so one integer sort orders by cluster and then by score.
    keys = (scores.view(np.int64) >> len(quotas).bit_length()) | (homes << (63 - len(quotas).bit_length()))
    order = keys.argsort()
    keys = keys[order]
    order = order[np.concatenate(((True,), keys[1:] != keys[:-1]))]
    homes = homes[order]
    ranks = np.arange(len(order)) - starts_of(np.bincount(homes, minlength=len(quotas)))[homes]
    return order[ranks < quotas[homes]]
