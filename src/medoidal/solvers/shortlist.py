"""The costs that can matter between some points and a shortlist of candidates, as a sparse table.

A candidate matters to a point only if it is about as near as the point's second medoid. Candidates are ordered so that
neighbours sit together and are cut into chunks of one vector each, and a point keeps just the chunks that hold such a
candidate. The table is thus as sparse as the data allows, and is still read a vector at a time.
"""

from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Array, Floats, Indices, group, order_by, starts_of
from medoidal.runtime.clock import Clock
from medoidal.runtime.compile import kernel
from medoidal.runtime.lanes import (
    LANES,
    highest,
    lanes_below,
    load,
    lowest,
    maximum,
    minimum,
    store,
    to_float32,
)
from medoidal.runtime.threads import parallel_map
from medoidal.spaces.assignment import Assignment
from medoidal.spaces.base import Space


class Table(NamedTuple):
    """An entry is one point's costs to one chunk, less its lowest cost, so that float32 keeps their differences."""

    costs: Floats
    """`LANES` for each entry."""
    chunks: Indices
    """The chunk of each entry."""
    starts: Indices
    """Where each point's entries begin."""
    weights: Floats
    ceilings: Floats
    """What a point is taken to pay where the table has no medoid for it."""
    column_starts: Indices
    column_entries: Indices
    column_points: Indices
    """The entries of each chunk, and the points that they belong to."""


class Shortlist(NamedTuple):
    candidates: Indices
    """The candidate at each position. The last is repeated to fill its chunk."""
    n_candidates: int
    table: Table

    def positions(self, candidates: Indices) -> Indices:
        order = self.candidates[: self.n_candidates].argsort()
        return order[self.candidates[order].searchsorted(candidates)]


def tabulate(
    space: Space,
    now: Assignment,
    candidates: Indices,
    points: Indices,
    weights: Floats,
    slack: float,
    clock: Clock,
) -> Shortlist:
    """Tabulate `candidates`, which include the medoids, for `points`, which count with `weights`.

    A point reaches beyond its second medoid by `slack` times the usual gap between first and second in its cluster.
    """
    k = len(now.medoids)
    n_candidates = len(candidates)
    ranks = _rank_clusters(space, now.medoids)
    candidates = candidates[_neighbours_together(now, ranks, space.anchors(candidates))]
    candidates = np.concatenate((candidates, candidates[-1:].repeat(-n_candidates % LANES)))
    order = _neighbours_together(now, ranks, points)
    points, weights = points[order], weights[order]
    labels, first, second = now.labels[points], now.distances[points], now.second_distances[points]
    gaps = np.bincount(labels, second - first, k) / np.maximum(np.bincount(labels, minlength=k), 1)
    reach = second + slack * gaps[labels]

    by_chunk = candidates.reshape(-1, LANES)
    near = _chunks_in_reach(space, now.medoids, candidates, labels, first, reach)
    counts, ceilings = np.empty(len(points), np.intp), np.empty(len(points))

    def pack(some: slice) -> tuple[Floats, Indices]:
        clock.check()
        present = np.arange(len(by_chunk)) if near is None else near[np.unique(labels[some])].any(axis=0).nonzero()[0]
        block = space.glance(points[some], by_chunk[present].reshape(-1))
        costs, chunks = block.reshape(-1).view(np.float32), np.empty(block.size // LANES, np.intp)
        used = _pack(block, present, reach[some], costs, chunks, counts[some], ceilings[some])
        return costs[: used * LANES].copy(), chunks[:used].copy()

    width = len(candidates) if near is None else 2 * LANES * int(near.sum()) // k
    packed = parallel_map(pack, space.row_batches(len(points), width))
    costs, chunks = (np.concatenate(arrays) for arrays in zip(*packed, strict=True))
    column_entries, column_starts = group(chunks, len(by_chunk))
    owners = np.arange(len(points)).repeat(counts)[column_entries]
    table = Table(costs, chunks, starts_of(counts), weights, ceilings, column_starts, column_entries, owners)
    return Shortlist(candidates, n_candidates, table)


def _rank_clusters(space: Space, medoids: Indices) -> Indices:
    """Number the clusters so that near ones tend to be consecutive."""
    k = len(medoids)
    if k < 32:
        return np.arange(k)
    block = space.block(space.anchors(medoids), medoids[:: max(12, k // 256)])
    nearest = block.argmin(axis=1)
    block[np.arange(k), nearest] = np.inf
    return np.lexsort((block.argmin(axis=1), nearest)).argsort()


def _neighbours_together(now: Assignment, ranks: Indices, points: Indices) -> Indices:
    order = order_by(ranks[now.second_labels[points]], len(ranks))
    return order[order_by(ranks[now.labels[points[order]]], len(ranks))]


def _chunks_in_reach(
    space: Space, medoids: Indices, candidates: Indices, labels: Indices, first: Floats, reach: Floats
) -> Array | None:
    """For each cluster, the chunks that the triangle inequality cannot rule out; None where it isn't worth trying."""
    if not (space.triangle_power and space.symmetric) or len(medoids) < 16 or len(labels) < 4 * len(medoids):
        return None
    root = 1 / space.triangle_power
    radii = np.zeros(len(medoids))
    np.maximum.at(radii, labels, first**root + reach**root)
    limits: Floats = (1.0001 * radii**space.triangle_power).astype(space.dtype)[:, None]

    def within(some: slice) -> Array:
        inside = space.glance(medoids[some], candidates) <= limits[some]
        halves = inside.view(np.uint64)
        return (halves[:, ::2] | halves[:, 1::2]) != 0

    return np.concatenate(parallel_map(within, space.row_batches(len(medoids), len(candidates))))


@kernel
def _pack(
    block: Floats,
    present: Indices,
    reach: Floats,
    costs: Floats,
    chunks: Indices,
    counts: Indices,
    ceilings: Floats,
) -> int:
    """Move the chunks within each row's reach to the front of `costs`, which is the memory of `block`."""
    n_rows, width = block.shape
    used = 0
    for row in range(n_rows):
        low = high = load(block, row * width)
        for column in range(LANES, width, LANES):
            values = load(block, row * width + column)
            low, high = minimum(low, values), maximum(high, values)
        base, top = lowest(low), highest(high)
        # Costs that tie for the highest, as all do between sparse rows that share nothing, are left to the ceiling.
        limit = reach[row] + 1e-6 * reach[row] + 1e-30
        limit = limit if limit < top else top
        before = used
        for chunk in range(present.size):
            values = load(block, row * width + chunk * LANES)
            store(costs, used * LANES, to_float32(values - base))
            chunks[used] = present[chunk]
            used += lanes_below(values, limit) != 0
        counts[row] = used - before
        ceiling = 2 * (limit - base)
        ceilings[row] = ceiling if ceiling < top - base else top - base
    return used
