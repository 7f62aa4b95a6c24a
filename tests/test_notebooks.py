"""Every tutorial runs from top to bottom, and is kept without its outputs."""

import ast
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

from tests.fixtures.examples import short_runs  # noqa: F401

pytestmark = pytest.mark.examples

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebooks_are_valid_and_hold_no_output():
    assert NOTEBOOKS
    for path in NOTEBOOKS:
        nbformat.validate(notebook := nbformat.read(path, as_version=4))
        assert not outputs(notebook), f"Clear the outputs of {path.name}."


def test_the_first_notebook_runs_in_a_fresh_kernel_and_shows_a_figure(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # so that figures go into the notebook
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOKS[0], as_version=4)
    NotebookClient(
        notebook, timeout=900, startup_timeout=300, resources={"metadata": {"path": tmp_path}}
    ).execute()
    assert any("image/png" in output.get("data", {}) for output in outputs(notebook))


@pytest.mark.filterwarnings("default")  # as a reader runs them
@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_a_later_notebook_runs_and_draws_a_figure(path, tmp_path, monkeypatch):
    """They run in this process, because each kernel would import PyMC and load the sampler again."""
    monkeypatch.chdir(tmp_path)
    names, figures = {"__name__": "__main__"}, 0
    for number, cell in enumerate(nbformat.read(path, as_version=4).cells):
        if cell.cell_type != "code":
            continue
        code, where = ast.parse(cell.source), f"{path.name}, cell {number}"
        shown = (
            code.body.pop().value if isinstance(code.body[-1], ast.Expr) else ast.parse("None").body[0].value
        )
        exec(compile(code, where, "exec"), names)
        repr(eval(compile(ast.Expression(shown), where, "eval"), names))
        for figure in map(plt.figure, plt.get_fignums()):
            figure.draw_without_rendering()
            figures += 1
        plt.close("all")
    assert figures
