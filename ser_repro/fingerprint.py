"""A digest of a user's own code, so that an edited method, front end or builder never gets the old one's results.

It is taken from the compiled code and not from files, so it works in notebooks, and comments do not count. It follows
what the code refers to: the user's other functions and classes, closures, defaults and constants. The code of installed
libraries counts by name only.
"""

import dataclasses
import dis
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from ser_repro.storage import digest_of

# What Python and `dataclass` add to a class, and what only describes it.
_GENERATED = re.compile(r"__(?!call__|init__|post_init__)\w+__|_abc_impl")
_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...), range, slice, PurePath, Enum, np.generic)


def is_ours(thing: type) -> bool:
    """Whether a class is one of the package's own."""
    return thing.__module__.startswith("ser_repro.")


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "__main__":  # a script or a notebook, even where a worker process has started from a library's file
        return False
    if package == "ser_repro" or package in sys.stdlib_module_names:
        return True
    file = PurePath(getattr(sys.modules.get(module or ""), "__file__", None) or "")
    return bool({"site-packages", "dist-packages"} & set(file.parts))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


class _Walk:
    """Describes a value as nested lists of text. What it meets a second time is described by its number."""

    def __init__(self, own_package: str = "") -> None:
        self._own_package = own_package  # the user's, even if it is installed
        self._seen: dict[int, tuple[int, object]] = {}

    def __call__(self, value: object) -> object:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, tuple):
            return [self(item) for item in value]
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value  # holding the value keeps its id from being used again
        return self._describe(value)

    def _is_users(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] == self._own_package or not _is_library(module)

    def _describe(self, value: object) -> object:
        match value:
            case np.ndarray() if value.dtype != object:
                return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
            case list():
                return [self(item) for item in value]
            case set() | frozenset():
                return sorted(digest_of(_Walk()(item)) for item in value)
            case Mapping():
                return [self(item) for item in value.items()]
            case CodeType():
                return [value.co_code.hex(), value.co_names, self(value.co_consts)]
            case staticmethod() | classmethod() | MethodType():
                return self((value.__func__, getattr(value, "__self__", None)))
            case property():
                return self(value.fget)
            case cached_property():
                return self(value.func)
            case partial():
                return self((value.func, value.args, value.keywords))
            case ModuleType():
                return value.__name__
            case FunctionType() if self._is_users(value.__globals__.get("__name__")):
                return self._function(value)
            case type() if self._is_users(value.__module__):
                return self._class(value)
            case _ if hasattr(value, "__wrapped__"):
                return self(value.__wrapped__)
            case FunctionType() | type():
                return value.__qualname__
        return self._instance(value)

    def _function(self, function: FunctionType) -> object:
        instructions = list(_instructions(function.__code__))
        names = sorted({step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        used = [function.__globals__.get(name) for name in names]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        # Of a user's module, only what the function may read from it counts.
        mentioned = sorted({step.argval for step in instructions if isinstance(step.argval, str)})
        imported = [sys.modules.get(step.argval) for step in instructions if step.opname == "IMPORT_NAME"]
        modules = [each for each in used + imported if isinstance(each, ModuleType)]
        for module in modules:
            if self._is_users(module.__name__):
                members = [vars(module)[name] for name in mentioned if name in vars(module)]
                used += members
                modules += [each for each in members if isinstance(each, ModuleType) and each not in modules]
        return self((function.__code__, function.__defaults__, function.__kwdefaults__, tuple(used)))

    def _class(self, cls: type) -> object:
        members = [(name, member) for name, member in sorted(vars(cls).items()) if not _GENERATED.fullmatch(name)]
        if dataclasses.is_dataclass(cls):
            members = [(name, member) for name, member in members if name != "__init__"]
        return self((cls.__bases__, tuple(members)))

    def _instance(self, value: object) -> object:
        if dataclasses.is_dataclass(value):
            state: object = tuple(getattr(value, field.name) for field in dataclasses.fields(value) if field.compare)
        elif hasattr(value, "get_config"):  # a Keras layer, loss or optimiser, whose name is numbered as it is made
            state = {name: item for name, item in value.get_config().items() if name != "name"}
        elif self._is_users(type(value).__module__):
            state = getattr(value, "__dict__", None)
        else:
            state = getattr(value, "__name__", None)
        return self((type(value), state))


def digest_of_value(value: object) -> str:
    """32 hex digits that change when the user's code behind a class, a function or an object does."""
    return digest_of(_Walk()(value))


def source_of(code: object) -> str:
    """The same for a class or function that is known to be a user's, wherever it is installed."""
    package = str(getattr(code, "__module__", "")).partition(".")[0]
    return digest_of(_Walk("" if package in ("ser_repro", "keras") else package)(code))
