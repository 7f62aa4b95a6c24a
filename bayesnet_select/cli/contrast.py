"""``bayesnet-select contrast``."""

import operator
import re
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesnet_select.atomic import atomic_path
from bayesnet_select.cli.files import check_outputs
from bayesnet_select.cli.printing import remark
from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.date_parts import parts_of
from bayesnet_select.data.messages import counted, quoted
from bayesnet_select.data.reading.spelling import find_name
from bayesnet_select.data.writing import write_csv
from bayesnet_select.estimators.saving import load
from bayesnet_select.plots import style
from bayesnet_select.plots.contrast import plot_contrast
from bayesnet_select.results.inputs.contrasts import contrast
from bayesnet_select.results.inputs.partial_dependence import PartialDependence
from bayesnet_select.results.inputs.subgroups import own_values
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.predictor import Predictor

_RELATIONS = {"<=": "le", ">=": "ge", "!=": "ne", "==": "eq", "<": "lt", ">": "gt", "=": "eq"}


def run(args: Namespace) -> None:
    check_outputs({"--plot": args.plot}, [args.fit])
    if args.plot and Path(args.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot cannot write {args.plot}. End its name in .png, .svg or .pdf.")
    predictor = (fit := as_fit(load(args.fit))).predictor
    codings = dict(predictor.codings)
    codings |= {part.name: part for one in codings.values() for part in parts_of(one).values()}
    name = find_name(args.input, list(codings), "contrast")
    what = name, _value(args.a, codings[name]), _value(args.b, codings[name]), args.scale, args.prob
    marks = [_meeting(condition, predictor, list(codings)) for condition in args.rows]
    rows = np.all(marks, axis=0) if marks else None
    by = args.by and find_name(args.by, list(codings), "--by")
    table = contrast(fit, *what, by=by, rows=rows)
    count = counted(len(predictor.X) if rows is None else int(rows.sum()), "row")
    remark(
        args,
        f"{quoted(name)} at {args.b} against {args.a}, over {count}, with {100 * args.prob:g}% intervals.",
    )
    _print(table, args.format)
    if args.plot:
        figure = Figure((1.2 * style.WIDTH, style.HEIGHT), layout="constrained")
        plot_contrast(fit, *what, by=by, rows=rows, ax=figure.subplots())
        with atomic_path(args.plot) as temporary:
            figure.savefig(temporary, dpi=150)
        remark(args, f"Wrote the plot to {args.plot}")


def _print(table: pd.DataFrame, form: str) -> None:
    if form == "table":
        print(table.to_string(float_format="{:.5g}".format))
        return
    # An input may be named like one of the table's own columns.
    names = [
        f"input_{name}" if name in [*table, *table.index.names[at + 1 :]] else name
        for at, name in enumerate(table.index.names)
    ]
    table = table.rename_axis(names).reset_index()
    if form == "csv":
        write_csv(table, sys.stdout)
    else:
        print(
            table.to_json(
                orient="records", date_format="iso", double_precision=15, force_ascii=False, indent=2
            )
        )


def _value(text: str, coding: InputCoding) -> Any:
    """Return a number, None for the word "missing", or else the text, which the coding reads as a cell."""
    if text == "missing" and text not in coding.levels:
        return None
    with suppress(ValueError):
        return float(text) if coding.kind == "number" else text
    return text


def _meeting(condition: str, predictor: Predictor, names: list[str]) -> np.ndarray:
    """Mark the training rows that meet a condition such as ``age>=65``. A name may itself hold a sign."""
    whole = max((one for one in names if condition.startswith(one)), key=len, default="")
    parts = re.fullmatch(rf"({re.escape(whole)}.*?)\s*({'|'.join(_RELATIONS)})\s*(.+)", condition, re.DOTALL)
    if parts is None:
        raise ValueError(f"--rows takes a condition like 'age>=65' or 'sex=F'; got {quoted(condition)}.")
    dependence = PartialDependence(predictor, predictor.coding(find_name(parts[1], names, "--rows")))
    coding, values, relation = dependence.coding, own_values(dependence), _RELATIONS[parts[2]]
    value = dependence.checked(_value(parts[3], coding))
    if relation not in ("eq", "ne") and (value is None or coding.kind == "category"):
        raise ValueError(f"--rows cannot order {quoted(parts[3])}, which is no number or date. Use = or !=.")
    if value is None:
        return (values.isna() == (relation == "eq")).to_numpy()
    if coding.kind != "category":
        value = coding.in_own_units(coding.numbers(pd.Series([value])))[0]
    return (getattr(operator, relation)(values, value) & values.notna()).to_numpy(dtype=bool)
