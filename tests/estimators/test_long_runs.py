"""Checkpoints, Ctrl-C, ``extend``, and runs too large for memory."""

import shutil
import signal
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from bayesnet_select import BNNRegressor, CappedSparsity, InputSparsity, TruncatedPoisson, load
from bayesnet_select.data.problems import five_input
from bayesnet_select.runs import budget, chains
from bayesnet_select.sampler.chain import Sampler
from tests.fixtures import killed_runs
from tests.fixtures.runs import assert_same_draws, short

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

X, Y = five_input(40, 5)
# Written by the last release of format 1, with short(draws=20, tau=2.0), on rows that standardise exactly.
FORMAT_1 = Path(killed_runs.__file__).with_name("v1") / "run.checkpoint"
EXACT_ROWS = np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (8, 1)), np.tile([1, 1, 0, 0], 8)
PAPER = {"sampler": "paper", "structure_prior": TruncatedPoisson(2), "weight_scale": 2.0, "rungs": 3}
KINDS = {"default": {}, "tempered": {"rungs": 3}, "paper": PAPER, "regressor": {"estimator": BNNRegressor}}
every_kind = pytest.mark.parametrize("params", KINDS.values(), ids=KINDS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def made(monkeypatch):
    """Collects the length of every piece that is sampled."""
    lengths, advance = [], Sampler.advance

    def counting(self, workspace, chain, into, tuning):
        lengths.append(len(into.energy))
        advance(self, workspace, chain, into, tuning)

    monkeypatch.setattr(Sampler, "advance", counting)
    return lengths


@pytest.fixture
def ctrl_c(monkeypatch):
    """``ctrl_c(n)`` has a chain send the main thread one real SIGINT, once it has made ``n`` draws."""
    previous, advance, once = (
        signal.signal(signal.SIGINT, signal.default_int_handler),
        Sampler.advance,
        threading.Lock(),
    )
    usual = chains.STRETCH_SECONDS
    monkeypatch.setattr(chains, "STRETCH_SECONDS", 0.002)

    append, slowest = chains._append, [0]

    def noting(run, *rest):
        slowest[0] = min(state.draws_made for state in run.states[:2])
        append(run, *rest)

    monkeypatch.setattr(chains, "_append", noting)

    def arm(draws):
        def pressing(self, workspace, chain, *rest):
            # On a busy machine, one thread can be far ahead of the other.
            if chain.draws_made >= draws and slowest[0] >= draws // 4 and once.acquire(blocking=False):
                monkeypatch.setattr(chains, "STRETCH_SECONDS", usual)  # Short stretches are slow.
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            advance(self, workspace, chain, *rest)

        monkeypatch.setattr(Sampler, "advance", pressing)

    yield arm
    signal.signal(signal.SIGINT, previous)


def length(fit):
    return fit.idata_["posterior"].sizes["draw"]


def test_after_sigkill_at_any_moment_the_resumed_run_is_the_unbroken_one(tmp_path, made):
    killed_runs.kill_repeatedly(tmp_path)
    reached = {}
    for left in tmp_path.glob("*.left"):
        with np.load(left) as saved:
            reached[left] = saved["state_draws_made"]
    tune, end = killed_runs.SETTINGS["tune"], max(map(max, reached.values())) + 20
    assert len(reached) == 5 and 0 < min(map(max, reached.values())) < tune < end - 20
    assert list(tmp_path.glob(".run.*.tmp*")), "the half-written file"
    settings = killed_runs.SETTINGS | {"draws": end - tune}
    unbroken = short(**settings).fit(*killed_runs.DATA)
    for left, draws in reached.items():
        made.clear()
        assert_same_draws(short(**settings, checkpoint=left).fit(*killed_runs.DATA), unbroken)
        assert sum(made) == sum(end - draws)


@every_kind
def test_a_checkpoint_serves_a_longer_or_a_shorter_run(params, path, made):
    unbroken, first = short(**params).fit(X, Y), short(**params, draws=25, checkpoint=path).fit(X, Y)
    made.clear()
    assert_same_draws(short(**params, checkpoint=path, n_jobs=2).fit(X, Y), unbroken)
    assert_same_draws(short(**params, draws=25, checkpoint=path).fit(X, Y), first)
    assert sum(made) == 2 * 35


def test_a_checkpoint_of_a_fit_with_a_drift_resumes_and_knows_its_times(path, made):
    def fit(times=np.arange(40.0) ** 1.5, **params):  # noqa: B008
        return short(BNNRegressor, **params).fit(X, Y, time=times)

    unbroken, _ = fit(), fit(draws=25, checkpoint=path)
    made.clear()
    assert_same_draws(fit(checkpoint=path), unbroken)
    assert sum(made) == 2 * 35 and unbroken.idata_["posterior"]["fit_drift"].std() > 0
    with pytest.raises(ValueError, match="other data"):
        fit(np.arange(40.0), checkpoint=path)


def test_a_run_without_a_seed_resumes_with_the_one_that_it_drew(path):
    short(random_state=None, draws=25, checkpoint=path).fit(X, Y)
    resumed = short(random_state=None, checkpoint=path).fit(X, Y)
    assert_same_draws(resumed, short(random_state=resumed._record.seed).fit(X, Y))


def test_a_path_from_the_home_folder_resumes(tmp_path, monkeypatch, made):
    monkeypatch.setenv("HOME", str(tmp_path))
    for _ in range(2):
        short(checkpoint="~/run.checkpoint").fit(X, Y)
    assert sum(made) == 2 * 120


def test_a_checkpoint_of_another_run_is_refused_and_left_alone(path):
    short(checkpoint=path).fit(X, Y)
    before, nudged = path.read_bytes(), np.where(X[3, 1] == X, X + 1e-6, X)
    for data in ((nudged, Y), (X, 1 - Y), (X[1:], Y[1:]), (X, Y, 1 + Y)):
        with pytest.raises(ValueError, match="checkpoint of a run with other data"):
            short(checkpoint=path).fit(*data)
    changes = {
        "tau": 0.77,
        "likelihood": "categorical",
        "hidden_units": 3,
        "structure_prior": InputSparsity(b=7),
        "weight_scale": 2.0,
        "always_include": ["x1"],
        "groups": {"pair": ["x0", "x1"]},
        "rungs": 2,
        "step_size": 0.1,
        "tune": 61,
        "chains": 3,
        "random_state": 1,
    }
    for name, value in changes.items():
        with pytest.raises(
            ValueError, match="another random_state" if name == "random_state" else "other settings"
        ):
            short(checkpoint=path, **{name: value}).fit(X, Y)
    assert path.read_bytes() == before


def test_a_file_that_is_no_whole_checkpoint_is_refused_and_left_alone(path):
    short(checkpoint=path).fit(X, Y)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (b"", b"a,b\n1,2\n", whole[:middle], whole[:middle] + bytes(500) + whole[middle + 500 :]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a whole bayesnet-select checkpoint"):
            short(checkpoint=path).fit(X, Y)
        assert path.read_bytes() == content


def test_a_newer_checkpoint_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "run.npz", bayesnet_select_checkpoint=99)
    with pytest.raises(ValueError, match="newer bayesnet-select"):
        short(checkpoint=tmp_path / "run.npz").fit(X, Y)


def test_an_unwritable_checkpoint_is_found_before_sampling(tmp_path, made):
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        short(checkpoint=tmp_path / "absent" / "run").fit(X, Y)
    assert not made


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_the_draws_so_far(n_jobs, ctrl_c, path):
    brief = partial(short, tune=20)
    ctrl_c(200)
    with pytest.warns(UserWarning, match="Interrupted: kept"):
        fit = brief(draws=50_000, n_jobs=n_jobs, checkpoint=path).fit(X, Y)
    kept = length(fit)
    assert 0 < kept < 5000
    assert_same_draws(fit, brief(draws=kept).fit(X, Y))
    assert_same_draws(brief(draws=kept + 9, checkpoint=path).fit(X, Y), brief(draws=kept + 9).fit(X, Y))
    assert length(fit.extend(10)) == kept + 10


def test_ctrl_c_in_the_warm_up_is_raised_and_the_checkpoint_has_the_work(ctrl_c, path, made):
    ctrl_c(150)
    with pytest.raises(KeyboardInterrupt):
        short(tune=1500, checkpoint=path).fit(X, Y)
    made.clear()
    resumed = short(tune=1500, checkpoint=path).fit(X, Y)
    assert sum(made) < 2 * (1500 + 60) - 50
    assert_same_draws(resumed, short(tune=1500).fit(X, Y))


@pytest.mark.parametrize("params", [KINDS["tempered"], PAPER], ids=["tempered", "paper"])
def test_an_extended_fit_is_the_unbroken_one_after_loading_too(params, tmp_path):
    short(**params, draws=25).fit(X, Y).extend(np.int64(5)).save(tmp_path / "fit.nc")
    extended = load(tmp_path / "fit.nc").set_params(hidden_units=5).extend(30)
    unbroken = short(**params).fit(X, Y)
    assert_same_draws(extended, unbroken)
    assert np.array_equal(extended.predict_interval(X), unbroken.predict_interval(X))


def test_a_trace_too_large_for_memory_is_refused_before_the_start(made):
    with pytest.raises(MemoryError, match=r"GB is free\. Lower draws, chains or hidden_units"):
        short(draws=10**11).fit(X, Y)
    assert not made
    fit = short().fit(X, Y)
    with pytest.raises(MemoryError, match="GB is free"):
        fit.extend(10**11)
    assert length(fit) == 60


def test_an_automatic_run_that_outgrows_memory_keeps_its_draws(monkeypatch):
    monkeypatch.setattr(
        budget.FixedRun, "after", lambda self, sampler, run, size, _: size._replace(draws=2 * size.draws)
    )
    monkeypatch.setattr(chains, "available_bytes", lambda: 700 * 2 * 100)  # about 700 bytes a draw
    with pytest.warns(UserWarning, match="Stopped at 80 draws"):
        assert length(short(draws=40).fit(X, Y)) == 80


AUTOMATIC = {"chains": "auto", "draws": "auto", "tune": "auto"}


@pytest.fixture
def growing(monkeypatch):
    """The default run takes each kind of step once."""
    steps = {(8, 4, 6): (8, 4, 12), (8, 4, 12): (8, 16, 24), (8, 16, 24): (12, 16, 24)}
    monkeypatch.setattr(
        "bayesnet_select.runs.run.plan_run", lambda *_: budget.ManyChains(budget.Size(8, 4, 6))
    )
    monkeypatch.setattr(
        budget.ManyChains, "after", lambda self, _, run, size, __: size in steps and budget.Size(*steps[size])
    )


def test_a_growing_run_is_the_same_for_any_jobs_and_wherever_it_is_stopped(growing, path, monkeypatch):
    unbroken, advance = short(**AUTOMATIC).fit(X, Y), Sampler.advance
    assert unbroken.idata_["posterior"]["net_size"].shape == (12, 24)
    assert_same_draws(short(**AUTOMATIC, n_jobs=2).fit(X, Y), unbroken)
    monkeypatch.setattr(chains, "STRETCH_SECONDS", 0.0)
    shapes = []
    for allowed in (8 * 6, 8 * 6, 8 * 8, 8 * 20 + 4 * 20):  # draws, so that each stage is stopped once
        left = [allowed]

        def stopping(self, workspace, chain, into, tuning, left=left):
            left[0] -= len(into.energy)
            if left[0] < 0:
                raise KeyboardInterrupt
            advance(self, workspace, chain, into, tuning)

        monkeypatch.setattr(Sampler, "advance", stopping)
        with pytest.warns(UserWarning, match="Interrupted"):
            shapes.append(short(**AUTOMATIC, checkpoint=path).fit(X, Y).idata_["posterior"]["net_size"].shape)
    assert shapes == [(8, 2), (8, 8), (8, 4), (8, 24)]  # new chains do not cut the others short
    monkeypatch.setattr(Sampler, "advance", advance)
    assert_same_draws(short(**AUTOMATIC, checkpoint=path).fit(X, Y), unbroken)
    assert unbroken.extend(5).idata_["posterior"]["net_size"].shape == (12, 29)


def test_a_format_1_checkpoint_resumes_under_the_defaults_that_wrote_it(path):
    with np.load(FORMAT_1) as saved:
        energy = saved["draws_energy"]
    shutil.copy(FORMAT_1, path)
    with pytest.raises(ValueError, match="other settings"):
        short(draws=30, tau=2.0, checkpoint=path, structure_prior=CappedSparsity()).fit(*EXACT_ROWS)
    short(draws=30, tau=2.0, checkpoint=path).fit(*EXACT_ROWS)
    resumed = short(draws=40, tau="auto", chains="auto", checkpoint=path).fit(*EXACT_ROWS)
    assert resumed.tau_ == 2.0
    assert np.array_equal(resumed.idata_["sample_stats"]["network_energy"][:, :20], energy)
    assert length(resumed) == 40 and resumed.likelihood_ == "squared"
    assert resumed.model_["net_indicators"].owner.op.wiring.prior == InputSparsity()
