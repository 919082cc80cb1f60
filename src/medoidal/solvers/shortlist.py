"""The costs that can matter between some points and a shortlist of candidates, as a sparse table.

A candidate matters to a point only if it is about as near as the point's second medoid. Candidates are ordered so that
neighbours sit together and are cut into chunks of one vector each, and a point keeps just the chunks that hold such a
candidate. The table is thus as sparse as the data allows, and is still read a vector at a time.

Most of the other chunks are never computed. By the triangle inequality, no member of a chunk is nearer to a point than
its leader is, less the chunk's radius. In many dimensions a small share of the radius is enough, and without the
inequality all of it may not be, so the share is measured on a few points. What the table misses can only make a swap
look worse than it is.
"""

import math
from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Floats, Indices, aligned, group, scratch, slices, starts_of
from medoidal.runtime.clock import Clock
from medoidal.runtime.compile import kernel
from medoidal.runtime.lanes import (
    LANES,
    first_bit,
    highest,
    lanes_below,
    load,
    load_some,
    lowest,
    maximum,
    minimum,
    store,
    to_float32,
)
from medoidal.runtime.threads import parallel_map
from medoidal.spaces.assignment import Assignment, along_borders
from medoidal.spaces.base import Space, Tiles

_TINY = 1e-300
_PROBE_POINTS = 64
_PROBE_PAIRS = 4096
# About the nanoseconds that screening costs. Where it would save less, all distances are computed.
_SCREENING_PER_POINT, _SCREENING_SET_UP, _ENTRY_COST = 200, 5e5, 0.5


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
    """What a point is taken to pay where the table has no medoid for it: the highest cost seen."""
    column_starts: Indices
    column_entries: Indices
    column_points: Indices
    """The entries of each chunk, and the points that they belong to."""


class Shortlist(NamedTuple):
    candidates: Indices
    """The candidate at each position. A chunk that isn't full repeats its last."""
    places: Indices
    """The positions that aren't such repeats."""
    table: Table

    def positions(self, candidates: Indices) -> Indices:
        order = self.places[self.candidates[self.places].argsort()]
        return order[self.candidates[order].searchsorted(candidates)]


class Screen(NamedTuple):
    """A point needs a chunk if its cost to the leader, less the margin, is within its reach."""

    leaders: Indices
    margins: Floats
    medoid_chunks: Indices
    top: float


