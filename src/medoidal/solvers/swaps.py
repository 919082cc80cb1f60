"""Swap search over a shortlist, with the price of every swap known at all times.

With d1 and d2 the costs of a point's nearest and second medoid, swapping candidate c for medoid m changes the loss by

    gain[c]      = Σ over all points    of w·min(d(i, c) − d1, 0)
  + removal[m]   = Σ over points of m   of w·(d2 − d1)
  + rebate[m, c] = Σ over points of m   of w·(clip(d(i, c), d1, d2) − d2)

A swap changes d1 or d2 for a few points only, so their terms are taken out and put back (Resende and Werneck, 2007).
Rebates are zero for most pairs, and are stored as slabs of one chunk each, handed out on first use.
"""

from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Array, Floats, Indices, weighted_sum
from medoidal.runtime.clock import Clock
from medoidal.runtime.compile import kernel, step
from medoidal.runtime.lanes import (
    LANES,
    at,
    filled,
    first_bit,
    lanes_equal,
    load,
    lowest,
    maximum,
    minimum,
    multiply_add,
    store,
    to_float64,
)
from medoidal.solvers.shortlist import Shortlist, Table

# Work is counted in table entries touched, each a nanosecond or two. A kernel returns to Python after this many.
_WORK_PER_CALL = 1 << 24
_WORK_PER_POINT = 12

# Slab 0 stays zero. Slab 1 takes the writes that find no room, which only makes their swaps look worse than they are.
_SPILL = 1

_LOSS, _WORK, _SLABS_USED, _LOSS_TO_BEAT, _KICKS, _QUEUE_HEAD, _QUEUE_TAIL = range(7)


class State(NamedTuple):
    medoids: Indices
    """The position of each medoid in the shortlist. Label k stands for a point's ceiling."""
    labels_at: Indices
    """The label of the medoid at each position."""
    open_lanes: Indices
    """For each chunk, a bit for each lane that is a medoid."""
    nearest: Indices
    distances: Floats
    """For each point, its nearest and second medoid."""
    gain: Floats
    removal: Floats
    slab_of: Array
    slabs: Floats
    touched: Array
    """The medoids whose points have changed since their swaps were last looked at."""
    counters: Floats


class SwapSearch:
    """Medoids among a shortlist. The first `n_fixed` never move."""

    def __init__(self, shortlist: Shortlist, medoids: Indices, n_fixed: int = 0) -> None:
        self._shortlist, self._table, self._n_fixed = shortlist, shortlist.table, n_fixed
        self._scale = weighted_sum(self._table.weights, self._table.ceilings)
        self._points = np.empty(len(self._table.weights) + 1, np.intp)
        self._n_slabs = 64 * len(medoids) + len(self._table.chunks) // 4
        self.work = 0.0
        self._start(shortlist.positions(medoids))

    @property
    def medoids(self) -> Indices:
        return self._shortlist.candidates[self._state.medoids]

    @property
    def loss(self) -> float:
        """The loss over the table's points, less a constant of the table."""
        return float(self._state.counters[_LOSS])

    def _start(self, positions: Indices) -> None:
        k, n_points, n_positions = len(positions), len(self._table.weights), len(self._shortlist.candidates)
        n_chunks = n_positions // LANES
        labels_at = np.full(n_positions, k)
        labels_at[positions] = np.arange(k)
        gain = np.zeros(n_positions)
        gain[self._shortlist.n_candidates :] = np.inf
        slabs = np.empty(LANES * (2 + min(self._n_slabs, (k + 1) * n_chunks + 1)))
        slabs[: 2 * LANES] = 0
        counters = np.zeros(7)
        counters[_SLABS_USED] = 2
        self._state = State(
            medoids=positions.copy(),
            labels_at=labels_at,
            open_lanes=np.packbits(labels_at < k, bitorder="little").view("<u2").astype(np.intp),
            nearest=np.empty((n_points, 2), np.intp),
            distances=np.empty((n_points, 2)),
            gain=gain,
            removal=np.zeros(k + 1),
            slab_of=np.zeros((k + 1, n_chunks), np.int32),
            slabs=slabs,
            touched=np.ones(k + 1, np.bool_),
            counters=counters,
        )
        self._fresh = True

    def improve(
        self, clock: Clock, rng: np.random.Generator | None = None, kicks: int = 0, work: float = np.inf
    ) -> None:
        """Swap until no swap improves. Then, within `kicks` and `work`: force a swap, repair, and keep any gain."""
        while True:
            draws = rng.random((min(kicks, 4096), 4)) if rng and kicks else np.empty((0, 4))
            state = self._state
            state.counters[_WORK] = state.counters[_KICKS] = 0
            finished = _search(
                self._table,
                state,
                self._points,
                state.medoids.copy(),
                self._fresh,
                self._n_fixed,
                self._shortlist.n_candidates,
                1e-13 * self._scale,
                draws,
                float(min(work, _WORK_PER_CALL)),
                _WORK_PER_CALL,
            )
            self._fresh = False
            self.work += state.counters[_WORK]
            work -= state.counters[_WORK]
            kicks = kicks - int(state.counters[_KICKS]) if work > 0 else 0
            if state.counters[_SLABS_USED] * LANES == len(state.slabs):
                self._n_slabs *= 2
                self._start(state.medoids)
            elif finished and not kicks:
                return
            if clock.expired():
                return


