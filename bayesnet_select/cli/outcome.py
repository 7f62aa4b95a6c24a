"""The columns that describe the outcome beside the target: weights, exposure, clusters, event and levels."""

from argparse import Namespace
from typing import Any

import pandas as pd

from bayesnet_select.data.columns import level_name
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.data.reading.spelling import find_name, match_levels, word_of
from bayesnet_select.data.row_data import refuse_rows
from bayesnet_select.families import FAMILIES

NONE = "none"  # As the value of --clusters or --time, it says that there are none.
_NEEDS_BNN = ("event", "exposure", "cluster_slopes", "levels", "horizon", "hazards")
_EVENT_WORDS = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def check_outcome_flags(args: Namespace) -> None:
    given = [f"--{flag}".replace("_", "-") for flag in _NEEDS_BNN if getattr(args, flag) is not None]
    if given and args.method != "bnn":
        raise ValueError(f"--method {args.method} cannot fit {given[0]}. Use --method bnn, the default.")
    if len(kinds := [flag for flag in given if flag in ("--event", "--exposure", "--levels")]) > 1:
        raise ValueError(f"{kinds[0]} and {kinds[1]} are for different kinds of target. Remove one.")
    if args.event_is and not args.event:
        raise ValueError("--event-is needs --event, which names the column. Add that, or remove it.")
    if args.cluster_slopes and args.clusters in (None, NONE):
        raise ValueError("--cluster-slopes needs --clusters. Add that, or remove it.")
    if args.method == "ard" and (
        flag := next((one for one in ("clusters", "time") if getattr(args, one)), None)
    ):
        raise ValueError(f"--method ard cannot fit --{flag}. Use --method bnn, the default.")
    if args.levels and args.likelihood in FAMILIES and not FAMILIES[args.likelihood].has_grades:
        raise ValueError(f"--levels is for grades, and not for --likelihood {args.likelihood}. Remove one.")


def pop_column(X: pd.DataFrame, name: str | None, flag: str) -> pd.Series | None:
    """Take the column that a flag names out of the inputs, and return it."""
    if name is None:
        return None
    column = X.pop(find_name(name, list(X), flag))
    if not X.shape[1]:
        raise ValueError(f"No column is left as an input, once {flag} takes {quoted(column.name)}.")
    return column


def pop_row_data(X: pd.DataFrame, args: Namespace) -> dict[str, Any]:
    """Return the keywords of ``fit`` that were given. The time stays an input, since it may matter."""
    found: dict[str, Any] = {}
    for flag in ("exposure", "clusters", "time"):
        if (name := getattr(args, flag)) == NONE and flag != "exposure" and NONE not in X:
            found[flag] = False
        elif name is not None:
            found[flag] = (
                find_name(name, list(X), "--time") if flag == "time" else pop_column(X, name, f"--{flag}")
            )
    return found


def pop_weights(X: pd.DataFrame, name: str | None) -> pd.Series | None:
    weights = pop_column(X, name, "--sample-weight")
    if weights is not None and (weights.dtype.kind != "f" or not (weights >= 0).all()):
        raise ValueError(
            f"--sample-weight: {quoted(weights.name)} must hold a number of 0 or more in every row."
        )
    return weights


def pop_event(X: pd.DataFrame, name: str | None, events: list[str]) -> pd.Series | None:
    """Return the event column as 1 and 0. If ``events`` names some values, every other means censored."""
    if (column := pop_column(X, name, "--event")) is None:
        return None
    words = {value: word_of(level_name(value)) for value in column.dropna().unique()}
    values = listed(sorted(map(level_name, words)))
    if absent := [event for event in events if word_of(event) not in words.values()]:
        raise ValueError(f"--event-is: {quoted(column.name)} is never {listed(absent)}. It holds {values}.")
    meaning = {word: word in map(word_of, events) for word in words.values()} if events else _EVENT_WORDS
    if not set(words.values()) <= set(meaning):
        raise ValueError(
            f"--event: {quoted(column.name)} holds {values}, but an event is 1 and a censored time is 0. "
            "Name the value that means the event with --event-is."
        )
    return column.astype(object).map({value: meaning[word] for value, word in words.items()}).astype(float)


def family_for_grades(asked: str | None) -> str:
    """Return the likelihood that was asked for by name, or else the first one for grades."""
    return str(asked if asked in FAMILIES else next(name for name, one in FAMILIES.items() if one.has_grades))


def as_grades(y: pd.Series, levels: str) -> pd.Series:
    """Return the target as an ordered categorical, with the levels spelt as in the file."""
    given = [level.strip() for level in levels.split(",")]
    if len(set(given)) < max(len(given), 2) or not all(given):
        raise ValueError(f"--levels takes two or more different levels, lowest first; got {quoted(levels)}.")
    by_text = {str(value): value for value in y.unique()}
    matched = match_levels(given, list(by_text))
    order = [by_text[matched[level]] for level in given if level in matched]
    wanted = f"--levels has only {listed(given)}. Add it in its place, or correct the cell"
    refuse_rows(y, ~y.isin(order), "The target", wanted)
    return y.astype(object).astype(pd.CategoricalDtype(list(dict.fromkeys(order)), ordered=True))
