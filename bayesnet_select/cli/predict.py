"""``bayesnet-select predict``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.auto.rows import BLOCKS
from bayesnet_select.cli.files import check_outputs, read_options
from bayesnet_select.cli.printing import remark
from bayesnet_select.data.format_2 import Format2Coding
from bayesnet_select.data.messages import counted, warn
from bayesnet_select.data.reading.spelling import find_name, same_names
from bayesnet_select.data.reading.tables import ColumnReader, open_new_rows, read_new_rows
from bayesnet_select.data.writing import write_csv, write_table
from bayesnet_select.estimators.saving import load
from bayesnet_select.results.explanation.shapley import BASELINE


def run(args: Namespace) -> None:
    check_outputs({"--out": args.out}, [args.fit, args.data])
    estimator = load(args.fit)
    if args.times and not hasattr(estimator, "predict_survival"):
        raise ValueError("--times needs a survival fit, made with --event. Remove it.")
    if args.quantiles and not hasattr(estimator, "predict_quantiles"):
        raise ValueError("--quantiles needs a fit to a numeric target. Remove it.")
    if args.positive is not None and not args.reasons:
        raise ValueError("--positive names the class that the reasons explain. Add --reasons, or remove it.")
    label = chosen_label(args, estimator) if args.reasons else None
    reader = open_new_rows(args.data, estimator.encoder_, read_options(args))
    X, carried = read_new_rows(reader, estimator.encoder_, args.keep)
    row_data = _row_data(args, estimator, reader)
    if not hasattr(estimator, "feature_names_in_"):
        X.columns = pd.Index(list(estimator._record.given_names.values()) or range(X.shape[1]))
    with redirect_stdout(sys.stderr):
        columns = (_classified if hasattr(estimator, "classes_") else _regressed)(
            estimator, X, args.prob, row_data
        )
        if args.quantiles:
            values = estimator.predict_quantiles(X, args.quantiles, **row_data).reshape(len(X), -1).T
            columns |= {f"quantile_{q:g}": one for q, one in zip(args.quantiles, values, strict=True)}
        if args.times:
            curves = estimator.predict_survival(X, list(args.times.values()), **row_data).T
            columns |= {f"survival_{time}": one for time, one in zip(args.times, curves, strict=True)}
        if args.reasons:
            if label is not None:
                columns["reasons_for"] = np.full(len(X), label, dtype=object)
            columns |= _reasons(estimator.explain(X, label=label, **row_data), args.reasons)
    carried = carried.rename(columns=lambda name: f"input_{name}" if name in columns else name)
    table = pd.concat([carried, pd.DataFrame(columns)], axis="columns")
    if args.out is None:
        write_csv(table, sys.stdout)
    else:
        write_table(table, args.out)
        remark(args, f"Wrote {counted(len(table), 'prediction')} to {args.out}")


def chosen_label(args: Namespace, estimator: Any) -> str | None:
    """Return the class or the target that ``--positive`` names, or else the last, if there is a choice."""
    ensemble = estimator._ensemble()
    try:
        column = ensemble.for_label(args.positive).column
    except ValueError as error:
        raise ValueError(str(error).replace("label", "--positive", 1)) from None
    return ensemble.names[column] if len(ensemble.names) > 1 else None


def _reasons(explanation: pd.DataFrame, count: int) -> dict[str, np.ndarray]:
    """Return the baseline, and each row's largest Shapley values with their inputs. A 0 is no reason."""
    columns = {BASELINE: explanation.pop(BASELINE).to_numpy()}
    values, names = explanation.to_numpy(), np.array(list(map(str, explanation)), dtype=object)
    for rank, chosen in enumerate(np.argsort(-np.abs(values), kind="stable").T[:count], 1):
        changes = values[np.arange(len(values)), chosen]
        columns |= {f"reason_{rank}": np.where(changes != 0, names[chosen], ""), f"change_{rank}": changes}
    return columns


def _row_data(args: Namespace, estimator: Any, reader: ColumnReader) -> dict[str, Any]:
    """Return the exposure and the clusters, from the columns that the flags or else the fit name."""
    draws, names, found = getattr(estimator, "_draws", None), reader.cells.names, {}
    for key, without in (("exposure", "is for one unit of exposure"), ("clusters", "is for a new cluster")):
        asked, fitted = getattr(args, key), getattr(estimator._record, f"{key}_name")
        if draws is None or (draws.observed.exposure if key == "exposure" else estimator.clusters_) is None:
            if asked:
                raise ValueError(f"The fit was made without --{key}. Remove it.")
        elif asked or (fitted and same_names(fitted, names)):
            name = find_name(asked or fitted, names, f"--{key}")
            found[key] = (
                _as_fitted(reader.numbers(name), estimator)
                if key == "exposure"
                else reader.text(name).levels(list(draws.observed.cluster_labels))
            )
        elif key == "exposure" or estimator.clusters_ != BLOCKS:
            warn(f"The file has no column of {key}, so each prediction {without}. To name one, pass --{key}.")
    return found


def _as_fitted(exposure: pd.Series, estimator: Any) -> pd.Series:
    """Convert durations to seconds, as a fit in format 2 read them, unless its exposures are far smaller."""
    is_old = any(isinstance(one, Format2Coding) for one in estimator.encoder_.codings.values())
    if not is_old or exposure.dtype.kind != "m":
        return exposure
    seconds = exposure.dt.total_seconds()
    return seconds if seconds.min() < 10 * estimator._draws.observed.exposure.max() else exposure


def _classified(
    estimator: Any, X: pd.DataFrame, prob: float, row_data: dict[str, Any]
) -> dict[str, np.ndarray]:
    probability = estimator.predict_proba(X, **row_data)
    lower, upper = estimator.predict_interval(X, prob=prob, **row_data)
    columns = {"prediction": estimator.classes_[probability.argmax(axis=1)]}
    for what, values in (("probability", probability), ("lower", lower), ("upper", upper)):
        columns |= {f"{what}_{label}": values[:, code] for code, label in enumerate(estimator.classes_)}
    return columns


def _regressed(
    estimator: Any, X: pd.DataFrame, prob: float, row_data: dict[str, Any]
) -> dict[str, np.ndarray]:
    mean = estimator.predict(X, **row_data)
    lower, upper = estimator.predict_interval(X, prob=prob, **row_data)
    suffixes = [f"_{name}" for name in estimator._record.target_names] if mean.size > len(X) else [""]
    return {
        f"{what}{suffix}": values.reshape(len(X), -1)[:, output]
        for output, suffix in enumerate(suffixes)
        for what, values in (("prediction", mean), ("lower", lower), ("upper", upper))
    }
