"""How ``fit`` and ``extend`` end: the saved fit, the report and the table."""

from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from bayesnet_select.cli.printing import print_relevance, remark
from bayesnet_select.data.messages import warn
from bayesnet_select.report.options import ReportOptions
from bayesnet_select.report.page import write_page
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.kinds import as_fit


def deliver(args: Namespace, estimator: Any, words: dict[str, Any]) -> None:
    """Save, report and print a fit. One that Ctrl-C cut short replaces no file, and ends as an interrupt."""
    fit = as_fit(estimator)
    out, report = (_beside(one) if one and fit.interruption else one for one in (args.out, args.report))
    summary = Summary(fit)
    try:
        if out:
            estimator.save(out)
            remark(args, f"Saved the fit to {out}")
        summary = Summary(fit, ReportOptions.checked(fit, **words))
        if report:
            write_page(summary, report)
            remark(args, f"Wrote the report to {report}")
    finally:  # A full disk must not cost the answer too.
        selected = list(map(str, estimator.select())) if summary.selects else None
        print_relevance(summary, selected, args.format)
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
