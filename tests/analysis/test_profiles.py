import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from medoidal import KMedoids, cluster_profiles, cluster_stability, k_medoids
from tests.reference import blobs

A = [0, 1, 2, 10, 11, 14]
TABLE = {
    "plan": ["free", "free", None, "paid", "paid", "paid"],
    "age": [20.0, 22, None, 60, 62, 64],
    "joined": [datetime.datetime(year, 1, 1) for year in (2020, 2020, 2020, 2010, 2010, 2010)],
    "constant": [0.1] * 6,
    "empty": [None] * 6,
}


def test_a_small_case_by_hand():
    table = cluster_profiles(k_medoids(A, 2), A, sample_weight=[1, 1, 1, 1, 3, 1]).drop("silhouette")
    assert table.rows() == [
        (0, 3, 3 / 8, 1, 2 / 3, 1, 1, 10, "low x0 (1 vs 7.5)"),
        (1, 3, 5 / 8, 4, 4 / 5, 3, 0, 10, "high x0 (11.4 vs 7.5)"),
    ]


@pytest.mark.parametrize("options", [{}, {"max_size": 20}])
def test_an_estimator_and_its_matrix_agree_with_the_definitions(options):
    X = blobs(0, 60)
    for data, metric in [(X, "euclidean"), (cdist(X, X), "precomputed")]:
        model = KMedoids(3, metric=metric, random_state=0, **options).fit(data)
        table, labels = cluster_profiles(model, data), model.labels_
        paid, widths = cdist(X, X)[np.arange(60), model.medoid_indices_[labels]], metrics.silhouette_samples(X, labels)
        expected = [
            (paid[rows].mean(), paid[rows].max(), widths[rows].mean()) for rows in np.eye(3, dtype=bool)[labels].T
        ]
        np.testing.assert_allclose(table["mean_distance", "max_distance", "silhouette"].to_numpy(), expected)
    assert table["distinctive"].to_list() == [""] * 3


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_of_every_type_are_described_in_the_users_kind_of_table(make):
    table = cluster_profiles(k_medoids(A, 2), A, table=make(TABLE))
    assert type(table) is type(make(TABLE))
    assert set(np.asarray(table["distinctive"])[0].split("; ")) == {
        "plan = free (100% vs 40%)",
        "low age (21 vs 45.6)",
        "late joined (2020-01-01 vs 2015-01-01)",
    }


def test_untidy_pandas_columns():
    table = pd.DataFrame(
        {
            0: pd.array([1, 1, None, 5, 5, 5], "Int64"),
            1: pd.array([True, True, None, False, False, False], "boolean"),
            2: [1, "a", None, "b", "b", "b"],
            3: pd.Categorical([1, 1, 1, 2, 2, 2]),
        },
        index=list("uvwxyz"),
    )
    assert cluster_profiles(k_medoids(A, 2), A, table=table)["distinctive"][0].count(" vs ") == 3


def test_sparse_rows_are_described_as_dense_ones_are():
    X = np.maximum(blobs(0, 50, 6), 0)
    fit = k_medoids(X, 3, random_state=0)
    dense, thin = (cluster_profiles(fit, X, table=table)["distinctive"].to_list() for table in (X, sparse.csr_array(X)))
    assert dense == thin


def test_one_cluster():
    assert cluster_profiles(k_medoids(A, 1), A)["size", "nearest", "distinctive"].rows() == [(6, -1, "")]


@pytest.mark.parametrize("fit", [k_medoids(A, 2), KMedoids(2).fit(np.c_[A])], ids=["clustering", "estimator"])
def test_other_data_is_refused(fit):
    with pytest.raises(ValueError, match="the 6 rows that were clustered, but has 5"):
        cluster_profiles(fit, A[:5])
    with pytest.raises(ValueError, match="in the same order"):
        cluster_profiles(fit, A[::-1])
    with pytest.raises(ValueError, match="table must have the 6 rows"):
        cluster_profiles(fit, A, table=np.ones((2, 2)))


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(TypeError, match="Expected a fitted KMedoids"):
        cluster_profiles(KMedoids(2), A)


def test_a_real_group_is_stable_and_the_slices_of_a_round_one_are_not():
    # In a plane, a few hundred points often favour one way of slicing by chance.
    X = np.vstack((blobs(0, 300, 5, spread=0), blobs(1, 100, 5, spread=0) * 0.2 + 20))
    model = KMedoids(4, random_state=0).fit(X)
    stability = cluster_stability(model, X, n_resamples=10)
    assert stability[model.labels_[-1]] == 1
    assert np.delete(stability, model.labels_[-1]).max() < 0.7
    assert (stability == cluster_stability(model, X, n_resamples=10, n_jobs=1)).all()


def test_stability_keeps_the_fits_constraints():
    X = blobs(0, 100, spread=0)
    fit = k_medoids(X, 3, fixed=[0, 1, 2])
    assert cluster_stability(fit, X, n_resamples=3, fixed=[0, 1, 2]).tolist() == [1, 1, 1]
    with pytest.raises(TypeError, match="unexpected keyword argument 'metric'"):
        cluster_stability(fit, X, metric="cosine")
