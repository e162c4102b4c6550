"""A table, and its CSV and LaTeX forms. Users' text stays text in both."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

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
    "†": r"\dag{}",
    "\u00a0": "~",
    "\n": " ",
    "\r": " ",
}
WIDE_TEXT = 30  # in LaTeX, longer cells wrap
WIDE_HEADING = 12
WIDE_NOTE = 70


class Best(float):
    """The highest score of its column, which is set in bold."""


class Below(float):
    """A score that is significantly below the best, which gets a dagger."""


type Cell = str | int | float | None


def latex_text(text: str) -> str:
    """Doubled marks are kept apart, as TeX would join them into one dash or quote."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(str.maketrans(_LATEX)))


def shown(cell: Cell, decimals: int = 2) -> str:
    return "" if cell is None else f"{cell:z.{decimals}f}" if isinstance(cell, float) else str(cell)


def csv_cell(cell: Cell, decimals: int) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else shown(cell, decimals)


def latex_cell(cell: Cell, decimals: int) -> str:
    text = latex_text(shown(cell, decimals))
    if isinstance(cell, Best):
        return rf"\textbf{{{text}}}"
    if isinstance(cell, Below):
        return rf"{text}\rlap{{\textsuperscript{{\dag}}}}"
    return text.replace("-", "$-$") if isinstance(cell, float) else text


@dataclass(frozen=True)
class Table:
    """`notes` stand below the table, except in CSV."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    decimals: int = 2
    notes: Sequence[str] = ()

    def without_empty_columns(self) -> Self:
        kept = [i for i in range(len(self.columns)) if not self.rows or any(shown(row[i]) for row in self.rows)]
        return replace(self, columns=[self.columns[i] for i in kept], rows=[[r[i] for i in kept] for r in self.rows])

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], int | float) for row in self.rows)

    def csv(self) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows(
            [csv_cell(cell, self.decimals) for cell in row] for row in [self.columns, *self.rows]
        )
        return text.getvalue().encode(errors="backslashreplace")

    def _alignment(self, column: int) -> str:
        if self.is_numeric(column):
            return "r"
        is_prose = any(len(text := shown(row[column])) > WIDE_TEXT and " " in text for row in self.rows)
        return "p{4cm}" if is_prose else "l"

    def _heading(self, column: int) -> str:
        lines = textwrap.wrap(self.columns[column], WIDE_HEADING, break_long_words=False, break_on_hyphens=False)
        side = "r" if self.is_numeric(column) else "l"
        stack = r"\\".join(map(latex_text, lines))
        return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}" if len(lines) > 1 else stack

    def latex(self) -> bytes:
        """A `tabular` for the package booktabs."""

        def row(cells: Iterable[str]) -> str:
            return " & ".join(cells) + r" \\"

        columns = range(len(self.columns))
        notes = [line for note in self.notes for line in textwrap.wrap(note, WIDE_NOTE)]
        lines = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{tabular}{" + "".join(map(self._alignment, columns)) + "}",
            r"\toprule",
            row(map(self._heading, columns)),
            r"\midrule",
            *(row(latex_cell(cell, self.decimals) for cell in cells) for cells in self.rows),
            r"\bottomrule",
            *(rf"\multicolumn{{{len(columns)}}}{{l}}{{\scriptsize {latex_text(line)}}} \\[-0.7ex]" for line in notes),
            r"\end{tabular}",
        ]
        return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
