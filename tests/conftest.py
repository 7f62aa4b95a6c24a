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


def pytest_addoption(parser):
    parser.addoption(
        "--other-draws",
        type=int,
        default=0,
        metavar="N",
        help="give the samplers their N-th other random streams, to find tests that lean on a seed",
    )


def pytest_sessionstart(session):
    other_draws.number = session.config.getoption("--other-draws")
    if other_draws.number:
        other_draws.install()


@pytest.fixture
def usual_draws(monkeypatch):
    """Ignore ``--other-draws``, in a test that compares with a saved run or with a new interpreter's."""
    monkeypatch.setattr(other_draws, "number", 0)


def pytest_collection_finish():
    gc.freeze()  # What the imports made is never garbage.


@pytest.fixture
def unrendered(monkeypatch):
    """Have a report build its figures but not render them, which is most of its time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
