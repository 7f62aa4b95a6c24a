"""The flags for what a user already knows."""

import pytest

import bayesnet_select as bns
from tests.cli.test_commands import SHORT, X, run  # noqa: F401

# ruff: noqa: F811
FIT = f"fit classes.csv --target label {SHORT['bnn']} --tau 2 -q"
A, B = X.select_dtypes("number").columns[:2]


def test_directions_and_odds_reach_the_saved_fit(run):
    run(f"{FIT} --monotonic-cst {A}=-1,{B}=+1 --odds {A}=5 --odds {B}=.2 --out fit.nc")
    fit = bns.load("fit.nc")
    assert fit.monotonic_cst == {A: -1, B: 1} and {1, -1} <= set(fit._draws.layout.directions)
    assert fit._draws.prior == bns.CappedSparsity(odds={A: 5, B: 0.2})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"--monotonic-cst {A}", "takes NAME=NUMBER"),
        ("--monotonic-cst nothing=1", "there is no column 'nothing'"),
        (f"--odds {A}=-2", "above 0"),
        (f"--odds {A}=2 --rate 1", "which --rate replaces"),
    ],
)
def test_a_mistake_is_named(run, flags, message):
    assert message in run(f"{FIT} {flags}", status=1).err
