"""``bayesnet-select demo``."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from sklearn.utils import shuffle

from bayesnet_select.cli.choosing import build_estimator
from bayesnet_select.cli.files import check_outputs
from bayesnet_select.cli.printing import print_answers, remark, remark_on_likelihood
from bayesnet_select.data.examples import breast_cancer
from bayesnet_select.report.page import write_page
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.kinds import as_fit


def run(args: Namespace) -> None:
    check_outputs({"--report": args.report})
    # The file lists the tumours as they were collected, and the demo is not about that order.
    X, y = shuffle(*breast_cancer(), random_state=0)
    remark(args, f"Breast cancer: fitting {len(X)} tumours on {X.shape[1]} measurements.")
    classifier = build_estimator(args, "bnn", "classification")
    with redirect_stdout(sys.stderr):
        classifier.fit(X, y)
    if as_fit(classifier).interruption:
        raise KeyboardInterrupt
    remark_on_likelihood(args, classifier)
    print_answers(summary := Summary(as_fit(classifier)))
    write_page(summary, args.report)
    print(f"Report: {Path(args.report).expanduser().resolve()}")
