"""The flags. This module imports only the standard library, so that ``--help`` answers at once."""

import argparse
import math
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from bayesnet_select import __version__

_TABLE = "a CSV, TSV, Excel, Parquet, Arrow, Stata or SPSS file"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_DECIMAL_NAMES = {"point": ".", ".": ".", "comma": ",", ",": ","}
_TEXT_FLAGS = ("--levels", "--event-is", "--missing")
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365.25 * 86_400}
_DURATION = re.compile(
    r"([\d.]+) ?(?:(s)(?:econds?)?|(min)(?:utes?)?|(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?|(y)(?:ears?)?)",
    re.I,
)


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Join a flag to a value like ``-1,0,1``, which argparse would take for another flag."""
        joined: list[str] = []
        for word in sys.argv[1:] if args is None else args:
            if joined and joined[-1] in _TEXT_FLAGS and not re.match(r"--[a-z]", word):
                word = f"{joined.pop()}={word}"
            joined.append(word)
        return super().parse_known_args(joined, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bayesnet-select",
        description="Which inputs matter, in what nonlinear way, and how sure are we?",
        epilog="Results go to stdout; progress and warnings go to stderr.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary, add_flags in (
        ("demo", "fit the breast-cancer data, and write a report", _demo_flags),
        ("fit", "fit a table, and print which inputs matter", _fit_flags),
        ("extend", "add draws to a saved sparse network", _extend_flags),
        ("predict", "predict new rows from a saved fit", _predict_flags),
        ("contrast", "compare two values of an input, overall or in subgroups", _contrast_flags),
        ("export", "write a saved fit's prediction as an SQL query", _export_flags),
        ("report", "write the HTML report of a saved fit", _report_flags),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add_flags(command)
        command.add_argument(
            "--quiet", "-q", action="store_true", help="print only results, warnings and errors"
        )
        command.add_argument("--traceback", action="store_true", help="on an error, show where it arose")
    return parser


def _demo_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--report", "--out", default="bayesnet-select-demo.html", metavar="FILE", help="default: %(default)s")
    add("--seed", type=_whole(0), default=0, metavar="N", help="fixes the run (default: 0)")
    _run_length_flags(command)


def _fit_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", help=_TABLE)
    add("--target", required=True, metavar="NAME", help="the column to explain")
    add("--method", choices=["bnn", "bars", "ard"], default="bnn", help="default: bnn")
    add(
        "--task",
        choices=["auto", "classification", "regression"],
        default="auto",
        help="auto: regression for a numeric target with fractions or more than 10 values",
    )
    add("--seed", **_count(0), help="makes the run repeatable")

    add = command.add_argument_group("outcome (bnn)").add_argument
    add(
        "--event",
        metavar="NAME",
        help="survival: the target is a time, and this column is 1, or 0 if censored",
    )
    add("--event-is", **_repeated("WORD"), help="survival: the value of that column that means the event")
    add("--horizon", type=_time, metavar="TIME", help="survival: the time of the risk, like 365 or 30d")
    add("--exposure", metavar="NAME", help="counts: the time or population over which each was taken")
    add("--levels", metavar="A,B,C", help="grades: the target's levels, lowest first")
    add(
        "--clusters",
        metavar="NAME",
        help="a column that labels rows which belong together, or none (default: look for one)",
    )
    add("--time", metavar="NAME", help="a column that orders a series, or none (default: look for one)")
    add(
        "--cluster-slopes",
        metavar="A,B",
        help="inputs on which each cluster has its own slope; auto, or none",
    )

    add = command.add_argument_group("columns").add_argument
    add("--drop", **_repeated("A,B"), help="columns to leave out")
    add("--categorical", **_repeated("A,B"), help="columns of categories that look like numbers or dates")
    add("--always-include", **_repeated("A,B"), help="inputs that are in for certain")
    add(
        "--monotonic-cst",
        "--monotonic",
        **_repeated("A=1,B=-1"),
        help="bnn: the prediction must rise (1) or fall (-1) with these inputs",
    )
    add("--odds", **_repeated("A=5,B=0.2"), help="bnn: factors on the prior odds that these inputs matter")
    add("--group", **_repeated("NAME=A,B"), help="inputs that go in or out together; repeatable")
    add("--sample-weight", metavar="NAME", help="a column of row weights")
    add(
        "--weight-kind",
        choices=["auto", "counts", "relative"],
        help="a weight of 2 is two rows, or only counts for more, as in a survey (default: auto)",
    )
    add("--class-weight", choices=["balanced"], help="give each class the same total weight")

    add = command.add_argument_group("results").add_argument
    add("--out", metavar="FILE", help="save the fit, for predict and report")
    _result_flags(add)
    add(
        "--fdr",
        type=_share,
        metavar="SHARE",
        help="select by expected share of false inputs, not by findings",
    )

    _wording_flags(command)
    _model_flags(command)
    _run_length_flags(command)
    _reading_flags(command)


def _model_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("model (the estimator's default, if not given)").add_argument
    number_or_auto: dict[str, Any] = {"type": _or_auto(_positive), "metavar": "X"}
    add("--hidden-units", "--max-hidden-units", **_count(0), help="the most hidden units")
    add("--hazards", metavar="KIND", help="survival: auto, proportional, or changing with time")
    add("--likelihood", metavar="NAME", help="bnn: auto, or a family; an unknown name lists them all")
    add("--tau", **number_or_auto, help="bnn classification: the weight of the squared error")
    add("--rate", type=_positive, metavar="X", help="bnn: use the truncated Poisson prior, with this rate")
    add("--weight-scale", **number_or_auto, help="bnn, bars: the weights' prior standard deviation")
    add("--cv", type=_whole(2), metavar="K", help="bnn classification: choose tau and the rate on K folds")
    add("--sampler", choices=["tuned", "paper"], help="bnn: paper needs --rate and --weight-scale")
    add("--rungs", type=_or_auto(_whole(1)), metavar="N", help="bnn: the number of temperatures")
    add("--max-temperature", type=_positive, metavar="X", help="bnn: the temperature of the hottest rung")
    add("--step-size", type=_positive, metavar="X", help="bnn: the step of the weights' moves")
    add("--checkpoint", metavar="FILE", help="bnn: save progress here, and resume from it")
    add("--search", choices=["bars", "mc3", "exhaustive"], help="bars: how models are found and weighed")
    add("--prediction", choices=["average", "best", "median"], help="bars: which models predict")
    add(
        "--model-prior",
        choices=["capped", "beta-binomial", "uniform"],
        help="bars: the prior over sets of inputs",
    )
    add(
        "--sample-best",
        **_count(1),
        help="bars: sample the weights of the N best models, so that intervals cover them too",
    )
    add("--target-accept", type=_share, metavar="P", help="ard, --sample-best: raise it if draws diverge")


def _run_length_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("length of the run").add_argument
    add("--draws", "--steps", **_count(1), help="draws kept from each chain; for bars, steps of each walker")
    add("--tune", **_count(0), help="warm-up draws of each chain")
    add("--chains", "--walkers", **_count(1), help="independent chains; for bars, walkers")
    add("--jobs", "--n-jobs", type=int, metavar="N", help="chains to run at once; -1 uses every core")


def _result_flags(add: Callable[..., Any]) -> None:
    add("--report", metavar="FILE", help="write the HTML report")
    add("--format", choices=["table", "csv", "json"], default="table", help="of the table on stdout")


def _extend_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", help="the file that fit --out wrote")
    add("--draws", **_count(1), help="to add to each chain (default: as many as it has)")
    add("--out", metavar="FILE", help="save the longer fit here (default: in place)")
    add("--jobs", "--n-jobs", type=int, metavar="N", help="chains to run at once; -1 uses every core")
    _result_flags(add)
    _wording_flags(command)


def _predict_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", help="the file that fit --out wrote")
    add("data", help=f"{_TABLE}; columns are matched by name")
    add("--out", metavar="FILE", help="a .csv, .tsv, .xlsx or .parquet file (default: CSV to stdout)")
    add("--keep", "--id", **_repeated("A,B"), help="columns to copy to the output")
    add("--prob", type=_share, default=0.9, metavar="P", help="the intervals' probability (default: 0.9)")
    add("--quantiles", type=_shares, metavar="P,Q", help="numbers: add these quantiles of a new observation")
    add("--reasons", **_count(1), help="add the N inputs that move each row's prediction most")
    add(
        "--positive",
        metavar="CLASS",
        help="the class whose probability the reasons explain (default: the last)",
    )
    add("--exposure", metavar="NAME", help="its column, if not named as in the fit")
    add("--clusters", metavar="NAME", help="their column, if not named as in the fit")
    add(
        "--times",
        type=_times,
        metavar="T,U",
        help="survival: add the chance of no event by each, like 365 or 30d",
    )
    _reading_flags(command)


def _contrast_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", help="the file that fit --out wrote")
    add("input", help="the input to change, or a part of a date such as 'date (weekday)'")
    add("a", help="the value to compare with: a number, a level, a date, or the word missing")
    add("b", help="the value whose effect is wanted")
    add("--by", metavar="NAME", help="give a line for each level, or each third, of this input")
    add("--rows", **_repeated("CONDITION"), help="keep to the rows where, say, 'age>=65'; repeatable")
    add("--scale", choices=["difference", "ratio", "odds"], default="difference", help="default: difference")
    add("--prob", type=_share, default=0.9, metavar="P", help="the intervals' probability (default: 0.9)")
    add("--plot", metavar="FILE", help="draw it in a .png, .svg or .pdf file")
    add("--format", choices=["table", "csv", "json"], default="table", help="of the table on stdout")


def _export_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", help="the file that fit --out wrote")
    add("--out", default="score.sql", metavar="FILE", help="default: %(default)s")
    add("--dialect", choices=["sqlite", "duckdb", "postgres"], default="sqlite", help="default: %(default)s")
    add("--table", default="rows", metavar="NAME", help="the table or view to score (default: %(default)s)")
    add("--schema", metavar="NAME", help="the schema that holds it")
    add("--keep", "--id", **_repeated("A,B"), help="columns to copy to the result")
    add("--positive", metavar="CLASS", help="the class whose probability it gives (default: the last)")
    add("--exposure", metavar="NAME", help="its column, if not named as in the fit; or none")
    add("--clusters", metavar="NAME", help="their column, if not named as in the fit; or none, to omit them")
    add("--missing", **_repeated("TEXT"), help="a code that the table has in place of NULL; repeatable")


def _report_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("fit", help="the file that fit --out wrote")
    command.add_argument("--out", default="report.html", metavar="FILE", help="default: %(default)s")
    _wording_flags(command)


def _wording_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("the report's words").add_argument
    add("--title", metavar="TEXT", help="its heading")
    add(
        "--label",
        **_repeated("NAME=TEXT"),
        help="words for an input or the target, like 'bili=bilirubin (mg/dl)'",
    )
    add("--note", **_repeated("TEXT"), help="a paragraph under the heading; repeatable")
    add("--curves", **_repeated("A,B"), help="the inputs to draw, in place of the findings")
    add("--positive", metavar="CLASS", help="the class that sentences speak of (default: the rarer)")


def _reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the file (worked out, if not given)").add_argument
    add(
        "--separator",
        "--sep",
        type=_separator,
        metavar="CHAR",
        help="a character, or tab, comma, semicolon, space",
    )
    add("--encoding", metavar="NAME", help="such as utf-8, utf-16 or cp1252")
    add("--decimal", type=_decimal, metavar="{point,comma}", help="settles 1,234 and 1.234")
    add("--date-order", choices=["dmy", "mdy"], help="settles 01/02/2024")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header-row", **_count(0), help="the row of the column names, counting from 1; 0 for none")
    add(
        "--skip-rows",
        type=_row_numbers,
        action="extend",
        default=[],
        metavar="N,M-K",
        help="rows to leave out",
    )
    add("--missing", **_repeated("TEXT"), help="another spelling of missing; repeatable")
    add("--keep-case", action="store_true", help="never merge levels that differ only in case or a final dot")


def _checked(text: str, convert: Callable[[str], Any], accept: Callable[[Any], bool], wanted: str) -> Any:
    try:
        if accept(value := convert(text)):
            return value
    except (KeyError, ValueError):
        pass
    raise argparse.ArgumentTypeError(f"expected {wanted}, got {text!r}")


def _whole(least: int) -> Callable[[str], int]:
    return lambda text: _checked(
        text, int, lambda value: value >= least, f"a whole number of {least} or more"
    )


def _count(least: int) -> dict[str, Any]:
    return {"type": _whole(least), "metavar": "N"}


def _repeated(metavar: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar}


def _positive(text: str) -> float:
    return _checked(text, float, lambda value: 0 < value < math.inf, "a positive number")


def _share(text: str) -> float:
    return _checked(text, float, lambda value: 0 < value < 1, "a number between 0 and 1")


def _time(text: str) -> Any:
    """Parse a positive number, or a duration such as 30d."""
    if not (found := _DURATION.fullmatch(text)):
        return _checked(
            text, float, lambda value: 0 < value < math.inf, "a positive number, or a duration like 30d"
        )
    import pandas as pd

    return pd.Timedelta(seconds=_positive(found[1]) * _SECONDS[found[found.lastindex or 0].lower()])


def _shares(text: str) -> list[float]:
    return [_share(part) for part in text.split(",")]


def _times(text: str) -> dict[str, Any]:
    """Parse a list of times, each under the text that names its column in the output."""
    times = {part.strip(): _time(part.strip()) for part in text.split(",")}
    return {f"{time:.10g}" if isinstance(time, float) else part: time for part, time in times.items()}


def _or_auto(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: text if text == "auto" else convert(text)


def _separator(text: str) -> str:
    text = _SEPARATOR_NAMES.get(text, text)
    return _checked(text, str, lambda mark: len(mark) == 1 and mark not in '"\r\n', "one character, or tab")


def _decimal(text: str) -> str:
    return _checked(text, _DECIMAL_NAMES.__getitem__, bool, "point or comma")


def _row_numbers(text: str) -> list[int]:
    def expand(text: str) -> list[int]:
        spans = [
            range(int(part.partition("-")[0]), int(part.rpartition("-")[2]) + 1) for part in text.split(",")
        ]
        return (
            [row for span in spans for row in span]
            if all(0 < len(span) <= 1_000_000 for span in spans)
            else []
        )

    return _checked(text, expand, bool, "row numbers like 2,40-42")
