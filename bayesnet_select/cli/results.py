"""How ``fit`` and ``extend`` end: the saved fit, the report and the table."""

from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from bayesnet_select.cli.printing import print_relevance, remark, with_effects
from bayesnet_select.data.messages import warn
from bayesnet_select.results.inputs.findings import findings
from bayesnet_select.results.kinds import as_fit


def deliver(args: Namespace, estimator: Any, words: dict[str, Any]) -> None:
    """Save, report and print a fit. One that Ctrl-C cut short replaces no file, and ends as an interrupt."""
    fit = as_fit(estimator)
    out, report = (_beside(one) if one and fit.interruption else one for one in (args.out, args.report))
    try:
        if out:
            estimator.save(out)
            remark(args, f"Saved the fit to {out}")
        if report:
            estimator.report(report, **words)
            remark(args, f"Wrote the report to {report}")
    finally:  # A full disk must not cost the answer too.
        selects = hasattr(estimator, "select")
        selected, found = (list(map(str, estimator.select())), findings(fit)) if selects else (None, None)
        print_relevance(with_effects(fit), selected, args.format, found, fit)
    if fit.interruption:
        raise KeyboardInterrupt


def _beside(name: str) -> str:
    """Return the path if no file is there, and otherwise a free name next to it."""
    path = Path(name).expanduser()
    if not path.exists():
        return name
    others = (path.with_stem(f"{path.stem}.interrupted{f'-{n}' * (n > 1)}") for n in count(1))
    free = next(other for other in others if not other.exists())
    warn(f"{name} is left as it was. The interrupted run goes to {free}.")
    return str(free)
