"""The pilot depends on a table's content, and not on the order of its rows."""

from types import SimpleNamespace

import numpy as np

from bayesnet_select.auto.pilot import ROWS, Pilot
from bayesnet_select.data.observed import Observed


def pilot_of(X, y, weights):
    X, weights = (X - X.mean(axis=0)) / X.std(axis=0), weights / weights.mean()
    return Pilot.of(
        SimpleNamespace(X=X, encoder=SimpleNamespace(columns=[]), groups={}), Observed(y, weights)
    )


def test_a_shuffled_table_gives_the_same_rows_to_the_last_bit():
    rng, rows = np.random.default_rng(0), ROWS + 500
    table = rng.integers(9, size=(rows, 3)) / 7, rng.integers(2, size=rows), rng.choice([0.3, 1.1], rows)
    order = rng.permutation(rows)
    first, second = pilot_of(*table), pilot_of(*(part[order] for part in table))
    for one, other in zip((first.X, *first.observed[:2]), (second.X, *second.observed[:2]), strict=True):
        assert len(one) == ROWS and one.tobytes() == other.tobytes()


def test_a_sample_of_a_panel_has_whole_clusters_and_no_others():
    rng, clusters = np.random.default_rng(0), np.arange(3000) // 5
    rows, seen = Observed(clusters, clusters=clusters).sample(rng.permutation(3000), 1002)
    assert seen.cluster_count == 200 and (np.bincount(seen.clusters) == 5).all()
    np.testing.assert_array_equal(np.array(seen.cluster_labels, dtype=int)[seen.clusters], clusters[rows])
    assert Observed(clusters, clusters=clusters).sample(rng.permutation(3000), 400)[1].cluster_count > 90
