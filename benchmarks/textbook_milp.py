"""The p-median problem as textbooks write it, with a variable for each pair, handed to `scipy.optimize.milp`."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp


def textbook_milp(matrix, k, seconds=np.inf):
    """Return the optimal medoids, or None if they aren't proved in time."""
    n, m = matrix.shape
    served_once = sparse.hstack((sparse.csr_array((n, m)), sparse.kron(sparse.eye(n), np.ones((1, m)))))
    only_if_open = sparse.hstack((-sparse.kron(np.ones((n, 1)), sparse.eye(m)), sparse.eye(n * m)))
    is_site = np.arange(m + n * m) < m
    result = milp(
        np.concatenate((np.zeros(m), matrix.ravel())),
        constraints=[
            LinearConstraint(served_once, 1, 1),
            LinearConstraint(only_if_open, ub=0),
            LinearConstraint(is_site, k, k),
        ],
        integrality=is_site,
        bounds=(0, 1),
        options={"mip_rel_gap": 0, "time_limit": seconds},
    )
    return np.flatnonzero(result.x[:m] > 0.5) if result.status == 0 else None
