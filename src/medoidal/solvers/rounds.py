"""The default search over a space that is all at hand: assign, shortlist, swap, and again."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from medoidal.runtime.arrays import Indices
from medoidal.runtime.clock import OutOfTime
from medoidal.solvers.problem import Problem, Solution
from medoidal.solvers.race import Jury, race
from medoidal.solvers.sampling import draw, thin
from medoidal.solvers.shortlist import tabulate
from medoidal.solvers.starts import random_start
from medoidal.solvers.swaps import SwapSearch
from medoidal.spaces.assignment import Assignment, assign
from medoidal.spaces.base import Space


class Round(NamedTuple):
    """Candidates are counted for each cluster."""

    n_points: int
    n_replacing: int
    n_adding: int
    n_far: int
    n_jurors: int
    n_kicks: int
    slack: float


def _plan(space: Space, k: int) -> list[Round]:
    n = space.n_points
    return [
        Round(max(1000, 20 * k), 0, 0, 16, 0, 0, 0.5),
        Round(max(2000, 50 * k), 8, 8, 4, 24, k, 0.5),
        Round(n, 8, 8, 1, 32, k, 0.5),
        Round(n, 12, 4, 1, 32, 0, 0.2),
    ]


def search(problem: Problem, start: Indices | None, kicks: bool = True) -> Solution:
    """Improve on `start`, or on random medoids. Without `kicks`, stop at the first local optimum."""
    space = problem.space
    best = now = assign(space, random_start(problem) if start is None else start)
    plan = _plan(space, problem.k)[0 if start is None else 2 :]
    for n_iter, this in enumerate(plan[: problem.max_iter], 1):
        problem.clock.report(f"searching: loss {best.loss:.6g}", n_iter - 1, len(plan))
        if now.loss < space.finest * space.weights.sum():
            space = space.precise()
            best = now = assign(space, best.medoids)
        with suppress(OutOfTime):
            now = assign(space, _play(problem, space, now, this if kicks else this._replace(n_kicks=0)))
        best = now if now.loss < best.loss else best
        if problem.clock.expired():
            return Solution(best.medoids, n_iter, "time_limit")
    return Solution(best.medoids, n_iter, "converged" if n_iter == len(plan) else "max_iter")


def _play(problem: Problem, space: Space, now: Assignment, this: Round) -> Indices:
    rng, clock, k = problem.rng, problem.clock, problem.k
    odds = space.weights * (now.distances + now.loss / space.weights.sum() + 1e-300)
    candidates = space.allowed
    if (this.n_replacing + this.n_adding + this.n_far) * k < len(candidates):
        anchors = space.anchors(candidates)
        chosen = [now.medoids, candidates[draw(odds[anchors], this.n_far * k, rng)]]
        if this.n_jurors:
            jury, keep = Jury.of(now, space.weights), (this.n_replacing, this.n_adding)
            chosen.append(race(space, jury, candidates, now.labels[anchors], keep, this.n_jurors, rng, clock))
        candidates = np.unique(np.concatenate(chosen))
    points, weights = space.points, space.weights
    if this.n_points < space.n_points:
        order = np.lexsort((now.second_labels, now.labels))
        kept, weights = thin(weights[order], odds[order], this.n_points, rng)
        points = order[kept]
    swaps = SwapSearch(
        tabulate(space, now, candidates, points, weights, this.slack, clock), now.medoids, len(problem.fixed)
    )
    swaps.improve(clock, rng, this.n_kicks)
    return swaps.medoids
