"""``bayesnet-select extend``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from bayesnet_select.cli.files import check_outputs
from bayesnet_select.cli.report import names_in, wording
from bayesnet_select.cli.results import deliver
from bayesnet_select.estimators.saving import load
from bayesnet_select.report.options import ReportOptions
from bayesnet_select.results.kinds import as_fit


def run(args: Namespace) -> None:
    args.out = args.out or args.fit
    check_outputs({"--report": args.report}, [args.fit])
    check_outputs({"--out": args.out, "--report": args.report})
    estimator = load(args.fit)
    if not hasattr(estimator, "extend"):
        raise ValueError(
            f"{args.fit} holds {as_fit(estimator).described_as}, which cannot be extended. "
            "Fit it again, with a larger --draws."
        )
    words, saved = wording(args, names_in(estimator)), estimator.get_params()
    # A mistake is refused before the run, and not after it.
    ReportOptions.checked(as_fit(estimator), **words)
    estimator.set_params(progressbar=not args.quiet, n_jobs=args.jobs or saved["n_jobs"])
    with redirect_stdout(sys.stderr):
        estimator.extend(args.draws or as_fit(estimator).draw_shape[1])
    estimator.set_params(progressbar=saved["progressbar"], n_jobs=saved["n_jobs"])
    deliver(args, estimator, words)
