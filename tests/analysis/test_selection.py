import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from medoidal import k_medoids, select_k
from medoidal.fit.methods import METHODS
from tests.reference import blobs, loss_of

B = [0, 1, 2, 10, 11, 12, 20, 21, 22]
pytestmark = pytest.mark.filterwarnings("error")


def three_groups(n):
    return np.random.default_rng(n).normal(size=(n, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[np.arange(n) % 3]


@pytest.mark.parametrize("method", METHODS)
def test_three_groups_on_a_line(method):
    found = select_k(B, [5, 4, 3, 2, 1], method=method, init="build", random_state=0)
    assert (found.best_k, found.best.loss, found.ks.tolist(), found.notes) == (3, 6, [1, 2, 3, 4, 5], [])


def test_an_outlier_with_a_medoid_of_its_own_is_no_reason_for_two_clusters():
    found = select_k([*B, 500], range(2, 6))
    assert (found.ks[found.silhouettes.argmax()], found.best_k) == (2, 4)
    assert "peaks at k=2" in str(found)


@pytest.mark.parametrize(
    ("n", "outliers", "expected"), [(300, [300], 3), (3000, [3000], 3), (300, [1e6], 4), (300, [1e6, 1e6 + 1], 4)]
)
def test_outliers_do_not_hide_the_groups(n, outliers, expected):
    found = select_k(np.vstack((three_groups(n), np.column_stack((outliers, outliers)))), range(2, 8), random_state=0)
    assert (found.best_k, len(set(found.best.labels[:3]))) == (expected, 3)


def test_a_small_real_group_is_no_outlier():
    assert select_k(np.vstack((blobs(0, 1000, spread=0), blobs(1, 30, spread=0) + 20)), range(2, 6)).best_k == 2


@pytest.mark.parametrize("n_columns", [1, 2, 10])
@pytest.mark.parametrize("kind", ["uniform", "normal"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "sqeuclidean"])
def test_noise_is_called_noise(n_columns, kind, metric):
    X = getattr(np.random.default_rng(0), kind)(size=(300, n_columns))
    with pytest.warns(UserWarning, match="no real structure"):
        assert select_k(X, range(2, 8), metric=metric, random_state=0).structure == "none"


def test_groups_in_many_dimensions_are_structure_despite_a_low_silhouette():
    found = select_k(blobs(0, 600, 60, 4, spread=0.9), range(2, 8), random_state=0)
    assert (found.best_k, found.structure) == (4, "weak")


@pytest.mark.parametrize(("n", "n_columns"), [(200, 3), (1200, 3), (300, 300)])
def test_the_curves_are_those_of_the_clusterings(n, n_columns):
    X = blobs(0, n, n_columns, 5)
    found = select_k(X, range(2, 8), random_state=0)
    assert found.sample_size is None
    for k, loss, silhouette, each in zip(found.ks, found.losses, found.silhouettes, found.clusterings, strict=True):
        assert loss == pytest.approx(loss_of(cdist(X, X), each.medoids))
        assert loss <= 1.02 * k_medoids(X, k, random_state=0).loss
        assert silhouette == pytest.approx(metrics.silhouette_score(X, each.labels))
        assert (each.model.nearest(X)[0] == each.labels).all()


def test_shared_starts_keep_fixed_and_allowed_medoids_and_the_seed():
    X, options = three_groups(1500), {"fixed": [7, 3], "candidates": range(0, 1500, 2), "random_state": 0}
    one, three = (select_k(X, range(2, 7), n_jobs=jobs, **options) for jobs in (1, 3))
    assert all([row for row in each.medoids if row % 2] == [3, 7] for each in one.clusterings)
    assert (one.losses.tolist(), one.silhouettes.tolist()) == (three.losses.tolist(), three.silhouettes.tolist())


def test_many_rows_are_scored_on_a_sample_and_it_says_so():
    X = three_groups(60_000)
    found = select_k(X, range(2, 6), random_state=0)
    assert (found.best_k, len(found.best.labels)) == (3, 60_000)
    assert f"one common sample of {found.sample_size:,} of 60,000 rows" in str(found)
    assert found.best.loss == pytest.approx(cdist(X, X[found.best.medoids]).min(axis=1).sum())


def test_weights_count_as_rows():
    weights = [3, 3, 3, 3, 3, 3, 3, 3, 3, 27]
    weighted, repeated = (
        select_k([*B, 500], range(2, 6), sample_weight=weights),
        select_k(np.repeat([*B, 500], weights), range(2, 5)),
    )
    assert weighted.best_k == repeated.best_k
    np.testing.assert_allclose(weighted.silhouettes[:3], repeated.silhouettes)


def test_sites_are_scored_by_the_medoid_silhouette():
    found = select_k(abs(np.subtract.outer(B, [1, 5, 11, 16, 21])), range(1, 5), metric="precomputed")
    assert (found.best_k, found.structure) == (3, "unknown")


@pytest.mark.parametrize(
    ("ks", "options", "message"),
    [
        (4, {}, "such as range"),
        ([], {}, "ks is empty"),
        ([2, 2.5], {}, "must be an integer"),
        (range(2, 10**9), {}, "n_clusters=10 is more than"),
        ([2, 3], {"init": [0, 1]}, "init only as a name"),
        ([2, 3], {"max_size": 3}, "max_size=3 can't be met: 2 clusters"),
    ],
)
def test_bad_arguments(ks, options, message):
    with pytest.raises(ValueError, match=message):
        select_k(B, ks, **options)


def test_analysis_and_plots_import_neither_scikit_learn_nor_pandas():
    code = (
        "import sys, medoidal, medoidal.plots, medoidal.analysis.stability;"
        f"medoidal.cluster_profiles(medoidal.select_k({B}, [2, 3]).best, {B});"
        "sys.exit(bool({'sklearn', 'pandas', 'ortools'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
