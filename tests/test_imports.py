"""The package's imports, those inside functions included, have no circle and point down the architecture's table."""

import ast
import re
from graphlib import TopologicalSorter

from tests.helpers import ROOT

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "ser_repro").rglob("*.py")
}


def imports_of(module):
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in FILES else node.module for name in names)
    # The top of the package only forwards names on first use, and holds the version.
    return found & FILES.keys() - {"ser_repro", module}


def test_no_import_runs_in_a_circle():
    order = list(TopologicalSorter({module: imports_of(module) for module in FILES}).static_order())
    assert order.index("ser_repro.training.loop") < order.index("ser_repro.methods.network")


def test_imports_point_down_the_table_of_packages():
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Packages")[1].split("\n## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    height = {name: -row for row, names in enumerate(rows) for name in re.findall(r"`(\w+)`", names)}

    def height_of(module):
        return height.get(module.split(".")[1], -len(rows))

    upwards = [
        (module, imported)
        for module in FILES.keys() - {"ser_repro", "ser_repro.__main__"}
        for imported in imports_of(module)
        if height_of(imported) > height_of(module)
    ]
    assert len(height) > 10 and not upwards
