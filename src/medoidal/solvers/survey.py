"""The default search over more rows than a table of costs should hold.

Swaps are priced on a weighted sample, but every row is a candidate, and has its say in the end. Each pass over the rows
is one `scan` that keeps nothing, so memory doesn't grow with n, and the passes may run on other machines.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Floats, Indices, group
from medoidal.runtime.clock import Clock, OutOfTime
from medoidal.solvers import rounds
from medoidal.solvers.problem import Problem, Solution
from medoidal.solvers.race import Jury, inner_half, race
from medoidal.solvers.samples import Sample, draw_sample, part_generator
from medoidal.solvers.sampling import draw, remoteness, thin_by_cost
from medoidal.solvers.sums import column_sums
from medoidal.spaces.assignment import Assignment, assign
from medoidal.spaces.base import Tiles
from medoidal.spaces.rows import RowSpace, ScannedSpace

# For each cluster: the candidates that all parts together put forward, by race and by lot, and the rivals at the end.
_FINALISTS = 24
_DRAWN = 16
_RIVALS = 15
# A survey that lowers the loss by this share has found rows that the sample knew nothing of, and there may be more.
_SURPRISE = 0.15
_MOST_SURVEYS = 6


def sample_size(k: int) -> int:
    return max(1 << 15, 64 * k)


class Briefing(NamedTuple):
    """What every part is told about the sample and its medoids."""

    sample: RowSpace
    medoids: RowSpace
    jury: Jury
    n_rows: int
    seed: int
    clock: Clock


def solve(problem: Problem, start: Indices | None) -> Solution:
    space, k, clock = problem.space, problem.k, problem.clock
    assert isinstance(space, ScannedSpace)
    sample = draw_sample(space, sample_size(k) // 4, problem.fixed if start is None else start, problem.rng)
    medoids = _search(problem, sample, None if start is None else sample.positions(start))
    n_iter = 1
    try:
        for _ in range(min(_MOST_SURVEYS, problem.max_iter - 1)):
            clock.report("surveying all rows")
            found = space.scan(partial(_survey_part, _brief(problem, sample, medoids)))
            ids, sample = sample.ids[medoids], Sample.join([sample.guests(medoids), *found])
            before = assign(sample.space.precise(), sample.positions(ids))
            medoids, n_iter = _search(problem, sample, before.medoids), n_iter + 1
            if assign(sample.space.precise(), medoids).loss >= (1 - _SURPRISE) * before.loss:
                break
        if n_iter == problem.max_iter:
            return Solution(sample.ids[medoids], n_iter, "max_iter")
        clock.report("settling on all rows")
        return Solution(sample.ids[_settle(problem, space, sample, medoids)], n_iter + 1)
    except OutOfTime:
        return Solution(sample.ids[medoids], n_iter, "time_limit")


def _search(problem: Problem, sample: Sample, start: Indices | None) -> Indices:
    small = replace(problem, space=sample.space, fixed=sample.positions(problem.fixed), max_iter=300)
    return rounds.search(small, start).medoids


def _assign_sample(sample: Sample, medoids: Indices) -> tuple[RowSpace, Assignment]:
    """The sample's space, in a precision that resolves its clusters, and its assignment."""
    now = assign(sample.space.precise(), medoids)
    coarse = now.loss < sample.space.finest * sample.space.weights.sum()
    return sample.space.precise() if coarse else sample.space, now


def _brief(problem: Problem, sample: Sample, medoids: Indices) -> Briefing:
    problem.clock.check()
    space, now = _assign_sample(sample, medoids)
    jury, seed = Jury.of(now, space.points, space.weights), int(problem.rng.integers(1 << 62))
    return Briefing(space, space.subset(medoids), jury, problem.space.n_points, seed, problem.clock)


def _survey_part(brief: Briefing, part: RowSpace, offset: int) -> Sample:
    """The part's share of the next sample, in which only the candidates that it puts forward may be medoids."""
    brief.clock.check()
    rng, k, share = part_generator(brief.seed, offset), brief.medoids.n_points, part.n_points / brief.n_rows
    part = part.precise() if brief.sample.dtype is np.float64 else part
    now = assign(part.against(brief.medoids), brief.medoids.points)
    allowed, inner = part.allowed, part.allowed[inner_half(now, part.allowed)]
    quotas, across = np.full(k, math.ceil(_FINALISTS * share)), brief.sample.against(part)
    finalists = race(across, brief.jury, inner, now.labels[inner], quotas, 16, rng, brief.clock)
    far = allowed[draw(remoteness(now, part.weights)[allowed], math.ceil(2 * k * share) + 4, rng)]
    anywhere = rng.choice(allowed, min(math.ceil(_DRAWN * k * share), len(allowed)), replace=False)
    candidates = np.unique(np.concatenate((finalists, far, anywhere)))

    # Candidates count for themselves alone: one that stood for other rows would seem to serve them all at no cost.
    others = part.weights.copy()
    others[candidates] = 0
    points, weights = thin_by_cost(now, others, max(sample_size(k) * share, 4), rng)
    points, weights = np.concatenate((points, candidates)), np.concatenate((weights, part.weights[candidates]))
    found = Sample.of(part, offset, points, weights, candidates)
    found.space.allowed = found.positions(candidates + offset)
    return found


def _settle(problem: Problem, space: ScannedSpace, sample: Sample, medoids: Indices) -> Indices:
    """Let all rows of each cluster choose between its medoid and its best rivals. The loss can only fall."""
    k, clock = problem.k, problem.clock
    local, now = _assign_sample(sample, medoids)
    others = np.setdiff1d(local.allowed, medoids)
    others = others[now.labels[others] >= len(problem.fixed)]
    rivals = race(
        local, Jury.of(now, local.points, local.weights), others, now.labels[others], np.full(k, _RIVALS), 32, problem.rng, clock
    )
    homes = np.concatenate((np.arange(k), now.labels[rivals]))
    order, starts = group(homes, k)
    entrants = np.concatenate((medoids, rivals))[order]
    sums = np.sum(space.scan(partial(_sum_part, local.subset(entrants), starts, local.dtype, clock)), axis=0)
    return entrants[np.lexsort((sums, homes[order]))[starts[:-1]]]


def _sum_part(entrants: RowSpace, starts: Indices, dtype: type, clock: Clock, part: RowSpace, _offset: int) -> Floats:
    """Each entrant's sum over the part's rows of its cluster. A cluster's first entrant is its medoid."""
    clock.check()
    space = (part.precise() if dtype is np.float64 else part).against(entrants)
    rows, row_starts = group(assign(space, starts[:-1]).labels, len(starts) - 1)
    return column_sums(space, Tiles(rows, row_starts, entrants.points, starts), part.weights[rows], clock)[0]
