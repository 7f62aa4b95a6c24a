"""Chains, folds and walkers in other processes: joblib's own, and a cluster that at last loses a worker."""

import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone

from bayesnet_select import BARSClassifier, BNNClassifierCV
from bayesnet_select.data.problems import five_input
from tests.fixtures.outcomes import outcome_estimator, outcome_table
from tests.fixtures.runs import assert_same_draws, short

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

X, Y = five_input(100, 5)
WALK = BARSClassifier(1, steps=30, walkers=4, starts=1, random_state=0)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"], ids=["spawn", "fork"])
def test_the_processes_of_joblib_give_the_same_result(backend):
    chains, walkers = short(rungs=3).fit(X, Y), clone(WALK).fit(X, Y)
    with parallel_config(backend, max_nbytes=0):  # Every array is then read-only, as large ones always are.
        assert_same_draws(short(rungs=3, n_jobs=2).fit(X, Y), chains)
        spread = clone(WALK).set_params(n_jobs=2).fit(X, Y)
    get_reusable_executor().shutdown()
    pd.testing.assert_frame_equal(spread.models_, walkers.models_, check_exact=True)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def here_and_on(client, estimator, X=X, y=Y, **row_data):
    """Two fits. The local one is first, so that the workers find the compiled code in the cache."""
    local = clone(estimator).fit(X, y, **row_data)
    client.wait_for_workers(2)
    before = tasks_done(client)
    with parallel_config(backend="dask"):
        spread = estimator.set_params(n_jobs=-1).fit(X, y, **row_data)
    assert tasks_done(client) > before
    return local, spread


def tasks_done(client):
    return client.cluster.scheduler.n_tasks


@pytest.mark.usefixtures("usual_draws")  # The workers start the folds' chains.
def test_folds(client):
    local, spread = here_and_on(client, short(BNNClassifierCV, taus=[1, 3], rates=[1], cv=3))
    pd.testing.assert_frame_equal(*(pd.DataFrame(fit.cv_results_) for fit in (local, spread)))
    assert_same_draws(local, spread)


@pytest.mark.parametrize("name", ["negative_binomial", "survival"])
def test_clustered_outcomes(client, name):
    X, y, row_data = outcome_table(name, clustered=True)
    assert_same_draws(*here_and_on(client, outcome_estimator(name, draws=50, n_jobs=1), X, y, **row_data))


def test_walkers(client):
    local, spread = here_and_on(client, clone(WALK))
    pd.testing.assert_frame_equal(local.models_, spread.models_, check_exact=True)


def test_chains_while_a_worker_is_killed(client, tmp_path):
    marker = tmp_path / "killed"

    class Killer(WorkerPlugin):  # local, so that it travels by value
        """The first worker to finish one task and start another kills itself."""

        started = 0

        def transition(self, key, start, finish, **kwargs):
            self.started += finish == "executing"
            if finish == "executing" and self.started == 2:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer())
    assert_same_draws(*here_and_on(client, short(chains=6, rungs=2)))
    assert marker.exists(), "no worker was killed"
