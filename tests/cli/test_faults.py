"""A full disk, Ctrl-C and a limit each cost the user nothing that they had."""

import os
import resource
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.dense import nuts
from bayesnet_select.kernel import compile as compiler
from bayesnet_select.runs import chains
from tests.cli.test_commands import LABEL, SHORT, X, as_table, run  # noqa: F401
from tests.fixtures import make_v1

# ruff: noqa: F811
FIT = f"fit classes.csv --target label {SHORT['bnn']} -q"


@pytest.fixture
def ctrl_c(monkeypatch):
    """Once both chains have draws."""

    def pressing(run, chain, pieces):
        if min(run.kept) > 0 and len(run.states) == 2:  # and not in a pilot run
            raise KeyboardInterrupt
        append(run, chain, pieces)

    append = chains._append

    def arm():
        monkeypatch.setattr(chains, "STRETCH_SECONDS", 0)
        monkeypatch.setattr(chains, "_append", pressing)

    return arm


def test_writes_that_fail_leave_the_table_the_old_file_and_one_error(run):
    run(f"{FIT} --out fit.nc")
    before, files = Path("fit.nc").read_bytes(), set(os.listdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        done = run(f"{FIT} --out fit.nc --checkpoint run.checkpoint --format csv", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(as_table(done.out)) == X.shape[1]
    assert done.err.count("warning: Cannot write run.checkpoint: File too large") == 1
    assert done.err.splitlines()[-1].startswith("error: Cannot write fit.nc: File too large")
    assert (Path("fit.nc").read_bytes(), set(os.listdir())) == (before, files)


def test_ctrl_c_keeps_both_fits_and_says_so(run, ctrl_c):
    run(f"{FIT} --out fit.nc")
    before = Path("fit.nc").read_bytes()
    ctrl_c()
    said = run(f"{FIT} --out fit.nc --report report.html", status=130)
    assert Path("fit.nc").read_bytes() == before
    assert "fit.interrupted.nc" in said.err and "inclusion" in said.out
    assert "The run was interrupted after" in Path("report.html").read_text(encoding="utf-8")
    assert bns.load("fit.interrupted.nc")._record.interrupted


def test_extend_gives_the_unbroken_run(run):
    run(f"{FIT} --out fit.nc")
    longer = run("extend fit.nc -q --format csv").out
    assert longer == run(f"{FIT} --draws 120 --format csv").out
    run("extend fit.nc --draws 5 --out more.nc -q")
    assert [bns.load(name).idata_["posterior"].sizes["draw"] for name in ("fit.nc", "more.nc")] == [120, 125]


def test_extend_refuses_a_search(run):
    shutil.copy(make_v1.path_of("BARSClassifier"), "fit.nc")
    assert "cannot be extended" in run("extend fit.nc", status=1).err


def test_too_many_draws_are_refused_with_their_size(run):
    assert "2 chains of 10,000,000,000 draws need about" in run(f"{FIT} --draws 10000000000", status=1).err


def test_the_report_takes_its_words_from_the_shell_and_the_table_has_directions(run):
    pd.DataFrame({"dose": (dose := np.linspace(0, 1, 60)), "y": np.sin(99 * dose) - 9 * dose}).to_csv(
        "dose.csv", index=False
    )
    words = "--title <b>Trial --label dose=Dosis(mg) --note A&B --curves dose --out page.html"
    table = as_table(run(f"fit dose.csv --target y {SHORT['bnn']} --out fit.nc --format csv").out)
    assert table["direction"][0] == "falls" and table["effect"][0] == pytest.approx(3, abs=0.5)
    assert run(f"report fit.nc {words}").out == "page.html\n"
    page = Path("page.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("&lt;b&gt;Trial", "Dosis", "A&amp;B"))


@pytest.fixture
def interruptible():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("delay", [0.011, 0.023, 0.037])
def test_a_real_ctrl_c_keeps_an_ard_fit_s_draws(monkeypatch, interruptible, delay):
    def pressing(function, tasks, n_jobs):
        if len(calls) == 2:
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
        calls.append(None)
        return run_tasks(function, tasks, n_jobs)

    calls, run_tasks = [], nuts.run_tasks
    monkeypatch.setattr(nuts, "run_tasks", pressing)
    fit = bns.ARDClassifier(2, draws=100_000, tune=20, chains=1, progressbar=False).fit(X, LABEL)
    assert "interrupted after" in str(fit.diagnose())


def test_without_a_place_for_the_cache_the_notice_names_the_remedy(monkeypatch):
    def refusing(cache=False, **options):
        if cache:
            raise RuntimeError
        return lambda function: function

    monkeypatch.setattr(compiler, "_uncached", [])
    assert "happens once" in compiler.compiling_notice()
    compiler._cached(refusing, lambda: None)
    assert "NUMBA_CACHE_DIR" in compiler.compiling_notice()