@step
def _rerank(table: Table, state: State, point: int, fresh: bool) -> None:
    """Find a point's two nearest medoids, and replace its terms in the prices. A fresh point has no terms yet."""
    first = second = len(state.medoids)
    d1 = d2 = table.ceilings[point]
    begin, end = table.starts[point], table.starts[point + 1]
    for entry in range(begin, end):
        chunk = at(table.chunks, entry)
        lanes = at(state.open_lanes, chunk)
        while lanes:
            lane = first_bit(lanes)
            lanes &= lanes - 1
            cost, label = at(table.costs, entry * LANES + lane), at(state.labels_at, chunk * LANES + lane)
            second = first if cost < d1 else (label if cost < d2 else second)
            d2 = d1 if cost < d1 else (cost if cost < d2 else d2)
            first = label if cost < d1 else first
            d1 = cost if cost < d1 else d1

    weight = table.weights[point]
    old, old_d1, old_d2, old_weight = first, d1, d2, 0.0
    if not fresh:
        old, old_d1, old_d2 = state.nearest[point, 0], state.distances[point, 0], state.distances[point, 1]
        old_weight = -weight
    state.nearest[point, 0], state.nearest[point, 1] = first, second
    state.distances[point, 0], state.distances[point, 1] = d1, d2
    state.removal[old] += old_weight * (old_d2 - old_d1)
    state.removal[first] += weight * (d2 - d1)
    state.touched[old] = state.touched[first] = True
    state.counters[_LOSS] += weight * d1 + old_weight * old_d1
    state.counters[_WORK] += end - begin + _WORK_PER_POINT

    n_chunks = len(state.open_lanes)
    for entry in range(begin, end):
        chunk = at(table.chunks, entry)
        costs = to_float64(load(table.costs, entry * LANES))
        slab = at(state.slab_of, first * n_chunks + chunk)
        if slab == 0:
            slab = np.int32(state.counters[_SLABS_USED])
            if slab * LANES < len(state.slabs):
                state.counters[_SLABS_USED] += 1
                state.slab_of[first, chunk] = slab
                store(state.slabs, slab * LANES, filled(costs, 0.0))
            else:
                slab = np.int32(_SPILL)
        rebate = minimum(maximum(costs, d1), d2) - d2
        store(state.slabs, slab * LANES, multiply_add(rebate, weight, load(state.slabs, slab * LANES)))
        slab = at(state.slab_of, old * n_chunks + chunk)
        slab = slab if slab else np.int32(_SPILL)
        rebate = minimum(maximum(costs, old_d1), old_d2) - old_d2
        store(state.slabs, slab * LANES, multiply_add(rebate, old_weight, load(state.slabs, slab * LANES)))
        gain = multiply_add(minimum(costs, d1) - d1, weight, load(state.gain, chunk * LANES))
        store(state.gain, chunk * LANES, multiply_add(minimum(costs, old_d1) - old_d1, old_weight, gain))


