"""The rows that benchmarks run on: public sets from a folder, and made ones from a seed."""

import numpy as np


def load(folder, name):
    return np.load(folder / "numeric" / f"{name}.npz")["X"]


def mixture(n, n_columns, n_groups=50, seed=0):
    """Overlapping Gaussian groups of uneven size and spread, in float32. Made in parts, so that n may be large."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n_groups, n_columns)) * (8 if n_columns <= 3 else 1.5)
    spreads, shares = rng.uniform(0.5, 1.5, (n_groups, 1)), rng.dirichlet(np.full(n_groups, 2.0))
    rows = rng.standard_normal((n, n_columns), np.float32)
    for start in range(0, n, 1 << 16):
        part = rows[start : start + (1 << 16)]
        groups = rng.choice(n_groups, len(part), p=shares)
        part[:] = part * spreads[groups] + centres[groups]
    return rows


def noise(n, n_columns, seed=0):
    return np.random.default_rng(seed).standard_normal((n, n_columns), np.float32)


def awkward(kind, n, n_columns=8, seed=0):
    """Rows that are skewed, heavy-tailed, repeated, sorted or structureless."""
    rng = np.random.default_rng(seed)
    if kind == "skewed":
        return rng.lognormal(size=(n, n_columns))
    if kind == "heavy-tailed":
        return rng.standard_t(1.5, (n, n_columns))
    if kind == "repeated":
        return mixture(max(n // 20, 50), n_columns, seed=seed)[rng.zipf(1.2, n) % max(n // 20, 50)]
    if kind == "sorted":
        rows = mixture(n, n_columns, seed=seed)
        return rows[rows[:, 0].argsort()]
    return {"structureless": rng.random}[kind]((n, n_columns))


AWKWARD = ("skewed", "heavy-tailed", "repeated", "sorted", "structureless")
