"""A hash that is the same in every process, and that changes with anything a fit could read."""

import dataclasses
import dis
import hashlib
import importlib.metadata
import os
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher
from sklearn.callback import ScoringMonitor

_PACKAGE = __name__.partition(".")[0]
_VERSIONED = (_PACKAGE, "numpy", "pandas", "scipy", "sklearn")  # too large to read each time
_LOCKS = type(threading.Lock()), type(threading.RLock())


class Digests:
    """The hashes of one search. What code reads from outside is hashed only once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}  # holds each value, so its id stays its own

    def of(self, value: object) -> str:
        return _Hasher(self).hash(value)

    def of_outside(self, value: object) -> str:
        """What cannot be hashed counts as changed."""
        try:
            return self.remembered(value)
        except Exception as error:
            warnings.warn(
                f"checkpoint cannot tell whether a {type(value).__name__} that your code reads has "
                f"changed ({error}), so no earlier work that depends on it is used.",
                RuntimeWarning,
                stacklevel=1,
            )
            self._known[id(value)] = value, uuid.uuid4().hex
            return self.remembered(value)

    def remembered(self, value: object) -> Any:
        if id(value) not in self._known:
            self._known[id(value)] = value, "a cycle"
            self._known[id(value)] = value, self.of(value)
        return self._known[id(value)][1]


@dataclasses.dataclass(frozen=True)
class _Outside:
    """A value that code reads."""

    value: object


class _Hasher(NumpyHasher):
    """joblib's hash knows functions and classes by name alone, and refuses lambdas.

    This one adds the version of an installed library, and reads the code of anything else.
    """

    def __init__(self, digests: Digests) -> None:
        super().__init__(coerce_mmap=True)
        self._digests = digests
        self._seen: dict[int, tuple[int, object]] = {}

    def save(self, value: object) -> None:
        if isinstance(value, str | int | float):
            super().save(value)
        elif isinstance(value, _Outside):
            inner = value.value
            is_code = isinstance(inner, FunctionType | type | ModuleType)
            self.save(inner if is_code else self._digests.of_outside(inner))
        elif isinstance(value, FunctionType | type | ModuleType):
            super().save(self._definition(value))
        else:
            super().save(_content(value))

    def save_reduce(self, func: object, args: tuple, *rest: object, **options: object) -> None:
        """Classes reach this as tuples, which pickle's shortcut for `__new__` would refuse."""
        obj = options.pop("obj", None)
        if obj is not None and id(obj) not in self.memo:
            self.memoize(obj)
        state, items, entries, *_ = *rest, None, None, None
        self.save([func, args, state, list(items or ()), list(entries or ())])

    def _definition(self, value: FunctionType | type | ModuleType) -> object:
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, ModuleType):
            members = {} if _is_installed(value.__name__) else dict(_members(value))
            return value.__name__, _version(value.__name__), members
        name = value.__module__, value.__qualname__, _version(value.__module__)
        if _is_installed(value.__module__) and "<" not in value.__qualname__:
            return name
        if isinstance(value, type):
            return name, value.__bases__, dict(_members(value))
        surroundings = dict(_surroundings(value))
        settings = value.__defaults__, value.__kwdefaults__, vars(value)
        return name, value.__code__, list(map(_Outside, settings)), surroundings


def _content(value: object) -> object:
    """What stands for the values that pickle refuses, or takes with more than their meaning."""
    if isinstance(value, CodeType):  # without line numbers, so that moving code changes nothing
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, _LOCKS) or value is os.environ:  # see `_surroundings` for the second
        return (type(value).__name__,)
    if isinstance(value, ScoringMonitor):  # it only watches, and its log changes with every fit
        return (type(value),)
    if isinstance(value, frozenset):
        return set(value)
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return (value.func,)
    if callable(value) or isinstance(value, classmethod):
        wrapped = getattr(value, "__wrapped__", None)  # a static method, a cached function
        if isinstance(wrapped, FunctionType):
            return type(value), wrapped, _Outside(getattr(value, "__dict__", None))
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith(_PACKAGE + "."):
        fields = dataclasses.fields(value)  # without whatever it has cached
        return type(value), [getattr(value, field.name) for field in fields]
    return value


def _members(owner: type | ModuleType) -> Iterator[tuple[str, object]]:
    for name, member in list(vars(owner).items()):
        is_bookkeeping = name.startswith("__") or name == "_abc_impl"
        if isinstance(member, FunctionType) or not is_bookkeeping:
            yield name, _Outside(_resolved(member))


def _surroundings(function: FunctionType) -> Iterator[tuple[str, object]]:
    """The variables that a function reads from outside, and what it reads of users' modules."""
    names, texts, handed_on = set(), set(), set()
    found: dict[str, object] = {}
    for instruction, following in pairwise(_instructions(function.__code__)):
        name = instruction.argval
        if instruction.opcode not in dis.hasname:
            texts.update([name] if isinstance(name, str) else [])
            continue
        names.add(name)
        if instruction.opname == "IMPORT_NAME" and name:
            with suppress(ImportError):  # then the function cannot import it either
                found[name] = importlib.import_module(name)
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            found[name] = function.__globals__[name]
            if following.opname != "LOAD_ATTR":
                handed_on.add(name)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    if names & {"environ", "getenv"}:
        yield "os.environ", {text: os.environ.get(text) for text in texts}

    pending = sorted(found.items())
    modules = set()
    while pending:
        name, value = pending.pop()
        value = _resolved(value)
        if not isinstance(value, ModuleType) or _is_installed(value.__name__) or name in handed_on:
            yield name, _Outside(value)
        elif value not in modules:
            modules.add(value)
            for member in sorted(names & vars(value).keys()):
                pending.append((f"{name}.{member}", vars(value)[member]))


def _resolved(value: object) -> object:
    if isinstance(value, LazyImportType):
        with suppress(ImportError):
            return value.resolve()
        return None
    return value


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@cache
def _is_installed(module: str | None) -> bool:
    """Whether the module belongs to Python or to a library, so that a version stands for it."""
    package = str(module).partition(".")[0]
    if package == _PACKAGE or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and not {"site-packages", "dist-packages"}.isdisjoint(
        Path(file).parts
    )


def _version(module: str | None) -> str:
    return _package_version(str(module).partition(".")[0])


@cache
def _package_version(package: str) -> str:
    """With a hash of its code, since a package can be installed again under one version."""
    if package in sys.stdlib_module_names:  # Python's own version is hashed elsewhere
        return ""
    module = sys.modules.get(package)
    version = str(getattr(module, "__version__", ""))
    if package in _VERSIONED or not _is_installed(package):
        return version
    with suppress(importlib.metadata.PackageNotFoundError):
        version += importlib.metadata.version(package)
    file = Path(str(getattr(module, "__file__", "")))
    code = hashlib.blake2b()
    for path in sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]:
        code.update(path.read_bytes())
    return version + code.hexdigest()
