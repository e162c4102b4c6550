"""A table, and its CSV and LaTeX forms. Users' text stays text in both."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Sequence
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
    "`": r"\textasciigrave{}",
    "[": "{[}",  # either would be read as an argument of the line break before it
    "*": "{*}",
    "\n": " ",
    "\r": " ",
}
_NOTE = r"\raggedright\leftskip=1em\footnotesize\itshape"
WIDE_TEXT, HEADING = 25, 10  # in LaTeX, longer cells and headings wrap


def latex_text(text: str) -> str:
    """Doubled marks are kept apart, as TeX would join them into one dash or quote."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(str.maketrans(_LATEX)))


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

    def _is_prose(self, column: int) -> bool:
        return any(len(text := shown(row[column])) > WIDE_TEXT and " " in text for row in self.rows)

    def latex(self) -> bytes:
        """A `tabular` that needs no package. Prose in the last column goes under its row, to stay on the page."""
        width = len(self.columns) - (len(self.columns) > 1 and self._is_prose(-1))

        def alignment(column: int) -> str:
            is_text = any(isinstance(row[column], str) for row in self.rows)
            return "p{4cm}" if self._is_prose(column) else "l" if is_text else "r"

        def heading(column: int) -> str:
            lines = textwrap.wrap(self.columns[column], HEADING, break_long_words=False, break_on_hyphens=False)
            side = "r" if alignment(column) == "r" else "l"
            stack = r"\\".join(map(latex_text, lines))
            return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}" if len(lines) > 1 else stack

        def line(cells: Iterable[str], notes: Sequence[Cell]) -> str:
            below = [rf"\multicolumn{{{width}}}{{p{{11cm}}}}{{{_NOTE} {latex_text(shown(n))}}}" for n in notes if n]
            return "".join(f"{text} \\\\\n" for text in [" & ".join(cells), *below])

        head = line(map(heading, range(width)), self.columns[width:])
        body = "".join(
            line((latex_text(shown(c, self.decimals)) for c in row[:width]), row[width:]) for row in self.rows
        )
        start = r"\begin{tabular}{" + "".join(map(alignment, range(width))) + "}\n"
        return "\\hline\n".join([start, head, body, "\\end{tabular}\n"]).encode(errors="backslashreplace")
