import pytest

from tests.fixtures import databases


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres_server() as run:
        yield run


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    """The dialect, and a function that runs a query on a DataFrame."""
    name = request.param
    return name, request.getfixturevalue(name) if name == "postgres" else getattr(databases, f"in_{name}")
