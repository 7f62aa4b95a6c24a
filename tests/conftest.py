import gc
import os

# Test workers already fill the cores, and no test may open a window.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(_name, "1")
os.environ["MPLBACKEND"] = "Agg"

# Compiling and plotting make millions of objects. By default the collector would look for cycles among them
# after every 700, and now and then walk all of PyMC's as well.
gc.set_threshold(100_000, 10, 10)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.fixtures import other_draws  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Workers take whole files in this order, and then the rest. While one compiles the kernel, another has files
# that do not need it, and then finds it in the cache. Long files come next, so that none is left for last.
FIRST = (
    "tests/kernel/test_invariance.py",
    "tests/estimators/test_bars.py",
    "tests/estimators/test_ard.py",
    "tests/dense/",
    "tests/data/",
    "tests/test_models.py",
    "tests/test_notebooks.py",
    "tests/test_docs.py",
    "tests/steps/",
    "tests/estimators/",
)


def pytest_addoption(parser):
    parser.addoption(
        "--other-draws",
        type=int,
        default=0,
        metavar="N",
        help="give the samplers their N-th other random streams, to find tests that lean on a seed",
    )


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start the files with the most tests first.


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in FIRST])


def pytest_sessionstart(session):
    other_draws.number = session.config.getoption("--other-draws")
    if other_draws.number:
        other_draws.install()
    from tests.fixtures import remembering  # It imports the samplers, so it must come second.

    remembering.install()


@pytest.fixture
def usual_draws(monkeypatch):
    """Ignore ``--other-draws``, in a test that compares with a saved run or with a new interpreter's."""
    monkeypatch.setattr(other_draws, "number", 0)


def pytest_collection_finish():
    gc.freeze()  # What the imports made is never garbage.
