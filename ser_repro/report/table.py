"""A table, and its CSV and LaTeX forms. Users' text stays text in both."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

Cell: TypeAlias = str | int | float | None
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # either would be read as an argument of the line break before it
    "*": "{*}",
    "\n": " ",
    "\r": " ",
}
WIDE_TEXT = 30  # a LaTeX column with longer text wraps


def csv_cell(cell: Cell, decimals: int) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else shown(cell, decimals)


def shown(cell: Cell, decimals: int = 2) -> str:
    return "" if cell is None else f"{cell:z.{decimals}f}" if isinstance(cell, float) else str(cell)


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    decimals: int = 2

    def without_empty_columns(self) -> "Table":
        kept = [i for i in range(len(self.columns)) if not self.rows or any(shown(row[i]) for row in self.rows)]
        return Table([self.columns[i] for i in kept], [[row[i] for i in kept] for row in self.rows], self.decimals)

    def csv(self) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows(
            [csv_cell(cell, self.decimals) for cell in row] for row in [self.columns, *self.rows]
        )
        return text.getvalue().encode(errors="backslashreplace")

    def latex(self) -> bytes:
        """A `tabular` that needs no package."""

        def line(row: Sequence[Cell]) -> str:
            return " & ".join(shown(cell, self.decimals).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"

        def alignment(column: int) -> str:
            texts = [cell for row in self.rows if isinstance(cell := row[column], str)]
            return "r" if not texts else "p{5cm}" if max(map(len, texts)) > WIDE_TEXT else "l"

        head = r"\begin{tabular}{" + "".join(map(alignment, range(len(self.columns)))) + "}"
        lines = [head, r"\hline", line(self.columns), r"\hline", *map(line, self.rows), r"\hline", r"\end{tabular}", ""]
        return "\n".join(lines).encode(errors="backslashreplace")
