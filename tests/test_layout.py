"""Imports point one way and form no circle, and the manual names everything that is public."""

import ast
import fnmatch
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import bayesnet_select as bns
from bayesnet_select.families import FAMILIES

PACKAGE = Path(bns.__file__).parent
LAYERS = [
    "compat",
    "kernel data",
    "families",
    "network",
    "sampler",
    "runs steps dense",
    "results",
    "auto",
    "plots",
    "report",
    "estimators",
    "cli",
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer.split()}


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def modules_of(package):
    """Map each module's dotted name to its file."""
    names = {".".join(p.relative_to(package.parent).with_suffix("").parts): p for p in package.rglob("*.py")}
    return {name.removesuffix(".__init__"): path for name, path in names.items()}


def imports(path, package=PACKAGE):
    """Yield the parts of each dotted name that a file imports, or may import through ``import_module``."""
    here = path.relative_to(package.parent).parent.parts
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(here))
            yield from (f"{module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            for pattern in patterns(node.args[0]):
                yield from (name.split(".") for name in fnmatch.filter(modules_of(package), pattern))


def patterns(node):
    """Return the names that an expression spells out, with a wildcard for each field of an f-string."""
    if isinstance(node, ast.IfExp):
        return patterns(node.body) + patterns(node.orelse)
    if isinstance(node, ast.JoinedStr):
        return ["".join(part.value if isinstance(part, ast.Constant) else "*" for part in node.values)]
    return [node.value] if isinstance(node, ast.Constant) else []


def check_for_circles(package):
    # The top package only loads its public names when they are first asked for.
    paths = {name: path for name, path in modules_of(package).items() if name != package.name}
    graph = {
        module: {
            ".".join(name) if ".".join(name) in paths else ".".join(name[:-1])
            for name in imports(path, package)
        }
        - {module}
        for module, path in paths.items()
    }
    TopologicalSorter(graph).prepare()


def test_no_package_imports_from_one_above_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for package, height in HEIGHT.items()
        for path in (PACKAGE / package).rglob("*.py")
        for name in imports(path)
        if name[0] == PACKAGE.name and len(name) > 1 and HEIGHT.get(name[1], -1) > height
    ]
    assert upward == []


def test_every_package_has_a_height():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(HEIGHT)


def test_no_modules_import_each_other_in_a_circle():
    check_for_circles(PACKAGE)


@pytest.mark.parametrize(
    "way_back",
    [
        "from top.inner.a import thing",
        "from . import a",
        "def later():\n    import top.inner.a",
        "import_module('top.inner.a')",
        "importlib.import_module(name if '.' in name else f'top.inner.{name}')",
    ],
)
@pytest.mark.parametrize("file", ["b", "__init__"])
def test_a_circle_within_a_package_is_seen(way_back, file, tmp_path):
    (inner := tmp_path / "top" / "inner").mkdir(parents=True)
    (inner / "a.py").write_text("from top.inner import b")
    check_for_circles(inner.parent)
    (inner / f"{file}.py").write_text(way_back)
    with pytest.raises(CycleError):
        check_for_circles(inner.parent)


def test_only_the_families_ask_which_family_they_have():
    kinds = {kind.__name__ for family in FAMILIES.values() for kind in type(family).__mro__[:-1]} - {"Family"}
    asking = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if PACKAGE / "families" not in path.parents
        for node in nodes(path)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        if kinds & {part.id for part in ast.walk(node.args[1]) if isinstance(part, ast.Name)}
    ]
    assert asking == []


def test_the_kernel_imports_no_pymc():
    used = {name[0] for path in (PACKAGE / "kernel").rglob("*.py") for name in imports(path)}
    assert not used & {"pymc", "pytensor", "arviz"}


def test_every_public_name_loads_and_is_documented():
    page = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in bns.__all__ if f"`{name}" not in page or not getattr(bns, name).__doc__] == []
