"""Imports point down the layers of docs/architecture.md, and never round in a circle."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import marginselect

ROOT = Path(marginselect.__file__).parent
PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
LAYERS = [
    *("example", "", "datasets", "_selector", "_stored", "_plots", "_estimate", "_search"),
    *("_validity", "_run", "_plan", "_model", "_inputs", "_certify", "_certificate", "_scores"),
    *("_metrics", "_labels", "_private", "bounds"),
]


def module_name(path):
    return ".".join(["marginselect", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(
        ".__init__"
    )


FILES = {module_name(path): path for path in ROOT.rglob("*.py")}


def imports(name, with_lazy=True):
    """(module, imported name) for each import in a module, wherever in the file it stands."""
    package = name if FILES[name].name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(FILES[name].read_text(encoding="utf-8"))):
        if getattr(node, "is_lazy", False) and not with_lazy:
            continue
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                is_module = f"{source}.{alias.name}" in FILES
                yield (f"{source}.{alias.name}", "") if is_module else (source, alias.name)


GRAPH = {name: {source for source, _ in imports(name) if source in FILES} for name in FILES}


def layer(name):
    return (name.split(".") + [""])[1]


def test_imports_point_down():
    upward = [
        (name, source)
        for name, sources in GRAPH.items()
        for source in sources
        if LAYERS.index(layer(source)) < LAYERS.index(layer(name))
    ]
    assert upward == []


def test_there_is_no_cycle():
    """A lazy import lets a class name the functions that take it."""
    eager = {name: {source for source, _ in imports(name, False)} & FILES.keys() for name in FILES}
    assert len(list(graphlib.TopologicalSorter(eager).static_order())) == len(FILES)


def test_nothing_reaches_into_the_private_modules_of_bounds():
    outside = [sources for name, sources in GRAPH.items() if layer(name) != "bounds"]
    assert not [source for source in set().union(*outside) if ".bounds._" in source]


def test_other_libraries_private_names_are_imported_in_one_module():
    for name in FILES.keys() - {"marginselect._private"}:
        for source, imported in imports(name):
            is_private = "._" in source or imported.startswith("_")
            assert source in FILES or not is_private, (name, source, imported)


def test_the_manual_lists_the_layers_in_this_order():
    listed = re.findall(r"^\| `(\w+)(?:\.py|/)` \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    assert listed == LAYERS[3:]