def tabulate(
    space: Space, now: Assignment, candidates: Indices, points: Indices, weights: Floats, slack: float, clock: Clock
) -> Shortlist:
    """Tabulate `candidates`, which include the medoids, for `points`, which count with `weights`.

    A point reaches beyond its second medoid by `slack` times the usual gap between first and second in its cluster.
    """
    k = len(now.medoids)
    saving = (len(candidates) * space.cost - _SCREENING_PER_POINT) * (len(points) - 2 * _PROBE_POINTS)
    screened = slack < np.inf and k > 3 and len(points) > 2 * _PROBE_POINTS and saving > _SCREENING_SET_UP
    ranks = _rank_clusters(space, now.medoids)
    candidates, places = _cut_into_chunks(space, now, ranks, candidates, screened)
    order = along_borders(now, points, ranks)
    points, weights = points[order], weights[order]
    labels, second = now.labels[points], now.second_distances[points]
    gaps = np.bincount(labels, second - now.distances[points], k) / np.maximum(np.bincount(labels, minlength=k), 1)
    reach = (second + slack * (gaps[labels] + _TINY)) * (1 + 1e-6) + np.finfo(space.dtype).tiny
    # Costs are stored in units that suit float32, whatever the user's are, and the weights make up for it.
    unit = 2.0 ** math.frexp(float(now.distances.max()))[1]

    n_chunks = len(candidates) // LANES
    screen = _make_screen(space, now, candidates, places, points, reach) if screened else None
    counts, ceilings = np.full(len(points), n_chunks), np.full(len(points), screen.top if screen else 0.0)

    def pack(some: slice) -> tuple[Floats, Indices]:
        clock.check()
        if screen:
            block, sources, chunks = _screened_costs(
                space, now, screen, candidates, points[some], reach[some], counts[some]
            )
        else:
            block = space.glance(points[some], candidates).reshape(-1)
            sources = np.arange(len(block) // LANES)
            chunks = np.tile(sources[:n_chunks], some.stop - some.start)
        costs = np.empty(len(block), np.float32)
        used = _pack(block, sources, reach[some], 1 / unit, costs, chunks, counts[some], ceilings[some])
        return costs[: used * LANES], chunks[:used]

    if screen:
        # Enough points that each chunk, once set up, serves many.
        batches = slices(len(points), min(max(1024, 4 * n_chunks), space.batch_size // 16, len(points) // 2 + 1))
    else:
        batches = space.row_batches(len(points), len(candidates))
    costs, chunks = zip(*parallel_map(pack, batches), strict=True)
    all_chunks = np.concatenate(chunks)
    all_costs = np.concatenate(costs, out=aligned(len(all_chunks) * LANES, np.float32))
    column_entries, column_starts = group(all_chunks, n_chunks)
    owners = np.arange(len(points)).repeat(counts)[column_entries]
    table = Table(
        all_costs, all_chunks, starts_of(counts), weights * unit, ceilings, column_starts, column_entries, owners
    )
    return Shortlist(candidates, places, table)


def _rank_clusters(space: Space, medoids: Indices) -> Indices:
    """Number the clusters so that near ones tend to be consecutive."""
    k = len(medoids)
    if k < 32:
        return np.arange(k)
    block = space.block(space.anchors(medoids), medoids[:: max(12, k // 256)])
    nearest = block.argmin(axis=1)
    block[np.arange(k), nearest] = np.inf
    return np.lexsort((block.argmin(axis=1), nearest)).argsort()


def _cut_into_chunks(
    space: Space, now: Assignment, ranks: Indices, candidates: Indices, screened: bool
) -> tuple[Indices, Indices]:
    """Return the candidate at each position, and the positions that aren't padding."""
    anchors = space.anchors(candidates)
    order = along_borders(now, anchors, ranks)
    places = np.arange(len(order))
    if screened:
        # A chunk within one cluster is tighter, which is worth some padding.
        homes = ranks[now.labels[anchors[order]]]
        sizes = np.bincount(homes)
        padding = starts_of(-sizes % LANES)
        if padding[-1] < 0.5 * len(order):
            places += padding[homes]
    n_positions = (places[-1] // LANES + 1) * LANES
    return candidates[order].repeat(np.append(places[1:], n_positions) - places), places


def _make_screen(
    space: Space, now: Assignment, candidates: Indices, places: Indices, points: Indices, reach: Floats
) -> Screen | None:
    """Measure the margins on a few points. Return None if too much would pass for screening to pay."""
    n_chunks = len(candidates) // LANES
    every_chunk = np.arange(n_chunks + 1)
    lanes = now.distances[space.anchors(candidates)].reshape(-1, LANES).argmin(axis=1)
    leading = every_chunk[:-1] * LANES + lanes
    spans: Floats = np.empty(len(candidates), space.dtype)
    space.fill(Tiles(space.anchors(candidates[leading]), every_chunk, candidates, every_chunk * LANES), spans)

    some = slice(None, None, len(points) // _PROBE_POINTS)
    probe = space.block(points[some], candidates)
    top = probe.max()
    # A chunk of one row, or of its repeats, has no radius to divide by.
    radii = np.maximum.reduceat(spans, every_chunk[:-1] * LANES) + (1e-12 * top + np.finfo(space.dtype).tiny)
    limits: Floats = np.minimum(reach[some], top).astype(space.dtype)
    cells = np.flatnonzero(probe < limits[:, None])
    rows, positions = np.divmod(cells[:: len(cells) // _PROBE_PAIRS + 1], len(candidates))
    needs = (probe[rows, leading[positions // LANES]] - limits[rows]).astype(np.float64) / radii[positions // LANES]
    order = needs.argsort()
    covered = np.cumsum((1 - probe[rows, positions] / limits[rows])[order])
    # The last hundredth doubles the entries to compute, which is worth it only where they are cheap.
    coverage = 0.997 if space.cost < 2 else 0.98
    share = max(needs[order[covered.searchsorted(coverage * covered[-1])]], 0) if len(needs) else 1

    margins: Floats = np.minimum(share * radii, top).astype(space.dtype)
    passing = (probe[:, leading] - margins < limits[:, None]).mean()
    if passing * (space.cost * space.scatter_penalty + _ENTRY_COST) > space.cost:
        return None
    by_id = places[candidates[places].argsort()]
    medoid_chunks = by_id[candidates[by_id].searchsorted(now.medoids)] // LANES
    return Screen(candidates[leading], margins, medoid_chunks, float(top))


def _screened_costs(
    space: Space, now: Assignment, screen: Screen, candidates: Indices, points: Indices, reach: Floats, counts: Indices
) -> tuple[Floats, Indices, Indices]:
    """Compute the entries that pass the screen, chunk by chunk, and set each point's count of them.

    Return their costs and, for each entry in the points' order, where its costs are and its chunk.
    """
    n_chunks = len(screen.leaders)
    forced = screen.medoid_chunks[now.labels[points]], screen.medoid_chunks[now.second_labels[points]]
    lists = []
    for some in space.row_batches(len(points), n_chunks):
        leads = space.glance(points[some], screen.leaders)
        passed = scratch(leads.size, np.intp, "passed")
        limits = screen.margins, reach[some], forced[0][some], forced[1][some]
        lists.append(passed[: _sift(leads, *limits, passed, counts[some])].copy())
    chunks = np.concatenate(lists)
    order, starts = group(chunks, n_chunks)
    block = scratch(len(order) * LANES, space.dtype)
    space.fill(Tiles(points.repeat(counts)[order], starts, candidates, np.arange(n_chunks + 1) * LANES), block)
    sources = np.empty_like(order)
    sources[order] = np.arange(len(order))
    return block, sources, chunks


@kernel
def _sift(
    leads: Floats, margins: Floats, reach: Floats, first: Indices, second: Indices, passed: Indices, counts: Indices
) -> int:
    """List the chunks that pass the screen, row by row. Those of a row's two medoids always do."""
    n_rows, n_chunks = leads.shape
    used = 0
    for row in range(n_rows):
        leads[row, first[row]] = leads[row, second[row]] = -np.inf
        before = used
        for chunk in range(0, n_chunks, LANES):
            values = load_some(leads, row * n_chunks + chunk, n_chunks - chunk, np.inf)
            lanes = lanes_below(values - load_some(margins, chunk, n_chunks - chunk, 0.0), reach[row])
            while lanes:
                passed[np.uintp(used)] = chunk + first_bit(lanes)
                used, lanes = used + 1, lanes & (lanes - 1)
        counts[row] = used - before
    return used


@kernel
def _pack(
    block: Floats,
    sources: Indices,
    reach: Floats,
    scale: float,
    costs: Floats,
    chunks: Indices,
    counts: Indices,
    ceilings: Floats,
) -> int:
    """Write the entries within each point's reach to `costs`, and cut `chunks` and `counts` down to them."""
    used = end = 0
    for row in range(len(counts)):
        begin, end = end, end + counts[row]
        low = high = load(block, sources[begin] * LANES)
        for entry in range(begin + 1, end):
            values = load(block, sources[entry] * LANES)
            low, high = minimum(low, values), maximum(high, values)
        base, top = lowest(low), highest(maximum(high, ceilings[row]))
        # Costs that tie for the highest, as all do between sparse rows that share nothing, are left to the ceiling.
        limit = reach[row] if reach[row] < top else top
        before = used
        for entry in range(begin, end):
            values = load(block, sources[entry] * LANES)
            store(costs, used * LANES, to_float32((values - base) * scale))
            chunks[used] = chunks[entry]
            used += lanes_below(values, limit) != 0
        counts[row], ceilings[row] = used - before, (top - base) * scale
    return used
