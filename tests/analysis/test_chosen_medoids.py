"""Every method honours fixed and allowed medoids."""

import numpy as np
import pytest

from medoidal import k_medoids
from medoidal.fit.methods import METHODS
from tests.reference import blobs

A = [0, 1, 2, 10, 11, 12]


@pytest.mark.parametrize("method", METHODS)
def test_small_cases(method):
    pinned = k_medoids(A, 2, method=method, fixed=[0], random_state=0)
    assert pinned.medoids.tolist() == [0, 4] and pinned.loss == 5
    assert k_medoids(A, 2, method=method, candidates=[0, 2, 3], random_state=0).loss == 6


@pytest.mark.parametrize("method", METHODS)
def test_together_with_a_mask_and_weights_of_zero(method):
    X, rows = blobs(0, 300), np.arange(300)
    options = {"fixed": [11, 5], "candidates": rows % 4 == 0, "sample_weight": rows % 5}
    medoids = k_medoids(X, 6, method=method, random_state=0, **options).medoids
    assert len(set(medoids)) == 6
    assert [row for row in medoids if row % 4] == [5, 11]
