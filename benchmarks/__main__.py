"""``python -m benchmarks [name ...]`` prints each benchmark's tables as Markdown."""

import argparse
import logging
import os
import platform
import warnings
from importlib import import_module
from importlib.metadata import version

from benchmarks import real

NAMES = (
    "real",
    "speed",
    "selection",
    "calibration",
    "subgroups",
    "reports",
    "scale",
    "waits",
    "families",
    "in_pymc",
    "bars",
    "explain",
)
PEERS = (
    "pymc-bart",
    "catboost",
    "lightgbm",
    "interpret-core",
    "stochtree",
    "ipss",
    "statsmodels",
    "scikit-learn",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=f"of {', '.join(NAMES)}; by default, all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that they run")
    parser.add_argument("--development", action="store_true", help="real: the tables that choose defaults")
    parser.add_argument("--no-peers", action="store_true", help="real: only our own fits")
    parser.add_argument("--part", choices=real.PARTS, help="real: only these tables")
    parser.add_argument("--tables", metavar="NAME,KIND", help="awkward, tall: only these tables or kinds")
    parser.add_argument("--controls-only", action="store_true", help="awkward: no planted signals")
    args = parser.parse_args()
    if (args.tables and args.part not in ("awkward", "tall")) or (
        args.controls_only and args.part != "awkward"
    ):
        parser.error("--tables needs --part awkward or tall, and --controls-only needs --part awkward.")
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"There is no benchmark {min(unknown)}. Choose from {', '.join(NAMES)}.")

    # Idle BLAS threads spin, which would count against the peers' CPU time.
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)  # PyMC's remarks on the peers' chains
    versions = ", ".join(f"{name} {version(name)}" for name in ("pymc", "numba", *PEERS))
    print(f"Python {platform.python_version()}, {versions}; {os.cpu_count()} cores, {platform.machine()}\n")
    options = real.Options(args.part, args.development, not args.no_peers, args.tables, args.controls_only)
    for name in args.names or NAMES:
        run = import_module(f"benchmarks.{name}").run
        for table in run(args.quick, options) if name == "real" else run(args.quick):
            print(table.markdown(), flush=True)


if __name__ == "__main__":
    main()
