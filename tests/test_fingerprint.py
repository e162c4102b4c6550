import pytest

from ser_repro.fingerprint import source_of
from tests.helpers import python

CELL = """
from dataclasses import dataclass
from functools import lru_cache
import numpy as np
from ser_repro.features.cache import FrontEnd
from ser_repro.methods import Svm

WIDTHS = [8, 4]
TABLE = np.arange(3)

@lru_cache
def helper(scale=2):
    return scale * WIDTHS[0]

class Part:
    def apply(self, x):
        return [value + 1 for value in x if value in {"a", "b"}]

def outer(gain):
    return lambda x: x * gain

amplify = outer(5)

@dataclass(frozen=True)
class Mine(FrontEnd):
    def __call__(self, x):
        return amplify(Part().apply(x))[: helper()] + TABLE  # a comment

@dataclass(frozen=True, kw_only=True)
class Own(Svm):
    def front_ends(self):
        return {"vector": Mine()}

def unrelated():
    return 100
"""


def keys(code):
    """As in a notebook, where no file holds the code."""
    names = {"__name__": "__main__"}
    exec(code, names)
    return source_of(names["Own"]), names["Mine"]().key, names["Own"]().identity()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[8, 4]", "[9, 4]"),
        ("arange(3)", "ones(3)"),
        ("scale=2", "scale=3"),
        ("value + 1", "value - 1"),
        ("(5)", "(6)"),
    ],
)
def test_an_edit_anywhere_in_what_a_method_uses_changes_its_keys(old, new):
    assert all(before != after for before, after in zip(keys(CELL), keys(CELL.replace(old, new)), strict=True))


@pytest.mark.parametrize(("old", "new"), [("a comment", "other words"), ("100", "200"), ("WIDTHS = ", "\n\nWIDTHS = ")])
def test_comments_and_other_code_leave_them(old, new):
    assert keys(CELL) == keys(CELL.replace(old, new))


def test_another_process_gets_the_same_keys():
    found = {python("-c", CELL + "print(Mine().key)", PYTHONHASHSEED=seed).strip() for seed in ("1", "2")}
    assert found == {keys(CELL)[1]}


def test_an_edit_in_an_imported_module_counts():
    import types

    module = types.ModuleType("my_layers")
    names = {"__name__": "__main__", "my_layers": module}
    exec("def build(classes): return my_layers.block(classes)", names)
    found = set()
    for factor in (1, 2):
        exec(f"def block(x): return {factor} * x", vars(module))
        found.add(source_of(names["build"]))
    assert len(found) == 2
