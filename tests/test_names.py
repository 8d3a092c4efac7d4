"""A class or type alias has one meaning in the package, and an alias has no second name."""

import ast
from collections import defaultdict

from tests.test_layers import FILES


def definitions():
    for module, path in FILES.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                yield module, node.name, None
            elif isinstance(node, ast.TypeAlias):
                yield module, node.name.id, ast.unparse(node.value)


def test_no_class_name_has_two_meanings():
    modules = defaultdict(list)
    for module, name, _ in definitions():
        modules[name.lstrip("_")].append(module)
    assert "Certificate" in modules
    assert {name: own for name, own in modules.items() if len(own) > 1} == {}


def test_no_type_has_two_aliases():
    names = defaultdict(list)
    for _, name, value in definitions():
        if value is not None:
            names[value].append(name)
    assert {value: own for value, own in names.items() if len(own) > 1} == {}
