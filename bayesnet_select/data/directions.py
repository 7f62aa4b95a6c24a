"""The user's ``monotonic_cst``, checked against the table's inputs and carried over to their columns."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.grouping import find_input
from bayesnet_select.data.messages import counted, quoted


def input_directions(inputs: Sequence[str], given: Any, by_position: bool = False) -> dict[str, int]:
    """Return 1 for each input with which the prediction must rise, and -1 for each with which it must fall.

    As in scikit-learn, ``given`` is a map from names, or a list with an entry for every input.
    """
    if isinstance(given, Mapping | pd.Series):
        pairs = [(find_input(key, inputs, "monotonic_cst", by_position), one) for key, one in given.items()]
    elif given is None:
        pairs = []
    elif np.ndim(given) == 1 and len(given) == len(inputs):
        pairs = list(zip(inputs, given, strict=True))
    else:
        raise ValueError(
            "monotonic_cst must map inputs to 1 or -1, like {'income': -1}, or list 1, -1 or 0 for each of "
            f"the {counted(len(inputs), 'input')}; got {given!r}."
        )
    directions: dict[str, int] = {}
    for name, direction in pairs:
        if isinstance(direction, bool) or not isinstance(direction, Real) or direction not in (1, -1, 0):
            raise ValueError(
                f"monotonic_cst has {direction!r} for {quoted(name)}. Give 1 if the prediction must rise "
                "with it, -1 if it must fall, or 0."
            )
        if directions.setdefault(name, int(float(direction))) != direction:
            raise ValueError(f"monotonic_cst gives {quoted(name)} two directions. Keep one.")
    return {name: direction for name, direction in directions.items() if direction}


def column_directions(codings: Mapping[str, InputCoding], directions: Mapping[str, int]) -> dict[str, int]:
    """Return the direction of each encoded column that has one. Being missing has none."""
    return {
        column: directions[name] * sign
        for name, coding in codings.items()
        if name in directions
        for column, sign in zip(coding.columns, _signs(coding), strict=False)
    }


def _signs(coding: InputCoding) -> list[int]:
    """Return 1 for each of the first columns that rises with the input, and -1 for each that falls."""
    if coding.kind == "number":
        far = [1 if one.end > one.edge else -1 for one in coding.far]
        return [1] * bool(coding.scale) + far + [1] * bool(coding.log)
    if coding.kind == "date":
        remedy = "Give it as a number, such as the days since some start, so that it has no weekday or season"
    elif len(coding.levels) <= 2 and (coding.order or set(coding.levels) <= {"False", "True"}):
        return [1 if level == (coding.order or coding.levels)[-1] else -1 for level in coding.indicated]
    else:
        remedy = "Give its levels as numbers, such as 0, 1 and 2, in the order that you mean"
    raise ValueError(f"monotonic_cst needs a number, and {quoted(coding.name)} is a {coding.kind}. {remedy}.")
