"""``bayesnet-select report``."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from bayesnet_select.cli.files import check_outputs
from bayesnet_select.data.messages import quoted
from bayesnet_select.data.reading.spelling import find_name, find_names
from bayesnet_select.estimators.saving import load


def run(args: Namespace) -> None:
    check_outputs({"--out": args.out}, [args.fit])
    fit = load(args.fit)
    print(fit.report(args.out, **wording(args, names_in(fit))))


def names_in(estimator: Any) -> list[str]:
    """Return the names that a flag may refer to: the inputs, the groups and the target."""
    return [*estimator.encoder_.inputs, *estimator._record.members, *estimator._record.target_names]


def wording(args: Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Return the arguments of ``report`` that the flags give."""
    labels, names = {}, list(dict.fromkeys(names))
    for text in args.label:
        # A name may itself hold an equals sign.
        name = max(
            (one for one in names if text.startswith(f"{one}=")), key=len, default=text.partition("=")[0]
        )
        if len(name) == len(text):
            raise ValueError(f"--label takes NAME=TEXT; got {quoted(text)}.")
        labels[find_name(name, names, "--label")] = text[len(name) + 1 :].strip()
    inputs = find_names(args.curves, names, "--curves") or None
    return {
        "title": args.title,
        "labels": labels,
        "notes": args.note,
        "inputs": inputs,
        "positive": args.positive,
    }
