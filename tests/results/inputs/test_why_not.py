from pathlib import Path

import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.data.messages import DataWarning
from tests.fixtures.traces import coin, planted, standard_inputs

SAVED = Path(__file__).parents[2] / "fixtures"


def test_each_input_gets_its_reason():
    X = standard_inputs(["a", "b", "twin", "idle", "weak", "cousin", "treated"])
    X = X.assign(
        copy=X["twin"],
        power=2 ** X["a"],
        total=X["a"] + X["b"],
        band=pd.cut(X["b"], [-9, 0, 9], labels=["low", "high"]),
        cousin=0.5 * X["a"] + X["cousin"],
        flat=1.0,
    )
    turn = coin(0.5)
    weights = {"a": 1, "b": 1, "treated": 1, "twin": turn, "copy": ~turn, "weak": coin(0.35, 1)}
    with pytest.warns(DataWarning):
        idata = planted(
            {f"{name} -> output": on for name, on in weights.items()}, X, always_include="treated"
        )
    found = bns.relevance(idata)["why_not"].to_dict()
    assert found.pop("total") in ("overlaps with a, b", "overlaps with b, a")
    assert found == {
        "a": "",
        "b": "",
        "treated": "forced in",
        "twin": "overlaps with copy",
        "copy": "overlaps with twin",
        "power": "overlaps with a",
        "band": "overlaps with b",
        "weak": "too little data",
        "idle": "evidence against",
        "cousin": "evidence against",
        "flat": "left out",
    }


def test_a_weak_bound_is_not_called_evidence():
    assert bns.relevance(planted({"a -> output": 1}, draws=5)).at["b", "why_not"] == "no sign of it"


def test_many_levels_in_few_rows_overlap_with_nothing_by_chance():
    X = standard_inputs("abcdef", rows=60).assign(site=[f"s{row % 40}" for row in range(60)])
    words = bns.relevance(planted({"site=s0 -> output": 1}, X))["why_not"]
    assert not words.str.startswith("overlaps").any()


def test_a_search_has_the_column_and_ard_does_not():
    words = bns.load(SAVED / "v2/BARSClassifier.nc").relevance()["why_not"]
    assert words.iloc[0] == "" and set(words[1:]) <= {"evidence against", "too little data"}
    assert "why_not" not in bns.load(SAVED / "v1/pymc6/ARDClassifier.nc").relevance()
