"""The waits around the sampler: compiling, predicting and a fit with many classes."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.tables import Table

# Only a fresh process with an empty cache compiles the kernel.
_SCRIPT = """
import json, sys, time, warnings
import numpy as np
from sklearn.datasets import load_digits
import bayesnet_select as bns
from bayesnet_select.data.problems import five_input

def seconds(call):
    began = time.process_time()
    call()
    return time.process_time() - began

warnings.simplefilter("ignore")
quick = sys.argv[1] == "True"
short = {"draws": 10, "tune": 10}
silent = {"n_jobs": 1, "random_state": 0, "progressbar": False}
new = lambda **more: bns.BNNClassifier(**silent, **short if quick else more)
X, y = map(np.asarray, five_input())
found = {"first compile": seconds(lambda: new(**short).fit(X, y))}
found["first compile"] -= seconds(lambda: new(**short).fit(X, y))
fit, rows = new().fit(X, y), np.random.default_rng(0).standard_normal((100 if quick else 10**6, X.shape[1]))
found["predicting"] = seconds(lambda: fit.predict_proba(rows))
X, y = load_digits(return_X_y=True)
fit, stride = new(), 9 if quick else 1
found["digits"] = seconds(lambda: fit.fit(X[:1400:stride], y[:1400:stride]))
found["digits, test error"] = 1 - fit.score(X[1400:], y[1400:])
print(json.dumps(found))
"""


def run(quick: bool) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({} if quick else {"NUMBA_CACHE_DIR": cache})
        printed = subprocess.check_output([sys.executable, "-c", _SCRIPT, str(quick)], env=environment)
    rows = [{"work": work, "measured": value} for work, value in json.loads(printed).items()]
    yield Table("CPU seconds: a first fit, a million new rows of 20 columns, and 1,400 digits", rows)