@step
def _move(table: Table, state: State, label: int, position: int, points: Indices) -> int:
    """Move a medoid, and list the points whose two nearest it changes. Return their number."""
    count = 0
    old = state.medoids[label]
    for index in range(table.column_starts[old // LANES], table.column_starts[old // LANES + 1]):
        point = at(table.column_points, index)
        points[np.uintp(count)] = point
        count += (at(state.nearest, 2 * point) == label) | (at(state.nearest, 2 * point + 1) == label)
    chunk, lane = position // LANES, position % LANES
    for index in range(table.column_starts[chunk], table.column_starts[chunk + 1]):
        point = at(table.column_points, index)
        points[np.uintp(count)] = point
        nearer = at(table.costs, at(table.column_entries, index) * LANES + lane) < at(state.distances, 2 * point + 1)
        count += nearer & (at(state.nearest, 2 * point) != label) & (at(state.nearest, 2 * point + 1) != label)
    state.counters[_WORK] += table.column_starts[chunk + 1] - table.column_starts[chunk]
    state.open_lanes[old // LANES] ^= 1 << (old % LANES)
    state.open_lanes[chunk] ^= 1 << lane
    state.labels_at[old], state.labels_at[position] = len(state.medoids), label
    state.medoids[label] = position
    return count


@step
def _best_position(state: State, label: int, tolerance: float) -> int:
    """The best place for one medoid, or -1 if none is better than its own."""
    n_chunks = len(state.open_lanes)
    state.counters[_WORK] += n_chunks
    low = filled(load(state.gain, 0), np.inf)
    for chunk in range(n_chunks):
        slab = at(state.slab_of, label * n_chunks + chunk)
        low = minimum(low, load(state.gain, chunk * LANES) + load(state.slabs, slab * LANES))
    best = lowest(low)
    if best + state.removal[label] < -tolerance:
        for chunk in range(n_chunks):
            slab = at(state.slab_of, label * n_chunks + chunk)
            found = lanes_equal(load(state.gain, chunk * LANES) + load(state.slabs, slab * LANES), best)
            found &= ~at(state.open_lanes, chunk)
            if found:
                return chunk * LANES + first_bit(found)
    return -1


@step
def _choose_kick(state: State, n_fixed: int, n_candidates: int, draws: Floats, kick: int) -> tuple[int, int]:
    """A medoid and a place for it: the best of a few random places to add one, and a medoid that is cheap to lose."""
    k = len(state.medoids)
    position = -1
    stride = int(draws[kick, 1] * n_candidates)
    for attempt in range(TRIES):
        other = (int(draws[kick, 0] * n_candidates) + attempt * stride) % n_candidates
        if state.labels_at[other] == k and (position < 0 or state.gain[other] < state.gain[position]):
            position = other
    if position < 0:
        return -1, -1
    label, cheapest = -1, np.inf
    stride = int(draws[kick, 3] * k)
    for attempt in range(LTRIES):
        other = n_fixed + (int(draws[kick, 2] * k * k) + attempt * stride) % (k - n_fixed)
        price = state.removal[other]
        if price < cheapest:
            label, cheapest = other, price
    return label, position


TRIES = 4
LTRIES = 4


@kernel
def _search(
    table: Table,
    state: State,
    points: Indices,
    best: Indices,
    fresh: bool,
    n_fixed: int,
    n_candidates: int,
    tolerance: float,
    draws: Floats,
    work_for_kicks: float,
    work_limit: int,
) -> bool:
    """Descend, then kick and descend again for each row of `draws`. Return whether the descent was finished.

    Each turn of the loop makes one move, whether it improves, kicks or undoes, so that the steps are compiled once.
    """
    k, counters = len(state.medoids), state.counters
    count = len(table.weights) if fresh else 0
    label = clean = kick = 0
    to_beat = np.inf
    undoing = False
    while True:
        for index in range(count):
            _rerank(table, state, index if fresh else points[index], fresh)
        fresh, count, position = False, 0, -1

        # The first descent looks at every medoid; a repair only at those that it has touched.
        while position < 0 and clean < k and not undoing:
            label = label + 1 if label + 1 < k else 0
            clean += 1
            if label >= n_fixed and (state.touched[label] or to_beat == np.inf):
                state.touched[label] = False
                position = _best_position(state, label, tolerance)
        if position >= 0:
            clean = 0
            if to_beat == np.inf and counters[_WORK] > work_limit:
                return False
        elif undoing or counters[_LOSS] > to_beat + tolerance:
            undoing = True
            for other in range(k):
                if state.medoids[other] != best[other]:
                    if state.labels_at[best[other]] == k:
                        label, position = other, best[other]
                        break
                    # Another medoid has taken its place, so let the two trade labels.
                    rival = state.labels_at[best[other]]
                    best[other], best[rival] = best[rival], best[other]
                    position = -2
            if position == -2:
                continue
        if position < 0:
            undoing, to_beat = False, counters[_LOSS]
            for other in range(k):
                best[other], state.touched[other] = state.medoids[other], False
            if kick == len(draws) or counters[_WORK] > work_for_kicks or n_fixed == k:
                counters[_KICKS] = kick if n_fixed < k else len(draws)
                return True
            label, position = _choose_kick(state, n_fixed, n_candidates, draws, kick)
            kick, clean = kick + 1, 0
            if position < 0:
                label = 0
                continue
        count = _move(table, state, label, position, points)
